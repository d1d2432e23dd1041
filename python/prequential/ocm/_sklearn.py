"""Strangeness from scikit-learn estimators. The library is imported only once one is given."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import Reals
from ..errors import InputError

# An estimator may refuse a bag this small, as k neighbours do with under k examples.
_SMALL_BAG = 50


def is_estimator(candidate: Any) -> bool:
    return hasattr(candidate, "fit") and hasattr(candidate, "get_params")


def is_regressor(estimator: Any) -> bool:
    from sklearn import base

    if not (base.is_regressor(estimator) or base.is_classifier(estimator)):
        raise InputError(f"{type(estimator).__name__} is neither a classifier nor a regressor")
    return bool(base.is_regressor(estimator))


def fitted(estimator: Any, seed: int, x: Any, y: Any) -> Any:
    """A fitted copy of `estimator`, seeded wherever it was not."""
    from sklearn.base import clone

    twin = clone(estimator)
    unset = [name for name, value in twin.get_params().items() if value is None]
    twin.set_params(**{name: seed % 2**32 for name in unset if name.endswith("random_state")})
    return twin.fit(x, y)


def label_scores(classifier: Any, x: Any, labels: NDArray[Any]) -> Reals:
    """How strange each of the sorted `labels` is for each object: minus the vote for it."""
    return -label_votes(classifier, x, labels, unlearnt=-np.inf)


def label_votes(classifier: Any, x: Any, labels: NDArray[Any], unlearnt: float) -> Reals:
    """The vote for each of the sorted `labels`, or `unlearnt` if the classifier has not met it."""
    if hasattr(classifier, "predict_proba"):
        votes = classifier.predict_proba(x)
    elif hasattr(classifier, "decision_function"):
        votes = classifier.decision_function(x)
        votes = np.stack([-votes, votes], axis=1) if votes.ndim == 1 else votes
    else:
        votes = 1.0 * (classifier.predict(x)[:, None] == classifier.classes_)
    if votes.shape[1] != len(classifier.classes_):
        raise InputError("the classifier must score each class; use decision_function_shape='ovr'")
    if np.array_equal(labels, classifier.classes_):
        return np.asarray(votes, np.float64)
    every = np.full((len(votes), len(labels)), unlearnt, np.float64)
    every[:, np.searchsorted(labels, classifier.classes_)] = votes
    return every


def refitted_scores(estimator: Any, seed: int, x: Reals, y: NDArray[Any]) -> Reals:
    """Each example's strangeness under `estimator`, fitted to them all."""
    labels, places = np.unique(y, return_inverse=True)
    regresses = is_regressor(estimator)
    if len(labels) < 2 and not regresses:
        return np.zeros(len(y))
    try:
        model = fitted(estimator, seed, x, y)
        scores: Reals = (
            np.abs(y - model.predict(x))
            if regresses
            else label_scores(model, x, labels)[np.arange(len(y)), places]
        )
    except ValueError as error:
        # An invalid setting raises an error that is a TypeError too.
        if len(y) > _SMALL_BAG or isinstance(error, TypeError | InputError):
            raise
        return np.zeros(len(y))
    return scores
