"""Directed information between streams of event times."""

from __future__ import annotations

import datetime as dt
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._arrays import one_series, thread_count
from .._core import causality as _core
from ..errors import InputError
from ._pair import PairResult

_SECOND = np.timedelta64(1, "s")
_KINDS = {"M": "datetimes", "m": "durations"}


class EventInformation(PairResult):
    """What `event_information` found.

    Attributes:
        forward: Bits per second from the source's past to the target.
        reverse: Bits per second from the target's past to the source.
        width: The width of a bin, in seconds.
        duration: The seconds for which both streams were watched.
        events: The bins with an event in that time, for the source and the target.
    """

    forward: float
    reverse: float
    width: float
    duration: float
    events: tuple[int, int]

    def __repr__(self) -> str:
        source, target = self._printable_names()
        flows = [(self.forward, source, target, 1), (self.reverse, target, source, 0)]
        lines = [
            f"Information between events ({self.duration:,.6g} s in bins of {self.width:.3g} s)"
        ]
        for rate, leader, follower, place in flows:
            events = self.events[place]
            lines.append(
                f"{rate:10.4g} bits/s   {leader}'s past -> {follower}"
                f" ({rate * self.duration / events:.3g} bits for each of {events:,} events)"
            )
        return "\n".join(lines)


def event_information(
    source_times: Any,
    target_times: Any,
    width: Any = None,
    *,
    start: Any = None,
    end: Any = None,
    names: tuple[str, str] | None = None,
    threads: int | None = None,
) -> EventInformation:
    """Estimates the bits per second that each stream's past gives about the other's events.

    Times are seconds, datetimes or durations, in any order. The cost follows the number of events,
    however narrow the bins.

    Args:
        width: The width of a bin, in seconds or as a duration: by default 1/500 of the busier
            stream's median gap. Events in one bin are simultaneous, and count once. If the times
            lie on a clock, it is rounded to whole ticks.
        start, end: When both streams were watched. By default, where their events overlap.
        names: What to call the two streams. By default, their columns' names.
    """
    stated = {"source_times": source_times, "target_times": target_times}
    stated |= {name: [time] for name, time in (("start", start), ("end", end)) if time is not None}
    seconds = _seconds({name: _times(values, name) for name, values in stated.items()})
    start, end = (float(seconds[name][0]) if name in seconds else None for name in ("start", "end"))
    streams = seconds["source_times"], seconds["target_times"]
    found = _core.event_information(*streams, _width(width), start, end, thread_count(threads))
    return EventInformation(source_times, target_times, names, **found)


def _times(values: Any, name: str) -> NDArray[Any]:
    """An array of numbers, durations or datetimes, the last in UTC if they have a zone."""
    dtype: Any = getattr(values, "dtype", None)
    try:
        # Without its base type, a pandas column with a zone would arrive as slow objects.
        array = np.asanyarray(values, dtype.base if hasattr(dtype, "tz") else None)
    except ValueError as error:
        raise InputError(f"{name} must be one sequence of times: {error}") from None
    if array.dtype.kind == "O" and array.size and isinstance(array.flat[0], dt.date | dt.timedelta):
        try:
            array = pl.Series(array.tolist()).to_numpy()
        except (TypeError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{name} must hold times of one kind: {error}") from None
    if array.dtype.kind in _KINDS and np.ma.is_masked(array):
        raise InputError(f"{name} has a missing time; drop it")
    return array if array.dtype.kind in _KINDS else one_series(array, name)


def _seconds(times: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Seconds, from an origin close enough that large stamps keep their precision."""
    kinds = {name: _KINDS.get(array.dtype.kind, "numbers") for name, array in times.items()}
    if len(set(kinds.values())) > 1:
        listed = ", ".join(f"{name} has {kind}" for name, kind in kinds.items())
        raise InputError(f"the times must be of one kind, but {listed}")
    first = times["source_times"]
    if kinds["source_times"] == "numbers":
        return times
    if first.size == 0:
        raise InputError("too few events: source_times is empty")
    try:
        return {n: one_series((a - first.flat[0]) / _SECOND, n) for n, a in times.items()}
    except TypeError:
        raise InputError("months and years have no fixed length; pass days or finer") from None


def _width(width: Any) -> float | None:
    if isinstance(width, dt.timedelta):
        return width.total_seconds()
    if isinstance(width, np.timedelta64):
        return float(width / _SECOND)
    if width is not None and not isinstance(width, Real):
        raise InputError(f"width must be seconds or a duration, not {width!r}")
    return None if width is None else float(width)
