"""The facts of each series in words, for the terminal and the page."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePath

import numpy as np
import polars as pl

from .._text import printable, some
from ..loading import Panel, Times
from ._facts import Facts

COLUMNS = ("series", "file", "column", "rows", "first", "last", "clock", "gaps", "stale", "jumps")
COUNTS = ("rows", "gaps", "stale", "jumps")


def when(time: int, panel: Panel) -> str:
    if not panel.time_dtype.is_temporal():
        return f"step {time}"
    unit = "D" if panel.time_dtype == pl.Date else "s"
    return str(np.datetime64(int(time), "us").astype(f"datetime64[{unit}]")).replace("T", " ")


def headline(facts: list[Facts], panel: Panel) -> str:
    flawed = sum(any(flaws(each, panel)) for each in facts)
    return f"Read {len(facts):,} series of {panel.kind}; {flawed or 'none'} to look at."


def cells(facts: Facts, panel: Panel) -> list[str]:
    """The series' row under `COLUMNS`."""
    files = list(dict.fromkeys(PurePath(source).name for source, _ in facts.origins))
    columns = list(dict.fromkeys(column or f'"{facts.name}"' for _, column in facts.origins))
    span = [when(facts.times[end], panel) if len(facts.times) else "" for end in (0, -1)]
    counts = (f"{len(found):,}" for found in (facts.gaps, facts.stale, facts.jumps))
    rows = f"{len(facts.times):,}"
    return [
        printable(facts.name),
        some(files, 1),
        some(columns, 2),
        rows,
        *span,
        facts.clock,
        *counts,
    ]


def flaws(facts: Facts, panel: Panel) -> Iterator[str]:
    """A sentence on the worst of each kind of flaw."""
    times, values = facts.times, facts.values

    def longest(stretches: Times, lengths: Times) -> tuple[int, int, str]:
        first, last = stretches[lengths.argmax()]
        return first, last, f"from {when(times[first], panel)} to {when(times[last], panel)}"

    if not len(times):
        yield "It has no values."
    if len(facts.gaps):
        yield f"Longest gap: {longest(facts.gaps, np.diff(times[facts.gaps]))[2]}."
    if len(facts.stale):
        first, last, span = longest(facts.stale, np.diff(facts.stale))
        yield f"Longest stale run: {values[first]:g} on {last - first + 1:,} rows, {span}."
    if len(facts.jumps):
        jumps = [
            f"{values[row - 1]:g} to {values[row]:g} at {when(times[row], panel)}"
            for row in facts.jumps
        ]
        yield f"Jumps, as at a split or a change of unit: {some(jumps, 3)}."


def summary(facts: list[Facts], panel: Panel) -> str:
    rows = [list(COLUMNS), *(cells(each, panel) for each in facts)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if column in COUNTS else str.ljust for column in COLUMNS]
    table = ("  ".join(p(c, w) for p, c, w in zip(pads, row, widths, strict=True)) for row in rows)
    found = [f"- {printable(each.name)}: {flaw}" for each in facts for flaw in flaws(each, panel)]
    assumed = [f"- {printable(note)}" for note in panel.notes]
    sections = [[headline(facts, panel)], list(table), found and ["To look at:", *found]]
    return "\n\n".join(
        map("\n".join, filter(None, [*sections, assumed and ["Assumed:", *assumed]]))
    )
