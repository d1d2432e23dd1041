"""Lagged directed information between every ordered pair of series."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import causality as _core
from .._scalars import thread_count, whole
from .._symbols import encode
from ..errors import InputError


def lagged_matrix(
    data: Any, depth: int = 3, estimator: str = "E4", *, threads: int | None = None
) -> NDArray[np.float64]:
    """The lagged E1 to E4 estimate for every ordered pair, as `matrix[source, target]`.

    `data` is a (steps, series) array or a frame, of labels. The diagonal is NaN, as is a pair
    that shares too few steps.
    """
    if hasattr(data, "columns"):
        columns = [(f"column {name!r}", data[name]) for name in data.columns]
    elif getattr(data, "ndim", None) == 2:
        columns = [(f"column {index}", column) for index, column in enumerate(data.T)]
    else:
        raise InputError("data must be a frame, or an array of shape (steps, series)")
    series = [encode(values, name, gaps=True) for name, values in columns]
    bits = _core.lagged_matrix(series, str(estimator), whole(depth, "depth"), thread_count(threads))
    return bits.reshape(len(series), len(series))
