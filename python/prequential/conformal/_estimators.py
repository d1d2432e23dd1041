"""Conformal predictors as scikit-learn estimators."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._arrays import Reals, real, whole
from ..errors import InputError
from ..ocm import Exchangeability, GaussLinear, _sklearn
from ..ocm._exchangeability import as_model
from ._calibration import Calibration, TieBreaker, calibration_of, warn_if_unbounded
from ._measures import NearestNeighbours, Ridge, Scores
from ._predictor import Predictor
from ._shared import admitted, rates


class _Conformal(BaseEstimator):  # type: ignore[misc]
    measure: Any
    held_out: float
    smoothed: bool
    seed: int

    @property
    def _splits(self) -> bool:
        return _sklearn.is_estimator(self.measure)

    def _objects(self, X: Any, *, reset: bool = False) -> Any:
        """`X` as numbers; or as it is for another estimator, which may take frames or text."""
        if not reset:
            check_is_fitted(self)
        return validate_data(self, X, reset=reset, skip_check_array=self._splits)

    def _examples(self, X: Any, y: Any) -> tuple[Any, NDArray[Any]]:
        y = validate_data(self, y=y, y_numeric=isinstance(self, RegressorMixin))
        X = self._objects(X, reset=True)
        rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if rows != len(y):
            raise InputError(f"X has {rows:,} rows but y has {len(y):,}")
        self._ties = TieBreaker(self.smoothed, self.seed)
        return X, y

    def _fit_and_hold_out(self, X: Any, y: NDArray[Any]) -> tuple[Any, NDArray[Any]]:
        """Fits `estimator_` to some of the examples, and returns the others."""
        held = round(real(self.held_out, "held_out") * len(y)) if 0 < self.held_out < 1 else 0
        if not 0 < held < len(y):
            raise InputError(f"held_out={self.held_out} does not split n_samples={len(y)} in two")
        stream = np.random.SeedSequence(whole(self.seed, "seed"), spawn_key=(2**32 - 2,))
        spare, used = np.split(np.random.default_rng(stream).permutation(len(y)), [held])
        self.estimator_ = _sklearn.fitted(self.measure, self.seed, _safe_indexing(X, used), y[used])
        return _safe_indexing(X, spare), y[spare]

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = state.get("_predictor")
        if stored is not None and isinstance(stored.model, Scores):
            state["_calibration"] = calibration_of(state.pop("_predictor"))
        super().__setstate__(state)


class ConformalClassifier(ClassifierMixin, _Conformal):  # type: ignore[misc]
    """Predicts sets of classes that hold the true one with a chosen confidence.

    `measure` is by default `NearestNeighbours()`. A measure or function is used on every training
    example (full conformal). A scikit-learn classifier is fitted once, and calibrated on the share
    `held_out` (split conformal). With `label_conditional`, the confidence holds for each class.
    """

    def __init__(
        self,
        measure: Any = None,
        *,
        label_conditional: bool = False,
        held_out: float = 0.25,
        smoothed: bool = False,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.measure, self.label_conditional, self.held_out = measure, label_conditional, held_out
        self.smoothed, self.seed, self.threads = smoothed, seed, threads

    def fit(self, X: Any, y: Any) -> Self:
        """Learns the examples, and forgets any earlier ones."""
        X, y = self._examples(X, y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        measure = NearestNeighbours() if self.measure is None else self.measure
        model = Exchangeability(measure, label_conditional=self.label_conditional)
        if model.real_labels:
            raise InputError(f"{measure!r} is for real labels; use ConformalRegressor")
        if self._splits:
            X, y = self._fit_and_hold_out(X, y)
            places = np.searchsorted(self.classes_, y)
            scores = _sklearn.label_scores(self.estimator_, X, self.classes_)
            own = scores[np.arange(len(y)), places]
            self._calibration = Calibration(own, self._categories(places))
        else:
            self._predictor = Predictor(model, labels=self.classes_, seed=self.seed)
            self._predictor.learn(X, y, threads=self.threads)
        return self

    def _categories(self, places: NDArray[Any]) -> NDArray[Any]:
        return places if self.label_conditional else np.zeros_like(places)

    def _p_values(self, X: Any, ties: TieBreaker) -> Reals:
        classes = len(self.classes_)
        if not self._splits:
            found = self._predictor._judge(X, [], ties.draw(len(X)), self.threads)[1]
            return found.reshape(-1, classes)
        scores = _sklearn.label_scores(self.estimator_, X, self.classes_)
        categories = self._categories(np.tile(np.arange(classes), len(scores)))
        theta = ties.draw(len(scores)).repeat(classes)
        return self._calibration._p_values(scores.ravel(), categories, theta).reshape(-1, classes)

    def p_values(self, X: Any) -> Reals:
        """A row for each object, with the p-value of each of the `classes_`."""
        return self._p_values(self._objects(X), self._ties)

    def predict_set(self, X: Any, significance: ArrayLike = 0.05) -> NDArray[np.bool_]:
        """A row for each object, saying which of the `classes_` its region holds."""
        inside: NDArray[np.bool_] = admitted(self.p_values(X), significance)
        return inside

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the largest p-value, or a fitted classifier's own choice."""
        X = self._objects(X)
        best: NDArray[Any] = (
            self.estimator_.predict(X)
            if self._splits
            else self.classes_[self._p_values(X, TieBreaker(False, 0)).argmax(axis=1)]
        )
        return best


