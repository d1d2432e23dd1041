"""What a scan returns."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

from .._files import StrPath
from .._overview import Overview, Result, as_text
from .._scalars import whole
from . import _words
from ._findings import Findings
from ._findings import Options as Options  # Pickles from 0.1.0 look for it here.

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ScanResult(Findings, Result):
    """Who leads whom. Print it for a summary; `links` and `table` hold the numbers.

    Attributes:
        names: The series, in column order.
        tests: The number of ordered pairs tested.
        rows: The number of rows read.
        span: The first and last date or instant, or `None` for rows in order.
        options: What was asked.
    """

    @property
    def notes(self) -> list[str]:
        """What was assumed, in plain sentences."""
        return _words.notes(self)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the links, from leaders on the left to followers on the right."""
        from ._plots import network

        return network(self, ax)

    def plot_leaders(self, ax: Axes | None = None) -> Axes:
        """Draws `leaders` as a ranking."""
        from ._plots import ranking

        return ranking(self, ax)

    def plot_matrix(self, ax: Axes | None = None) -> Axes:
        """Draws the evidence for every pair, with sources as rows, in the order of `leaders`."""
        from ._plots import matrix

        return matrix(self, ax)

    def plot_lags(
        self, source: str | int, target: str | int, lags: int | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draws a pair's signed evidence at each lag, by default to 10 or more, both ways."""
        from ._pair_plots import lag_profile

        return lag_profile(self, str(source), str(target), lags, ax)

    def plot_cross_correlation(
        self,
        source: str | int,
        target: str | int,
        span: str | timedelta | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draws a pair's `cross_correlation` against time, with the delay of its link."""
        from ._pair_plots import cross_correlation

        return cross_correlation(self, str(source), str(target), span, ax)

    def plot_pair(self, source: str | int, target: str | int, ax: Axes | None = None) -> Axes:
        """Draws a pair's running E1 to E4 estimates, in both directions."""
        from ._pair_plots import running

        return running(self, str(source), str(target), ax)

    def report(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Writes one self-contained HTML page: who leads, whether it held, and what was assumed.

        For the second it walks forward over the data, which takes longer than the scan did.
        """
        from ._report import write_page

        write_page(self, None, path, overwrite=overwrite)

    def summary(self, top: int = 20) -> str:
        """The findings, the `top` strongest links and the assumptions, as text."""
        return as_text(self._overview(whole(top, "top")))

    def _overview(self, top: int = 10) -> Overview:
        return _words.overview(self, top)
