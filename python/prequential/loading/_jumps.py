"""Steps in prices that an unadjusted split or a change of unit would make."""

from __future__ import annotations

from typing import Any, NamedTuple

from .. import _core
from ._table import Values


class Jump(NamedTuple):
    """A price at `time` that is `ratio` times the one before."""

    series: str
    time: Any
    ratio: float

    def __str__(self) -> str:
        return f"{self.series} by a factor of {self.ratio:.3g} at {self.time}"


def find_jumps(values: Values) -> dict[int, float]:
    """The places of prices that are far from the last one known, and the ratio of each to it."""
    return {row: ratio for _, row, ratio in _core.portfolio.find_jumps(values[:, None])}
