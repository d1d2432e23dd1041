"""Models of sequences of symbols, whose summaries are counts."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from .._core.ocm import Blueprint, Chain
from .._scalars import whole
from .._symbols import Labels, Symbols, decode, encode, stated_labels
from .._versioned import State
from ..errors import InputError
from ._codec import Codec, Decoder
from ._model import Model
from ._summary import Summary


class SequenceSummary(Summary):
    """The `first` symbols of a sequence and its `transitions`: the count of each word."""

    def __init__(self, model: Markov, symbols: Symbols) -> None:
        super().__init__(Chain(symbols, model.order), Decoder(model, [symbols.labels]))
        self._steps = len(symbols)

    @cached_property
    def log2_sequences(self) -> float:
        """The logarithm of the number of sequences that share this summary."""
        return float(self._source.log2_count())

    @property
    def sequences(self) -> float:
        """The number of sequences that share this summary, to about nine digits."""
        return round(2**self.log2_sequences, 0) if self.log2_sequences < 1024 else math.inf

    def sample(self, size: int | None = None, *, seed: int = 0) -> NDArray[Any]:
        """One of the sequences that share this summary, drawn uniformly; or `size` rows of them."""
        draws = 1 if size is None else whole(size, "size")
        drawn = decode(self._source.sample(draws, whole(seed, "seed")), self._decoder.values[0])
        return drawn if size is None else drawn.reshape(draws, self._steps)

    def __getstate__(self) -> State:
        return super().__getstate__() | {"_source": self._source.parts()}

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        codes, size, order = state["_source"]
        self._source = Chain(encode(codes, "y", tuple(range(size))), order)


class Markov(Model):
    """A Markov chain in which each symbol depends on the `order` before it.

    A transition is stranger the less likely it is to have been the last. `alphabet` lists the
    labels, if some may not occur.

    >>> Markov().summarise([0, 1, 2, 0, 2, 1, 1, 0, 1]).sequences
    30.0
    """

    def __init__(self, *, order: int = 1, alphabet: Any = None) -> None:
        self._order = whole(order, "order")
        self._labels = stated_labels(alphabet)
        self.order_matters = self._order > 0

    @property
    def order(self) -> int:
        """How many symbols back the chain remembers."""
        return self._order

    def summarise(self, x: Any = None, y: Any = None) -> SequenceSummary:
        """The summary of a sequence, which can also count and draw the others that share it."""
        _, y = self._split(x, y)
        return SequenceSummary(self, encode(y, "y", self._alphabet(None, y)))

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        return Blueprint.markov(self.order)

    def __repr__(self) -> str:
        return f"Markov(order={self.order})" if type(self) is Markov else f"{type(self).__name__}()"


class Categorical(Markov):
    """Exchangeable symbols: a chain with no memory. Rarer symbols are stranger."""

    def __init__(self, *, alphabet: Any = None) -> None:
        super().__init__(order=0, alphabet=alphabet)


class Bernoulli(Categorical):
    """Exchangeable symbols of two kinds: 0 and 1, unless the data or `alphabet` have others."""

    def _alphabet(self, stated: Any, y: Any) -> Labels:
        labels = super()._alphabet(stated, y) or ()
        if len(labels) > 2:
            raise InputError(
                f"the Bernoulli model has 2 labels, not {len(labels)}; use Categorical"
            )
        if len(labels) < 2 and set(labels) <= {0, 1}:
            return (False, True) if any(isinstance(label, bool) for label in labels) else (0, 1)
        return labels
