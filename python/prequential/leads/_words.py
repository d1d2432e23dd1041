"""A scan's findings and assumptions in plain words, for the terminal and the report."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import polars as pl

from .._overview import Grid, Notes, Overview, Part
from .._spelling import option
from .._text import some
from ._findings import Findings
from ._frames import DELAYS, indirect, without
from ._prose import count, rounded, time_text

FEW_STEPS = 200
NUMBERS = {"lag": "", "p": ".1e", "q": ".1e", "effect": "+.2f", "bp": "", "delay": ""}
NUMBERS |= dict.fromkeys(("n", "moves", "windows"), ",")
NUMBERS |= dict.fromkeys(("bits", "E1", "E2", "E3", "E4"), ".4f")
READINGS = {
    "prices": "prices (log returns taken)",
    "levels": "levels that cross zero (differences taken)",
    "returns": "returns",
    "percent": "returns in percent",
    "changes": "changes that are no share of a price",
    "relatives": "price relatives (logarithms taken)",
    "symbols": "symbols",
    "measurements": "measurements (used as they are, beyond their trend and seasons)",
    "signal": "levels that may lead (signals)",
}
ESTIMATES = (
    "The context-tree estimators E1 to E4 see the size of moves as well as their direction, and "
    "pay for learning, so they are not a test."
)
OVERLAP = (
    "An overlap is not a lead: the two return windows share hours, and so share news, but the "
    "source's move was not over when the target's window opened."
)
DOUBT = "Where a closing time is unknown, a lead that it could explain counts as an overlap."


def duration(length: timedelta) -> str:
    seconds = length.total_seconds()
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds % size == 0:
            return f"{seconds / size:g} {unit}"
    return f"{seconds * 1000:g} ms"


def time_unit(length: timedelta) -> tuple[str, timedelta]:
    """The largest unit that `length` holds twice."""
    units = (("h", "hours"), ("min", "minutes"), ("s", "seconds"), ("ms", "milliseconds"))
    sizes = [(unit, timedelta(**{word: 1})) for unit, word in units]
    return next((each for each in sizes if length >= 2 * each[1]), sizes[-1])


def delay_text(delay: timedelta, *interval: timedelta) -> str:
    """Such as "15 s", or with the ends of its interval "15 s (12 to 18)"."""
    unit, size = time_unit(2 * delay if delay < timedelta(minutes=1) else delay)
    ends = " to ".join(rounded(end / size) for end in interval)
    return f"{rounded(delay / size)} {unit}" + (f" ({ends})" if ends else "")


def headline(result: Findings) -> str:
    links = result.links
    among = f"among {count(len(result.names), 'series')} ({count(result.tests, 'pair')} tested)"
    noun = "link" if result.options.channel == "direction" else "volatility link"
    if result.tests == 0:
        return f"No pair of the {count(len(result.names), 'series')} could be tested."
    if links.is_empty():
        none = f"No {noun}s {among}: no series leads another by more than chance explains."
        return none + _detectable(result)
    shared, direct = (links["through"] == "shared").sum(), len(links) - indirect(links).sum()
    kinds = f": {len(links) - shared:,} own and {shared:,} shared" if shared else ""
    share = "" if direct == len(links) else f" {direct:,} of them look direct."
    return f"{count(len(links), noun)} {among}{kinds}.{share}{_fading(links)}"


def _fading(links: pl.DataFrame) -> str:
    if not (faded := links["faded"].sum()):
        return ""
    if len(links) == 1:
        return " It has faded: it held earlier, but not lately."
    if faded == 1:
        return " One has faded: it held earlier, but not lately."
    some_or_all = "All" if faded == len(links) else f"{faded:,} of the {len(links):,}"
    return f" {some_or_all} have faded: they held earlier, but not lately."


def _detectable(result: Findings) -> str:
    if (least := result.detectable) is None:
        return ""
    size = "" if least.bp is None else f", or {rounded(least.bp)} basis points a deviation,"
    return (
        f" A lead with a correlation of {least.correlation:.2g}{size} would usually have been "
        "found. A smaller one could easily have been missed."
    )


def ranking(result: Findings) -> str:
    """The first and the last of the leaders, where links show that there is an order."""
    if result.links.is_empty() or len(leaders := list(result._ranking)) < 4:
        return ""
    most = min(3, len(leaders) // 2)
    first, last = leaders[:most], leaders[-most:]
    if result._is_past:
        return f"While the leads lasted, {some(first)} came first, and {some(last[::-1])} last."
    return f"Earliest: {some(first)}. Latest: {some(last[::-1])}."


def describe(result: Findings, link: dict[str, Any]) -> str:
    """One link as a sentence, in the past tense if it has faded."""
    return _behaviour(result, link) + (" This lead has since faded." if link["faded"] else "")


def _behaviour(result: Findings, link: dict[str, Any]) -> str:
    def tense(present: str, past: str) -> str:
        return past if link["faded"] else present

    source, target, effect = link["source"], link["target"], link["effect"]
    steps = count(link["lag"], "step")
    if result.options.horizon > 1:
        steps += f" of {result.options.horizon:,} rows"
    delay = delay_text(link["delay"]) if "delay" in link else steps
    start = f"{source} {tense('leads', 'led')} {target} by {delay}"
    if effect is None:
        return f"{start}."
    if link["shape"] == "general":
        matters = tense("matters", "mattered")
        return f"{start}, though not in a straight line: the size of its move {matters}."
    if link["shape"] == "interaction":
        return f"{start}, in a way that {tense('depends', 'depended')} on {target}'s own last move."
    move, top, bottom = (
        ("rise", "largest rises", "largest falls")
        if result.options.channel == "direction"
        else ("move further than expected", "largest moves", "smallest")
    )
    odds = f"{abs(effect) * 100:.0f} percentage points {'more' if effect > 0 else 'less'} likely"
    if result.series["reading"][result.names.index(source)] == "signal":
        top, bottom = "highest levels", "lowest"
    after = f"after {source}'s {top} than after its {bottom}"
    effect = f"{target} {tense('is', 'was')} {odds} to {move} {after}"
    if link["through"] == "shared":
        follow, shows = tense("follow", "followed"), tense("shows", "showed")
        return f"{start}: {effect}. Both {follow} the same news, and {source} {shows} it first."
    return f"{start}: {effect}."


def lag_text(result: Findings, lag: int) -> str:
    return str(lag) if result.every is None else duration(lag * result.every)


def notes(result: Findings) -> list[str]:
    return [*result.file_notes, *_assumptions(result)]


def _assumptions(result: Findings) -> Iterator[str]:
    options, series = result.options, result.series.to_dicts()
    span = (
        " to ".join(time_text(end) for end in result.span) if result.span else "taken in row order"
    )
    yield f"{count(result.rows, 'row')}, {span}."

    if result.span is None and len(series) > 10 * result.rows:
        yield "There are far more series than rows. If each row is a series, transpose the data."

    tested = [row for row in series if row["skipped"] is None]
    readings = _names_by(tested, "reading")
    for place, (reading, names) in enumerate(readings):
        who = some(names) if place else "Most series" if len(readings) > 1 else "The values"
        verb = "was" if place and len(names) == 1 else "were"
        yield f"{who} {verb} read as {READINGS[reading]}."
    for reason, names in _names_by(series, "skipped"):
        yield f"Not tested, because {reason}: {some(names)}."
    if dropped := [row["name"] for row in series if row["dropped"]]:
        values = count(sum(row["dropped"] for row in series), "value")
        yield f"Taken as missing, being infinite or not positive: {values} in {some(dropped)}."
    if filled := [row["name"] for row in series if row["interpolated"]]:
        values = count(sum(row["interpolated"] for row in series), "value")
        yield f"Taken as missing, being interpolated: {values} in {some(filled)}."
    if copies := _names_by(series, "duplicate_of"):
        repeats = [f"{name} repeats {first}" for first, names in copies for name in names]
        yield f"Duplicates: {some(repeats)}."
    if short := [row["name"] for row in tested if row["moves"] < FEW_STEPS]:
        yield f"With under {FEW_STEPS} moves, only a very strong lead can show: {some(short)}."

    yield from _clocks(result, tested)
    if options.horizon > 1 and result.every is None:
        yield f"A step is {options.horizon:,} rows, counted back from the last."
    lags = "Lag 1 was" if options.lags == 1 else f"Lags 1 to {options.lags} were"
    what = (
        "the size of the target's move" if options.channel == "size" else "the target's direction"
    )
    what = "the target's next symbol" if result.kind == "symbols" else what
    what = "the target's next value" if result.kind == "measurements" else what
    given = f" and that of {some(options.given)}" if options.given else ""
    if result.is_of_ticks:
        lags = "Delays from a millisecond to minutes were"
    yield f"{lags} tested, for {what} given its own past{given}."
    if options.estimator == "granger":
        yield "bits and p are Granger's measure and its test with robust errors."
    elif options.estimator:
        yield f"bits is the lagged {options.estimator} estimate."
    yield f"Up to {options.fdr * 100:g}% of the links are expected to be false."


def _clocks(result: Findings, tested: list[dict[str, Any]]) -> Iterator[str]:
    if result.is_of_ticks:
        yield (
            "Ticks kept their own stamps, which were trusted. A target's window opens at its last "
            "price change, and no return crosses a break in trading."
        )
    elif result.every is not None:
        why = ", the finest on which under a quarter of returns are zero"
        yield (
            f"Prices were sampled on a grid of {duration(result.every)}"
            f"{'' if result.options.every or result.options.horizon > 1 else why}; no lag crosses "
            "a break in trading."
        )
    groups = len({row["shares_clock_with"] for row in tested})
    for clock, names in _names_by(tested, "clock")[:12]:
        if clock not in ("timestamps", "row order", "same"):
            yield f"Closing time of {some(names)}: {clock}."
        elif groups > 1:
            yield "The bars differ in length, so each was taken to end as late as its stamp allows."
        elif clock != "timestamps":
            yield "All series were taken to share a clock."
    for exchange, names in _names_by(tested, "exchange"):
        yield f"Taken to close with {exchange}, whose holidays they keep: {some(names)}."
    yield from unknown_closes(result)


def unknown_closes(result: Findings) -> Iterator[str]:
    rows = result.series["name", "skipped", "clock", "clock_in_doubt"].iter_rows()
    if unknown := [
        name for name, skipped, clock, doubt in rows if doubt and not (skipped or clock)
    ]:
        yield (
            f"The closing time of {some(unknown)} is unknown, so they were lined up by date, and a "
            "lead that different closes could explain is not a link."
        )
    if result.unsettled:
        overlaps = count(result.overlaps["lag"].to_list().count(1), "overlap")
        yield (
            f"To tell whether {overlaps} may be leads, pass {option('closes')} for "
            f"{some(result.unsettled)}, or {option('closes', 'same')} if all close together."
        )


def _names_by(series: list[dict[str, Any]], column: str) -> list[tuple[str, list[str]]]:
    """The names that have each value of `column`, commonest first."""
    groups: dict[str, list[str]] = {}
    for row in series:
        if row[column] is not None:
            groups.setdefault(row[column], []).append(row["name"])
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def grid(result: Findings, frame: pl.DataFrame, top: int | None = None) -> Grid:
    """The first `top` rows of a frame of pairs."""
    total, frame = len(frame), frame[:top]

    def cell(column: str, row: dict[str, Any]) -> Any:
        value = row[column]
        if value is None:
            return None
        if column == "bp":
            return f"{rounded(value, '+')} ± {rounded(row['bp_high'] - value)}"
        if column == "delay":
            return delay_text(*(row[name] for name in DELAYS))
        if column in ("direct", "faded"):
            return "yes" if value else "no"
        if column in ("p", "q") and value >= 0.001:
            return f"{value:.3f}"
        return lag_text(result, value) if column == "lag" else value

    filled = [column for column in frame.columns if frame[column].null_count() < len(frame)]
    shown = [column for column in filled if column not in ("bp_low", "bp_high", *DELAYS)]
    if "faded" in shown and not result.links["faded"].any():
        shown.remove("faded")
    if result.is_of_ticks and "delay" in filled:
        shown[shown.index("lag")] = "delay"
    rows = [[cell(column, row) for column in shown] for row in frame.iter_rows(named=True)]
    return Grid(shown, rows, NUMBERS, total - len(frame))


def assumed(result: Findings) -> Notes:
    return Notes(notes(result), "Assumed")


def overview(result: Findings, top: int) -> Overview:
    parts: list[Part] = []
    if top and not result.links.is_empty():
        parts.append(grid(result, without(result.links, "bits", "n"), top))
    parts.append(ranking(result))
    if top and not result._known_overlaps.is_empty():
        doubt = f" {DOUBT}" if result.unsettled else ""
        parts.append(f"{count(len(result.overlaps), 'overlap')}. {OVERLAP}{doubt}")
        parts.append(grid(result, without(result.overlaps, "lag"), top))
    return Overview(headline(result), parts=[*parts, assumed(result)])
