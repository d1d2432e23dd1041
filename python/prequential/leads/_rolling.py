"""Who leads over time."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._arrays import check_memory, whole
from .._overview import Overview, Result, as_text
from ..errors import InputError, LimitError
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

FEWEST_ROWS = 8
MAX_WINDOWS = 100_000
MAX_ROWS = 200_000_000
ROW_BYTES = 50
# A window keeps about this much for each of its values.
VALUE_BYTES = 25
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
    starts, stops = _bounds(prices, window, step)
    if prices.time is not None and source.time is not None:
        # Signals may add rows, which do not count towards a window.
        own, joined = (each.to_physical().to_numpy() for each in (prices.time, source.time))
        starts, stops = (
            np.searchsorted(joined, own[starts]),
            np.searchsorted(joined, own[stops - 1]) + 1,
        )
    series = len(source.names)
    sources, targets = (len(plan.settings[end] or source.names) for end in ("sources", "targets"))
    rows = len(stops) * sources * targets // (20 if plan.settings["links_only"] else 1)
    values = int((stops - starts).sum()) * source.values.size // len(source.values)
    size = rows * ROW_BYTES + values * VALUE_BYTES
    too_many = f"{len(stops):,} windows of {series:,} series are too many"
    if size > MAX_ROWS * ROW_BYTES:
        raise LimitError(f"{too_many}; raise step")
    try:
        check_memory(size)
    except MemoryError:
        raise LimitError(f"{too_many} for the memory available; raise step") from None
    plan.settle_readings(source)
    scans = plan.run_together(map(source.rows, starts.tolist(), stops.tolist()))
    last_rows = pl.Series(stops[list(scans)] - 1)
    ends = last_rows if source.time is None else source.time.gather(last_rows)
    return RollingResult(ends.alias("end"), list(scans.values()), window)


def _bounds(
    source: Input, window: int | str | timedelta, step: int | str | timedelta | None
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first row of each window, and the row after its last."""
    places, length = _axis(source, window, "window")
    # A window that is as long as the data holds them all, though its first row is a step in.
    gap = int(np.median(np.diff(places))) if len(places) > 1 else 1
    first = int(places[0]) - gap + length
    if first > places[-1]:
        raise InputError(f"window is {window}, which is more than the data's {len(places):,} rows")
    first_row = np.searchsorted(places, first, "right") - 1
    marks, stride = (places, max(length // 4, 1)) if step is None else _axis(source, step, "step")
    if (windows := (marks[-1] - marks[first_row]) // stride + 1) > MAX_WINDOWS:
        raise LimitError(f"{windows:,} windows are too many; raise step")
    stops = np.searchsorted(marks, np.arange(marks[first_row], marks[-1], stride), "right")
    stops = np.unique(np.append(stops, len(places)))
    starts = np.searchsorted(places, places[stops - 1] - length, "right")
    # A window that ends soon after a long break holds too little to scan.
    is_filled = stops - starts > FEWEST_ROWS
    if not is_filled.any():
        raise InputError(
            f"too few rows: window is {window}; for months, write a length such as '6mo'"
        )
    return starts[is_filled], stops[is_filled]


def _axis(source: Input, length: int | str | timedelta, name: str) -> tuple[NDArray[np.int64], int]:
    """Each row's place, and `length`, in rows or in microseconds."""
    if not isinstance(length, str | timedelta):
        return np.arange(len(source.values)), whole(length, name, 1)
    span = duration(length, name, f"{EXAMPLES}, or a number of rows") // timedelta(microseconds=1)
    if source.time is None:
        raise InputError(f"{name} is {length}, but the rows have no times; give a number of rows")
    return source.time.to_numpy().astype("datetime64[us]").view(np.int64), span
