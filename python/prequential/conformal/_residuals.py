"""Intervals and distributions around any regressor's predictions."""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Reals, numbers, reals
from .._core import conformal as core
from .._symbols import Symbols, decode, encode
from .._versioned import Versioned
from ..errors import DataWarning, InputError
from ._calibration import Calibration, needed, warn_if_unbounded
from ._shared import places, rates


class _Predictions(NamedTuple):
    """One model's predictions, as the core takes them."""

    lower: Reals
    upper: Reals | None
    scales: Reals | None


class Residuals(Versioned):
    """A regressor's errors on held-out examples, which give intervals around new predictions.

    Args:
        y: The labels of examples that the model has not seen.
        predictions: A value for each, or two columns with a low and a high quantile.
        scales: A guess at the size of each error, which makes widths follow it.
        categories: The error rate then holds within each.
        folds: For CV+, the fold of each example, whose model was fitted to the other folds.
        symmetric: Whether both ends move alike, as they do by default for single values.
            Otherwise each end misses at half the rate, as is the default for quantiles.
        smoothed: Whether ties are broken at random, by `seed`, which makes the error rate exact.

    New examples are described in the same way. With `folds`, their predictions and scales have a
    first axis with each fold's model, in ascending order of the folds' labels.

    >>> Residuals(range(1, 20), [0] * 19).intervals([100], 0.1).tolist()
    [[82.0, 118.0]]
    """

    def __init__(
        self,
        y: ArrayLike,
        predictions: ArrayLike,
        *,
        scales: ArrayLike | None = None,
        categories: Any = None,
        folds: Any = None,
        symmetric: bool | None = None,
        smoothed: bool = False,
        seed: int = 0,
    ) -> None:
        given = _predictions(predictions, scales)
        self._has_bands, self._has_scales = given.upper is not None, scales is not None
        symmetric = not self._has_bands if symmetric is None else bool(symmetric)
        sides, self._signed = core.residuals(given, reals(y, "y"), symmetric)
        self._sides = [
            Calibration(scores, categories, folds=folds, smoothed=smoothed, seed=seed)
            for scores in sides
        ]
        self._places = None if categories is None else places(encode(categories, "categories"))

    @property
    def _scores(self) -> Calibration:
        """The first side's scores. The other's have the same categories and folds."""
        return self._sides[0]

    def __len__(self) -> int:
        return len(self._scores)

    def intervals(
        self,
        predictions: ArrayLike,
        significance: ArrayLike = 0.05,
        *,
        scales: ArrayLike | None = None,
        categories: Any = None,
    ) -> Reals:
        """A row for each new example, with its interval's ends. Several levels add a first axis.

        With too few examples the ends are infinite, and a warning says so.
        """
        levels, held = rates(significance), self._scores
        each = held._each_fold(predictions, "predictions")
        sizes = [None] * len(each) if scales is None else held._each_fold(scales, "scales")
        sides = zip(*(side._folds for side in self._sides), strict=True)
        folds = list(zip(sides, map(self._new, each, sizes), strict=True))
        rows, symbols = len(folds[0][1].lower), held._encode(categories, "categories")
        thetas = held._ties.draw(rows)
        found = [core.intervals(folds, symbols, rate, thetas) for rate in levels.flat]
        ends = (np.array(found) if levels.ndim else found[0]).reshape(*levels.shape, rows, 2)
        # With one bound for every row, the first row tells of them all.
        warn_if_unbounded(ends[..., : 1 if symbols is None and thetas is None else rows, 1], levels)
        return ends

    def distributions(
        self, predictions: ArrayLike, *, scales: ArrayLike | None = None, categories: Any = None
    ) -> Distributions:
        """A predictive distribution for each new example."""
        if self._scores._is_crossed:
            raise InputError("predictive distributions take one held-out set, not folds")
        if len(self._signed) != len(self):
            raise InputError("this was stored without its errors' signs; calibrate it again")
        new = self._new(predictions, scales)
        kept = _Predictions._make(None if part is None else part.copy() for part in new)
        symbols = self._scores._encode(categories, "categories")
        if symbols is not None:
            symbols.values = symbols.values.copy()
        return Distributions(self._by_sign, kept, symbols)

    @cached_property
    def _by_sign(self) -> Calibration:
        labels = self._scores._categories
        categories = None if self._places is None else decode(self._places, labels or ())
        signed = Calibration(self._signed, categories)
        signed._ties = self._scores._ties
        return signed

    def _new(self, predictions: Any, scales: Any) -> _Predictions:
        new = _predictions(predictions, scales)
        if (new.upper is not None) != self._has_bands:
            shape = "two columns" if self._has_bands else "one value each"
            raise InputError(f"the held-out predictions had {shape}, so new ones must too")
        if (scales is not None) != self._has_scales:
            raise InputError("pass `scales` for both the held-out and the new examples, or neither")
        return new

    def __repr__(self) -> str:
        return f"Residuals of {len(self):,} held-out examples"


class Distributions(Versioned):
    """A conformal predictive distribution for the label of each of some examples."""

    def __init__(
        self, residuals: Calibration, predictions: _Predictions, categories: Symbols | None
    ) -> None:
        self._placed, self._ties = (residuals._folds[0], predictions, categories), residuals._ties

    def __len__(self) -> int:
        return len(self._placed[1].lower)

    def cdf(self, y: ArrayLike) -> Reals:
        """The chance that each label is at most `y`: one number, or one for each example.

        If smoothed, that of the true label is uniform. Otherwise it is rounded up.
        """
        return core.cdf(self._placed, self._labels(y), self._ties.draw(len(self)))

    def quantile(self, share: ArrayLike) -> Reals:
        """Each label's quantile, rounded away from the median. Several shares add a first axis.

        With too few examples it is infinite, and a warning says so.
        """
        shares = numbers(share, "share").astype(np.float64)
        found = np.array([core.quantile(self._placed, each) for each in shares.flat])
        if np.isinf(found).any():
            message = (
                f"too few examples for a finite quantile {needed(np.fmin(shares, 1 - shares))}"
            )
            warnings.warn(message, DataWarning, stacklevel=2)
        return found.reshape(*shares.shape, len(self))

    def intervals(self, significance: ArrayLike = 0.05) -> Reals:
        """Intervals that miss at half the rate on each side, which suits skewed errors."""
        half = rates(significance) / 2
        return np.stack([self.quantile(half), self.quantile(1 - half)], axis=-1)

    def crps(self, y: ArrayLike) -> Reals:
        """The continuous ranked probability score of each true label. Less is better."""
        return core.crps(self._placed, self._labels(y))

    def _labels(self, y: ArrayLike) -> Reals:
        given = numbers(y, "y")
        return reals(given if given.ndim else np.full(len(self), given), "y")

    def __repr__(self) -> str:
        held = self._placed[0].count()
        return f"{len(self):,} predictive distributions, from {held:,} held-out examples"


def _predictions(predictions: Any, scales: Any) -> _Predictions:
    table = numbers(predictions, "predictions")
    sizes = None if scales is None else reals(scales, "scales")
    if table.ndim == 2 and table.shape[1] == 2:
        lower, upper = (reals(column, "predictions") for column in table.T)
        return _Predictions(lower, upper, sizes)
    return _Predictions(reals(table, "predictions"), None, sizes)
