"""Sheets of workbooks, as the text that they would be saved as."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import reduce

import polars as pl

from .._text import some
from ..errors import InputError, LimitError
from ._table import quoted

_MOST_EMPTY_CELLS = 5_000_000


def sheets(data: bytes, wanted: str | int | None) -> Iterator[tuple[str, bytes]]:
    """The name and CSV of each sheet, or of the `wanted` one."""
    import fastexcel

    try:
        if data.startswith(b"PK"):
            # The reader of workbooks checks neither the archive's sums nor a sheet's extent.
            archive = zipfile.ZipFile(io.BytesIO(data))
            for member in archive.namelist():
                _check_extent(archive.read(member))
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        if wanted is not None and wanted not in names:
            if not str(wanted).isdecimal() or int(wanted) >= len(names):
                raise InputError(f"there is no sheet {quoted(wanted)} among {some(names, 10)}")
            wanted = names[int(wanted)]
        for name in names if wanted is None else [str(wanted)]:
            try:
                texts, floats = (
                    book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
                    for dtype in ("string", "float")
                )
            except fastexcel.CalamineError:  # Such as a chart.
                texts = floats = pl.DataFrame()
            cells = pl.DataFrame(list(map(_exact, texts, floats)))
            yield name, cells.write_csv(include_header=False).encode()
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as e:
        raise InputError(f"it is not a readable workbook: {str(e).splitlines()[0]}") from None


def _exact(text: pl.Series, number: pl.Series) -> pl.Series:
    """As text, a number cell is cut to nine decimals, and old workbooks' letters gain NULs."""
    text = text.str.replace_all("\0", "", literal=True)
    is_cut = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    return number.cast(pl.String).zip_with(is_cut, text)


def _check_extent(sheet: bytes) -> None:
    """A sheet is read as a full rectangle, however few of its cells are filled."""
    # The first pair of patterns is quick, but counts cells that only have a format.
    for after in (b"", rb'"[^>/]*>'):
        letters = set(re.findall(rb' r="([A-Z]{1,3})\d+' + after, sheet))
        rows = re.findall(
            rb' r="[A-Z]+(\d+)' + after, sheet if after else sheet[sheet.rfind(b"row r=") :]
        )
        width = max((reduce(lambda n, c: 26 * n + c - 64, word, 0) for word in letters), default=0)
        height = max(map(int, rows), default=1 << 20)
        if width * height <= max(_MOST_EMPTY_CELLS, len(sheet)) or (after and not rows):
            return
    raise LimitError(
        f"a sheet spans {height:,} rows and {width:,} columns, nearly all empty; delete the stray "
        "cells far from the table"
    )
