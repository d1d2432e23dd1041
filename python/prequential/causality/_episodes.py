"""Event times as the core takes them: seconds, in episodes that share no history."""

from __future__ import annotations

import datetime as dt
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._arrays import one_series
from .._pairs import nesting, several
from ..errors import InputError

SECOND = np.timedelta64(1, "s")
_KINDS = {"M": "datetimes", "m": "durations"}

Times = NDArray[Any]


class Episode(NamedTuple):
    """The source's, the target's and the given times, and when they were watched."""

    streams: list[Times]
    start: float
    end: float


def episodes(
    source: Any, target: Any, given: Any, segments: Any, watched: tuple[Any, Any]
) -> tuple[list[Episode], tuple[str, ...]]:
    """An episode for each trial and segment, and the names of the given streams."""
    in_trials = nesting(target) == 2 and getattr(target, "shape", ())[1:] != (1,)
    others = {} if given is None else several(given, "given", in_trials=in_trials)
    roles = [several(source, "source_times", in_trials=in_trials), {"target_times": target}, others]
    count, clock = len(target) if in_trials else 1, _EventTimes()
    trials: list[list[Times]] = [[] for _ in range(count)]
    for streams in roles:
        for name, stream in streams.items():
            if in_trials and (nesting(stream) != 2 or len(stream) != count):
                raise InputError(f"target_times has {count:,} trials, so {name} must have as many")
        each = [
            [clock.seconds(t, name) for t in _listed(x, in_trials)] for name, x in streams.items()
        ]
        for place, trial in enumerate(trials):
            pooled = [stream[place] for stream in each]
            trial.append(pooled[0] if len(pooled) == 1 else np.concatenate([[], *pooled]))
    start, end = (
        None if time is None else float(clock.seconds([time], name)[0])
        for name, time in zip(("start", "end"), watched, strict=True)
    )
    if segments is not None:
        if start is not None or end is not None:
            raise InputError("pass segments, or start and end, but not both")
        windows = _windows(segments, clock)
        return [part for trial in trials for part in _cut(trial, windows)], tuple(others)
    if in_trials:
        return _of_trials(trials, start, end), tuple(others)
    for name, times in zip(("source_times", "target_times"), trials[0], strict=False):
        if not times.size:
            raise InputError(f"too few events: {name} is empty")
    start = max(times.min() for times in trials[0][:2]) if start is None else start
    end = min(times.max() for times in trials[0][:2]) if end is None else end
    return [Episode(trials[0], float(start), float(end))], tuple(others)


def _listed(stream: Any, in_trials: bool) -> list[Any]:
    return list(stream) if in_trials else [stream]


def _windows(segments: Any, clock: _EventTimes) -> list[tuple[float, float]]:
    try:
        starts, ends = zip(*segments, strict=True)
    except (TypeError, ValueError):
        raise InputError("segments must be pairs of times, a start and an end") from None
    seconds = (clock.seconds(list(times), "segments").tolist() for times in (starts, ends))
    windows = sorted(zip(*seconds, strict=True))
    if any(earlier[1] > later[0] for earlier, later in pairwise(windows)):
        raise InputError("segments must not overlap")
    return windows


def _cut(trial: list[Times], windows: list[tuple[float, float]]) -> list[Episode]:
    ordered = [np.sort(times) for times in trial]
    return [
        Episode([times[slice(*times.searchsorted(window))] for times in ordered], *window)
        for window in windows
    ]


def _of_trials(trials: list[list[Times]], start: float | None, end: float | None) -> list[Episode]:
    """Trials on one running clock each keep their own span, and others share one."""
    events = [np.concatenate(trial[:2]) for trial in trials]
    spans = {i: (float(x.min()), float(x.max())) for i, x in enumerate(events) if x.size}
    if not spans:
        raise InputError("too few events: every trial is empty")
    follow_on = len(spans) > 1 and all(a[1] < b[0] for a, b in pairwise(sorted(spans.values())))
    if follow_on and start is None and end is None:
        return [Episode(trials[i], *span) for i, span in spans.items() if span[0] < span[1]]
    start = min(span[0] for span in spans.values()) if start is None else start
    end = max(span[1] for span in spans.values()) if end is None else end
    # A response to the trial itself would pass for a lead, so its start is a given event.
    onset = np.array([start])
    return [Episode([x, y, known if known.size else onset], start, end) for x, y, known in trials]


class _EventTimes:
    """Turns times of one kind into seconds, from an origin that keeps large stamps precise."""

    def __init__(self) -> None:
        self._first: tuple[str, str, Any] | None = None

    def seconds(self, values: Any, name: str) -> Times:
        times = _times(values, name)
        if not times.size:
            return np.empty(0)
        kind = _KINDS.get(times.dtype.kind, "numbers")
        self._first = self._first or (name, kind, times.flat[0])
        first_name, first_kind, origin = self._first
        if kind != first_kind:
            raise InputError(
                f"the times must be of one kind, but {first_name} has {first_kind}, "
                f"{name} has {kind}"
            )
        try:
            times = times if kind == "numbers" else one_series((times - origin) / SECOND, name)
        except TypeError:
            raise InputError("months and years have no fixed length; pass days or finer") from None
        if name not in ("start", "end") and not np.isfinite(times).all():
            raise InputError(f"{name} has a missing or infinite time; drop it")
        return times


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
