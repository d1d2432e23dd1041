from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["MAX_ALPHABET", "MISSING", "distinct", "number_objects", "number_rows", "quantise"]

MISSING: int
MAX_ALPHABET: int

def distinct(values: NDArray[Any]) -> tuple[NDArray[Any], int]: ...
def number_objects(
    items: Sequence[Any] | NDArray[Any], is_missing: Callable[[Any], bool]
) -> tuple[NDArray[np.uint32], list[Any]]: ...
def number_rows(rows: NDArray[np.uint8]) -> tuple[NDArray[np.uint32], list[int]]: ...
def quantise(
    values: NDArray[Any], levels: int, thresholds: Sequence[float] | None
) -> NDArray[np.float64]: ...
