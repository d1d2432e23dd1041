"""Writes the crate's tables of exchanges' closing hours and holidays, from exchange_calendars.

The crate carries the tables, so that Rust has them too and no scan waits for that package to load.
"""

from __future__ import annotations

import datetime as dt
from itertools import chain
from pathlib import Path
from typing import Any

import exchange_calendars
import numpy as np
from numpy.typing import NDArray
from pandas import DatetimeIndex, Timestamp

SCAN = Path(__file__).resolve().parents[1] / "src/scan"
SOURCE = f"# Written by scripts/exchange_tables.py, from exchange_calendars {exchange_calendars.__version__}."  # noqa: E501
HOURS = f"""{SOURCE}
# A line has an exchange's code and aliases; its zone; whether it ever trades on Sundays; its usual
# close; each change to that; and each special close. A close is in minutes after local midnight,
# and comes after the days since the one listed before it, or since 1970.
"""
HOLIDAYS = f"""{SOURCE}
# A line has an exchange's code; its earliest and latest usual close, in minutes after 00:00 UTC;
# the first and last day covered, in days since 1970; and the days from each holiday to the next.
"""
# No two of these keep the same holidays and hours, and none trades on Sundays.
KNOWN_BY_HOLIDAYS = """
XNYS XTSE XMEX BVMF XBUE XSGO XLON XETR XPAR XMAD XMIL XSWX XWBO XDUB XSTO XCSE XHEL XOSL XICE XWAR
XPRA XBUD ASEX XIST XMOS XJSE XBOM XKAR XBKK XKLS XSES XIDX XPHS XHKG XSHG XTAI XKRX XTKS XASX XNZE
"""
DAYS = np.arange("1900", "2061", dtype="datetime64[D]")


def falls_on(when: Any) -> NDArray[np.bool_]:
    """Which of `DAYS` a rule covers. It is a calendar of holidays, or a list of days."""
    if hasattr(when, "holidays"):
        when = when.holidays(Timestamp(DAYS[0]), Timestamp(DAYS[-1]))
    return np.isin(DAYS, np.array([str(day)[:10] for day in when], DAYS.dtype))


def minutes(time: dt.time) -> int:
    return time.hour * 60 + time.minute


def closes(calendar: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The usual and the actual close on each of `DAYS`, in minutes after local midnight."""
    usual = np.zeros(len(DAYS), np.int64)
    for since, time in calendar.close_times:
        first = 0 if since is None else DAYS.searchsorted(np.datetime64(since.date()))
        usual[first:] = minutes(time) + 1440 * calendar.close_offset
    actual = usual.copy()
    # Only Seoul has these: it closes late on the day of the university entrance exam.
    delays = (getattr(calendar, f"special_offsets{kind}", ()) for kind in ("", "_adhoc"))
    for *_, delay, when in chain(*delays):
        if delay is not None:
            actual[falls_on(when)] += delay // dt.timedelta(minutes=1)
    # Where two rules meet, the calendar keeps the first, and one-off closes come first.
    for time, when in reversed([*calendar.special_closes_adhoc, *calendar.special_closes]):
        actual[falls_on(when)] = minutes(time)
    return usual, actual


def hours_line(calendar: Any) -> str:
    def listed(times: NDArray[np.int64], is_listed: NDArray[np.bool_]) -> str:
        gaps = np.diff(DAYS[is_listed].view(np.int64), prepend=0)
        return " ".join(map(str, np.column_stack([gaps, times[is_listed]]).flat))

    usual, actual = closes(calendar)
    names = [calendar.name, *exchange_calendars.names_to_aliases()[calendar.name]]
    weeks = [calendar.weekmask, *(week for *_, week in getattr(calendar, "special_weekmasks", ()))]
    has_sundays = int(any(week[6] == "1" for week in weeks))
    changes = listed(usual, np.diff(usual, prepend=usual[0]) != 0)
    fields = " ".join(names), calendar.tz, has_sundays, usual[0], changes
    return ";".join(map(str, [*fields, listed(actual, actual != usual)]))


def holidays_line(calendar: Any) -> str:
    first, last = Timestamp("1953" if calendar.name == "XNYS" else "1995"), Timestamp("2040-12-31")
    first, last = max(first, calendar.bound_min() or first), min(last, calendar.bound_max() or last)
    is_covered = (np.datetime64(first.date()) <= DAYS) & (np.datetime64(last.date()) > DAYS)
    is_shut = falls_on(calendar.regular_holidays or []) | falls_on(calendar.adhoc_holidays)
    is_weekday = is_covered & np.is_busday(DAYS)
    holidays = DAYS[is_weekday & is_shut].view(np.int64)
    is_session = is_weekday & ~is_shut & (np.datetime64("2000") <= DAYS)
    local = DatetimeIndex(DAYS[is_session] + closes(calendar)[1][is_session].astype("m8[m]"))
    in_utc = local.tz_localize(calendar.tz).tz_convert(None).to_numpy("datetime64[m]")
    times = np.quantile((in_utc - DAYS[is_session]).view(np.int64), [0.03, 0.99], method="nearest")
    span = DAYS[is_covered][[0, -1]].view(np.int64)
    return " ".join(map(str, [calendar.name, *times, *span, *np.diff(holidays, prepend=span[0])]))


if __name__ == "__main__":
    codes = exchange_calendars.get_calendar_names(include_aliases=False)
    calendars = {code: exchange_calendars.get_calendar(code) for code in codes}
    for path, header, lines in [
        ("clocks/hours.txt", HOURS, map(hours_line, calendars.values())),
        (
            "align/exchanges.txt",
            HOLIDAYS,
            (holidays_line(calendars[code]) for code in KNOWN_BY_HOLIDAYS.split()),
        ),
    ]:
        (SCAN / path).write_text(header + "\n".join(lines) + "\n", encoding="utf-8")
