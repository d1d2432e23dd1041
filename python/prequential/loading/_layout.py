"""Which columns of a table are the series, going by their names, and what they are called."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from .._spelling import option
from .._text import some
from ._cells import DATE, EMPTY, NUMBER, WORD
from ._choices import Choice, Chose
from ._keys import find_qualifiers, find_ticker
from ._labels import name_columns
from ._table import Column, NotPrices, Overrides, RawTable, grouped, quoted
from ._time_column import TimeColumns, find_time, may_be_times
from ._words import FIELDS, PRICES, TIMES, VALUES, letters, meaning, preference, role, split_field


class Pick(NamedTuple):
    """One series: a column, or the mean of a bid and an ask. With no name, the file names it.

    `spare` is the next best field, for series in which this one is often blank.
    """

    name: str
    columns: tuple[Column, ...]
    field: str = ""
    spare: Pick | None = None


@dataclass
class ColumnPlan:
    """How to read a table.

    Attributes:
        keys: The column of tickers, then those such as the exchange that may part its series.
        alias: The column of tickers, where the first key is a permanent number.
        only: In a table with a row per field, the column of fields and the one to keep.
        is_open: Whether the picks are simply every column, so that the values must confirm them.
        named: The pick to make if the values show that they are all fields of one instrument.
    """

    time: TimeColumns
    picks: list[Pick] = field(default_factory=list)
    keys: tuple[Column, ...] = ()
    alias: tuple[Column, ...] = ()
    only: tuple[Column, str] | None = None
    is_open: bool = False
    named: Pick | None = None
    choices: tuple[Choice, ...] = ()

    @property
    def labels(self) -> list[Column]:
        return [*dict.fromkeys(self.time.columns + self.keys + self.alias + (self.only or ())[:1])]

    @property
    def values(self) -> list[Column]:
        return [column for pick in self.picks for column in pick.columns]


def make_plans(table: RawTable, overrides: Overrides) -> list[ColumnPlan]:
    """One plan, or one for each table where several stand side by side with their own dates."""
    if not (columns := table.columns):
        raise NotPrices("no numeric column was found: there are no columns")
    dated = [column for column in columns if column.kind == DATE]
    spans = [columns[a:b] for a, b in pairwise([*(column.index for column in dated), None])]
    if len(dated) > 1 and overrides.time is None and _side_by_side(spans):
        return [_plan(table, ColumnPlan(TimeColumns((s[0],))), s, overrides, s[0]) for s in spans]
    plan = ColumnPlan(TimeColumns())
    if overrides.time != "none":
        plan.time = find_time(columns, _locate(table, overrides.time, "time"))
    if overrides.time is not None or len(dated) > 1:
        plan.choices = tuple(Choice(Chose.TIME_COLUMN, column.label) for column in plan.time.dates)
    return [_plan(table, plan, columns, overrides, None)]


def _side_by_side(spans: list[list[Column]]) -> bool:
    valued = all(any(column.kind == NUMBER for column in span) for span in spans)
    names = {letters(name) for span in spans for name in span[0].names[-1:]}
    return valued and (len(names) == 1 or len(set(map(len, spans))) == 1)


def _matches(cell: str, wanted: str | int) -> bool:
    return cell.strip("<> ").casefold() == str(wanted).strip("<> ").casefold()


def _locate(table: RawTable, wanted: str | int | None, keyword: str) -> Column | None:
    """The column that an override names, or counts from 0."""
    if wanted is None:
        return None
    alike = [c for c in table.columns if any(_matches(name, wanted) for name in c.names)]
    if alike and isinstance(wanted, str):
        return max(alike, key=lambda column: wanted in column.names)
    if str(wanted).isdecimal() and int(wanted) < len(table.columns):
        return table.columns[int(wanted)]
    labels = some([column.label for column in table.columns], 12)
    raise NotPrices(f"{option(keyword, wanted)} names no column; the columns are {labels}")


def _plan(
    table: RawTable,
    plan: ColumnPlan,
    span: list[Column],
    overrides: Overrides,
    corner: Column | None,
) -> ColumnPlan:
    times, is_wide = plan.time.columns, overrides.layout == "wide"
    rest = [column for column in span if column not in times]
    _find_keys(table, plan, rest, overrides)
    rest = [c for c in rest if c not in plan.keys and not _is_bookkeeping(c, table, bool(times))]
    # A column that is named as prices but whose digits are not numbers is an error.
    numeric = [
        c
        for c in rest
        if c.kind != WORD or (c.roles.intersection(PRICES) and re.search(r"\d", "".join(c.cells)))
    ]
    name_columns(table, rest, numeric, corner)
    for column in rest if plan.keys else ():
        column.owner = ""
    if overrides.column is not None:
        plan.picks = _chosen_picks(table, overrides.column, rest)
    elif not is_wide and any(column.owner for column in numeric):
        plan.picks = _owned_picks(numeric)
    elif not is_wide and (best := _best(numeric, rest)):
        plan.named, twins = best, [c for c in numeric if meaning(c.field) == meaning(best.field)]
        if len(twins) > 1 == len(best.columns) and not plan.keys:  # "Price (gold)", "Price (oil)".
            plan.picks = [Pick(column.field, (column,), column.field) for column in twins]
        elif plan.keys or _are_fields(numeric, best):
            plan.picks = [best]
    if plan.picks or overrides.column is not None:
        return plan
    if plan.keys:
        unknown = [c for c in numeric if not c.roles and c.kind == NUMBER]
        rest = unknown if len(unknown) == 1 else numeric
    elif times and not is_wide and (aside := _not_prices(rest, numeric)):
        labels = some([column.label for column in aside])
        if set(aside) >= set(numeric):
            raise NotPrices(
                f"no numeric column holds prices; pass {option('column')} to read {labels}"
            )
        rest = [column for column in rest if column not in aside]
        plan.choices += (Choice(Chose.NOT_PRICES, labels),)
    names = (c.field if c.owner == c.field else f"{c.owner} {c.field}".strip() for c in rest)
    plan.picks, plan.is_open = list(map(Pick, names, zip(rest))), True
    return plan


def _find_keys(table: RawTable, plan: ColumnPlan, rest: list[Column], overrides: Overrides) -> None:
    """Gives `plan` the columns that say whose each row is, if the table is long."""
    if overrides.ticker is None and overrides.layout != "wide":
        ticker = find_ticker(table, plan.time.columns, rest)
    else:
        ticker = None if overrides.ticker == "none" else _locate(table, overrides.ticker, "ticker")
    if ticker is None:
        return
    plan.keys = tuple(dict.fromkeys([ticker, *find_qualifiers(table, rest, ticker, overrides)]))
    plan.choices = (Choice(Chose.TICKER_COLUMN, ticker.label), *plan.choices)
    if overrides.ticker is None and ticker.is_named("permno", "lpermno"):
        plan.alias = tuple(c for c in rest if c.is_named("ticker", "symbol", "tic"))[:1]
    for column in (c for c in rest if c.kind == WORD and c not in plan.keys):
        if all(role(cell) in FIELDS for cell in column.cells):
            names = table.fetch(column)[0].drop_nulls().unique().cast(pl.String)
            if prices := [name for name in names if role(name) in PRICES]:
                plan.only = column, min(prices, key=preference)
                plan.choices += (Choice(Chose.FIELD_ROWS, quoted(plan.only[1])),)


def _chosen_picks(table: RawTable, wanted: str | int, rest: list[Column]) -> list[Pick]:
    """The columns that the caller names: one, or one field of every instrument."""
    chosen = [column for column in rest if _matches(column.field, wanted)]
    if isinstance(wanted, int) or not chosen:
        chosen = [c for c in [_locate(table, wanted, "column")] if c and c in rest]
    return [Pick(c.owner or ("" if role(c.field) else c.field), (c,), c.field) for c in chosen]


def _is_bookkeeping(column: Column, table: RawTable, has_time: bool) -> bool:
    """Whether a column is a saved index, or spells the time once more."""
    name, is_first = "".join(column.names), column.index == 0
    is_saved = column.is_index or name.startswith(("Unnamed:", "__index_level_"))
    if is_saved or column.kind not in (NUMBER, EMPTY, WORD):
        return True
    is_nameless = bool(column.names) and not name
    if is_nameless and (column.kind == EMPTY or (is_first and any(table.header[0]))):
        return True
    if has_time and column.roles and column.roles & {*TIMES, "year", "month", "day"}:
        # DAY, DT and TS are also tickers.
        is_whole = bool(column.numbers) and not any(number % 1 for number in column.numbers[:20])
        return column.kind == WORD or (is_whole and may_be_times(column))
    may_count = is_nameless or column.roles & {"step", "name"} or (is_first and has_time)
    numbers = column.numbers if column.index < 2 and may_count else []
    return len(numbers) > 2 and all(b - a == 1 for a, b in pairwise(numbers))


def _owned_picks(numeric: list[Column]) -> list[Pick]:
    """The best field of each instrument that the header names."""
    return [
        best or Pick(owner, (own[0],), own[0].field)
        for owner, own in grouped(numeric, lambda column: column.owner).items()
        if (best := _best(own, own, owner)) or len(own) == 1
    ]


def _best(columns: list[Column], beside: list[Column], name: str = "") -> Pick | None:
    """The column that best stands for one instrument, or its bid and ask."""
    ranked = sorted(
        (c for c in columns if role(c.field) in VALUES), key=lambda c: preference(c.field)
    )
    if not (found := [role(column.field) for column in ranked]):
        return None
    # Beside an order book's "action", the price is that of one order.
    is_book = found[0] == "price" and any(letters(c.field) == "action" for c in beside)
    if "bid" in found and "ask" in found and (found[0] == "bid" or is_book):
        sides = ranked[found.index("bid")], ranked[found.index("ask")]
        return Pick(name, sides, sides[0].field)
    prices = [c for c in ranked[1:] if role(c.field) in (*PRICES, "bid", "ask")]
    return Pick(name, (ranked[0],), ranked[0].field, _best(prices, beside, name))


def _are_fields(numeric: list[Column], best: Pick) -> bool:
    """Whether the names leave no doubt that the columns describe one instrument, and not many."""
    known = {c: found for c in numeric if (found := role(c.field)) in FIELDS}
    spelt_out = {known[c] for c in known if len(c.field) > 4 or not c.field.isupper()}
    found = role(best.field)
    if found in ("adjusted", "close") or len(numeric) == 1 or len(best.columns) == 2:
        return found in spelt_out or len(numeric) < 30
    if found == "value" or (len(numeric) >= 30 and found not in spelt_out):
        return "volume" in spelt_out
    # OPEN, LOW and PX are also tickers, whose prices are then far apart.
    sides = [c for c, side in known.items() if side in ("open", "high", "low") or c in best.columns]
    levels = [np.median(column.numbers) for column in sides if column.numbers]
    if found not in spelt_out and levels and max(levels) > 1.2 * min(levels):
        return False
    is_ample = 2 * len(known) >= len(numeric) or "volume" in spelt_out or len(sides) > 2
    return len(known) == len(numeric) or (len(known) > 1 and bool(spelt_out) and is_ample)


def _not_prices(rest: list[Column], numeric: list[Column]) -> list[Column]:
    """The volumes and the like in a wide table."""
    aside = [c for c in numeric if role(c.field) in ("volume", "other")]
    # Beside other series, a short word such as "Size" or "VOL" may well name one more.
    if any(c.kind == NUMBER for c in numeric if c not in aside):
        aside = [c for c in aside if len(c.field) > 6 or role(c.field) == "volume"]
    known = {column.field for column in rest}
    parts = {c: found for c in numeric if (found := split_field(c.field)) and found[0] in known}
    return aside + [column for column, (_, own) in parts.items() if role(own) == "volume"]
