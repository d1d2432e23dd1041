"""A source and a target as arguments: their names, and whether they line up."""

from __future__ import annotations

from typing import Any

from .errors import InputError


def pair_names(names: Any, source: Any = None, target: Any = None) -> tuple[str, str]:
    """Two distinct names: those stated, or else the series' own, or else their roles."""
    if names is None:
        names = _name(source, "source"), _name(target, "target")
    if not isinstance(names, tuple | list) or len(names) != 2:
        raise InputError(f"names must be a pair, the source's and the target's, not {names!r}")
    first, second = map(str, names)
    return (f"{first} (source)", f"{second} (target)") if first == second else (first, second)


def _name(series: Any, role: str) -> str:
    name = getattr(series, "name", None)
    return name if isinstance(name, str) and name else role


def check_aligned(source: Any, target: Any) -> None:
    """Pairing dated series by position would turn a shift of dates into a lead."""
    first, second = getattr(source, "index", None), getattr(target, "index", None)
    dated: list[Any] = [index for index in (first, second) if hasattr(index, "is_month_end")]
    if len(dated) == 2 and not dated[0].equals(dated[1]):
        raise InputError(
            "source and target have different dates; join them with source.align(target), "
            "or pass .to_numpy() to pair them by position"
        )
