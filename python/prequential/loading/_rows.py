"""Which rows of a table are data, and not blanks, repeated headers, footers or a second table."""

from __future__ import annotations

import re

import numpy as np

from ..errors import InputError
from ._cells import DATE, EMPTY, WORD, kind_of
from ._choices import Choice, Chose
from ._layout import Plan
from ._stamps import NO_TIME, Stamps
from ._table import Mask, Row, Table, Values, quoted


def data_rows(
    table: Table, plan: Plan, stamps: Stamps | None, values: Values, choices: list[Choice]
) -> Mask | None:
    """The rows to keep, or None for all. A row that is neither data nor harmless is an error."""
    if stamps is None and table.separator is None:
        return None
    keep = np.asarray(~np.isnan(values).all(axis=0) if stamps is None else stamps.local != NO_TIME)
    if not keep.all():
        _sort_out(table, plan, keep, values, choices)
    for row, fault in sorted(table.faults.items()):
        if keep[row]:
            raise InputError(f"row {table.first_row + row} {fault}")
    return None if keep.all() else keep


def _sort_out(table: Table, plan: Plan, keep: Mask, values: Values, choices: list[Choice]) -> None:
    others = np.flatnonzero(~keep)
    valued = np.asarray(~np.isnan(values[:, others]).all(axis=0))
    last = len(keep) - 1 - int(np.argmax(keep[::-1])) if keep.any() else len(keep)
    width, used = len(table.kinds), [*plan.labels, *plan.values]
    header = [_folded(row) for row in table.header]
    names = {row[index] for row in header for index in plan.values} - {""}
    names_anywhere = {cell for row in header for cell in row if kind_of(cell) == WORD}
    is_apart, is_titled, previous = False, False, -1
    for row, cells, has_values in zip(
        rows := others.tolist(), table.rows(rows), valued, strict=True
    ):
        if row > previous + 1:
            is_apart = is_titled = False
        previous, cells = row, cells + [""] * (width - len(cells))
        own = _folded(cells)
        is_repeat = any(all(own[i] == names_row[i] for i in used) for names_row in header)
        words = [place for place, cell in enumerate(cells) if kind_of(cell) == WORD]
        is_header = (
            is_repeat
            or len(names_anywhere & set(own)) > 1
            or (not has_values and bool(set(words) & set(plan.values)))
        )
        where = f"row {table.first_row + row}"
        if not any(cells) and not has_values:
            is_apart = True
        elif " ".join(filter(None, own)) in table.title.casefold() and not has_values:
            continue
        elif is_header and keep[:row].any() and (is_titled or not is_repeat):
            follows = row < last or valued[others > row].any() or len(names_anywhere & set(own)) > 1
            is_new = is_apart or any(own[0] == names_row[0] for names_row in header)
            if follows and not is_titled and (names & set(own) or not is_new):
                raise InputError(
                    f"{where} is a second header, which differs from the first; save each table "
                    "in a file of its own"
                )
            choices += [Choice(Chose.FIRST_TABLE)] * bool(follows)
            keep[row:] = False
            return
        elif not plan.time.indices:
            # A row of missing-value markers keeps its step, and a damaged one is reported.
            cell = cells[plan.values[0]]
            is_damaged = row < last and any(map(str.isdigit, cell)) and not is_repeat
            keep[row] = bool(cell) and (kind_of(cell) != WORD or is_damaged)
        elif has_values and not is_repeat:
            stamp = cells[plan.time.indices[0]]
            is_total = kind_of(stamp) == EMPTY or re.match(r"[^\W\d]{3,}\b(?!\W*\d)", stamp)
            if not (row > last and is_total):
                is_period = kind_of(stamp) == DATE or re.fullmatch(r"(19|20)\d\d", stamp)
                raise InputError(
                    f"{where}: cannot read {quoted(stamp)} in column "
                    f"{table.label(plan.time.indices[0])} as a date or time"
                    + (" like the others, as with mixed frequencies" if is_period else "")
                    + "; correct it, or pass time= or date_order="
                )
        elif not is_header:
            is_apart = is_titled = True


def _folded(cells: Row) -> Row:
    return [cell.strip('\ufeff"').casefold() for cell in cells]
