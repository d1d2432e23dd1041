"""Steps in prices that an unadjusted split or a change of unit would make."""

from __future__ import annotations

import math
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
    low, high = (float(values.min()), float(values.max())) if len(values) > 2 else (0, 0)
    if not math.isfinite(high - low) and not (is_known := np.isfinite(values)).all():
        return np.flatnonzero(is_known)[jump_rows(values[is_known])]
    if low > 0 and high > _LEAST_RATIO * low:
        ratios = values[1:] / values[:-1]
        if max(ratios.max(), 1 / ratios.min()) > _LEAST_RATIO:
            steps = np.abs(np.log(ratios))
            least = max(np.log(_LEAST_RATIO), _USUAL_STEPS * np.median(steps[steps > 0]))
            return np.flatnonzero(steps > least) + 1
    return np.empty(0, dtype=np.int64)


def find_jumps(name: str, times: Times, values: Values, dtype: pl.DataType) -> list[Jump]:
    """The jumps of one series, whose `times` are in the units of `dtype`."""
    if not len(rows := jump_rows(values)):
        return []
    known = np.flatnonzero(np.isfinite(values))
    ratios = values[rows] / values[known[np.searchsorted(known, rows) - 1]]
    when = pl.Series(times[rows]).cast(dtype)
    return [Jump(name, time, ratio) for time, ratio in zip(when, ratios.tolist(), strict=True)]
