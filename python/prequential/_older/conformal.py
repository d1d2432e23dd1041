"""Calibrations and runs in format 1."""

from __future__ import annotations

import numpy as np

from .._symbols import decode
from .._versioned import State
from ..conformal import Calibration, Predictor
from ..conformal._run import _Stakes


def calibration(state: State) -> State:
    if "_predictor" in state:
        return vars(calibration_of(state["_predictor"])) | {"_ties": state["_ties"]}
    return {"_folds": [state.pop("_held_out")], "_is_crossed": False, **state}


def calibration_of(stored: Predictor) -> Calibration:
    """From held-out scores that were kept in a predictor under `Scores`."""
    rows, copies = stored._engine.examples(stored.steps)
    rows = rows.reshape(-1, 1 + stored.model.takes_objects).repeat(copies.astype(np.intp), axis=0)
    if not stored.model.takes_objects:
        return Calibration(rows[:, 0])
    labels = stored._codec.features["category"].labels
    return Calibration(rows[:, 1], decode(rows[:, 0].astype(np.intp), labels))


def run(state: State) -> State:
    stakes = np.where(state.pop("_unlearnt"), np.nan, state["p_values"])
    return {"_stakes": _Stakes(stakes, state.pop("_objection"), False), **state}
