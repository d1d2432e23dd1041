"""Puts blocks of series on one time axis."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePath

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._text import printable
from ..errors import InputError, LimitError
from ._table import Block, quoted
from ._zones import Times, weekday

MOST_CELLS = 1_000_000_000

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


def align(blocks: list[Block], duplicates: str | None, notes: list[str]) -> pl.DataFrame:
    """The frame of a `Panel`. Series of one name are joined."""
    dtype = _AXES[blocks[0].axis][1]
    first = blocks[0]
    if len(blocks) == 1 and first.codes is None and _ascends(first.times):
        return _frame(first.times, dtype, first.names, first.values)
    names = list(dict.fromkeys(name for block in blocks for name in block.names))
    places = {name: place for place, name in enumerate(names)}
    axis, rows_of = _union([block.times for block in blocks])
    if len(axis) * len(names) > MOST_CELLS:
        raise LimitError(
            f"{len(names):,} series at {len(axis):,} distinct times make more than "
            f"{MOST_CELLS:,} cells; load fewer series, or sample ticks to bars first"
        )
    matrix = np.full((len(names), len(axis)), np.nan)
    cells = matrix.reshape(-1)
    written: set[str] = set()
    for block, rows in zip(blocks, rows_of, strict=True):
        fresh = written.isdisjoint(block.names)
        written.update(block.names)
        if fresh and block.codes is None and _ascends(rows):
            for name, values in zip(block.names, block.values, strict=True):
                matrix[places[name]][rows] = values
            continue
        starts = np.array([places[name] for name in block.names]) * len(axis)
        if block.codes is None:
            targets, values = (starts[:, None] + rows).ravel(), block.values.ravel()
        else:
            targets, values = starts[block.codes] + rows, block.values[0]
        if (absent := np.isnan(values)).any():
            targets, values = targets[~absent], values[~absent]
        before = None if fresh else cells[targets]
        cells[targets] = values
        if len(blocks) == 1 and len(values) + np.isnan(cells).sum() == len(cells):
            continue  # Every value has a cell of its own.
        after = cells[targets]
        if np.array_equal(after, values) and (before is None or np.isnan(before).all()):
            continue
        other = after if before is None else np.where(np.isnan(before), after, before)
        clashes = ~np.isclose(other, values, rtol=1e-9, atol=0)
        if not clashes.any():
            continue
        if duplicates == "error" or not (block.ticks or duplicates):
            at = int(np.argmax(clashes))
            series, row = divmod(int(targets[at]), len(axis))
            time = pl.Series(axis[row : row + 1]).cast(dtype)[0]
            raise InputError(
                f"{file_name(block) + ': ' if block.source else ''}conflicting duplicate "
                f"timestamps: {quoted(names[series])} is both {values[at]} and {other[at]} at "
                f'{time}; correct it, pass duplicates="last", or name the column that tells the '
                "rows apart with ticker="
            )
        # NumPy does not promise which of several writes to one cell stays.
        contested = np.flatnonzero(np.isin(targets, targets[clashes]))[::-1]
        last = contested[np.unique(targets[contested], return_index=True)[1]]
        cells[targets[last]] = values[last]
        notes.append("Of values that share a timestamp, the last was kept.")
    return _frame(axis, dtype, names, matrix)


def _ascends(times: Times) -> bool:
    return bool((times[1:] > times[:-1]).all())


def _union(columns: list[Times]) -> tuple[Times, Iterator[Times]]:
    """The distinct times in order, and where each column's times fall among them."""
    low, high = min(times.min() for times in columns), max(times.max() for times in columns)
    if int(high) - int(low) < 1 << 22:
        present = np.zeros(high - low + 1, dtype=np.bool_)
        for times in columns:
            present[times - low] = True
        rows = np.cumsum(present) - 1
        return np.flatnonzero(present) + low, (rows[times - low] for times in columns)
    ordered = np.sort(np.concatenate(columns))
    axis = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    return axis, (np.searchsorted(axis, times) for times in columns)


def _frame(
    times: Times, dtype: pl.DataType, names: list[str], values: NDArray[np.float64]
) -> pl.DataFrame:
    cells = pl.Series(values.ravel(), nan_to_null=True)
    rows = len(times)
    series = [cells.slice(place * rows, rows).alias(name) for place, name in enumerate(names)]
    return pl.DataFrame([pl.Series("time", times).cast(dtype), *series])
