"""Strangeness measures for the exchangeability model."""

from __future__ import annotations

from .._arrays import real
from .._core.ocm import Blueprint
from .._scalars import whole
from ..ocm._exchangeability import Measure


class NearestNeighbours(Measure):
    """The distance to the nearest example with the same label, over that to one with another.

    Distances are Euclidean, so put features on comparable scales.
    """

    def _plan(self, seed: int, *, label_conditional: bool) -> Blueprint:
        return Blueprint.nearest_neighbours(label_conditional)


class Universal(Measure):
    """Strange if the nearest `neighbours` agree on another label, and ordinary if on its own.

    By default their number is the root of the number of examples. The share of uncertain
    predictions then falls to the least that any valid predictor can have.
    """

    # A tie between labels goes to the first, so their order must not depend on the examples'.
    _needs_labels = True

    def __init__(self, neighbours: int | None = None) -> None:
        self.neighbours = None if neighbours is None else whole(neighbours, "neighbours", 1)

    def _plan(self, seed: int, *, label_conditional: bool) -> Blueprint:
        return Blueprint.universal(self.neighbours, label_conditional, seed)


class Ridge(Measure):
    """The rank of a ridge regression's residual, from whichever end is nearer.

    `penalty` weighs the squared coefficients, but not the intercept. It may be 0.
    """

    real_labels = True

    def __init__(self, penalty: float = 1.0, *, intercept: bool = True) -> None:
        self.penalty, self.intercept = real(penalty, "penalty"), bool(intercept)
        self._plan(0, label_conditional=False)

    def _plan(self, seed: int, *, label_conditional: bool) -> Blueprint:
        return Blueprint.ridge(self.penalty, self.intercept)


class Scores(Measure):
    """Each label is itself a strangeness score, such as the error of a fixed model.

    With `by_category`, `x` gives each score's category, and a score is ranked only within it.
    """

    real_labels = True

    def __init__(self, *, by_category: bool = False) -> None:
        self.takes_objects = bool(by_category)
        self._discrete_features = ("category",) if by_category else ()

    @property
    def by_category(self) -> bool:
        """Whether `x` gives each score's category."""
        return self.takes_objects

    def _plan(self, seed: int, *, label_conditional: bool) -> Blueprint:
        return Blueprint.scores()

    def __repr__(self) -> str:
        return "Scores(by_category=True)" if self.takes_objects else "Scores()"
