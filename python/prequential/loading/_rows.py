"""Which rows of a table are data, and not blanks, repeated headers, footers or a second table."""

from __future__ import annotations

import re

import numpy as np

from .._spelling import option
from ..errors import InputError
from ._cells import DATE, EMPTY, WORD, kind_of
from ._choices import Choice, Chose
from ._layout import ColumnPlan
from ._stamps import NO_TIME, Stamps
from ._table import Column, Mask, NotPrices, RawTable, Row, Values, quoted


def data_rows(
    table: RawTable, plan: ColumnPlan, stamps: Stamps | None, values: Values, choices: list[Choice]
) -> Mask | None:
    """The rows to keep, or None for all. A row that is neither data nor harmless is an error."""
    keep = np.ones(values.shape[1], np.bool_) if stamps is None else stamps.local != NO_TIME
    if stamps is None and table.separator:
        keep = ~np.isnan(values).all(axis=0)
    if not keep.all():
        _sort_out(table, plan, keep, values, choices)
    for row, fault in sorted(table.faults.items()):
        if keep[row]:
            raise InputError(f"row {table.first_row + row} {fault}")
    if plan.only:
        keep &= (table.fetch(plan.only[0])[0] == plan.only[1]).fill_null(False).to_numpy()
    if not keep.any():
        raise NotPrices("there are no rows of data")
    return None if keep.all() else keep


def _sort_out(
    table: RawTable, plan: ColumnPlan, keep: Mask, values: Values, choices: list[Choice]
) -> None:
    """Looks at each row that has no time, or in an undated table no number."""
    others = np.flatnonzero(~keep).tolist()
    valued = np.asarray(~np.isnan(values[:, others]).all(axis=0))
    last = len(keep) - 1 - int(np.argmax(keep[::-1])) if keep.any() else len(keep)
    header, used = list(map(_folded, table.header)), [c.index for c in plan.labels + plan.values]
    every_name = {cell for row in header for cell in row if kind_of(cell) == WORD}
    series_names = {row[column.index] for row in header for column in plan.values} - {""}
    is_apart = is_titled = False
    for place, (row, cells) in enumerate(zip(others, table.rows(others), strict=True)):
        if keep[row - 1]:
            is_apart = is_titled = False
        cells += [""] * (len(table.columns) - len(cells))
        own, is_blank = _folded(cells), not valued[place]
        is_repeat = any(all(own[index] == names[index] for index in used) for names in header)
        has_names = len(every_name.intersection(own)) > 1
        has_words = is_blank and any(kind_of(cells[c.index]) == WORD for c in plan.values)
        is_header = is_repeat or has_names or has_words
        if is_blank and " ".join(filter(None, own)) in table.title.casefold():
            is_apart |= not any(cells)  # An empty row, or the title once more.
        elif is_header and keep[:row].any() and (is_titled or not is_repeat):
            if row < last or has_names or valued[place + 1 :].any():
                is_new = is_apart or any(own[0] == names[0] for names in header)
                if not is_titled and (series_names.intersection(own) or not is_new):
                    raise InputError(
                        f"row {table.first_row + row} is a second header, which differs from the "
                        "first; save each table in a file of its own"
                    )
                choices.append(Choice(Chose.FIRST_TABLE))
            keep[row:] = False
            return
        elif not plan.time.columns:
            # A row of missing-value markers keeps its step, and a damaged one is reported.
            cell = cells[plan.values[0].index]
            is_damaged = row < last and any(map(str.isdigit, cell)) and not is_repeat
            keep[row] = bool(cell) and (kind_of(cell) != WORD or is_damaged)
        elif not is_blank and not is_repeat:
            _check_total(table, plan.time.columns[0], cells, row, is_last=row > last)
        elif not is_header:
            is_apart = is_titled = True


def _check_total(table: RawTable, time: Column, cells: Row, row: int, *, is_last: bool) -> None:
    """A row with values but no time must be a total below the data."""
    stamp = cells[time.index]
    if is_last and (kind_of(stamp) == EMPTY or re.match(r"[^\W\d]{3,}\b(?!\W*\d)", stamp)):
        return
    is_period = kind_of(stamp) == DATE or re.fullmatch(r"(19|20)\d\d", stamp)
    cause = " like the others, as with mixed frequencies" if is_period else ""
    raise InputError(
        f"row {table.first_row + row}: cannot read {quoted(stamp)} in column {time.label} "
        f"as a date or time{cause}; correct it, or pass {option('time')} or {option('date_order')}"
    )


def _folded(cells: Row) -> Row:
    return [cell.strip('\ufeff"').casefold() for cell in cells]
