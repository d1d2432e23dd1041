"""Lengths of time as people write them, such as "15s" or "5y"."""

from __future__ import annotations

import re
from datetime import timedelta

from ..errors import InputError

_DAY = 86_400
SECONDS = {"ms": 1e-3, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY}
SECONDS |= {"mo": 365.25 / 12 * _DAY, "q": 365.25 / 4 * _DAY, "y": 365.25 * _DAY}


def duration(length: object, name: str, examples: str) -> timedelta:
    """The argument `name` as a positive length of time."""
    if isinstance(length, str):
        parts = re.fullmatch(r"\s*(\d{1,6}(?:\.\d+)?)\s*([a-z]+)\s*", length.lower())
        if parts and parts[2] in SECONDS:
            length = timedelta(seconds=float(parts[1]) * SECONDS[parts[2]])
    if isinstance(length, timedelta) and length > timedelta(0):
        return length
    raise InputError(f"{name} must be a length of time such as {examples}, not {length!r}")
