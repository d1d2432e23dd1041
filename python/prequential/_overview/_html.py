"""An overview as HTML, for a notebook or a page. All text is escaped here."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape

from .._text import printable
from ._parts import Grid, Notes, Overview, Part

# A page has a style of its own. A notebook gets this one, which leaves colours to its theme.
_STYLE = (
    "<style>.prequential p { margin: .5em 0; } .prequential .title { font-weight: 600; }"
    " .prequential .table { overflow-x: auto; }"
    " .prequential .table table { margin: .5em 0; font-variant-numeric: tabular-nums; }"
    " .prequential .table :is(th, td) { text-align: left; }"
    " .prequential .table .number { text-align: right; }"
    " .prequential .drawn { font-family: monospace; white-space: pre; }"
    " .prequential dl { display: grid; grid-template-columns: max-content auto; gap: .1em 1em; }"
    " .prequential dl :is(dt, dd) { float: none; width: auto; margin: 0; }</style>"
)


def for_notebook(overview: Overview) -> str:
    # The last two classes stop a notebook from reading names such as $x$ as mathematics.
    body = as_html(overview)
    return f'<div class="prequential tex2jax_ignore mathjax_ignore">{_STYLE}{body}</div>'


def as_html(*pieces: Overview | Part) -> str:
    """The pieces, one after another."""
    return "".join(map(_piece, pieces))


def _piece(piece: Overview | Part) -> str:
    if isinstance(piece, Overview):
        facts = terms((fact.name, fact.words) for fact in piece.facts) if piece.facts else ""
        return tag("p", piece.title, "title") + facts + as_html(*piece.parts)
    if isinstance(piece, Grid):
        return _piece(piece.caption) + _table(piece) + _piece(piece.rest)
    if isinstance(piece, Notes):
        return tag("p", f"{piece.heading}:") + bullets(piece.items) if piece.items else ""
    return piece and tag("p", piece)


def _table(grid: Grid) -> str:
    styles = ["number" if column in grid.numbers else "" for column in grid.header]
    if grid.is_drawn:
        styles[0] = "drawn"

    def line(name: str, cells: Sequence[str]) -> str:
        styled = zip(cells, styles, strict=True)
        return f"<tr>{''.join(tag(name, cell, style) for cell, style in styled)}</tr>\n"

    head, body = line("th", grid.header), "".join(line("td", row) for row in grid.cells())
    return f'<div class="table"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'


def text(words: str) -> str:
    return escape(printable(words))


def tag(name: str, words: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{name}{attribute}>{text(words)}</{name}>"


def bullets(items: Iterable[str]) -> str:
    return f"<ul>{''.join(tag('li', item) for item in items)}</ul>"


def terms(meanings: Iterable[tuple[str, str]]) -> str:
    return f"<dl>{''.join(tag('dt', term) + tag('dd', words) for term, words in meanings)}</dl>"


def fold(title: str, html: str) -> str:
    return f"<details>{tag('summary', title)}{html}</details>"
