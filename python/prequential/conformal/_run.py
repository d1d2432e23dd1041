"""The predictions for a whole stream."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import Reals, real
from .._overview import Grid, Overview, Result
from .._plotting import axes, literal
from .._symbols import Labels
from ..errors import InputError
from ..ocm import Model
from ._coverage import YEAR, Coverage
from ._martingale import Martingale, ShiftJumper, martingale
from ._shared import admitted, rates

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Flags = NDArray[np.bool_]
Found = tuple[Reals, Reals, Reals, tuple[Reals, str | None, bool]]


class _Stakes(NamedTuple):
    """What a martingale would bet on, why it may not, and whether a conservative one still may."""

    p_values: Reals
    objection: str | None
    is_conservative: bool


class Run(Result):
    """The predictions for a stream.

    `p_values` has that of each true label, or NaN where the label is missing. Methods that take a
    `significance` also take a list of them, which adds a first axis to the result.
    """

    def __init__(
        self,
        model: Model,
        labels: Labels,
        found: Found,
        levels: list[float],
        replay: Callable[[int, list[float]], Found] | None,
    ) -> None:
        self.model, self.labels, self.p_values = model, labels, found[0]
        self._replay, self._stakes = replay, _Stakes(*found[3])
        self._label_p_values = found[1]
        self._intervals: dict[float, Reals] = {}
        self._keep_intervals(levels, found[2])

    def __len__(self) -> int:
        return len(self.p_values)

    @property
    def label_p_values(self) -> Reals:
        """A row for each step, with the p-value of each of the `labels`."""
        if self.model.real_labels:
            raise InputError(f"{self.model!r} has real labels; ask for intervals")
        if self._label_p_values.size < len(self) * len(self.labels):
            self._label_p_values = self._again(len(self.labels), [])[1]
        return self._label_p_values.reshape(len(self), len(self.labels))

    def errors(self, significance: ArrayLike = 0.05) -> Flags:
        """Whether each step's region left out the true label. A missing label is no error."""
        flags: Flags = ~admitted(self.p_values, significance) & ~np.isnan(self.p_values)
        return flags

    def error_rate(self, significance: ArrayLike = 0.05) -> Any:
        """The share of errors among the steps whose labels are known."""
        known = np.count_nonzero(~np.isnan(self.p_values))
        return self.errors(significance).sum(axis=-1) / (known or np.nan)

    def regions(self, significance: ArrayLike = 0.05) -> Flags:
        """A row for each step, saying which of the `labels` its region holds."""
        flags: Flags = admitted(self.label_p_values, significance)
        return flags

    def uncertain(self, significance: ArrayLike = 0.05) -> Flags:
        """Whether each step's region holds more than one label."""
        flags: Flags = self.regions(significance).sum(axis=-1) > 1
        return flags

    def empty(self, significance: ArrayLike = 0.05) -> Flags:
        """Whether each step's region holds no label."""
        if self.model.real_labels:
            ends = self.intervals(significance)
            return ends[..., 0] > ends[..., 1]
        flags: Flags = self.regions(significance).sum(axis=-1) == 0
        return flags

    def intervals(self, significance: ArrayLike = 0.05) -> Reals:
        """A row for each step, with the ends of its region: (inf, -inf) if that is empty."""
        if not self.model.real_labels:
            raise InputError(f"{self.model!r} predicts classes; ask for regions")
        levels = rates(significance)
        if new := sorted(set(levels.ravel().tolist()) - set(self._intervals)):
            self._keep_intervals(new, self._again(0, new)[2])
        ends = [self._intervals[rate] for rate in levels.flat]
        return np.array(ends).reshape(*levels.shape, len(self), 2)

    def coverage(self, significance: float = 0.05, by: Any = None) -> Coverage:
        """How often regions held their labels, through time or `by` a group for each step."""
        rate = real(significance, "significance")
        return Coverage(np.where(np.isnan(self.p_values), np.nan, ~self.errors(rate)), rate, by)

    def martingale(
        self, jump: float | None = None, bets: Sequence[float] | None = None
    ) -> Martingale:
        """The evidence against the model, from the labels that were learnt.

        A `ShiftJumper` bets on their one-sided p-values or, given `jump` or `bets`, a
        `SimpleJumper` on their `p_values`.
        """
        stakes, objection, _ = self._stakes
        if objection:
            raise InputError(f"a martingale would raise false alarms: {objection}")
        if jump is None and bets is None:
            return martingale(stakes)
        return martingale(np.where(np.isnan(stakes), np.nan, self.p_values), jump, bets)

    def plot(self, significance: float = 0.05, ax: Axes | None = None) -> Axes:
        """Draws the cumulative errors beside their expected number, and for classes the
        cumulative uncertain and empty predictions.
        """
        rate = real(significance, "significance")
        curves = {"errors": (self.errors(rate), "C3")}
        if not self.model.real_labels:
            curves |= {"uncertain": (self.uncertain(rate), "C0"), "empty": (self.empty(rate), "C2")}
        ax, steps = axes(ax), np.arange(1, len(self) + 1)
        for name, (flags, colour) in curves.items():
            ax.plot(steps, flags.cumsum(), color=colour, label=f"{name} ({flags.sum():,})")
        expected = rate * np.cumsum(~np.isnan(self.p_values))
        ax.plot(steps, expected, "--", color="0.3", linewidth=1, label="expected errors")
        title = f"{literal(repr(self.model), 60)} at {100 * (1 - rate):.10g}% confidence"
        ax.set(xlabel="step", ylabel="predictions so far", title=title)
        ax.margins(x=0)
        ax.legend(loc="best" if len(self) < 100_000 else "upper left")
        return ax

    def _keep_intervals(self, levels: list[float], ends: Reals) -> None:
        table = ends.reshape(len(self), len(levels), 2)
        self._intervals.update((rate, table[:, place]) for place, rate in enumerate(levels))

    def _again(self, labels: int, levels: list[float]) -> Found:
        if self._replay is None:
            raise InputError(f"this run kept no intervals at {levels}; pass `significance` to it")
        found = self._replay(labels, levels)
        if not np.array_equal(found[0], self.p_values, equal_nan=True):
            raise InputError("x has changed since the run, or the measure is random; run it again")
        return found

    def _overview(self) -> Overview:
        levels = [0.01, 0.05, 0.1]
        columns = {"errors": self.errors(levels)}
        if self._label_p_values.size:
            columns |= {"uncertain": self.uncertain(levels), "empty": self.empty(levels)}
        known = np.count_nonzero(~np.isnan(self.p_values))
        rows = [
            (rate, rate * known, *(flags[place].sum() for flags in columns.values()))
            for place, rate in enumerate(levels)
        ]
        numbers = {"significance": "", "expected": ",.1f"} | dict.fromkeys(columns, ",")
        title = f"{len(self):,} conformal predictions under {self.model!r}"
        return Overview(title, parts=[Grid([*numbers], rows, numbers), " ".join(self._verdict())])

    def _verdict(self) -> list[str]:
        stakes, objection, is_conservative = self._stakes
        lines = []
        if objection and not is_conservative:
            lines.append(f"The model was not tested: {objection}.")
        else:
            path = Martingale(ShiftJumper(conservative=is_conservative).update(stakes))
            if (alarm := path.alarm()) is None:
                return [f"The model held: no evidence against it (p = {path.p_value:.2g})."]
            lines.append(
                f"The model fails, so these error rates are not guaranteed: the evidence against "
                f"it reached 100 at step {alarm:,}, and peaks at 10^{path.log10.max():.0f}."
            )
        if not np.isnan(worst := self.coverage(0.1).worst()):
            lines.append(f"At 90% confidence, the worst {YEAR} steps covered {worst:.0%}.")
        if self.model.real_labels:
            lines.append(
                "For intervals that keep their coverage under drift, use conformal.adaptive."
            )
        return lines
