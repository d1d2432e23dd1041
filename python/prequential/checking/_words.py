"""The facts of each series in words, for the terminal and the page."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePath

import numpy as np
import polars as pl

from .._overview import Grid, Notes, Overview
from .._text import some
from ..loading import Panel, Times
from ._facts import UNKNOWN, Facts

COLUMNS = ("series", "file", "column", "rows", "first", "last", "clock", "gaps", "stale", "jumps")
COUNTS = dict.fromkeys(("rows", "gaps", "stale", "jumps"), ",")


def when(time: int, panel: Panel) -> str:
    if not panel.time_dtype.is_temporal():
        return f"step {time}"
    unit = "D" if panel.time_dtype == pl.Date else "s"
    return str(np.datetime64(int(time), "us").astype(f"datetime64[{unit}]")).replace("T", " ")


def headline(facts: list[Facts], panel: Panel) -> str:
    flawed = sum(any(flaws(each, panel)) for each in facts)
    return f"Read {len(facts):,} series of {panel.kind}; {flawed or 'none'} to look at."


def grid(facts: list[Facts], panel: Panel) -> Grid:
    return Grid(COLUMNS, [_row(each, panel) for each in facts], COUNTS)


def _row(facts: Facts, panel: Panel) -> list[object]:
    files = list(dict.fromkeys(PurePath(source).name for source, _ in facts.origins))
    columns = list(dict.fromkeys(column or f'"{facts.name}"' for _, column in facts.origins))
    span = [when(facts.times[end], panel) if len(facts.times) else "" for end in (0, -1)]
    counts = len(facts.gaps), len(facts.stale), len(facts.jumps)
    source = some(files, 1), some(columns, 2)
    return [facts.name, *source, len(facts.times), *span, facts.clock, *counts]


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


def assumptions(facts: list[Facts], panel: Panel) -> list[str]:
    unknown = [each.name for each in facts if each.clock == UNKNOWN]
    clocks = (
        f"No clock is shown by the name of {some(unknown)}. A scan goes by the holidays that a "
        "series keeps, unless it is given closing times."
    )
    return [*panel.notes, *([clocks] if unknown else [])]


def overview(facts: list[Facts], panel: Panel) -> Overview:
    # Series that share a flaw, as when their market was shut, share a line.
    flawed: dict[str, list[str]] = {}
    for each in facts:
        for flaw in flaws(each, panel):
            flawed.setdefault(flaw, []).append(each.name)
    found = [f"{some(names)}: {flaw}" for flaw, names in flawed.items()]
    notes = Notes(found, "To look at"), Notes(assumptions(facts, panel), "Assumed")
    return Overview(headline(facts, panel), parts=[grid(facts, panel), *notes])
