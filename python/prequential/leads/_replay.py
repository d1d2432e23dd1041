"""The walk forward over a scan's own input, which tells the report whether the leads held."""

from __future__ import annotations

from enum import Enum
from typing import TypeAlias

from .._core.scan import Scan
from ._forecasts import Forecasts, History
from ._ticks import Ticks

# Past either, a walk takes more than a few seconds. Ticks count as a full table, which it needs.
MOST_PAIRS, MOST_CELLS = 1_000_000, 5_000_000
# These change how pairs are tested but not what a step is, so a walk can do without them.
LEFT_OUT: dict[str, object] = {"given": [], "every": None, "estimator": None}


class Obstacle(Enum):
    """Why a scan has no walk."""

    KIND = "forecasts are made for prices and returns, not for symbols or measurements"
    CHANNEL = "forecasts are of direction, and this scan is of the size of moves"
    SIGNALS = "forecasts take no signals"
    HORIZON = "forecasts look one row ahead, and this scan has a longer horizon"
    SIZE = "the data are too large to replay for a report. walk_forward replays them on request"
    CHANGED = "the data have been changed since they were scanned"


Replayable: TypeAlias = History | Obstacle


def prepare(history: History) -> tuple[Scan, list[str | None]]:
    """The series as the core scans them, and a description of each one's clock."""
    source, settings, closes, threads = history
    times, clocks = source.times(closes)
    if isinstance(source.values, Ticks):
        return Scan.of_ticks(source.values.series, settings, threads), clocks
    return Scan.prepare(source.values, times, settings, threads), clocks


def replayable(history: History, core: Scan) -> Replayable:
    """`history` itself if it can be walked, so that a result holds on to no input in vain."""
    source, settings = history.source, history.settings
    if core.kind in ("symbols", "measurements"):
        return Obstacle.KIND
    if settings["channel"] != "direction":
        return Obstacle.CHANNEL
    if settings["signals"]:
        return Obstacle.SIGNALS
    if settings["horizon"] > 1:
        return Obstacle.HORIZON
    sources, targets = (len(settings[end] or source.names) for end in ("sources", "targets"))
    if sources * targets > MOST_PAIRS or len(source.values) * len(source.names) > MOST_CELLS:
        return Obstacle.SIZE
    return history


def replay(history: Replayable, core: Scan) -> Forecasts | Obstacle:
    """The walk over what `core` scanned. Like any walk, it may raise `InputError`."""
    if isinstance(history, Obstacle):
        return history
    # The input is not copied, so its owner may have written to it since.
    if prepare(history)[0].__getnewargs__() != core.__getnewargs__():
        return Obstacle.CHANGED
    return Forecasts(history._replace(settings=history.settings | LEFT_OUT), 0.0)
