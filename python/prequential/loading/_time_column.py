"""Which columns of a table say when."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._spelling import option
from ..errors import InputError
from ._cells import CLOCK, DATE, NUMBER, WORD
from ._choices import Choice, Chose
from ._dates import is_date
from ._stamps import Stamps, at_clock, from_parts, number_format, read_clock, read_stamps
from ._table import Column, RawTable
from ._words import TIMES

_PARTS = ("year", "month", "day")
_PACKED_CLOCK = re.compile(r"([01]?\d|2[0-3])[0-5]\d[0-5]\d(\d{3}){0,3}")


class TimeColumns(NamedTuple):
    """One column of stamps, or years, months and days; and perhaps one of times of day."""

    dates: tuple[Column, ...] = ()
    clock: Column | None = None
    in_parts: bool = False

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*self.dates, self.clock) if self.clock else self.dates

    def read(self, table: RawTable, order: str | None) -> Stamps:
        whole = table.fetch(*self.columns)
        if not self.dates:
            return read_clock(whole[0])._replace(choices=(Choice(Chose.NO_DATE),))
        # A typed column of small numbers holds steps, unless its name says dates.
        serials = table.separator is not None or "date" in self.dates[0].roles
        parts = whole[: len(self.dates)]
        stamps = from_parts(parts) if self.in_parts else read_stamps(parts[0], order, serials)
        if self.clock and stamps.axis != "step":
            stamps = at_clock(stamps, read_clock(whole[-1]))
        names = " ".join(name for column in self.columns for name in column.names)
        if stamps.offsets is None and re.search(r"(?i)(?<![a-z])(utc|gmt)(?![-+a-z])", names):
            stamps = stamps._replace(offsets=np.zeros(len(stamps.local), dtype=np.int64))
        return stamps


def find_time(columns: list[Column], chosen: Column | None) -> TimeColumns:
    """The time columns, given the main one if the caller has `chosen` it."""
    # A ticker may be spelt like a word for time, but its prices wander.
    named = [c for c in columns if c.roles & TIMES and (c.kind != NUMBER or may_be_times(c))]
    clocks = [c for c in columns if c.kind == CLOCK and "other" not in c.roles]
    if chosen := chosen or _stamp_column(columns, named):
        if chosen.kind == CLOCK or _is_long_clock(chosen):
            return TimeColumns((), chosen)
        return TimeColumns((chosen,), _clock_column(columns, chosen, clocks + named))
    clock = next(iter(clocks or filter(_is_long_clock, named)), None)
    parts = {part: c for c in columns for part in c.roles if part in _PARTS}
    if "year" in parts and all(1600 < year < 2400 for year in parts["year"].numbers):
        known = _PARTS[: 3 if len(parts) == 3 else 1 + ("month" in parts)]
        return TimeColumns(tuple(parts[part] for part in known), clock, in_parts=True)
    # Dates in an unknown spelling must be an error, and not pass as an undated table.
    for column in (c for c in (*named, columns[0]) if c.kind == WORD):
        pattern = r"\d" if column in named else r"\d{4}\D+\d|\d\D+\d{4}(?!\d)|^\d+\D+\d+\D+\d+$"
        if 2 * sum(bool(re.search(pattern, cell)) for cell in column.cells) > len(column.cells):
            return TimeColumns((column,))
    if clock:
        return TimeColumns((), clock)
    steps = [c for c in (*named, *parts.values()) if c.kind == NUMBER and may_be_times(c)]
    steps += filter(_is_step, columns[:3])
    if not steps and len(numeric := [c for c in columns if c.kind == NUMBER]) > 1:
        _check_undated(numeric[0])
    return TimeColumns(tuple(steps[:1]))


def _check_undated(first: Column) -> None:
    """Times of an unknown kind must not pass for a series."""
    gaps = np.diff(first.numbers)
    is_uneven = np.count_nonzero(gaps) > 15 and gaps.std() > 0.4 * abs(gaps.mean())
    if is_uneven and (gaps.min() >= 0 or gaps.max() <= 0):
        raise InputError(
            f"column {first.label} runs one way, as times do; pass {option('time')} and "
            f"{option('column')} to name the times and the price, or {option('time', 'none')} "
            "if it is a series"
        )


def _stamp_column(columns: list[Column], named: list[Column]) -> Column | None:
    """The column of dates or instants: by its name and cells, or by its cells alone."""
    dated = [c for c in columns if c.kind == DATE]
    found = [c for c in dated if c in named]
    found += (c for c in named if _format(c) != "count" or ("date" in c.roles and _top(c) > 10100))
    found = found or [c for c in dated if "other" not in c.roles] or dated or _unnamed(columns)
    if any("date" in c.roles for c in found):  # Beside a date, 93000 is a time of day.
        found = [c for c in found if "time" not in c.roles or not _is_packed_clock(c)]

    def merit(column: Column) -> tuple[int, bool, bool]:
        """The finest wins; then a written date, unless it is a time that lacks its zone."""
        distinct = len({cell.removesuffix(" 00:00:00") for cell in column.cells})
        written = column.kind == DATE
        return round(distinct / 8), written and not _has_clock(column), not written

    return max(found, key=merit) if len(found) > 1 else next(iter(found), None)


def _clock_column(columns: list[Column], date: Column, candidates: list[Column]) -> Column | None:
    """The time of day of each row. One of a daily bar's high or low stands apart from its date."""
    found = [
        c
        for c in candidates
        if c.kind == CLOCK or (c.kind == NUMBER and "time" in c.roles)
        if c != date and (_top(c) < 2.4e8 or _is_packed_clock(c))
    ]
    for beside in columns[date.index + 1 : date.index + 2]:
        if not beside.roles and beside.kind == NUMBER and _is_bare_clock(beside):
            found.append(beside)
    if not found or _format(date) == "epoch" or _has_clock(date):
        return None
    repeats = len(set(date.cells)) < len(date.cells) and _runs_one_way(found[0].cells)
    likely = [c for c in found if c.roles & TIMES]
    likely += [c for c in found if abs(c.index - date.index) == 1]
    return next(iter(likely), found[0] if repeats else None)


