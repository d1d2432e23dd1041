"""When each series' daily price is known: its market's close on that local date."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._text import printable, suggestion
from ..errors import InputError
from ..loading import DAY, StampedCloses
from ._calendars import EXAMPLES, Days, Instants, exchange_clock, to_instants
from ._tickers import close_of

_TIME_AND_ZONE = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?\s*([ap]m\b)?\s*(.*)", re.I | re.ASCII)
_OFFSET = re.compile(r"(?:UTC|GMT|Z)?(?:([-+])(0?\d|1[0-4])(?::?([0-5]\d))?)?", re.I | re.ASCII)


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
