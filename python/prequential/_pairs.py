"""The arguments of a pair measure: sources, a target and given series, perhaps in trials."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from .errors import InputError


def pair_names(names: Any, source: Any = None, target: Any = None) -> tuple[str, str]:
    """Two distinct names: those stated, or else the series' own, or else their roles."""
    if names is None:
        names = _name(source, "source"), _name(target, "target")
    if not isinstance(names, tuple | list) or len(names) != 2:
        raise InputError(f"names must be a pair, the source's and the target's, not {names!r}")
    first, second = map(str, names)
    return (f"{first} (source)", f"{second} (target)") if first == second else (first, second)


def _name(series: Any, role: str) -> str:
    if isinstance(series, Mapping) or hasattr(series, "columns"):
        labels = list(series if isinstance(series, Mapping) else series.columns)
        return " and ".join(labels) if all(isinstance(x, str) for x in labels) else role
    name = getattr(series, "name", None)
    return name if isinstance(name, str) and name else role


def check_aligned(source: Any, target: Any) -> None:
    """Pairing dated series by position would turn a shift of dates into a lead."""
    first, second = getattr(source, "index", None), getattr(target, "index", None)
    dated: list[Any] = [index for index in (first, second) if hasattr(index, "is_month_end")]
    if len(dated) == 2 and not dated[0].equals(dated[1]):
        raise InputError(
            "source and target have different dates; join them with source.align(target), "
            "or pass .to_numpy() to pair them by position"
        )


def check_steps(name: str, found: int, steps: int) -> None:
    if found != steps:
        raise InputError(
            f"{name} has {found:,} steps and the target {steps:,}; align them to the same steps"
        )


def nesting(values: Any) -> int:
    """1 for a series, 2 for a table or a list of series, and so on. Text and tuples are labels."""
    if hasattr(values, "columns"):
        return 2
    if not isinstance(values, list | tuple):
        is_ragged = isinstance(values, np.ndarray) and values.dtype == object and values.ndim == 1
        if not is_ragged:
            return int(getattr(values, "ndim", 1))
    first: Any = values[0] if len(values) else None
    is_series = isinstance(first, list) or (hasattr(first, "__array__") and np.ndim(first) > 0)
    return 1 + nesting(first) if is_series else 1


def several(values: Any, role: str, *, in_trials: bool) -> dict[str, Any]:
    """The series that an argument holds, by name: one, or those of a list, a dict or a table."""
    if isinstance(values, Mapping):
        return {str(name): series for name, series in values.items()}
    if hasattr(values, "columns"):
        return {str(name): values[name] for name in values.columns}
    if nesting(values) != 2 + in_trials:
        return {role: values}
    if getattr(values, "ndim", 1) == 2:
        values = np.asanyarray(values).T
    return {f"{role}[{place}]": series for place, series in enumerate(values)}


class Arrangement:
    """Each series as one line of steps, with the steps at which histories restart.

    Attributes:
        series: The name and the values of each source, then of the target, then of each given one.
        sources: How many of them are sources.
        given: The names of the given series.
        trials: How many trials were laid end to end, or 0.
    """

    def __init__(self, source: Any, target: Any, given: Any, segments: Any) -> None:
        if hasattr(target, "columns") or isinstance(target, Mapping):
            columns = several(target, "target", in_trials=False)
            if len(columns) != 1:
                raise InputError(f"target must be one sequence, not {len(columns)} named ones")
            (target,) = columns.values()
        in_trials = nesting(target) == 2 and getattr(target, "shape", ())[1:] != (1,)
        sources = several(source, "source", in_trials=in_trials)
        if not sources:
            raise InputError("source holds no series")
        if isinstance(given, list | tuple) and all(isinstance(x, tuple | range) for x in given):
            # These are labels only if there is one for each step.
            is_one = hasattr(target, "__len__") and len(given) == len(target)
            given = given if is_one else [list(series) for series in given]
        others = {} if _is_nothing(given) else several(given, "given", in_trials=in_trials)
        self.series = [*sources.items(), ("target", target), *others.items()]
        self.sources, self.given = len(sources), tuple(others)
        for _, values in self.series:
            check_aligned(values, target)
        self._lengths = _lengths("target", target) if in_trials else []
        self.trials = len(self._lengths)
        if in_trials:
            self.series = [(name, self._joined(name, values)) for name, values in self.series]
            if segments is not None:
                segments = self._joined("segments", segments)
        self._segments = segments

    def _joined(self, name: str, trials: Any) -> Any:
        if nesting(trials) != 2 or _lengths(name, trials) != self._lengths:
            raise InputError(
                f"the target has {self.trials:,} trials, one to a row, so {name} must have as "
                "many, each as long as the target's"
            )
        if getattr(trials, "ndim", 1) == 2:
            return (trials if hasattr(trials, "mask") else np.asarray(trials)).reshape(-1)
        if all(type(trial) is np.ndarray and trial.dtype == trials[0].dtype for trial in trials):
            return np.concatenate(list(trials))
        return list(chain.from_iterable(t.tolist() if hasattr(t, "mask") else t for t in trials))

    def starts(self, lengths: list[int]) -> list[int]:
        """Where histories restart, given the length of each series, which must all agree."""
        steps = lengths[self.sources]
        for (name, _), found in zip(self.series, lengths, strict=True):
            check_steps(name, found, steps)
        starts = set(np.cumsum(self._lengths[:-1]).tolist())
        if self._segments is not None:
            labels = np.asarray(self._segments)
            if labels.ndim != 1:
                raise InputError(
                    f"segments must be one label for each step, not shape {labels.shape}"
                )
            check_steps("segments", len(labels), steps)
            starts.update((np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist())
        return sorted(starts)


def _is_nothing(given: Any) -> bool:
    return given is None or (isinstance(given, list | tuple) and not given)


def _lengths(name: str, trials: Any) -> list[int]:
    if getattr(trials, "ndim", 1) == 2:
        return [trials.shape[1]] * trials.shape[0]
    if not all(hasattr(trial, "__len__") and np.ndim(trial) == 1 for trial in trials):
        raise InputError(f"each trial of {name} must be one sequence")
    return [len(trial) for trial in trials]
