"""Daily bars whose dates are a day off their exchange's week."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..loading import Times, weekday

_FEWEST_WEEKS = 5
_MONDAY, _FRIDAY, _SATURDAY, _SUNDAY = 0, 4, 5, 6


def days_off(own: Times, days: Times) -> NDArray[np.int64] | None:
    """What to add to each of `days`, if a Monday-to-Friday market's `own` dates are a day off.

    Local midnight in another zone dates a week from Sunday to Thursday, in some seasons or all.
    """
    for stray, lost, shift, first in ((_SUNDAY, _FRIDAY, 1, _SUNDAY), (_SATURDAY, _MONDAY, -1, 0)):
        # A week starts on the weekday `first`, and the date that a shift loses lies inside it.
        own_weeks, weeks = ((dates + 3 - first) // 7 for dates in (own, days))
        strays, whole = (own_weeks[weekday(own) == day] for day in (stray, lost))
        is_common = len(strays) >= max(_FEWEST_WEEKS, len(own) / 50)
        if is_common and np.isin(strays, whole).mean() < 0.1:
            return np.where(np.isin(weeks, whole), 0, shift)
    return None
