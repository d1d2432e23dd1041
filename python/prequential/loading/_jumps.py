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
    known = values[is_known] if not (is_known := np.isfinite(values)).all() else values
    if len(known) < 3 or known.min() <= 0:
        return np.empty(0, dtype=np.int64)
    ratios = known[1:] / known[:-1]
    if max(ratios.max(), 1 / ratios.min()) <= _LEAST_RATIO:
        return np.empty(0, dtype=np.int64)
    steps = np.abs(np.log(ratios))
    least = max(np.log(_LEAST_RATIO), _USUAL_STEPS * np.median(steps[steps > 0]))
    return np.compress(steps > least, np.flatnonzero(is_known)[1:])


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
