"""What the scikit-learn estimators share: which rows fit a model, and which calibrate it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, validate_data

from .._arrays import real
from .._scalars import whole
from .._versioned import Versioned
from ..errors import InputError
from ..ocm import _sklearn

Rows = NDArray[np.intp]


class Outputs(NamedTuple):
    """Models, and what they say of the `rows` that they have not seen, fold after fold."""

    models: list[Any]
    rows: Rows
    said: list[Any]
    folds: Rows | None


class Wrapper(Versioned, BaseEstimator):  # type: ignore[misc]
    measure: Any
    cv: Any
    held_out: float
    seed: int
    _trained_from: Any = None

    @property
    def _has_trained(self) -> bool:
        """Whether `fit` has trained its own copy of the present measure."""
        return self._trained_from is self.measure and not is_frozen(self.measure)

    @property
    def _splits(self) -> bool:
        return _sklearn.is_estimator(self.measure)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self._splits:
            inner = get_tags(self.measure).input_tags
            for name in ("sparse", "allow_nan", "positive_only", "string"):
                setattr(tags.input_tags, name, getattr(inner, name))
        return tags

    def _objects(self, X: Any) -> Any:
        """`X` as numbers; or as it is for another estimator, which may take frames or text."""
        check_is_fitted(self)
        return X if self._splits else validate_data(self, X, reset=False)

    def _examples(self, X: Any, y: Any) -> tuple[Any, NDArray[Any]]:
        y = validate_data(self, y=y, y_numeric=is_regressor(self))
        X = validate_data(self, X, skip_check_array=self._splits)
        (X,) = indexable(X)
        rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if rows != len(y):
            raise InputError(f"X has {rows:,} rows but y has {len(y):,}")
        return X, y

    def _refuse(self, **options: Any) -> None:
        """Fails if any of these options, which only a wrapped model has, was given."""
        for name, value in options.items():
            if value is not None:
                raise InputError(f"`{name}` needs a scikit-learn model as the measure")

    def _begin_training(self) -> None:
        self._trained_from = self.measure
        if self._has_trained and is_fitted(self.measure):
            message = (
                "the model is fitted already, and `fit` trains a fresh copy; to keep it, call "
                "`calibrate` with examples that it has not seen, or wrap it in FrozenEstimator"
            )
            warnings.warn(message, UserWarning, stacklevel=3)

    def _model_to_keep(self) -> Any:
        """The model for `calibrate`: the one that `fit` trained, or else the one that was given."""
        if not self._splits:
            raise InputError("`calibrate` needs a scikit-learn model as the measure; call `fit`")
        model = getattr(self, "estimator_", None) if self._has_trained else self.measure
        if model is None or not is_fitted(model):
            raise NotFittedError("`calibrate` needs a fitted model; fit it first, or call `fit`")
        return model

    def _outputs(
        self,
        X: Any,
        y: NDArray[Any],
        train: Callable[[Any, NDArray[Any]], Any],
        ask: Callable[[Any, Any], Any],
        *,
        frozen: bool,
    ) -> Outputs:
        """Has `train` make each model, and `ask` put its held-out rows to it."""
        if frozen:
            model = train(X, y)
            return Outputs([model], np.arange(len(y)), [ask(model, X)], None)
        splits = self._held_out_split(len(y)) if self.cv is None else self._cross_splits(X, y)
        models = [train(_safe_indexing(X, used), y[used]) for used, _ in splits]
        spare = [rows for _, rows in splits]
        said = [ask(it, _safe_indexing(X, rows)) for it, rows in zip(models, spare, strict=True)]
        folds = np.arange(len(spare)).repeat(list(map(len, spare)))
        return Outputs(models, np.concatenate(spare), said, None if self.cv is None else folds)

    def _held_out_split(self, count: int) -> list[tuple[Rows, Rows]]:
        held = round(real(self.held_out, "held_out") * count) if 0 < self.held_out < 1 else 0
        if not 0 < held < count:
            raise InputError(f"held_out={self.held_out} does not split n_samples={count} in two")
        spare, used = np.split(shuffled(count, self.seed), [held])
        return [(used, spare)]

    def _cross_splits(self, X: Any, y: NDArray[Any]) -> list[tuple[Rows, Rows]]:
        if isinstance(self.cv, Integral):
            if whole(self.cv, "cv", 2) > len(y):
                raise InputError(f"cv={self.cv} is more folds than n_samples={len(y)}")
            return random_folds(len(y), int(self.cv), self.seed)
        splits = [(np.asarray(a), np.asarray(b)) for a, b in check_cv(self.cv).split(X, y)]
        judged = np.sort(np.concatenate([np.arange(0), *(spare for _, spare in splits)]))
        is_partition = np.array_equal(judged, np.arange(len(y)))
        if not is_partition or any(np.isin(spare, used).any() for used, spare in splits):
            raise InputError(
                "cv must hold out every row exactly once, as KFold does; "
                "for a time series use conformal.adaptive"
            )
        return splits


def shuffled(count: int, seed: int) -> Rows:
    stream = np.random.SeedSequence(whole(seed, "seed"), spawn_key=(2**32 - 2,))
    return np.random.default_rng(stream).permutation(count)


def random_folds(count: int, folds: int, seed: int) -> list[tuple[Rows, Rows]]:
    """For each fold, the other rows and its own."""
    parts: Sequence[Rows] = np.array_split(shuffled(count, seed), folds)
    return [(np.delete(np.arange(count), spare), spare) for spare in parts]


def is_frozen(model: Any) -> bool:
    return isinstance(model, FrozenEstimator)


def is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def kept(model: Any) -> Any:
    """`model`, which no later step will refit if it is a fitted estimator."""
    keeps = _sklearn.is_estimator(model) and not is_frozen(model) and is_fitted(model)
    return FrozenEstimator(model) if keeps else model
