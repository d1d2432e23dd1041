"""What the stages of loading hand to one another."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._text import printable
from ..errors import InputError
from ._choices import Choice
from ._words import letters, role, spell_out

T = TypeVar("T")
K = TypeVar("K")
Mask = NDArray[np.bool_]
Times = NDArray[np.int64]
Values = NDArray[np.float64]
Codes = NDArray[Any]
Row = list[str]
# The rows of one series in a table.
Rows = Codes | slice
# Times count days on the first axis, microseconds on the next two, and steps on the rest.
Axis = Literal["date", "utc", "naive", "step", "row"]

# As many series as a scan takes, and their time.
MOST_COLUMNS = 200_001
SAMPLE_ROWS = 150
CELL_BYTES = 24
# A spreadsheet may group the digits of 20240102 like those of any other number.
GROUPED = re.compile(r"[0-9]{1,3}(?:[,.\s][0-9]{3}){2,}$|[0-9]{3}[,\s][0-9]{3}$")
_NUMERAL = re.compile(r"-?\d{1,19}(\.\d+)?([eE]\+\d\d?)?")


class Overrides(NamedTuple):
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


@dataclass(eq=False)
class Column:
    """A column as its header and its first rows show it.

    Attributes:
        names: Its cell in each header row, top first, which `roles` gives the meanings of.
        kind: What its first rows look like, as in `_cells.kind_of`.
        sample: Its first cells as text, which may be made only when they are asked for.
        field: Its own name, less that of its `owner`, where the header names an instrument too.
        is_index: Whether it is a pandas index, which is never a series.
    """

    index: int
    names: Sequence[str]
    roles: set[str]
    kind: str
    sample: Iterable[str]
    field: str = ""
    owner: str = ""
    is_index: bool = False

    @cached_property
    def cells(self) -> Row:
        """The first cells that are filled."""
        return list(filter(None, self.sample))

    @cached_property
    def numbers(self) -> list[float]:
        """The first cells that are plain numbers."""
        cells = (
            re.sub(r"\D", "", c) if GROUPED.match(c) else c.replace(",", ".") for c in self.cells
        )
        return list(map(float, filter(_NUMERAL.fullmatch, cells)))

    @cached_property
    def label(self) -> str:
        """The column as messages name it."""
        return quoted(" ".join(filter(None, self.names))) if any(self.names) else str(self.index)

    def is_named(self, *names: str) -> bool:
        return any(letters(name) in names for name in self.names)


def columns_under(header: list[Row], found: Iterable[tuple[str, Iterable[str]]]) -> list[Column]:
    """Columns from the header rows, and the kind and the sample of each."""
    meanings = [list(map(role, spell_out(row))) for row in header]
    return [
        Column(i, [row[i] for row in header], {row[i] for row in meanings if row[i]}, kind, sample)
        for i, (kind, sample) in enumerate(found)
    ]


@dataclass
class RawTable:
    """Columns under a header, whatever they are stored in. Columns are read on demand.

    Attributes:
        ready: The columns that need no reading: a frame's, or those parsed with other files'.
        first_row: The number that the user's editor gives the first row of data.
        mark: The decimal mark, if the caller or the first rows of text prove one.
        in_memory: Whether it was passed as a frame, whose numbers are never rescaled unasked.
        faults: What is wrong with the cells of a row, should it turn out to be data.
    """

    header: list[Row]
    columns: list[Column]
    ready: dict[Column, pl.Series] = field(default_factory=dict)
    title: str = ""
    first_row: int = 0
    separator: str | None = None
    mark: str | None = "."
    in_memory: bool = False
    faults: dict[int, str] = field(default_factory=dict, init=False)
    fetched: dict[Column, pl.Series] = field(default_factory=dict, init=False)

    @property
    def kinds(self) -> list[str]:
        return [column.kind for column in self.columns]

    def rows(self, numbers: Sequence[int]) -> Iterator[Row]:
        """The cells of these rows, whose numbers ascend, as text."""
        cells = [map(as_text, whole.gather(list(numbers))) for whole in self.fetch(*self.columns)]
        return map(list, zip(*cells, strict=True))

    def pieces(self, labels: list[Column], values: list[Column]) -> Iterator[list[pl.Series]]:
        """Columns of `labels`, such as times and tickers, and of `values`, some rows at a time."""
        yield [self.ready[column] for column in labels + values]

    def read(self, labels: Iterable[Column], values: list[Column]) -> Iterator[list[pl.Series]]:
        """The pieces of `values`. The same pass keeps `labels` for `fetch`."""
        absent: dict[Column, list[pl.Series]] = {c: [] for c in labels if c not in self.fetched}
        for piece in self.pieces(list(absent), values):
            for parts, part in zip(absent.values(), piece, strict=False):
                parts.append(part)
            yield piece[len(absent) :]
        for column, parts in absent.items():
            if any(part.dtype != parts[0].dtype for part in parts[1:]):
                parts = [part.cast(pl.String) for part in parts]
            self.fetched[column] = parts[0] if len(parts) == 1 else pl.concat(parts)

    def fetch(self, *columns: Column) -> list[pl.Series]:
        """Whole columns, each read once."""
        if not self.fetched.keys() >= set(columns):
            list(self.read(columns, []))
        return [self.fetched[column] for column in columns]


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
    choices: list[Choice]
    series: list[Series] = field(default_factory=list)
    axis: Axis = "row"
    named_by_file: bool = False
    kind: str | None = None
    ticks: bool = False

    @property
    def is_intraday(self) -> bool:
        return self.axis in ("utc", "naive")

    @property
    def file_name(self) -> str:
        return printable(PurePath(self.source).name)

    @property
    def longest(self) -> Times:
        """The times of the series with the most rows."""
        return max([each.times for each in self.series], key=len)


def quoted(value: object) -> str:
    """A user's text, short and safe enough for a message."""
    text = str(value)
    return f'"{printable(text if len(text) <= 60 else text[:57] + "...")}"'


def as_text(cell: object) -> str:
    return "" if cell is None or isinstance(cell, pl.Series) or cell != cell else str(cell).strip()


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def is_frame(data: object) -> bool:
    """Whether `data` is a frame, or a pandas column, which brings its own times."""
    return hasattr(type(data), "columns") or hasattr(type(data), "iloc")


def as_columns(rows: Values) -> list[pl.Series]:
    """Each row as a column with null for NaN. Slicing one series is quicker than making many."""
    cells, length = pl.Series(rows.ravel(), nan_to_null=True), rows.shape[1]
    return [cells.slice(place * length, length) for place in range(len(rows))]


def category_codes(column: pl.Series) -> tuple[Codes, pl.Series]:
    """A small number for each row, equal where the texts are, and the column as categories."""
    if column.dtype != pl.Categorical:
        column = column.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    column = column.fill_null("") if column.has_nulls() else column
    codes = column.to_physical().to_numpy()
    return codes.astype(np.min_scalar_type(codes.max(initial=0))), column


def distinct(column: pl.Series) -> tuple[Codes, pl.Series]:
    """Each row's place among the distinct texts, and those in order of appearance. Null is ""."""
    codes, column = category_codes(column)
    values = column.unique(maintain_order=True)
    places = np.zeros(int(codes.max(initial=0)) + 1, np.min_scalar_type(len(values)))
    places[values.to_physical().to_numpy()] = np.arange(len(values))
    return places.take(codes), values.cast(pl.String)
