"""Steps in prices that an unadjusted split or a change of unit would make."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ._table import Times, Values

_LEAST_RATIO = 1.45
_USUAL_STEPS = 10


class Jump(NamedTuple):
    """A price at `time` that is `ratio` times the one before."""

    series: str
    time: Any
    ratio: float

    def __str__(self) -> str:
        return f"{self.series} by a factor of {self.ratio:.3g} at {self.time}"


def jump_rows(values: Values) -> Times:
    """The places of prices, NaN or not, that are far from the one before."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=0)
    if not 0 < low < high / _LEAST_RATIO:
        return np.empty(0, dtype=np.int64)
    rows = np.flatnonzero(np.isfinite(values))
    steps = np.abs(np.diff(np.log(values[rows])))
    is_far = steps > np.log(_LEAST_RATIO)
    if is_far.any():
        is_far &= steps > _USUAL_STEPS * np.median(steps[steps > 0])
    return np.compress(is_far, rows[1:])


def find_jumps(
    names: list[str], series: list[tuple[Times, Values]], dtype: pl.DataType
) -> list[Jump]:
    jumps: list[Jump] = []
    for name, (times, values) in zip(names, series, strict=True):
        if len(rows := jump_rows(values)):
            when = pl.Series(times[rows])
            when = when.cast(pl.Datetime("us")).cast(dtype) if dtype.is_temporal() else when
            jumps += map(Jump, [name] * len(rows), when, (values[rows] / values[rows - 1]).tolist())
    return jumps
