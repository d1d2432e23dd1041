"""A context tree's figures and forecasts, from which its words and its picture are made."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.tree import Tree
from .._scalars import whole
from .._sequences import encode_sequences, require_symbols
from .._symbols import Labels, Symbols, decode, encode_steps


class FittedTree:
    """The figures and forecasts of a `ContextTree`."""

    def __init__(self, tree: Tree, alphabet: Labels, depth: int) -> None:
        self._tree, self.alphabet, self.depth = tree, alphabet, depth
        self.n, self.log2_prior, self.log2_posterior, self.log2_evidence = tree.summary()

    @property
    def prior(self) -> float:
        """The probability of this tree before the data."""
        return float(2**self.log2_prior)

    @property
    def posterior(self) -> float:
        """The probability of this tree given the data."""
        return float(2**self.log2_posterior)

    @cached_property
    def leaves(self) -> list[Labels]:
        """The contexts, each a tuple of symbols with the most recent first. The root is `()`."""
        return [tuple(map(self.alphabet.__getitem__, leaf)) for leaf in self._tree.contexts()]

    @cached_property
    def laws(self) -> dict[Labels, NDArray[np.float64]]:
        """For each leaf, the posterior mean law of the next symbol."""
        return self._by_leaf(self._tree.laws())

    @cached_property
    def counts(self) -> dict[Labels, NDArray[np.int64]]:
        """For each leaf, how often each symbol came next."""
        return self._by_leaf(self._tree.counts().view(np.int64))

    @cached_property
    def start_counts(self) -> dict[Labels, NDArray[np.int64]]:
        """The same for the beginnings of sequences that were too short to reach a leaf."""
        counts = {}
        for context, seen in self._tree.start_counts():
            row = np.zeros(len(self.alphabet), np.int64)
            row[[symbol for symbol, _ in seen]] = [count for _, count in seen]
            counts[tuple(map(self.alphabet.__getitem__, context))] = row
        return counts

    def _by_leaf(self, cells: NDArray[Any]) -> dict[Labels, NDArray[Any]]:
        return dict(zip(self.leaves, cells.reshape(-1, len(self.alphabet)), strict=True))

    def predict(self, past: Any = None) -> NDArray[np.float64]:
        """The law of the symbol after `past`, which runs oldest first: by default, the data.

        A past that is too short to reach a leaf is the beginning of a sequence.
        """
        return self._tree.predict(self._past(past))

    def forecast(self, steps: int, past: Any = None) -> NDArray[np.float64]:
        """The law of each of the next `steps` symbols after `past`, one to a row.

        Each row sums exactly over all that may come before it, with the leaves' laws held fixed.

        >>> from prequential import context_tree
        >>> context_tree("001" * 500).forecast(3).round(2)
        array([[1., 0.],
               [1., 0.],
               [0., 1.]])
        """
        laws = self._tree.forecast(whole(steps, "steps"), self._past(past))
        return laws.reshape(-1, len(self.alphabet))

    def score(self, symbols: Any, *, many: bool | None = None) -> float:
        """The mean log2 probability per symbol, so higher is better. The tree does not learn.

        In a list of sequences, and in one with gaps, every symbol is scored. In one unbroken
        sequence, as many symbols as the longest leaf has are context only.
        """
        encoded = encode_sequences(symbols, self.alphabet, many, gaps=True)
        return self._tree.score(require_symbols(encoded), encoded.lengths is not None)

    def simulate(self, steps: int, seed: int = 0, past: Any = None) -> NDArray[Any]:
        """Draws the symbols that follow `past`: by default, the data."""
        codes = self._tree.simulate(whole(steps, "steps"), whole(seed, "seed"), self._past(past))
        return decode(codes, self.alphabet)

    def _past(self, past: Any) -> Symbols | None:
        return None if past is None else encode_steps(past, "past", self.alphabet, gaps=True)
