"""Puts blocks of series on one time axis."""

from __future__ import annotations

from collections import defaultdict
from pathlib import PurePath

import numpy as np
import polars as pl

from .._text import printable
from ..errors import InputError
from ._markets import check_one_zone, in_own_zones
from ._panel import Observations, Sparse, dense_frame
from ._table import Block, Options, quoted
from ._zones import Times, weekday

_STRETCH = 1 << 17

_AXES = {
    "date": ("daily bars", pl.Date()),
    "utc": ("intraday times with a zone", pl.Datetime("us", "UTC")),
    "naive": ("intraday times with no zone", pl.Datetime("us")),
    "step": ("numbered steps", pl.Int64()),
    "row": ("no time column", pl.Int64()),
}


def file_name(block: Block) -> str:
    return printable(PurePath(block.source).name)


def check_alike(blocks: list[Block], bar_times: str | None, notes: list[str]) -> list[Block]:
    """Refuses blocks that cannot share an axis honestly, and moves bars that would fake a lead."""
    by_axis = {block.axis: block for block in blocks}
    if len(by_axis) > 1:
        a, b = list(by_axis.values())[:2]
        remedy = "load them separately"
        if {a.axis, b.axis} == {"utc", "naive"}:
            remedy = 'pass zone="UTC", or the zone in which the times were written'
        raise InputError(
            f"{file_name(a)} has {_AXES[a.axis][0]} and {file_name(b)} has {_AXES[b.axis][0]}, "
            f"so they cannot be aligned; {remedy}"
        )
    if "row" in by_axis:
        a, b = (pick(blocks, key=lambda block: block.times.max()) for pick in (min, max))
        if a.times.max() < b.times.max():
            raise InputError(
                f"{file_name(a)} has {a.times.max() + 1:,} rows and {file_name(b)} has "
                f"{b.times.max() + 1:,}, and neither has a time column, so they cannot be aligned"
            )
    if "date" in by_axis and len(blocks) > 1:
        return _date_by_period_end(blocks, notes)
    if by_axis.keys() & {"utc", "naive"} and bar_times != "end":
        return _time_by_bar_end(blocks, bar_times, notes)
    return blocks


def _bar_length(block: Block) -> int:
    """The usual step of an intraday block in microseconds, or 0 if it has none."""
    steps, counts = np.unique(np.diff(np.unique(block.times[:20_000])), return_counts=True)
    if not len(steps) or counts.max() < (0.9 if block.ticks else 0.3) * counts.sum():
        return 0
    return int(steps[counts.argmax()])


def _time_by_bar_end(blocks: list[Block], bar_times: str | None, notes: list[str]) -> list[Block]:
    """A long bar stamped with its start holds a later price than a short bar or a tick does."""
    if all(block.ticks for block in blocks):
        return blocks
    lengths = [_bar_length(block) for block in blocks]
    if bar_times == "start":
        notes.append("Bars were moved from their start to their end.")
        moves = zip(blocks, lengths, strict=True)
        return [b if b.ticks else b._replace(times=b.times + length) for b, length in moves]
    # Where there are few rows, or bars of a few seconds, the step says too little.
    telling = [(n, b) for n, b in zip(lengths, blocks, strict=True) if len(b.times) >= 8]
    if telling:
        (least, short), (most, long) = (f(telling, key=lambda pair: pair[0]) for f in (min, max))
        if least < most and most >= 60_000_000 and not long.ticks:
            raise InputError(
                f"{file_name(long)} has longer bars than {file_name(short)}, and would seem to "
                'lead it if each bar is stamped with its start; pass bar_times="start" or '
                'bar_times="end" to say which'
            )
    return blocks


def _opens_periods(block: Block) -> str | None:
    """The period whose first day dates every bar, if there is one."""
    days = block.times
    if len(days) < 4 or (block.codes is None and abs(days[1] - days[0]) < 5):
        return None
    days = np.unique(days)[:-1].astype("datetime64[D]")  # The last bar may be unfinished.
    if len(days) < 3:
        return None
    if (days == days.astype("datetime64[M]")).all():
        return "month"
    weekdays = weekday(days.astype(np.int64))
    weekly = np.median(np.diff(days).astype(np.int64)) == 7
    return "week" if weekly and (weekdays == 0).all() else None


