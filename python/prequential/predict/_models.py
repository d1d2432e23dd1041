"""The universal predictors."""

from __future__ import annotations

import reprlib
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import numbers
from .._core.predict import State
from .._scalars import whole
from .._sequences import encode_sequences
from .._symbols import Alphabet, Labels, Symbols, alphabet_labels, decode
from .._versioned import Versioned
from ..errors import InputError
from ._theory import best_action


class Predictor(Versioned):
    """Gives the law of the next symbol, then learns. The base of `CTW`, `KT` and the rest.

    `alphabet` is a number m, for the symbols 0 to m - 1, or the labels themselves, such as
    `"ACGT"` or `[-1, 1]`. Probabilities follow its order.

    A method that takes a sequence also takes a list of sequences, and restarts before each. Pass
    `many` where a list's items could be either sequences or labels.
    """

    _state: State

    def __init__(self, alphabet: Alphabet, **settings: Any) -> None:
        self._labels = alphabet_labels(alphabet)
        self._codes = {label: code for code, label in enumerate(self._labels)}
        self._settings = settings

    @property
    def alphabet(self) -> Labels:
        """The labels, in the order of the probabilities."""
        return self._labels

    @property
    def log2_prob(self) -> float:
        """The log probability of the symbols scored so far: minus their code length in bits."""
        return self._state.log2_prob()

    def predict(self) -> NDArray[np.float64]:
        """The probability of each symbol of the alphabet coming next."""
        return self._state.predict()

    def update(self, symbols: Any, *, many: bool | None = None) -> None:
        """Learns a symbol, a sequence or many. If any is outside the alphabet, none is learnt."""
        try:
            code = self._codes[symbols]
        except (KeyError, TypeError, ValueError):
            pass
        else:
            return self._state.update(code)
        return self._state.learn(self._encode(symbols, many))

    def predict_update(self, symbols: Any, *, many: bool | None = None) -> Any:
        """Learns a sequence, and returns the law that came before each symbol, one to a row.

        A list of sequences gives a list of such arrays.
        """
        encoded = self._encode(symbols, many)
        return _by_sequence(self._state.laws(encoded).reshape(-1, len(self._labels)), encoded)

    def code_lengths(self, symbols: Any, *, many: bool | None = None) -> Any:
        """Learns a sequence, and returns the bits that each symbol cost: 0 for mere context.

        A list of sequences gives a list of such arrays.
        """
        encoded = self._encode(symbols, many)
        return _by_sequence(self._state.code_lengths(encoded), encoded)

    def best_action(self, loss: ArrayLike) -> int:
        """The column of `loss[symbol, action]` with the least expected loss at the next step."""
        return best_action(self.predict(), loss)

    def sample(self, steps: int, seed: int = 0) -> NDArray[Any]:
        """Draws a continuation of the symbols so far, and leaves the model as it was."""
        return decode(self._state.sample(whole(steps, "steps"), whole(seed, "seed")), self._labels)

    def restart(self) -> None:
        """Forgets the context and keeps what was learnt, as at a gap or a new sequence.

        The next symbols are predicted and learnt from the context that there is.
        """
        self._state.restart()

    def await_context(self) -> None:
        """Like `restart`, but the next symbols are context only, as they are in a new model."""
        self._state.await_context()

    def copy(self) -> Self:
        """An independent model that has learnt the same."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _state=self._state.copy())
        return twin

    __copy__ = copy

    def fresh(self, alphabet: Alphabet | None = None) -> Self:
        """A model with the same settings that has learnt nothing, on this or another alphabet."""
        return type(self)(self._labels if alphabet is None else alphabet, **self._settings)

    def _encode(self, symbols: Any, many: bool | None = None) -> Symbols:
        """Checks symbols that are about to be learnt, and restarts if they are many sequences."""
        encoded = encode_sequences(symbols, self._labels, many)
        if encoded.lengths is not None and len(encoded.lengths):
            self.restart()
        return encoded

    def __repr__(self) -> str:
        size = len(self._labels)
        alphabet = size if self._labels == tuple(range(size)) else list(self._labels)
        settings = {"alphabet": alphabet, **self._settings}
        shown = (f"{key}={reprlib.repr(x)}" for key, x in settings.items() if x is not None)
        return f"{type(self).__name__}({', '.join(shown)})"


def _by_sequence(rows: NDArray[np.float64], symbols: Symbols) -> Any:
    lengths = symbols.lengths
    if lengths is None:
        return rows
    return [rows[start:end] for start, end in pairwise([0, *lengths.cumsum().tolist()])]


class Dirichlet(Predictor):
    """Predicts each symbol in proportion to its count plus `alpha`: a number, or one a symbol."""

    def __init__(self, alphabet: Alphabet = 2, alpha: ArrayLike = 0.5) -> None:
        given = numbers(alpha, "alpha")
        super().__init__(alphabet, alpha=given.tolist())
        size = len(self._labels)
        if given.shape not in ((), (size,)):
            raise InputError(f"alpha must be one number, or one for each of the {size} symbols")
        self._state = State.dirichlet(np.broadcast_to(given, size).tolist())


class KT(Predictor):
    """The Krichevsky-Trofimov estimator: each symbol's count plus 1/2."""

    def __init__(self, alphabet: Alphabet = 2) -> None:
        super().__init__(alphabet)
        self._state = State.dirichlet([0.5] * len(self._labels))


