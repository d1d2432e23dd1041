"""Wall-clock times as instants."""

from __future__ import annotations

import datetime as dt
import re
import zoneinfo
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl

from .._spelling import option
from ..errors import InputError
from ._table import Rows, Times, quoted

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR


def weekday(days: Times) -> Times:
    """Of days since 1970, with Monday as 0."""
    return (days + 3) % 7


def newest_first(times: Times) -> bool:
    """Whether most steps from row to row of a series go back in time."""
    steps = np.diff(times[:100_000])
    return bool(np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0))


def as_series(micros: Times, zone: str | None = None) -> pl.Series:
    return pl.Series(micros).cast(pl.Datetime("us", zone))


def check_zone(zone: str) -> None:
    try:
        pl.Series([0]).cast(pl.Datetime).dt.replace_time_zone(str(zone) or "?")
    except pl.exceptions.PolarsError:
        raise InputError(
            f'there is no zone {quoted(zone)}; name one such as "Europe/London"'
        ) from None


@cache
def _abbreviations() -> dict[str, int]:
    """The offset of each abbreviation that has only one in the tz database. CST has several."""
    found: dict[str, set[float]] = {}
    for zone in map(zoneinfo.ZoneInfo, zoneinfo.available_timezones()):
        for day in (dt.datetime(2024, 1, 15), dt.datetime(2024, 7, 15)):
            ahead = zone.utcoffset(day) or dt.timedelta()
            found.setdefault(zone.tzname(day) or "", set()).add(ahead.total_seconds())
    certain = {name: int(min(ahead)) * SECOND for name, ahead in found.items() if len(ahead) == 1}
    # In price files, these mean neither Manila nor Havana.
    hours = {"PST": -8, "CDT": -5, "SGT": 8, "MEZ": 1, "MESZ": 2}
    return certain | {name: ahead * HOUR for name, ahead in hours.items()}


def offset_of(zone: str) -> int:
    """How far a zone such as "CET" or "GMT+03:00" is ahead of UTC."""
    found = re.fullmatch(r"(?:Z$|UTC|GMT|([A-Z]*))\s?(?:([-+])(\d\d?):?(\d\d)?)?", zone.upper())
    if not found or (found[1] and found[1] not in _abbreviations()):
        raise InputError(
            f"the time zone {quoted(zone)} is unknown or has several meanings; write an offset "
            f"such as -06:00, or remove it and pass {option('zone', 'America/Chicago')} or the like"
        )
    if not found[2]:
        return _abbreviations()[found[1]] if found[1] else 0
    return int(found[2] + "1") * (int(found[3]) * 60 + int(found[4] or 0)) * 60 * SECOND


def in_zone(local: Times, owners: list[Rows], zone: str) -> Times:
    """Wall-clock times as instants. In the hour that repeats, row order tells which pass it is."""
    wall = as_series(local)
    early, late = (
        wall.dt.replace_time_zone(zone, ambiguous=which, non_existent="null").to_physical()
        for which in ("earliest", "latest")
    )
    if early.null_count():
        raise InputError(
            f"the time {wall.filter(early.is_null())[0]} does not exist in {zone}, where the "
            "clocks went forward; pass the zone that the file was written in"
        )
    instants, later = early.to_numpy().copy(), late.to_numpy()
    is_twice = instants != later
    for rows in owners if is_twice.any() else ():
        own, turned = local[rows], np.zeros_like(is_twice[rows])
        for a, b in pairwise(np.flatnonzero(is_twice[rows])[:: -1 if newest_first(own) else 1]):
            # Hourly bars show the second pass only as the same whole hour again.
            is_back = own[b] < own[a] or (own[b] == own[a] and own[a] % HOUR == 0)
            turned[b] = own[a] // DAY == own[b] // DAY and (turned[a] or is_back)
        instants[rows] = np.where(turned, later[rows], instants[rows])
    return instants
