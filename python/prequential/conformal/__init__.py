"""Conformal prediction under any compression model, and tests of the model itself.

`ConformalClassifier`, `ConformalRegressor` and `VennAbersClassifier` are here too. They need
scikit-learn, which is imported when they are first used.
"""

from typing import TYPE_CHECKING

from ..ocm import Exchangeability
from ._adaptive import Adaptive, AdaptiveRun, adaptive
from ._calibration import Calibration
from ._coverage import Coverage, coverage
from ._deficiency import Deficiency, deficiency
from ._martingale import Martingale, ShiftJumper, SimpleJumper, martingale
from ._measures import NearestNeighbours, Ridge, Scores, Universal
from ._predictor import UNSEEN, Predictor, online
from ._probabilities import VennAbers, aps_scores
from ._residuals import Distributions, Residuals
from ._run import Run

__all__ = [
    "UNSEEN",
    "Adaptive",
    "AdaptiveRun",
    "Calibration",
    "Coverage",
    "Deficiency",
    "Distributions",
    "Exchangeability",
    "Martingale",
    "NearestNeighbours",
    "Predictor",
    "Residuals",
    "Ridge",
    "Run",
    "Scores",
    "ShiftJumper",
    "SimpleJumper",
    "Universal",
    "VennAbers",
    "adaptive",
    "aps_scores",
    "coverage",
    "deficiency",
    "martingale",
    "online",
]

if TYPE_CHECKING:
    from ._estimators import ConformalClassifier as ConformalClassifier
    from ._estimators import ConformalRegressor as ConformalRegressor
    from ._estimators import VennAbersClassifier as VennAbersClassifier
else:

    def __getattr__(name: str) -> type:
        if name not in ("ConformalClassifier", "ConformalRegressor", "VennAbersClassifier"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            from . import _estimators
        except ImportError as error:
            message = f"{name} needs scikit-learn 1.6 or later: pip install -U scikit-learn"
            raise ImportError(message) from error
        return getattr(_estimators, name)
