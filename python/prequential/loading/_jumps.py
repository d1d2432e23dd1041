"""Steps in prices that an unadjusted split or a change of unit would make."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ._table import Times, Values

_LEAST_RATIO = 1.45
_USUAL_STEPS = 10
_BATCH_CELLS = 1 << 15


class Jump(NamedTuple):
    """A price at `time` that is `ratio` times the one before."""

    series: str
    time: Any
    ratio: float

    def __str__(self) -> str:
        return f"{self.series} by a factor of {self.ratio:.3g} at {self.time}"


def may_jump(values: Values) -> list[int]:
    """The columns in which `find_jumps` could find something. It looks at many at once."""
    found: list[Times] = []
    count = _BATCH_CELLS // max(len(values), 1) + 1
    for first in range(0, values.shape[1], count):
        batch = values[:, first : first + count].T
        if (is_known := np.isfinite(batch)).all():
            known, ends = batch.ravel(), np.arange(1, len(batch) + 1) * len(values)
        else:
            known, ends = batch[is_known], np.cumsum([np.count_nonzero(row) for row in is_known])
        with np.errstate(all="ignore"):
            ratios = known[1:] / known[:-1]
        # A little slack covers the rounding of a reciprocal.
        least = 0.999 * _LEAST_RATIO
        is_far = np.append(False, (ratios > least) | (ratios < 1 / least))
        is_far[ends[ends < len(known)]] = False
        found.append(first + np.searchsorted(ends, np.flatnonzero(is_far), "right"))
    return sorted({column for columns in found for column in columns.tolist()})


def find_jumps(values: Values) -> dict[int, float]:
    """The places of prices that are far from the last one known, and the ratio of each to it."""
    # `argmin` is several times quicker than `min` on a short series, and also finds a NaN.
    low, high = (values[values.argmin()], values[values.argmax()]) if len(values) > 2 else (0, 0)
    if not (math.isfinite(low) and math.isfinite(high)):
        known = np.flatnonzero(np.isfinite(values))
        return {int(known[row]): ratio for row, ratio in find_jumps(values[known]).items()}
    if low <= 0 or high <= _LEAST_RATIO * low:
        return {}
    ratios = values[1:] / values[:-1]
    if max(ratios[ratios.argmax()], 1 / ratios[ratios.argmin()]) <= _LEAST_RATIO:
        return {}
    steps = np.abs(np.log(ratios))
    moves = np.sort(steps[steps > 0])
    usual = (moves[(len(moves) - 1) // 2] + moves[len(moves) // 2]) / 2
    (rows,) = (steps > max(math.log(_LEAST_RATIO), _USUAL_STEPS * usual)).nonzero()
    return {row + 1: float(ratios[row]) for row in rows.tolist()}
