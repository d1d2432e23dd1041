"""Intervals around any forecasts that keep their coverage when the data drift."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Reals, numbers, real, reals
from .._core.conformal import Tracker
from .._overview import Overview, Result
from .._scalars import whole
from ._coverage import Coverage, coverage
from ._shared import Locked, delays

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class AdaptiveRun(Result):
    """`intervals` has a row for each step, with the ends that earlier labels gave."""

    def __init__(self, y: Reals, intervals: Reals, significance: float) -> None:
        self.y, self.intervals, self.significance = y, intervals, significance

    def __len__(self) -> int:
        return len(self.y)

    def coverage(self, by: Any = None) -> Coverage:
        """How often the intervals held their labels, in all or `by` a group for each step."""
        return coverage(self.y, self.intervals, self.significance, by=by)

    def plot(self, window: int | None = None, ax: Axes | None = None) -> Axes:
        """Draws the coverage of the last `window` labels, through time."""
        return self.coverage().plot(window, ax)

    def _overview(self) -> Overview:
        endless = np.count_nonzero(np.isposinf(self.intervals[:, 1]))
        note = f", of which {endless:,} are infinite for want of earlier labels" if endless else ""
        judged = self.coverage()._overview()
        return judged._replace(title=f"{len(self):,} adaptive intervals{note}. {judged.title}")


class Adaptive(Locked):
    """Adaptive intervals a step at a time. `adaptive` says what they promise.

    Asking changes nothing. A step ends with `update` or `postpone`.
    """

    def __init__(self, significance: float = 0.1) -> None:
        super().__init__()
        self._tracker = Tracker.start(real(significance, "significance"))

    @property
    def significance(self) -> float:
        """The error rate that it aims at."""
        with self._lock:
            return self._tracker.rate()

    @property
    def steps(self) -> int:
        """The number of steps that have ended."""
        with self._lock:
            return self._tracker.steps()

    def interval(self, forecast: float) -> tuple[float, float]:
        """The lower and upper ends for the coming step."""
        with self._lock:
            return self._tracker.interval(real(forecast, "forecast"))

    def update(self, forecast: float, y: float) -> None:
        """Ends the step by learning its label. If either number is NaN, nothing is learnt."""
        with self._lock:
            self._tracker.update(real(forecast, "forecast"), real(y, "y"))

    def postpone(self, forecast: float) -> int:
        """Ends a step whose label will come later, and returns its number for `reveal`."""
        with self._lock:
            return self._tracker.postpone(real(forecast, "forecast"))

    def reveal(self, step: int, y: float) -> None:
        """Learns the label of a postponed step, or forgets the step if `y` is NaN."""
        with self._lock:
            self._tracker.reveal(whole(step, "step"), real(y, "y"))

    def run(self, y: ArrayLike, forecasts: ArrayLike, *, delay: ArrayLike = 0) -> AdaptiveRun:
        """Takes a step for each label, as `adaptive` does. On an error, none is learnt."""
        labels, given = reals(y, "y").copy(), numbers(forecasts, "forecasts")
        centres = reals(given if given.ndim else np.full(len(labels), given), "forecasts")
        with self._lock:
            ends = self._tracker.run(labels, centres, delays(delay, len(labels)))
        return AdaptiveRun(labels, ends.reshape(-1, 2), self.significance)

    def __repr__(self) -> str:
        rate = self.significance
        return f"Adaptive intervals at a significance of {rate:g}, after {self.steps:,} steps"


def adaptive(
    y: ArrayLike, forecasts: ArrayLike, significance: float = 0.1, *, delay: ArrayLike = 0
) -> AdaptiveRun:
    """Intervals around `forecasts` that miss at the chosen rate, however the data drift.

    Each comes from the labels before it. Widths follow the recent size of the errors, and misses
    feed back, so coverage holds in the long run and a burst of misses is cut short.

    Args:
        y: The labels, in order of time. A missing one is passed over.
        forecasts: One for each label, made without it, or one number for them all.
        significance: The share of labels to miss. Intervals are infinite until about its inverse
            have come.
        delay: How many more forecasts are made before a label is known: one number, or one for
            each step. For forecasts h steps ahead it is h - 1.

    >>> y = np.random.default_rng(0).normal(size=5000) * np.linspace(1, 50, 5000)
    >>> round(adaptive(y, 0, significance=0.1).coverage().rate, 2)
    0.9
    """
    return Adaptive(significance).run(y, forecasts, delay=delay)
