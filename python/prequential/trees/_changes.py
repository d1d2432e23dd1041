"""Where a sequence changes from one context-tree source to another."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import tree as _core
from .._overview import Grid, Overview, Result, as_text
from .._plotting import axes
from .._scalars import thread_count, whole
from .._sequences import encode_sequences, require_symbols
from .._symbols import Alphabet, Labels, stated_labels
from ..predict import checked_beta

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINES_IN_REPR = 20
_MOST_LABELLED = 12


class ChangePoints(Result):
    """The changes in a sequence, in order.

    Attributes:
        places: The index of the first symbol after each change.
        intervals: The first and last index of a range that holds each place with probability 95%.
        bits: The bits that each change saves, given the others.
        segments: The slices of the sequence that the changes leave.
        n: The number of symbols scored.
        log2_evidence: The log probability of those symbols, given the changes.
    """

    def __init__(
        self,
        changes: list[tuple[int, int, int, float]],
        curves: list[list[tuple[int, float]]],
        *,
        alphabet: Labels,
        length: int,
        n: int,
        depth: int,
        log2_evidence: float,
    ) -> None:
        self.places = [place for place, _, _, _ in changes]
        self.intervals = [(low, high) for _, low, high, _ in changes]
        self.bits = [bits for _, _, _, bits in changes]
        self.segments = [slice(*ends) for ends in pairwise([0, *self.places, length])]
        self.alphabet, self.depth = alphabet, depth
        self.n, self.log2_evidence = n, log2_evidence
        self._curves, self._length = curves, length

    def _headline(self) -> str:
        count = len(self.places)
        found = {0: "No change", 1: "1 change"}.get(count, f"{count:,} changes")
        return f"{found} in {self._length:,} symbols"

    def summary(self, lines: int | None = None) -> str:
        """The figures, and a line for each change, cut short after this many `lines`."""
        return as_text(self._overview(lines))

    def _overview(self, lines: int | None = _LINES_IN_REPR) -> Overview:
        changes = zip(self.places[:lines], self.intervals, self.bits, strict=False)
        rows = [(place, f"{low:,} to {high:,}", bits) for place, (low, high), bits in changes]
        numbers = {"place": ",", "95% interval": "", "bits saved": ",.1f"}
        grid = Grid([*numbers], rows, numbers, len(self.places) - len(rows))
        figures = f"depth up to {self.depth}, log2 evidence {self.log2_evidence:,.2f}"
        return Overview(f"{self._headline()} ({figures})", parts=[grid] if self.places else [])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the bits that each change would save, were it moved between its neighbours.

        A sharp peak is a sure place. With no change, the curve is that of a single change anywhere.
        """
        ax = axes(ax)
        for index, curve in enumerate(filter(None, self._curves)):
            ax.plot(*np.transpose(curve), color=f"C{index % 10}", linewidth=1)
        for index, (place, bits) in enumerate(zip(self.places, self.bits, strict=True)):
            ax.axvspan(*self.intervals[index], color=f"C{index % 10}", alpha=0.15, linewidth=0)
            ax.plot(place, bits, "o", color=f"C{index % 10}", markersize=4)
            if len(self.places) <= _MOST_LABELLED:
                above: dict[str, Any] = {"xytext": (0, 5), "textcoords": "offset points"}
                ax.annotate(f"{place:,}", (place, bits), ha="center", size=8, **above)
        ax.axhline(0, color="0.6", linewidth=0.8, zorder=0)
        if self.places:
            # Far from its place a change loses any number of bits, which would dwarf the peaks.
            lowest, highest = min(*self.bits, 0.0), max(*self.bits, 1.0)
            margin = 0.12 * (highest - lowest)
            ax.set_ylim(lowest - margin, highest + margin)
        ax.set(xlabel="place", ylabel="bits saved by a change here", xlim=(0, self._length))
        ax.set_title(self._headline() + (", with 95% intervals" if self.places else ""))
        ax.spines[["top", "right"]].set_visible(False)
        return ax


def change_points(
    symbols: Any,
    depth: int = 10,
    beta: float | None = None,
    *,
    alphabet: Alphabet | None = None,
    many: bool | None = None,
    threads: int | None = None,
) -> ChangePoints:
    """Finds how often and where a sequence changes from one context-tree source to another.

    Each segment has its own tree and laws, so a change may be in the shares of the symbols or only
    in their order. A change is kept if it is more probable than not.

    Args:
        symbols: A sequence of labels, or a list of sequences in order of time. Places then count
            through the list, as if it were laid end to end.
        depth: The longest context.
        beta: The prior probability that a context is a leaf: 1 - 2^(1 - m) for m symbols.
        alphabet: The number of symbols, or their labels. By default, those that occur.
        many: Whether the items of `symbols` are sequences or labels, where they could be either.
        threads: By default, every core. The answer does not depend on it.

    >>> change_points("ab" * 300 + "abc" * 100).places
    [602]
    """
    depth = whole(depth, "depth")
    encoded = encode_sequences(symbols, stated_labels(alphabet), many, gaps=True)
    changes, n, log2_evidence, curves = _core.change_points(
        require_symbols(encoded), depth, checked_beta(beta), thread_count(threads)
    )
    # The core counts the gaps that were put between sequences.
    joins = np.zeros(0) if encoded.lengths is None else (encoded.lengths + 1).cumsum()[:-1] - 1

    def index(place: int) -> int:
        return place - int(joins.searchsorted(place))

    return ChangePoints(
        [(index(place), index(low), index(high), bits) for place, low, high, bits in changes],
        [[(index(place), bits) for place, bits in curve] for curve in curves],
        alphabet=encoded.labels,
        length=len(encoded) - len(joins),
        n=n,
        depth=depth,
        log2_evidence=log2_evidence,
    )
