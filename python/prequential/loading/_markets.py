"""What the market of a ticker says about times that name no zone."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .._core.scan import shown_by, zone_of
from .._spelling import option
from ..errors import InputError
from ._choices import Choice, Chose
from ._panel import Observations
from ._table import Block, quoted
from ._zones import DAY, in_zone, weekday


def _markets(series: Iterable[str]) -> dict[str, str]:
    """The close of each stock, index or coin whose name shows one."""
    shown = ((name, *shown_by(name)) for name in series)
    return {name: close for name, kind, close in shown if close and kind in ("exchange", "coin")}


def keep_sundays(block: Block) -> None:
    """Moves back Saudi closes that were taken for Tokyo's midnights in UTC.

    Both are stamped 15:00 from Sunday to Thursday, but Riyadh does not trade on Fridays.
    """
    if Choice(Chose.EVE) not in block.choices:
        return
    markets = _markets(each.name for each in block.series)
    saudi = (each for each in block.series if markets.get(each.name) == "XSAU")
    moved = [each for each in saudi if (weekday(each.times) == 4).any()]
    for each in moved:
        each.times = each.times - 1
    if len(moved) == len(block.series):
        block.choices.remove(Choice(Chose.EVE))


def check_one_zone(series: dict[str, Observations]) -> None:
    """Each in its own local time, the western market would seem to lead."""
    examples = {market: name for name, market in reversed(_markets(series).items())}
    if len(examples) < 2:
        return
    times = next(iter(series.values()))[0]
    noons = np.unique(times[:: len(times) // 50 + 1] // DAY) * DAY + DAY // 2
    by_clock = {
        in_zone(noons, [slice(None)], zone_of(m)).tobytes(): name for m, name in examples.items()
    }
    if len(by_clock) > 1:
        a, b = sorted(by_clock.values())[:2]
        raise InputError(
            f"{quoted(a)} and {quoted(b)} trade in different zones, and their times name none; "
            f"pass {option('zone', 'local')} if each is in its own market's time, or "
            f"{option('zone', 'UTC')} or the like if all are in one"
        )


def in_own_zones(series: dict[str, Observations]) -> dict[str, Observations]:
    markets = _markets(series)
    if unknown := [name for name in series if name not in markets]:
        raise InputError(
            f"the name {quoted(unknown[0])} does not show its market; load it by itself and pass "
            f"{option('zone', 'Europe/London')} or the like"
        )
    zones = {market: zone_of(market) for market in set(markets.values())}
    return {
        name: (in_zone(times, [slice(None)], zones[markets[name]]), values)
        for name, (times, values) in series.items()
    }
