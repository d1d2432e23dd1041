"""Conformal predictors as scikit-learn estimators."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from .._arrays import Reals
from .._symbols import Labels, decode, encode
from .._text import some
from ..errors import DataWarning, InputError
from ..ocm import Exchangeability, GaussLinear, _sklearn
from ..ocm._exchangeability import as_model
from ._calibration import (
    Calibration,
    TieBreaker,
    encode_like,
    needed,
    warn_if_unbounded,
)
from ._forecaster import Forecaster, Recipe
from ._measures import NearestNeighbours, Ridge
from ._predictor import Predictor
from ._probabilities import VennAbers, aps_scores
from ._residuals import Distributions, Residuals
from ._shared import admitted, places, rates
from ._wrapping import Outputs, Wrapper, is_frozen, kept


class _Classifier(ClassifierMixin, Wrapper):  # type: ignore[misc]
    def _classes(self, X: Any, y: Any) -> tuple[Any, NDArray[Any]]:
        X, y = self._examples(X, y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        return X, y

    def _fit_models(self, model: Any, X: Any, y: NDArray[Any], ask: Any) -> Outputs:
        if not _sklearn.is_estimator(model) or _sklearn.is_regressor(model):
            raise InputError(f"{model!r} is no classifier; for real labels use ConformalRegressor")
        if is_frozen(model):
            if not np.isin(self.classes_, model.classes_).any():
                raise InputError("y holds none of the classes that the model has learnt")
            self.classes_ = np.union1d(self.classes_, model.classes_)

        def train(X: Any, y: NDArray[Any]) -> Any:
            return _sklearn.fitted(model, self.seed, X, y)

        outputs = self._outputs(X, y, train, ask, frozen=is_frozen(model))
        self._models = outputs.models
        self.estimator_ = outputs.models[0] if outputs.folds is None else train(X, y)
        return outputs


class ConformalClassifier(_Classifier):
    """Predicts sets of classes that hold the true one with a chosen confidence.

    Args:
        measure: By default `NearestNeighbours()`. A measure or function is used on every training
            example (full conformal). A scikit-learn classifier is fitted to some examples and
            calibrated on the rest, or on all of them if it is a `FrozenEstimator`.
        method: "plain" gives the smallest sets, which may be empty. "aps" gives hard examples
            larger sets, and none an empty one. "raps" also trims unlikely classes, by adding
            `rank_penalty` for each rank past `free_ranks`.
        label_conditional: Whether the confidence holds for each class.
        held_out: The share of examples that calibrate.
        cv: In its place, a number of folds or a splitter, so that every example calibrates.
        smoothed: Whether ties are broken at random, by `seed`, which makes sets smaller.
    """

    _categories: Labels | None

    def __init__(
        self,
        measure: Any = None,
        *,
        method: str = "plain",
        rank_penalty: float = 0.01,
        free_ranks: int = 2,
        label_conditional: bool = False,
        held_out: float = 0.25,
        cv: Any = None,
        smoothed: bool = False,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self.measure, self.label_conditional, self.held_out = measure, label_conditional, held_out
        self.method, self.rank_penalty, self.free_ranks = method, rank_penalty, free_ranks
        self.cv, self.smoothed, self.seed, self.threads = cv, smoothed, seed, threads

    def fit(self, X: Any, y: Any, categories: Any = None) -> Self:
        """Learns the examples, and forgets any earlier ones. With `categories`, one for each,
        the confidence holds within every category.
        """
        if self._splits:
            self._begin_training()
            return self._calibrate(self.measure, X, y, categories)
        method = None if self.method == "plain" else self.method
        self._refuse(method=method, cv=self.cv, categories=categories)
        X, y = self._classes(X, y)
        measure = NearestNeighbours() if self.measure is None else self.measure
        model = Exchangeability(measure, label_conditional=self.label_conditional)
        if model.real_labels:
            raise InputError(f"{measure!r} is for real labels; use ConformalRegressor")
        self._predictor = Predictor(model, labels=self.classes_, seed=self.seed)
        self._predictor.learn(X, y, threads=self.threads)
        self._ties, self._categories = TieBreaker(self.smoothed, self.seed), None
        self._counts = np.unique(y, return_counts=True)[1] if self.label_conditional else len(y)
        return self

    def calibrate(self, X: Any, y: Any, categories: Any = None) -> Self:
        """Calibrates a fitted classifier, as it is, on examples that it has not seen."""
        return self._calibrate(kept(self._model_to_keep()), X, y, categories)

    def _calibrate(self, model: Any, X: Any, y: Any, categories: Any) -> Self:
        if self.method not in ("plain", "aps", "raps"):
            raise InputError(f'method must be "plain", "aps" or "raps", not {self.method!r}')
        X, y = self._classes(X, y)
        self._ties, shares = TieBreaker(self.smoothed, self.seed), TieBreaker(True, self.seed + 1)
        self._categories = None if categories is None else encode(categories, "categories").labels
        held = self._fit_models(model, X, y, lambda it, X: self._scores(it, X, shares, new=False))
        own = held.rows, np.searchsorted(self.classes_, y[held.rows])
        groups = np.broadcast_to(self._groups(categories, len(y)), (len(y), len(self.classes_)))
        scores = np.concatenate(held.said)[np.arange(len(held.rows)), own[1]]
        self._calibration = Calibration(scores, groups[own], folds=held.folds)
        return self

    def _scores(self, model: Any, X: Any, shares: TieBreaker, *, new: bool) -> Reals:
        if self.method == "plain":
            return _sklearn.label_scores(model, X, self.classes_)
        if not hasattr(model, "predict_proba"):
            raise InputError(f'method="{self.method}" needs a classifier with predict_proba')
        probabilities = _sklearn.label_votes(model, X, self.classes_, unlearnt=0)
        return aps_scores(
            probabilities,
            shares.draw(len(probabilities)),
            rank_penalty=self.rank_penalty if self.method == "raps" else 0,
            free_ranks=self.free_ranks,
            never_empty=new,
        )

    def _groups(self, categories: Any, rows: int) -> NDArray[np.intp]:
        """Within which group each row's score for each class is ranked, ready to broadcast."""
        classes = len(self.classes_) if self.label_conditional else 1
        symbols = encode_like(self._categories, categories, "categories")
        if symbols is None:
            return np.arange(classes)[None]
        if len(symbols) != rows:
            raise InputError(f"X has {rows:,} rows but there are {len(symbols):,} categories")
        return places(symbols)[:, None] * classes + np.arange(classes)

    def _p_values(self, X: Any, categories: Any, ties: TieBreaker) -> Reals:
        classes = len(self.classes_)
        if not self._splits:
            self._refuse(categories=categories)
            found = self._predictor._judge(X, [], ties.draw(len(X)), self.threads)[1]
            return found.reshape(-1, classes)
        scores = [self._scores(model, X, ties, new=True) for model in self._models]
        rows = len(scores[0])
        groups = np.broadcast_to(self._groups(categories, rows), (rows, classes)).ravel()
        # Adaptive scores are smoothed already, and their likeliest class must keep its place.
        thetas = ties.draw(rows) if self.method == "plain" else None
        thetas = None if thetas is None else thetas.repeat(classes)
        lines = [each.ravel() for each in scores]
        return self._calibration._p_values(lines, groups, thetas).reshape(rows, classes)

    def p_values(self, X: Any, categories: Any = None) -> Reals:
        """A row for each object, with the p-value of each of the `classes_`."""
        return self._p_values(self._objects(X), categories, self._ties)

    def predict_set(
        self, X: Any, significance: ArrayLike = 0.05, categories: Any = None
    ) -> NDArray[np.bool_]:
        """A row for each object, saying which of the `classes_` its region holds. Several levels
        add a first axis.

        A class with too few examples to be ruled out is in every set, and a warning says so.
        """
        X, levels = self._objects(X), rates(significance)
        inside: NDArray[np.bool_]
        if self._splits and len(self._models) == 1 and not self.smoothed:
            # One bound for each group is faster than a p-value for each score.
            scores = self._scores(self._models[0], X, self._ties, new=True)
            groups = self._groups(categories, len(scores))
            symbols = self._calibration._encode(groups.ravel(), "categories")
            bounds = self._calibration._bounds(levels, symbols, None)
            inside = scores <= bounds.reshape(levels.shape + groups.shape)
        else:
            inside = admitted(self._p_values(X, categories, self._ties), levels)
        if levels.size:
            self._warn_if_too_few(categories, inside.shape[-2], levels)
        return inside

    def _warn_if_too_few(self, categories: Any, rows: int, levels: Reals) -> None:
        if self._splits:
            # The least p-value in a group is that of a score stranger than any.
            groups = np.unique(self._groups(categories, rows))
            strangest = [np.full(len(groups), np.inf)] * len(self._models)
            short = groups[
                admitted(self._calibration._p_values(strangest, groups, None), levels.min())
            ]
        else:
            short = np.flatnonzero(admitted(1 / (np.atleast_1d(self._counts) + 1), levels.min()))
        if len(short):
            classes = self.classes_[np.unique(short % len(self.classes_))]
            which = some(list(map(str, classes))) if self.label_conditional else "any class"
            where = "" if categories is None else " in some categories"
            message = f"too few examples{where} to rule out {which} {needed(levels)}"
            warnings.warn(message, DataWarning, stacklevel=3)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the largest p-value, or a fitted classifier's own choice."""
        X = self._objects(X)
        best: NDArray[Any] = (
            self.estimator_.predict(X)
            if self._splits
            else self.classes_[self._p_values(X, None, TieBreaker(False, 0)).argmax(axis=1)]
        )
        return best


