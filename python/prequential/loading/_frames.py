"""Tables whose columns are already typed: frames in memory, Parquet and Arrow."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from .._arrays import check_memory
from .._forks import stop_if_abandoned
from ..errors import InputError, LimitError
from ._cells import CLOCK, DATE, EMPTY, NUMBER, WORD, usual_kind
from ._stamps import number_format
from ._table import (
    CELL_BYTES,
    MOST_COLUMNS,
    SAMPLE_ROWS,
    Column,
    RawTable,
    Row,
    as_columns,
    as_text,
    columns_under,
    is_frame,
    quoted,
)
from ._words import FIELDS, role
from ._zones import offset_of

_PIECE_CELLS = 1 << 22


@dataclass
class _StoredTable(RawTable):
    """A table in a Parquet or Arrow file, of which only the first rows are `ready`."""

    stored: pl.LazyFrame = field(default_factory=pl.LazyFrame)

    def pieces(self, labels: list[Column], values: list[Column]) -> Iterator[list[pl.Series]]:
        names = [self.ready[column].name for column in labels + values]
        height = self.stored.select(pl.len()).collect().item()
        check_memory(height * len(names) * CELL_BYTES)
        rows = self.stored.select(pl.col(pl.String).cast(pl.Categorical), pl.exclude(pl.String))
        rows = rows.select(pl.selectors.by_name(set(names)))
        for first in range(0, height, step := max(_PIECE_CELLS // len(names), 100_000)):
            stop_if_abandoned()
            piece = rows.slice(first, step).collect()
            yield [_plain(piece.get_column(name)) for name in names]


@contextmanager
def any_zone() -> Iterator[None]:
    """Lets polars open Arrow data in a zone such as +05:30, at which it otherwise panics."""
    switch = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
    was_set = switch in os.environ
    os.environ.setdefault(switch, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(switch, None)


def _plain(column: pl.Series) -> pl.Series:
    """`column` in a type that polars can work with."""
    dtype = column.dtype
    if isinstance(dtype, pl.Extension) and dtype.ext_name() == "pandas.period":
        import pandas as pd

        ordinals = column.ext.storage().fill_null(np.iinfo(np.int64).min).to_numpy()
        unit = json.loads(dtype.ext_metadata() or "{}")["freq"]
        return _pandas_column(pd.PeriodIndex.from_ordinals(ordinals, freq=unit)).alias(column.name)
    if isinstance(dtype, pl.Datetime) and (zone := dtype.time_zone or "").startswith(("+", "-")):
        utc = column.to_physical().cast(pl.Datetime(dtype.time_unit))
        return utc.dt.offset_by(f"{offset_of(zone)}us").cast(pl.String) + zone
    return column.cast(pl.String) if dtype in (pl.Enum, pl.Boolean) else column


def named_frames(data: Any) -> dict[str, Any]:
    """The frames in `data`, each with the name that it gives to a lone series, if any."""
    if isinstance(data, list | tuple):
        own = [
            part.name if getattr(part, "ndim", 2) == 1 and is_frame(part) else None for part in data
        ]
        names = [str(name or place) for place, name in enumerate(own)]
        if len(set(names)) < len(names):
            names = [str(place) for place in range(len(data))]
        data = dict(zip(names, data, strict=True))
    if not isinstance(data, Mapping) or not data or not all(map(is_frame, data.values())):
        return {"": data}
    if all(getattr(part, "ndim", 2) == 1 for part in data.values()):
        import pandas as pd

        if all(part.index.is_unique for part in data.values()):
            return {"": pd.concat(data, axis=1, sort=True)}
    return {str(name): part for name, part in data.items()}


def stored_table(rows: pl.LazyFrame) -> RawTable:
    """The table in a Parquet or Arrow file."""
    first = rows.head(50 * SAMPLE_ROWS).collect()
    table = _typed_table([first.columns], first.get_columns())
    if len(first) < 50 * SAMPLE_ROWS:
        return RawTable(table.header, table.columns, table.ready)
    return _StoredTable(table.header, table.columns, table.ready, stored=rows)


def frame_table(data: Any) -> RawTable:
    """The table in a polars, pandas or Arrow frame, or in a mapping of names to columns."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        frame = pandas.DataFrame(data)
        dated = [axis.inferred_type in ("datetime64", "date", "period") for axis in frame.axes]
        return _from_pandas(frame.T if dated == [False, True] else frame)
    if isinstance(data, Mapping):
        columns = [_column(name, values) for name, values in data.items()]
        if len({len(column) for column in columns}) > 1:
            sizes = {len(column): name for name, column in zip(data, columns, strict=True)}
            lengths = " and ".join(f"{quoted(sizes[n])} has {n:,}" for n in list(sizes)[:2])
            raise InputError(f"the columns have unequal lengths: {lengths} rows")
        return _typed_table([[str(name) for name in data]], columns)
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if not _is_arrow(data):
        raise InputError(
            f"cannot read a {type(data).__name__}; pass paths, a frame or a dict of columns"
        )
    with any_zone():
        if not hasattr(data, "schema"):
            data = _column("", data)
            data = data.struct.unnest() if data.dtype == pl.Struct else data.to_frame()
        data = pl.DataFrame(data)
        return _typed_table([data.columns], data.get_columns())


