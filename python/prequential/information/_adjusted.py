"""The default estimate of directed information, which is free of the bias of learning."""

from __future__ import annotations

import copy
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._core import causality as _core
from .._pair_values import Labelled, Reals, cut_note, held_words
from ..errors import InputError
from ._kept import check_unchanged, kept, marks
from ._rates import Flow, Rates
from ._running import running_table

if TYPE_CHECKING:
    import polars as pl

_RUNNING_POINTS = 16


class AdjustedInformation(Rates):
    """What `directed_information` found: rates in bits per step from `source` to `target`.

    A rate averages zero where nothing flows, so it may be a little below zero.

    Attributes:
        null_mean: What a plain estimate would add by chance. It is already left out of the rates.
        kind: Whether the series were read as "symbols" or as "measurements".
        given: The names of the series whose past was taken as known.
    """

    estimator = "adjusted"

    def __init__(
        self, names: tuple[str, str], series: Reals | Labelled, depth: int, given: tuple[str, ...]
    ) -> None:
        self.source, self.target = names
        self.depth, self.given = depth, given
        self.kind = "measurements" if isinstance(series, Reals) else "symbols"
        self._series = _with_arrays(series, [kept(values) for values in _arrays(series)])
        self._marks = marks(_arrays(self._series))
        self._found = self._estimate(self._series)
        self.null_mean = Flow(*self._found["bias"])

    def _estimate(self, series: Reals | Labelled) -> dict[str, Any]:
        if isinstance(series, Reals):
            return _core.measured_flow(series, self.depth)
        return _core.adjusted_flow(series.series, self.depth)

    @property
    def rates(self) -> Flow:
        """All five rates together."""
        return Flow(*self._found["rates"])

    @property
    def corrected(self) -> Flow:
        """The same as `rates`, which need no correction."""
        return self.rates

    @property
    def n(self) -> int:
        """The steps scored: those that every series has, along with their whole context."""
        return int(self._found["n"])

    @cached_property
    def running(self) -> pl.DataFrame:
        """The five rates from the first `n` steps alone, at up to 16 points."""
        arrays, rows = _arrays(self._series), []
        check_unchanged(arrays, self._marks, "running")
        steps = len(arrays[0])
        for end in sorted({steps * part // _RUNNING_POINTS for part in range(1, _RUNNING_POINTS)}):
            with suppress(InputError):
                found = self._estimate(_with_arrays(self._series, [x[:end] for x in arrays]))
                rows.append([found["n"], *found["rates"]])
        return running_table(np.array([*rows, [self.n, *self.rates]]), Flow._fields)

    @property
    def notes(self) -> list[str]:
        """What a reader of these figures should know about the data."""
        notes = [f"the past of {', '.join(self.given)} is held fixed"] if self.given else []
        if isinstance(self._series, Reals):
            return [*notes, held_words(self._found["held"])]
        for name, symbols in zip((self.source, self.target), self._series.series, strict=False):
            if len(symbols.labels) == 1:
                notes.append(f"{name} is constant, so nothing flows")
        if self._found["duplicate"]:
            notes.append(f"{self.target} is a duplicate of {self.source}, so neither leads")
        elif self._found["background"]:
            notes.append("a season, a drift or an old symbol that the two share is held fixed")
        return notes + cut_note(self._series.cut)

    def _method(self) -> str:
        return f"adjusted for chance, depth {self.depth}"


def _arrays(series: Reals | Labelled) -> list[NDArray[Any]]:
    if isinstance(series, Reals):
        return [*series.sources, series.target, *series.given]
    return [symbols.values for symbols in series.series]


def _with_arrays(series: Reals | Labelled, arrays: list[NDArray[Any]]) -> Reals | Labelled:
    if isinstance(series, Reals):
        count = len(series.sources)
        return Reals(arrays[:count], arrays[count], arrays[count + 1 :])
    twins = [copy.copy(symbols) for symbols in series.series]
    for twin, values in zip(twins, arrays, strict=True):
        twin.values = values
    return series._replace(series=twins)
