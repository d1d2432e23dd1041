"""Bounds on prediction, the backward estimate, and decisions from a law."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import numbers
from .._core import predict as _core
from .._scalars import whole
from .._sequences import encode_sequences
from .._symbols import Alphabet, Labels, alphabet_labels, encode, stated_labels
from ..errors import InputError


class Minimax(NamedTuple):
    """The minimax redundancy lies from `lower_bits` to `bits`, which `mixture` attains."""

    bits: float
    lower_bits: float
    prior: NDArray[np.float64]
    mixture: NDArray[np.float64]


class Backward(NamedTuple):
    """The share of the `recurrences` that each symbol of the `alphabet` followed."""

    law: NDArray[np.float64]
    alphabet: Labels
    recurrences: int


def nml_regret(alphabet: Alphabet, horizon: int) -> float:
    """The regret in bits of normalised maximum likelihood over `horizon` independent symbols.

    No predictor can promise less against the best fixed law in hindsight.
    """
    return _core.nml_regret(len(alphabet_labels(alphabet)), whole(horizon, "horizon"))


def nml_log2_prob(symbols: Any, alphabet: Alphabet | None = None) -> float:
    """The log probability that normalised maximum likelihood gives to a sequence, or a list."""
    encoded = encode_sequences(symbols, stated_labels(alphabet), None)
    return _core.nml_log2_prob(encoded) if len(encoded) > encoded.missing else 0.0


def minimax_redundancy(laws: ArrayLike) -> Minimax:
    """The least worst-case divergence from a finite family of `laws`, one to a row.

    It equals the capacity of the channel from law to outcome.
    """
    family = numbers(laws, "laws")
    if family.ndim != 2:
        raise InputError(f"laws must have one law to a row, not the shape {family.shape}")
    bits, lower, prior, mixture = _core.minimax_redundancy(family.ravel().tolist(), family.shape[1])
    return Minimax(bits, lower, np.array(prior), np.array(mixture))


def backward_estimate(symbols: Any, alphabet: Alphabet | None = None) -> Backward:
    """The law of the next symbol, from what followed ever longer recurrences of the past.

    It is consistent for every stationary ergodic source, but converges very slowly: a million
    coin flips give three or four recurrences. To predict in practice, use `CTW`.
    """
    encoded = encode(symbols, "symbols", stated_labels(alphabet))
    law, recurrences = _core.backward_estimate(encoded)
    return Backward(np.array(law), encoded.labels, recurrences)


def best_action(law: ArrayLike, loss: ArrayLike) -> int:
    """The column of `loss[symbol, action]` with the least expected loss; the first, if tied."""
    probs, losses = numbers(law, "law"), numbers(loss, "loss")
    if probs.ndim != 1 or losses.ndim != 2 or len(losses) != len(probs):
        raise InputError(
            "loss must have a row for each symbol of the law and a column for each action, but "
            f"law has the shape {probs.shape} and loss {losses.shape}"
        )
    return _core.best_action(probs.tolist(), losses.ravel().tolist())
