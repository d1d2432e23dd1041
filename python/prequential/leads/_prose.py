"""Numbers and times in words."""

from __future__ import annotations

from datetime import datetime


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 or noun.endswith("s") else "s")


def rounded(number: float, sign: str = "") -> str:
    """Two digits or more, and no exponent for sizes that occur."""
    return format(number, f"{sign},.0f" if 10 <= abs(number) < 1e9 else f"{sign}.2g")


def time_text(time: object) -> str:
    return time.isoformat(" ", "seconds") if isinstance(time, datetime) else str(time)