class ConformalRegressor(RegressorMixin, Wrapper):  # type: ignore[misc]
    """Predicts intervals that hold the true value with a chosen confidence.

    Args:
        measure: By default `Ridge()`. It and `ocm.GaussLinear()` use every training example (full
            conformal). A scikit-learn regressor is fitted to some examples and calibrated on the
            rest, or on all of them if it is a `FrozenEstimator` and nothing else is to be fitted.
        scale: Makes widths follow the size of the errors. "auto" learns that with a small forest,
            and a regressor learns it from `X`. A function or a frozen regressor gives it.
        quantiles: Widens or narrows a band between two quantiles: shares such as (0.05, 0.95) for
            a measure that learns quantiles, or a regressor for each.
        symmetric: Whether both ends move alike, as they do by default without `quantiles`.
            Otherwise each end misses at half the rate.
        held_out: The share of examples that calibrate.
        cv: In its place, a number of folds or a splitter, so that every example calibrates (CV+).
        smoothed: Whether ties are broken at random, by `seed`, which makes the error rate exact.
    """

    def __init__(
        self,
        measure: Any = None,
        *,
        scale: Any = None,
        quantiles: Any = None,
        symmetric: bool | None = None,
        held_out: float = 0.25,
        cv: Any = None,
        smoothed: bool = False,
        seed: int = 0,
    ) -> None:
        self.measure, self.held_out, self.smoothed, self.seed = measure, held_out, smoothed, seed
        self.scale, self.quantiles, self.symmetric, self.cv = scale, quantiles, symmetric, cv

    def fit(self, X: Any, y: Any, categories: Any = None) -> Self:
        """Learns the examples, and forgets any earlier ones. With `categories`, one for each,
        the confidence holds within every category.
        """
        model = as_model(Ridge() if self.measure is None else self.measure)
        if self._splits and model.real_labels:
            self._begin_training()
            recipe = Recipe(self.measure, self.quantiles, self.scale, self.seed)
            return self._calibrate(recipe.fit, X, y, categories, frozen=recipe.is_frozen())
        if not isinstance(model, Ridge | GaussLinear):
            raise InputError("measure must be Ridge(), GaussLinear() or a scikit-learn regressor")
        self._refuse(scale=self.scale, quantiles=self.quantiles, symmetric=self.symmetric)
        self._refuse(cv=self.cv, categories=categories)
        self._predictor = Predictor(model).learn(*self._examples(X, y))
        fit = {name: value for name, _, value in self._predictor._engine.summary()}
        self.intercept_, self.coef_ = fit["intercept"], fit["coefficients"]
        self._ties = TieBreaker(self.smoothed, self.seed)
        return self

    def calibrate(self, X: Any, y: Any, categories: Any = None) -> Self:
        """Calibrates a fitted regressor, as it is, on examples that it has not seen.

        Every example calibrates, unless a scale is still to be learnt from some of them.
        """
        model = self._model_to_keep()
        if not _sklearn.is_regressor(model):
            raise InputError(f"{model!r} is no regressor; for classes use ConformalClassifier")
        if self._has_trained:
            own, *others = self._forecasters
            if others:
                raise InputError("`fit` has calibrated the folds' models already; leave `cv` out")
            return self._calibrate(lambda X, y: own, X, y, categories, frozen=True)
        ends = self.quantiles and [kept(end) for end in self.quantiles]
        recipe = Recipe(kept(model), ends, kept(self.scale), self.seed)
        return self._calibrate(recipe.fit, X, y, categories, frozen=recipe.is_frozen())

    def _calibrate(self, train: Any, X: Any, y: Any, categories: Any, *, frozen: bool) -> Self:
        X, y = self._examples(X, y)
        symbols = None if categories is None else encode(categories, "categories")
        if symbols is not None and len(symbols) != len(y):
            raise InputError(f"X has {len(y):,} rows but there are {len(symbols):,} categories")
        held = self._outputs(X, y, train, Forecaster.forecast, frozen=frozen)
        predictions, scales = zip(*held.said, strict=True)
        residuals = Residuals(
            y[held.rows],
            np.concatenate(predictions),
            scales=None if scales[0] is None else np.concatenate(scales),
            categories=symbols and decode(places(symbols)[held.rows], symbols.labels),
            folds=held.folds,
            symmetric=self.symmetric,
            smoothed=self.smoothed,
            seed=self.seed,
        )
        centre = held.models[0].centre
        if held.folds is not None:
            centre = _sklearn.fitted(centre, self.seed, X, y)
        self._residuals, self._forecasters, self.estimator_ = residuals, held.models, centre
        return self

    def predict(self, X: Any) -> Reals:
        """The fitted value for each object."""
        X = self._objects(X)
        fitted: Reals = (
            self.estimator_.predict(X) if self._splits else X @ self.coef_ + self.intercept_
        )
        return fitted

    def predict_interval(
        self, X: Any, significance: ArrayLike = 0.05, categories: Any = None
    ) -> Reals:
        """A row for each object, with its interval's ends. Several levels add a first axis.

        With too few examples the ends are infinite, and a warning says so.
        """
        X, levels = self._objects(X), rates(significance)
        if self._splits:
            predictions, scales = self._forecast(X)
            return self._residuals.intervals(
                predictions, levels, scales=scales, categories=categories
            )
        self._refuse(categories=categories)
        found = self._predictor._judge(X, levels.ravel().tolist(), self._ties.draw(len(X)))[2]
        ends = found.reshape(len(X), levels.size, 2).swapaxes(0, 1)
        warn_if_unbounded(ends[..., 1], levels)
        return ends.reshape(*levels.shape, len(X), 2)

    def predict_distribution(self, X: Any, categories: Any = None) -> Distributions:
        """A predictive distribution for each object's label."""
        X = self._objects(X)
        self._refuse(predict_distribution=None if self._splits else True)
        predictions, scales = self._forecast(X)
        return self._residuals.distributions(predictions, scales=scales, categories=categories)

    def _forecast(self, X: Any) -> tuple[Any, Any]:
        said: list[tuple[Any, Any]] = [forecaster.forecast(X) for forecaster in self._forecasters]
        if len(said) == 1:
            return said[0]
        predictions, scales = zip(*said, strict=True)
        return predictions, None if scales[0] is None else scales


