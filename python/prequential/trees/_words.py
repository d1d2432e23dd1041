"""A context tree in words, and as an outline."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._overview import Fact, Grid, Overview
from .._symbols import Labels
from .._text import printable
from ._fitted import FittedTree

_START = "(start)"
_SYMBOLS_LISTED = 8


def spell(label: Any) -> str:
    """A label as safe, visible text."""
    text = printable(str(label))
    return text if text and text == text.strip() else repr(text)


def chance(log2_prob: float) -> str:
    """A probability, also where it is too small for a float."""
    return f"{2**log2_prob:.4g}" if log2_prob > -1000 else f"2^{log2_prob:,.0f}"


def size(tree: FittedTree) -> str:
    """How many leaves the tree has, and how long they are."""
    if tree.leaves == [()]:
        return "only a root"
    return f"{len(tree.leaves):,} leaves, the longest {max(map(len, tree.leaves))} back"


def overview(tree: FittedTree, most_lines: int | None) -> Overview:
    """The tree's figures, then a row for each context."""
    is_narrow = len(tree.alphabet) <= _SYMBOLS_LISTED
    chances = [f"P({spell(label)})" for label in tree.alphabet] if is_narrow else []
    header = ["context", "count", *(chances or ["likeliest next"])]

    def figures(context: Labels | None) -> list[Any]:
        if context is None:
            return [None] * len(header[1:])
        law, count = _law_and_count(tree, context)
        if is_narrow:
            return [count, *law]
        likeliest = np.argsort(-law, kind="stable")[:3]
        return [count, ", ".join(f"{spell(tree.alphabet[s])}: {law[s]:.3f}" for s in likeliest)]

    branches = _branches(tree)
    rows = [[branch, *figures(context)] for branch, context in islice(branches, most_lines)]
    numbers = {"count": ",", **dict.fromkeys(chances, ".3f")}
    caption = "Each level looks one step further back."
    outline = Grid(header, rows, numbers, sum(1 for _ in branches), caption, is_drawn=True)
    facts = [
        Fact("posterior", chance(tree.log2_posterior)),
        Fact("prior", chance(tree.log2_prior)),
        Fact("log2 evidence", tree.log2_evidence, ",.2f"),
    ]
    title = f"Context tree with {size(tree)} ({tree.n:,} symbols, depth up to {tree.depth})"
    return Overview(title, facts, [outline])


def _law_and_count(tree: FittedTree, context: Labels) -> tuple[NDArray[np.float64], int]:
    """Of a leaf, or of the sequences that start with a context that splits."""
    if context in tree.laws:
        return tree.laws[context], int(tree.counts[context].sum())
    return tree.predict(list(context[::-1])), int(tree.start_counts[context].sum())


def _branches(tree: FittedTree) -> Iterator[tuple[str, Labels | None]]:
    """Each context, parent first, as its indented symbol, with the context if it has a law."""
    yield "root", () if tree.leaves == [()] else None
    previous: Labels = ()
    for leaf in tree.leaves:
        shared = next(
            (d for d, (a, b) in enumerate(zip(leaf, previous, strict=False)) if a != b), 0
        )
        is_last = [symbol == tree.alphabet[-1] for symbol in leaf]
        for level in range(shared, len(leaf)):
            stem = "".join("   " if last else "|  " for last in is_last[:level])
            if leaf[level] == tree.alphabet[0] and leaf[:level] in tree.start_counts:
                yield f"{stem}|- {_START}", leaf[:level]
            branch = f"{stem}{'`- ' if is_last[level] else '|- '}{spell(leaf[level])}"
            yield branch, leaf if level == len(leaf) - 1 else None
        previous = leaf
