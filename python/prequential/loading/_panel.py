"""The result of loading."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np
import polars as pl

from .. import _core
from .._overview import Fact, Notes, Overview, Result
from .._text import some
from ..errors import LimitError
from ._jumps import Jump, find_jumps
from ._table import Times, Values, as_columns

MOST_CELLS = 1_000_000_000
_SAMPLE = 2048
_BATCH_CELLS = 1 << 16

StampedCloses = dict[str, tuple[Times, Times]]
Origins = dict[str, list[tuple[str, str]]]
Observations = tuple[Times, Values]


class Sparse(NamedTuple):
    """Series with their own ascending times, in the units of `dtype`. A value may be NaN."""

    series: dict[str, Observations]
    dtype: pl.DataType

    def frame(self) -> pl.DataFrame:
        (axis, rows), count = _union(self.series.values()), len(self.series)
        if len(axis) * count > MOST_CELLS:
            raise LimitError(
                f"{count:,} series at {len(axis):,} distinct times make more than "
                f"{MOST_CELLS:,} cells; load fewer series, or use the panel's observations()"
            )
        time = pl.Series("time", axis).cast(self.dtype)
        cells = np.full((count, len(axis)), np.nan)
        for line, places, (_, values) in zip(cells, rows, self.series.values(), strict=False):
            line[places] = values
        return pl.DataFrame([time, *map(pl.Series.alias, as_columns(cells), self.series)])


class Unmarked(NamedTuple):
    """A panel's frame, but with NaN or null for missing."""

    cells: pl.DataFrame

    def frame(self) -> pl.DataFrame:
        time, *columns = self.cells.get_columns()
        if not math.isnan(sum(map(pl.Series.sum, columns))):
            return self.cells
        marked = as_columns(side_by_side(columns, len(time)).T)
        return pl.DataFrame([time, *map(pl.Series.alias, marked, self.cells.columns[1:])])


def side_by_side(columns: list[pl.Series], rows: int) -> Values:
    """The columns as those of an array, with NaN for null."""
    values, count = np.empty((len(columns), rows)), _BATCH_CELLS // max(rows, 1) + 1
    for first in range(0, len(columns), count):
        batch, *rest = (column.cast(pl.Float64) for column in columns[first : first + count])
        for column in rest:
            batch.append(column)
        batch = batch.rechunk()
        if batch.has_nulls():
            # This is several times as quick as `to_numpy`, and unlike `fill_null` is no query.
            batch = batch.zip_with(batch == batch, pl.Series([math.nan]))
        values[first : first + count] = batch.to_numpy().reshape(1 + len(rest), rows)
    return values.T


def _union(series: Iterable[Observations]) -> tuple[Times, Iterator[Times | slice]]:
    """The distinct times in order, and where each series' times fall among them."""
    columns = [times for times, _ in series]
    if all(times is columns[0] for times in columns):
        return columns[0], repeat(slice(None))
    low, high = min(times[0] for times in columns), max(times[-1] for times in columns)
    if int(high) - int(low) < 1 << 22:
        present = np.zeros(high - low + 1, dtype=np.bool_)
        for times in columns:
            present[times - low] = True
        rows = np.cumsum(present) - 1
        return np.flatnonzero(present) + low, (rows[times - low] for times in columns)
    ordered = np.sort(np.concatenate(columns))
    axis = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    return axis, (np.searchsorted(axis, times) for times in columns)


