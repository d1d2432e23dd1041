"""Writes the table of holidays that the scan compares dates with, from exchange_calendars.

The crate carries the table, since importing that package takes longer than most scans.
"""

from __future__ import annotations

from pathlib import Path

import exchange_calendars
import numpy as np
from pandas import Timestamp

from prequential.leads._calendars import _calendar_rules, exchange_clock
from prequential.leads._tickers import _MARKETS

TABLE = Path(__file__).resolve().parents[1] / "src/scan/align/exchanges.txt"
# These keep another's holidays and hours, or trade on Sundays.
LEFT_OUT = {"XCBF", "XAMS", "XBRU", "XLIS", "XTAE", "XSAU"}
HEADER = f"""\
# Written by scripts/exchange_holidays.py, from exchange_calendars {exchange_calendars.__version__}.
# A line has an exchange's code; its earliest and latest usual close, in minutes after 00:00 UTC;
# the first and last day covered, in days since 1970; and the days from each holiday to the next.
"""


def line(code: str) -> str:
    _, rules = _calendar_rules(code)
    first, last = Timestamp("1953" if code == "XNYS" else "1995"), Timestamp("2040-12-31")
    first, last = max(first, rules.bound_min() or first), min(last, rules.bound_max() or last)
    regular = rules.regular_holidays.holidays(first, last) if rules.regular_holidays else []
    days = np.arange(first.date(), last.date(), dtype="datetime64[D]")
    listed = np.array([str(day)[:10] for day in (*regular, *rules.adhoc_holidays)], days.dtype)
    is_shut = np.isin(days, listed)
    holidays = days[is_shut & np.is_busday(days)].view(np.int64)
    sessions = days[~is_shut & np.is_busday(days) & (days >= np.datetime64("2000"))]
    minutes = exchange_clock(code, sessions)[0] // 60_000_000 - 1440 * sessions.view(np.int64)
    closes = np.quantile(minutes, [0.03, 0.99], method="nearest")
    span = days[[0, -1]].view(np.int64)
    return " ".join(map(str, [code, *closes, *span, *np.diff(holidays, prepend=span[0])]))


if __name__ == "__main__":
    lines = [line(code) for code in _MARKETS if code not in LEFT_OUT]
    TABLE.write_text(HEADER + "\n".join(lines) + "\n", encoding="utf-8")
