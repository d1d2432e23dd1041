"""Tables in spreadsheets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

from .._text import some
from ..errors import InputError
from . import _delimited
from ._cells import NUMBER
from ._header import outline, runs_across
from ._table import NotPrices, Options, Table, quoted

if TYPE_CHECKING:
    from fastexcel import ExcelReader


def open_workbook(data: bytes, sheet: str | int | None) -> tuple[ExcelReader, list[str]]:
    """The workbook and the names of the sheets to read."""
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
    except fastexcel.FastExcelError as error:
        raise InputError(f"it is not a readable workbook: {str(error).splitlines()[0]}") from None
    names = book.sheet_names
    if sheet is None or sheet in names:
        return book, names if sheet is None else [str(sheet)]
    if str(sheet).isdecimal() and int(sheet) < len(names):
        return book, [names[int(sheet)]]
    raise InputError(f"there is no sheet {quoted(sheet)}; the sheets are {some(names, 10)}")


def sheet_table(book: ExcelReader, name: str, options: Options) -> Table:
    """Finds the table on one sheet."""
    import fastexcel

    try:
        cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        # As text, a number cell is cut to a few decimals.
        floats = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        raise NotPrices(f"the sheet cannot be read: {str(error).splitlines()[0]}") from None
    if cells.is_empty():
        raise NotPrices("the sheet is empty")

    def rows(frame: pl.DataFrame) -> list[list[str]]:
        return [[(cell or "").strip() for cell in row] for row in frame.iter_rows()]

    head = rows(cells.head(150 + (options.skip_rows or 0)))
    if _delimited.is_wrapped(head):
        return _delimited.parse(_delimited.unwrapped(rows(cells)), options).table
    if (across := runs_across(head)) is not None:
        text = _delimited.transposed(rows(cells[across:]))
        return _delimited.parse(text, options._replace(separator=",")).table
    found = outline(head, options)

    def column(index: int) -> pl.Series:
        text, exact = (frame.to_series(index)[found.start :] for frame in (cells, floats))
        # Whole numbers lose nothing as text, and may be codes with leading zeros.
        if found.kinds[index] != NUMBER or not text.str.contains(".", literal=True).any():
            return text
        if exact.null_count() == text.null_count():
            return exact
        return exact.cast(pl.String).zip_with(exact.is_not_null(), text)

    def fetch(indices: Sequence[int]) -> list[pl.Series]:
        return [column(index) for index in indices]

    return Table(
        found.header, found.kinds, found.sample, fetch, title=found.title, first_row=found.start + 1
    )
