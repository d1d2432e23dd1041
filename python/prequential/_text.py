"""Keeps users' text as text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """`text` with control characters, which a terminal would obey, spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def cause_of(error: BaseException) -> str:
    """The start of a library's message, to be shown in one of ours. The rest may be a dump."""
    return printable(str(error).partition("\n")[0][:200])


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message that offers the choice nearest to `word`, if one is near."""
    from difflib import get_close_matches

    by_case = {choice.upper(): choice for choice in choices}
    near = get_close_matches(word.upper(), by_case, n=1)
    return f'; did you mean "{printable(by_case[near[0]])}"?' if near else ""


def some(items: Sequence[str], most: int = 5) -> str:
    """The first few of `items`, and how many more there are."""
    shown = printable(", ".join(items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