def _date_by_period_end(blocks: list[Block], notes: list[str]) -> list[Block]:
    """A close dated by its period's first day would seem to lead everything dated later."""
    periods = [_opens_periods(block) for block in blocks]
    if len(set(periods)) == 1:
        return blocks
    moved = []
    for block, period in zip(blocks, periods, strict=True):
        times = block.times
        if period == "week":
            times = np.where(weekday(times) == 0, times + 4, times)
        elif period == "month":
            days = times.astype("datetime64[D]")
            months = days.astype("datetime64[M]")
            length = np.diff(np.unique(months)).min()
            ends = (months + length).astype("datetime64[D]") - np.timedelta64(1, "D")
            times = np.where(days == months, ends.astype(np.int64), times)
        if period:
            notes.append(f"Bars dated by the start of their {period} were moved to its end.")
        moved.append(block._replace(times=times))
    return moved


def align(blocks: list[Block], options: Options, notes: list[str]) -> pl.DataFrame | Sparse:
    """The data of a `Panel`. Series of one name are joined."""
    first = blocks[0]
    dtype = _AXES[first.axis][1]
    is_intraday = first.axis in ("utc", "naive")
    if len(blocks) == 1 and first.codes is None and not is_intraday and _ascends(first.times):
        return dense_frame(first.times, dtype, first.names, first.values)
    parts = defaultdict(list)
    for block in blocks:
        for name, own in zip(block.names, observations(block), strict=True):
            parts[name].append((block, own))
    series = {name: _joined(name, parts.pop(name), options, notes) for name in list(parts)}
    if first.axis == "naive" and options.zone == "local":
        series, dtype = in_own_zones(series), _AXES["utc"][1]
        notes.append("Times with no zone were read in that of each ticker's market.")
    elif first.axis == "naive":
        check_one_zone(series)
        notes.append("The times name no zone, and were kept as written.")
    return Sparse(series, dtype) if is_intraday else Sparse(series, dtype).frame()


def _ascends(times: Times) -> bool:
    return bool((times[1:] > times[:-1]).all())


def observations(block: Block) -> list[Observations]:
    """The rows of each series of a block, in their order."""
    if block.codes is None:
        return [(block.times, values) for values in block.values]
    count = len(block.names)
    # A counting sort, a stretch at a time, stays in the cache and needs no index of every row.
    stretches = [slice(at, at + _STRETCH) for at in range(0, len(block.times), _STRETCH)]
    sizes = [np.bincount(block.codes[rows], minlength=count) for rows in stretches]
    ends = np.sum(sizes, axis=0).cumsum()
    free = np.append(0, ends[:-1])
    times, values = np.empty(len(block.times), np.int64), np.empty(len(block.times))
    for rows, size in zip(stretches, sizes, strict=True):
        order = np.argsort(block.codes[rows].astype(np.min_scalar_type(count)), kind="stable")
        places = np.repeat(free - (size.cumsum() - size), size) + np.arange(len(order))
        times[places], values[places] = block.times[rows][order], block.values[0, rows][order]
        free += size
    return list(zip(np.split(times, ends[:-1]), np.split(values, ends[:-1]), strict=True))


def _joined(
    name: str, parts: list[tuple[Block, Observations]], options: Options, notes: list[str]
) -> Observations:
    """One series in order of time, with one value at each."""
    times, values = parts[0][1]
    if len(parts) > 1:
        times, values = (np.concatenate([own[side] for _, own in parts]) for side in (0, 1))
    if _ascends(times):
        return times, values
    # Among rows of one time, blanks go first, so that the last value is the one kept.
    order = np.argsort(~np.isnan(values), kind="stable")
    order = order[np.argsort(times[order], kind="stable")]
    times, values = times[order], values[order]
    repeated = times[1:] == times[:-1]
    clashes = np.flatnonzero(repeated & (np.abs(np.diff(values)) > 1e-9 * np.abs(values[1:])))
    if len(clashes):
        at = clashes[0]
        ends = np.cumsum([len(own[0]) for _, own in parts])
        block = parts[np.searchsorted(ends, order[at + 1], side="right")][0]
        if options.duplicates == "error" or not (block.ticks or options.duplicates):
            time = pl.Series(times[at : at + 1]).cast(_AXES[block.axis][1])[0]
            raise InputError(
                f"{file_name(block) + ': ' if block.source else ''}conflicting duplicate "
                f"timestamps: {quoted(name)} is both {values[at]} and {values[at + 1]} at "
                f'{time}; correct it, pass duplicates="last", or name the column that tells the '
                "rows apart with ticker="
            )
        notes.append("Of values that share a timestamp, the last was kept.")
    last = np.append(~repeated, True)
    return times[last], values[last]
