"""The Transductive Confidence Machine."""

from __future__ import annotations

import enum
import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Reals, numbers, reals
from .._core.conformal import Engine
from .._scalars import thread_count, whole
from .._symbols import Labels
from ..errors import DataWarning, InputError
from ..ocm import CustomModel, Summary
from ..ocm._codec import Codec, Examples
from ..ocm._exchangeability import as_model
from ._run import Found, Run
from ._shared import Locked, admitted, delays, rates

# Past this many, every label's p-values are worked out only when they are first asked for.
_MOST_EAGER_P_VALUES = 1 << 24


class _Unseen(enum.Enum):
    UNSEEN = enum.auto()

    def __repr__(self) -> str:
        return "UNSEEN"


UNSEEN = _Unseen.UNSEEN
"""Stands for every label that has not come yet, when the labels were not stated."""


class Predictor(Locked):
    """Prediction regions under `model`, a step at a time.

    If the data follow the model, errors are independent and come at exactly the chosen rate, or
    at most that rate if not `smoothed`. `model` may be a strangeness measure, which means
    exchangeability. Unless `labels` lists the classes, `UNSEEN` stands for those still to come.

    Asking changes nothing. A step ends with `update`, `postpone` or `skip`.
    """

    def __init__(
        self, model: Any, *, labels: Any = None, smoothed: bool = True, seed: int = 0
    ) -> None:
        super().__init__()
        self.model, self.smoothed = as_model(model), bool(smoothed)
        self._codec, seed = (
            Codec(self.model, self.model._alphabet(labels, None)),
            whole(seed, "seed"),
        )
        self._engine = Engine.start(self.model._blueprint(self._codec, seed), self.smoothed, seed)
        self._warned = False

    @property
    def labels(self) -> Labels:
        """The classes that were stated or have come."""
        return self._codec.vocabulary.labels

    @property
    def steps(self) -> int:
        """The number of steps that have ended."""
        with self._lock:
            return self._engine.steps()

    def summary(self) -> Summary:
        """What the model keeps of the examples learnt so far."""
        with self._lock:
            return self.model._summary(self._engine.copy(), self._codec)

    def p_value(self, x: Any = None, y: Any = None) -> float:
        """The p-value of one candidate for the coming step."""
        x, y = self.model._split(x, y, one=True)
        with self._lock:
            return self._engine.p_value(self._codec.object(x), self._codec.label(y))

    def one_sided_p_value(self, x: Any = None, y: Any = None) -> float:
        """The same if larger labels were stranger, which is what a martingale should bet on."""
        x, y = self.model._split(x, y, one=True)
        with self._lock:
            return self._engine.one_sided_p_value(self._codec.object(x), self._codec.label(y))

    def p_values(self, x: Any = None) -> dict[Any, float]:
        """The p-value of each class."""
        if self.model.real_labels:
            raise InputError(f"{self.model!r} has real labels; ask for an interval or one p_value")
        with self._lock:
            labels = (*self.labels, UNSEEN) if self._codec.vocabulary.is_open else self.labels
            found = self._engine.p_values(self._codec.object(x), len(labels))
        return dict(zip(labels, found, strict=True))

    def region(self, x: Any = None, significance: ArrayLike = 0.05) -> Any:
        """The set of classes whose p-values are above `significance`; for several, a list."""
        p_values = self.p_values(x)
        inside = admitted(np.array(list(p_values.values())), significance)
        sets = [
            {label for label, kept in zip(p_values, row, strict=True) if kept}
            for row in np.atleast_2d(inside)
        ]
        return sets if inside.ndim == 2 else sets[0]

    def interval(self, x: Any = None, significance: ArrayLike = 0.05) -> Any:
        """The lower and upper ends of the region; for several levels, a list of such pairs.

        An empty region has the ends (inf, -inf), between which nothing lies.
        """
        levels = rates(significance)
        if not self.model.real_labels:
            raise InputError(f"{self.model!r} predicts classes; ask for a region")
        with self._lock:
            found = self._codec.object(x)
            ends = [self._engine.interval(found, rate) for rate in levels.flat]
        return ends if levels.ndim else ends[0]

    def update(self, x: Any = None, y: Any = None) -> float:
        """Ends the step by learning its example, and returns the p-value that it had."""
        x, y = self.model._split(x, y, one=True)
        with self._lock:
            p_value = self._engine.observe(self._codec.object(x), self._codec.label(y))
            self._codec.keep(x, y)
            self._warn_if_degenerate()
        return p_value

    def postpone(self, x: Any = None) -> int:
        """Ends a step whose label will come later, and returns its number for `reveal`."""
        self._check_gaps_allowed()
        with self._lock:
            step = self._engine.postpone(self._codec.object(x))
            self._codec.keep(x, None)
        return step

    def reveal(self, step: int, y: Any) -> None:
        """Learns the label of a postponed step."""
        with self._lock:
            self._engine.reveal(whole(step, "step"), self._codec.label(y))
            self._codec.keep(None, y)
            self._warn_if_degenerate()

    def skip(self) -> None:
        """Ends a step whose label will never come."""
        self._check_gaps_allowed()
        with self._lock:
            self._engine.skip()

    def learn(self, x: Any = None, y: Any = None, *, threads: int | None = None) -> Self:
        """Learns many examples without predicting them. On an error, none is learnt."""
        self._feed(*self.model._split(x, y), levels=None, threads=threads)
        return self

    def run(
        self,
        x: Any = None,
        y: Any = None,
        *,
        significance: ArrayLike = (),
        delay: ArrayLike = 0,
        revealed: ArrayLike | None = None,
        theta: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Run:
        """Takes a step for each example, as `online` does. On an error, none is learnt.

        Intervals are kept only at the levels in `significance`.
        """
        x, y = self.model._split(x, y)
        return self._feed(x, y, rates(significance), threads, delay, revealed, theta)

    def _feed(
        self,
        x: Any,
        y: Any,
        levels: Reals | None,
        threads: int | None,
        delay: ArrayLike = 0,
        revealed: ArrayLike | None = None,
        theta: ArrayLike | None = None,
        *,
        replayable: bool = False,
    ) -> Run:
        threads = thread_count(threads)
        with self._lock:
            codec = self._codec.copy()
            examples = _scheduled(codec.stream(x, y), delay, revealed, theta)
            if examples.delays.any() or np.isnan(examples.labels).any():
                self._check_gaps_allowed()

            labels = codec.vocabulary.labels
            eager = not replayable or len(labels) * len(examples.labels) <= _MOST_EAGER_P_VALUES
            wanted = [] if levels is None or not self.model.real_labels else levels.ravel().tolist()
            request = None if levels is None else (len(labels) * eager, wanted)
            before, engine = self._engine, self._engine.copy()
            found = engine.run(examples, request, threads)
            self._engine, self._codec = engine, codec
            self._warn_if_degenerate(stacklevel=4)

        replay = None
        if replayable and (self.model.real_labels or not eager):
            kept = examples._replace(labels=examples.labels.copy())
            replay = partial(_replay, before, kept, threads)
        return Run(self.model, labels, found, wanted, replay)

    def _judge(
        self, x: Any, levels: list[float], theta: Reals | None, threads: int | None = None
    ) -> Found:
        """The core's predictions for objects whose labels never come."""
        with self._lock:
            examples = self._codec.copy().stream(x, None)
            theta = np.ones(len(examples.labels)) if theta is None else theta
            examples = examples._replace(thetas=theta)
            return self._engine.run(examples, (len(self.labels), levels), thread_count(threads))

    def _check_gaps_allowed(self) -> None:
        if isinstance(self.model, CustomModel) and self.model.order_matters:
            raise InputError(f"order matters to {self.model!r}, so it needs every label on time")

    def _warn_if_degenerate(self, stacklevel: int = 3) -> None:
        if not self._warned and self._engine.is_degenerate():
            self._warned = True
            message = (
                f"the labels had no spread at some step, which {self.model!r} rules out; "
                "any other label then had the p-value 0"
            )
            warnings.warn(message, DataWarning, stacklevel=stacklevel)

    def _snapshot(self, state: dict[str, Any]) -> dict[str, Any]:
        return {**state, "_engine": self._engine.copy(), "_codec": self._codec.copy()}

    def __repr__(self) -> str:
        kind = "Smoothed" if self.smoothed else "Deterministic"
        return f"{kind} conformal predictor under {self.model!r}, after {self.steps:,} steps"


def online(
    model: Any,
    x: Any = None,
    y: Any = None,
    *,
    labels: Any = None,
    significance: ArrayLike = (),
    smoothed: bool = True,
    delay: ArrayLike = 0,
    revealed: ArrayLike | None = None,
    theta: ArrayLike | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Run:
    """Predicts each label in `y` from its object in `x` and the examples before it.

    Args:
        model: One from `prequential.ocm`, or a strangeness measure, which means exchangeability.
        x: The objects, a row each. Leave it out for a model that has none.
        y: The labels. A missing one is never learnt, and has the p-value NaN.
        labels: Every possible class; by default, those in `y`.
        significance: Levels whose intervals are worked out at once. Others take a second pass.
        smoothed: Whether ties are broken at random, which makes the error rate exact.
        delay: How many more predictions are made before a label is learnt: one number, or one for
            each step. It must not depend on the examples.
        revealed: Whether each label is ever learnt. The others only judge their own predictions.
        theta: Your own numbers from 0 to 1 to break each step's ties with.
        seed: Fixes every random choice.
        threads: How many to use; by default, every core. The answer is the same.
    """
    model = as_model(model)
    x, y = model._split(x, y)
    if not model.real_labels:
        labels = model._alphabet(labels, y)
        if not labels:
            raise InputError("y holds no labels; list the possible ones in `labels`")
    predictor = Predictor(model, labels=labels, smoothed=smoothed, seed=seed)
    levels = rates(significance)
    return predictor._feed(x, y, levels, threads, delay, revealed, theta, replayable=True)


def _replay(
    start: Engine, examples: Examples, threads: int | None, labels: int, levels: list[float]
) -> Found:
    return start.copy().run(examples, (labels, levels), threads)


def _scheduled(examples: Examples, delay: Any, revealed: Any, theta: Any) -> Examples:
    steps = len(examples.labels)
    lags = delays(delay, steps)
    if revealed is not None:
        mask = numbers(revealed, "revealed")
        if mask.shape != (steps,) or not np.isin(mask, (0, 1)).all():
            raise InputError(f"revealed must be True or False for each of the {steps:,} steps")
        lags = np.where(mask, lags, np.inf)
    thetas = None if theta is None else reals(theta, "theta").copy()
    return examples._replace(delays=lags, thetas=thetas)