class ConformalRegressor(RegressorMixin, _Conformal):  # type: ignore[misc]
    """Predicts intervals that hold the true value with a chosen confidence.

    `measure` is by default `Ridge()`. It and `ocm.GaussLinear()` use every training example (full
    conformal). A scikit-learn regressor is fitted once, and calibrated on the share `held_out`
    (split conformal).
    """

    def __init__(
        self, measure: Any = None, *, held_out: float = 0.25, smoothed: bool = False, seed: int = 0
    ) -> None:
        self.measure, self.held_out, self.smoothed, self.seed = measure, held_out, smoothed, seed

    def fit(self, X: Any, y: Any) -> Self:
        """Learns the examples, and forgets any earlier ones."""
        X, y = self._examples(X, y)
        model = as_model(Ridge() if self.measure is None else self.measure)
        if self._splits and model.real_labels:
            X, y = self._fit_and_hold_out(X, y)
            self._calibration = Calibration(np.abs(y - self.estimator_.predict(X)))
        elif isinstance(model, Ridge | GaussLinear):
            self._predictor = Predictor(model).learn(X, y)
            fit = {name: value for name, _, value in self._predictor._engine.summary()}
            self.intercept_, self.coef_ = fit["intercept"], fit["coefficients"]
        else:
            raise InputError("measure must be Ridge(), GaussLinear() or a scikit-learn regressor")
        return self

    def predict(self, X: Any) -> Reals:
        """The fitted value for each object."""
        X = self._objects(X)
        fitted: Reals = (
            self.estimator_.predict(X) if self._splits else X @ self.coef_ + self.intercept_
        )
        return fitted

    def predict_interval(self, X: Any, significance: ArrayLike = 0.05) -> Reals:
        """A row for each object, with its interval's ends. Several levels add a first axis.

        With too few examples the ends are infinite, and a warning says so.
        """
        X, levels = self._objects(X), rates(significance)
        wanted = levels.ravel().tolist()
        ends: Reals
        if self._splits:
            centres = self.estimator_.predict(X)
            rows = len(centres)
            radii = self._calibration._held_out.bounds(wanted, 0, self._ties.draw(rows))
            ends = centres[:, None] + radii.reshape(levels.size, rows, 1) * [-1, 1]
        else:
            rows = len(X)
            found = self._predictor._judge(X, wanted, self._ties.draw(rows))[2]
            ends = found.reshape(rows, levels.size, 2).swapaxes(0, 1)
        warn_if_unbounded(ends[..., 1], levels)
        return ends.reshape(*levels.shape, rows, 2)