def _is_arrow(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def _typed_table(header: list[Row], data: list[pl.Series]) -> RawTable:
    _check_width(len(data))
    data = [own if own.dtype.is_numeric() else _plain(own) for own in data]
    columns = columns_under(header, ((_kind(own), _first_cells(own)) for own in data))
    return RawTable(header, columns, dict(zip(columns, data, strict=True)), in_memory=True)


def _first_cells(column: pl.Series) -> Iterator[str]:
    first = column.slice(0, 50 * SAMPLE_ROWS)
    first = first.drop_nulls() if first.has_nulls() else first
    yield from map(as_text, first.slice(0, SAMPLE_ROWS).to_list())


def _kind(column: pl.Series) -> str:
    if (dtype := column.dtype).is_numeric():
        return NUMBER
    if dtype.is_temporal():
        return DATE if dtype in (pl.Date, pl.Datetime) else CLOCK
    if dtype not in (pl.String, pl.Categorical):
        return EMPTY if dtype == pl.Null else "nested"
    kind = usual_kind(cells := list(filter(None, _first_cells(column)))[:50])
    return WORD if kind == EMPTY and cells else kind


def _check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise LimitError(f"a table holds at most {MOST_COLUMNS - 1:,} series; give a row per step")


def _column(name: object, values: Any) -> pl.Series:
    try:
        if hasattr(values, "to_numpy") and hasattr(values, "isna"):
            return _pandas_column(values)
        if isinstance(values, np.ndarray):
            if values.ndim != 1:
                raise ValueError(f"it has {values.ndim} dimensions")
            if values.dtype.kind in "cV":
                raise TypeError(f"it must hold real numbers, not {values.dtype}")
            if values.dtype.kind in "Mmf" and values.dtype != "M8[D]":  # As polars can take them.
                values = values.astype({"M": "M8[us]", "m": "m8[us]", "f": "f8"}[values.dtype.kind])
            values = values.tolist() if values.dtype == object else values
        elif not hasattr(values, "__len__") and not _is_arrow(values):
            raise TypeError(f"it is a {type(values).__name__}")
        with any_zone():
            return _plain(pl.Series(values=values, strict=False))
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"column {quoted(name)} is not a sequence of values: {error}") from None


def _pandas_column(values: Any) -> pl.Series:
    """A pandas column or index, converted without pyarrow."""
    import pandas as pd

    dtype = values.dtype
    if isinstance(dtype, pd.PeriodDtype):
        periods = pd.PeriodIndex(values)
        starts, ends = periods.start_time, periods.end_time.normalize()
        return _pandas_column(starts.where(starts >= ends, ends))
    if dtype.kind == "M":
        stamps = pd.DatetimeIndex(values)
        if stamps.tz is None:
            return pl.Series(stamps.to_numpy("datetime64[us]"))
        # Zones that polars cannot name, such as fixed offsets, survive as text.
        zone = getattr(stamps.tz, "key", None) or getattr(stamps.tz, "zone", None)
        if zone is None and str(stamps.tz) != "UTC":
            return pl.Series([None if stamp is pd.NaT else str(stamp) for stamp in stamps])
        utc = _pandas_column(stamps.tz_convert(None)).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone(zone or "UTC")
    if dtype.kind in "iufmc" and isinstance(dtype, np.dtype):
        return _column(values.name, values.to_numpy())
    if dtype.kind in "iuf":
        return pl.Series(values.to_numpy(np.float64, na_value=np.nan))
    cells = zip(values.tolist(), values.isna().tolist(), strict=True)
    return pl.Series([None if absent else str(cell) for cell, absent in cells], dtype=pl.String)


def _holds_stamps(index: Any) -> bool:
    """Whether a numeric index is of dates such as 20240102 or of Unix times, not of row numbers."""
    if index.empty or index.hasnans or hasattr(index, "step") or np.isinf(index).any():
        return False
    formats = {number_format(float(end)) for end in (index.min(), index.max())}
    return formats in ({"packed"}, {"epoch"})


def _from_pandas(frame: Any) -> RawTable:
    _check_width(frame.shape[1] + 1)
    levels = [frame.columns.get_level_values(level) for level in range(frame.columns.nlevels)]
    header = [[str(name) for name in level.tolist()] for level in levels]
    if len(header) > 1 and not any(role(name) in FIELDS for row in header for name in row):
        header = [[" ".join(filter(None, cells)) for cells in zip(*header, strict=True)]]
    if all(dtype == np.float64 for dtype in set(frame.dtypes)):
        columns = as_columns(frame.to_numpy(np.float64).T)
    else:
        columns = [_pandas_column(column) for _, column in frame.items()]
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        is_numbering = index.name is None and index.dtype.kind in "iuf"
        if is_numbering and frame.index.nlevels == 1 and not _holds_stamps(index):
            continue
        columns.insert(0, _pandas_column(index))
        name = "index" if index.name is None else str(index.name)
        for row in header:
            row.insert(0, name if row is header[0] else "")
    table = _typed_table(header, columns)
    for column in table.columns[: len(columns) - frame.shape[1]]:
        column.is_index = True
    return table
