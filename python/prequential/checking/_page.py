"""The check as one page, with a small picture of each series, no scripts and nothing to fetch."""

from __future__ import annotations

from importlib.resources import files
from itertools import pairwise
from string import Template

import numpy as np

from .._files import StrPath, atomic_output
from .._overview import Notes, as_html
from .._overview._html import bullets, text
from ..loading import Panel
from . import _words
from ._facts import Facts

_WIDTH, _HEIGHT = 480, 64
_MOST_MARKS = 100


def write_page(facts: list[Facts], panel: Panel, path: StrPath, *, overwrite: bool) -> None:
    ends = [int(each.times[end]) for each in facts if len(each.times) for end in (0, -1)]
    span = min(ends, default=0), max(ends, default=0)
    template = Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    rows = _words.grid(facts, panel).cells()
    page = template.substitute(
        headline=_words.headline(facts, panel),
        span=" to ".join(_words.when(time, panel) for time in span),
        rows="\n".join(_row(*each, panel, span) for each in zip(facts, rows, strict=True)),
        notes=as_html(Notes(_words.assumptions(facts, panel), "Assumed")),
    )
    with atomic_output(path, overwrite=overwrite, inputs=panel.files) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _row(facts: Facts, cells: list[str], panel: Panel, span: tuple[int, int]) -> str:
    name, file, column, rows, first, last, clock, *_ = map(text, cells)
    about = f"<h3>{name}</h3><p>{file}, column {column}<br>{rows} rows, {first} to {last}"
    return (
        f"<section><div>{about}<br>Clock: {clock}</p></div>"
        f"<div>{_picture(facts, span)}{bullets(_words.flaws(facts, panel))}</div></section>"
    )


def _picture(facts: Facts, span: tuple[int, int]) -> str:
    """The series on the page's common time axis, with its flaws marked."""
    values = facts.values
    if not np.isfinite(values).any():
        return ""
    low, high = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
    scaled = np.log(values.clip(low, high)) if low > 0 else values.clip(low, high)
    x = (facts.times - span[0]) / max(span[1] - span[0], 1) * _WIDTH
    y = 4 + (_HEIGHT - 8) * (scaled.max() - scaled) / (np.ptp(scaled) or 1)
    marks = [
        f'<rect class="{kind}" x="{x[a]:.1f}" width="{max(x[b] - x[a], 2):.0f}" height="100%"/>'
        for kind, stretches in (("gap", facts.gaps), ("stale", facts.stale))
        for a, b in stretches[np.argsort(-np.diff(x[stretches]).ravel())[:_MOST_MARKS]]
    ]
    # Each column of pixels keeps its lowest and highest point, so that no spike is lost.
    edges = [0, *(np.flatnonzero(np.diff(x.astype(int))) + 1), len(x)]
    rows = sorted({a + pick(y[a:b]) for a, b in pairwise(edges) for pick in (np.argmin, np.argmax)})
    marks.append(f'<polyline points="{" ".join(f"{x[row]:.0f},{y[row]:.0f}" for row in rows)}"/>')
    marks += [
        f'<circle cx="{x[r]:.1f}" cy="{y[r]:.1f}" r="3.5"/>' for r in facts.jumps[:_MOST_MARKS]
    ]
    for value, height in ((high, 11), (low, _HEIGHT - 2)):
        marks.append(f'<text x="{_WIDTH + 8}" y="{height}">{value:.5g}</text>')
    label = f'role="img" aria-label="From {low:.5g} to {high:.5g}"'
    return f'<svg viewBox="-4 0 {_WIDTH + 74} {_HEIGHT}" {label}>{"".join(marks)}</svg>'