class Laplace(Predictor):
    """Laplace's rule of succession: each symbol's count plus 1."""

    def __init__(self, alphabet: Alphabet = 2) -> None:
        super().__init__(alphabet)
        self._state = State.dirichlet([1.0] * len(self._labels))


class Markov(Predictor):
    """A KT estimate in each context of `order` symbols.

    The first `order` symbols are context only. After a restart, and in a list of sequences, each
    symbol is predicted at the order that its context allows.
    """

    def __init__(self, alphabet: Alphabet = 2, order: int = 1) -> None:
        super().__init__(alphabet, order=whole(order, "order"))
        self._state = State.markov(len(self._labels), order)


class LZ78(Predictor):
    """Lempel-Ziv incremental parsing: every leaf of the parse tree is equally likely."""

    def __init__(self, alphabet: Alphabet = 2) -> None:
        super().__init__(alphabet)
        self._state = State.lz78(len(self._labels))


class CTW(Predictor):
    """Context-tree weighting: the Bayesian mixture of every context tree up to `depth`.

    Each context is a leaf with prior probability `beta`, by default 1 - 2^(1 - m) for m symbols.
    The first `depth` symbols are context only. After a restart, and in a list of sequences, each
    symbol is predicted from the context that there is.

    >>> model = CTW("ab", depth=3)
    >>> model.update("ab" * 50)
    >>> model.predict().round(2)
    array([0.99, 0.01])
    """

    def __init__(self, alphabet: Alphabet = 2, depth: int = 10, beta: float | None = None) -> None:
        super().__init__(alphabet, depth=whole(depth, "depth"), beta=checked_beta(beta))
        self._state = State.ctw(len(self._labels), depth, beta)


class PPM(Predictor):
    """Prediction by partial matching: contexts up to `depth`, blended by Kneser-Ney smoothing.

    A context starts from the law of the next shorter one, so on text and other large alphabets it
    learns much faster than `CTW`. Every symbol is scored.
    """

    def __init__(self, alphabet: Alphabet = 2, depth: int = 10) -> None:
        super().__init__(alphabet, depth=whole(depth, "depth"))
        self._state = State.ppm(len(self._labels), depth)


def checked_predictor(predictor: Any, **replaced: Any) -> Predictor:
    """The `predictor` argument of an estimator, which takes the place of the other settings."""
    if not isinstance(predictor, Predictor):
        raise InputError(f"the model must be a predictor such as CTW(2), not {predictor!r}")
    for name, value in replaced.items():
        if value is not None:
            raise InputError(f"pass {name} or predictor, not both: a predictor has its own")
    return predictor


def checked_beta(beta: Any) -> float | None:
    """The `beta` argument of a prior over trees."""
    if beta is not None and not (isinstance(beta, Real) and 0 < float(beta) < 1):
        raise InputError(f"beta must lie between 0 and 1, not {beta!r}")
    return None if beta is None else float(beta)
