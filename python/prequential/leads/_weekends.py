"""Weekends that were filled in by interpolation."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..loading import Times, weekday

_FEWEST_WEEKS = 20
# Rounding bends an interpolated line a little; a quiet weekend of real trading, far more.
_STRAIGHT = 0.15


def blank_interpolated(days: Times, values: NDArray[np.float64]) -> list[int]:
    """Blanks the weekends of each series that runs straight from Friday to Monday, and lists them.

    Such a Saturday already holds a third of Monday's news, and would seem to lead other series.
    """
    whole_weeks = (weekday(days[:-6]) == 1) & (days[6:] - days[:-6] == 6)
    tuesday_to_monday = np.flatnonzero(whole_weeks)[:, None] + np.arange(7)
    found = []
    for place in range(values.shape[1] if len(tuesday_to_monday) >= _FEWEST_WEEKS else 0):
        weeks = values[tuesday_to_monday, place]
        weeks = weeks[np.isfinite(weeks).all(axis=1)]
        if len(weeks) >= _FEWEST_WEEKS:
            wednesday, *_, saturday, sunday = np.median(np.abs(np.diff(weeks, 2)), axis=0)
            if max(saturday, sunday) < _STRAIGHT * wednesday:
                values[weekday(days) >= 5, place] = np.nan
                found.append(place)
    return found
