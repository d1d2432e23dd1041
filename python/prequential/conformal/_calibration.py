"""Split conformal prediction."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import whole
from ..errors import DataWarning, InputError
from ..ocm._codec import Reals, reals
from ._measures import Scores
from ._predictor import Predictor
from ._shared import rates


class TieBreaker:
    """Each call's numbers for breaking ties: fresh ones if `smoothed`, and otherwise 1."""

    def __init__(self, smoothed: bool, seed: int) -> None:
        # A stream of its own, so that it shares nothing with data simulated from the same seed.
        stream = np.random.SeedSequence(whole(seed, "seed"), spawn_key=(2**32 - 1,))
        self._random = np.random.default_rng(stream) if smoothed else None

    def draw(self, count: int) -> Reals:
        return np.ones(count) if self._random is None else 1 - self._random.random(count)


class Calibration:
    """Strangeness scores of held-out examples, among which new scores are ranked.

    With `categories`, one for each score, a new score is ranked only within its own. Results are
    deterministic and conservative unless `smoothed`.

    >>> Calibration(range(1, 20)).bound(0.1)
    18.0
    """

    def __init__(
        self, scores: ArrayLike, categories: Any = None, *, smoothed: bool = False, seed: int = 0
    ) -> None:
        measure = Scores(by_category=categories is not None)
        self._predictor = Predictor(measure).learn(categories, _checked(scores))
        self._size, self._ties = self._predictor.steps, TieBreaker(smoothed, seed)

    def __len__(self) -> int:
        return self._size

    def p_values(self, scores: ArrayLike, categories: Any = None) -> Reals:
        """The p-value of each new score."""
        new = _checked(scores)
        self._predictor.model._check_objects(given=categories is not None)
        return self._predictor._judge(categories, new, [], self._ties.draw(len(new)))[0]

    def bound(self, significance: ArrayLike = 0.05, category: Any = None) -> Any:
        """The largest score that conforms; for several levels, an array.

        It is infinite, with a warning, if there are too few scores or the category is new.
        """
        levels = rates(significance)
        self._predictor.model._check_objects(given=category is not None)
        objects, theta = None if category is None else [category], self._ties.draw(1)
        bounds = self._predictor._judge(objects, [np.nan], levels.ravel().tolist(), theta)[2][1::2]
        warn_if_unbounded(bounds, levels)
        return bounds if levels.ndim else float(bounds[0])

    def __repr__(self) -> str:
        return f"Calibration on {len(self):,} held-out scores"


def _checked(scores: ArrayLike) -> Reals:
    array = reals(scores, "scores")
    if np.isnan(array).any():
        raise InputError(f"score {np.isnan(array).argmax()} is NaN; drop it or fill it in")
    return array


def warn_if_unbounded(upper_ends: Reals, levels: Reals) -> None:
    if np.isposinf(upper_ends).any():
        rate = float(levels.min())
        message = (
            f"too few examples like this one for a finite bound at a significance of {rate:g}: "
            f"it takes at least {math.ceil(round(1 / rate, 9)) - 1:,} for each side"
        )
        warnings.warn(message, DataWarning, stacklevel=3)
