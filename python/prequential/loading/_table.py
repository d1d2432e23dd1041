"""What the stages of loading hand to one another."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._arrays import check_memory
from .._text import printable
from ..errors import InputError

Mask = NDArray[np.bool_]

# As many series as a scan takes, and their time.
MOST_COLUMNS = 200_001
_CELL_BYTES = 24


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


class NotPrices(InputError):
    """The table holds no series. Among others in a folder or workbook, it is passed over."""


class AmbiguousDates(InputError):
    """Day and month could be either way round. Files of the same layout may settle it."""


Fetch = Callable[[Sequence[int]], list[pl.Series]]


class Table:
    """Columns under a header, whatever they were stored in. Columns are read on demand.

    Attributes:
        header: The header rows, top first, each with one cell per column.
        kinds: What each column's first rows look like, as in `_cells.kind_of`.
        sample: The first cells of each column that is stored as text.
        first_row: The number that the user's editor gives the first row of data.
        in_memory: Whether it was passed as a frame, whose numbers are taken as they are.
        among_others: Whether it is one of several frames, and so likely of one instrument.
        typed: Whether its columns are stored with types, so that looking at one costs nothing.
        index_columns: How many leading columns are a pandas index, which is never a series.
    """

    def __init__(
        self,
        header: list[list[str]],
        kinds: list[str],
        sample: Sequence[Sequence[str]],
        fetch: Fetch,
        *,
        title: str = "",
        first_row: int = 0,
        separator: str | None = None,
        in_memory: bool = False,
    ) -> None:
        self.header = header
        self.kinds = kinds
        self.sample = sample
        self.fetch = fetch
        self.title = title
        self.first_row = first_row
        self.separator = separator
        self.in_memory = in_memory
        self.among_others = False
        self.typed = False
        self.index_columns = 0
        self.fetched: dict[int, pl.Series] = {}

    def columns(self, indices: Sequence[int]) -> list[pl.Series]:
        """Whole columns, each read once."""
        if absent := sorted(set(indices) - self.fetched.keys()):
            self.fetched.update(zip(absent, self.fetch(absent), strict=True))
        return [self.fetched[index] for index in indices]

    def label(self, index: int) -> str:
        """A column as messages name it."""
        cells = [row[index] for row in self.header if row[index]]
        return quoted(" ".join(cells)) if cells else str(index)


class Block(NamedTuple):
    """The series of one table, in its row order.

    A wide block has one row of `values` per name. A long block has a single row, and `codes`
    says which name each value belongs to. `axis` is "date", "utc", "naive", "step" or "row",
    and `times` counts days, microseconds or steps to match. If daily bars are stamped with their
    closing instants, `closes` holds each row's, in microseconds after its date began in UTC.
    `sole_labels` pairs a name with its venue, currency or the like, where it has only one.
    """

    source: str
    names: list[str]
    named_by_file: bool
    axis: str
    times: NDArray[np.int64]
    codes: NDArray[Any] | None
    values: NDArray[np.float64]
    kind: str | None
    ticks: bool
    notes: list[str]
    closes: NDArray[np.int64] | None = None
    sole_labels: tuple[tuple[str, str], ...] = ()


def quoted(value: object) -> str:
    """A user's text, short and safe enough for a message."""
    text = str(value)
    return f'"{printable(text if len(text) <= 60 else text[:57] + "...")}"'


def check_room(cells: int, text_bytes: int = 0) -> None:
    """Raises `MemoryError` if there is no room to read `cells`."""
    check_memory(cells * _CELL_BYTES + text_bytes)


def is_frame(data: object) -> bool:
    """Whether `data` is a frame, or a pandas column, which brings its own times."""
    return hasattr(type(data), "columns") or hasattr(type(data), "iloc")


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def distinct(column: pl.Series) -> tuple[NDArray[Any], pl.Series]:
    """Each row's code, and the distinct texts in order of appearance. Null counts as ""."""
    column = column.cast(pl.String).fill_null("")
    values = column.unique(maintain_order=True)
    codes = pl.first().cast(pl.Enum(values)).to_physical()
    return column.to_frame().lazy().select(codes).collect().to_series().to_numpy(), values
