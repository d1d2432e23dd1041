"""Carries out a plan: from a table's columns to a block of series."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._text import some
from ..errors import InputError
from ._axis import daily_columns, settle_axis, stamped_closes
from ._cells import EMPTY, WORD, kind_of
from ._layout import Pick, Plan
from ._long import merge_spellings, part_by, ticker_codes
from ._numbers import Numbers, read_numbers
from ._stamps import NO_TIME, Stamps
from ._table import Block, Mask, NotPrices, Options, Table, quoted, tidy
from ._units import settle_units
from ._words import letters, role
from ._zones import newest_first

ROW_ORDER_NOTE = "There is no time column, so the rows are taken in order."


def read_block(table: Table, plan: Plan, options: Options, source: str, stem: str) -> Block:
    """The series that `plan` picks from `table`. `stem` names those that the table does not."""
    if not plan.picks:
        raise NotPrices("no numeric column was found")
    table.columns(plan.columns)
    indices = [index for pick in plan.picks for index in pick.columns]
    columns = table.columns(indices)
    if not len(columns[0]):
        raise NotPrices("there are no rows of data")
    numbers = read_numbers(columns, table, options.decimal)
    notes = [*plan.notes, *numbers.notes]
    picks, kind = plan.picks, None
    if plan.wide:
        picks, numbers, kind = _numeric_picks(table, plan, numbers, notes)
        indices = [pick.columns[0] for pick in picks]

    stamps = plan.time.read(table, options.date_order) if plan.time.indices else None
    keep = _data_rows(table, plan, stamps, indices, numbers, notes)
    _check_cells(table, indices, numbers, keep)
    codes = None
    names = [tidy(pick.name or stem) for pick in picks]
    if plan.ticker is not None:
        codes, names, keep = ticker_codes(table, plan, plan.ticker, keep, numbers)
    elif len(picks) > 1:
        names = [
            name if pick.name else f"{name}_{pick.columns[0]}"
            for name, pick in zip(names, picks, strict=True)
        ]
    rows = slice(None) if keep is None else keep
    values = _midpoints(picks, numbers.values[:, rows])
    if not values.size or not (table.in_memory or _holds_numbers(values)):
        raise NotPrices(f"no numeric column was found: {table.label(indices[0])} holds no numbers")

    closes, sole = None, []
    if stamps is None:
        axis, times = "row", _row_numbers(codes, names, values.shape[1])
        notes.append(ROW_ORDER_NOTE)
    else:
        offsets = None if stamps.offsets is None else stamps.offsets[rows]
        stamps = stamps._replace(local=stamps.local[rows], offsets=offsets)
        axis, times, more = settle_axis(stamps, codes, options.zone)
        closes = stamped_closes(stamps, times) if axis == "date" else None
        is_joined = axis in ("utc", "naive") and codes is None and len(values) > 1
        if is_joined and (daily := daily_columns(stamps, values, options.zone)):
            axis, (times, values, more) = "date", daily
        notes += [*stamps.notes, *more]
        if codes is not None:
            codes, names = merge_spellings(codes, names, times, notes)
            for index in plan.qualifiers:
                column, whole = table.columns([index])[0], names
                column = column if keep is None else column.filter(keep)
                codes, names, lone = part_by(
                    column, codes, names, times, values[0], daily=axis == "date"
                )
                sole += lone
                if names != whole:
                    notes.append(f"Rows of one name were kept apart by {table.label(index)}.")
        if newest_first(times, codes):
            times, values = times[::-1], values[:, ::-1]
            codes, closes = (None if each is None else each[::-1] for each in (codes, closes))
    field = plan.only[1] if plan.only else picks[0].field
    if kind is None:
        kind = settle_units(values, numbers.percent, field, table, axis == "date", options, notes)
        if letters(field) in ("logreturn", "logret"):
            values = np.expm1(values)
            notes.append("Log returns were converted to simple returns.")
    ticks = axis in ("utc", "naive") and role(field) not in ("adjusted", "close")
    by_file = plan.ticker is None and picks[0].name is None
    return Block(
        source, names, by_file, axis, times, codes, values, kind, ticks, notes, closes, tuple(sole)
    )


def _holds_numbers(values: NDArray[np.float64]) -> bool:
    return not (np.isnan(values[0, 0]) and np.isnan(values).all())


def _numeric_picks(
    table: Table, plan: Plan, numbers: Numbers, notes: list[str]
) -> tuple[list[Pick], Numbers, str | None]:
    """Drops the columns of a wide table that hold no numbers, or codes a frame's labels."""
    values, unread = numbers.values, numbers.unread
    counts = values.shape[1] - np.isnan(values).sum(axis=1)
    # A column with cells that cannot be read is kept, so that they are reported.
    numeric = counts + (0 if unread is None else unread.sum(axis=1)) > 0
    kinds = [table.kinds[pick.columns[0]] for pick in plan.picks]
    wordy = np.array([kind == WORD for kind in kinds])
    damaged = 0 if unread is None else unread.sum(axis=1)
    numeric &= ~wordy | (counts > np.maximum(damaged, values.shape[1] // 20))
    kind = None
    if table.in_memory:
        labels = wordy & ~numeric
        numeric |= ~wordy
        first = {cell.lower() for cell in table.sample[plan.picks[0].columns[0]]}
        flags = labels.all() and first <= {"true", "false"}
        if labels.any() and (flags or not plan.time.indices) and not np.nansum(values[numeric] % 1):
            for place in np.flatnonzero(labels):
                column = table.columns(plan.picks[place].columns)[0]
                values[place] = (column.rank("dense").cast(pl.Float64) - 1).to_numpy()
            numeric, unread, kind = numeric | labels, None, "symbols"
            notes.append("Labels were numbered in alphabetical order.")
    if not numeric.any():
        labels_seen = some([table.label(pick.columns[0]) for pick in plan.picks])
        raise NotPrices(f"no numeric column was found: {labels_seen} holds no numbers")
    if numeric.all():
        return plan.picks, numbers._replace(unread=unread), kind
    dropped = [pick.name for pick, kept in zip(plan.picks, numeric, strict=True) if not kept]
    if named := [quoted(name) for name in dropped if name]:
        notes.append(f"Left out {some(named)}: no numbers.")
    picks = [pick for pick, kept in zip(plan.picks, numeric, strict=True) if kept]
    unread = None if unread is None else unread[numeric]
    return picks, Numbers(values[numeric], unread, numbers.percent[numeric], []), kind


def _data_rows(
    table: Table,
    plan: Plan,
    stamps: Stamps | None,
    indices: list[int],
    numbers: Numbers,
    notes: list[str],
) -> Mask | None:
    """The rows that are data and not blanks, repeated headers or footers. None means all."""
    if stamps is None:
        return None if table.typed else _undated_rows(table, indices, numbers)
    keep: Mask = stamps.local != NO_TIME
    if keep.all():
        return None
    stamp_cells = table.columns(plan.time.indices)[0].cast(pl.String).fill_null("")
    value_cells = table.columns(indices[:1])[0].cast(pl.String).fill_null("")
    valued = ~_empty_rows(numbers)
    own_names = {row[indices[0]] for row in table.header}
    last = len(keep) - 1 - int(np.argmax(keep[::-1])) if keep.any() else len(keep)
    written = (stamp_cells.str.strip_chars() + value_cells.str.strip_chars() != "").to_numpy()
    title_at = None
    for row in map(int, np.flatnonzero(~keep & (written | valued))):
        stamp, value = stamp_cells[row].strip(), value_cells[row].strip()
        is_header = not valued[row] and kind_of(value) == WORD and keep[:row].any()
        if is_header and (value not in own_names or (title_at and not keep[title_at:row].any())):
            if keep[row:].any() or valued[row:].any():
                notes.append("Only the first table was read.")
            keep[row:] = False
            break
        is_total = kind_of(stamp) == EMPTY or re.match(r"[^\W\d]{3,}\b(?!\W*\d+\W+\d)", stamp)
        if valued[row] and not (row > last and is_total):
            raise InputError(
                f"row {table.first_row + row}: cannot read {quoted(stamp)} in column "
                f"{table.label(plan.time.indices[0])} as a date or time; correct it, or pass "
                "time= or date_order="
            )
        title_at = title_at if is_header else row
    return keep


def _empty_rows(numbers: Numbers) -> Mask:
    return np.asarray(np.isnan(numbers.values).all(axis=0))


def _undated_rows(table: Table, indices: list[int], numbers: Numbers) -> Mask | None:
    """Drops lines with no number, except rows of missing-value markers, which keep their step."""
    empty = _empty_rows(numbers)
    if not empty.any():
        return None
    cells = table.columns(indices[:1])[0].cast(pl.String).fill_null("").str.strip_chars()
    keep = ~empty
    for row in map(int, np.flatnonzero(empty & (cells != "").to_numpy())):
        is_footer = empty[row:].all()
        is_damaged = not is_footer and any(map(str.isdigit, cells[row]))
        keep[row] = kind_of(cells[row]) != WORD or is_damaged
    return keep


def _check_cells(table: Table, indices: list[int], numbers: Numbers, keep: Mask | None) -> None:
    if numbers.unread is None:
        return
    unread = numbers.unread if keep is None else numbers.unread & keep
    if unread.any():
        place, row = map(int, np.argwhere(unread)[0])
        cell = table.columns([indices[place]])[0][row]
        raise InputError(
            f"row {table.first_row + row}: cannot read {quoted(cell)} in column "
            f"{table.label(indices[place])} as a number; correct or empty it, or pass decimal="
        )


def _midpoints(picks: list[Pick], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """One row per pick. A quote of zero means that there is none on that side."""
    if len(values) == len(picks):
        return values
    ends = np.cumsum([len(pick.columns) for pick in picks])
    sides = np.split(values, ends[:-1])
    return np.array([s[0] if len(s) == 1 else np.where(s == 0, np.nan, s).mean(0) for s in sides])


def _row_numbers(codes: NDArray[Any] | None, names: list[str], length: int) -> NDArray[np.int64]:
    if codes is None:
        return np.arange(length)
    counts = np.bincount(codes)
    if counts.min() < counts.max():
        raise NotPrices(
            f"there is no time column, and {quoted(names[counts.argmax()])} has more rows than "
            f"{quoted(names[counts.argmin()])}, so they cannot be aligned; pass time="
        )
    steps = np.empty(length, dtype=np.int64)
    steps[np.argsort(codes, kind="stable")] = np.arange(length) % counts[0]
    return steps
