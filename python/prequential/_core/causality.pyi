from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._symbols import Symbols

__all__ = [
    "adjusted_flow",
    "event_information",
    "granger",
    "lagged_matrix",
    "lead_test",
    "measured_flow",
    "measured_lead_test",
]

_Reals: TypeAlias = tuple[Sequence[NDArray[Any]], NDArray[Any], Sequence[NDArray[Any]]]

def lead_test(
    series: Sequence[Symbols],
    depth: int,
    seed: int,
    draws: tuple[int, bool],
    threads: int | None,
) -> dict[str, Any]: ...
def measured_lead_test(
    series: _Reals, depth: int, surrogates: tuple[int, int] | None
) -> dict[str, Any]: ...
def adjusted_flow(series: Sequence[Symbols], depth: int) -> dict[str, Any]: ...
def measured_flow(series: _Reals, depth: int) -> dict[str, Any]: ...
def granger(series: _Reals, lags: int, errors: str, guarded: bool) -> dict[str, Any]: ...
def event_information(
    episodes: Sequence[tuple[Sequence[NDArray[Any]], float, float]],
    width: float | None,
    threads: int | None,
) -> dict[str, Any]: ...
def lagged_matrix(
    series: Sequence[Symbols], estimator: str, depth: int, threads: int | None
) -> NDArray[np.float64]: ...
