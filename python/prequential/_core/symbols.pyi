from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["MAX_ALPHABET", "MISSING", "distinct", "quantise"]

MISSING: int
MAX_ALPHABET: int

def distinct(values: NDArray[Any]) -> tuple[NDArray[Any], int]: ...
def quantise(
    values: NDArray[Any], levels: int, thresholds: Sequence[float] | None
) -> NDArray[np.float64]: ...
