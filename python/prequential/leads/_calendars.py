"""Closing instants from the rules of zones and of exchanges."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from numpy.typing import NDArray

from .._text import suggestion
from ..errors import InputError
from ..loading._zones import DAY, SECOND, weekday

Days = NDArray[np.datetime64]
Instants = NDArray[np.int64]

EXAMPLES = 'an exchange code such as "XHKG", or a time and zone such as "16:00 America/New_York"'
_WEEK = 7 * DAY
_HOUR = np.timedelta64(1, "h")


def to_instants(wall: Days, zone: str) -> Instants:
    """Wall-clock times in `zone` as instants. One that the clocks skip comes just after the gap."""
    try:
        rules = ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        hint = suggestion(zone, available_timezones()) or f"; give {EXAMPLES}"
        raise InputError(f"there is no such zone{hint}") from None
    times = wall.clip(_day("0002-01-01"), _day("9999-01-01"))
    weeks, places = np.unique(times.view(np.int64) // _WEEK, return_inverse=True)
    seconds, at_end = _weekly_offsets(rules, weeks.tobytes())[:, places]
    changing = np.flatnonzero(seconds != at_end)
    # One that they repeat is taken the second time.
    ahead: Any = rules.utcoffset
    seconds[changing] = [
        min(ahead(time), ahead(time.replace(fold=1))).total_seconds()
        for time in times[changing].tolist()
    ]
    return np.asarray(wall.view(np.int64) - seconds * SECOND)


@lru_cache(maxsize=64)
def _weekly_offsets(zone: ZoneInfo, weeks: bytes) -> Instants:
    """The seconds that a zone is ahead of UTC, a day before each of `weeks` and a day after it."""
    starts = np.frombuffer(weeks, np.int64) * _WEEK
    times = np.array([starts - DAY, starts + _WEEK + DAY]).view("datetime64[us]")
    offsets: list[Any] = list(map(zone.utcoffset, times.ravel().tolist()))
    return np.fromiter(map(dt.timedelta.total_seconds, offsets), np.int64).reshape(times.shape)


def trades_on_sundays(code: str) -> bool:
    """Whether an exchange's week has, or once had, a Sunday."""
    rules = _calendar_rules(code)[1]
    earlier = [week for *_, week in getattr(rules, "special_weekmasks", ())]
    return any(week[6] == "1" for week in [rules.weekmask, *earlier])


def exchange_clock(code: str, days: Days) -> tuple[Instants, str]:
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
    return to_instants(wall, str(rules.tz)), f"{name}, {hour:02}:{minute:02} {rules.tz}"


def _calendar_rules(code: str) -> tuple[str, Any]:
    """The calendar's own name, and an object with its rules but no schedule."""
    import exchange_calendars as calendars

    spellings = {name.upper(): name for name in calendars.get_calendar_names()}
    if code.upper() not in spellings:
        hint = suggestion(code, spellings.values()) or f"; give {EXAMPLES}"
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
        return np.asarray(weekday(days.view(np.int64)) == when)
    if hasattr(when, "holidays"):
        from pandas import Timestamp

        first, last = np.clip([days.min(), days.max()], _day("1800-01-01"), _day("2200-01-01"))
        when = when.holidays(Timestamp(first), Timestamp(last))
    return np.isin(days, np.array([_day(stamp) for stamp in when], dtype="datetime64[D]"))
