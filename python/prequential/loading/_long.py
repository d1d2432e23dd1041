"""Sorts the rows of a long table into series."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ._layout import Plan
from ._numbers import Numbers
from ._table import Block, Mask, Table, distinct, quoted, tidy


def ticker_codes(
    table: Table, plan: Plan, ticker: int, keep: Mask | None, numbers: Numbers
) -> tuple[NDArray[Any], list[str], Mask | None]:
    """The code of each kept row, the names that the codes stand for, and the rows kept."""
    column = table.columns([ticker])[0]
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if plan.only:
        wanted = (table.columns([plan.only[0]])[0] == plan.only[1]).fill_null(False).to_numpy()
        keep = wanted if keep is None else keep & wanted
    codes, texts = distinct(column if keep is None else column.filter(keep))
    spelt = [tidy(re.sub(r"^(\d+)[.,]0$", r"\1", text.strip())) for text in texts]
    if "" in spelt:
        rows = np.arange(len(column)) if keep is None else np.flatnonzero(keep)
        nameless = rows[np.array([not name for name in spelt])[codes]]
        valued = nameless[~np.isnan(numbers.values[0, nameless])]
        if len(valued):
            raise InputError(
                f"row {table.first_row + valued[0]} has a value but nothing in column "
                f"{table.label(ticker)}; fill it in, or pass ticker="
            )
        keep = np.ones(len(column), dtype=np.bool_) if keep is None else keep.copy()
        keep[nameless] = False
        return ticker_codes(table, plan, ticker, keep, numbers)
    places = {name: place for place, name in enumerate(dict.fromkeys(spelt))}
    if len(places) < len(spelt):
        codes = np.array([places[name] for name in spelt])[codes]
    return codes, list(places), keep


def merge_spellings(
    codes: NDArray[Any], names: list[str], times: NDArray[np.int64], notes: list[str]
) -> tuple[NDArray[Any], list[str]]:
    """Joins "aapl" to "AAPL", unless both are priced at one time and so are different series."""
    spellings = defaultdict(list)
    for code, name in enumerate(names):
        spellings[unicodedata.normalize("NFKC", name).casefold().rstrip(".")].append(code)
    merged = np.arange(len(names))
    for group in (group for group in spellings.values() if len(group) > 1):
        own = [np.unique(times[codes == code]) for code in group]
        if len(np.unique(np.concatenate(own))) == sum(map(len, own)):
            merged[group] = usual = group[int(np.argmax([len(each) for each in own]))]
            notes.append(f"Other spellings of {quoted(names[usual])} were joined to it.")
    kept, renumbered = np.unique(merged, return_inverse=True)
    return (codes if len(kept) == len(names) else renumbered[codes]), [names[c] for c in kept]


def part_by(
    column: pl.Series,
    codes: NDArray[Any],
    names: list[str],
    times: NDArray[np.int64],
    values: NDArray[np.float64],
    *,
    daily: bool,
) -> tuple[NDArray[Any], list[str], list[tuple[str, str]]]:
    """Splits each series that is priced under several of `column`'s labels at once.

    A ticker that only moves from one exchange to another stays whole. Also returns the label of
    each series that has only one.
    """
    labels, texts = distinct(column)
    spelt = [tidy(text.strip()) for text in texts]
    if len(texts) == 1:
        return codes, names, [(name, spelt[0]) for name in names]
    rows = pl.LazyFrame({"code": codes, "label": labels, "time": times, "value": values})
    ends = rows.group_by("code", "label").agg(first=pl.min("time"), last=pl.max("time"))
    spans = ends.sort("code", "first").collect()
    lone = spans.filter(pl.col("code").is_unique())["code", "label"]
    sole = [(names[code], spelt[label]) for code, label in lone.iter_rows()]
    if len(spans) == len(names):
        return codes, names, sole
    if daily:
        prices = rows.drop_nans().group_by("code", "time").agg(pl.all().n_unique())
        shared = prices.filter(pl.col("label") > 1, pl.col("value") > 1).collect()
    else:
        shared = spans.filter(pl.col("first") <= pl.col("last").shift().over("code"))
    parted = set(shared["code"].unique())
    spans = spans.sort("code", "label")
    places: dict[str, int] = {}
    renumbered = []
    for code, label in spans["code", "label"].iter_rows():
        name = _labelled(names[code], spelt[label] if code in parted else "")
        renumbered.append(places.setdefault(name, len(places)))
    own = rows.join(spans.lazy().with_row_index(), ["code", "label"], maintain_order="left")
    return np.array(renumbered)[own.select("index").collect().to_series()], list(places), sole


def part_alike(blocks: list[Block]) -> list[Block]:
    """Gives a series with one label the name that it has where another table parted it."""
    known = {name for block in blocks for name in block.names}
    renamed = []
    for block in blocks:
        names = {name: name for name in block.names}
        for name, label in block.sole_labels:
            if name in names and (full := _labelled(names[name], label)) in known:
                names[name] = full
        renamed.append(block._replace(names=[names[name] for name in block.names]))
    return renamed


def _labelled(name: str, label: str) -> str:
    return f"{name} ({label})" if label else name
