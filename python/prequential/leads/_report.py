"""The HTML report: one page, with no scripts and nothing to fetch."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from html import escape
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING, Any

import polars as pl

from .._core import __version__
from .._files import StrPath, atomic_output
from .._text import printable
from . import _words
from ._findings import Findings, Windows
from ._frames import strongest, without

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SENTENCES, OPEN_ROWS, MOST_ROWS = 5, 20, 1000
NO_LINKS = (
    "That is often the right answer: liquid markets absorb news within the day. A weak lead may "
    "still need more data to show."
)
INDIRECT = (
    "A link is direct if it survives conditioning on each of the target's three strongest other "
    "sources. The rest may only reflect a common driver or a chain."
)
GLOSSARY = {
    "lag": "How long before the target's window the source moved.",
    "delay": "For ticks and intraday bars, how long the target takes to follow, with an interval.",
    "bits": "The information that the source's past carries, per step.",
    "p, q": "The p-value, and the same adjusted for testing every pair.",
    "n": "The steps used.",
    "effect": "The chance of a rise after the source's top fifth, less that after its lowest, "
    "with the target's own past held fixed.",
    "bp": "The target's move in basis points per deviation of the source, with a 95% interval.",
    "through": "own: the source's own news moves the target; shared: both follow the same news, "
    "and the source shows it first.",
    "shape": "trend: follows or reverses; general: another pattern; interaction: depends on the "
    "target's own move.",
}


def write_page(
    result: Findings, rolling: Windows | None, path: StrPath, *, overwrite: bool
) -> None:
    template = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    with atomic_output(path, overwrite=overwrite, inputs=result._files) as scratch:
        body = "\n".join(_sections(result, rolling))
        scratch.write_text(template.substitute(body=body, version=__version__), encoding="utf-8")


def fragment(result: Findings) -> str:
    """The summary, for a notebook."""
    links = _table(result, result.links.head(10)) if len(result.links) else ""
    notes = f"<details><summary>Assumed</summary>{_list(_words.notes(result))}</details>"
    # The classes stop a notebook from reading names such as $x$ as mathematics.
    headline = _tag("p", _words.headline(result))
    return f'<div class="tex2jax_ignore mathjax_ignore">{headline}{links}{notes}</div>'


def _sections(result: Findings, rolling: Windows | None) -> Iterator[str]:
    from . import _plots

    links, overlaps = result.links, result.overlaps
    yield f'<p class="headline">{_text(_words.headline(result))}</p>'
    if len(links):
        yield _list(_words.describe(result, link) for link in strongest(links, SENTENCES))
        if not links["direct"].all():
            yield _tag("p", INDIRECT)
    elif result.tests:
        yield _tag("p", NO_LINKS)
    if ranking := _words.ranking(result):
        yield _tag("p", ranking)
    if len(overlaps):
        source, target = overlaps.row(0)[:2]
        found = (
            f"{_words.count(len(overlaps), 'overlap')}, the strongest from {source} to {target}."
        )
        yield _tag("p", f"{found} {_words.OVERLAP}")

    has_matrix = result.tests and len(result.names) > 2
    if has_matrix or len(links):
        yield _tag("h2", "Pictures")
    if len(links):
        caption = "Arrows run from leader to follower; thicker is surer."
        yield _figure(partial(_plots.network, result), min(7, 2.5 + len(links) / 2), caption)
    if has_matrix:
        caption = "A dark row leads many series; a dark column follows many."
        yield _figure(partial(_plots.matrix, result), min(7, 3.5 + len(result.names) / 4), caption)
    if len(links):
        pair = links.row(0)[:2]
        if result.is_of_ticks:
            yield _figure(
                partial(_plots.cross_correlation, result, pair[0], pair[1], None),
                3.5,
                "The strongest link, against time. A peak right of zero is a lead.",
            )
        elif result.kind != "symbols":
            yield _figure(
                partial(_plots.lag_profile, result, pair[0], pair[1], None),
                3.5,
                "The strongest link, lag by lag.",
            )
        yield _figure(
            partial(_plots.running, result, *pair),
            4,
            f"The same pair, as the data come in. {_words.ESTIMATES}",
        )
    if rolling is not None:
        yield _figure(
            partial(_plots.over_time, rolling, 15),
            5,
            "Each window is tested on its own rows. Links are judged over all windows.",
        )

    if len(links):
        yield _tag("h2", "Links") + _long_table(result, links)
        terms = "".join(_tag("dt", term) + _tag("dd", text) for term, text in GLOSSARY.items())
        yield f"<dl>{terms}</dl>"
    if len(overlaps):
        yield _tag("h2", "Overlaps") + _long_table(result, without(overlaps, "lag"))
    yield _tag("h2", "Data and assumptions") + _list(_words.notes(result))
    series = result.series["name", "reading", "moves", "skipped", "duplicate_of", "clock"]
    clocks = pl.Series("clock", [clock or "unknown" for clock in series["clock"]])
    yield _long_table(result, series.replace_column(series.columns.index("clock"), clocks))


def _text(text: str) -> str:
    return escape(printable(text))


def _tag(name: str, text: str) -> str:
    return f"<{name}>{_text(text)}</{name}>"


def _list(items: Iterable[str]) -> str:
    return f"<ul>{''.join(_tag('li', item) for item in items)}</ul>"


def _table(result: Findings, frame: pl.DataFrame) -> str:
    header, *rows = _words.cells(result, frame)
    styles = [' class="number"' if column in _words.NUMBERS else "" for column in header]

    def line(tag: str, cells: list[str]) -> str:
        styled = zip(styles, cells, strict=True)
        return (
            f"<tr>{''.join(f'<{tag}{style}>{_text(cell)}</{tag}>' for style, cell in styled)}</tr>"
        )

    body = "\n".join(line("td", row) for row in rows)
    return f'<div class="table"><table>{line("th", header)}\n{body}</table></div>'


def _long_table(result: Findings, frame: pl.DataFrame) -> str:
    """The first rows, and more behind a fold."""
    more = frame[OPEN_ROWS:MOST_ROWS]
    if more.is_empty():
        return _table(result, frame)
    cut = f" of {len(frame) - OPEN_ROWS:,}" if len(frame) > MOST_ROWS else ""
    fold = f"<details>{_tag('summary', f'{len(more):,} more{cut}')}{_table(result, more)}</details>"
    return _table(result, frame.head(OPEN_ROWS)) + fold


def _figure(draw: Callable[..., Axes], height: float, caption: str) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import TightLayoutEngine

    # The browser draws the text with its own fonts, which cover every script.
    style: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": ""}
    style |= {"figure.autolayout": False, "figure.constrained_layout.use": False}
    with rc_context(style), warnings.catch_warnings():
        figure, picture = Figure((8.5, height)), io.BytesIO()
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        draw(ax=figure.add_subplot())
        # Left on the figure, a layout engine would have it drawn twice.
        TightLayoutEngine(pad=0.6).execute(figure)
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return (
        f'<figure><img alt="{_text(caption)}" src="{source}">{_tag("figcaption", caption)}</figure>'
    )
