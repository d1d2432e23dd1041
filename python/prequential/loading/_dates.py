"""Calendar dates in any spelling, with the order of day and month decided by the whole column."""

from __future__ import annotations

import datetime as dt
import re
import unicodedata
from calendar import monthrange
from functools import cache, lru_cache
from itertools import chain

import numpy as np

from .._spelling import option
from ..errors import InputError
from ._choices import Choice, Chose
from ._table import AmbiguousDates, Times, quoted
from ._words import letters

ORDERS = {"dmy": Chose.DAY_FIRST, "mdy": Chose.MONTH_FIRST, "ymd": Chose.YEAR_FIRST}
NO_DAY = np.iinfo(np.int64).min

_EPOCH = dt.date(1970, 1, 1).toordinal()
_NEXT_YEAR = dt.date.today().year + 1
_CENTURY = 36_525
_FULL_YEAR = re.compile(r"(?<!\d)(\d{4}|\d{8})(?!\d)")
# Where two languages spell different months alike, the earlier wins.
_LANGUAGES = "en de de_AT fr es pt it nl sv da nb fi pl cs hu ro tr ru uk el id ms th he ar hi"
_TOKEN = re.compile(r"[0-9]+|[^\W\d_]+")
_FILLER = re.compile(
    r"(mon|tues?|wed(nes)?|thur?s?|fri|sat(ur)?|sun)(day)?|mo|di|mi|do|fr|sa|so"
    r"|(mon|diens|donners|frei|sams|sonn)tag|mittwoch|st|nd|rd|th|de|of|t|m|[^\x00-\x7f]"
)

# The day under each of ORDERS, then the number of months if the text names whole ones.
Readings = tuple[int, int, int, int]
_UNREADABLE = (NO_DAY, NO_DAY, NO_DAY, 0)


@cache
def _months(languages: str) -> dict[str, int]:
    """Month names in CLDR, and every start of three letters or more that fits only one month."""
    from babel import Locale

    whole: dict[str, int] = {"maerz": 3, "mrz": 3}
    starts: dict[str, set[int]] = {}
    for language in languages.split():
        for widths in Locale(*language.split("_")).months.values():
            for month, name in (*widths["wide"].items(), *widths["abbreviated"].items()):
                whole.setdefault(word := letters(name), month)
                for end in range(3, len(word)):
                    starts.setdefault(word[:end], set()).add(month)
    return {word: min(found) for word, found in starts.items() if len(found) == 1} | whole


def _month(word: str) -> int | None:
    return _months("en").get(word) or _months(_LANGUAGES).get(word) if len(word) > 2 else None


def _day(year: str, month: str | int, day: str | None) -> int:
    """Days since 1970; with no `day`, those of the month's last day."""
    if len(year) not in (2, 3, 4) or len(day or "") > 2 or len(str(month)) > 2:
        return NO_DAY
    y, m = int(year), int(month)
    if len(year) == 2:
        y += 2000 if 2000 + y <= _NEXT_YEAR else 1900
    elif 100 <= y <= _NEXT_YEAR - 1911:  # Taiwan counts from 1911, and Thailand from 543 BC.
        y += 1911
    elif 2500 <= y <= _NEXT_YEAR + 543:
        y -= 543
    if not (1600 <= y <= 2400 and 1 <= m <= 12):
        return NO_DAY
    try:
        return dt.date(y, m, int(day or monthrange(y, m)[1])).toordinal() - _EPOCH
    except ValueError:
        return NO_DAY


def _certain(year: str, month: str | int, day: str | None = None, months: int = 1) -> Readings:
    found = _day(year, month, day)
    return found, found, found, months * (day is None and found != NO_DAY)


@lru_cache(maxsize=1 << 16)
def readings(text: str) -> Readings:
    """Every way to read one date."""
    if len(text) > 48:
        return _UNREADABLE
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text))
    numbers = [token for token in tokens if token.isdigit() and token.isascii()]
    words = [letters(token) for token in tokens if not token.isdigit()]
    match [word for word in words if not _FILLER.fullmatch(word)], numbers:
        case [], [a, b, c] if len(a) > 2:
            return _certain(a, b, c)
        case [], [a, b, c] if len(c) != 3:
            return _day(c, b, a), _day(c, a, b), _day(a, b, c), 0
        case [], [a, b] if 4 in (len(a), len(b)):
            return _certain(a, b) if len(a) == 4 else _certain(b, a)
        case [], [a] if len(a) == 8:
            if (year_first := _certain(a[:4], a[4:6], a[6:]))[0] != NO_DAY:
                return year_first
            return _day(a[4:], a[2:4], a[:2]), _day(a[4:], a[:2], a[2:4]), NO_DAY, 0
        case [], [a] if len(a) == 6:
            return readings(f"{a[:2]}-{a[2:4]}-{a[4:]}")
        case ["q"], [a, b]:
            year, quarter = (a, b) if len(a) > 1 else (b, a)
            return _certain(year, 3 * int(quarter), months=3)
        case [word], [a] if len(a) != 3 and (month := _month(word)):
            return _certain(a, month)
        case [word], [a, b] if 3 not in (len(a), len(b)) and (month := _month(word)):
            year, day = (a, b) if len(a) == 4 else (b, a)
            last, first = _day(year, month, day), _day(a, month, b)
            return last, last, first if tokens[0] == a and len(b) == 2 else last, 0
    return _UNREADABLE


def is_date(text: str) -> bool:
    return max(readings(text)[:3]) != NO_DAY


def read_dates(texts: list[str], order: str | None) -> tuple[Times, list[Choice]]:
    """The days of a column's distinct `texts`. NO_DAY is unreadable, or of another frequency."""
    if re.search(r"\n1\d\d[-/.年]", "\n".join(["", *texts])):  # Taiwan's year 99 is 2010.
        texts = [re.sub(r"^\d\d(?=\D)", lambda y: str(int(y[0]) + 1911), text) for text in texts]
    table = np.fromiter(chain.from_iterable(map(readings, texts)), np.int64).reshape(-1, 4)
    months = table[table[:, :3].max(axis=1) != NO_DAY, 3]
    table[table[:, 3] != (usual := np.bincount(months, minlength=1).argmax())] = _UNREADABLE
    choices = [Choice(Chose.PERIOD_ENDS)] if usual else []
    days = {name: _unbroken(table[:, place], texts) for place, name in enumerate(ORDERS)}
    if (table[:, :3] == table[:, :1]).all():
        return days["ymd"], choices
    order = order or _choose_order(texts, days)
    return days[order], [*choices, Choice(ORDERS[order])]


def _unbroken(days: Times, texts: list[str]) -> Times:
    """Rejoins a history whose first two-digit years, such as 26 for 1926, were put a century late.

    Its dates then reach both ends of the hundred years that two digits stand for.
    """
    known = days[days != NO_DAY]
    if not len(known) or (slack := _CENTURY - np.ptp(known)) > 366:
        return days
    gaps = np.diff(known := np.sort(known))
    if gaps.max() <= slack or any(map(_FULL_YEAR.search, texts)):
        return days
    is_late = days > known[gaps.argmax()]
    months = (late := days[is_late].astype("M8[D]")).astype("M8[M]")
    days = days.copy()
    days[is_late] = (months - np.timedelta64(100, "Y") + (late - months)).view(np.int64)
    return days


def _choose_order(texts: list[str], days: dict[str, Times]) -> str:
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
        f"column fits both; pass {option('date_order', 'dmy')} or {option('date_order', 'mdy')}"
    )
