"""The most probable context trees of a sequence."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import whole
from .._core.tree import Tree, best_trees
from .._sequences import encode_sequences, require_symbols
from .._symbols import Alphabet, Labels, Symbols, decode, encode_steps, stated_labels
from ..predict import checked_beta
from ._drawing import draw, outline

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINES_IN_REPR = 40


class ContextTree:
    """A variable-order Markov model, and how probable it is among all trees up to `depth`.

    Attributes:
        alphabet: The labels, in the order of every law.
        n: The number of symbols scored.
        log2_evidence: The log probability of those symbols, averaged over all trees.
        top: The best trees in order, as many as were asked for.
    """

    top: list[ContextTree]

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

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the tree, with each leaf's law as a bar."""
        return draw(self, ax)

    def summary(self, lines: int | None = None) -> str:
        """The figures, and the tree as text, cut short after this many `lines` of it."""
        return outline(self, lines)

    def __repr__(self) -> str:
        return self.summary(_LINES_IN_REPR)


def context_tree(
    symbols: Any,
    depth: int = 10,
    beta: float | None = None,
    *,
    top: int = 1,
    alphabet: Alphabet | None = None,
    many: bool | None = None,
) -> ContextTree:
    """Finds the most probable context tree, exactly, among all up to `depth`.

    The first `depth` symbols of one unbroken sequence are context only. With several sequences, or
    with gaps, every symbol is counted in the context that it has.

    Args:
        symbols: A sequence of labels, or a list of sequences from one source.
        beta: The prior probability that a context is a leaf: 1 - 2^(1 - m) for m symbols.
        top: How many of the best trees to put in the result's `top`.
        alphabet: The number of symbols, or their labels. By default, those that occur.
        many: Whether the items of `symbols` are sequences or labels, where they could be either.

    >>> context_tree("001" * 100).leaves
    [('0', '0'), ('0', '1'), ('1',)]
    """
    depth = whole(depth, "depth")
    encoded = encode_sequences(symbols, stated_labels(alphabet), many, gaps=True)
    found = best_trees(require_symbols(encoded), depth, checked_beta(beta), whole(top, "top", 1))
    trees = [ContextTree(tree, encoded.labels, depth) for tree in found]
    for tree in trees:
        tree.top = trees
    return trees[0]
