from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ..predict import Predictor

__all__ = ["Market", "find_jumps"]

_Run: TypeAlias = tuple[NDArray[np.float64], NDArray[np.float64], float]

@final
class Market:
    def __new__(
        cls,
        values: NDArray[Any],
        kind: str | None,
        jumps: str,
        panel: tuple[list[str], Any, str | None] | None,
    ) -> Market: ...
    def assumed(self) -> tuple[str, int, int, int, int]: ...
    @staticmethod
    def check_size(days: int, assets: int) -> None: ...
    def run(
        self, model: Predictor | None, settings: tuple[bool, float, int, int], threads: int | None
    ) -> _Run: ...
    def best_constant(self) -> _Run: ...
    def log2_holdings(self) -> NDArray[np.float64]: ...

def find_jumps(prices: NDArray[np.float64]) -> list[tuple[int, int, float]]: ...
