from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._symbols import Symbols

__all__ = ["event_information", "granger", "lagged_matrix", "lead_test"]

def lead_test(
    series: Sequence[Symbols],
    starts: Sequence[int],
    depth: int,
    seed: int,
    draws: tuple[int, bool],
    threads: int | None,
) -> dict[str, Any]: ...
def granger(
    source: NDArray[Any], target: NDArray[Any], lags: int, errors: str
) -> dict[str, Any]: ...
def event_information(
    source: NDArray[Any],
    target: NDArray[Any],
    width: float | None,
    start: float | None,
    end: float | None,
    threads: int | None,
) -> dict[str, Any]: ...
def lagged_matrix(
    series: Sequence[Symbols], estimator: str, depth: int, threads: int | None
) -> NDArray[np.float64]: ...
