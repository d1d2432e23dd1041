"""Turns what users pass into what the Rust core reads."""

from __future__ import annotations

import mmap
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ._interrupts import end_waits_on_ctrl_c
from .errors import InputError, LimitError

Reals = NDArray[np.float64]

_SMALL_BYTES, _THREAD_BYTES = 1 << 24, 1 << 26

# Polars comes with this file, for every part but the classifier.
end_waits_on_ctrl_c()


def numbers(values: Any, name: str) -> NDArray[Any]:
    """`values` as a numeric array, with NaN where masked. An ordinary array is not copied."""
    try:
        # Asking first spares most callers the import of numpy.ma.
        if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.ma.is_masked(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        if isinstance(values, pl.DataFrame) and values.width:
            # Polars would convert it on threads that a fork leaves behind.
            columns = (c.to_physical() if c.dtype.is_temporal() else c for c in values)
            values = np.stack([column.to_numpy() for column in columns]).T
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    if array.dtype.kind == "f" and array.itemsize not in (4, 8):
        return array.astype(np.float64)
    whole_strides = all(stride % array.itemsize == 0 for stride in array.strides)
    if not (array.dtype.isnative and array.flags.aligned and whole_strides):
        return array.astype(array.dtype.newbyteorder("="))
    return array


def one_series(values: Any, name: str) -> NDArray[Any]:
    """`values` as a numeric array of one dimension. A single column counts as one."""
    array = numbers(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be one sequence, not an array of shape {array.shape}")
    return array


def reals(values: Any, name: str) -> Reals:
    """`values` as one contiguous line of floats."""
    return np.ascontiguousarray(one_series(values, name), np.float64)


def real(value: Any, name: str) -> float:
    """`value` as one float."""
    if isinstance(value, float):
        return value
    array = numbers(value, name)
    if array.size != 1:
        raise InputError(f"{name} must be one number, not {reprlib.repr(value)}")
    return float(array.item())


def check_memory(size: int) -> None:
    """Raises `MemoryError` now if `size` bytes are not free, where polars would later abort."""
    # Malloc could answer from space that it has set aside, which polars' allocator cannot use.
    # That allocator takes megabytes at a time, however little is asked of it.
    try:
        mmap.mmap(-1, max(size, _SMALL_BYTES), access=mmap.ACCESS_COPY).close()
    except (OSError, OverflowError):
        raise MemoryError from None


@contextmanager
def within_memory(size: int, refusal: str, pools: int = 1) -> Iterator[None]:
    """Raises `LimitError(refusal)` unless the block, which needs about `size` bytes, fits.

    The block may start `pools` of polars' threads, and malloc sets address space aside for each.
    """
    threads = pools * pl.thread_pool_size() if size > _SMALL_BYTES else 0
    try:
        check_memory(size + threads * _THREAD_BYTES)
        yield
    except MemoryError:
        raise LimitError(refusal) from None
