"""Integer labels, such as hashes, that are too large for the doubles that a scan reads."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

_EXACT = 2**53
_LEAST_REPEATS = 4


def with_exact_labels(data: Any) -> Any:
    """`data`, with ranks in place of any column of labels that doubles would merge."""
    if isinstance(data, np.ndarray):
        if data.ndim != 2 or not _is_wide(data):
            return data
        ranked = [_ranks(column) for column in data.T]
        columns = [old if new is None else new for old, new in zip(data.T, ranked, strict=True)]
        return np.array(columns, np.float64).T
    if isinstance(data, pl.DataFrame):
        return pl.DataFrame([_ranked_column(column) for column in data.iter_columns()])
    if not isinstance(data, Mapping) and not hasattr(data, "iloc"):
        return data
    ranked_by_name = {name: _ranks(np.asarray(column)) for name, column in data.items()}
    changed = {name: ranks for name, ranks in ranked_by_name.items() if ranks is not None}
    copy = dict(data) if isinstance(data, Mapping) else data.copy(deep=False)
    for name, ranks in changed.items():
        copy[name] = ranks
    return copy if changed else data


def _ranked_column(column: pl.Series) -> pl.Series:
    if column.dtype not in (pl.Int64, pl.UInt64) or _ranks(column.drop_nulls().to_numpy()) is None:
        return column
    return column.rank("dense")


def _is_wide(values: NDArray[Any]) -> bool:
    is_long = values.dtype.kind in "iu" and values.itemsize == 8 and values.size > 0
    return is_long and max(int(values.max()), -int(values.min())) > _EXACT


def _ranks(values: NDArray[Any]) -> NDArray[Any] | None:
    if values.ndim != 1 or not _is_wide(values):
        return None
    labels, ranks = np.unique(values, return_inverse=True)
    would_merge = len(np.unique(labels.astype(np.float64))) < len(labels)
    return ranks if would_merge and _LEAST_REPEATS * len(labels) <= len(values) else None
