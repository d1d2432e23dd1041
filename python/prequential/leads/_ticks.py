"""Ticks and intraday bars, which stay sparse on their way to the core."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..loading import Times


class Ticks:
    """Series with their own times, which stand in for an array with a row for each of `axis`."""

    def __init__(self, axis: Times, series: Iterable[tuple[Times, NDArray[Any]]]) -> None:
        self.axis = axis
        self.series = [
            (np.ascontiguousarray(times, np.int64), np.ascontiguousarray(values, np.float64))
            for times, values in series
        ]

    def __len__(self) -> int:
        return len(self.axis)

    def __getitem__(self, rows: slice) -> Ticks:
        axis = self.axis[rows]
        spans = (slice(*times.searchsorted([axis[0], axis[-1] + 1])) for times, _ in self.series)
        each = zip(self.series, spans, strict=True)
        return Ticks(axis, ((times[span], values[span]) for (times, values), span in each))

    @property
    def size(self) -> int:
        """The values held."""
        return sum(len(times) for times, _ in self.series)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[np.float64]:
        dense = np.full((len(self), len(self.series)), np.nan, order="F")
        for column, (times, values) in zip(dense.T, self.series, strict=True):
            column[self.axis.searchsorted(times)] = values
        return dense
