"""Sorts the rows of a long table into series."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ._layout import Plan
from ._table import Codes, Mask, NotPrices, Table, Times, Values, distinct, quoted

_STRETCH = 1 << 17


def key_codes(
    table: Table, plan: Plan, keep: Mask | None, values: Values
) -> tuple[Codes, list[tuple[str, ...]], Mask | None]:
    """The code of each row that is kept, each code's cells in the key columns, and those rows."""
    if plan.only:
        wanted = (table.columns([plan.only[0]])[0] == plan.only[1]).fill_null(False).to_numpy()
        keep = wanted if keep is None else keep & wanted
    codes, keys = np.zeros(0, np.uint8), [tuple[str, ...]()]
    for column in table.columns([*plan.keys, *plan.alias]):
        own, texts = distinct(column if keep is None else column.filter(keep))
        texts = texts.str.strip_chars().str.replace(r"^(\d+)[.,]0$|^NaN$", "${1}")
        spelt = texts.str.normalize().to_list()
        if len(keys) == 1 and len(set(spelt)) == len(spelt):
            codes, keys = own, [(*keys[0], text) for text in spelt]
            continue
        pairs = own + (codes * np.int64(len(spelt)) if len(keys) > 1 else 0)
        present = np.flatnonzero(np.bincount(pairs))
        joint = [(*keys[pair // len(spelt)], spelt[pair % len(spelt)]) for pair in present]
        places = {key: place for place, key in enumerate(dict.fromkeys(joint))}
        renumbered = np.zeros(len(keys) * len(spelt), np.min_scalar_type(len(places)))
        renumbered[present] = [places[key] for key in joint]
        codes, keys = renumbered[pairs], list(places)
    if all(key[0] for key in keys):
        return codes, keys, keep
    keep = np.ones(values.shape[1], dtype=np.bool_) if keep is None else keep.copy()
    nameless = np.flatnonzero(keep)[np.array([not key[0] for key in keys])[codes]]
    if len(lost := nameless[~np.isnan(values[0, nameless])]):
        raise InputError(
            f"row {table.first_row + lost[0]} has a value but nothing in column "
            f"{table.label(plan.keys[0])}; fill it in, or pass ticker="
        )
    keep[nameless] = False
    return key_codes(table, plan, keep, values)


def split_rows(codes: Codes, count: int, columns: list[NDArray[Any]]) -> list[list[NDArray[Any]]]:
    """Each of `columns` as the rows of each code, in their order."""
    # A counting sort, a stretch at a time, stays in the cache and needs no index of every row.
    stretches = [slice(at, at + _STRETCH) for at in range(0, len(codes), _STRETCH)]
    sizes = [np.bincount(codes[rows], minlength=count) for rows in stretches]
    ends = np.sum(sizes, axis=0).cumsum()
    free = np.append(0, ends[:-1])
    sorted_columns = [np.empty(len(codes), column.dtype) for column in columns]
    for rows, size in zip(stretches, sizes, strict=True):
        order = np.argsort(codes[rows], kind="stable")
        places = np.repeat(free - (size.cumsum() - size), size) + np.arange(len(order))
        for column, target in zip(columns, sorted_columns, strict=True):
            target[places] = column[rows][order]
        free += size
    return [np.split(column, ends[:-1]) for column in sorted_columns]


def row_numbers(codes: Codes, keys: list[tuple[str, ...]]) -> Times:
    """Each row's place in its own series, for a long table with no times."""
    counts = np.bincount(codes)
    if counts.min() < counts.max():
        raise NotPrices(
            f"there is no time column, and {quoted(keys[counts.argmax()][0])} has more rows than "
            f"{quoted(keys[counts.argmin()][0])}, so they cannot be aligned; pass time="
        )
    steps = np.empty(len(codes), dtype=np.int64)
    steps[np.argsort(codes, kind="stable")] = np.arange(len(codes)) % counts[0]
    return steps
