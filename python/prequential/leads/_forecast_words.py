"""Forecasts and their worth in plain words, for the terminal and the report."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._core.scan import TRADING_EDGE
from .._overview import Grid, Notes, Overview, Part
from .._spelling import option
from .._text import some
from ._forecasts import Forecasts
from ._frames import rows_at
from ._prose import count, rounded, time_text

# 20 to 1.
CLEAR_BITS = math.log2(20)
FORMATS = {"lag": "", "steps": ",", "bits": "+z.4f", "strength": "+.2f", "evidence": ".1e"}
FORMATS |= dict.fromkeys(("p_up", "p_up_alone", "hit_rate", "hit_rate_alone"), ".1%")
FORMATS |= {"gain_bp": "+.1f", "break_even_bp": "+.1f", "turnover": ".2f", "invested": ".1%"}
FORMATS |= dict.fromkeys(("expected", "low", "high"), "+z.4f")
SHOWN = ("target", "steps", "bits", "hit_rate", "hit_rate_alone", "invested", "gain_bp")
READING_NOTES = {
    "levels": "Forecast but not traded, as their values cross zero",
    "changes": "Forecast but not traded, as their changes are no share of a price",
    "percent": "Read as returns in percent",
}
STALE = "Leads in recorded prices are often stale prices, at which nobody could have traded."


class Status(NamedTuple):
    """A monitor at one moment."""

    series: int
    rows: int
    span: tuple[Any, Any] | None
    links: pl.DataFrame
    forecast: pl.DataFrame
    notes: list[str]


def grid(frame: pl.DataFrame, top: int | None = None, caption: str = "") -> Grid:
    """The first `top` rows of a frame of forecasts, targets or live links."""

    def cell(column: str, value: Any) -> Any:
        if isinstance(value, list):
            return some(value, 3)
        return value if value is None or column in FORMATS else time_text(value)

    rows = [[cell(*each) for each in row.items()] for row in frame[:top].iter_rows(named=True)]
    return Grid(frame.columns, rows, FORMATS, len(frame) - len(rows), caption)


def largest_first(frame: pl.DataFrame, sizes: Any) -> pl.DataFrame:
    return rows_at(frame, np.argsort(-np.nan_to_num(sizes, nan=-np.inf), kind="stable"))


def best_targets(walk: Forecasts) -> pl.DataFrame:
    targets = walk.targets[(*SHOWN, "turnover", "break_even_bp")]
    return largest_first(targets, targets["bits"].to_numpy() * targets["steps"].to_numpy())


def boldest(forecast: pl.DataFrame) -> pl.DataFrame:
    """The forecasts that owe most to their sources first."""
    shifts = forecast["p_up"].to_numpy() - forecast["p_up_alone"].to_numpy()
    return largest_first(forecast, np.abs(shifts))


def verdict(walk: Forecasts) -> str:
    """Whether the sources helped, in a sentence or two."""
    total = walk.total
    if total.bits is None:
        return "There are too few moves to forecast any."
    moves = f"over {count(total.steps, 'move')} forecast from earlier rows alone"
    if walk.evidence < CLEAR_BITS:
        return (
            "Out of sample, the other series were of no clear use beyond each target's own past: "
            f"{total.bits:+z.5f} bits a step, {moves}."
        )
    found = f"Out of sample, the sources saved {total.bits:.2g} bits a step, {moves}."
    if total.bits <= 0:
        found = f"Out of sample, the sources helped a few targets but not the rest, {moves}."
    if walk.recent_evidence >= CLEAR_BITS:
        return f"{found} They still helped in the last quarter of the rows."
    return f"{found} In the last quarter of the rows they were of no clear use."


def worth(walk: Forecasts) -> Iterator[str]:
    total, deciles = walk.total, walk.calibration
    if total.hit_rate is None:
        return
    miss = np.abs(deciles["forecast"].to_numpy() - deciles["observed"].to_numpy()).max()
    yield (
        f"The likelier way was right in {total.hit_rate:.1%} of the moves, against "
        f"{total.hit_rate_alone:.1%} from the own past alone. By tenths, the chances were within "
        f"{100 * miss:.1f} points of what happened."
    )
    rule = (
        "A rule holds a unit of a target, long or short, whenever the sources shift its chance of "
        f"a rise by over {100 * TRADING_EDGE:g} point."
    )
    if total.gain_bp is None or total.break_even_bp is None:
        if total.invested is not None:
            yield f"{rule} It never traded."
        return
    costs = f"after costs of {walk.cost_bp:g} a trade" if walk.cost_bp else "before costs"
    even = f"breaks even at a cost of {rounded(total.break_even_bp)} basis points a trade. {STALE}"
    yield (
        f"{rule} It was invested {total.invested:.0%} of the time, and then "
        f"{'gained' if total.gain_bp >= 0 else 'lost'} {rounded(abs(total.gain_bp))} basis points "
        f"a step {costs}. It traded {total.turnover:.2f} units for each one held, and "
        f"{even if total.break_even_bp > 0 else 'loses at any cost.'}"
    )


def notes(names: list[str], facts: dict[str, Any]) -> list[str]:
    found = []
    if filled := [names[place] for place in facts["interpolated"]]:
        found.append(f"Not used, since interpolated values hold later news: {some(filled)}.")
    for reading, note in READING_NOTES.items():
        each = zip(names, facts["reading"], strict=True)
        if read_so := [name for name, own in each if own == reading]:
            found.append(f"{note}: {some(read_so)}.")
    if unknown := [names[place] for place in facts["clocks_in_doubt"]]:
        found.append(
            f"The closing time of {some(unknown)} is unknown, so a lead that different closes "
            f"could explain is not used. Pass {option('closes')}, or {option('closes', 'same')} if "
            "all close together."
        )
    return found


def overview(walk: Forecasts, top: int) -> Overview:
    parts: list[Part] = [*worth(walk)]
    if top and walk.total.steps:
        parts.append(grid(best_targets(walk), top))
    parts.append(Notes(notes(walk.names, walk._core.facts()), "Assumed"))
    return Overview(verdict(walk), parts=parts)


def status(now: Status, top: int) -> Overview:
    span = f", up to {time_text(now.span[1])}" if now.span else ""
    links = count(len(now.links), "link") if len(now.links) else "No links"
    parts: list[Part] = [grid(now.links, top)] if top and len(now.links) else []
    if top:
        parts.append(
            grid(
                boldest(now.forecast),
                top,
                "The next step (p_up is the chance of a rise, if it moves):",
            )
        )
    title = f"{links} among {now.series:,} series after {count(now.rows, 'row')}{span}."
    return Overview(title, parts=[*parts, Notes(now.notes, "Assumed")])


def revised(revisions: pl.DataFrame) -> str:
    def where(first: Any, last: Any) -> str:
        row = "row " if isinstance(first, int) else ""
        if first == last:
            return f"at {row}{time_text(first)}"
        return f"between {row}{time_text(first)} and {time_text(last)}"

    places = [f"{name} {where(first, last)}" for name, first, last in revisions.iter_rows()]
    return f"History was revised: {some(places, 10)}."


def news(rows: int, changes: pl.DataFrame, revisions: pl.DataFrame, top: int) -> Overview:
    born = changes["change"].to_list().count("born")
    changed = f"{count(born, 'link')} born and {len(changes) - born:,} faded"
    parts: list[Part] = [revised(revisions)] if len(revisions) else []
    if top and len(changes):
        parts.append(grid(changes[::-1]["at", "change", "source", "target", "lag", "through"], top))
    title = f"{count(rows, 'new row')}: {changed if len(changes) else 'no link born or faded'}."
    return Overview(title, parts=parts)
