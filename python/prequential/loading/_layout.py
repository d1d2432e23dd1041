"""Which columns of a table are the series, and what they are called."""

from __future__ import annotations

import re
from typing import NamedTuple

import polars as pl

from .._text import some
from ..errors import InputError
from ._cells import DATE, EMPTY, NUMBER, WORD
from ._keys import find_qualifiers, find_ticker
from ._labels import fields_and_owners
from ._shapes import by_shape
from ._table import NotPrices, Options, Table, quoted
from ._time_column import (
    TimeColumns,
    counts_rows,
    find_time,
    first_cells,
    first_numbers,
    may_be_times,
    roles_of,
)
from ._words import FIELDS, PRICES, TIMES, VALUES, letters, meaning, role, split_field


class Pick(NamedTuple):
    """One series: a column, or the mean of a bid and an ask. With no name, the file names it."""

    name: str | None
    columns: tuple[int, ...]
    field: str = ""


class Plan(NamedTuple):
    """How to read a table. In a `wide` plan, picks that turn out to hold no numbers are dropped.

    `qualifiers` are columns, such as the exchange, that may tell apart series of one `ticker`.
    """

    time: TimeColumns
    picks: list[Pick]
    ticker: int | None = None
    only: tuple[int, str] | None = None
    wide: bool = False
    notes: tuple[str, ...] = ()
    qualifiers: tuple[int, ...] = ()

    @property
    def columns(self) -> list[int]:
        keys = (self.ticker, self.only[0] if self.only else None, *self.qualifiers)
        values = (index for pick in self.picks for index in pick.columns)
        return sorted({*self.time.indices, *values, *(key for key in keys if key is not None)})


def make_plans(table: Table, options: Options) -> list[Plan]:
    """One plan, or one for each table where several stand side by side with their own dates."""
    width = len(table.kinds)
    roles = [roles_of(table, index) for index in range(width)]
    dated = [index for index, kind in enumerate(table.kinds) if kind == DATE]
    if len(dated) > 1 and options.time is None and _side_by_side(table, dated, roles):
        return [
            _plan(table, roles, TimeColumns((start,)), range(start, end), options, start)
            for start, end in zip(dated, [*dated[1:], width], strict=True)
        ]
    if options.time == "none":
        time = TimeColumns()
    else:
        time = find_time(table, roles, _locate(table, options.time, "time"))
    return [_plan(table, roles, time, range(width), options, None)]


def _side_by_side(table: Table, dated: list[int], roles: list[set[str]]) -> bool:
    ends = [*dated[1:], len(roles)]
    valued = all(NUMBER in table.kinds[a:b] for a, b in zip(dated, ends, strict=True))
    alike = len({letters(table.header[-1][index]) for index in dated}) == 1 if table.header else 0
    return valued and (bool(alike) or len({b - a for a, b in zip(dated, ends, strict=True)}) == 1)


def _matches(cell: str, wanted: str | int) -> bool:
    return cell.strip("<> ").casefold() == str(wanted).strip("<> ").casefold()


def _locate(table: Table, wanted: str | int | None, keyword: str) -> int | None:
    """The column that an override names, or counts from 0."""
    if wanted is None:
        return None
    width = len(table.kinds)
    if isinstance(wanted, str):
        for same in (str.__eq__, _matches):
            for index in range(width):
                if any(same(row[index], wanted) for row in table.header):
                    return index
    if str(wanted).isdecimal() and int(wanted) < width:
        return int(wanted)
    columns = some([table.label(index) for index in range(width)], 12)
    raise NotPrices(f"{keyword}={quoted(wanted)} names no column; the columns are {columns}")


