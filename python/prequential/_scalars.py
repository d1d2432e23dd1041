"""Checks of single values, which need neither NumPy nor polars."""

from __future__ import annotations

import operator
from typing import Any

from .errors import InputError


def whole(value: Any, name: str, least: int = 0) -> int:
    """`value` as an integer that is at least `least` and fits a machine word."""
    try:
        number = operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be a whole number, not {value!r}") from None
    if number < least:
        raise InputError(f"{name} must be at least {least}, not {number}")
    if number >= 2**63:
        raise InputError(f"{name} is too large: {number}")
    return number


def thread_count(threads: Any) -> int | None:
    """The `threads` argument, where `None` means every core."""
    return None if threads is None else whole(threads, "threads", 1)


def is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value.
        return True
