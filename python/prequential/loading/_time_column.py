"""Which columns of a table say when."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from . import _stamps
from ._cells import CLOCK, DATE, NUMBER, WORD
from ._choices import Choice, Chose
from ._dates import is_date
from ._stamps import GROUPED_PATTERN, Stamps, number_format
from ._table import Table
from ._words import TIMES

Roles = list[set[str]]

_PARTS = ("year", "month", "day")
_PACKED_CLOCK = re.compile(r"([01]?\d|2[0-3])[0-5]\d[0-5]\d(\d{3}){0,3}")


class TimeColumns(NamedTuple):
    """One column of stamps, or years, months and days; and perhaps one of times of day."""

    dates: tuple[int, ...] = ()
    clock: int | None = None
    in_parts: bool = False
    serials: bool = True

    @property
    def indices(self) -> tuple[int, ...]:
        return self.dates if self.clock is None else (*self.dates, self.clock)

    def read(self, table: Table, order: str | None) -> Stamps:
        columns = table.columns(self.indices)
        if self.in_parts:
            stamps = _stamps.from_parts(columns[: len(self.dates)])
        elif self.dates:
            stamps = _stamps.read_stamps(columns[0], order, serials=self.serials)
        else:
            return _stamps.read_clock(columns[0])._replace(choices=(Choice(Chose.NO_DATE),))
        if self.clock is not None and stamps.axis != "step":
            stamps = _stamps.at_clock(stamps, _stamps.read_clock(columns[-1]))
        names = " ".join(row[index] for row in table.header for index in self.indices)
        if stamps.offsets is None and re.search(r"(?i)(?<![a-z])(utc|gmt)(?![-+a-z])", names):
            stamps = stamps._replace(offsets=np.zeros(len(stamps.local), dtype=np.int64))
        return stamps


def first_numbers(table: Table, index: int) -> list[float]:
    cells = (
        re.sub(r"\D", "", cell) if re.match(GROUPED_PATTERN, cell) else cell.replace(",", ".")
        for cell in table.cells(index)
    )
    return [float(c) for c in cells if re.fullmatch(r"-?\d{1,19}(\.\d+)?([eE]\+\d\d?)?", c)]


def counts_rows(table: Table, index: int) -> bool:
    """Whether a column starts as row numbers do."""
    numbers = first_numbers(table, index)
    return len(numbers) > 2 and all(b - a == 1 for a, b in pairwise(numbers))


def find_time(table: Table, roles: Roles, chosen: int | None) -> TimeColumns:
    """The table's time columns, given the main one if the caller has `chosen` it."""
    kinds = table.kinds
    # A ticker may be spelt like a word for time, but its prices wander.
    named = [i for i, found in enumerate(roles) if found and found.intersection(TIMES)]
    named = [i for i in named if kinds[i] != NUMBER or may_be_times(table, i)]
    chosen = _stamp_column(table, roles, named) if chosen is None else chosen
    clocks = [i for i, kind in enumerate(kinds) if kind == CLOCK and "other" not in roles[i]]
    if chosen is not None and kinds[chosen] != CLOCK and not _is_long_clock(table, chosen):
        # A typed column of small numbers holds steps, unless its name says dates.
        serials = table.separator is not None or "date" in roles[chosen]
        clock = _clock_column(table, roles, chosen, clocks + named)
        return TimeColumns((chosen,), clock, serials=serials)
    clocks += [i for i in named if _is_long_clock(table, i)]
    if chosen is not None:
        return TimeColumns((), chosen)

    parts = {part: i for i, found in enumerate(roles) for part in found.intersection(_PARTS)}
    if "year" in parts and all(1600 < year < 2400 for year in first_numbers(table, parts["year"])):
        known = _PARTS[: 3 if parts.keys() >= set(_PARTS) else 1 + ("month" in parts)]
        return TimeColumns(tuple(parts[p] for p in known), clocks[0] if clocks else None, True)
    # Dates in an unknown spelling must be an error, and not pass as an undated table.
    for index in (i for i in (*named, 0) if kinds[i] == WORD):
        pattern = r"\d" if index in named else r"\d{4}\D+\d|\d\D+\d{4}(?!\d)|^\d+\D+\d+\D+\d+$"
        cells = table.cells(index)
        if 2 * sum(bool(re.search(pattern, cell)) for cell in cells) > len(cells):
            return TimeColumns((index,))
    if clocks:
        return TimeColumns((), clocks[0])
    steps = [i for i in (*named, *parts.values()) if kinds[i] == NUMBER and may_be_times(table, i)]
    steps += [i for i in range(min(3, len(kinds))) if _is_step(table, i)]
    if not steps and kinds.count(NUMBER) > 1:
        _check_undated(table, kinds.index(NUMBER))
    return TimeColumns(tuple(steps[:1]), serials=table.separator is not None)


def _check_undated(table: Table, first: int) -> None:
    """Times of an unknown kind must not pass for a series."""
    gaps = np.diff(first_numbers(table, first))
    is_uneven = np.count_nonzero(gaps) > 15 and gaps.std() > 0.4 * abs(gaps.mean())
    if is_uneven and (gaps.min() >= 0 or gaps.max() <= 0):
        raise InputError(
            f"column {table.label(first)} runs one way, as times do; pass time= and column= to "
            'name the times and the price, or time="none" if it is a series'
        )


