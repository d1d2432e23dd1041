"""Sheets of workbooks, as the text that they would be saved as."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from typing import Any

import polars as pl

from .._text import cause_of, some
from ..errors import InputError, LimitError
from ._table import quoted

_MOST_EMPTY_CELLS = 5_000_000


def sheets(data: bytes, wanted: str | int | None) -> Iterator[tuple[str, bytes]]:
    """The name and CSV of each sheet, or of the `wanted` one."""
    import fastexcel

    try:
        may_be_cut = True
        if data.startswith(b"PK"):
            # The reader of workbooks checks neither the archive's sums nor a sheet's extent.
            archive = zipfile.ZipFile(io.BytesIO(data))
            may_be_cut = "xl/workbook.xml" not in archive.namelist()
            for part in map(archive.read, archive.namelist()):
                _check_extent(part)
                may_be_cut = may_be_cut or _has_long_numbers(part)
        books = [fastexcel.read_excel(data) for _ in range(1 + may_be_cut)]
        names = books[0].sheet_names
        if wanted is not None and wanted not in names:
            if not str(wanted).isdecimal() or int(wanted) >= len(names):
                raise InputError(f"there is no sheet {quoted(wanted)} among {some(names, 10)}")
            wanted = names[int(wanted)]
        for name in names if wanted is None else [str(wanted)]:
            # Texts and floats each take a pass over the sheet, so the two are made at once.
            with ThreadPoolExecutor() as threads:
                cells, *floats = threads.map(partial(_cells, name), books, ("string", "float"))
            cells = _exact(cells, *floats) if floats and len(cells) else cells
            # The letters of old workbooks gain NULs.
            yield name, cells.write_csv(include_header=False).encode().replace(b"\0", b"")
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as e:
        raise InputError(f"it is not a readable workbook: {cause_of(e)}") from None
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Its class cannot be imported.
            raise
        raise InputError("it is not a readable workbook, and may be cut short") from None


def _cells(sheet: str, book: Any, dtype: str) -> Any:
    from fastexcel import CalamineError

    try:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
    except CalamineError:  # Such as a chart.
        return pl.DataFrame()


def _has_long_numbers(sheet: bytes) -> bool:
    """Whether any number has over nine decimals, and not as 0.3 does in 0.29999999999999999."""
    # A pattern that starts with one fixed character is far quicker than a choice of several.
    patterns = rb"\.(?=\d{10})(?:0{5}|\d{9}(?!000|999))", rb"E-\d+<", rb"e-\d+<"
    return b"sheetData" in sheet and any(re.search(pattern, sheet) for pattern in patterns)


def _exact(texts: pl.DataFrame, floats: pl.DataFrame) -> pl.DataFrame:
    """As text, a number cell is cut to nine decimals."""
    text, number = (pl.concat(frame.get_columns()) for frame in (texts, floats))
    cut = (text.cast(pl.Float64, strict=False) != number).arg_true()
    text = text.scatter(cut, number.gather(cut).cast(pl.String))
    return pl.DataFrame(
        {name: text.slice(i * len(texts), len(texts)) for i, name in enumerate(texts.columns)}
    )


def _check_extent(sheet: bytes) -> None:
    """A sheet is read as a full rectangle, however few of its cells are filled."""
    room = max(_MOST_EMPTY_CELLS, len(sheet))
    last_row = re.match(rb'row r="(\d+)', sheet[sheet.rfind(b"row r=") :])
    # Most sheets plainly fit: their columns have one letter, or two and their rows are few.
    widest = room // int(last_row[1]) if last_row else 0
    if widest >= 26 and not re.search(rb' r="[A-Z]{%d}' % (2 if widest < 702 else 3), sheet):
        return
    filled = re.findall(rb' r="([A-Z]+)(\d+)"[^>/]*>', sheet)
    letters = max((column for column, _ in filled), key=lambda word: (len(word), word), default=b"")
    width = reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)
    if width * (height := max((int(row) for _, row in filled), default=0)) <= room:
        return
    raise LimitError(
        f"a sheet spans {height:,} rows and {width:,} columns, nearly all empty; delete the stray "
        "cells far from the table"
    )
