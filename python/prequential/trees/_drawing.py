"""A context tree as a picture."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._plotting import axes, literal
from .._symbols import Labels
from ..errors import LimitError
from ._fitted import FittedTree
from ._words import chance, size, spell

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LEAVES_DRAWN = 300
_ROW_INCHES = 0.24


def draw(tree: FittedTree, ax: Axes | None) -> Axes:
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


def _draw_laws(ax: Axes, tree: FittedTree, start: float, width: float) -> None:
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
