"""Adaptive sets and calibrated probabilities, from any classifier's outputs."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Reals, numbers, real, reals
from .._core import conformal as core
from .._scalars import whole
from .._versioned import Versioned
from ..errors import InputError
from ._calibration import each_fold, fold_rows


def aps_scores(
    probabilities: ArrayLike,
    theta: ArrayLike | None = None,
    *,
    rank_penalty: float = 0.0,
    free_ranks: int = 0,
    never_empty: bool = False,
) -> Reals:
    """The score of each class for adaptive sets: the probability of those likelier than it.

    Args:
        probabilities: A row for each example, and a column for each class.
        theta: For each row, the share of a class's own probability to add. Give held-out examples
            uniform numbers. New ones may go without, which errs on the side of large sets.
        rank_penalty: What to add for each rank past `free_ranks`, as RAPS does.
        never_empty: For new examples: the likeliest class scores 0, whatever `theta` is.

    >>> aps_scores([[0.25, 0.625, 0.125]]).tolist()
    [[0.625, 0.0, 0.875]]
    """
    table = numbers(probabilities, "probabilities")
    if table.ndim != 2:
        raise InputError(
            f"probabilities must have a column for each class, not shape {table.shape}"
        )
    thetas = None if theta is None else reals(theta, "theta")
    penalty = real(rank_penalty, "rank_penalty"), whole(free_ranks, "free_ranks")
    line = reals(table.reshape(-1), "probabilities")
    scores = core.set_scores(line, table.shape[1], thetas, penalty, bool(never_empty))
    return scores.reshape(table.shape)


class VennAbers(Versioned):
    """Turns a classifier's scores into calibrated probabilities of an event.

    `scores` are of held-out examples, larger where the event is likelier, and `y` says whether it
    came. With `folds`, each score came from a model that was fitted to the other folds, and new
    scores have a first axis with each fold's model.

    >>> VennAbers([1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 1, 1]).intervals([9]).tolist()
    [[0.75, 1.0]]
    """

    def __init__(self, scores: ArrayLike, y: ArrayLike, *, folds: Any = None) -> None:
        held, outcomes = reals(scores, "scores"), reals(y, "y")
        if len(held) != len(outcomes):
            raise InputError(f"there are {len(held):,} scores but {len(outcomes):,} labels")
        if not np.all((outcomes == 0) | (outcomes == 1)):
            raise InputError("y must be 0 or 1; for other labels pass y == label")
        parts = [np.s_[:]] if folds is None else fold_rows(folds, len(held))
        self._folds = [core.Isotonic.of(held[rows], outcomes[rows] == 1) for rows in parts]
        self._is_crossed, self._count = folds is not None, len(held)

    def intervals(self, scores: ArrayLike) -> Reals:
        """Two probabilities for each new score, one of which is calibrated. With `folds` they are
        the folds' means.
        """
        return self._judge(scores)[:, :2]

    def probabilities(self, scores: ArrayLike) -> Reals:
        """One probability for each new score, never 0 or 1: the least regret in log loss."""
        return self._judge(scores)[:, 2]

    def _judge(self, scores: Any) -> Reals:
        each = each_fold(scores, len(self._folds), "scores") if self._is_crossed else [scores]
        folds = [(held, reals(new, "scores")) for held, new in zip(self._folds, each, strict=True)]
        return core.venn_abers(folds).reshape(-1, 3)

    def __repr__(self) -> str:
        return f"Venn-Abers calibration on {self._count:,} held-out examples"
