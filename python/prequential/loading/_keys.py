"""Which columns of a long table say whose each row is."""

from __future__ import annotations

import re

import polars as pl

from ._cells import DATE, NUMBER, WORD
from ._shapes import parts_levels
from ._table import Options, Table
from ._time_column import TimeColumns, first_cells, is_intraday
from ._words import VALUES, VARIETIES, letters, meaning

_FLAGS = {"buy", "sell", "b", "s", "bid", "ask", "true", "false", "y", "n"}


def _holds_codes(table: Table, index: int) -> bool:
    cells = first_cells(table, index)
    whole = 10 * sum(bool(re.fullmatch(r"\d+([.,]0)?", cell)) for cell in cells) > 8 * len(cells)
    return bool(cells) and (table.kinds[index] == WORD or (whole and len(table.kinds) < 100))


def find_qualifiers(
    table: Table, roles: list[set[str]], rest: list[int], ticker: int, options: Options
) -> tuple[int, ...]:
    """A caller who names the column of tickers asks for one series to a ticker."""
    is_ticker = "ticker" in roles[ticker]
    if is_ticker and options.ticker is not None:
        return ()
    # Whole numbers under a name such as "quote" may be the prices themselves.
    is_priced = any(roles[index].intersection(VALUES) for index in rest)
    return tuple(
        index
        for index in rest
        if "venue" in roles[index]
        or ("ticker" in roles[index] and not is_ticker)
        or any(letters(row[index]) in VARIETIES for row in table.header)
        if index != ticker and (table.kinds[index] == DATE or _holds_codes(table, index))
        if table.kinds[index] != NUMBER or (is_priced and options.column is None)
    )


def find_ticker(
    table: Table, roles: list[set[str]], time: TimeColumns, rest: list[int]
) -> int | None:
    """The column of a long table that says whose row it is."""
    kinds = table.kinds
    if not any(kinds[index] == NUMBER for index in rest):
        return None

    def named(wanted: str) -> list[int]:
        found = [index for index in rest if wanted in roles[index] and _holds_codes(table, index)]
        ranks = {i: max(meaning(row[i]) for row in table.header) for i in found}
        return sorted(found, key=ranks.__getitem__)

    priced = any(roles[index].intersection(VALUES) for index in rest)
    if not time.indices and not priced:
        return None
    if certain := named("ticker"):
        return certain[0]
    if not time.indices:
        return None
    likely = named("name")
    others = [i for i in rest if kinds[i] == WORD and not roles[i] - {"step", "value", "venue"}]
    for index in likely + others:
        *stamps, key = table.columns([*time.indices, index])
        rows = pl.DataFrame({str(i): column for i, column in enumerate((key, *stamps))})
        rows = rows.drop_nulls()
        keys = rows["0"].n_unique()
        if set(rows["0"].head(100).cast(pl.String).str.to_lowercase()) <= _FLAGS:
            continue
        if index in likely and priced and kinds[index] == WORD and 2 * keys <= len(rows):
            return index
        if index in likely and keys == len(rows) and rows["1"].n_unique() > 1:
            continue  # Trade numbers.
        # The key must explain why times repeat.
        repeats = rows.drop("0").n_unique() < 0.9 * len(rows)
        if repeats and (index in likely or rows.n_unique() > 0.98 * len(rows)):
            return index
        # Ticks seldom share a time, so their key must show in its name or in the prices.
        if priced and index in others and 1 < keys <= len(rows) // 20 and is_intraday(table, time):
            prices = [i for i in rest if kinds[i] == NUMBER and roles[i].intersection(VALUES)]
            if "venue" in roles[index] or (prices and parts_levels(table, index, prices[0])):
                return index
    return None