class VennAbersClassifier(_Classifier):
    """Calibrates a scikit-learn classifier's probabilities, or gives it some.

    `measure` is the classifier. It is fitted to some examples and calibrated on the share
    `held_out`, or on all of them with `cv` folds or if it is a `FrozenEstimator`. With over two
    classes each is calibrated against the rest, and the probabilities are scaled to sum to 1.
    """

    def __init__(
        self, measure: Any, *, held_out: float = 0.25, cv: Any = None, seed: int = 0
    ) -> None:
        self.measure, self.held_out, self.cv, self.seed = measure, held_out, cv, seed

    def fit(self, X: Any, y: Any) -> Self:
        """Learns the examples, and forgets any earlier ones."""
        if self._splits:
            self._begin_training()
        return self._calibrate(self.measure, X, y)

    def calibrate(self, X: Any, y: Any) -> Self:
        """Calibrates a fitted classifier, as it is, on examples that it has not seen."""
        return self._calibrate(kept(self._model_to_keep()), X, y)

    def _calibrate(self, model: Any, X: Any, y: Any) -> Self:
        X, y = self._classes(X, y)
        held = self._fit_models(model, X, y, self._votes)
        votes = np.concatenate(held.said)
        # With two classes, the second's chance tells of both.
        judged = list(enumerate(self.classes_))[len(self.classes_) == 2 :]
        self._calibrations = {
            place: VennAbers(votes[:, place], y[held.rows] == label, folds=held.folds)
            for place, label in judged
        }
        return self

    def _votes(self, model: Any, X: Any) -> Reals:
        votes = _sklearn.label_votes(model, X, self.classes_, unlearnt=-np.inf)
        # A model's last digits depend on the rows scored together, and must not break a tie.
        return votes.astype(np.float32).astype(np.float64)

    def _judge(self, X: Any) -> Reals:
        """For each object and class, the two probabilities and their merger."""
        X = self._objects(X)
        votes = np.stack([self._votes(model, X).T for model in self._models], axis=1)
        found = [
            held._judge(votes[place] if len(self._models) > 1 else votes[place, 0])
            for place, held in self._calibrations.items()
        ]
        if len(self.classes_) == 2:
            found.insert(0, 1 - found[0][:, [1, 0, 2]])
        return np.stack(found, axis=1)

    def predict_proba(self, X: Any) -> Reals:
        """A row for each object, with the probability of each of the `classes_`."""
        merged = self._judge(X)[..., 2]
        shares: Reals = merged / merged.sum(axis=1, keepdims=True)
        return shares

    def predict_interval(self, X: Any) -> Reals:
        """For each object and class, two probabilities, one of which is calibrated."""
        return self._judge(X)[..., :2]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        best: NDArray[Any] = self.classes_[likeliest]
        return best
