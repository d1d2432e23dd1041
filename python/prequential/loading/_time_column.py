"""Which columns of a table say when."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from ._cells import CLOCK, DATE, NUMBER, WORD
from ._stamps import (
    GROUPED_PATTERN,
    NO_TIME,
    Stamps,
    at_clock,
    from_parts,
    number_format,
    read_clock,
    read_stamps,
)
from ._table import Table
from ._words import TIMES, role

_PARTS = ("year", "month", "day")


class TimeColumns(NamedTuple):
    """One column of stamps, or years, months and days; and perhaps one of times of day."""

    dates: tuple[int, ...] = ()
    clock: int | None = None
    in_parts: bool = False

    @property
    def indices(self) -> tuple[int, ...]:
        return self.dates if self.clock is None else (*self.dates, self.clock)

    def read(self, table: Table, order: str | None) -> Stamps:
        columns = table.columns(self.indices)
        names = " ".join(row[index] for row in table.header for index in self.indices)
        if self.in_parts:
            stamps = from_parts(columns[: len(self.dates)])
        elif self.dates:
            serials = not table.typed or "date" in roles_of(table, self.dates[0])
            stamps = read_stamps(columns[0], order, serials=serials)
        else:
            note = "The times of day have no date, and were put on 1970-01-01."
            return read_clock(columns[0])._replace(notes=(note,))
        if self.clock is not None and not stamps.counts:
            stamps = at_clock(stamps, read_clock(columns[-1]))
        if stamps.offsets is None and re.search(r"(?i)(?<![a-z])(utc|gmt)(?![-+a-z])", names):
            stamps = stamps._replace(offsets=0 * (stamps.local != NO_TIME))
        return stamps


def roles_of(table: Table, index: int) -> set[str]:
    """The roles that the header rows give a column."""
    return {role(row[index]) for row in table.header} - {""}


def first_cells(table: Table, index: int) -> list[str]:
    if table.typed and not table.sample[index]:
        return [str(cell) for cell in table.columns([index])[0].head(150).drop_nulls()]
    return [cell for cell in table.sample[index] if cell]


def first_numbers(table: Table, index: int) -> list[float]:
    cells = (
        re.sub(r"\D", "", cell) if re.match(GROUPED_PATTERN, cell) else cell.replace(",", ".")
        for cell in first_cells(table, index)
    )
    return [
        float(cell) for cell in cells if re.fullmatch(r"-?\d{1,19}(\.\d+)?([eE]\+\d\d?)?", cell)
    ]


def counts_rows(table: Table, index: int) -> bool:
    """Whether a column starts as row numbers do."""
    numbers = first_numbers(table, index)
    return len(numbers) > 2 and all(b - a == 1 for a, b in pairwise(numbers))


def find_time(table: Table, roles: list[set[str]], chosen: int | None) -> TimeColumns:
    """The table's time columns, given the main one if the caller has `chosen` it."""
    kinds = table.kinds
    named = [i for i, found in enumerate(roles) if found.intersection(TIMES)]
    # A ticker may be spelt like a word for time, but its prices wander.
    named = [i for i in named if kinds[i] != NUMBER or may_be_times(table, i)]
    if chosen is None:
        dated = [i for i, kind in enumerate(kinds) if kind == DATE]
        counted = [
            i
            for i in named
            if kinds[i] == NUMBER
            if _format(table, i) != "count" or ("date" in roles[i] and _largest(table, i) > 10100)
        ]
        candidates = [i for i in dated if i in named] + counted
        candidates = candidates or [i for i in dated if "other" not in roles[i]] or dated
        candidates = candidates or _unnamed_stamps(table, roles)
        if any("date" in roles[i] for i in candidates):  # Beside a date, 93000 is a time of day.
            candidates = [
                i for i in candidates if "time" not in roles[i] or _format(table, i) != "serial"
            ]
        chosen = max(candidates, key=lambda i: _merit(table, i), default=None)

    clocks = [i for i, kind in enumerate(kinds) if kind == CLOCK and "other" not in roles[i]]
    if chosen is not None and kinds[chosen] == CLOCK:
        return TimeColumns((), chosen)
    if chosen is not None:
        clocks += [
            i
            for i in named
            if i != chosen and kinds[i] == NUMBER and "time" in roles[i]
            if _largest(table, i) < 2.4e8
        ]
        whole_days = _format(table, chosen) != "epoch" and not _has_clock(table, chosen)
        return TimeColumns((chosen,), clocks[0] if clocks and whole_days else None)

    parts = {part: i for i, found in enumerate(roles) for part in found.intersection(_PARTS)}
    if "year" in parts and all(1600 < year < 2400 for year in first_numbers(table, parts["year"])):
        known = _PARTS[: 3 if parts.keys() >= set(_PARTS) else 1 + ("month" in parts)]
        return TimeColumns(tuple(parts[p] for p in known), clocks[0] if clocks else None, True)
    # Dates in an unknown spelling must be an error, and not pass as an undated table.
    for index in (i for i in (*named, 0) if kinds[i] == WORD):
        pattern = r"\d" if index in named else r"(?<!\d)(19|20)\d\d\D+\d|\d\D+(19|20)\d\d(?!\d)"
        cells = first_cells(table, index)
        if 2 * sum(bool(re.search(pattern, cell)) for cell in cells) > len(cells):
            return TimeColumns((index,))
    if clocks:
        return TimeColumns((), clocks[0])
    steps = [i for i in (*named, *parts.values()) if kinds[i] == NUMBER and may_be_times(table, i)]
    steps += [i for i in range(min(3, len(kinds))) if _is_step(table, i)]
    return TimeColumns(tuple(steps[:1]))


