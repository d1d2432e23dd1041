"""Real values as symbols."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import numbers
from .._core import symbols as _core
from .._scalars import whole
from ..errors import InputError


def quantise(
    values: ArrayLike, levels: int | None = None, *, thresholds: ArrayLike | None = None
) -> NDArray[Any]:
    """Cuts real values into levels 0, 1, ..., in ascending order. Equal values share a level.

    By default there are three `levels`, as equal in size as ties allow; a level that ties would
    leave empty is dropped. With `thresholds`, a value on one takes the level nearer to zero.
    The result is an array of integers, or of floats with NaN if any value is missing.

    >>> quantise([-0.02, 0.0, 0.008, 0.01], thresholds=[-0.008, 0.008])
    array([0, 1, 1, 2])
    """
    if levels is not None and thresholds is not None:
        raise InputError("pass levels or thresholds, not both")
    array = numbers(values, "values")
    if array.ndim != 1:
        raise InputError(f"values must be one series, not an array of shape {array.shape}")
    cuts = None if thresholds is None else _cuts(thresholds, array.dtype)
    if cuts is None and array.dtype.kind in "iu" and array.itemsize == 8 and array.size:
        # Doubles would merge neighbouring large integers; their distances from the least are small.
        array = (array - array.min()).view(np.uint64)
    cut = _core.quantise(array, 3 if levels is None else whole(levels, "levels", 1), cuts)
    return cut if np.isnan(cut).any() else cut.astype(np.int64)


def _cuts(thresholds: ArrayLike, dtype: np.dtype[Any]) -> list[float]:
    """The thresholds as the values would be rounded, so that a float32 0.1 lies on 0.1."""
    cuts = numbers(thresholds, "thresholds").ravel()
    listed: list[float] = (cuts.astype(dtype) if dtype == np.float32 else cuts).tolist()
    return listed
