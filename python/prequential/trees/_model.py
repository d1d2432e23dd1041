"""The most probable context trees of a sequence."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._core.tree import best_trees
from .._overview import Overview, Result, as_text
from .._scalars import whole
from .._sequences import encode_sequences, require_symbols
from .._symbols import Alphabet, stated_labels
from ..predict import checked_beta
from ._drawing import draw
from ._fitted import FittedTree
from ._words import overview

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINES_IN_REPR = 40


class ContextTree(FittedTree, Result):
    """A variable-order Markov model, and how probable it is among all trees up to `depth`.

    Attributes:
        alphabet: The labels, in the order of every law.
        n: The number of symbols scored.
        log2_evidence: The log probability of those symbols, averaged over all trees.
        top: The best trees in order, as many as were asked for.
    """

    top: list[ContextTree]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the tree, with each leaf's law as a bar."""
        return draw(self, ax)

    def summary(self, lines: int | None = None) -> str:
        """The figures, and the tree as text, cut short after this many `lines` of it."""
        return as_text(self._overview(lines))

    def _overview(self, lines: int | None = _LINES_IN_REPR) -> Overview:
        return overview(self, lines)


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
