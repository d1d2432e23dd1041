"""The result of loading."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .. import _core
from .._text import printable, some
from ..errors import LimitError
from ._zones import Times

MOST_CELLS = 1_000_000_000
_SAMPLE = 2048

StampedCloses = dict[str, tuple[Times, Times]]
Observations = tuple[Times, NDArray[np.float64]]


class Sparse(NamedTuple):
    """Series with their own ascending times, in the units of `dtype`. A value may be NaN."""

    series: dict[str, Observations]
    dtype: pl.DataType

    def frame(self) -> pl.DataFrame:
        columns = [times for times, _ in self.series.values()]
        low, high = min(times[0] for times in columns), max(times[-1] for times in columns)
        if int(high) - int(low) < 1 << 22:
            present = np.zeros(high - low + 1, dtype=np.bool_)
            for times in columns:
                present[times - low] = True
            axis, row_at = np.flatnonzero(present) + low, np.cumsum(present) - 1
            rows = (row_at[times - low] for times in columns)
        else:
            axis = np.sort(np.concatenate(columns))
            axis = axis[np.append(True, axis[1:] > axis[:-1])]
            rows = (np.searchsorted(axis, times) for times in columns)
        if len(axis) * len(columns) > MOST_CELLS:
            raise LimitError(
                f"{len(columns):,} series at {len(axis):,} distinct times make more than "
                f"{MOST_CELLS:,} cells; load fewer series, or use the panel's observations()"
            )
        matrix = np.full((len(columns), len(axis)), np.nan)
        for line, own, (_, values) in zip(matrix, rows, self.series.values(), strict=True):
            line[own] = values
        return dense_frame(axis, self.dtype, list(self.series), matrix)


def dense_frame(
    times: Times, dtype: pl.DataType, names: list[str], values: NDArray[np.float64]
) -> pl.DataFrame:
    cells, rows = pl.Series(values.ravel(), nan_to_null=True), len(times)
    series = [cells.slice(place * rows, rows).alias(name) for place, name in enumerate(names)]
    stamps = times.astype(np.int32) if dtype == pl.Date else times
    return pl.DataFrame([pl.Series("time", stamps).cast(dtype), *series])


class Panel:
    """Series on one time axis, and what was assumed in reading them.

    Attributes:
        notes: The columns and readings that were chosen, one sentence each.
        stated_kind: What the data or the caller says that the values are, if either does.
        stamped_closes: For daily bars stamped with a zoned time of day, each series' dates as day
            numbers, and the microseconds from the start of each in UTC to its stamp.
    """

    def __init__(
        self,
        frame: pl.DataFrame | Sparse,
        notes: Iterable[str] = (),
        stated_kind: str | None = None,
        stamped_closes: StampedCloses | None = None,
    ) -> None:
        self._data = frame
        self.notes = tuple(notes)
        self.stated_kind = stated_kind
        self.stamped_closes = stamped_closes or {}

    @cached_property
    def frame(self) -> pl.DataFrame:
        """A column "time", ascending, then one of Float64 per series, with null for missing.

        "time" is a `Date` for daily or slower bars, a `Datetime` for intraday data (UTC, or naive
        where no zone is named), and an `Int64` step where the data has no dates. For ticks the
        frame is built on first use, and is far larger than `observations()`.
        """
        return self._data.frame() if isinstance(self._data, Sparse) else self._data

    @property
    def names(self) -> list[str]:
        """The series, in the order of the frame's columns."""
        data = self._data
        return list(data.series) if isinstance(data, Sparse) else data.columns[1:]

    @property
    def time_dtype(self) -> pl.DataType:
        """The type of the frame's "time"."""
        data = self._data
        return data.dtype if isinstance(data, Sparse) else data.to_series(0).dtype

    @property
    def is_intraday(self) -> bool:
        """Whether the times are instants, and not dates or steps."""
        return self.time_dtype == pl.Datetime

    def observations(self) -> list[Observations]:
        """The times and values of each series in `names`, with nothing for what is missing.

        Times strictly ascend, in microseconds since 1970 or, with no dates, in steps.
        """
        if isinstance(self._data, Sparse):
            series = list(self._data.series.values())
        else:
            time, *columns = self._data.get_columns()
            times = time.to_numpy()
            times = times.astype("datetime64[us]") if time.dtype.is_temporal() else times
            times = times.astype(np.int64)
            series = [(times, np.asarray(column.to_numpy(), np.float64)) for column in columns]
        return [
            (times[~absent], values[~absent])
            if (absent := np.isnan(values)).any()
            else (times, values)
            for times, values in series
        ]

    def select(self, names: Sequence[str]) -> Panel:
        """A panel of only these series."""
        data = self._data
        if isinstance(data, Sparse):
            data = data._replace(series={name: data.series[name] for name in names})
        else:
            data = pl.DataFrame([data.to_series(0), *map(data.get_column, names)])
        return Panel(data, self.notes, self.stated_kind, self.stamped_closes)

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
        if not isinstance(self._data, Sparse):
            return _core.scan.detect_kind(self.to_numpy()) or "prices"
        sample = np.full((_SAMPLE, len(self.names)), np.nan, order="F")
        for place, (_, values) in enumerate(self.observations()):
            spread = values[:: len(values) // _SAMPLE + 1]
            sample[: len(spread), place] = spread
        return _core.scan.detect_kind(sample) or "prices"

    def __repr__(self) -> str:
        if isinstance(self._data, Sparse):
            columns = [times for times, _ in self._data.series.values()]
            size = f"{sum(map(len, columns)):,} observations"
            ends = min(times[0] for times in columns), max(times[-1] for times in columns)
            time = pl.Series(np.array(ends)).cast(self.time_dtype)
        else:
            time = self.frame["time"]
            size = f"{len(time):,} rows"
        span = f", {time[0]} to {time[-1]}" if time.dtype.is_temporal() and len(time) else ""
        lines = [
            f"Panel of {self.kind}: {len(self.names):,} series, {size}{span}",
            f"  Series: {some(self.names, 8)}",
            *(f"  {note}" for note in self.notes),
        ]
        return "\n".join(map(printable, lines))
