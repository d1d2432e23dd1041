"""A context tree as text and as a picture."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .._plotting import axes, literal
from .._symbols import Labels
from .._text import printable
from ..errors import LimitError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_START = "(start)"
_SYMBOLS_LISTED = 8
_MOST_LEAVES_DRAWN = 300
_ROW_INCHES = 0.24


class DrawableTree(Protocol):
    """The parts of a `ContextTree` that are shown."""

    alphabet: Labels
    depth: int
    n: int
    log2_prior: float
    log2_posterior: float
    log2_evidence: float

    @property
    def leaves(self) -> list[Labels]: ...
    @property
    def laws(self) -> dict[Labels, NDArray[np.float64]]: ...
    @property
    def counts(self) -> dict[Labels, NDArray[np.int64]]: ...
    @property
    def start_counts(self) -> dict[Labels, NDArray[np.int64]]: ...
    def predict(self, past: Any) -> NDArray[np.float64]: ...


def spell(label: Any) -> str:
    """A label as safe, visible text."""
    text = printable(str(label))
    return text if text and text == text.strip() else repr(text)


def chance(log2_prob: float) -> str:
    """A probability, also where it is too small for a float."""
    return f"{2**log2_prob:.4g}" if log2_prob > -1000 else f"2^{log2_prob:,.0f}"


def size(tree: DrawableTree) -> str:
    """How many leaves the tree has, and how long they are."""
    if tree.leaves == [()]:
        return "only a root"
    return f"{len(tree.leaves):,} leaves, the longest {max(map(len, tree.leaves))} back"


def outline(tree: DrawableTree, most_lines: int | None) -> str:
    """The tree's figures, then a line for each context."""
    rows = list(islice(_branches(tree), None if most_lines is None else most_lines + 1))
    width = max(len(branch) for branch, _ in rows) + 2
    is_narrow = len(tree.alphabet) <= _SYMBOLS_LISTED
    names = [f"P({spell(label)})".rjust(6) for label in tree.alphabet]
    lines = [
        f"Context tree with {size(tree)} ({tree.n:,} symbols, depth up to {tree.depth})",
        f"posterior {chance(tree.log2_posterior)}, prior {chance(tree.log2_prior)}, "
        f"log2 evidence {tree.log2_evidence:,.2f}",
        "Each level looks one step further back.",
        f"{'':<{width}}{'count':>11}  {' '.join(names) if is_narrow else 'likeliest next'}",
    ]
    for branch, context in rows[:most_lines]:
        if context is None:
            lines.append(branch)
            continue
        law, count = _law_and_count(tree, context)
        if is_narrow:
            shown = " ".join(f"{p:>{len(name)}.3f}" for p, name in zip(law, names, strict=True))
        else:
            likeliest = np.argsort(-law, kind="stable")[:3]
            shown = ", ".join(f"{spell(tree.alphabet[s])}: {law[s]:.3f}" for s in likeliest)
        lines.append(f"{branch:<{width}}{count:>11,}  {shown}")
    if most_lines is not None and len(rows) > most_lines:
        lines.append("... (summary() has the rest)")
    return "\n".join(lines)


def _law_and_count(tree: DrawableTree, context: Labels) -> tuple[NDArray[np.float64], int]:
    """Of a leaf, or of the sequences that start with a context that splits."""
    if context in tree.laws:
        return tree.laws[context], int(tree.counts[context].sum())
    return tree.predict(list(context[::-1])), int(tree.start_counts[context].sum())


def _branches(tree: DrawableTree) -> Iterator[tuple[str, Labels | None]]:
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


def draw(tree: DrawableTree, ax: Axes | None) -> Axes:
    """The root on the left, the leaves in rows, and each leaf's law as a stacked bar."""
    leaves = tree.leaves
    if len(leaves) > _MOST_LEAVES_DRAWN:
        raise LimitError(
            f"a drawing has room for {_MOST_LEAVES_DRAWN} leaves, not {len(leaves):,}; "
            "lower the depth, or read the tree as text"
        )
    ax = axes(ax, (8, 1.8 + _ROW_INCHES * len(leaves)))
    height = max(map(len, leaves))
    bars_from, bars_width = height + 0.4, max(height, 1) * 0.7
    _draw_branches(ax, leaves, bars_from)
    _draw_laws(ax, tree, bars_from, bars_width)
    ax.set_xticks(range(1, height + 1, height // 15 + 1))
    ax.set(xlabel="steps back" if height else "", yticks=[], ylim=(len(leaves) - 0.4, -0.6))
    ax.set_xlim(-0.08 * (bars_from + bars_width), (bars_from + bars_width) * 1.14)
    ax.set_title(f"Context tree with {size(tree)}; posterior {chance(tree.log2_posterior)}")
    ax.spines[:].set_visible(False)
    return ax


def _draw_branches(ax: Axes, leaves: list[Labels], bars_from: float) -> None:
    rows: dict[Labels, list[int]] = {}
    for row, leaf in enumerate(leaves):
        ax.plot([len(leaf), bars_from], [row, row], ":", color="0.8", linewidth=0.8)
        for length in range(len(leaf) + 1):
            rows.setdefault(leaf[:length], []).append(row)
    middle = {context: (own[0] + own[-1]) / 2 for context, own in rows.items()}
    box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": "0.45"}
    for context, y in middle.items():
        x = len(context)
        if context:
            ax.plot([x - 1, x - 1, x], [middle[context[:-1]], y, y], color="0.45", linewidth=1)
        label = literal(spell(context[-1])) if context else "root"
        ax.text(x, y, label, ha="center", va="center", size=8, bbox=box)


def _draw_laws(ax: Axes, tree: DrawableTree, start: float, width: float) -> None:
    from matplotlib import colormaps

    m = len(tree.alphabet)
    colours = colormaps["tab10"] if m <= 10 else colormaps["viridis"].resampled(m)
    for row, (leaf, law) in enumerate(tree.laws.items()):
        spans = np.column_stack([start + width * (law.cumsum() - law), width * law])
        ax.broken_barh(spans.tolist(), (row - 0.38, 0.76), facecolors=colours(np.arange(m)))
        count = f" n = {tree.counts[leaf].sum():,}"
        ax.text(start + width, row, count, va="center", size=8, color="0.3")
    _draw_legend(ax, tree.alphabet, colours)


def _draw_legend(ax: Axes, alphabet: Labels, colours: Any) -> None:
    from matplotlib.patches import Patch

    listed = range(0, len(alphabet), (len(alphabet) - 1) // 10 + 1)
    ax.legend(
        [Patch(color=colours(symbol)) for symbol in listed],
        [literal(spell(alphabet[symbol])) for symbol in listed],
        title="next symbol",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
    )
