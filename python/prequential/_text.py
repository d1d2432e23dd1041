"""Keeps users' text as text."""

from __future__ import annotations

from collections.abc import Sequence


def printable(text: str) -> str:
    """`text` with control characters, which a terminal would obey, spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def some(items: Sequence[str], most: int = 5) -> str:
    """The first few of `items`, and how many more there are."""
    shown = printable(", ".join(items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