def _stamp_column(table: Table, roles: Roles, named: list[int]) -> int | None:
    """The column of dates or instants: by its name and cells, or by its cells alone."""
    dated = [i for i, kind in enumerate(table.kinds) if kind == DATE]
    found = [i for i in dated if i in named] + [
        i
        for i in named
        if _format(table, i) != "count"
        or ("date" in roles[i] and table.kinds[i] == NUMBER and _largest(table, i) > 10100)
    ]
    found = found or [i for i in dated if "other" not in roles[i]] or dated
    found = found or _unnamed_stamps(table, roles)
    if any("date" in roles[i] for i in found):  # Beside a date, 93000 is a time of day.
        found = [i for i in found if "time" not in roles[i] or not _is_packed_clock(table, i)]

    def merit(index: int) -> tuple[int, bool, bool]:
        """The finest wins; then a written date, unless it is a time that lacks its zone."""
        written = table.kinds[index] == DATE
        distinct = len({cell.removesuffix(" 00:00:00") for cell in table.cells(index)})
        return round(distinct / 8), written and not _has_clock(table, index), not written

    return max(found, key=merit) if len(found) > 1 else next(iter(found), None)


def _clock_column(table: Table, roles: Roles, date: int, candidates: list[int]) -> int | None:
    """The time of day of each row. One of a daily bar's high or low stands apart from its date."""
    beside = [i for i in [date + 1] if i < len(roles) and not roles[i]]
    found = [
        i
        for i in candidates
        if table.kinds[i] == CLOCK or (table.kinds[i] == NUMBER and "time" in roles[i])
        if i != date and (_largest(table, i) < 2.4e8 or _is_packed_clock(table, i))
    ] + [i for i in beside if table.kinds[i] == NUMBER and _is_packed_clock(table, i, 6)]
    if not found or _format(table, date) == "epoch" or _has_clock(table, date):
        return None
    days = table.cells(date)
    repeats = len(set(days)) < len(days) and _runs_one_way(table.cells(found[0]))
    likely = [index for index in found if roles[index].intersection(TIMES)]
    likely += [index for index in found if abs(index - date) == 1]
    return next(iter(likely), found[0] if repeats else None)


def _is_packed_clock(table: Table, index: int, digits: int = 0) -> bool:
    cells = table.cells(index)
    fits = all(_PACKED_CLOCK.fullmatch(c.zfill(5)) and digits in (0, len(c)) for c in cells)
    return fits and (not digits or (_runs_one_way(cells) and any(c.endswith("00") for c in cells)))


def _is_long_clock(table: Table, index: int) -> bool:
    """Whether numbers are times of day to the nanosecond, as in Daily TAQ."""
    is_large = 1e13 < _largest(table, index) < 24e13
    return is_large and _is_packed_clock(table, index) and _format(table, index) == "count"


def _runs_one_way(items: list[Any], share: int = 10) -> bool:
    pairs = list(pairwise(items))
    return share * min(sum(a < b for a, b in pairs), sum(a > b for a, b in pairs)) <= len(pairs)


def _is_step(table: Table, index: int) -> bool:
    if not table.header or table.header[-1][index] not in ("t", "step", "Step"):
        return False
    numbers = first_numbers(table, index)
    return len(set(numbers)) > 3 and sum(b < a for a, b in pairwise(numbers)) <= len(numbers) // 20


def _largest(table: Table, index: int) -> float:
    return max(first_numbers(table, index), default=0) if table.kinds[index] != DATE else 0


def may_be_times(table: Table, index: int) -> bool:
    """Whether numbers mostly run one way, or are such that a shuffled time column could be."""
    numbers = first_numbers(table, index)
    if _runs_one_way(numbers, 4):
        return min(numbers, default=0) >= 0
    is_whole = not any(number % 1 for number in numbers)
    spelt_out = any(len(row[index]) > 3 for row in table.header)
    return _format(table, index) in ("packed", "month", "epoch") or (is_whole and spelt_out)


def _format(table: Table, index: int) -> str:
    numbers = first_numbers(table, index)[:1] if table.kinds[index] == NUMBER else []
    return number_format(numbers[0]) if numbers else "count"


def _has_clock(table: Table, index: int) -> bool:
    """Whether a column of stamps holds times other than midnight."""
    clocks = (re.search(r"\d+:[\d:]+", cell) for cell in table.cells(index))
    return any(clock and clock[0].strip("0:") for clock in clocks)


def _unnamed_stamps(table: Table, roles: Roles) -> list[int]:
    """A numeric column with no telling name whose values can only be times."""
    found = {}
    for index in range(len(roles) if len(roles) <= 30 else 2):
        if table.kinds[index] != NUMBER or roles[index] - {"step", "month", "day"}:
            continue
        name, numbers = table.label(index).lower(), first_numbers(table, index)[:24]
        is_hinted = bool(re.search(r"time|date|\bts|ts\b", name))
        is_enough = len(numbers) >= (3 if index == 0 or is_hinted else 8)
        if is_enough and _are_stamps(numbers, is_hinted):
            # Trade numbers can be as large as seconds since 1970, but seldom as milliseconds.
            found[index] = is_hinted, len(set(numbers)) > 1, not 3e8 < numbers[0] < 1e11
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
            return is_hinted or runs or (is_varied and max(stamps) < 1.005 * min(stamps) > 1e11)
    return is_varied or (runs and (is_hinted or form != "short"))
