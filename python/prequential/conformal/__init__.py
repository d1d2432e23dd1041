"""Conformal prediction under any compression model, and tests of the model itself.

`ConformalClassifier` and `ConformalRegressor` are here too. They need scikit-learn, which is
imported when they are first used.
"""

from typing import TYPE_CHECKING

from ..ocm import Exchangeability
from ._adaptive import Adaptive, AdaptiveRun, adaptive
from ._calibration import Calibration
from ._coverage import Coverage, coverage
from ._deficiency import Deficiency, deficiency
from ._martingale import Martingale, SimpleJumper, martingale
from ._measures import NearestNeighbours, Ridge, Scores, Universal
from ._predictor import UNSEEN, Predictor, online
from ._run import Run

__all__ = [
    "UNSEEN",
    "Adaptive",
    "AdaptiveRun",
    "Calibration",
    "Coverage",
    "Deficiency",
    "Exchangeability",
    "Martingale",
    "NearestNeighbours",
    "Predictor",
    "Ridge",
    "Run",
    "Scores",
    "SimpleJumper",
    "Universal",
    "adaptive",
    "coverage",
    "deficiency",
    "martingale",
    "online",
]

if TYPE_CHECKING:
    from ._estimators import ConformalClassifier as ConformalClassifier
    from ._estimators import ConformalRegressor as ConformalRegressor
else:

    def __getattr__(name: str) -> type:
        if name not in ("ConformalClassifier", "ConformalRegressor"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib.util import find_spec

        if find_spec("sklearn") is None:
            raise ImportError(f"{name} needs scikit-learn: pip install scikit-learn")
        from . import _estimators

        return getattr(_estimators, name)
