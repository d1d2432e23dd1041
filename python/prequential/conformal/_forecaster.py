"""A fitted regressor, with the models of its quantiles and of the size of its errors."""

from __future__ import annotations

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_array

from .._arrays import Reals, reals
from .._versioned import Versioned
from ..errors import InputError
from ..ocm import _sklearn
from ._wrapping import is_frozen, random_folds, shuffled

# A learnt scale is at least this share of the mean error, so that no score is huge by chance.
_LEAST_SCALE = 0.1
_MOST_FOREST_ROWS = 50_000


class Recipe(NamedTuple):
    """The settings of `ConformalRegressor` that say what to fit."""

    model: Any
    quantiles: Any
    scale: Any
    seed: int

    def is_frozen(self) -> bool:
        """Whether nothing is left to fit."""
        has_scale = self.scale is None or is_frozen(self.scale) or callable(self.scale)
        return has_scale and all(map(is_frozen, [self.centre(), *self.ends()]))

    def centre(self) -> Any:
        return _at_quantile(self.model, 0.5) if self._states_shares() else self.model

    def ends(self) -> list[Any]:
        if self._states_shares():
            return [_at_quantile(self.model, share) for share in self.quantiles]
        return list(self.quantiles or ())

    def _states_shares(self) -> bool:
        pair = self.quantiles
        if pair is None:
            return False
        if isinstance(pair, list | tuple) and len(pair) == 2:
            if all(map(_sklearn.is_estimator, pair)):
                return False
            if all(isinstance(share, Real) for share in pair) and 0 < pair[0] < pair[1] < 1:
                return True
        raise InputError("quantiles must be two shares, such as (0.05, 0.95), or two regressors")

    def fit(self, X: Any, y: NDArray[Any]) -> Forecaster:
        centre, *ends = (
            _sklearn.fitted(model, self.seed, X, y) for model in [self.centre(), *self.ends()]
        )
        scale = self.scale
        if is_frozen(scale):
            scale = scale.predict
        elif _sklearn.is_estimator(scale) or (isinstance(scale, str) and scale == "auto"):
            scale = _LearntScale(self, X, y)
        elif not (scale is None or callable(scale)):
            raise InputError(f'scale must be "auto", a regressor or a function, not {scale!r}')
        return Forecaster(centre, ends, scale)


class Forecaster(Versioned):
    def __init__(self, centre: Any, ends: list[Any], scale: Any) -> None:
        self.centre, self.ends, self.scale = centre, ends, scale

    def forecast(self, X: Any) -> tuple[Reals, Reals | None]:
        """Each object's prediction or band, and its scale."""
        said = [_predict(model, X) for model in self.ends or [self.centre]]
        predictions = np.stack(said).T if self.ends else said[0]
        if isinstance(self.scale, _LearntScale):
            return predictions, self.scale.of(X, _predict(self.centre, X) if self.ends else said[0])
        return predictions, None if self.scale is None else reals(self.scale(X), "scales")


class _LearntScale(Versioned):
    """Learns from out-of-fold errors, since a model's errors on its own rows are too small."""

    def __init__(self, recipe: Recipe, X: Any, y: NDArray[Any]) -> None:
        if len(y) < 3:
            raise InputError(f"a scale cannot be learnt from n_samples={len(y)}")
        predictions, seed = np.empty(len(y)), recipe.seed
        for used, spare in random_folds(len(y), 3, seed):
            model = _sklearn.fitted(recipe.centre(), seed, _safe_indexing(X, used), y[used])
            predictions[spare] = _predict(model, _safe_indexing(X, spare))
        errors = np.abs(y - predictions)
        self.least = _LEAST_SCALE * errors.mean() or 1.0
        self.by_prediction = self.by_object = None
        if not isinstance(recipe.scale, str):
            self.by_object = _sklearn.fitted(recipe.scale, seed, X, errors)
            return
        # Errors mostly grow with the prediction, which a forest over many features would dilute.
        # So that is learnt first, and the features only correct it.
        rows = shuffled(len(y), seed)[:_MOST_FOREST_ROWS]
        column, errors = predictions[rows, None], errors[rows]
        forest = RandomForestRegressor(30, min_samples_leaf=max(50, len(rows) // 50))
        self.by_prediction = _sklearn.fitted(forest, seed, column, errors)
        if _is_table(X):
            ratios = errors / self.by_prediction.predict(column).clip(self.least)
            forest = ExtraTreesRegressor(50, min_samples_leaf=max(20, len(rows) // 500))
            self.by_object = _sklearn.fitted(forest, seed, _safe_indexing(X, rows), ratios)

    def of(self, X: Any, predictions: Reals) -> Reals:
        scales = np.ones(len(predictions))
        for model, features in [(self.by_prediction, predictions[:, None]), (self.by_object, X)]:
            if model is not None:
                scales *= _predict(model, features)
        return scales.clip(self.least)


def _is_table(X: Any) -> bool:
    """Whether `X` is a dense table of numbers, where a pipeline may take text or anything else."""
    try:
        check_array(X, dtype=np.float32, ensure_all_finite="allow-nan")
    except (TypeError, ValueError):
        return False
    return True


def _predict(model: Any, X: Any) -> Reals:
    return reals(model.predict(X), "the model's predictions")


def _at_quantile(model: Any, share: float) -> Any:
    """A copy of a quantile regressor, or of a pipeline that ends in one, for this quantile."""
    twin = last = clone(model)
    while isinstance(last, Pipeline):
        last = last[-1]
    settings = last.get_params(deep=False)
    loss = settings.get("loss", settings.get("objective"))
    if "quantile" in settings and loss in (None, "quantile"):
        last.set_params(quantile=share)
    elif loss == "quantile":
        last.set_params(alpha=share)
    else:
        raise InputError(
            f"{type(last).__name__} is not set to learn a quantile; give it loss='quantile', "
            "or pass two regressors as `quantiles`"
        )
    return twin
