"""Whose each row of a long table is."""

from __future__ import annotations

import re
import unicodedata
from itertools import pairwise
from operator import getitem

import numpy as np
import polars as pl

from .._spelling import option
from ._cells import DATE, EMPTY, NUMBER, WORD
from ._numbers import read_numbers
from ._table import (
    Codes,
    Column,
    NotPrices,
    Overrides,
    RawTable,
    Times,
    Values,
    category_codes,
    quoted,
)
from ._words import VALUES, VARIETIES, meaning

# The cells of a series in the key columns.
Key = tuple[str, ...]
_FLOATED = re.compile(r"\d+[.,]0")
_FLAGS = {"buy", "sell", "b", "s", "bid", "ask", "true", "false", "y", "n"}


def _holds_codes(column: Column, table: RawTable) -> bool:
    # National Bank of Canada is "NA".
    if column.kind == WORD or (column.kind == EMPTY and "NA" in column.cells):
        return True
    whole = sum(bool(re.fullmatch(r"\d+([.,]0)?", cell)) for cell in column.cells)
    return whole > 0.8 * len(column.cells) and len(table.columns) < 100


def find_qualifiers(
    table: RawTable, rest: list[Column], ticker: Column, overrides: Overrides
) -> list[Column]:
    """Columns such as the exchange, which may tell apart series of one ticker."""
    classes = [c for c in rest if c.is_named("symsuffix", "iid")]
    is_ticker = "ticker" in ticker.roles
    if is_ticker and overrides.ticker is not None:  # The caller asks for one series to a ticker.
        return classes
    # Whole numbers under a name such as "quote" may be the prices themselves.
    is_priced = overrides.column is None and any(c.roles.intersection(VALUES) for c in rest)
    return classes + [
        c
        for c in rest
        if "venue" in c.roles or ("ticker" in c.roles and not is_ticker) or c.is_named(*VARIETIES)
        if (c.kind == DATE or _holds_codes(c, table)) and (c.kind != NUMBER or is_priced)
    ]


def find_ticker(table: RawTable, times: tuple[Column, ...], rest: list[Column]) -> Column | None:
    """The column of a long table that says whose row it is."""
    numeric = [c for c in rest if c.kind == NUMBER]
    priced = [c for c in rest if c.roles and c.roles.intersection(VALUES)]
    if not numeric or not (times or priced):
        return None

    def named(wanted: str) -> list[Column]:
        found = [c for c in rest if wanted in c.roles and _holds_codes(c, table)]
        return sorted(found, key=lambda column: max(map(meaning, column.names)))

    if (certain := named("ticker")) or not times:
        return next(iter(certain), None)
    likely = named("name")
    others = [c for c in rest if c.kind == WORD and c.roles <= {"step", "value", "venue"}]
    fractions = (c for c in numeric if re.search(r"[.,]\d*[1-9]", "".join(c.cells)))
    price = next(iter([c for c in priced if c.kind == NUMBER] or fractions), None)
    venue = None
    for column in likely + others:
        whole = table.fetch(column, *times, *likely, *others)[: len(times) + 1]
        rows = pl.DataFrame({str(place): own for place, own in enumerate(whole)}).drop_nulls()
        keys = rows["0"].n_unique()
        if set(rows["0"].head(100).cast(pl.String).str.to_lowercase()) <= _FLAGS:
            continue
        if column in likely and priced and column.kind == WORD and 2 * keys <= len(rows):
            return column
        if column in likely and keys == len(rows) and rows["1"].n_unique() > 1:
            continue  # Trade numbers.
        # The key must explain why times repeat, or show in its name or in the prices.
        repeats = rows.drop("0").n_unique() < 0.9 * len(rows)
        if repeats and (column in likely or rows.n_unique() > 0.98 * len(rows)):
            return column
        if 1 < keys <= len(rows) // 5 and price:
            if _parts_levels(whole[0], read_numbers(table, [], [price]).values[0]):
                return column
            venue = venue or (column if priced and "venue" in column.roles else None)
    return venue


def _parts_levels(keys: pl.Series, values: Values) -> bool:
    """Whether the prices of each key lie far from those of the others, as no bounce explains."""
    known = (values > 0) & (values < np.inf)
    codes, logs = category_codes(keys)[0][known], np.log(values[known])
    jumps = np.abs(np.diff(logs))[codes[1:] != codes[:-1]]
    if not len(jumps) or (values < 0).any():
        return False
    own = np.abs(np.diff(logs[np.argsort(codes, kind="stable")]))
    least = 0.01 if len(jumps) >= 10 else 0.2
    return bool(np.median(jumps) > max(least, 5 * np.quantile(own, 0.9)))


def group_rows(columns: list[pl.Series]) -> dict[Key, Codes]:
    """The rows of each key. Tickers come in the order in which they appear."""
    codes = [category_codes(column)[0] for column in reversed(columns)]
    order = np.lexsort(codes) if len(codes) > 1 else np.argsort(codes[0], kind="stable")
    changes = np.logical_or.reduce([np.diff(own.take(order)) != 0 for own in codes])
    edges = [0, *(np.flatnonzero(changes) + 1).tolist(), len(order)]
    cells = (column.gather(order[edges[:-1]]).cast(pl.String).to_list() for column in columns)
    keys = zip(*(map(_spelt, own) for own in cells), strict=True)
    groups: dict[Key, Codes] = {}
    for (a, b), key in zip(pairwise(edges), keys, strict=True):
        groups[key] = np.union1d(groups[key], order[a:b]) if key in groups else order[a:b]
    # Codes come in no fixed order, so each cell is ranked by the row in which it first appears.
    seen = sorted(groups, key=lambda key: groups[key][0])
    ranks = [
        {cell: rank for rank, cell in enumerate(dict.fromkeys(c))} for c in zip(*seen, strict=True)
    ]
    return {key: groups[key] for key in sorted(seen, key=lambda key: [*map(getitem, ranks, key)])}


def _spelt(cell: str | None) -> str:
    """Codes that were saved as floats gain a fraction, and their blanks become NaN."""
    text = unicodedata.normalize("NFC", (cell or "").strip())
    return text[:-2] if _FLOATED.fullmatch(text) else "" if text == "NaN" else text


def row_numbers(groups: dict[Key, Codes], count: int) -> Times:
    """Each of `count` rows' place in its own series, for a table with no times."""
    steps, keys = np.arange(count), sorted(groups, key=lambda key: len(groups[key]))
    if keys and len(groups[keys[0]]) < len(groups[keys[-1]]):
        raise NotPrices(
            f"there is no time column, and {quoted(keys[-1][0])} has more rows than "
            f"{quoted(keys[0][0])}, so they cannot be aligned; pass {option('time')}"
        )
    for rows in groups.values():
        steps[rows] = np.arange(len(rows))
    return steps
