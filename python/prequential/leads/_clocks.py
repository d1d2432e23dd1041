"""When each series' daily price is known: its market's close on that local date."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._text import printable, suggestion
from ..errors import InputError
from ..loading import DAY, StampedCloses, weekday
from ._calendars import EXAMPLES, Days, Instants, exchange_clock, to_instants, trades_on_sundays
from ._misdated import days_off
from ._tickers import COINS, CURRENCIES, SNAPSHOT, UNKNOWN, close_of, settlement_of

_HOUR = DAY // 24
_TIME_AND_ZONE = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?\s*([ap]m\b)?\s*(.*)", re.I | re.ASCII)
_OFFSET = re.compile(r"(?:UTC|GMT|Z)?(?:([-+])(0?\d|1[0-4])(?::?([0-5]\d))?)?", re.I | re.ASCII)


class Clocks(NamedTuple):
    """The closing times of a panel's series.

    Attributes:
        instants: For each distinct clock, its close on each date, in microseconds since 1970 UTC,
            or None if that is not known.
        certain: For each, whether its series surely close together, and at those instants.
        of_series: Each series' place in `instants`, or None where its holidays must tell.
        labels: Each series' clock in words, such as "XHKG, 16:00 Asia/Hong_Kong".
    """

    instants: list[Instants | None]
    certain: list[bool]
    of_series: list[int | None]
    labels: list[str | None]


class Bars(NamedTuple):
    """A dated table's values, and the times of day that any of its series were stamped with."""

    values: NDArray[Any]
    stamps: StampedCloses


class _Clock(NamedTuple):
    instants: Instants | None
    is_certain: bool
    label: str | None


_UNTIMED: dict[str | None, _Clock] = {
    SNAPSHOT: _Clock(None, True, "Yahoo's snapshot, at any hour of its date"),
    UNKNOWN: _Clock(None, False, None),
}


def closing_times(
    names: Sequence[str],
    dates: Days,
    closes: Mapping[str, str] | Sequence[str] | str | None,
    bars: Bars | None = None,
) -> Clocks:
    """Each series' close on each of `dates`: as `closes` gives it, or else as its ticker shows.

    An exchange has a close on every date, at its usual time where it held no session.
    """
    finder = _Finder(np.asarray(dates, dtype="datetime64[D]"), names, bars)
    clocks = Clocks([], [], [], [])
    places: dict[tuple[bytes | None, bool], int] = {}
    by_identity: dict[int, tuple[_Clock, int]] = {}
    for column, given in enumerate(per_series(names, closes)):
        clock = finder.clock(column, given)
        if clock and id(clock) not in by_identity:
            key = None if clock.instants is None else clock.instants.tobytes(), clock.is_certain
            by_identity[id(clock)] = clock, places.setdefault(key, len(places))
            if len(places) > len(clocks.instants):
                clocks.instants.append(clock.instants)
                clocks.certain.append(clock.is_certain)
        clocks.of_series.append(by_identity[id(clock)][1] if clock else None)
        clocks.labels.append(clock.label if clock else None)
    return clocks


