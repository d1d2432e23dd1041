"""Turns users' examples into the numbers that the core reads, and back."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays import Reals, numbers, real, reals
from .._core.ocm import codes
from .._scalars import is_missing
from .._symbols import Labels, encode, encode_all
from ..errors import InputError
from ._form import ExampleForm

NO_OBJECT: Reals = np.empty(0)


class Examples(NamedTuple):
    """A stream, as the core takes it."""

    objects: NDArray[Any] | None
    labels: Reals
    delays: Reals = np.zeros(1)
    thetas: Reals | None = None


class Vocabulary:
    """Numbers labels from 0. Unless they were stated, new ones are numbered as they come."""

    def __init__(self, labels: Labels | None = None) -> None:
        self.is_open = labels is None
        self.codes = {label: code for code, label in enumerate(labels or ())}

    @property
    def labels(self) -> Labels:
        return tuple(self.codes)

    def code(self, label: Any, name: str) -> int:
        """The number that `label` has, or would get."""
        try:
            return self.codes[label]
        except TypeError:
            raise InputError(f"{name} must be one label, not {reprlib.repr(label)}") from None
        except KeyError:
            if is_missing(label):
                raise InputError(f"{name} is missing") from None
        if self.is_open:
            return len(self.codes)
        raise InputError(
            f"{name} holds {reprlib.repr(label)}, which is not among the labels "
            f"{reprlib.repr(self.labels)}; list every label in `labels`"
        )

    def add(self, label: Any, name: str) -> int:
        label = label.item() if isinstance(label, np.generic) else label
        return self.codes.setdefault(label, self.code(label, name))

    def add_labels(self, values: Any, name: str) -> Reals:
        """The numbers of `values`, or NaN. New labels are numbered in ascending order."""
        stated = None if self.is_open else self.labels
        [symbols] = encode_all({name: values}, stated, gaps=True, listed_in="labels")
        if self.is_open:
            for label in symbols.labels:
                self.add(label, name)
            symbols.relabel(self.labels)
        return codes(symbols)

    def add_features(self, values: Any, name: str) -> Reals:
        """The numbers of `values`. New ones are numbered as they come, as single steps would."""
        symbols = encode(values, name)
        # NumPy sorts 16-bit numbers in linear time.
        firsts = np.unique(codes(symbols).astype(np.uint16), return_index=True)[1]
        for place in firsts.argsort():
            self.add(symbols.labels[place], name)
        symbols.relabel(self.labels)
        return codes(symbols)


class Codec:
    """The labels, and the values of any discrete features, that one predictor has met."""

    columns: Labels | None = None
    """The names of the numeric features, if some learnt object had them."""

    def __init__(self, model: ExampleForm, labels: Labels | None) -> None:
        self.model = model
        self.vocabulary = Vocabulary(labels)
        self.features = {name: Vocabulary() for name in model._discrete_features}

    def copy(self) -> Codec:
        twin = Codec(self.model, None)
        twin.columns = self.columns
        for new, old in zip(twin._vocabularies(), self._vocabularies(), strict=True):
            new.is_open, new.codes = old.is_open, dict(old.codes)
        return twin

    def _vocabularies(self) -> list[Vocabulary]:
        return [*self.features.values(), self.vocabulary]

    def stream(self, x: Any, y: Any) -> Examples:
        """A whole stream, as the model's `_split` gives it. With no `y`, every label is missing."""
        objects = None if x is None else self._objects(x)
        if y is None:
            labels = np.full(0 if objects is None else len(objects), np.nan)
        elif self.model.real_labels:
            labels = reals(y, "y")
        else:
            labels = self.vocabulary.add_labels(y, "y")
        if objects is not None and len(objects) != len(labels):
            raise InputError(f"x has {len(objects):,} rows but y has {len(labels):,}")
        return Examples(objects, labels)

    def _objects(self, x: Any) -> NDArray[Any]:
        if self.features:
            pairs = zip(self.features.items(), self.model._columns(x), strict=True)
            columns = [it.add_features(values, f"x[{name!r}]") for (name, it), values in pairs]
            if len({len(column) for column in columns}) > 1:
                raise InputError("the columns of x differ in length")
            return np.stack(columns, axis=1)
        objects = numbers(x, "x")
        if objects.ndim not in (1, 2):
            raise InputError(f"x must have a row for each example, not the shape {objects.shape}")
        if objects.ndim == 1:
            return objects[:, None]
        self.columns = self.columns or _names(x)
        return self._in_order(objects, x)

    def _in_order(self, values: NDArray[Any], x: Any) -> NDArray[Any]:
        """`values` with the features in their first order, if `x` names them in another."""
        if not self.columns or not (names := _names(x)) or names == self.columns:
            return values
        places = {name: place for place, name in enumerate(names)}
        if places.keys() != set(self.columns) or len(places) != values.shape[-1]:
            return values
        return values[..., [places[name] for name in self.columns]]

    def object(self, x: Any) -> Reals:
        """One object. New values are kept only by `keep`."""
        if x is None:
            self.model._check_objects(given=False)
            return NO_OBJECT
        self.model._check_objects(given=True)
        if self.features:
            pairs = zip(self.features.items(), self.model._values(x), strict=True)
            return np.array([it.code(value, f"x[{name!r}]") for (name, it), value in pairs], float)
        array = numbers(x, "x")
        if array.size != max(array.shape, default=1):
            raise InputError(f"x must be one object, not an array of shape {array.shape}")
        return self._in_order(array.astype(np.float64).ravel(), x)

    def label(self, y: Any) -> float:
        """One label. A new one is kept only by `keep`."""
        return real(y, "y") if self.model.real_labels else self.vocabulary.code(y, "y")

    def keep(self, x: Any, y: Any) -> None:
        if x is not None and self.features:
            for vocabulary, value in zip(
                self.features.values(), self.model._values(x), strict=True
            ):
                vocabulary.add(value, "x")
        elif x is not None and self.columns is None:
            self.columns = _names(x)
        if y is not None and not self.model.real_labels:
            self.vocabulary.add(y, "y")

    def decoder(self) -> Decoder:
        return Decoder(self.model, [vocabulary.labels for vocabulary in self._vocabularies()])


def _names(x: Any) -> Labels | None:
    """The features' names in a frame, or in a row of a pandas frame."""
    names = x.column_names if hasattr(type(x), "column_names") else getattr(x, "columns", None)
    if names is None and hasattr(x, "iloc"):
        names = x.index
    return None if names is None else tuple(names)


class Decoder:
    """Users' values for the core's numbers. `values` has those of each feature, then the labels."""

    def __init__(self, model: ExampleForm, values: list[Labels]) -> None:
        self.model, self.values = model, values

    def label(self, code: float) -> Any:
        return code if self.model.real_labels else self.values[-1][int(code)]

    def word(self, symbols: Sequence[float]) -> Labels:
        return tuple(map(self.label, symbols))

    def example(self, row: Sequence[float]) -> Any:
        """A label alone, a flat tuple of discrete values, or an object and its label."""
        if len(row) == 1:
            return self.label(row[0])
        if not self.model.takes_objects:
            return self.word(row)
        if len(self.values) == 1:
            return tuple(row[:-1]), self.label(row[-1])
        discrete = (values[int(code)] for values, code in zip(self.values, row[:-1], strict=False))
        return *discrete, self.label(row[-1])
