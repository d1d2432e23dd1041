"""Numbers, tables and paragraphs as text."""

from __future__ import annotations

import textwrap
from collections.abc import Container
from datetime import datetime

from .._text import printable

WIDTH = 100


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 or noun.endswith("s") else "s")


def rounded(number: float, sign: str = "") -> str:
    """Two digits or more, and no exponent for sizes that occur."""
    return format(number, f"{sign},.0f" if 10 <= abs(number) < 1e9 else f"{sign}.2g")


def time_text(time: object) -> str:
    return time.isoformat(" ", "seconds") if isinstance(time, datetime) else str(time)


def text_table(rows: list[list[str]], numbers: Container[str]) -> str:
    """`rows` under their header, with the columns of `numbers` set to the right."""
    columns = [[printable(cell) for cell in column] for column in zip(*rows, strict=True)]
    for column in columns:
        width, pad = max(map(len, column)), str.rjust if column[0] in numbers else str.ljust
        column[:] = [pad(cell, width) for cell in column]
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def paragraph(text: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    return textwrap.fill(printable(text), WIDTH, initial_indent=bullet, subsequent_indent=indent)


def bullets(title: str, items: list[str]) -> str:
    return "\n".join([title, *(paragraph(item, "- ") for item in items)])