def _plan(
    table: Table,
    roles: list[set[str]],
    time: TimeColumns,
    span: range,
    options: Options,
    corner: int | None,
) -> Plan:
    rest = [index for index in span if index not in time.indices]
    ticker = _locate(table, options.ticker, "ticker")
    if ticker is None and options.layout != "wide":
        ticker = find_ticker(table, roles, time, rest)
    qualifiers = () if ticker is None else find_qualifiers(table, roles, rest, ticker, options)
    rest = [i for i in rest if i != ticker and i not in qualifiers]
    rest = [i for i in rest if not _is_bookkeeping(table, roles, time, i)]
    numeric = [
        i for i in rest if table.kinds[i] in (NUMBER, EMPTY) or _is_garbled(table, roles[i], i)
    ]
    notes = [f"Series are named by column {table.label(ticker)}."] if ticker is not None else []
    if options.time is not None or sum(kind == DATE for kind in table.kinds[span.start :]) > 1:
        notes += [f"Times are from column {table.label(i)}." for i in time.dates if corner is None]

    fields, owners = fields_and_owners(table, rest, numeric, corner)
    picks = None
    if options.column is not None:
        picks = _chosen_picks(table, options.column, fields, owners)
    elif options.layout != "wide":
        picks = _pick_fields(table, fields, owners, numeric, long=ticker is not None)
        if picks is None and time.dates and not table.in_memory and not any(owners.values()):
            shaped = by_shape(table, time, numeric, options)
            if shaped is not None:
                picks = [Pick(None, shaped[0], "close" if shaped[2] else "price")]
                return Plan(time, picks, ticker, notes=(*notes, shaped[1]), qualifiers=qualifiers)
    if picks is None and ticker is not None:
        unknown = [i for i in numeric if not roles[i] and table.kinds[i] == NUMBER]
        if len(unknown or numeric) != 1:
            raise (InputError if numeric and time.dates else NotPrices)(
                f"no numeric column is plainly the price of each {table.label(ticker)}; pass "
                f"column= with one of {some([table.label(i) for i in numeric or rest], 12)}"
            )
        picks = [Pick(None, ((unknown or numeric)[0],), fields[(unknown or numeric)[0]])]
    if picks is None:
        return _wide_plan(table, time, rest, fields, owners, options)
    only = _field_rows(table, rest) if ticker is not None else None
    if only is not None:
        notes.append(f"Used the rows where {table.label(only[0])} is {quoted(only[1])}.")
    notes += dict.fromkeys(_choice_note(table, pick, fields) for pick in picks)
    return Plan(time, picks, ticker, only, notes=tuple(notes), qualifiers=qualifiers)


def _is_garbled(table: Table, roles: set[str], index: int) -> bool:
    """Whether a column is named as prices but its digits are not numbers, which is an error."""
    return bool(roles.intersection(PRICES) and re.search(r"\d", "".join(table.sample[index])))


def _chosen_picks(
    table: Table, wanted: str | int, fields: dict[int, str], owners: dict[int, str]
) -> list[Pick]:
    """The columns that the caller names: one, or one field of every instrument."""
    chosen = [index for index, field in fields.items() if _matches(field, wanted)]
    if isinstance(wanted, int) or not chosen:
        located = _locate(table, wanted, "column")
        chosen = [index for index in fields if index == located]
    return [
        Pick(owners.get(i) or (None if role(fields[i]) else fields[i] or None), (i,), fields[i])
        for i in chosen
    ]


def _choice_note(table: Table, pick: Pick, fields: dict[int, str]) -> str:
    labels = [quoted(fields[i]) if fields.get(i) else table.label(i) for i in pick.columns]
    if len(labels) == 2:
        return f"Used the midpoint of columns {labels[0]} and {labels[1]}."
    return f"Used column {labels[0]}."


def _is_bookkeeping(table: Table, roles: list[set[str]], time: TimeColumns, index: int) -> bool:
    """Whether a column is a saved index, or spells the time once more."""
    if index < table.index_columns:
        return True
    if table.kinds[index] not in (NUMBER, EMPTY, WORD):
        return True
    if not table.header or (table.in_memory and not time.indices):
        return False
    cells = [row[index] for row in table.header]
    if table.kinds[index] == EMPTY and not any(cells):
        return True
    if index < 2 and not any(cells):
        return counts_rows(table, index) or (index == 0 and any(table.header[0]))
    if any(cell.startswith(("Unnamed:", "__index_level_")) for cell in cells):
        return True
    if roles[index] & {*TIMES, "year", "month", "day"} and time.indices:
        # DAY, DT and TS are also tickers.
        if any("." in cell.rstrip("0")[:-1] for cell in first_cells(table, index)[:20]):
            return False
        is_word = table.kinds[index] == WORD
        return is_word or (bool(first_numbers(table, index)) and may_be_times(table, index))
    is_first = index == 0 and time.indices and not table.in_memory
    numbering = bool(roles[index] & {"step", "name"} or is_first)
    return index < 2 and numbering and counts_rows(table, index)


def _field_rows(table: Table, rest: list[int]) -> tuple[int, str] | None:
    """In a table with a row per field, the column of field names and the one to keep."""
    for index in rest:
        if table.kinds[index] == WORD and all(
            role(cell) in FIELDS for cell in first_cells(table, index)
        ):
            names = table.columns([index])[0].drop_nulls().unique().to_list()
            if prices := [name for name in names if role(name) in PRICES]:
                return index, min(prices, key=_preference)
    return None


