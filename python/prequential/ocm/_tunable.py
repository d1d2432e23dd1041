"""Settings that scikit-learn's searches can read and change."""

from __future__ import annotations

import inspect
from typing import Any, Self

from ..errors import InputError


class Tunable:
    """A model that keeps each argument of its constructor as an attribute of the same name."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, by name."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **changes: Any) -> Self:
        """Changes some settings. If one is refused, none is changed."""
        settings = self.get_params()
        if unknown := sorted(changes.keys() - settings.keys()):
            raise InputError(f"{self!r} has no setting {unknown[0]!r}")
        vars(self).update(vars(type(self)(**settings | changes)))
        return self
