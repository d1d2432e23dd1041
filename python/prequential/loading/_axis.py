"""Whether stamps are daily bars or intraday times, and which date or instant each one is."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._stamps import Stamps
from ._zones import DAY, HOUR, Times, as_series, in_zone, weekday

_FEWEST_DAYS = 5
_LOCAL_NOTE = "Daily bars keep their local dates."
_EVE_NOTE = "Daily bars stamped on the evening before were moved to their trading dates."


def settle_axis(
    stamps: Stamps, codes: NDArray[Any] | None, zone: str | None
) -> tuple[str, Times, list[str]]:
    """The kind of axis, as in `Block`, each row's place on it, and notes on the choice."""
    local, offsets = stamps.local, stamps.offsets
    if stamps.counts:
        return "step", local, []
    zone = None if zone == "local" else zone
    if not (local[:100] % DAY).any() and not (local % DAY).any():
        return "date", local // DAY, [_LOCAL_NOTE] if offsets is not None and offsets.any() else []
    if offsets is not None and zone is not None:
        instants = local - offsets
        wall = as_series(instants, "UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)
        local = wall.to_physical().to_numpy()
        offsets = local - instants
    if (daily := _daily_dates(local, offsets, codes, trust=zone is not None)) is not None:
        return "date", daily, [_LOCAL_NOTE if np.array_equal(daily, local // DAY) else _EVE_NOTE]
    if offsets is not None:
        return "utc", local - offsets if offsets.any() else local, []
    if zone is not None:
        return "utc", in_zone(local, codes, zone), [f"Times with no zone were read in {zone}."]
    return "naive", local, []


def daily_columns(
    stamps: Stamps, values: NDArray[np.float64], zone: str | None
) -> tuple[Times, NDArray[np.float64], list[str]] | None:
    """A wide table on dates, if it joins daily bars that each market stamps at its own midnight."""
    if len(stamps.local) > 2 * len(values) * (np.ptp(stamps.local) // DAY + 2):
        return None
    columns, notes = [], []
    for present in ~np.isnan(values):
        days = np.empty(0, dtype=np.int64)
        if present.any():
            offsets = None if stamps.offsets is None else stamps.offsets[present]
            axis, days, more = settle_axis(Stamps(stamps.local[present], offsets), None, zone)
            if axis != "date" or len(np.unique(days)) < len(days):
                return None
            notes += more
        columns.append((present, days))
    if _EVE_NOTE not in notes:
        return None  # With no sign of a midnight, they may be the closing times themselves.
    dates = np.unique(np.concatenate([days for _, days in columns]))
    table = np.full((len(values), len(dates)), np.nan)
    for place, (present, days) in enumerate(columns):
        table[place, np.searchsorted(dates, days)] = values[place, present]
    return (dates, table, list(dict.fromkeys(notes))) if len(dates) >= _FEWEST_DAYS else None


def stamped_closes(stamps: Stamps, days: Times) -> Times | None:
    """When on its date each daily bar is stamped, in UTC, unless the stamps are only midnights."""
    if stamps.offsets is None or not np.array_equal(stamps.local // DAY, days):
        return None
    return stamps.local - stamps.offsets - days * DAY if (stamps.local % DAY).all() else None


def rows_by_series(codes: NDArray[Any] | None, length: int) -> list[NDArray[np.intp]]:
    if codes is None:
        return [np.arange(length)]
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _daily_dates(
    local: Times, offsets: Times | None, codes: NDArray[Any] | None, *, trust: bool
) -> Times | None:
    """The trading dates, if each series has one stamp a day, at a few fixed times of day."""
    series = 1 if codes is None else int(codes.max()) + 1
    if not 2 * series <= len(local) <= 2 * series * (np.ptp(local) // DAY + 2):
        return None
    days = np.empty_like(local)
    for rows in rows_by_series(codes, len(local)):
        own = local[rows]
        gaps = np.diff(np.unique(own))
        # An early close or a last, unfinished bar may come sooner than a day after the one before.
        if (gaps < 20 * HOUR).sum() > len(gaps) // 20 or len(np.unique(own // DAY)) < len(gaps):
            return None
        if len(np.unique(own % DAY // (HOUR // 4))) > max(3, len(own) // 5):
            return None
        zoned = offsets is not None and not trust
        own_offsets = offsets[rows] if zoned and offsets is not None else None
        days[rows] = _trading_dates(own, own_offsets, trust=trust)
    return days


def _trading_dates(local: Times, offsets: Times | None, *, trust: bool) -> Times:
    """Undoes a conversion of local midnight to another zone, where the stamps show one."""
    days, clock = np.divmod(local, DAY)
    instants = local if offsets is None else local - offsets
    utc_clock = instants % DAY
    if (utc_clock == 0).any() and np.isin(utc_clock, (0, 23 * HOUR)).all():
        return (instants + HOUR) // DAY
    if trust:
        return days
    # In UTC, midnight east of Greenwich falls on a whole hour of the day before, or at 18:30.
    # Noon is also when Riyadh closes, but only Auckland moves to 11:00 in its summer.
    earliest = 15 if offsets is None else 18 if offsets.any() else 11
    is_midnight = (clock >= earliest * HOUR) & ((clock % HOUR == 0) | (clock == 37 * HOUR // 2))
    if is_midnight.mean() < 0.9 or (clock == 12 * HOUR).all():
        return days
    weekends = [int((weekday(dates) >= 5).sum()) for dates in (days, days + 1)]
    return days + is_midnight if weekends[1] < 0.6 * weekends[0] else days
