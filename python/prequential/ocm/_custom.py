"""Compression models that are written in Python."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from .._core.conformal import Engine
from .._core.ocm import Blueprint
from ..errors import InputError
from ._codec import Codec, Decoder
from ._model import Model
from ._summary import Kernel, Summary


class CustomModel(Model, ABC):
    """The base for your own model with a discrete backward kernel.

    An example is a label or, if you set `takes_objects`, a pair of a tuple and a label. Set
    `real_labels` if labels are numbers that cannot be listed, and `order_matters` if an example
    depends on those just before it.
    """

    _needs_labels = True

    @abstractmethod
    def start(self) -> Any:
        """The summary of no examples."""

    @abstractmethod
    def forward(self, summary: Any, example: Any) -> Any:
        """A new summary that includes `example`. It must leave the old one as it was."""

    @abstractmethod
    def backward(self, summary: Any) -> Mapping[Any, float]:
        """Each possible last step, with a weight in proportion to its probability."""

    def last_step(self, summary: Any, example: Any) -> Any:
        """What `backward` calls the step that adds `example` to `summary`: by default, itself."""
        return example

    def strangeness(self, summary: Any, step: Any, weight: float) -> float:
        """How strange a possible last step is: by default, the less likely the stranger."""
        return -weight

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        return Blueprint.custom(_State(self, codec.decoder(), self.start()))

    def _summary(self, engine: Engine, codec: Codec) -> Summary:
        return _CustomSummary(engine.hook(), codec.decoder())


class _State:
    """A model with one summary, as the core calls it."""

    def __init__(self, model: CustomModel, decoder: Decoder, value: Any) -> None:
        self.model, self.decoder, self.value = model, decoder, value

    def after(self, x: list[float], y: float) -> _State:
        value = self.model.forward(self.value, self.decoder.example([*x, y]))
        return _State(self.model, self.decoder, value)

    def law(self, x: list[float], y: float) -> tuple[list[tuple[float, float]], float]:
        """Each step's weight and strangeness once this example is added, and its strangeness."""
        step = self.model.last_step(self.value, self.decoder.example([*x, y]))
        value = self.after(x, y).value
        law = {
            other: (float(weight), float(self.model.strangeness(value, other, weight)))
            for other, weight in self.model.backward(value).items()
        }
        if not all(0 <= w < math.inf and not math.isnan(score) for w, score in law.values()):
            raise InputError("weights must be finite and not negative, and no strangeness NaN")
        if step not in law or law[step][0] == 0:
            raise InputError(f"`backward` gives no weight to {step!r}, the step that was taken")
        return list(law.values()), law[step][1]

    def summary(self) -> list[tuple[str, str, Any]]:
        return [("value", "plain", self.value)]


class _CustomSummary(Summary):
    def kernel(self) -> Kernel:
        weights = self._source.model.backward(self._source.value)
        total = sum(weights.values())
        return Kernel({step: weight / total for step, weight in weights.items() if weight})
