"""Held-out scores, among which new scores are ranked."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import Reals, numbers, one_series, reals
from .._core import conformal as core
from .._scalars import whole
from .._symbols import Labels, Symbols, encode
from .._versioned import Versioned
from ..errors import DataWarning, InputError
from ._shared import places, rates


class TieBreaker:
    """Each call's numbers for breaking ties: fresh ones if `smoothed`, and otherwise `None`."""

    def __init__(self, smoothed: bool, seed: int) -> None:
        # A stream of its own, so that it shares nothing with data simulated from the same seed.
        stream = np.random.SeedSequence(whole(seed, "seed"), spawn_key=(2**32 - 1,))
        self._random = np.random.default_rng(stream) if smoothed else None

    def draw(self, count: int) -> Reals | None:
        return None if self._random is None else 1 - self._random.random(count)


class Calibration(Versioned):
    """Strangeness scores of held-out examples, among which new scores are ranked.

    With `categories`, one for each score, a new score is ranked only within its own. With `folds`,
    each score came from a model that was fitted to the other folds (cross-conformal). Results are
    deterministic and conservative unless `smoothed`.

    >>> Calibration(range(1, 20)).bound(0.1)
    18.0
    """

    def __init__(
        self,
        scores: ArrayLike,
        categories: Any = None,
        *,
        folds: Any = None,
        smoothed: bool = False,
        seed: int = 0,
    ) -> None:
        scores = one_series(scores, "scores")
        symbols = None if categories is None else encode(categories, "categories")
        self._categories: Labels | None = None if symbols is None else symbols.labels
        self._ties, self._is_crossed = TieBreaker(smoothed, seed), folds is not None
        if folds is None:
            self._folds = [core.HeldOut.of(scores, symbols)]
            return
        if symbols is not None and len(symbols) != len(scores):
            raise InputError(f"there are {len(scores)} scores but {len(symbols)} categories")
        codes = None if symbols is None else places(symbols)
        every = tuple(range(len(self._categories or ())))
        self._folds = [
            core.HeldOut.of(
                scores[rows], None if codes is None else encode(codes[rows], "categories", every)
            )
            for rows in fold_rows(folds, len(scores))
        ]

    def __len__(self) -> int:
        return sum(fold.count() for fold in self._folds)

    def p_values(self, scores: ArrayLike, categories: Any = None) -> Reals:
        """The p-value of each new score. With `folds`, pass a row from each one's model."""
        new = [reals(row, "scores") for row in self._each_fold(scores, "scores")]
        return self._p_values(new, categories, self._ties.draw(len(new[0])))

    def bound(self, significance: ArrayLike = 0.05, category: Any = None) -> Any:
        """The largest score that conforms. An array of categories gives one for each, and several
        levels add a first axis.

        It is infinite, with a warning, if there are too few scores or the category is new.
        """
        if self._is_crossed:
            raise InputError("each fold's model scores differently, so ask for p_values")
        levels = rates(significance)
        many = isinstance(category, list | range) or getattr(category, "ndim", 0) > 0
        many |= hasattr(category, "to_list")
        given = category if many or category is None else [category]
        count = len(given) if many else 1
        bounds = self._bounds(levels, self._encode(given, "category"), self._ties.draw(count))
        warn_if_unbounded(bounds, levels)
        if many:
            return bounds.reshape(*levels.shape, count)
        return bounds if levels.ndim else float(bounds[0])

    def _bounds(self, levels: Reals, symbols: Symbols | None, thetas: Reals | None) -> Reals:
        return self._folds[0].bounds(levels.ravel().tolist(), symbols, thetas)

    def _p_values(self, scores: list[Reals], categories: Any, thetas: Reals | None) -> Reals:
        folds = list(zip(self._folds, scores, strict=True))
        return core.p_values(folds, self._encode(categories, "categories"), thetas)

    def _each_fold(self, values: Any, name: str) -> list[Any]:
        return each_fold(values, len(self._folds), name) if self._is_crossed else [values]

    def _encode(self, categories: Any, name: str) -> Symbols | None:
        return encode_like(self._categories, categories, name)

    def __repr__(self) -> str:
        return f"Calibration on {len(self):,} held-out scores"


def encode_like(known: Labels | None, categories: Any, name: str) -> Symbols | None:
    """`categories`, numbered as the `known` ones are. New ones come after those."""
    if known is None:
        if categories is not None:
            raise InputError(f"the held-out scores have no categories; leave `{name}` out")
        return None
    if categories is None:
        raise InputError(f"the held-out scores have categories; pass `{name}` too")
    symbols = encode(categories, name)
    symbols.relabel(tuple(dict.fromkeys((*known, *symbols.labels))))
    return symbols


def fold_rows(folds: Any, count: int) -> list[NDArray[np.intp]]:
    """The rows of each fold, in ascending order of their labels."""
    codes = places(encode(folds, "folds"))
    if len(codes) != count:
        raise InputError(f"there are {count:,} held-out examples but {len(codes):,} folds")
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


def each_fold(values: Any, folds: int, name: str) -> list[Any]:
    """`values`, which has an item from each fold's model, as a list."""
    parts = values if isinstance(values, list | tuple) else np.atleast_1d(numbers(values, name))
    if len(parts) != folds or np.ndim(parts[0]) == 0:
        raise InputError(f"{name} needs a first axis with the {folds:,} folds' models")
    return list(parts)


def warn_if_unbounded(upper_ends: Reals, levels: Reals) -> None:
    if upper_ends.max(initial=0) == np.inf:
        message = (
            f"too few examples like this one for a finite bound {needed(levels)} for each side"
        )
        warnings.warn(message, DataWarning, stacklevel=3)


def needed(levels: Reals) -> str:
    """How many examples the smallest of these error rates takes, as part of a warning."""
    rate = float(levels.min())
    return f"at a significance of {rate:g}: it takes at least {math.ceil(round(1 / rate, 9)) - 1:,}"
