"""Checks that rows of text have the cells that their header names."""

from __future__ import annotations

import math
import re

import numpy as np
import polars as pl

from .._spelling import option
from ._cells import EMPTY, NUMBER, WORD, kind_of
from ._table import Column, RawTable, quoted


def row_faults(
    table: RawTable,
    piece: bytes,
    last: pl.Series,
    beyond: pl.Series,
    used: list[Column],
    is_open: bool,
) -> dict[int, str]:
    """What is wrong with rows of `piece`. With `is_open`, the file ends here with no line end.

    `last` is the table's last column, and `beyond` holds the first cells past it.
    """
    separator, width = (table.separator or ",").encode(), len(table.columns)
    is_plain = beyond.null_count() == len(beyond) and not is_open
    if is_plain and (not last.has_nulls() or piece.count(separator) == len(beyond) * (width - 1)):
        return {}
    if b'"' in piece:
        codes = np.frombuffer(piece, np.uint8).copy()
        is_quoted = np.logical_xor.accumulate(codes == ord('"'))
        codes[is_quoted & ((codes == ord(separator)) | (codes == ord("\n")))] = ord(".")
        piece = codes.tobytes().replace(b'"', b"")
    lines = piece.split(b"\n")[: len(beyond)]
    lengths = [line.count(separator) + 1 for line in lines]

    def cells(row: int) -> list[str]:
        return [cell.decode().strip() for cell in lines[row].split(separator)]

    faults = {}
    for row in (beyond.str.strip_chars() != "").arg_true():
        *own, spilt = cells(row)[: width + 1]
        shifted = any(c.kind == WORD and kind_of(own[c.index]) == NUMBER for c in used)
        if shifted or kind_of(spilt) == NUMBER:
            faults[row] = (
                f"has more cells than the {width} columns of the table; put quotes around "
                f"numbers that hold {quoted(table.separator)}, or pass {option('header_rows')}"
            )
    needed = next((c.index + 1 for c in reversed(table.columns) if _is_needed(c)), 0)
    priced = needed - ("volume" in table.columns[needed - 1].roles)
    full = next((row for row, length in enumerate(lengths) if length >= needed), None)
    for row, length in enumerate(lengths):
        if length >= needed:
            full = row
        elif length > 1 and not (row and row - 1 not in faults and lengths[row - 1] == length):
            if length >= priced and _ends_with_a_price(cells(row)):
                continue
            if full is None or not _only_ends_early(cells(row), cells(full)):
                faults[row] = (
                    f"has {length} cells under a header of {width}, so some may be in the wrong "
                    f"column; mend it, or pass {option('skip_rows')} and {option('header_rows', 0)}"
                )
            elif row and lengths[row - 1] > length:
                full = row  # A series that has ended leaves every later row as short.
    if is_open and (end := len(lines) - 1) > 0:
        before = [cells(row)[-1] for row in range(end)[-300:] if lengths[row] == width]
        is_used = lengths[end] == width and table.columns[-1] in used
        is_short = lengths[end] < min((n for n in lengths[-5:-1] if n > 1), default=0)
        if is_short or (is_used and _is_cut(cells(end)[-1], before)):
            faults[end] = "seems cut short; download it again, or end the row if it is whole"
    return faults


def _is_needed(column: Column) -> bool:
    """Whether a row that stops before this column could have lost a cell further left."""
    is_remark = column.kind == WORD or "other" in column.roles
    return not is_remark and (any(column.names) or column.kind != EMPTY)


def _size(cell: str) -> float:
    """A rough logarithm, whatever the decimal mark."""
    found = re.fullmatch(r"\D*?([\d.,]*?\d)(?:[.,](\d*))?\D*", cell)
    size = float(f"{re.sub('[.,]', '', found[1])}.{found[2] or 0}") if found else 0
    return math.log(size) if size else math.nan


def _ends_with_a_price(short: list[str]) -> bool:
    """Whether a row that is one cell short has lost its volume, and not a price."""
    sizes = [_size(cell) for cell in short[1:] if kind_of(cell) == NUMBER]
    return len(sizes) < 2 or abs(sizes[-1] - sizes[-2]) < 0.5


def _only_ends_early(short: list[str], full: list[str]) -> bool:
    """Whether a short row's last number follows on from its own column, and from no later one."""
    numbers = [place for place, cell in enumerate(short) if kind_of(cell) == NUMBER]
    if not numbers or numbers[-1] >= len(full):
        return not numbers
    own, *later = (abs(_size(cell) - _size(short[numbers[-1]])) for cell in full[numbers[-1] :])
    return own < 0.3 and not any(other < own for other in later)


def _is_cut(last: str, before: list[str]) -> bool:
    """Whether the last cell of a file looks like the start of such cells as came `before`."""
    before = [cell for cell in before if kind_of(cell) != EMPTY]
    if (kind_of(last) == EMPTY and last != "-") or len(before) < 5 or last in before:
        return False
    if kind_of(before[-1]) != NUMBER:
        return any(cell.startswith(last) for cell in before) or len(last) < min(map(len, before))

    def decimals(cell: str) -> int:
        return len((re.findall(r"[.,]\d*", cell) or [""])[-1])

    is_small = not decimals(last) and _size(last) < min(map(_size, before[-20:])) - 1.5
    # Where other whole prices have no decimals, none is no sign of a cut.
    return is_small or last[-1] in ".,-" or decimals(last) < min(map(decimals, before))
