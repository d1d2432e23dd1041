"""Whether stamps are daily bars or intraday times, and which date or instant each one is."""

from __future__ import annotations

import numpy as np

from ._choices import Choice, Chose
from ._stamps import Stamps
from ._table import Axis, Rows, Times, Values
from ._zones import DAY, HOUR, as_series, in_zone, weekday

_FEWEST_DAYS = 5


def settle_axis(
    stamps: Stamps, owners: list[Rows], zone: str | None, *, is_snapshot: bool = False
) -> tuple[Axis, Times, list[Choice]]:
    """The kind of axis, each row's place on it, and the choices made.

    `owners` holds the rows of each series.
    """
    local, offsets = stamps.local, stamps.offsets
    if stamps.axis:
        return stamps.axis, local, []
    zone = None if zone == "local" else zone
    if not (is_snapshot or (local[:100] % DAY).any() or (local % DAY).any()):
        is_zoned = offsets is not None and offsets.any()
        return "date", local // DAY, [Choice(Chose.LOCAL_DATES)] if is_zoned else []
    if offsets is not None and zone is not None and not is_snapshot:
        instants = local - offsets
        wall = as_series(instants, "UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)
        local = wall.to_physical().to_numpy()
        offsets = local - instants
    if (daily := _daily_dates(local, offsets, owners, trust=zone is not None)) is not None:
        moved = Chose.LOCAL_DATES if np.array_equal(daily, local // DAY) else Chose.EVE
        if is_snapshot:
            daily, moved = (local - HOUR) // DAY, Chose.SNAPSHOTS
        last = daily == daily.max()
        is_live = any(len(np.unique(local[rows][last[rows]])) > 1 for rows in owners)
        return "date", daily, list(map(Choice, (moved, Chose.UNFINISHED) if is_live else (moved,)))
    if offsets is not None:
        return "utc", local - offsets if offsets.any() else local, []
    if zone is not None:
        return "utc", in_zone(local, owners, zone), [Choice(Chose.ZONE, zone)]
    return "naive", local, []


def daily_columns(stamps: Stamps, values: Values, zone: str | None) -> tuple[Times, Values] | None:
    """A wide table on dates, if it joins daily bars that each market stamps at its own midnight."""
    if len(stamps.local) > 2 * len(values) * (np.ptp(stamps.local) // DAY + 2):
        return None
    columns, has_midnight = [], False
    for present in ~np.isnan(values):
        days = np.empty(0, dtype=np.int64)
        if present.any():
            axis, days, choices = settle_axis(stamps.part(present), [slice(None)], zone)
            if axis != "date" or len(np.unique(days)) < len(days):
                return None
            has_midnight |= Choice(Chose.EVE) in choices
        columns.append((present, days))
    dates = np.unique(np.concatenate([days for _, days in columns]))
    # With no sign of a midnight, they may be the closing times themselves.
    if not has_midnight or len(dates) < _FEWEST_DAYS:
        return None
    table = np.full((len(values), len(dates)), np.nan)
    for place, (present, days) in enumerate(columns):
        table[place, np.searchsorted(dates, days)] = values[place, present]
    return dates, table


def stamped_closes(stamps: Stamps, days: Times) -> Times | None:
    """When on its date each daily bar is stamped, in UTC, unless the stamps are only midnights."""
    if stamps.offsets is None or not np.array_equal(stamps.local // DAY, days):
        return None
    return stamps.local - stamps.offsets - days * DAY if (stamps.local % DAY).all() else None


def _daily_dates(
    local: Times, offsets: Times | None, owners: list[Rows], *, trust: bool
) -> Times | None:
    """The trading dates, if each series has one stamp a day, at a few fixed times of day."""
    if not 2 * len(owners) <= len(local) <= 2 * len(owners) * (np.ptp(local) // DAY + 2):
        return None
    days = local // DAY
    for rows in owners:
        own = local[rows]
        zoned = offsets[rows] if offsets is not None and not trust else None
        days[rows] = _trading_dates(own, zoned, trust=trust)
        gaps = np.diff(np.unique(own))
        # An early close, or a last price from during trading, may come sooner than a day later.
        soon = (gaps[: -1 if len(gaps) >= _FEWEST_DAYS else None] < 20 * HOUR).sum()
        if soon > len(gaps) // 20 or len(np.unique(days[rows])) < len(gaps):
            return None
        if len(np.unique(own % DAY // (HOUR // 4))) > max(3, len(own) // 5):
            return None
    return days


def _trading_dates(local: Times, offsets: Times | None, *, trust: bool) -> Times:
    """Undoes a conversion of local midnight to another zone, where the stamps show one."""
    days, clock = np.divmod(local, DAY)
    # Midnight in a zone whose clocks change in other weeks is at times 23:00 of the day before.
    for times in (local, local if offsets is None else local - offsets):
        if (times % DAY == 0).any() and np.isin(times % DAY, (0, 23 * HOUR)).mean() > 0.9:
            return (times + HOUR) // DAY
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
