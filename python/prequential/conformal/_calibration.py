"""Split conformal prediction."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Reals, one_series, reals, whole
from .._core.conformal import HeldOut
from .._core.ocm import codes
from .._symbols import Labels, Symbols, decode, encode
from ..errors import DataWarning, InputError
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
        symbols = None if categories is None else encode(categories, "categories")
        self._held_out = HeldOut.of(one_series(scores, "scores"), symbols)
        self._categories: Labels | None = None if symbols is None else symbols.labels
        self._ties = TieBreaker(smoothed, seed)

    def __len__(self) -> int:
        return self._held_out.count()

    def p_values(self, scores: ArrayLike, categories: Any = None) -> Reals:
        """The p-value of each new score."""
        new = reals(scores, "scores")
        return self._p_values(new, categories, self._ties.draw(len(new)))

    def bound(self, significance: ArrayLike = 0.05, category: Any = None) -> Any:
        """The largest score that conforms; for several levels, an array.

        It is infinite, with a warning, if there are too few scores or the category is new.
        """
        levels = rates(significance)
        symbols = self._encode(None if category is None else [category], "category")
        place = 0 if symbols is None else int(codes(symbols)[0])
        bounds = self._held_out.bounds(levels.ravel().tolist(), place, self._ties.draw(1))
        warn_if_unbounded(bounds, levels)
        return bounds if levels.ndim else float(bounds[0])

    def _p_values(self, scores: Reals, categories: Any, thetas: Reals) -> Reals:
        return self._held_out.p_values(scores, self._encode(categories, "categories"), thetas)

    def _encode(self, categories: Any, name: str) -> Symbols | None:
        """`categories`, numbered as the held-out ones are. New ones come after those."""
        if self._categories is None:
            if categories is not None:
                raise InputError(f"the held-out scores have no categories; leave `{name}` out")
            return None
        if categories is None:
            raise InputError(f"the held-out scores have categories; pass `{name}` too")
        symbols = encode(categories, name)
        symbols.relabel(tuple(dict.fromkeys((*self._categories, *symbols.labels))))
        return symbols

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_predictor" in state:
            state = vars(calibration_of(state["_predictor"])) | {"_ties": state["_ties"]}
        vars(self).update(state)

    def __repr__(self) -> str:
        return f"Calibration on {len(self):,} held-out scores"


def calibration_of(stored: Predictor) -> Calibration:
    """Pickles from version 0.1 keep their held-out scores in a predictor under `Scores`."""
    rows, copies = stored._engine.examples(stored.steps)
    rows = rows.reshape(-1, 1 + stored.model.takes_objects).repeat(copies.astype(np.intp), axis=0)
    if not stored.model.takes_objects:
        return Calibration(rows[:, 0])
    labels = stored._codec.features["category"].labels
    return Calibration(rows[:, 1], decode(rows[:, 0].astype(np.intp), labels))


def warn_if_unbounded(upper_ends: Reals, levels: Reals) -> None:
    if np.isposinf(upper_ends).any():
        rate = float(levels.min())
        message = (
            f"too few examples like this one for a finite bound at a significance of {rate:g}: "
            f"it takes at least {math.ceil(round(1 / rate, 9)) - 1:,} for each side"
        )
        warnings.warn(message, DataWarning, stacklevel=3)
