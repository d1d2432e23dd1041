"""When each series' daily price is known: its market's close on that local date."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from numpy.typing import NDArray

from .._text import printable
from ..errors import InputError
from ..loading._panel import StampedCloses
from ..loading._zones import DAY, SECOND
from ._tickers import close_of

Days = NDArray[np.datetime64]
Instants = NDArray[np.int64]

_HOUR = np.timedelta64(1, "h")
_TIME_AND_ZONE = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?\s*([ap]m\b)?\s*(.*)", re.I | re.ASCII)
_OFFSET = re.compile(r"(?:UTC|GMT|Z)?(?:([-+])(0?\d|1[0-4])(?::?([0-5]\d))?)?", re.I | re.ASCII)
_EXAMPLES = 'an exchange code such as "XHKG", or a time and zone such as "16:00 America/New_York"'


class Clocks(NamedTuple):
    """The closing times of a panel's series.

    Attributes:
        instants: For each distinct clock, its close on each date, in microseconds since 1970 UTC.
        of_series: Each series' place in `instants`, or None where its clock is unknown.
        labels: Each series' clock in words, such as "XHKG, 16:00 Asia/Hong_Kong".
    """

    instants: list[Instants]
    of_series: list[int | None]
    labels: list[str | None]


def closing_times(
    names: Sequence[str], dates: Days, closes: Mapping[str, str] | Sequence[str] | str | None
) -> Clocks:
    """Each series' close on each of `dates`: as `closes` gives it, or else as its ticker shows.

    An exchange has a close on every date, at its usual time where it held no session.
    """
    days = np.asarray(dates, dtype="datetime64[D]")
    clocks = Clocks([], [], [])
    known: dict[str | None, tuple[int | None, str | None]] = {None: (None, None)}
    places: dict[bytes, int] = {}
    for name, given in zip(names, _per_series(names, closes), strict=True):
        value = close_of(name) if given is None else given
        if value not in known:
            instants, label = _clock(str(value).strip(), days, name)
            known[value] = places.setdefault(instants.tobytes(), len(places)), label
            if len(places) > len(clocks.instants):
                clocks.instants.append(instants)
        clocks.of_series.append(known[value][0])
        clocks.labels.append(known[value][1])
    return clocks


def add_stamped(clocks: Clocks, names: Sequence[str], dates: Days, stamped: StampedCloses) -> None:
    """Gives series of unknown clock the times that their bars are stamped with, if those differ.

    One time for all may be a vendor's convention, and tells no clocks apart.
    """
    usual = {name: int(np.sort(times)[len(times) // 2]) for name, (_, times) in stamped.items()}
    if len(set(usual.values())) < 2:
        return
    alike: dict[int, list[int]] = {}
    for index, name in enumerate(names):
        if clocks.of_series[index] is None and name in usual:
            alike.setdefault(usual[name], []).append(index)
    days = dates.astype(np.int64)
    for time, members in alike.items():
        own_days, times = np.concatenate([stamped[names[index]] for index in members], axis=1)
        own_days, firsts = np.unique(own_days, return_index=True)
        nearest = np.searchsorted(own_days, days).clip(max=len(own_days) - 1)
        clocks.instants.append(days * DAY + times[firsts[nearest]])
        label = f"as stamped, usually {np.datetime64(time, 'us').item():%H:%M} UTC"
        for index in members:
            clocks.of_series[index], clocks.labels[index] = len(clocks.instants) - 1, label


def _per_series(names: Sequence[str], closes: Any) -> list[str | None]:
    if closes is None or isinstance(closes, str):
        return [closes] * len(names)
    if hasattr(closes, "items"):
        given = {str(name): value for name, value in closes.items()}
        if unknown := sorted(given.keys() - set(names)):
            raise InputError(
                f'closes names "{printable(unknown[0])}", which is not a series'
                + _suggestion(unknown[0], names)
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
            raise InputError(f'the close of "{printable(name)}" must be {_EXAMPLES}, not {value!r}')
    return values


def _suggestion(word: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    by_case = {choice.upper(): choice for choice in choices}
    near = get_close_matches(word.upper(), by_case, n=1)
    return f'; did you mean "{printable(by_case[near[0]])}"?' if near else ""


def _clock(value: str, days: Days, name: str) -> tuple[Instants, str]:
    try:
        written = _TIME_AND_ZONE.fullmatch(value)
        return _fixed_clock(written, days) if written else _exchange_clock(value, days)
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
        raise InputError(f"it names no zone; give {_EXAMPLES}")
    if zone.upper() in ("EST", "MST"):
        raise InputError('that zone never keeps summer time; name one such as "America/New_York"')
    wall = (days + np.timedelta64(seconds, "s")).astype("datetime64[us]")
    label = f"{hour:02}:{minute:02}{f':{second:02}' if second else ''} {zone}"
    if offset := _OFFSET.fullmatch(zone):
        ahead = int(offset[2] or 0) * 60 + int(offset[3] or 0)
        wall -= np.timedelta64(-ahead if offset[1] == "-" else ahead, "m")
        return wall.view(np.int64), label
    return _instants(wall, zone), label


def _instants(wall: Days, zone: str) -> Instants:
    """Wall-clock times in `zone` as instants. One that the clocks skip comes just after the gap."""
    try:
        ahead = ZoneInfo(zone).utcoffset
    except (KeyError, ValueError, OSError):
        hint = _suggestion(zone, available_timezones()) or f"; give {_EXAMPLES}"
        raise InputError(f"there is no such zone{hint}") from None
    times = wall.clip(_day("0002-01-01"), _day("9999-01-01")).tolist()
    offsets: list[Any] = list(map(ahead, times))
    seconds = np.fromiter(map(dt.timedelta.total_seconds, offsets), np.int64, len(offsets))
    # One that they repeat is taken the second time.
    for row in np.flatnonzero(np.diff(seconds, append=np.inf)):
        later: Any = ahead(times[row].replace(fold=1))
        seconds[row] = min(seconds[row], later.total_seconds())
    return wall.view(np.int64) - seconds * SECOND


def _exchange_clock(code: str, days: Days) -> tuple[Instants, str]:
    """Applies a calendar's rules to `days`.

    Building its schedule would take a second or more, and covers only its sessions and years.
    """
    name, rules = _calendar_rules(code)
    usual = np.zeros(len(days), dtype="timedelta64[us]")
    for since, time in rules.close_times:
        usual[slice(None) if since is None else days >= _day(since)] = _since_midnight(time)
    usual += 24 * rules.close_offset * _HOUR
    wall = days + usual
    if len(days):
        # Only Seoul has these: it closes late on the day of the university entrance exam.
        delays = (getattr(rules, f"special_offsets{kind}", ()) for kind in ("", "_adhoc"))
        for *_, delay, when in chain(*delays):
            if delay is not None:
                wall[_falls_on(days, when)] += delay.to_timedelta64().astype("timedelta64[us]")
        # Where two rules meet, the calendar keeps the first, and one-off closes come first.
        for time, when in reversed([*rules.special_closes_adhoc, *rules.special_closes]):
            special = _falls_on(days, when)
            wall[special] = days[special] + _since_midnight(time)
    latest = usual[days.argmax()] if len(days) else _since_midnight(rules.close_times[-1][1])
    hour, minute = divmod(int(latest // np.timedelta64(1, "m")), 60)
    return _instants(wall, str(rules.tz)), f"{name}, {hour:02}:{minute:02} {rules.tz}"


def _calendar_rules(code: str) -> tuple[str, Any]:
    """The calendar's own name, and an object with its rules but no schedule."""
    import exchange_calendars as calendars

    spellings = {name.upper(): name for name in calendars.get_calendar_names()}
    if code.upper() not in spellings:
        hint = _suggestion(code, spellings.values()) or f"; give {_EXAMPLES}"
        raise InputError(f"exchange_calendars knows no such exchange{hint}")
    name = calendars.resolve_alias(spellings[code.upper()])
    for kind in _descendants(calendars.ExchangeCalendar):
        if vars(kind).get("name") == name and kind.__module__.startswith("exchange_calendars."):
            return name, object.__new__(kind)
    return name, calendars.get_calendar(name)  # One that the user has registered.


def _descendants(kind: type[object]) -> Iterator[type]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _day(stamp: Any) -> np.datetime64:
    return np.datetime64(str(stamp)[:10], "D")


def _since_midnight(time: dt.time) -> np.timedelta64:
    return np.timedelta64((time.hour * 60 + time.minute) * 60 + time.second, "s")


def _falls_on(days: Days, when: Any) -> NDArray[np.bool_]:
    """Which of `days` a rule covers. It is a weekday, a calendar of holidays or a list of days."""
    if isinstance(when, int):
        return np.asarray((days.view(np.int64) + 3) % 7 == when)
    if hasattr(when, "holidays"):
        from pandas import Timestamp

        first, last = np.clip([days.min(), days.max()], _day("1800-01-01"), _day("2200-01-01"))
        when = when.holidays(Timestamp(first), Timestamp(last))
    return np.isin(days, np.array([_day(stamp) for stamp in when], dtype="datetime64[D]"))