class _Finder:
    """Finds each series' clock, and works out each distinct one once."""

    def __init__(self, dates: Days, names: Sequence[str], bars: Bars | None) -> None:
        self.dates, self.days, self.names, self.bars = dates, dates.view(np.int64), names, bars
        self.weekends = np.flatnonzero(weekday(self.days) >= 5)
        self.known: dict[tuple[str, bool], _Clock] = {}
        stamps = bars.stamps if bars else {}
        self.stamps = {name: int(np.sort(at)[len(at) // 2]) for name, (_, at) in stamps.items()}
        self.stamps_differ = len({self.stamps.get(name) for name in names}) > 1

    def clock(self, column: int, given: str | None) -> _Clock | None:
        name = self.names[column]
        value = close_of(name) if given is None else given.strip()
        if given is None and (stamped := self._as_stamped(column, is_coin=value == COINS)):
            return stamped
        if value is None:
            value = settlement_of(name)
            if value is None or value in _UNTIMED:
                return _UNTIMED.get(value)
        is_certain = given is not None or value not in (COINS, CURRENCIES)
        if (value, is_certain) not in self.known:
            instants, label = _clock(value, self.dates, name)
            self.known[value, is_certain] = _Clock(instants, is_certain, label)
        return self._mended(column, value) or self.known[value, is_certain]

    def _weekend_values(self, column: int) -> int:
        if self.bars is None or not len(self.weekends):
            return 0
        return int(np.isfinite(self.bars.values[self.weekends, column]).sum())

    def _as_stamped(self, column: int, *, is_coin: bool) -> _Clock | None:
        """A market that never shuts stamps a daily bar with its open, a day before its close.

        Any other's stamp may be its open, its close or its midnight, and shows nothing.
        """
        stamp = self.stamps.get(self.names[column])
        if stamp is None or stamp % _HOUR or self.bars is None:
            return None
        values = np.isfinite(self.bars.values[:, column]).sum()
        if not (is_coin or (self.stamps_differ and 4 * self._weekend_values(column) > values)):
            return None
        own_days, times = self.bars.stamps[self.names[column]]
        own_days, firsts = np.unique(own_days, return_index=True)
        nearest = np.searchsorted(own_days, self.days).clip(max=len(own_days) - 1)
        label = f"a day after its stamp of {stamp // _HOUR % 24:02}:00 UTC"
        return _Clock(_ascending((self.days + 1) * DAY + times[firsts[nearest]]), False, label)

    def _mended(self, column: int, value: str) -> _Clock | None:
        """The exchange's closes on the days that were meant, if the dates contradict its week."""
        if not self._weekend_values(column) or self.bars is None or _TIME_AND_ZONE.fullmatch(value):
            return None
        shifts = days_off(self.days[np.isfinite(self.bars.values[:, column])], self.days)
        if shifts is None or trades_on_sundays(value):
            return None
        instants, label = exchange_clock(value, self.dates + shifts)
        slip = "early, on Sundays" if shifts.max() > 0 else "late, on Saturdays"
        return _Clock(_ascending(instants), True, f"{label}, for bars dated a day {slip}")


def _ascending(instants: Instants) -> Instants:
    rows = np.arange(len(instants))
    return np.asarray(np.maximum.accumulate(instants - rows) + rows)


def per_series(names: Sequence[str], closes: Any) -> list[str | None]:
    if closes is None or isinstance(closes, str):
        return [closes] * len(names)
    if hasattr(closes, "items"):
        given = {str(name): value for name, value in closes.items()}
        if unknown := sorted(given.keys() - set(names)):
            raise InputError(
                f'closes names "{printable(unknown[0])}", which is not a series'
                + suggestion(unknown[0], names)
            )
        values = [given.get(name) for name in names]
    elif isinstance(closes, Iterable) and not isinstance(closes, set | frozenset):
        values = list(closes)
        if len(values) != len(names):
            raise InputError(
                f"closes has {len(values)} values for {len(names)} series; give one for each, "
                "or a dict from names to values"
            )
    else:
        raise InputError(f"closes must be a dict, a list or one string, not {closes!r}")
    for name, value in zip(names, values, strict=True):
        if not isinstance(value, str | None):
            raise InputError(f'the close of "{printable(name)}" must be {EXAMPLES}, not {value!r}')
    return values


def _clock(value: str, days: Days, name: str) -> tuple[Instants, str]:
    try:
        written = _TIME_AND_ZONE.fullmatch(value)
        return _fixed_clock(written, days) if written else exchange_clock(value, days)
    except InputError as error:
        raise InputError(
            f'the close of "{printable(name)}" is "{printable(value)}", but {error}'
        ) from None


def _fixed_clock(written: re.Match[str], days: Days) -> tuple[Instants, str]:
    hour, minute, second = (int(part or 0) for part in written.groups()[:3])
    half, zone = written[4], written[5]
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half.lower() == "pm")
    seconds = (hour * 60 + minute) * 60 + second
    if minute > 59 or second > 59 or seconds > 86_400:
        raise InputError("that is not a time of day")
    if not zone:
        raise InputError(f"it names no zone; give {EXAMPLES}")
    if zone.upper() in ("EST", "MST"):
        raise InputError('that zone never keeps summer time; name one such as "America/New_York"')
    wall = (days + np.timedelta64(seconds, "s")).astype("datetime64[us]")
    label = f"{hour:02}:{minute:02}{f':{second:02}' if second else ''} {zone}"
    if offset := _OFFSET.fullmatch(zone):
        ahead = int(offset[2] or 0) * 60 + int(offset[3] or 0)
        wall -= np.timedelta64(-ahead if offset[1] == "-" else ahead, "m")
        return wall.view(np.int64), label
    return to_instants(wall, zone), label
