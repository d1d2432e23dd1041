"""Pickles that say which layout they have."""

from __future__ import annotations

from typing import Any, ClassVar

from .errors import FormatError

State = dict[str, Any]

_KEY = "_prequential_format"


class Versioned:
    """An object whose pickle opens in every later release, and is refused by an earlier one.

    To change the attributes that a class stores, raise its `_FORMAT` and convert older state in
    `_upgrade`. A pickle that names no format has format 1.
    """

    _FORMAT: ClassVar[int] = 1

    def _upgrade(self, state: State, found: int) -> State:
        """`state`, which has the older format `found`, in today's format."""
        return state

    def __getstate__(self) -> State:
        state: Any = super().__getstate__()
        return {**(state or {}), _KEY: self._FORMAT}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        found = state.pop(_KEY, 1)
        if found > self._FORMAT:
            name = type(self).__name__
            raise FormatError(f"this {name} has format {found}; upgrade prequential to open it")
        restore = getattr(super(), "__setstate__", vars(self).update)
        restore(self._upgrade(state, found) if found < self._FORMAT else state)
