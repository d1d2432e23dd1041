"""What the stages of loading hand to one another."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._text import printable
from ..errors import InputError
from ._choices import Choice

T = TypeVar("T")
K = TypeVar("K")
Mask = NDArray[np.bool_]
Times = NDArray[np.int64]
Values = NDArray[np.float64]
Codes = NDArray[Any]
Row = list[str]
# Times count days on the first axis, microseconds on the next two, and steps on the rest.
Axis = Literal["date", "utc", "naive", "step", "row"]

# As many series as a scan takes, and their time.
MOST_COLUMNS = 200_001
SAMPLE_ROWS = 150
CELL_BYTES = 24


class Options(NamedTuple):
    """The caller's overrides; see `load`."""

    column: str | int | None = None
    time: str | int | None = None
    ticker: str | int | None = None
    layout: str | None = None
    kind: str | None = None
    units: str | None = None
    date_order: str | None = None
    zone: str | None = None
    bar_times: str | None = None
    duplicates: str | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    header_rows: int | None = None
    sheet: str | int | None = None


class NoSuchFile(InputError):
    """A path or pattern matches nothing."""


class NotPrices(InputError):
    """The table holds no series. Among others in a folder or workbook, it is passed over."""


class AmbiguousDates(InputError):
    """Day and month could be either way round. Files of the same layout may settle it."""


@dataclass
class Table(ABC):
    """Columns under a header, whatever they are stored in. Columns are read on demand.

    Attributes:
        header: The header rows, top first, each with one cell per column.
        kinds: What each column's first rows look like, as in `_cells.kind_of`.
        first_row: The number that the user's editor gives the first row of data.
        mark: The decimal mark, if the caller or the first rows of text prove one.
        in_memory: Whether it was passed as a frame, whose numbers are never rescaled unasked.
        index_columns: How many leading columns are a pandas index, which is never a series.
        likely_rows: How many rows to make room for, once `pieces` has begun.
        faults: What is wrong with the cells of a row, should it turn out to be data.
        ready: Columns of text that were parsed beforehand, along with those of other files.
    """

    header: list[Row]
    kinds: list[str]
    title: str = ""
    first_row: int = 0
    separator: str | None = None
    mark: str | None = "."
    in_memory: bool = False
    index_columns: int = 0
    likely_rows: int = 0
    faults: dict[int, str] = field(default_factory=dict)
    ready: dict[int, pl.Series] = field(default_factory=dict)
    fetched: dict[int, pl.Series] = field(default_factory=dict)

    @abstractmethod
    def cells(self, index: int) -> Row:
        """The first cells of a column that are filled, as text."""

    @abstractmethod
    def rows(self, numbers: Sequence[int]) -> Iterator[Row]:
        """The cells of these rows, whose numbers ascend, as text."""

    @abstractmethod
    def pieces(self, labels: list[int], values: list[int]) -> Iterator[list[pl.Series]]:
        """Columns of `labels`, such as times and tickers, and of `values`, some rows at a time."""

    def read(self, labels: Sequence[int], values: list[int]) -> Iterator[list[pl.Series]]:
        """The pieces of `values`. The same pass fetches `labels` for `columns`."""
        absent: dict[int, list[pl.Series]] = {i: [] for i in labels if i not in self.fetched}
        for piece in self.pieces(list(absent), values):
            for parts, part in zip(absent.values(), piece, strict=False):
                parts.append(part)
            yield piece[len(absent) :]
        for index, parts in absent.items():
            if any(part.dtype != parts[0].dtype for part in parts):
                parts = [part.cast(pl.String) for part in parts]
            self.fetched[index] = parts[0] if len(parts) == 1 else pl.concat(parts)

    def columns(self, indices: Sequence[int]) -> list[pl.Series]:
        """Whole columns, each read once."""
        if not self.fetched.keys() >= set(indices):
            list(self.read(indices, []))
        return [self.fetched[index] for index in indices]

    def label(self, index: int) -> str:
        """A column as messages name it."""
        cells = [row[index] for row in self.header if row[index]]
        return quoted(" ".join(cells)) if cells else str(index)


@dataclass(slots=True)
class Series:
    """The rows of one series in one table, with NaN for missing.

    Attributes:
        column: Where in the table its values are.
        labels: Its venue, currency or the like, after the name of each such column.
        alias: Its ticker, where a permanent number names it.
        closes: For daily bars stamped with a zoned time, the microseconds after 00:00 UTC.
    """

    name: str
    times: Times
    values: Values
    column: str = ""
    labels: tuple[tuple[str, str], ...] = ()
    alias: str = ""
    closes: Times | None = None


@dataclass
class Block:
    """The series of one table. With `ticks`, several prices may share a time."""

    source: str
    series: list[Series]
    axis: Axis
    named_by_file: bool
    choices: list[Choice]
    kind: str | None = None
    ticks: bool = False

    @property
    def file_name(self) -> str:
        return printable(PurePath(self.source).name)

    @property
    def longest(self) -> Times:
        """The times of the series with the most rows."""
        return max((each.times for each in self.series), key=len)


def quoted(value: object) -> str:
    """A user's text, short and safe enough for a message."""
    text = str(value)
    return f'"{printable(text if len(text) <= 60 else text[:57] + "...")}"'


def is_frame(data: object) -> bool:
    """Whether `data` is a frame, or a pandas column, which brings its own times."""
    return hasattr(type(data), "columns") or hasattr(type(data), "iloc")


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def as_columns(rows: Values) -> list[pl.Series]:
    """Each row as a column with null for NaN. Slicing one series is quicker than making many."""
    cells, length = pl.Series(rows.ravel(), nan_to_null=True), rows.shape[1]
    return [cells.slice(place * length, length) for place in range(len(rows))]


def distinct(column: pl.Series) -> tuple[Codes, pl.Series]:
    """Each row's code, and the distinct texts in order of appearance. Null counts as ""."""
    if column.dtype != pl.Categorical:
        column = column.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    column = column.fill_null("") if column.has_nulls() else column
    values = column.unique(maintain_order=True)
    stored = values.to_physical().to_numpy()
    codes = np.zeros(stored.max(initial=0) + 1, np.min_scalar_type(len(values)))
    codes[stored] = np.arange(len(values))
    parts = [codes.take(part.to_numpy()) for part in column.to_physical().get_chunks()]
    return np.concatenate(parts), values.cast(pl.String)
