"""The exchangeability model, and strangeness measures that are written in Python."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import Reals, reals
from .._core.ocm import Blueprint
from .._symbols import Labels, decode
from ..errors import InputError
from . import _sklearn
from ._codec import Codec
from ._model import Model
from ._tunable import Tunable


class Measure(Tunable, Model):
    """A strangeness measure that the core keeps up to date. Alone it means exchangeability."""

    takes_objects = True

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        return self._plan(seed, label_conditional=False)

    def _plan(self, seed: int, *, label_conditional: bool) -> Blueprint:
        raise NotImplementedError


class Exchangeability(Model):
    """Every order of the examples is equally likely.

    `measure` is one from `prequential.conformal`, a scikit-learn estimator, or a function
    `measure(x, y)` that gives each example of a bag a score, larger for stranger. The last two are
    run on the whole bag for each candidate. Set `real_labels` if a function's labels are numbers to
    put intervals on.

    With `label_conditional`, only examples with the same label need be exchangeable, and the error
    rate holds for each label.
    """

    takes_objects = True

    def __init__(
        self, measure: Any, *, label_conditional: bool = False, real_labels: bool = False
    ) -> None:
        self.measure, self.label_conditional = measure, bool(label_conditional)
        self._needs_labels = True
        if isinstance(measure, Measure):
            self.takes_objects, real_labels = measure.takes_objects, measure.real_labels
            self._needs_labels = measure._needs_labels
            self._discrete_features = measure._discrete_features
        elif isinstance(measure, type):
            raise InputError(f"pass an instance, {measure.__name__}(), not the class")
        elif _sklearn.is_estimator(measure):
            real_labels = _sklearn.is_regressor(measure)
        elif not callable(measure):
            raise InputError(
                f"{measure!r} is no model or measure; try conformal.NearestNeighbours() or "
                "ocm.Markov(), a scikit-learn estimator, or a function of x and y"
            )
        self.real_labels = bool(real_labels)
        if self.real_labels and label_conditional:
            raise InputError("label_conditional needs labels that are classes, not real numbers")

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        if isinstance(self.measure, Measure):
            return self.measure._plan(seed, label_conditional=self.label_conditional)
        measure = self.measure
        if _sklearn.is_estimator(measure):
            measure = partial(_sklearn.refitted_scores, measure, seed)
        labels = None if self.real_labels else codec.vocabulary.labels
        return Blueprint.measured(partial(_scores, measure, labels), self.label_conditional)

    def __repr__(self) -> str:
        condition = ", label_conditional=True" if self.label_conditional else ""
        return f"Exchangeability({getattr(self.measure, '__name__', self.measure)!s}{condition})"


def _scores(
    measure: Callable[[Reals, NDArray[Any]], Any], labels: Labels | None, x: Reals, y: Reals
) -> Reals:
    given = y if labels is None else decode(y.astype(np.intp), labels)
    return reals(measure(x, given), "the measure's scores")


def as_model(model: Any) -> Model:
    """`model` itself, or exchangeability if it is a strangeness measure."""
    return model if isinstance(model, Model) else Exchangeability(model)
