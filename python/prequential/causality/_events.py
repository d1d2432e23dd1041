"""Directed information between streams of event times."""

from __future__ import annotations

import datetime as dt
import math
from numbers import Real
from typing import Any

import numpy as np

from .._core import causality as _core
from .._overview import Grid, Overview
from .._scalars import thread_count
from ..errors import InputError
from ._episodes import SECOND, episodes
from ._pair import PairResult


class EventInformation(PairResult):
    """What `event_information` found.

    Attributes:
        forward: Bits per second from the source's past to the target.
        reverse: Bits per second from the target's past to the source.
        p_value: For "given its own past, the target fires regardless of the source's last event".
        reverse_p_value: The same with the roles swapped.
        width: The width of a bin, in seconds.
        duration: The seconds for which both streams were watched.
        events: The bins with an event in that time, for the source and the target.
    """

    forward: float
    reverse: float
    # Results pickled by 0.1.0 have no p-values.
    p_value: float = math.nan
    reverse_p_value: float = math.nan
    width: float
    duration: float
    events: tuple[int, int]

    def _overview(self) -> Overview:
        flows = [
            (self.source, self.target, self.forward, self.events[1], self.p_value),
            (self.target, self.source, self.reverse, self.events[0], self.reverse_p_value),
        ]
        rows = [
            (f"{leader}'s past -> {follower}", rate, rate * self.duration / events, events, p)
            for leader, follower, rate, events, p in flows
        ]
        numbers = {"bits/s": ".4g", "bits/event": ".3g", "events": ",", "p": ".3g"}
        title = f"Information between events ({self.duration:,.6g} s in bins of {self.width:.3g} s)"
        return Overview(title, parts=[Grid(["", *numbers], rows, numbers)])


def event_information(
    source_times: Any,
    target_times: Any,
    width: Any = None,
    *,
    given: Any = None,
    segments: Any = None,
    start: Any = None,
    end: Any = None,
    names: tuple[str, str] | None = None,
    threads: int | None = None,
) -> EventInformation:
    """Estimates the bits per second that each stream's past gives about the other's events.

    Times are seconds, datetimes or durations, in any order. The cost follows the number of events,
    however narrow the bins.

    Args:
        source_times: A stream, or several in a list or dict, whose events are pooled.
        target_times: A stream, or a list of them, one for each trial. Each other stream then has
            as many trials.
        width: The width of a bin, in seconds or as a duration: by default 1/500 of the busier
            stream's median gap. Events in one bin are simultaneous, and count once. If the times
            lie on a clock, it is rounded to whole ticks.
        given: A stream, or several, whose last event counts as known, such as a common stimulus.
            Trials that share a clock have their start as one, unless another is given.
        segments: Pairs of a start and an end. Only their events count, and no history spans two.
        start, end: When both streams were watched. By default, where their events overlap.
        names: What to call the two streams. By default, their columns' names.
    """
    watched, others = episodes(source_times, target_times, given, segments, (start, end))
    found = _core.event_information(watched, _width(width), thread_count(threads))
    return EventInformation(source_times, target_times, names, given=others, **found)


def _width(width: Any) -> float | None:
    if isinstance(width, dt.timedelta):
        return width.total_seconds()
    if isinstance(width, np.timedelta64):
        return float(width / SECOND)
    if width is not None and not isinstance(width, Real):
        raise InputError(f"width must be seconds or a duration, not {width!r}")
    return None if width is None else float(width)
