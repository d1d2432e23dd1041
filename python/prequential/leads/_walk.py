"""The `walk_forward` function, and what it returns."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._arrays import real
from .._overview import Overview, Result, as_text
from .._scalars import whole
from . import _forecast_words
from ._forecasts import Forecasts
from ._input import Closes, Names
from ._monitor import Monitor, read_history
from ._plan import Kind

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class WalkForward(Forecasts, Result):
    """A monitor's forecasts over a history, and what they were worth. Print it for a summary.

    The arrays have a row for each of the data's, oldest first, and a column for each series. Series
    that are no target have NaN.

    Attributes:
        names: The series, in column order.
        time: The rows' dates or instants, or `None`.
        p_up: The chance that row t is above row t - 1 if it differs, from earlier rows.
        p_up_alone: The same from the series' own past alone.
        expected: The expected move.
        moves: The move that it is judged by. NaN for the first few, beside a gap and after a break.
        saved: The bits that the sources have saved up to each row.
    """

    @cached_property
    def monitor(self) -> Monitor:
        """The monitor after the last row, ready for more."""
        return Monitor._of(self._core, None)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the bits that the sources saved, through time."""
        from ._forecast_plots import saved

        return saved(self, ax)

    def plot_calibration(self, ax: Axes | None = None) -> Axes:
        """Draws how often prices rose, against the chance that was forecast."""
        from ._forecast_plots import calibration

        return calibration(self, ax)

    def summary(self, top: int = 20) -> str:
        """The findings and the `top` targets that gained most, as text."""
        return as_text(self._overview(whole(top, "top")))

    def _overview(self, top: int = 10) -> Overview:
        return _forecast_words.overview(self, top)


def walk_forward(
    data: Any,
    lags: int | None = None,
    fdr: float = 0.05,
    *,
    cost_bp: float = 0,
    kind: Kind = "auto",
    closes: Closes = None,
    sources: Names = None,
    targets: Names = None,
    threads: int | None = None,
    **reading: Any,
) -> WalkForward:
    """Replays a `Monitor` over `data`, so that each forecast comes from earlier rows alone.

    A simple rule trades on them. It holds one unit of a target, long or short, for each step at
    which the sources shift its chance of a rise by over one percentage point.

    Args:
        data: Anything that `scan` takes. The options not listed here are `Monitor`'s.
        cost_bp: What it costs to buy or sell a unit, in basis points.
    """
    history = read_history(data, lags, fdr, kind, closes, sources, targets, threads, reading)
    return WalkForward(history, real(cost_bp, "cost_bp"))
