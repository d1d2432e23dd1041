"""Who leads over time."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from .._core.scan import windows
from .._overview import Overview, Result, as_text
from .._scalars import whole
from ..loading import load
from . import _words
from ._durations import duration
from ._findings import Windows
from ._input import Input
from ._plan import Plan
from ._prose import count
from ._result import ScanResult
from ._signals import with_signals

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLANNED = inspect.signature(Plan).parameters
EXAMPLES = "'5y', '6mo' or '2h'"


class RollingResult(Result):
    """One scan for each window.

    Attributes:
        ends: The time, or the row number, of each window's last row.
        scans: Each window's `ScanResult`.
        window: The rows in a window, or its length of time.
    """

    def __init__(
        self, ends: pl.Series, scans: list[ScanResult], window: int | str | timedelta
    ) -> None:
        self.ends = ends
        self.scans = scans
        self.window = window

    @cached_property
    def table(self) -> pl.DataFrame:
        """Every window's table, with its `end`."""
        return self._stack("table")

    @cached_property
    def links(self) -> pl.DataFrame:
        """Every window's links, with its `end`. False discoveries are controlled over all."""
        return self._stack("links")

    def plot(self, top: int = 15, ax: Axes | None = None) -> Axes:
        """Draws the evidence over time for the `top` pairs."""
        from ._plots import over_time

        return over_time(self._windows, whole(top, "top", 1), ax)

    def summary(self, top: int = 20) -> str:
        """The pairs that lead in the most windows, and when they first and last do."""
        return as_text(self._overview(whole(top, "top")))

    def _overview(self, top: int = 10) -> Overview:
        windows = f"{count(len(self), 'window')} of {self._windows.length}"
        spells: dict[tuple[str, str], list[tuple[Any, float]]] = {}
        for end, result in zip(self.ends, self.scans, strict=True):
            for source, target, p in result.links["source", "target", "p"].iter_rows():
                spells.setdefault((source, target), []).append((end, p))
        if not spells:
            return Overview(f"No links in any of {windows}.")
        rows = [
            (*pair, len(own), own[0][0], own[-1][0], min(p for _, p in own))
            for pair, own in spells.items()
        ]
        rows.sort(key=lambda row: (-row[2], row[-1]))
        header = ["source", "target", "windows", "first", "last", "p"]
        best = _words.grid(self.scans[0], pl.DataFrame(rows, header, orient="row"), top)
        title = f"{count(len(spells), 'pair')} linked in some of {windows}."
        return Overview(title, parts=[best] if top else [])

    def __len__(self) -> int:
        return len(self.scans)

    def __iter__(self) -> Iterator[ScanResult]:
        return iter(self.scans)

    def __getitem__(self, index: int) -> ScanResult:
        return self.scans[index]

    @property
    def _windows(self) -> Windows:
        length = f"{self.window:,} rows" if isinstance(self.window, int) else str(self.window)
        return Windows(self.ends, self.scans, length)

    def _stack(self, name: str) -> pl.DataFrame:
        frames = [getattr(result, name) for result in self.scans]
        ends = self.ends.gather(np.repeat(np.arange(len(self)), [len(frame) for frame in frames]))
        parts = zip(*(frame.get_columns() for frame in frames), strict=True)
        return pl.DataFrame([ends, *(pl.concat(columns, rechunk=True) for columns in parts)])


def rolling_scan(
    data: Any,
    window: int | str | timedelta,
    step: int | str | timedelta | None = None,
    *,
    signals: Any = None,
    **options: Any,
) -> RollingResult:
    """Tests each window alone, and controls false discoveries over all of them.

    No p-value uses anything after its window's end. What the numbers are is settled once for all.
    A window that holds too little to scan is left out.

    Args:
        data: As for `scan`, and so are `signals` and `options`.
        window: A number of rows, or a length of time such as "5y" or "6mo".
        step: How far apart the windows end, in the same way. By default, a quarter of a window. A
            last one ends on the last row.
    """
    reading = {name: options.pop(name) for name in list(options) if name not in PLANNED}
    prices = Input.of(load(data, kind=options.get("kind"), **reading) if reading else data)
    source = with_signals(prices, data, signals, **reading)
    plan = Plan(source, **options)
    window = window if isinstance(window, str | timedelta) else whole(window, "window", 1)
    times = None
    if prices.time is not None:
        times = prices.time.to_numpy().astype("datetime64[us]").view(np.int64)
    size = len(source.values), len(source.names), source.values.size
    lengths = _length(window, "window"), None if step is None else _length(step, "step")
    starts, stops = np.transpose(windows(size, times, *lengths, plan.settings))
    if prices.time is not None and source.time is not None:
        # Signals may add rows, which do not count towards a window.
        own, joined = (each.to_physical().to_numpy() for each in (prices.time, source.time))
        starts, stops = (
            np.searchsorted(joined, own[starts]),
            np.searchsorted(joined, own[stops - 1]) + 1,
        )
    plan.settle_readings(source)
    scans = plan.run_together(map(source.rows, starts.tolist(), stops.tolist()))
    last_rows = pl.Series(stops[list(scans)] - 1)
    ends = last_rows if source.time is None else source.time.gather(last_rows)
    return RollingResult(ends.alias("end"), list(scans.values()), window)


def _length(length: int | str | timedelta, name: str) -> int | timedelta:
    if isinstance(length, str | timedelta):
        return duration(length, name, f"{EXAMPLES}, or a number of rows")
    return whole(length, name, 1)
