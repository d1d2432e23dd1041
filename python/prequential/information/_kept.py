"""Arrays that a result reads again later: short ones are copied, and long ones are watched."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

_MOST_COPIED = 1 << 20
_BLOCK = 1 << 16


def kept(values: NDArray[Any]) -> NDArray[Any]:
    return values.copy() if values.nbytes <= _MOST_COPIED else values


def marks(arrays: Sequence[NDArray[Any]]) -> tuple[int, ...]:
    """A checksum of each array."""
    return tuple(map(_checksum, arrays))


def check_unchanged(
    arrays: Sequence[NDArray[Any]], expected: tuple[int, ...] | None, wanted: str
) -> None:
    if expected is not None and marks(arrays) != expected:
        raise InputError(
            f"an array has changed since it was read, and {wanted} needs it "
            f"again; read {wanted} first, or pass a copy"
        )


def _checksum(values: NDArray[Any]) -> int:
    checksum = 0
    for start in range(0, len(values), _BLOCK):
        checksum = zlib.crc32(np.ascontiguousarray(values[start : start + _BLOCK]).data, checksum)
    return checksum
