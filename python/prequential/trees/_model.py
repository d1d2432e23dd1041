"""The most probable context trees of a sequence."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import whole
from .._core.tree import Tree, best_trees
from .._symbols import Alphabet, Labels, Symbols, decode, encode_all, encode_steps, stated_labels
from ..errors import InputError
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

    def _by_leaf(self, cells: NDArray[Any]) -> dict[Labels, NDArray[Any]]:
        return dict(zip(self.leaves, cells.reshape(-1, len(self.alphabet)), strict=True))

    def predict(self, past: Any = None) -> NDArray[np.float64]:
        """The law of the symbol after `past`, which runs oldest first: by default, the data."""
        return self._tree.predict(self._past(past))

    def score(self, symbols: Any) -> float:
        """The mean log2 probability per symbol, so higher is better. The tree does not learn.

        As many symbols as the longest leaf has are context only.
        """
        return self._tree.score(encode_steps(symbols, "symbols", self.alphabet, gaps=True))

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

    The first `depth` symbols of each sequence, and after each missing step, are context only.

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
    if _is_many(symbols, depth) if many is None else many:
        named = {f"sequence {place}": one for place, one in enumerate(symbols)}
    else:
        named = {"symbols": symbols}
    sequences = encode_all(named, stated_labels(alphabet), gaps=True) if named else []
    if all(one.missing == len(one) for one in sequences):
        raise InputError("too few symbols: the sequence is empty, or every step is missing")
    found = best_trees(sequences, depth, checked_beta(beta), whole(top, "top", 1))
    trees = [ContextTree(tree, sequences[0].labels, depth) for tree in found]
    for tree in trees:
        tree.top = trees
    return trees[0]


def _is_many(symbols: Any, depth: int) -> bool:
    if getattr(symbols, "ndim", 1) == 2 and symbols.shape[1] > 1:
        if isinstance(symbols, np.ndarray) and len(symbols) == 1:
            return True
        raise InputError("symbols is a table; pass a list of its columns or of its rows")
    if not isinstance(symbols, list | tuple) or not symbols:
        return False
    if not isinstance(symbols[0], str | bytes | tuple):
        return hasattr(symbols[0], "__len__")
    # Labels repeat; whole sequences are long, and seldom do.
    sample = [item for item in symbols[:1000] if isinstance(item, str | bytes | tuple)]
    if max(map(len, sample)) <= max(depth, 1):
        return False
    if len(symbols) <= depth:
        return True
    if len(set(sample)) > max(2, 0.9 * len(sample)):
        raise InputError(
            "the items of symbols could be whole sequences or labels; pass many=True or many=False"
        )
    return False
