"""The result of loading."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .. import _core
from .._text import printable, some

StampedCloses = dict[str, tuple[NDArray[np.int64], NDArray[np.int64]]]


class Panel:
    """Series on one time axis, and what was assumed in reading them.

    Attributes:
        frame: "time" ascending, then one Float64 column per series, with null for missing.
            "time" is a `Date` for daily or slower bars, a `Datetime` for intraday data (UTC, or
            naive where no zone is named), and an `Int64` step where the data has no dates.
        notes: The columns and readings that were chosen, one sentence each.
        stated_kind: What the data or the caller says that the values are, if either does.
        stamped_closes: For daily bars stamped with a zoned time of day, each series' dates as day
            numbers, and the microseconds from the start of each in UTC to its stamp.
    """

    def __init__(
        self,
        frame: pl.DataFrame,
        notes: Iterable[str] = (),
        stated_kind: str | None = None,
        stamped_closes: StampedCloses | None = None,
    ) -> None:
        self.frame = frame
        self.notes = tuple(notes)
        self.stated_kind = stated_kind
        self.stamped_closes = stamped_closes or {}

    @property
    def names(self) -> list[str]:
        """The series, in the order of the frame's columns."""
        return self.frame.columns[1:]

    def to_numpy(self) -> NDArray[np.float64]:
        """The values, with a row per time, a column per series and NaN for missing."""
        values = np.empty((self.frame.height, self.frame.width - 1), order="F")
        for place, column in enumerate(self.frame.get_columns()[1:]):
            values[:, place] = column.to_numpy()
        return values

    @cached_property
    def kind(self) -> str:
        """One of "prices", "returns", "relatives" and "symbols": as stated, or by the values."""
        if self.stated_kind is not None:
            return self.stated_kind
        return _core.scan.detect_kind(self.to_numpy()) or "prices"

    def __repr__(self) -> str:
        time = self.frame["time"]
        span = f", {time[0]} to {time[-1]}" if time.dtype.is_temporal() and len(time) else ""
        lines = [
            f"Panel of {self.kind}: {len(self.names):,} series, {len(time):,} rows{span}",
            f"  Series: {some(self.names, 8)}",
            *(f"  {note}" for note in self.notes),
        ]
        return "\n".join(map(printable, lines))
