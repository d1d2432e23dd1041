"""How often regions held their labels: in all, through time and by group."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import Reals, numbers, real, reals
from .._overview import Fact, Grid, Overview, Result
from .._plotting import axes, literal
from .._scalars import whole
from .._symbols import alphabet_labels, encode
from ..errors import InputError
from ._shared import places, rates

if TYPE_CHECKING:
    from matplotlib.axes import Axes

YEAR = 250
# Floats with more distinct values than this are cut into fifths.
_MOST_GROUPS = 20


class Coverage(Result):
    """How often regions held their labels.

    Attributes:
        covered: For each step, 1 if its region held the label, 0 if not, NaN if either is missing.
        significance: The error rate that was aimed at.
        size: The mean width of the finite intervals, or the mean number of classes in a set.
        score: For finite intervals, the mean of the width plus 2 / `significance` times the
            distance to a label that was missed. Less is better.
        groups: With `by`, each group's coverage and its number of labels.
    """

    def __init__(
        self,
        covered: Reals,
        significance: float,
        by: Any = None,
        size: float = np.nan,
        score: float = np.nan,
    ) -> None:
        self.covered, self.significance, self.size, self.score = covered, significance, size, score
        self.groups = {} if by is None else _by_group(covered, by)

    @property
    def rate(self) -> float:
        """The share of labels that were covered."""
        return _mean(self.covered)

    def rolling(self, window: int = YEAR) -> Reals:
        """At each step with a label, the coverage of the last `window` labels; otherwise NaN."""
        window, known = whole(window, "window", 1), np.flatnonzero(~np.isnan(self.covered))
        sums = np.r_[0, self.covered[known].cumsum()]
        rolling = np.full(len(self.covered), np.nan)
        rolling[known[window - 1 :]] = (sums[window:] - sums[:-window]) / window
        return rolling

    def worst(self, window: int = YEAR) -> float:
        """The lowest coverage of any `window` labels in a row, or NaN if there are fewer."""
        return float(np.fmin.reduce(self.rolling(window), initial=np.nan))

    def plot(self, window: int | None = None, ax: Axes | None = None) -> Axes:
        """Draws the coverage of each group or, with no groups, of the last `window` labels.

        Grey marks two standard errors around the aim, were the misses independent.
        """
        from matplotlib.ticker import PercentFormatter

        ax, aim = axes(ax), 1 - self.significance
        spread = 2 * np.sqrt(aim * self.significance)
        band: dict[str, Any] = {"color": "0.88", "label": "two standard errors"}
        if self.groups:
            shares, counts = np.transpose(list(self.groups.values()))
            spots, reach = np.arange(len(shares)), spread / np.sqrt(counts)
            ax.bar(spots, np.minimum(reach, 1 - aim) + reach, 0.6, aim - reach, **band)
            ax.plot(spots, shares, "o", label="coverage")
            names = [literal(str(group), 24) for group in self.groups]
            ax.set_xticks(spots, names, rotation=90 if sum(map(len, names)) > 90 else 0)
            ax.use_sticky_edges = False
            ax.set_xlabel("group")
        else:
            known = np.count_nonzero(~np.isnan(self.covered))
            window = min(YEAR, 1 + int(known) // 5) if window is None else window
            rolling = self.rolling(window)
            steps, reach = np.flatnonzero(~np.isnan(rolling)), spread / np.sqrt(window)
            ax.axhspan(aim - reach, min(aim + reach, 1), **band)
            ax.plot(steps, rolling[steps], linewidth=1, label=f"the last {window:,} labels")
            ax.margins(x=0)
            ax.set_xlabel("step")
        ax.axhline(aim, linestyle="--", color="0.3", linewidth=1, label=f"aim of {_percent(aim)}")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.set(ylabel="labels covered", title=f"Coverage of {self.rate:.1%} in all")
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=3, frameon=False)
        return ax

    def _overview(self) -> Overview:
        known, aim = np.count_nonzero(~np.isnan(self.covered)), _percent(1 - self.significance)
        if not known:
            return Overview(f"No labels were judged; the aim is {aim}")
        facts = []
        if known > YEAR and not self.groups:
            facts.append(Fact(f"worst {YEAR} in a row", self.worst(), ".1%"))
        if not np.isnan(self.score):
            facts.append(Fact("mean width", self.size, ".4g"))
            facts.append(Fact("mean interval score", self.score, ".4g"))
        elif not np.isnan(self.size):
            facts.append(Fact("mean size", self.size, ".4g"))
        rows = [(str(group), *found) for group, found in self.groups.items()]
        groups = Grid(["group", "covered", "labels"], rows, {"covered": ".1%", "labels": ","})
        title = f"{self.rate:.1%} of {known:,} labels were covered; the aim is {aim}"
        return Overview(title, facts, [groups] if rows else [])


def coverage(
    y: Any, regions: ArrayLike, significance: float, *, by: Any = None, labels: Any = None
) -> Coverage:
    """Judges intervals or sets from any source against the true labels.

    Args:
        y: The labels. Missing ones are passed over.
        regions: A row for each label: an interval's two ends, or True for each class in a set.
        significance: The error rate that the regions aim at.
        by: A group for each row. Floats with over 20 distinct values are cut into fifths.
        labels: The class of each column of the sets; by default, those in `y` in ascending order.

    >>> coverage([1, 2, 3, 9], [[0, 4]] * 4, 0.25).rate
    0.75
    """
    rate, table = float(rates(real(significance, "significance"))), numbers(regions, "regions")
    are_sets = labels is not None or np.asarray(regions).dtype == bool
    if are_sets:
        stated = None if labels is None else alphabet_labels(labels, "labels")
        symbols = encode(y, "y", stated, gaps=True)
        _check_shape(table, len(symbols), len(symbols.labels), "a column for each of the `labels`")
        own = places(symbols)
        covered = np.where(own < 0, np.nan, table[np.arange(len(own)), own] != 0)
        return Coverage(covered, rate, by, _mean(np.count_nonzero(table, axis=1)))
    y = reals(y, "y")
    _check_shape(table, len(y), 2, "two ends")
    lower, upper = table.astype(np.float64, copy=False).T
    missing = np.isnan(y) | np.isnan(lower) | np.isnan(upper)
    covered = np.where(missing, np.nan, (lower <= y) & (y <= upper))
    finite = np.isfinite(lower) & np.isfinite(upper) & ~missing
    y, lower, upper = y[finite], lower[finite], upper[finite]
    width, missed = (upper - lower).clip(0), np.maximum(lower - y, y - upper).clip(0)
    return Coverage(covered, rate, by, _mean(width), _mean(width + 2 / rate * missed))


def _check_shape(table: NDArray[Any], rows: int, columns: int, row: str) -> None:
    if table.shape != (rows, columns):
        raise InputError(
            f"regions must have shape {(rows, columns)}, a row for each label with {row}, "
            f"not {table.shape}"
        )


def _by_group(covered: Reals, by: Any) -> dict[Any, tuple[float, int]]:
    values = np.asarray(by)
    is_coded = values.dtype.kind != "f" or values.ndim != 1
    if is_coded or len(np.unique(finite := values[np.isfinite(values)])) <= _MOST_GROUPS:
        symbols = encode(by, "by", gaps=True)
        groups, names = places(symbols), list(symbols.labels)
    else:
        edges = np.quantile(finite, np.linspace(0, 1, 6))
        groups = np.where(np.isnan(values), -1, np.searchsorted(edges[1:-1], values))
        digits = next((d for d in range(3, 17) if len({f"{e:.{d}g}" for e in edges}) == 6), 3)
        names = [f"{low:.{digits}g} to {high:.{digits}g}" for low, high in pairwise(edges)]
    if len(groups) != len(covered):
        raise InputError(f"by has {len(groups):,} values for {len(covered):,} labels")
    known = (groups >= 0) & ~np.isnan(covered)
    counts = np.bincount(groups[known], minlength=len(names))
    hits = np.bincount(groups[known], covered[known], len(names))
    return {names[at]: (float(hits[at] / n), int(n)) for at, n in enumerate(counts) if n}


def _mean(values: NDArray[Any]) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def _percent(share: float) -> str:
    return f"{100 * share:.10g}%"