def _preference(field: str) -> tuple[int, int]:
    found, rank = meaning(field)
    return VALUES.index(found), rank


def _pick_fields(
    table: Table, fields: dict[int, str], owners: dict[int, str], numeric: list[int], *, long: bool
) -> list[Pick] | None:
    """The best field of each instrument, or None if the columns are series rather than fields."""
    if owners:
        groups: dict[str, list[int]] = {}
        for index in numeric:
            groups.setdefault(owners[index], []).append(index)
        picks = []
        for owner, columns in groups.items():
            best = _best(table, fields, columns) or (tuple(columns) if len(columns) == 1 else ())
            if best:
                picks.append(Pick(owner, best, fields[best[0]]))
        return picks or None
    found = [role(fields[index]) for index in numeric]
    best = _best(table, fields, numeric)
    if not best:
        return None
    field = fields[best[0]]
    twins = [i for i in numeric if meaning(fields[i]) == meaning(field)]
    if len(twins) > 1 and len(best) == 1 and not long:  # "Price (gold)" and "Price (oil)".
        if len(twins) == len(numeric):
            return None
        return [Pick(fields[index], (index,), field) for index in twins]
    return [Pick(None, best, field)] if long or _are_fields(table, field, found) else None


def _are_fields(table: Table, best: str, found: list[str]) -> bool:
    """Whether numeric columns with the roles `found` describe one instrument, and not many."""
    if table.in_memory and not table.among_others:
        return {"high", "low"} <= set(found) and role(best) in PRICES and len(found) < 30
    may_be_ticker = best.isupper() and len(best) <= 4
    if may_be_ticker and len(found) >= 30:
        return False
    if role(best) in ("adjusted", "close") or "volume" in found or len(found) == 1:
        return True
    if {"open", "high", "low"} <= set(found):
        return True
    known = sum(name in FIELDS for name in found)
    return role(best) != "value" and 2 * known >= len(found) + may_be_ticker


def _best(table: Table, fields: dict[int, str], columns: list[int]) -> tuple[int, ...]:
    """The column that best stands for one instrument, or its bid and ask."""
    ranked = [index for index in columns if role(fields[index]) in VALUES]
    ranked.sort(key=lambda index: _preference(fields[index]))
    while len(ranked) > 1 and _is_blank(table, ranked[0]):
        del ranked[0]
    found = [role(fields[index]) for index in ranked]
    if found[:1] == ["bid"] and "ask" in found:
        return ranked[0], ranked[found.index("ask")]
    return tuple(ranked[:1])


def _is_blank(table: Table, index: int) -> bool:
    if table.kinds[index] != EMPTY and not table.typed:
        return False
    column = table.columns([index])[0]
    if column.dtype.is_numeric():
        return not column.cast(pl.Float64).is_not_nan().any()
    return not column.cast(pl.String).str.contains("[0-9]").any()


def _wide_plan(
    table: Table,
    time: TimeColumns,
    rest: list[int],
    fields: dict[int, str],
    owners: dict[int, str],
    options: Options,
) -> Plan:
    names = {i: " ".join(filter(None, dict.fromkeys((owners.get(i), fields[i])))) for i in rest}
    notes = []
    if not table.in_memory and options.layout != "wide":
        aside = [i for i in rest if role(fields[i]) in ("volume", "other")]
        # Beside other series, a short word such as "Size" or "VOL" may well name one more.
        if any(table.kinds[i] == NUMBER for i in rest if i not in aside):
            aside = [i for i in aside if len(fields[i]) > 6 or role(fields[i]) == "volume"]
        parts = {i: found for i in rest if (found := split_field(names[i]))}
        known = set(names.values())
        aside += [i for i, (of, field) in parts.items() if of in known and role(field) == "volume"]
        if aside and time.indices:
            rest = [index for index in rest if index not in aside]
            notes.append(f"Left out {some([table.label(i) for i in aside])}: not prices.")
            if not any(table.kinds[index] in (NUMBER, EMPTY) for index in rest):
                labels = some([table.label(index) for index in aside])
                raise NotPrices(f"no numeric column holds prices; pass column= to read {labels}")
    picks = [Pick(names[index] or None, (index,)) for index in rest]
    return Plan(time, picks, wide=True, notes=tuple(notes))
