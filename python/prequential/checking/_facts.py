"""Each series' span, clock and flaws."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._core.scan import shown_by
from ..loading import DAY, SECOND, Panel, Times, find_jumps

UNKNOWN = "unknown"
_LEAST_STALE = 5
_LEAST_INTRADAY_GAP = 600 * SECOND


class Facts(NamedTuple):
    """One series. `gaps` and `stale` hold the first and last row of each such stretch."""

    name: str
    origins: list[tuple[str, str]]
    clock: str
    times: Times
    values: NDArray[np.float64]
    gaps: Times
    stale: Times
    jumps: list[int]


def examine(panel: Panel) -> list[Facts]:
    found, are_prices = [], panel.kind == "prices"
    for name, (times, values) in zip(panel.names, panel.observations(), strict=True):
        stale = _stale_runs(values) if panel.kind != "symbols" else np.empty((0, 2), np.int64)
        jumps = list(find_jumps(values)) if are_prices else []
        origins, gaps = panel.origins.get(name, []), _gaps(times, panel)
        found.append(Facts(name, origins, _clock(name, panel), times, values, gaps, stale, jumps))
    return found


def _clock(name: str, panel: Panel) -> str:
    dtype = panel.time_dtype
    if isinstance(dtype, pl.Datetime):
        return dtype.time_zone or "no zone"
    kind, close = shown_by(name)
    return (close or kind or UNKNOWN) if dtype == pl.Date else "row order"


def _gaps(times: Times, panel: Panel) -> Times:
    """Steps far longer than is usual. Nights, weekends and a few days' holiday are no gaps."""
    steps = np.diff(times)
    usual = np.median(steps) if len(steps) else 0
    if panel.is_intraday:
        is_long = steps > max(30 * usual, _LEAST_INTRADAY_GAP)
        is_gap = is_long & (np.diff(times // DAY) == 0) | (steps > 6 * DAY)
    else:
        is_gap = steps > max(1.8 * usual, 6 * DAY if panel.time_dtype == pl.Date else 0)
    return np.flatnonzero(is_gap)[:, None] + np.arange(2)


def _stale_runs(values: NDArray[np.float64]) -> Times:
    """Runs of one value that are too long for how often this series repeats itself."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    ends = np.append(starts[1:], len(values))[: len(starts)] - 1
    repeats = np.mean(ends > starts) if len(starts) > 1 else 0
    by_chance = np.log(0.01 / len(starts)) / np.log(min(repeats, 0.99)) if repeats else 0
    is_stale = ends - starts + 1 >= max(_LEAST_STALE, by_chance)
    return np.column_stack([starts[is_stale], ends[is_stale]])
