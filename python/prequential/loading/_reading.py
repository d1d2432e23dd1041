"""Carries out a plan, from a table's columns to a block of series, and checks what comes of it."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from .._spelling import option
from .._text import some
from ..errors import InputError
from ._axis import daily_columns, settle_axis, stamped_closes
from ._cells import WORD
from ._choices import Choice, Chose
from ._keys import Key, group_rows, row_numbers
from ._layout import ColumnPlan, Pick
from ._markets import keep_sundays
from ._numbers import PERCENT, UNREAD, Numbers, crosses_a_thousand, read_numbers, settle_marks
from ._rows import data_rows
from ._table import Block, Codes, Mask, NotPrices, Overrides, RawTable, Rows, Series, Values, quoted
from ._units import blank_zeros, settle_units
from ._verifying import check_series, confirm_picks
from ._words import role
from ._zones import newest_first


def read_block(
    table: RawTable, plan: ColumnPlan, overrides: Overrides, source: str, stem: str
) -> Block:
    """The series that `plan` picks from `table`. `stem` names those that the table does not."""
    block = _read(table, plan, overrides, Block(source, list(plan.choices)), stem)
    if table.mark is None and any(crosses_a_thousand(each.values) for each in block.series):
        mark = "." if Choice(Chose.DECIMAL_COMMA) in block.choices else ","
        plan = replace(plan, choices=(*plan.choices, Choice(Chose.THOUSANDS)))
        table, overrides = replace(table, mark=mark, ready={}), overrides._replace(decimal=mark)
        return read_block(table, plan, overrides, source, stem)
    are_patchy = (_count(each) < 0.9 * len(each.values) for each in block.series)
    if any(pick.spare for pick in plan.picks) and any(are_patchy):
        spares = replace(plan, picks=[pick.spare or pick for pick in plan.picks])
        with suppress(NotPrices):
            block = _fuller(block, read_block(table, spares, overrides, source, stem))
    if not table.in_memory and all(np.isnan(np.fmin.reduce(e.values)) for e in block.series):
        raise NotPrices(f"no numeric column was found: {plan.values[0].label} holds no numbers")
    return block


def _count(series: Series) -> int:
    return int(np.count_nonzero(series.values > 0))


def _fuller(best: Block, spare: Block) -> Block:
    """Each series from the best field, unless the spare has clearly more of it."""
    pairs = list(zip(best.series, spare.series, strict=False))
    is_fuller = [_count(a) < 0.9 * _count(b) for a, b in pairs]
    if all(is_fuller):
        return spare
    if any(is_fuller):
        best.series = [pair[better] for pair, better in zip(pairs, is_fuller, strict=True)]
        best.choices += spare.choices
    return best


def _read(
    table: RawTable, plan: ColumnPlan, overrides: Overrides, block: Block, stem: str
) -> Block:
    if not plan.picks:
        raise NotPrices("no numeric column was found")
    numbers = read_numbers(table, plan.labels, plan.values)
    if not numbers.values.size:
        raise NotPrices("there are no rows of data")
    _keep_labels_apart(table, plan, numbers.values, block)
    if plan.is_open:
        plan, numbers = _numeric_picks(table, plan, numbers, block)
    stamps = plan.time.read(table, overrides.date_order) if plan.time.columns else None
    keep = data_rows(table, plan, stamps, numbers.values, block.choices)
    if keep is not None:
        numbers, stamps = numbers.part(np.s_[:, keep]), stamps and stamps.part(keep)
    groups = _groups(table, plan, keep, numbers.values) if plan.keys else {}
    if settle_marks(numbers, table, overrides.decimal):
        block.choices.append(Choice(Chose.DECIMAL_COMMA))
    table.fetched.clear()

    owners: list[Rows] = [*groups.values()] or [slice(None)]
    if stamps is None:
        times = row_numbers(groups, numbers.values.shape[1])
        block.choices.append(Choice(Chose.ROW_ORDER))
    else:
        is_snapshot = any(column.is_named("snappedat") for column in plan.time.dates)
        block.axis, times, more = settle_axis(
            stamps, owners, overrides.zone, is_snapshot=is_snapshot
        )
        block.choices += (*stamps.choices, *more)
    longest = max(groups.values(), key=len, default=owners[0])
    if block.kind is None:
        read = plan.values
        plan = confirm_picks(plan, overrides, numbers.values, times, longest, block)
        if plan.values != read:
            numbers = numbers.part(list(map(read.index, plan.values)))
    _check_cells(table, plan, numbers, keep)
    values, field = numbers.values, plan.only[1] if plan.only else plan.picks[0].field
    if block.kind is None:
        settle_units(values, numbers.shown() & PERCENT > 0, field, table, overrides, block)
    closes = stamped_closes(stamps, times) if stamps and block.axis == "date" else None
    is_joined = block.is_intraday and not groups and len(plan.picks) > 1
    if stamps and is_joined and (daily := daily_columns(stamps, values, overrides.zone)):
        block.axis, (times, values) = "date", daily
        block.choices.append(Choice(Chose.EVE))
    block.ticks = block.is_intraday and role(field) not in ("adjusted", "close")
    block.named_by_file = not plan.keys and not plan.picks[0].name

    order = slice(None, None, -1 if newest_first(times[longest]) else 1)
    ordered: dict[Key, Rows] = {key: rows[order] for key, rows in groups.items()}
    _add_series(block, plan, ordered or {(): order}, Series(stem, times, values, closes=closes))
    if block.kind == "prices" and not values.all():
        blank_zeros(block)
    if stamps and stamps.offsets is None:
        keep_sundays(block)
    check_series(block, plan, overrides)
    return block


def _add_series(block: Block, plan: ColumnPlan, groups: dict[Key, Rows], whole: Series) -> None:
    """Takes each pick of each key from `whole`, which has a row of values for each column."""
    picks = [
        (pick, _name(pick, plan, whole.name), _where(plan, pick, block)) for pick in plan.picks
    ]
    labels, columns, times = [c.label for c in plan.keys[1:]], list(whole.values), whole.times[:0]
    for key, rows in groups.items():
        # Series that share one array of times are aligned at no cost.
        own = whole.times[rows]
        times = times if len(own) == len(times) and own.tobytes() == times.tobytes() else own
        closes = None if whole.closes is None else whole.closes[rows]
        tags, alias = (
            tuple(zip(labels, key[1:], strict=False)),
            key[-1] if key and plan.alias else "",
        )
        cells = iter([column[rows] for column in columns])
        for pick, name, where in picks:
            price = next(cells) if len(pick.columns) == 1 else _midpoint(cells, block.ticks)
            name = key[0] if key else name
            block.series.append(Series(name, times, price, where, tags, alias, closes))


def _name(pick: Pick, plan: ColumnPlan, stem: str) -> str:
    name = pick.name or (stem if len(plan.picks) == 1 else f"{stem}_{pick.columns[0].index}")
    return unicodedata.normalize("NFC", name)


def _groups(
    table: RawTable, plan: ColumnPlan, keep: Mask | None, values: Values
) -> dict[Key, Codes]:
    """The rows of each series of a long table, among those that are kept."""
    columns = table.fetch(*plan.keys, *plan.alias)
    groups = group_rows([column if keep is None else column.filter(keep) for column in columns])
    for rows in (rows for key, rows in groups.items() if not key[0]):
        if len(lost := rows[~np.isnan(values[0, rows])]):
            raise InputError(
                f"row {table.first_row + _row(keep, lost[0])} has a value but nothing in column "
                f"{plan.keys[0].label}; fill it in, or pass {option('ticker')}"
            )
    return {key: rows for key, rows in groups.items() if key[0]}


def _where(plan: ColumnPlan, pick: Pick, block: Block) -> str:
    """The columns of a pick in words, which are noted if they were chosen over others."""
    if plan.is_open:
        return ""
    labels = " and ".join(column.label for column in pick.columns)
    if len(pick.columns) == 2:
        block.choices.append(Choice(Chose.MIDPOINT, labels))
    else:
        is_shared = pick.field and len(pick.columns[0].names) > 1
        block.choices.append(Choice(Chose.COLUMN, quoted(pick.field) if is_shared else labels))
    return labels


def _midpoint(columns: Iterator[Values], are_ticks: bool) -> Values:
    """Of the next two. Among ticks, a blank side stands as it was. A quote of zero is none."""
    bid, ask = sides = next(columns), next(columns)
    is_quoted = ~(np.isnan(bid) & np.isnan(ask))
    if are_ticks:
        bid, ask = (pl.Series(side, nan_to_null=True).forward_fill().to_numpy() for side in sides)
    return np.where(is_quoted & (bid != 0) & (ask != 0), (bid + ask) / 2, np.nan)


def _keep_labels_apart(table: RawTable, plan: ColumnPlan, values: Values, block: Block) -> None:
    """Puts ranks in place of whole numbers that repeat, as labels do, and that doubles merged."""
    for place in np.flatnonzero((np.abs(values[:, :100]) > 2.0**53).any(axis=1)):
        cells = table.fetch(plan.values[place])[0].cast(pl.String).str.strip_chars()
        labels = cells.cast(pl.Int128, strict=False)
        known, distinct = values[place][~np.isnan(values[place])], labels.drop_nulls().n_unique()
        if labels.count() == len(known) and len(np.unique(known)) < distinct <= len(known) // 4:
            values[place] = (labels.rank("dense").cast(pl.Float64) - 1).to_numpy()
            block.choices.append(Choice(Chose.LABELS))


def _numeric_picks(
    table: RawTable, plan: ColumnPlan, numbers: Numbers, block: Block
) -> tuple[ColumnPlan, Numbers]:
    """Drops the columns of a wide table that hold no numbers, or codes a frame's labels."""
    values, columns = numbers.values, plan.values
    wordy = np.array([column.kind == WORD for column in columns])
    if not wordy.any() and (table.in_memory or not np.isnan(values[:, [0, -1]]).all(axis=1).any()):
        return plan, numbers
    counts = values.shape[1] - np.isnan(values).sum(axis=1)
    damaged = np.count_nonzero(numbers.marks & UNREAD, axis=1)
    # A column with cells that cannot be read is kept, so that they are reported.
    numeric = counts > np.where(wordy, np.maximum(damaged, values.shape[1] // 20), -damaged)
    if table.in_memory:
        numeric |= ~wordy
        flags = not numeric.any() and set(map(str.lower, columns[0].cells)) <= {"true", "false"}
        are_labels = (flags or not plan.time.columns) and not np.nansum(values[numeric] % 1)
        if are_labels and not numeric.all():
            for place in np.flatnonzero(~numeric):
                texts = table.ready[columns[place]].cast(pl.String)
                values[place] = (texts.rank("dense").cast(pl.Float64) - 1).to_numpy()
            block.kind = "symbols"
            block.choices.append(Choice(Chose.LABELS))
            return plan, Numbers(values, np.zeros_like(numbers.marks))
    if numeric.all():
        return plan, numbers
    if not numeric.any():
        labels = some([column.label for column in columns])
        raise NotPrices(f"no numeric column was found: {labels} holds no numbers")
    if dropped := [pick.columns[0].label for pick in compress(plan.picks, ~numeric) if pick.name]:
        block.choices.append(Choice(Chose.NO_NUMBERS, some(dropped)))
    return replace(plan, picks=list(compress(plan.picks, numeric))), numbers.part(numeric)


def _row(keep: Mask | None, place: int) -> int:
    """Where in the table a row that was kept stands."""
    return int(place if keep is None else np.flatnonzero(keep)[place])


def _check_cells(table: RawTable, plan: ColumnPlan, numbers: Numbers, keep: Mask | None) -> None:
    if numbers.marks.max() >= UNREAD:
        place, row = map(int, np.argwhere(numbers.marks & UNREAD)[0])
        column, row = plan.values[place], _row(keep, row)
        raise InputError(
            f"row {table.first_row + row}: cannot read {quoted(table.fetch(column)[0][row])} in "
            f"column {column.label} as a number; correct or empty it, or pass "
            f"{option('decimal')} or {option('encoding')}"
        )