def _is_packed_clock(column: Column) -> bool:
    return all(_PACKED_CLOCK.fullmatch(cell.zfill(5)) for cell in column.cells)


def _is_bare_clock(column: Column) -> bool:
    """Whether numbers under no telling name are plainly hhmmss."""
    fits = set(map(len, column.cells)) == {6} and _is_packed_clock(column)
    return fits and _runs_one_way(column.cells) and any(c.endswith("00") for c in column.cells)


def _is_long_clock(column: Column) -> bool:
    """Whether numbers are times of day to the nanosecond, as in Daily TAQ."""
    return 1e13 < _top(column) < 24e13 and _is_packed_clock(column) and _format(column) == "count"


def _runs_one_way(items: list[Any], share: int = 10) -> bool:
    pairs = list(pairwise(items))
    return share * min(sum(a < b for a, b in pairs), sum(a > b for a, b in pairs)) <= len(pairs)


def _is_step(column: Column) -> bool:
    numbers = column.numbers if "".join(column.names[-1:]) in ("t", "step", "Step") else []
    return len(set(numbers)) > 3 and sum(b < a for a, b in pairwise(numbers)) <= len(numbers) // 20


def _top(column: Column) -> float:
    return max(column.numbers, default=0) if column.kind == NUMBER else 0


def may_be_times(column: Column) -> bool:
    """Whether numbers mostly run one way, or are such that a shuffled time column could be."""
    if _runs_one_way(column.numbers, 4):
        return min(column.numbers, default=0) >= 0
    is_whole = not any(number % 1 for number in column.numbers)
    spelt_out = any(len(name) > 3 for name in column.names)
    return _format(column) in ("packed", "month", "epoch") or (is_whole and spelt_out)


def _format(column: Column) -> str:
    return number_format(column.numbers[0]) if _top(column) else "count"


def _has_clock(column: Column) -> bool:
    """Whether a column of stamps holds times other than midnight."""
    return any(
        clock.strip("0:") for clock in re.findall(r"(?m)^.*?(\d+:[\d:]+)", "\n".join(column.cells))
    )


def _unnamed(columns: list[Column]) -> list[Column]:
    """A numeric column with no telling name whose values can only be times."""
    found = {}
    for column in columns if len(columns) <= 30 else columns[:2]:
        if column.kind != NUMBER or column.roles - {"step", "month", "day"}:
            continue
        numbers = column.numbers[:24]
        is_hinted = bool(re.search(r"time|date|\bts|ts\b", column.label.lower()))
        is_enough = len(numbers) >= (3 if column.index == 0 or is_hinted else 8)
        if is_enough and _are_stamps(numbers, is_hinted):
            # Trade numbers can be as large as seconds since 1970, but seldom as milliseconds.
            found[column] = is_hinted, len(set(numbers)) > 1, not 3e8 < numbers[0] < 1e11
    return [max(found, key=found.__getitem__)] if found else []


def _are_stamps(numbers: list[float], is_hinted: bool) -> bool:
    forms = list(map(number_format, numbers))
    if "month" not in forms and any(number % 10 for number in numbers):
        is_short = [1e5 < x < 1e6 and x % 1 == 0 and is_date(f"{x:.0f}") for x in numbers]
        forms = ["short" if short else form for short, form in zip(is_short, forms, strict=True)]
    # One damaged stamp must not turn the table into an undated one.
    form = max(sorted(forms), key=forms.count)
    stamps = [number for number, own in zip(numbers, forms, strict=True) if own == form]
    if form == "count" or len(stamps) < 0.9 * len(numbers):
        return False
    is_varied, runs = len(set(stamps)) > 7, _runs_one_way(stamps, len(stamps) // 2 + 1)
    match form:
        case "serial":
            return runs and is_varied and np.median(np.abs(np.diff(stamps))) in (0, 1, 7, 30, 31)
        case "epoch":  # Out of order, it differs from a market value by its narrow range.
            if not is_hinted and min(stamps) > 2**53 and max(stamps) - min(stamps) < 1000:
                return False  # Labels, since as nanoseconds they would all be one instant.
            return is_hinted or runs or (is_varied and max(stamps) < 1.005 * min(stamps) > 1e11)
    return is_varied or (runs and (is_hinted or form != "short"))
