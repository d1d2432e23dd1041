"""Names an option in a message as its reader would type it: `zone="UTC"`, or `--zone UTC`."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ._text import printable

_on_command_line = ContextVar("on_command_line", default=False)


@contextmanager
def as_flags() -> Iterator[None]:
    """Makes `option` give flags, for the messages that are made inside the block."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def option(keyword: str, value: str | int | None = None, *, flag: str | None = None) -> str:
    """An option with its `value`, if one is suggested. `flag` is its name where that differs.

    >>> option("date_order", "dmy"), option("links_only", True), option("column")
    ('date_order="dmy"', 'links_only=True', 'column=')
    """
    text = "" if value is None else printable(str(value))
    if not _on_command_line.get():
        return f'{keyword}="{text}"' if isinstance(value, str) else f"{keyword}={text}"
    name = f"--{flag or keyword.replace('_', '-')}"
    return name if value is None or value is True else f"{name} {shlex.quote(text)}"
