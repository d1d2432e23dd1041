"""Puts blocks of series on one time axis."""

from __future__ import annotations

from typing import Literal

import numpy as np
import polars as pl

from .._spelling import option
from ..errors import InputError
from ._choices import Choice, Chose
from ._markets import check_one_zone, in_own_zones
from ._panel import Observations, Sparse
from ._table import Block, Overrides, Series, Times, grouped, quoted
from ._zones import weekday

Opening = Literal["first", "Monday", "Sunday"]
_AXES = {
    "date": ("daily bars", pl.Date()),
    "utc": ("intraday times with a zone", pl.Datetime("us", "UTC")),
    "naive": ("intraday times with no zone", pl.Datetime("us")),
    "step": ("numbered steps", pl.Int64()),
    "row": ("no time column", pl.Int64()),
}


def check_alike(blocks: list[Block], bar_times: str | None, choices: list[Choice]) -> None:
    """Refuses blocks that cannot share an axis honestly, and moves bars that would fake a lead."""
    by_axis = {block.axis: block for block in blocks}
    if len(by_axis) > 1:
        a, b = list(by_axis.values())[:2]
        remedy = "load them separately"
        if {a.axis, b.axis} == {"utc", "naive"}:
            remedy = f"pass {option('zone', 'UTC')}, or the zone in which the times were written"
        raise InputError(
            f"{a.file_name} has {_AXES[a.axis][0]} and {b.file_name} has {_AXES[b.axis][0]}, "
            f"so they cannot be aligned; {remedy}"
        )
    if "row" in by_axis:
        a, b = (pick(blocks, key=lambda block: len(block.longest)) for pick in (min, max))
        if len(a.longest) < len(b.longest):
            raise InputError(
                f"{a.file_name} has {len(a.longest):,} rows and {b.file_name} has "
                f"{len(b.longest):,}, and neither has a time column, so they cannot be aligned"
            )
    elif "date" in by_axis and len(blocks) > 1:
        _date_by_period_end(blocks, bar_times, choices)
    elif by_axis.keys() & {"utc", "naive"} and bar_times != "end":
        _time_by_bar_end(blocks, bar_times, choices)


def _bar_length(block: Block) -> int:
    """The usual step of an intraday block in microseconds, or 0 if it has none."""
    steps = np.diff(np.sort(block.longest[:20_000]))
    steps, counts = np.unique(steps[steps > 0], return_counts=True)
    if not len(steps) or counts.max() < (0.9 if block.ticks else 0.3) * counts.sum():
        return 0
    return int(steps[counts.argmax()])


def _time_by_bar_end(blocks: list[Block], bar_times: str | None, choices: list[Choice]) -> None:
    """A long bar stamped with its start holds a later price than a short bar or a tick does."""
    if all(block.ticks for block in blocks):
        return
    lengths = [(_bar_length(block), block) for block in blocks]
    if bar_times == "start":
        choices.append(Choice(Chose.BAR_ENDS))
        for length, each in ((n, each) for n, b in lengths if not b.ticks for each in b.series):
            each.times = each.times + length
    # Where there are few rows, or bars of a few seconds, the step says too little.
    elif telling := [(length, block) for length, block in lengths if len(block.longest) >= 8]:
        (least, short), (most, long) = (f(telling, key=lambda pair: pair[0]) for f in (min, max))
        if least < most and most >= 60_000_000 and not long.ticks:
            raise InputError(
                f"{long.file_name} has longer bars than {short.file_name}, and would seem to "
                f"lead it if each bar is stamped with its start; pass "
                f"{option('bar_times', 'start')} or {option('bar_times', 'end')} to say which"
            )


def _opening(days: Times) -> Opening | None:
    """The day that dates every bar, if a period may start on it."""
    if len(days) < 4 or abs(days[1] - days[0]) < 5:
        return None
    dates = np.unique(days)[:-1].astype("datetime64[D]")  # The last bar may be unfinished.
    if len(dates) < 3:
        return None
    if (dates == dates.astype("datetime64[M]")).all():
        return "first"
    weekdays = weekday(dates.astype(np.int64))
    if np.median(np.diff(dates).astype(np.int64)) != 7:
        return None
    return "Monday" if (weekdays == 0).all() else "Sunday" if (weekdays == 6).all() else None


