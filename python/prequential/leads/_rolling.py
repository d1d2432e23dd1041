"""Who leads over time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from .._arrays import check_memory, whole
from ..errors import InputError, LimitError
from . import _words
from ._input import Input
from ._result import ScanResult
from ._scan import scan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_WINDOWS = 100_000
MAX_ROWS = 200_000_000
ROW_BYTES = 40


class RollingResult:
    """One scan for each window.

    Attributes:
        ends: The time, or the row number, of each window's last row.
        scans: Each window's `ScanResult`.
        window: The rows in a window.
    """

    def __init__(self, ends: pl.Series, scans: list[ScanResult], window: int) -> None:
        self.ends = ends
        self.scans = scans
        self.window = window

    @cached_property
    def table(self) -> pl.DataFrame:
        """Every window's table, with its `end`."""
        return self._stack("table")

    @cached_property
    def links(self) -> pl.DataFrame:
        """Every window's links, with its `end`. False discoveries are controlled per window."""
        return self._stack("links")

    def plot(self, top: int = 15, ax: Axes | None = None) -> Axes:
        """Draws the evidence over time for the `top` pairs."""
        from ._plots import over_time

        return over_time(self, whole(top, "top", 1), ax)

    def summary(self, top: int = 20) -> str:
        """The pairs that lead in the most windows, and when they first and last do."""
        windows = f"{_words.count(len(self), 'window')} of {self.window:,} rows"
        spells: dict[tuple[str, str], list[tuple[Any, float]]] = {}
        for end, result in zip(self.ends, self.scans, strict=True):
            for source, target, p in result.links["source", "target", "p"].iter_rows():
                spells.setdefault((source, target), []).append((end, p))
        if not spells:
            return f"No links in any of {windows}."
        rows = [
            (*pair, len(own), own[0][0], own[-1][0], min(p for _, p in own))
            for pair, own in spells.items()
        ]
        rows.sort(key=lambda row: (-row[2], row[-1]))
        header = ["source", "target", "windows", "first", "last", "p"]
        best = pl.DataFrame(rows[: whole(top, "top")], header, orient="row")
        table = _words.text_table(_words.cells(self.scans[0], best))
        return f"{_words.count(len(spells), 'pair')} linked in some of {windows}.\n\n{table}"

    def __len__(self) -> int:
        return len(self.scans)

    def __iter__(self) -> Iterator[ScanResult]:
        return iter(self.scans)

    def __getitem__(self, index: int) -> ScanResult:
        return self.scans[index]

    def __repr__(self) -> str:
        return self.summary(10)

    def _stack(self, name: str) -> pl.DataFrame:
        frames = [getattr(result, name) for result in self.scans]
        ends = self.ends.gather(np.repeat(np.arange(len(self)), [len(frame) for frame in frames]))
        parts = zip(*(frame.get_columns() for frame in frames), strict=True)
        return pl.DataFrame([ends, *(pl.concat(columns, rechunk=True) for columns in parts)])


def rolling_scan(data: Any, window: int, step: int | None = None, **options: Any) -> RollingResult:
    """Scans each window of `window` rows alone, so that none uses anything after its end.

    Windows start `step` rows apart, by default a quarter of a window, and a last one ends on the
    last row. `data` and `options` are those of `scan`.
    """
    source = Input.of(data)
    window, rows = whole(window, "window", 1), len(source.values)
    step = max(window // 4, 1) if step is None else whole(step, "step", 1)
    if window > rows:
        raise InputError(f"window is {window:,} rows, but the data have only {rows:,}")
    windows = -(-(rows - window) // step) + 1
    series = len(source.names)
    kept = series * window // 20 + (0 if options.get("links_only") else series**2)
    too_many = f"{windows:,} windows of {series:,} series are too many"
    if windows > MAX_WINDOWS or windows * kept > MAX_ROWS:
        raise LimitError(f"{too_many}; raise step")
    try:
        check_memory(windows * kept * ROW_BYTES)
    except MemoryError:
        raise LimitError(f"{too_many} for the memory available; raise step") from None
    stops = [*range(window, rows, step), rows]
    scans = [scan(source.rows(stop - window, stop), **options) for stop in stops]
    last_rows = pl.Series(stops) - 1
    ends = last_rows if source.time is None else source.time.gather(last_rows)
    return RollingResult(ends.alias("end"), scans, window)