class Panel(Result):
    """Series on one time axis, and what was assumed in reading them.

    Attributes:
        stated_kind: What the data or the caller says that the values are, if either does.
        stamped_closes: For daily bars stamped with a zoned time of day, each series' dates as day
            numbers, and the microseconds from the start of each in UTC to its stamp.
        origins: For each series that was loaded, the files and columns that it came from.
        in_percent: The series of tables whose percentages were divided by 100.
    """

    _sparse: Sparse | None = None
    in_percent: tuple[str, ...] = ()
    _unmarked: Unmarked | None = None

    def __init__(
        self,
        frame: pl.DataFrame | Sparse | Unmarked,
        notes: Iterable[str] = (),
        stated_kind: str | None = None,
        stamped_closes: StampedCloses | None = None,
        origins: Origins | None = None,
    ) -> None:
        if isinstance(frame, Sparse):
            self._sparse = frame
        elif isinstance(frame, Unmarked):
            self._unmarked = frame
        else:
            self.frame = frame
        self._notes = tuple(notes)
        self.origins = origins or {}
        self.stated_kind = stated_kind
        self.stamped_closes = stamped_closes or {}

    @cached_property
    def frame(self) -> pl.DataFrame:
        """A column "time", ascending, then one of Float64 per series, with null for missing.

        "time" is a `Date` for daily or slower bars, a `Datetime` for intraday data (UTC, or naive
        where no zone is named), and an `Int64` step where the data has no dates. For ticks the
        frame is built on first use, and is far larger than `observations()`.
        """
        source = self._sparse or self._unmarked
        return source.frame() if source else pl.DataFrame()

    @property
    def _cells(self) -> pl.DataFrame:
        """The frame, in which NaN may also stand for missing."""
        return self._unmarked.cells if self._unmarked else self.frame

    @property
    def time(self) -> pl.Series:
        """The frame's "time", without the rest of it."""
        if not self._sparse:
            return self._cells.to_series(0)
        return pl.Series("time", _union(self._sparse.series.values())[0]).cast(self.time_dtype)

    @property
    def names(self) -> list[str]:
        """The series, in the order of the frame's columns."""
        return list(self._sparse.series) if self._sparse else self._cells.columns[1:]

    @property
    def files(self) -> tuple[str, ...]:
        """The files that gave a series. A folder may hold others, such as a scan's saved links."""
        sources = {source for origins in self.origins.values() for source, _ in origins}
        return tuple(map(os.path.abspath, sorted(sources - {""})))

    @property
    def time_dtype(self) -> pl.DataType:
        """The type of the frame's "time"."""
        return self._sparse.dtype if self._sparse else self._cells.to_series(0).dtype

    @property
    def is_intraday(self) -> bool:
        """Whether the times are instants, and not dates or steps."""
        return self.time_dtype == pl.Datetime

    def _columns(self) -> list[Observations]:
        """Each series with NaN for missing, and its times in the units of `time_dtype`."""
        if self._sparse:
            return list(self._sparse.series.values())
        time, *columns = self._cells.get_columns()
        times = time.to_numpy().astype(np.int64)
        return [(times, np.asarray(column.to_numpy(), np.float64)) for column in columns]

    def observations(self) -> list[Observations]:
        """The times and values of each series in `names`, with nothing for what is missing.

        Times strictly ascend, in microseconds since 1970 or, with no dates, in steps.
        """
        series = self._columns()
        if not self._sparse and self.time_dtype.is_temporal():
            micros = self.time.to_numpy().astype("datetime64[us]").view(np.int64)
            series = [(micros, values) for _, values in series]
        return [
            (times[~absent], values[~absent])
            if (absent := np.isnan(values)).any()
            else (times, values)
            for times, values in series
        ]

    @cached_property
    def jumps(self) -> list[Jump]:
        """Steps in prices that are large enough to be a split or a change of unit."""
        return self._jumps(None if self._sparse else self.to_numpy())

    def _jumps(self, table: Values | None) -> list[Jump]:
        """Found in `table`, which is `to_numpy()`, or else in each series' own observations."""
        if self.stated_kind not in (None, "prices"):
            return []
        if table is None:
            found = [
                (name, times[row], ratio)
                for name, (times, values) in zip(self.names, self._columns(), strict=True)
                for row, ratio in find_jumps(values).items()
            ]
        else:
            axis, labels = self.time.to_numpy().astype(np.int64), self.names
            jumps = _core.portfolio.find_jumps(table)
            found = [(labels[column], axis[row], ratio) for column, row, ratio in jumps]
        if not found or (self.kind if table is None else self._kind(table)) != "prices":
            return []
        names, times, ratios = zip(*found, strict=True)
        return list(map(Jump, names, pl.Series(np.array(times)).cast(self.time_dtype), ratios))

    @property
    def notes(self) -> tuple[str, ...]:
        """The columns and readings that were chosen, and any jumps, one sentence each."""
        return (*self.reading_notes, *self.price_notes)

    @property
    def reading_notes(self) -> tuple[str, ...]:
        """The `notes` on how the files were read."""
        return tuple(dict.fromkeys(self._notes))

    @cached_property
    def price_notes(self) -> tuple[str, ...]:
        """The `notes` that hold only if the values are prices."""
        jumps = some([*map(str, self.jumps)], 3)
        return (f"Prices jump as at a split or a change of unit: {jumps}.",) if self.jumps else ()

    def select(self, names: Sequence[str]) -> Panel:
        """A panel of only these series."""
        data: Sparse | pl.DataFrame
        if self._sparse:
            data = self._sparse._replace(series={name: self._sparse.series[name] for name in names})
        else:
            data = pl.DataFrame([self.frame.to_series(0), *map(self.frame.get_column, names)])
        return Panel(data, self._notes, self.stated_kind, self.stamped_closes, self.origins)

    def to_numpy(self) -> Values:
        """The values, with a row per time, a column per series and NaN for missing."""
        return side_by_side(self._cells.get_columns()[1:], self._cells.height)

    def values_and_price_notes(self) -> tuple[Values, tuple[str, ...]]:
        """`to_numpy()` and `price_notes`, for the cost of making the values once."""
        values = self.to_numpy()
        if not self._sparse and "jumps" not in vars(self):
            self.jumps = self._jumps(values)
        return values, self.price_notes

    def _kind(self, values: Values) -> str:
        return self.stated_kind or _core.scan.detect_kind(values) or "prices"

    @cached_property
    def kind(self) -> str:
        """One of "prices", "returns", "relatives" and "symbols": as stated, or by the values."""
        if self.stated_kind is not None:
            return self.stated_kind
        if not self._sparse:
            return self._kind(self.to_numpy())
        sample = np.full((_SAMPLE, len(self.names)), np.nan, order="F")
        for place, (_, values) in enumerate(self.observations()):
            spread = values[:: len(values) // _SAMPLE + 1]
            sample[: len(spread), place] = spread
        return self._kind(sample)

    def _overview(self) -> Overview:
        if self._sparse:
            columns = [times for times, _ in self._sparse.series.values()]
            size = f"{sum(map(len, columns)):,} observations"
            ends = min(times[0] for times in columns), max(times[-1] for times in columns)
            time = pl.Series(np.array(ends)).cast(self.time_dtype)
        else:
            time = self.time
            size = f"{len(time):,} rows"
        span = f", {time[0]} to {time[-1]}" if time.dtype.is_temporal() and len(time) else ""
        title = f"Panel of {self.kind}: {len(self.names):,} series, {size}{span}"
        return Overview(
            title, [Fact("series", some(self.names, 8))], [Notes(self.notes, "Assumed")]
        )