def _is_step(table: Table, index: int) -> bool:
    if not table.header or table.header[-1][index] not in ("t", "step", "Step"):
        return False
    numbers = first_numbers(table, index)
    return len(set(numbers)) > 3 and sum(b < a for a, b in pairwise(numbers)) <= len(numbers) // 20


def _largest(table: Table, index: int) -> float:
    return max(first_numbers(table, index), default=0)


def may_be_times(table: Table, index: int) -> bool:
    """Whether numbers mostly run one way, or are such that a shuffled time column could be."""
    numbers = first_numbers(table, index)
    steps = [b - a for a, b in pairwise(numbers)]
    if 4 * min(sum(s < 0 for s in steps), sum(s > 0 for s in steps)) <= len(steps):
        return min(numbers, default=0) >= 0
    is_whole = not any(number % 1 for number in numbers)
    spelt_out = any(len(row[index]) > 3 for row in table.header)
    return _format(table, index) in ("packed", "month", "epoch") or (is_whole and spelt_out)


def _format(table: Table, index: int) -> str:
    numbers = first_numbers(table, index)[:1] if table.kinds[index] == NUMBER else []
    return number_format(numbers[0]) if numbers else "count"


def _has_clock(table: Table, index: int) -> bool:
    """Whether a column of stamps holds times other than midnight."""
    clocks = (re.search(r"\d+:[\d:]+", cell) for cell in first_cells(table, index))
    return any(clock and clock[0].strip("0:") for clock in clocks)


def is_intraday(table: Table, time: TimeColumns) -> bool:
    """Whether the rows have times of day, as far as the first of them show."""
    if time.clock is not None:
        return True
    column = time.dates[0]
    if table.kinds[column] == NUMBER:
        return _format(table, column) == "epoch" or any(n % 1 for n in first_numbers(table, column))
    return _has_clock(table, column)


def _merit(table: Table, index: int) -> tuple[int, bool, bool]:
    """The finest column wins; then a written date, unless it is a time that lacks its zone."""
    cells = first_cells(table, index)
    written = table.kinds[index] == DATE
    distinct = len({cell.removesuffix(" 00:00:00") for cell in cells})
    return round(distinct / 8), written and not _has_clock(table, index), not written


def _unnamed_stamps(table: Table, roles: list[set[str]]) -> list[int]:
    """Numeric columns with no telling name whose values can only be times."""
    found = []
    for index in range(len(roles) if len(roles) <= 12 else 2):
        if table.kinds[index] != NUMBER or roles[index] - {"step", "month", "day"}:
            continue
        numbers = first_numbers(table, index)[:24]
        formats = {number_format(number) for number in numbers}
        steps = [b - a for a, b in pairwise(numbers)]
        one_way = sum(s < 0 for s in steps) <= 1 or sum(s > 0 for s in steps) <= 1
        enough = len(numbers) >= (3 if index == 0 else 8)
        if enough and one_way and formats in ({"packed"}, {"month"}, {"epoch"}):
            found.append(index)
    # Trade numbers can be as large as seconds since 1970, but not as milliseconds.
    sizes = {index: first_numbers(table, index)[0] for index in found}
    return [i for i in found if sizes[i] > 1e11 or _format(table, i) != "epoch"][:1] or found[:1]
