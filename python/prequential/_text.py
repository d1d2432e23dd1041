"""Keeps users' text as text."""

from __future__ import annotations


def printable(text: str) -> str:
    """`text` with control characters, which a terminal would obey, spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
