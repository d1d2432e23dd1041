"""Randomness deficiency."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._core import conformal as core
from .._overview import Fact, Overview, Result
from .._symbols import encode
from ..errors import InputError
from ..ocm import Categorical, Markov
from ..predict import CTW, Predictor, checked_predictor

# How many symbols further back than the model the default predictor looks.
_EXTRA_DEPTH = 6


class _Figures(NamedTuple):
    model: Markov
    bits: float
    p_value: float
    summary_bits: float
    log2_sequences: float
    code_length: float


class Deficiency(Result, _Figures):
    """How far a sequence is from random under a `model`.

    `bits` is a lower bound on the deficiency: `log2_sequences`, which names the sequence among
    those with its summary, less the predictor's `code_length`. `p_value` tests the model, and
    `summary_bits` is the size of the summary itself.
    """

    def _overview(self) -> Overview:
        facts = [
            Fact("p-value", self.p_value, ".3g"),
            Fact("the summary", self.summary_bits, ",.1f", "bits"),
            Fact("the sequence, given it", self.log2_sequences, ",.1f", "bits"),
            Fact("the predictor's code", self.code_length, ",.1f", "bits"),
        ]
        title = f"Randomness deficiency under {self.model!r}: at least {self.bits:,.1f} bits"
        return Overview(title, facts)


def deficiency(
    symbols: Any, model: Markov | None = None, predictor: Predictor | None = None
) -> Deficiency:
    """How many bits shorter than `model` allows `predictor` can write the sequence.

    `model` is `ocm.Bernoulli()`, `ocm.Markov(order=...)` or, by default, `ocm.Categorical()`.
    `predictor` is by default context-tree weighting, six symbols deeper than the model. It is left
    as it was, and must not have learnt this sequence.
    """
    model = Categorical() if model is None else model
    if not isinstance(model, Markov):
        raise InputError(f"model must be ocm.Bernoulli, Categorical or Markov, not {model!r}")
    _, symbols = model._split(None, symbols)
    labels = model._alphabet(None, symbols)
    if not labels:
        raise InputError("symbols is empty")
    if predictor is None:
        predictor = CTW(labels, depth=model.order + _EXTRA_DEPTH)
    encoded = encode(symbols, "symbols", checked_predictor(predictor).alphabet)
    return Deficiency(model, *core.deficiency(encoded, model.order, predictor))
