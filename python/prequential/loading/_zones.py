"""Wall-clock times as instants."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ._table import quoted

Times = NDArray[np.int64]

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR


def weekday(days: Times) -> Times:
    """Of days since 1970, with Monday as 0."""
    return (days + 3) % 7


def newest_first(times: Times, codes: NDArray[Any] | None) -> bool:
    """Whether most steps from row to row go back in time."""
    steps = np.diff(times[:100_000])
    if codes is not None and 2 * (within := np.diff(codes[:100_000]) == 0).sum() > len(steps):
        steps = steps[within]
    return bool((steps < 0).sum() > (steps > 0).sum())


def as_series(micros: Times, zone: str | None = None) -> pl.Series:
    return pl.Series(micros).cast(pl.Datetime("us", zone))


def check_zone(zone: str) -> None:
    try:
        pl.Series([0]).cast(pl.Datetime).dt.replace_time_zone(str(zone) or "?")
    except pl.exceptions.PolarsError:
        raise InputError(
            f'there is no zone {quoted(zone)}; name one such as "Europe/London"'
        ) from None


def in_zone(local: Times, codes: NDArray[Any] | None, zone: str) -> Times:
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
    twice = np.flatnonzero(instants != later)
    if newest_first(local, codes):
        twice = twice[::-1]
    seen: dict[tuple[int, int], tuple[int, bool]] = {}
    for row in twice:
        night = (0 if codes is None else int(codes[row]), int(local[row] // DAY))
        last, turned = seen.get(night, (int(local[row]) - 1, False))
        # Hourly bars show the second pass only as the same whole hour again.
        turned = turned or local[row] < last or (local[row] == last and last % HOUR == 0)
        seen[night] = int(local[row]), turned
        if turned:
            instants[row] = later[row]
    return instants
