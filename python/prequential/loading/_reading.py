"""Carries out a plan, from a table's columns to a block of series, and checks what comes of it."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from .._text import some
from ..errors import InputError
from ._axis import daily_columns, settle_axis, stamped_closes
from ._cells import WORD
from ._choices import Choice, Chose
from ._keys import is_named
from ._layout import Pick, Plan
from ._long import key_codes, row_numbers, split_rows
from ._numbers import PERCENT, UNREAD, Numbers, crosses_a_thousand, read_numbers, settle_marks
from ._rows import data_rows
from ._table import Block, Codes, Mask, NotPrices, Options, Series, Table, Values, quoted
from ._units import settle_units
from ._verifying import check_series, confirm_picks
from ._words import role
from ._zones import newest_first

_EVERY = slice(None)
_FLAGS = {"true", "false"}


def read_block(table: Table, plan: Plan, options: Options, source: str, stem: str) -> Block:
    """The series that `plan` picks from `table`. `stem` names those that the table does not."""
    block = _read(table, plan, options, Block(source, [], "row", False, list(plan.choices)), stem)
    if table.mark is None and any(crosses_a_thousand(each.values) for each in block.series):
        mark = "." if Choice(Chose.DECIMAL_COMMA) in block.choices else ","
        plan = plan._replace(choices=(*plan.choices, Choice(Chose.THOUSANDS)))
        table, options = replace(table, mark=mark, ready={}), options._replace(decimal=mark)
        return read_block(table, plan, options, source, stem)
    are_patchy = (_count(each) < 0.9 * len(each.values) for each in block.series)
    if any(pick.spare for pick in plan.picks) and any(are_patchy):
        spares = plan._replace(picks=[pick.spare or pick for pick in plan.picks])
        with suppress(NotPrices):
            block = _fuller(block, read_block(table, spares, options, source, stem))
    if not table.in_memory and all(np.isnan(np.fmin.reduce(e.values)) for e in block.series):
        label = table.label(plan.values[0])
        raise NotPrices(f"no numeric column was found: {label} holds no numbers")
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


def _read(table: Table, plan: Plan, options: Options, block: Block, stem: str) -> Block:
    if not plan.picks:
        raise NotPrices("no numeric column was found")
    choices = block.choices
    numbers = read_numbers(table, plan.labels, plan.values)
    if not numbers.values.size:
        raise NotPrices("there are no rows of data")
    if plan.is_open:
        plan, numbers = _numeric_picks(table, plan, numbers, block)
    stamps = plan.time.read(table, options.date_order) if plan.time.indices else None
    keep = data_rows(table, plan, stamps, numbers.values, choices)
    codes, keys = None, list[tuple[str, ...]]()
    if plan.keys:
        codes, keys, keep = key_codes(table, plan, keep, numbers.values)
    if keep is not None:
        if not keep.any():
            raise NotPrices("there are no rows of data")
        numbers = numbers.part(_EVERY, keep)
        stamps = stamps and stamps.part(keep)
    settle_marks(numbers, table, options.decimal, choices)
    table.fetched.clear()

    if stamps is None:
        times = np.arange(numbers.values.shape[1]) if codes is None else row_numbers(codes, keys)
        choices.append(Choice(Chose.ROW_ORDER))
    else:
        is_snapshot = any(is_named(table, i, ("snappedat",)) for i in plan.time.dates)
        block.axis, times, more = settle_axis(stamps, codes, options.zone, is_snapshot=is_snapshot)
        choices += (*stamps.choices, *more)
    if block.kind is None:
        read = plan.values
        plan = confirm_picks(table, plan, options, numbers.values, times, codes, block)
        if plan.values != read:
            numbers = numbers.part(list(map(read.index, plan.values)), _EVERY)
    _check_cells(table, plan, numbers, keep)
    values = numbers.values
    closes = stamped_closes(stamps, times) if stamps and block.axis == "date" else None
    is_joined = block.axis in ("utc", "naive") and codes is None and len(plan.picks) > 1
    if stamps and is_joined and (daily := daily_columns(stamps, values, options.zone)):
        block.axis, (times, values) = "date", daily
        choices.append(Choice(Chose.EVE))
    field = plan.only[1] if plan.only else plan.picks[0].field
    if block.kind is None:
        settle_units(values, numbers.marked(PERCENT), field, table, options, block)
    block.ticks = block.axis in ("utc", "naive") and role(field) not in ("adjusted", "close")
    block.named_by_file = not plan.keys and plan.picks[0].name is None

    order = slice(None, None, -1 if newest_first(times, codes) else 1)
    times, closes = times[order], None if closes is None else closes[order]
    if codes is None:
        rows = iter(values[:, order])
        for pick in plan.picks:
            name = pick.name or (stem if len(plan.picks) == 1 else f"{stem}_{pick.columns[0]}")
            own, where = _price(pick, rows, block), _where(table, plan, pick, block)
            name = unicodedata.normalize("NFC", name)
            block.series.append(Series(name, times, own, where, closes=closes))
    else:
        columns = [times, *values[:, order]] + ([] if closes is None else [closes])
        _add_long(table, plan, block, keys, split_rows(codes[order], len(keys), columns))
    check_series(block, plan, options)
    return block


def _where(table: Table, plan: Plan, pick: Pick, block: Block) -> str:
    """The columns of a pick in words, which are noted if they were chosen over others."""
    if plan.is_open:
        return ""
    labels = " and ".join(map(table.label, pick.columns))
    if len(pick.columns) == 2:
        block.choices.append(Choice(Chose.MIDPOINT, labels))
    else:
        is_shared = pick.field and len(table.header) > 1
        block.choices.append(Choice(Chose.COLUMN, quoted(pick.field) if is_shared else labels))
    return labels


def _add_long(
    table: Table, plan: Plan, block: Block, keys: list[tuple[str, ...]], columns: list[list[Codes]]
) -> None:
    pick = plan.picks[0]
    where, labels = _where(table, plan, pick, block), list(map(table.label, plan.keys[1:]))
    for (name, *cells), rest in zip(keys, map(iter, zip(*columns, strict=True)), strict=True):
        times, values, closes = next(rest), _price(pick, rest, block), next(rest, None)
        own, alias = tuple(zip(labels, cells, strict=False)), cells[-1] if plan.alias else ""
        block.series.append(Series(name, times, values, where, own, alias, closes))


def _price(pick: Pick, columns: Iterator[Values], block: Block) -> Values:
    """The next of `columns`, or the midpoint of the next two.

    Among ticks, a blank side stands as it was. A quote of zero means that there is none.
    """
    if len(pick.columns) == 1:
        return next(columns)
    bid, ask = next(columns), next(columns)
    is_quoted = ~(np.isnan(bid) & np.isnan(ask))
    if block.ticks:
        bid, ask = (
            pl.Series(side, nan_to_null=True).forward_fill().to_numpy() for side in (bid, ask)
        )
    return np.where(is_quoted & (bid != 0) & (ask != 0), (bid + ask) / 2, np.nan)


def _numeric_picks(
    table: Table, plan: Plan, numbers: Numbers, block: Block
) -> tuple[Plan, Numbers]:
    """Drops the columns of a wide table that hold no numbers, or codes a frame's labels."""
    values = numbers.values
    wordy = np.array([table.kinds[index] == WORD for index in plan.values])
    if not wordy.any() and (table.in_memory or not np.isnan(values[:, [0, -1]]).all(axis=1).any()):
        return plan, numbers
    counts = values.shape[1] - np.isnan(values).sum(axis=1)
    damaged = numbers.marked(UNREAD).sum(axis=1)
    # A column with cells that cannot be read is kept, so that they are reported.
    numeric = np.where(
        wordy, counts > np.maximum(damaged, values.shape[1] // 20), counts + damaged > 0
    )
    if table.in_memory:
        labels, numeric = wordy & ~numeric, numeric | ~wordy
        flags = labels.all() and {c.lower() for c in table.cells(plan.values[0])} <= _FLAGS
        if labels.any() and (flags or not plan.time.indices) and not np.nansum(values[numeric] % 1):
            for place in np.flatnonzero(labels):
                column = table.columns(plan.picks[place].columns)[0].cast(pl.String)
                values[place] = (column.rank("dense").cast(pl.Float64) - 1).to_numpy()
            block.kind = "symbols"
            block.choices.append(Choice(Chose.LABELS))
            return plan, Numbers(values, None)
    if numeric.all():
        return plan, numbers
    dropped = [
        table.label(pick.columns[0])
        for pick, kept in zip(plan.picks, numeric, strict=True)
        if not kept and (pick.name or not numeric.any())
    ]
    if not numeric.any():
        raise NotPrices(f"no numeric column was found: {some(dropped)} holds no numbers")
    block.choices += [Choice(Chose.NO_NUMBERS, some(dropped))] * bool(dropped)
    kept = np.flatnonzero(numeric).tolist()
    return plan._replace(picks=[plan.picks[place] for place in kept]), numbers.part(kept, _EVERY)


def _check_cells(table: Table, plan: Plan, numbers: Numbers, keep: Mask | None) -> None:
    if (unread := numbers.marked(UNREAD)).any():
        place, row = map(int, np.argwhere(unread)[0])
        index, row = plan.values[place], row if keep is None else int(np.flatnonzero(keep)[row])
        raise InputError(
            f"row {table.first_row + row}: cannot read {quoted(table.columns([index])[0][row])} in "
            f"column {table.label(index)} as a number; correct or empty it, or pass decimal= or "
            "encoding="
        )