def _date_by_period_end(blocks: list[Block], bar_times: str | None, choices: list[Choice]) -> None:
    """A close dated by its period's first day would seem to lead everything dated later."""
    openings = [_opening(block.longest) for block in blocks]
    for block, opening in zip(blocks, openings, strict=True):
        if opening is None or len(set(openings)) == 1 or (opening, bar_times) == ("Sunday", "end"):
            continue
        if opening == "Sunday" and bar_times is None:
            # Investing.com dates a week by the Sunday before it, and pandas by the one after.
            raise InputError(
                f"{block.file_name} dates its weeks by Sundays, and would seem to lead the other "
                f"series if each week starts there; pass {option('bar_times', 'start')} or "
                f"{option('bar_times', 'end')} to say which"
            )
        choices.append(Choice(Chose.PERIOD_STARTS, "month" if opening == "first" else "week"))
        length = np.diff(np.unique(block.longest.astype("M8[D]").astype("M8[M]")))
        for each in block.series:
            if opening == "first":
                days = each.times.astype("datetime64[D]")
                months = days.astype("datetime64[M]")
                ends = (months + length.min()).astype("datetime64[D]").astype(np.int64) - 1
                each.times = np.where(days == months, ends, each.times)
            else:
                start, to_friday = (0, 4) if opening == "Monday" else (6, 5)
                each.times = each.times + to_friday * (weekday(each.times) == start)


def align(
    blocks: list[Block], overrides: Overrides, choices: list[Choice]
) -> pl.DataFrame | Sparse:
    """The data of a `Panel`. Series of one name are joined."""
    axis = blocks[0].axis
    dtype, series, in_order = _AXES[axis][1], {}, None
    held = grouped(((b, each) for b in blocks for each in b.series), lambda part: part[1].name)
    for name, parts in held.items():
        first = parts[0][1]
        # The columns of a wide table share their times, which are looked at once.
        if len(parts) == 1 and (first.times is in_order or _ascends(first.times)):
            series[name], in_order = (first.times, first.values), first.times
        else:
            series[name] = _joined(parts, overrides.duplicates, choices)
    if axis == "naive" and overrides.zone == "local":
        series, dtype = in_own_zones(series), _AXES["utc"][1]
        choices.append(Choice(Chose.ZONE, "that of each ticker's market"))
    elif axis == "naive":
        check_one_zone(series)
        choices.append(Choice(Chose.NO_ZONE))
    return Sparse(series, dtype) if dtype == pl.Datetime else Sparse(series, dtype).frame()


def _ascends(times: Times) -> bool:
    return not np.count_nonzero(times[1:] <= times[:-1])


def _joined(
    parts: list[tuple[Block, Series]], duplicates: str | None, choices: list[Choice]
) -> Observations:
    """One series in order of time, with one value at each."""
    times = np.concatenate([each.times for _, each in parts])
    values = np.concatenate([each.values for _, each in parts])
    # Among rows of one time, blanks go first, so that the last value is the one kept.
    order = np.argsort(~np.isnan(values), kind="stable")
    order = order[np.argsort(times[order], kind="stable")]
    times, values = times[order], values[order]
    repeated = times[1:] == times[:-1]
    clashes = np.flatnonzero(repeated & (np.abs(np.diff(values)) > 1e-9 * np.abs(values[1:])))
    if len(clashes):
        at, ends = clashes[0], np.cumsum([len(each.times) for _, each in parts])
        block, series = parts[np.searchsorted(ends, order[at + 1], side="right")]
        is_live = Choice(Chose.UNFINISHED) in block.choices and times[at] == times[-1]
        if duplicates == "error" or not (block.ticks or duplicates or is_live):
            time = pl.Series(times[at : at + 1]).cast(_AXES[block.axis][1])[0]
            raise InputError(
                f"{block.file_name + ': ' if block.source else ''}conflicting duplicate "
                f"timestamps: {quoted(series.name)} is both {values[at]} and {values[at + 1]} at "
                f"{time}; correct it, pass {option('duplicates', 'last')}, or name the column "
                f"that tells the rows apart with {option('ticker')}"
            )
        choices += [Choice(Chose.LAST_DUPLICATE)] * (not is_live)
    last = np.append(~repeated, True)
    return times[last], values[last]
