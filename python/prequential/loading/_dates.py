"""Calendar dates in any spelling, with the order of day and month decided by the whole column."""

from __future__ import annotations

import datetime as dt
import re
import unicodedata
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ._table import AmbiguousDates, quoted
from ._words import letters, months

ORDERS = ("dmy", "mdy", "ymd")
ORDER_NOTES = {
    "dmy": "Dates were read day first.",
    "mdy": "Dates were read month first.",
    "ymd": "Dates with two-digit years were read year first.",
}
MONTH_NOTE = "Months, quarters and years are dated by their last day."

NO_DAY = np.iinfo(np.int64).min
_EPOCH = dt.date(1970, 1, 1).toordinal()
_NEXT_YEAR = dt.date.today().year + 1
_TOKEN = re.compile(r"[0-9]+|[^\W\d_]+")
_FILLER = re.compile(
    r"(mon|tues?|wed(nes)?|thur?s?|fri|sat(ur)?|sun)(day)?|mo|di|mi|do|fr|sa|so"
    r"|(mon|diens|donners|frei|sams|sonn)tag|mittwoch|st|nd|rd|th|de|of|t|m|[^\x00-\x7f]"
)

# The day under each of ORDERS, then 1 if the text names a whole month or quarter.
Readings = tuple[int, int, int, int]
_UNREADABLE = (NO_DAY, NO_DAY, NO_DAY, 0)


def _day(year: str, month: str | int, day: str | None) -> int:
    """Days since 1970; with no `day`, those of the month's last day."""
    if len(year) not in (2, 4) or len(day or "") > 2 or len(str(month)) > 2:
        return NO_DAY
    y, m = int(year), int(month)
    if len(year) == 2:
        y += 2000 if 2000 + y <= _NEXT_YEAR else 1900
    if not (1600 <= y <= 2400 and 1 <= m <= 12):
        return NO_DAY
    if day is None:
        return dt.date(y + m // 12, m % 12 + 1, 1).toordinal() - 1 - _EPOCH
    try:
        return dt.date(y, m, int(day)).toordinal() - _EPOCH
    except ValueError:
        return NO_DAY


def _certain(year: str, month: str | int, day: str | None = None) -> Readings:
    found = _day(year, month, day)
    return found, found, found, int(day is None and found != NO_DAY)


@lru_cache(maxsize=1 << 16)
def readings(text: str) -> Readings:
    """Every way to read one date."""
    if len(text) > 48:
        return _UNREADABLE
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text))
    numbers = [token for token in tokens if token.isdigit() and token.isascii()]
    words = [letters(token) for token in tokens if not token.isdigit()]
    match [word for word in words if not _FILLER.fullmatch(word)], numbers:
        case [], [a, b, c] if len(a) == 4:
            return _certain(a, b, c)
        case [], [a, b, c]:
            return _day(c, b, a), _day(c, a, b), _day(a, b, c), 0
        case [], [a, b] if 4 in (len(a), len(b)):
            return _certain(a, b) if len(a) == 4 else _certain(b, a)
        case [], [a] if len(a) == 8:
            if (year_first := _certain(a[:4], a[4:6], a[6:]))[0] != NO_DAY:
                return year_first
            return _day(a[4:], a[2:4], a[:2]), _day(a[4:], a[:2], a[2:4]), NO_DAY, 0
        case [], [a] if len(a) == 6:
            return _day(a[4:], a[2:4], a[:2]), _day(a[4:], a[:2], a[2:4]), _day(*_pairs(a)), 0
        case ["q"], [a, b]:
            year, quarter = (a, b) if len(a) > 1 else (b, a)
            return _certain(year, 3 * int(quarter))
        case [word], [a] if word in months():
            return _certain(a, months()[word])
        case [word], [a, b] if word in months():
            year, day = (a, b) if len(a) == 4 else (b, a)
            last, first = _day(year, months()[word], day), _day(a, months()[word], b)
            return last, last, first if tokens[0] == a and len(b) == 2 else last, 0
    return _UNREADABLE


def _pairs(digits: str) -> tuple[str, str, str]:
    return digits[:2], digits[2:4], digits[4:]


def is_date(text: str) -> bool:
    return max(readings(text)[:3]) != NO_DAY


def read_dates(texts: list[str], order: str | None) -> tuple[NDArray[np.int64], list[str]]:
    """The days of a column's distinct `texts`, NO_DAY where unreadable, and notes on the choice."""
    table = np.array([readings(text) for text in texts], dtype=np.int64).reshape(-1, 4)
    notes = [MONTH_NOTE] if table[:, 3].any() else []
    days = {name: table[:, place] for place, name in enumerate(ORDERS)}
    if (table[:, :3] == table[:, :1]).all():
        return days["ymd"], notes
    order = order or _choose_order(texts, days)
    return days[order], [*notes, ORDER_NOTES[order]]


def _choose_order(texts: list[str], days: dict[str, NDArray[np.int64]]) -> str:
    valid = {order: found != NO_DAY for order, found in days.items()}
    readable = np.logical_or.reduce(list(valid.values()))
    fitting = [order for order in ORDERS if valid[order][readable].all()]
    if not fitting:
        best = max(ORDERS, key=lambda order: valid[order].sum())
        odd = texts[int(np.argmax(readable & ~valid[best]))]
        raise InputError(
            f"the dates mix orders: most are {best}, but {quoted(odd)} cannot be; "
            "export the file again with one date format"
        )
    days = {order: days[order][readable] for order in fitting}
    steps = {order: np.diff(days[order]) for order in fitting}
    in_order = [o for o in fitting if (steps[o] >= 0).all() or (steps[o] <= 0).all()]
    fitting = in_order or fitting
    if "ymd" in fitting and len(fitting) > 1:
        # Taking the day for the year spreads a few weeks over decades.
        spans = {order: np.ptp(days[order]) for order in fitting}
        if spans.pop("ymd") < min(spans.values()):
            return "ymd"
        fitting.remove("ymd")
    differs = days[fitting[0]] != days[fitting[-1]]
    if not differs.any():
        return fitting[0]
    example = texts[np.flatnonzero(readable)[np.argmax(differs)]]
    if example.count(".") >= 2:  # No country writes the month first with dots.
        return "dmy"
    raise AmbiguousDates(
        f"ambiguous dates: {quoted(example)} could be day first or month first, and the whole "
        'column fits both; pass date_order="dmy" or date_order="mdy"'
    )
