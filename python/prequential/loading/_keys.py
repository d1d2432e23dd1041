"""Which columns of a long table say whose each row is."""

from __future__ import annotations

import re

import numpy as np
import polars as pl

from ._cells import DATE, EMPTY, NUMBER, WORD
from ._numbers import read_numbers
from ._table import Options, Table, distinct
from ._time_column import Roles, TimeColumns
from ._words import VALUES, VARIETIES, letters, meaning

_FLAGS = {"buy", "sell", "b", "s", "bid", "ask", "true", "false", "y", "n"}


def _holds_codes(table: Table, index: int) -> bool:
    cells = table.cells(index)
    whole = 10 * sum(bool(re.fullmatch(r"\d+([.,]0)?", cell)) for cell in cells) > 8 * len(cells)
    # National Bank of Canada is "NA".
    is_word = table.kinds[index] == WORD or (table.kinds[index] == EMPTY and "NA" in cells)
    return is_word or (whole and len(table.kinds) < 100)


def is_named(table: Table, index: int, names: frozenset[str] | tuple[str, ...]) -> bool:
    return any(letters(row[index]) in names for row in table.header)


def find_qualifiers(
    table: Table, roles: Roles, rest: list[int], ticker: int, options: Options
) -> tuple[int, ...]:
    """Columns such as the exchange, which may tell apart series of one ticker."""
    classes = [index for index in rest if is_named(table, index, ("symsuffix", "iid"))]
    is_ticker = "ticker" in roles[ticker]
    if is_ticker and options.ticker is not None:  # The caller asks for one series to a ticker.
        return tuple(classes)
    # Whole numbers under a name such as "quote" may be the prices themselves.
    is_priced = any(roles[index].intersection(VALUES) for index in rest)
    return *classes, *(
        index
        for index in rest
        if "venue" in roles[index]
        or ("ticker" in roles[index] and not is_ticker)
        or is_named(table, index, VARIETIES)
        if index != ticker and (table.kinds[index] == DATE or _holds_codes(table, index))
        if table.kinds[index] != NUMBER or (is_priced and options.column is None)
    )


def find_ticker(table: Table, roles: Roles, time: TimeColumns, rest: list[int]) -> int | None:
    """The column of a long table that says whose row it is."""
    kinds = table.kinds
    numeric = [index for index in rest if kinds[index] == NUMBER]
    priced = [index for index in rest if roles[index] and roles[index].intersection(VALUES)]
    if not numeric or not (time.indices or priced):
        return None

    def named(wanted: str) -> list[int]:
        found = [index for index in rest if wanted in roles[index] and _holds_codes(table, index)]
        return sorted(found, key=lambda i: max(meaning(row[i]) for row in table.header))

    if (certain := named("ticker")) or not time.indices:
        return next(iter(certain), None)
    likely = named("name")
    others = [i for i in rest if kinds[i] == WORD and not roles[i] - {"step", "value", "venue"}]
    table.columns([*time.indices, *likely, *others] if likely or others else [])
    fractions = (i for i in numeric if re.search(r"[.,]\d*[1-9]", "".join(table.cells(i))))
    price = next(iter([i for i in priced if i in numeric] or fractions), None)
    fallback = None
    for index in likely + others:
        columns = table.columns([index, *time.indices])
        rows = pl.DataFrame({str(i): column for i, column in enumerate(columns)}).drop_nulls()
        keys = rows["0"].n_unique()
        if set(rows["0"].head(100).cast(pl.String).str.to_lowercase()) <= _FLAGS:
            continue
        if index in likely and priced and kinds[index] == WORD and 2 * keys <= len(rows):
            return index
        if index in likely and keys == len(rows) and rows["1"].n_unique() > 1:
            continue  # Trade numbers.
        # The key must explain why times repeat, or show in its name or in the prices.
        repeats = rows.drop("0").n_unique() < 0.9 * len(rows)
        if repeats and (index in likely or rows.n_unique() > 0.98 * len(rows)):
            return index
        if 1 < keys <= len(rows) // 5 and price is not None:
            if _parts_levels(table, index, price):
                return index
            if priced and "venue" in roles[index]:
                fallback = fallback or [index]
    return fallback[0] if fallback else None


def _parts_levels(table: Table, key: int, price: int) -> bool:
    """Whether the prices of each key lie far from those of the others, as no bounce explains."""
    values = read_numbers(table, [], [price]).values[0]
    known = (values > 0) & (values < np.inf)
    codes, logs = distinct(table.columns([key])[0])[0][known], np.log(values[known])
    jumps = np.abs(np.diff(logs))[codes[1:] != codes[:-1]]
    if not len(jumps) or (values < 0).any():
        return False
    own = np.abs(np.diff(logs[np.argsort(codes, kind="stable")]))
    least = 0.01 if len(jumps) >= 10 else 0.2
    return bool(np.median(jumps) > max(least, 5 * np.quantile(own, 0.9)))
