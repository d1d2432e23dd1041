"""What a model's examples are made of, which is all that is needed to encode them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..errors import InputError


class ExampleForm:
    """Whether examples have objects, and of what kind their labels and features are."""

    takes_objects: bool = False
    """Whether each label comes with an object, `x`."""
    real_labels: bool = False
    """Whether labels are numbers to put intervals on, rather than symbols."""

    _discrete_features: tuple[Any, ...] = ()

    def _split(self, x: Any, y: Any, *, one: bool = False) -> tuple[Any, Any]:
        """The objects and the labels, from the arguments of a call."""
        if y is None and not self.takes_objects:
            x, y = None, x
        self._check_objects(given=x is not None)
        if y is None:
            raise InputError("y, the label of each example, is missing")
        return x, (list(y) if hasattr(y, "__next__") and not one else y)

    def _check_objects(self, *, given: bool) -> None:
        if given and not self.takes_objects:
            raise InputError(f"{self!r} takes no objects; leave x out")
        if self.takes_objects and not given:
            raise InputError(f"{self!r} needs an object, x, with each label")

    def _columns(self, x: Any) -> Sequence[Any]:
        """The values of each discrete feature."""
        return [x]

    def _values(self, x: Any) -> Sequence[Any]:
        """The discrete features of one object."""
        return [x]

    def _variables(self) -> tuple[Any, ...]:
        return (*self._discrete_features, "y")
