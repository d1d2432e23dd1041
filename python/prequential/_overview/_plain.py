"""An overview as text for a terminal."""

from __future__ import annotations

import textwrap

from .._text import printable
from ._parts import Grid, Notes, Overview, Part

WIDTH = 100


def as_text(*pieces: Overview | Part) -> str:
    """The pieces, with a blank line between them."""
    return "\n\n".join(filter(None, map(_piece, pieces)))


def _piece(piece: Overview | Part) -> str:
    if isinstance(piece, Overview):
        width = max((len(fact.name) for fact in piece.facts), default=0)
        facts = (printable(f"{fact.name:<{width}}  {fact.words}") for fact in piece.facts)
        top = "\n".join([_paragraph(piece.title), *facts])
        return "\n\n".join(filter(None, [top, as_text(*piece.parts)]))
    if isinstance(piece, Grid):
        return "\n".join(filter(None, [_paragraph(piece.caption), *_lines(piece), piece.rest]))
    if isinstance(piece, Notes):
        items = [_paragraph(item, "- ") for item in piece.items]
        return "\n".join([f"{piece.heading}:", *items]) if items else ""
    return _paragraph(piece)


def _lines(grid: Grid) -> list[str]:
    columns = [list(map(printable, each)) for each in zip(grid.header, *grid.cells(), strict=True)]
    for name, column in zip(grid.header, columns, strict=True):
        width, pad = max(map(len, column)), str.rjust if name in grid.numbers else str.ljust
        column[:] = [pad(cell, width) for cell in column]
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _paragraph(words: str, bullet: str = "") -> str:
    # Names, dates and paths stay whole, so that they can be copied and searched for.
    return textwrap.fill(
        printable(words),
        WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
