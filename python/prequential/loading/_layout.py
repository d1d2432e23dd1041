"""Which columns of a table are the series, going by their names, and what they are called."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from .._text import some
from ._cells import DATE, EMPTY, NUMBER, WORD
from ._choices import Choice, Chose
from ._keys import find_qualifiers, find_ticker, is_named
from ._labels import fields_and_owners
from ._table import NotPrices, Options, Table, grouped, quoted
from ._time_column import Roles, TimeColumns, counts_rows, find_time, first_numbers, may_be_times
from ._words import (
    FIELDS,
    PRICES,
    TIMES,
    VALUES,
    letters,
    meaning,
    preference,
    role,
    spell_out,
    split_field,
)


class Pick(NamedTuple):
    """One series: a column, or the mean of a bid and an ask. With no name, the file names it.

    `spare` is the next best field, for series in which this one is often blank.
    """

    name: str | None
    columns: tuple[int, ...]
    field: str = ""
    spare: Pick | None = None


class Plan(NamedTuple):
    """How to read a table.

    Attributes:
        keys: The column of tickers, then those such as the exchange that may part its series.
        alias: The column of tickers, where the first key is a permanent number.
        only: In a table with a row per field, the column of fields and the one to keep.
        is_open: Whether the picks are simply every column, so that the values must confirm them.
        named: The pick to make if the values show that they are all fields of one instrument.
    """

    time: TimeColumns
    picks: list[Pick]
    keys: tuple[int, ...] = ()
    alias: tuple[int, ...] = ()
    only: tuple[int, str] | None = None
    is_open: bool = False
    named: Pick | None = None
    choices: tuple[Choice, ...] = ()

    @property
    def labels(self) -> list[int]:
        return sorted({*self.time.indices, *self.keys, *self.alias, *(self.only or ())[:1]})

    @property
    def values(self) -> list[int]:
        return [index for pick in self.picks for index in pick.columns]


def make_plans(table: Table, options: Options) -> list[Plan]:
    """One plan, or one for each table where several stand side by side with their own dates."""
    if not (width := len(table.kinds)):
        raise NotPrices("no numeric column was found: there are no columns")
    header = list(map(spell_out, table.header))
    roles = [{found for row in header if (found := role(row[i]))} for i in range(width)]
    dated = [index for index, kind in enumerate(table.kinds) if kind == DATE]
    spans = [range(start, end) for start, end in zip(dated, [*dated[1:], width], strict=False)]
    if len(dated) > 1 and options.time is None and _side_by_side(table, spans):
        return [_plan(table, roles, TimeColumns((s.start,)), s, options, s.start) for s in spans]
    time = TimeColumns()
    if options.time != "none":
        time = find_time(table, roles, _locate(table, options.time, "time"))
    return [_plan(table, roles, time, range(width), options, None)]


def _side_by_side(table: Table, spans: list[range]) -> bool:
    valued = all(NUMBER in table.kinds[span.start : span.stop] for span in spans)
    names = {letters(row[span.start]) for span in spans for row in table.header[-1:]}
    return valued and (len(names) == 1 or len(set(map(len, spans))) == 1)


def _matches(cell: str, wanted: str | int) -> bool:
    return cell.strip("<> ").casefold() == str(wanted).strip("<> ").casefold()


def _locate(table: Table, wanted: str | int | None, keyword: str) -> int | None:
    """The column that an override names, or counts from 0."""
    if wanted is None:
        return None
    width = len(table.kinds)
    for same in (str.__eq__, _matches) if isinstance(wanted, str) else ():
        for index in range(width):
            if any(same(row[index], str(wanted)) for row in table.header):
                return index
    if str(wanted).isdecimal() and int(wanted) < width:
        return int(wanted)
    columns = some([table.label(index) for index in range(width)], 12)
    raise NotPrices(f"{keyword}={quoted(wanted)} names no column; the columns are {columns}")


def _plan(
    table: Table, roles: Roles, time: TimeColumns, span: range, options: Options, corner: int | None
) -> Plan:
    rest = [index for index in span if index not in time.indices]
    plan = _keyed(table, roles, Plan(time, []), rest, options)
    rest = [i for i in rest if i not in plan.keys and not _is_bookkeeping(table, roles, time, i)]
    # A column that is named as prices but whose digits are not numbers is an error.
    numeric = [
        i
        for i in rest
        if table.kinds[i] in (NUMBER, EMPTY)
        or (roles[i].intersection(PRICES) and re.search(r"\d", "".join(table.cells(i))))
    ]
    if corner is None and (options.time is not None or table.kinds.count(DATE) > 1):
        shown = (Choice(Chose.TIME_COLUMN, table.label(index)) for index in time.dates)
        plan = plan._replace(choices=(*plan.choices, *shown))

    fields, owners = fields_and_owners(table, rest, numeric, corner)
    owners = {} if plan.keys else owners
    if options.column is not None:
        return plan._replace(picks=_chosen_picks(table, options.column, fields, owners))
    if options.layout != "wide" and (picks := _owned_picks(fields, owners, numeric)):
        return plan._replace(picks=picks)
    best = None if options.layout == "wide" or owners else _best(fields, numeric)
    if best and not plan.keys:
        twins = [i for i in numeric if meaning(fields[i]) == meaning(best.field)]
        if len(twins) > 1 and len(best.columns) == 1:  # "Price (gold)" and "Price (oil)".
            return plan._replace(picks=[Pick(fields[i], (i,), fields[i]) for i in twins])
    if best and (plan.keys or _are_fields(table, fields, numeric, best)):
        return plan._replace(picks=[best])
    aside = [] if options.layout == "wide" else _not_prices(table, fields, numeric)
    if plan.keys:
        unknown = [i for i in numeric if not roles[i] and table.kinds[i] == NUMBER]
        rest = unknown if len(unknown) == 1 else numeric
    elif time.indices and aside:
        labels = some([table.label(index) for index in aside])
        if set(aside) >= set(numeric):
            raise NotPrices(f"no numeric column holds prices; pass column= to read {labels}")
        rest = [index for index in rest if index not in aside]
        plan = plan._replace(choices=(*plan.choices, Choice(Chose.NOT_PRICES, labels)))
    names = (" ".join(dict.fromkeys(filter(None, (owners.get(i), fields[i])))) for i in rest)
    picks = [Pick(name or None, (index,)) for index, name in zip(rest, names, strict=True)]
    return plan._replace(picks=picks, is_open=True, named=best)


def _keyed(table: Table, roles: Roles, plan: Plan, rest: list[int], options: Options) -> Plan:
    """`plan` with the columns that say whose each row is, if the table is long."""
    if options.ticker is None and options.layout != "wide":
        ticker = find_ticker(table, roles, plan.time, rest)
    else:
        ticker = None if options.ticker == "none" else _locate(table, options.ticker, "ticker")
    if ticker is None:
        return plan
    keys = (ticker, *find_qualifiers(table, roles, rest, ticker, options))
    plan = plan._replace(keys=tuple(dict.fromkeys(keys)))
    choices = [Choice(Chose.TICKER_COLUMN, table.label(ticker))]
    if options.ticker is None and is_named(table, ticker, ("permno", "lpermno")):
        alias = [i for i in rest if is_named(table, i, ("ticker", "symbol", "tic"))]
        plan = plan._replace(alias=tuple(alias[:1]))
    for index in (i for i in rest if table.kinds[i] == WORD and i not in keys):
        if all(role(cell) in FIELDS for cell in table.cells(index)):
            names = table.columns([index])[0].drop_nulls().unique().cast(pl.String)
            if prices := [name for name in names if role(name) in PRICES]:
                plan = plan._replace(only=(index, field := min(prices, key=preference)))
                choices.append(Choice(Chose.FIELD_ROWS, quoted(field)))
    return plan._replace(choices=tuple(choices))


def _chosen_picks(
    table: Table, wanted: str | int, fields: dict[int, str], owners: dict[int, str]
) -> list[Pick]:
    """The columns that the caller names: one, or one field of every instrument."""
    chosen = [index for index, field in fields.items() if _matches(field, wanted)]
    if isinstance(wanted, int) or not chosen:
        chosen = [index for index in [_locate(table, wanted, "column")] if index in fields]
    return [
        Pick(owners.get(i) or (None if role(fields[i]) else fields[i] or None), (i,), fields[i])
        for i in chosen
    ]


def _is_bookkeeping(table: Table, roles: Roles, time: TimeColumns, index: int) -> bool:
    """Whether a column is a saved index, or spells the time once more."""
    kind = table.kinds[index]
    if index < table.index_columns or kind not in (NUMBER, EMPTY, WORD):
        return True
    name = "".join([row[index] for row in table.header])
    if name.startswith(("Unnamed:", "__index_level_")) or (
        table.header and kind == EMPTY and not name
    ):
        return True
    if index < 2 and not name and table.header:
        return counts_rows(table, index) or (index == 0 and any(table.header[0]))
    if roles[index] and roles[index] & {*TIMES, "year", "month", "day"} and time.indices:
        numbers = first_numbers(table, index)
        # DAY, DT and TS are also tickers.
        is_whole = bool(numbers) and not any(number % 1 for number in numbers[:20])
        return kind == WORD or (is_whole and may_be_times(table, index))
    is_first = index == 0 and bool(time.indices)
    return (
        index < 2
        and bool(roles[index] & {"step", "name"} or is_first)
        and counts_rows(table, index)
    )


def _owned_picks(fields: dict[int, str], owners: dict[int, str], numeric: list[int]) -> list[Pick]:
    """The best field of each instrument that the header names."""
    groups = grouped(numeric if owners else (), owners.__getitem__)
    picks = (
        _best(fields, own, owner)
        or (Pick(owner, (own[0],), fields[own[0]]) if len(own) == 1 else None)
        for owner, own in groups.items()
    )
    return [pick for pick in picks if pick]


def _best(fields: dict[int, str], columns: list[int], name: str | None = None) -> Pick | None:
    """The column that best stands for one instrument, or its bid and ask."""
    ranked = [index for index in columns if role(fields[index]) in VALUES]
    if not ranked:
        return None
    ranked.sort(key=lambda index: preference(fields[index]))
    found = [role(fields[index]) for index in ranked]
    # Beside an order book's "action", the price is that of one order.
    is_book = "action" in map(letters, fields.values()) and found[0] == "price"
    if "bid" in found and "ask" in found and (found[0] == "bid" or is_book):
        sides = ranked[found.index("bid")], ranked[found.index("ask")]
        return Pick(name, sides, fields[sides[0]])
    prices = [i for i in ranked[1:] if role(fields[i]) in (*PRICES, "bid", "ask")]
    return Pick(name, (ranked[0],), fields[ranked[0]], _best(fields, prices, name))


def _are_fields(table: Table, fields: dict[int, str], numeric: list[int], best: Pick) -> bool:
    """Whether the names leave no doubt that the columns describe one instrument, and not many."""
    known = {i: found for i in numeric if (found := role(fields[i])) in FIELDS}
    spelt_out = {known[i] for i in known if len(fields[i]) > 4 or not fields[i].isupper()}
    found = role(best.field)
    if found in ("adjusted", "close") or len(numeric) == 1 or len(best.columns) == 2:
        return found in spelt_out or len(numeric) < 30
    if found == "value" or (len(numeric) >= 30 and found not in spelt_out):
        return "volume" in spelt_out
    # OPEN, LOW and PX are also tickers, whose prices are then far apart.
    sides = [i for i, side in known.items() if side in ("open", "high", "low") or i in best.columns]
    levels = [np.median(numbers) for i in sides if (numbers := first_numbers(table, i))]
    if found not in spelt_out and levels and max(levels) > 1.2 * min(levels):
        return False
    is_ample = 2 * len(known) >= len(numeric) or "volume" in spelt_out or len(sides) > 2
    return len(known) == len(numeric) or (len(known) > 1 and bool(spelt_out) and is_ample)


def _not_prices(table: Table, fields: dict[int, str], numeric: list[int]) -> list[int]:
    """The volumes and the like in a wide table."""
    aside = [i for i in numeric if role(fields[i]) in ("volume", "other")]
    # Beside other series, a short word such as "Size" or "VOL" may well name one more.
    if any(table.kinds[i] == NUMBER for i in numeric if i not in aside):
        aside = [i for i in aside if len(fields[i]) > 6 or role(fields[i]) == "volume"]
    known = set(fields.values())
    parts = {i: found for i in numeric if (found := split_field(fields[i])) and found[0] in known}
    return aside + [index for index, (_, field) in parts.items() if role(field) == "volume"]
