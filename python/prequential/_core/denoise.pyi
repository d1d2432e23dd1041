from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._symbols import Symbols
from ..predict import Predictor

__all__ = ["MAX_SYMBOLS", "causal", "two_sided"]

_Matrices: TypeAlias = tuple[list[float], list[float] | None]

MAX_SYMBOLS: int

def two_sided(
    noisy: Symbols, matrices: _Matrices, depth: int | None, threads: int | None
) -> NDArray[np.uint32]: ...
def causal(noisy: Symbols, matrices: _Matrices, model: Predictor | None) -> NDArray[np.uint32]: ...
