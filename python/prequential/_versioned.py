"""Pickles that say which layout they have."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any, ClassVar

from ._older import READERS
from .errors import FormatError

State = dict[str, Any]

_KEY = "_prequential_format"


class Versioned:
    """An object whose pickle opens in every later release, and is refused by an earlier one.

    Its format is 1, plus one for each reader that `_older.READERS` lists for its class. A pickle
    that names no format has format 1.
    """

    _READERS: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._READERS = READERS.get(f"{cls.__module__}.{cls.__qualname__}", cls._READERS)

    def __getstate__(self) -> State:
        state: Any = super().__getstate__()
        return {**(state or {}), _KEY: 1 + len(self._READERS)}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        found = state.pop(_KEY, 1)
        if found > 1 + len(self._READERS):
            name = type(self).__name__
            raise FormatError(f"this {name} has format {found}; upgrade prequential to open it")
        for reader in self._READERS[found - 1 :]:
            state = resolve_name(f"prequential._older.{reader}")(state)
        getattr(super(), "__setstate__", vars(self).update)(state)
