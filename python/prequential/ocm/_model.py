"""What every compression model shares."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._core.conformal import Engine
from .._core.ocm import Blueprint
from .._symbols import Labels, alphabet_labels, encode
from .._versioned import Versioned
from ..errors import InputError
from ._codec import Codec
from ._form import ExampleForm
from ._summary import Summary


class Model(ExampleForm, Versioned):
    """The settings of a compression model. It holds no data: `summarise` and predictors do."""

    order_matters: bool = False
    """Whether an example depends on those just before it."""

    _labels: Labels | None = None
    _needs_labels = False

    def summarise(self, x: Any = None, y: Any = None) -> Summary:
        """The summary of these examples. A model with no objects takes its labels alone."""
        x, y = self._split(x, y)
        codec = Codec(self, self._alphabet(None, y))
        engine = Engine.start(self._blueprint(codec, 0), False, 0)
        examples = codec.stream(x, y)
        if np.isnan(examples.labels).any():
            raise InputError("y has missing values; drop them or fill them in")
        engine.run(examples, None, None)
        return self._summary(engine, codec)

    def _blueprint(self, codec: Codec, seed: int) -> Blueprint:
        raise InputError("to write a model, subclass ocm.CustomModel")

    def _summary(self, engine: Engine, codec: Codec) -> Summary:
        return Summary(engine, codec.decoder())

    def _alphabet(self, stated: Any, y: Any) -> Labels | None:
        """The labels that are stated, or else those in `y`, or `None` to take them as they come."""
        if self.real_labels:
            if stated is not None:
                raise InputError(f"{self!r} has real labels, so leave `labels` out")
            return ()
        if stated is not None:
            return alphabet_labels(stated, "labels")
        if self._labels is None and y is not None:
            return encode(y, "y", gaps=True).labels
        if self._labels is None and self._needs_labels:
            raise InputError(f"{self!r} must know the labels in advance; list them in `labels`")
        return self._labels

    def __repr__(self) -> str:
        public = (f"{name}={value!r}" for name, value in vars(self).items() if name[0] != "_")
        return f"{type(self).__name__}({', '.join(public)})"
