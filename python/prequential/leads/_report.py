"""The HTML report: one page, with no scripts and nothing to fetch."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from string import Template

import numpy as np
import polars as pl

from .._core import __version__
from .._files import StrPath, atomic_output
from .._overview import Grid, as_html
from .._overview._html import bullets, fold, tag, terms
from ..errors import InputError
from . import _forecast_words, _report_words, _words
from ._figures import figure
from ._findings import Findings, Windows
from ._forecasts import Forecasts, next_step
from ._frames import rows_at, strongest, without
from ._prose import count, time_text
from ._replay import Obstacle, replay

SENTENCES, OPEN_ROWS, MOST_ROWS = 5, 10, 1000


def write_page(
    result: Findings,
    rolling: Windows | None,
    path: StrPath,
    *,
    overwrite: bool,
    walk: Forecasts | None = None,
) -> None:
    """Writes the report. Unless a `walk` over the same data is given, it makes one."""
    template = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    with atomic_output(path, overwrite=overwrite, inputs=result._files) as scratch:
        if result._has_series:
            body = "\n".join(_sections(result, rolling, _walk(result, walk)))
        else:
            body = as_html(_words.overview(result, MOST_ROWS))
        scratch.write_text(template.substitute(body=body, version=__version__), encoding="utf-8")


def _sections(result: Findings, rolling: Windows | None, walk: Forecasts | str) -> Iterator[str]:
    yield from _answer(result, walk)
    if len(result.links):
        yield from _ranking(result)
        yield from _own_links(result)
    yield from _out_of_sample(result, walk)
    yield from _other_links(result)
    yield from _evidence(result, rolling)
    yield from _assumptions(result)


def _walk(result: Findings, made: Forecasts | None) -> Forecasts | str:
    """The walk, or why there is none."""
    try:
        walk = made or replay(result._history, result._core)
    except InputError as refusal:
        return str(refusal)
    if isinstance(walk, Obstacle):
        return str(walk.value)
    return walk if walk.total.steps else "there are too few rows to forecast any move"


def _answer(result: Findings, walk: Forecasts | str) -> Iterator[str]:
    sentences = [_report_words.answer(result), _words.headline(result)]
    if isinstance(walk, Forecasts):
        sentences.append(_report_words.outcome(result, walk))
    yield f'<div class="answer">{"".join(tag("p", each) for each in sentences)}</div>'
    if doubts := " ".join(_report_words.doubts(result)):
        yield tag("p", doubts, "doubt")
    if result.tests and result.links.is_empty():
        yield tag("p", _report_words.NO_LINKS)
    if len(overlaps := result.overlaps):
        source, target = overlaps.row(0)[:2]
        found = f"{count(len(overlaps), 'overlap')}, the strongest from {source} to {target}."
        yield tag("p", f"{found} {_words.OVERLAP}")


def _ranking(result: Findings) -> Iterator[str]:
    from ._plots import ranking, ranking_height

    if len(result._ranking) > 2:
        past = result._is_past
        yield tag("h2", "Who led and who followed" if past else "Who leads and who follows")
        caption = (
            "The evidence that a series moves before the others, less that it moves after them. "
            "The words beside a bar count its links."
        )
        if 4 * len(result.links) < len(result.names):
            caption += " Every pair counts, so with so few links the order owes much to chance."
        if unranked := len(result.names) - len(result._ranking):
            caption += f" It leaves out {count(unranked, 'series')} with no link or no full test."
        yield figure(partial(ranking, result), ranking_height(result), caption)


def _own_links(result: Findings) -> Iterator[str]:
    yield tag("h2", "Own links")
    own, total = _through(result, "own")
    if result.kind not in ("symbols", "measurements"):
        yield tag("p", _report_words.OWN + ("" if total else " None was found."))
    if total:
        yield from _links(result, own, total)


def _out_of_sample(result: Findings, walk: Forecasts | str) -> Iterator[str]:
    from ._forecast_plots import saved

    yield tag("h2", "Did the leads hold?" if len(result.links) else "Could anything be forecast?")
    if isinstance(walk, str):
        yield tag("p", f"This was not tried out of sample: {walk}.")
        return
    yield tag("p", _forecast_words.verdict(walk))
    caption = (
        "A line rises while the other series help, and is flat or falls when they do not. The "
        "named targets are the best in hindsight."
    )
    yield figure(partial(saved, walk), 4, caption)
    unused = _forecast_words.notes(walk.names, walk._core.facts())
    yield tag("p", " ".join([_report_words.WALK, *_report_words.left_out(result), *unused]))
    if walk.evidence < _forecast_words.CLEAR_BITS:
        yield tag("p", _report_words.LUCK)
    yield bullets(_forecast_words.worth(walk))
    yield _long_table(_forecast_grid, _forecast_words.best_targets(walk))
    yield terms(_report_words.worth_terms(walk.cost_bp).items())

    yield tag("h2", "The next step")
    last = time_text(result.span[1]) if result.span else "the last row"
    order = "The forecasts that owe most to other series come first."
    yield tag("p", f"Each target's next move, from what was known at {last}. {order}")
    forecast = rows_at(
        next_step(walk._stream, walk._core), np.flatnonzero(walk.targets["steps"].to_numpy())
    )
    yield _long_table(_forecast_grid, _forecast_words.boldest(forecast))
    yield terms(_report_words.FORECAST_TERMS.items())


def _other_links(result: Findings) -> Iterator[str]:
    shared, total = _through(result, "shared")
    if total:
        yield tag("h2", "Shared links") + tag("p", _report_words.SHARED)
        yield from _links(result, shared, total)
    if len(result.overlaps):
        yield tag("h2", "Overlaps")
        yield _long_table(partial(_words.grid, result), without(result.overlaps, "lag"))


def _evidence(result: Findings, rolling: Windows | None) -> Iterator[str]:
    from . import _pair_plots, _plots

    links, has_matrix = result.links, result.tests and len(result.names) > 2
    if has_matrix or len(links) or rolling is not None:
        yield tag("h2", "The evidence")
    if len(links) > 1:
        caption = "Each side runs from earliest to latest. Thicker is surer."
        caption += "" if links["direct"].all() else f" {_report_words.INDIRECT}"
        yield figure(partial(_plots.network, result), _plots.network_height(result), caption)
    if has_matrix:
        caption = (
            "A dark row leads many series, and a dark column follows many. Grey pairs have no p."
        )
        yield figure(partial(_plots.matrix, result), min(7, 3.5 + len(result.names) / 4), caption)
    if len(links) and result.kind != "symbols":
        source, target = links.row(0)[:2]
        if result.is_of_ticks:
            caption = "The strongest link, against time. A peak right of zero is a lead."
            draw = partial(_pair_plots.cross_correlation, result, source, target, None)
        else:
            caption = "The strongest link, lag by lag."
            if links["shape"][0] != "trend":
                caption += " It is no straight line, so the sign says little."
            draw = partial(_pair_plots.lag_profile, result, source, target, None)
        yield figure(draw, 3.5, caption)
    if rolling is not None:
        caption = "Each window is tested on its own rows. Links are judged over all windows."
        yield figure(partial(_plots.over_time, rolling, 15), 5, caption)


def _assumptions(result: Findings) -> Iterator[str]:
    yield tag("h2", "Data and assumptions") + bullets(_words.notes(result))
    series = result.series["name", "reading", "moves", "skipped", "duplicate_of", "clock"]
    known = result.series["clock", "exchange"].iter_rows()
    clocks = pl.Series("clock", [clock or exchange or "unknown" for clock, exchange in known])
    series = series.replace_column(series.columns.index("clock"), clocks)
    yield _long_table(partial(_words.grid, result), series)
    if len(result.links) or len(result.overlaps):
        yield tag("h2", "The columns of links") + terms(_report_words.GLOSSARY.items())


def _through(result: Findings, kind: str) -> tuple[pl.DataFrame, int]:
    """The first links of a kind, and how many there are."""
    rows = np.flatnonzero((result.links["through"] == kind).to_numpy())
    return rows_at(result.links, rows[:MOST_ROWS]), len(rows)


def _links(result: Findings, links: pl.DataFrame, total: int) -> Iterator[str]:
    yield bullets(_words.describe(result, link) for link in strongest(links, SENTENCES))
    yield _long_table(partial(_words.grid, result), without(links, "through"), total)


def _forecast_grid(frame: pl.DataFrame) -> Grid:
    """Without the columns that are empty."""
    grid = _forecast_words.grid(frame)
    columns = zip(frame.columns, *grid.cells(), strict=True)
    empty = [name for name, *cells in columns if not any(cells)]
    return _forecast_words.grid(without(frame, *empty))


def _long_table(grid: Callable[[pl.DataFrame], Grid], frame: pl.DataFrame, total: int = 0) -> str:
    """The first rows, and more behind a fold. `total` counts any that were cut from `frame` too."""
    more, total = frame[OPEN_ROWS:MOST_ROWS], max(total, len(frame))
    if len(more) <= 2:
        return as_html(grid(frame))
    cut = f" of {total - OPEN_ROWS:,}" if total > MOST_ROWS else ""
    rest = fold(f"{len(more):,} more{cut}", as_html(grid(more)))
    return as_html(grid(frame.head(OPEN_ROWS))) + rest
