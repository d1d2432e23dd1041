"""The scikit-learn wrappers in format 1."""

from __future__ import annotations

import numpy as np

from .._versioned import State
from ..conformal import Residuals, Scores
from ..conformal._estimators import ConformalClassifier, ConformalRegressor
from ..conformal._forecaster import Forecaster
from .conformal import calibration_of


def classifier(state: State) -> State:
    state = _with_calibration(state)
    if "estimator_" in state:
        state["_models"] = [state["estimator_"]]
    # The counts of classes were not stored, so none is called too few.
    return vars(ConformalClassifier()) | {"_categories": None, "_counts": np.inf} | state


def regressor(state: State) -> State:
    state = _with_calibration(state)
    if sizes := state.pop("_calibration", None):
        sizes._ties = state.pop("_ties")
        # The errors' signs were not kept, so there is one side.
        state["_residuals"] = Residuals([], [])
        state["_residuals"]._sides = [sizes]
        state["_forecasters"] = [Forecaster(state["estimator_"], [], None)]
    return vars(ConformalRegressor()) | state


def _with_calibration(state: State) -> State:
    stored = state.get("_predictor")
    if stored is not None and isinstance(stored.model, Scores):
        state["_calibration"] = calibration_of(state.pop("_predictor"))
    return state | {"_trained_from": state["measure"] if "estimator_" in state else None}
