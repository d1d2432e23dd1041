"""The numbers of a monitor and of its replay, from which their words and pictures are made."""

from __future__ import annotations

from functools import cached_property
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._arrays import Reals
from .._core import scan as core
from ._frames import SHAPES, THROUGH, without
from ._input import Closes, Input
from ._stream import Stream


class Worth(NamedTuple):
    """What forecasts were worth. A figure is `None` where there is nothing to take it over.

    Attributes:
        steps: The moves that were forecast. Unchanged prices do not count.
        bits: The bits a step that the sources saved over the target's own past.
        loss: The log loss in bits a step. A coin gives 1.
        loss_alone: The same without the sources.
        hit_rate: The share of moves that went the likelier way.
        hit_rate_alone: The same without the sources.
        invested: The share of steps in which the trading rule held anything.
        gain_bp: Its gain after costs, in basis points for each unit held for a step.
        turnover: The units that it bought or sold, for each one held for a step.
        break_even_bp: The cost of trading a unit at which it gains nothing.
    """

    steps: int
    bits: float | None
    loss: float | None
    loss_alone: float | None
    hit_rate: float | None
    hit_rate_alone: float | None
    invested: float | None
    gain_bp: float | None
    turnover: float | None
    break_even_bp: float | None


class History(NamedTuple):
    """Series, and the options with which a monitor is to read them."""

    source: Input
    settings: dict[str, Any]
    closes: Closes
    threads: int | None

    def arguments(self) -> tuple[Stream, tuple[Any, Any, dict[str, Any], str]]:
        """The stream, and what the core starts from."""
        times, labels = self.source.times(self.closes)
        stream = Stream.of(self.source, times, labels, self.closes, self.settings)
        return stream, (np.asarray(self.source.values), times, self.settings, stream.to_text())


def named(stream: Stream, places: Any) -> pl.Series:
    return pl.Series(stream.names, dtype=pl.String).gather(pl.Series(places, dtype=pl.UInt32))


def live_links(stream: Stream, columns: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "source": named(stream, columns["source"]),
            "target": named(stream, columns["target"]),
            "lag": columns["lag"],
            "evidence": columns["evidence"],
            "since": stream.stamps(columns["since"]),
            "through": pl.Series(THROUGH).gather(pl.Series(columns["through"])),
            "shape": pl.Series(SHAPES).gather(pl.Series(columns["shape"])),
            "strength": columns["strength"],
        }
    )


def next_step(stream: Stream, monitor: core.Monitor) -> pl.DataFrame:
    """Each target's forecast for the step after its last value."""
    columns, names = monitor.forecast(), pl.Series(stream.names, dtype=pl.String)
    columns["target"] = names.gather(pl.Series(columns["target"]))
    columns["sources"] = _name_lists(names, columns["sources"])
    columns["after"] = stream.stamps(columns["after"])
    return pl.DataFrame(columns, nan_to_null=True)


def _name_lists(names: pl.Series, lists: list[list[int]]) -> pl.Series:
    """Polars is slow to take lists from Python, so it gets slices, and the empty one only once."""
    filled = [*filter(None, lists)]
    flat = names.gather(pl.Series([*chain(*filled)], dtype=pl.UInt32))
    starts = accumulate(map(len, filled), initial=0)
    distinct = pl.Series([flat[:0], *map(flat.slice, starts, map(len, filled))])
    is_filled = np.fromiter(map(bool, lists), np.uint32, len(lists))
    return distinct.gather(pl.Series(is_filled * is_filled.cumsum(dtype=np.uint32)))


def changes(stream: Stream, columns: dict[str, Any]) -> pl.DataFrame:
    what = pl.Series(["faded", "born"]).gather(pl.Series(columns["is_born"].view(np.uint8)))
    first = pl.DataFrame({"at": stream.stamps(columns["at"]), "change": what})
    return first.hstack(live_links(stream, columns))


class Forecasts:
    """The tables of a `WalkForward`."""

    def __init__(self, history: History, cost_bp: float) -> None:
        self._stream, arguments = history.arguments()
        self._core, found = core.walk(*arguments, cost_bp, history.threads)
        self._found = found
        self.names = history.source.names
        self.time = history.source.time
        self.cost_bp = cost_bp
        self.p_up: Reals = found["p_up"].T
        self.p_up_alone: Reals = found["p_up_alone"].T
        self.expected: Reals = found["expected"].T
        self.moves: Reals = found["moves"].T
        self.saved: Reals = found["saved"].T

    @cached_property
    def _worth(self) -> pl.DataFrame:
        return pl.DataFrame(self._found["worth"], nan_to_null=True)

    @property
    def total(self) -> Worth:
        """What all the forecasts were worth."""
        return Worth(**self._worth.row(-1, named=True))

    @cached_property
    def targets(self) -> pl.DataFrame:
        """The same for each target, in column order."""
        names = named(self._stream, self._found["targets"]).alias("target")
        return self._worth[:-1].insert_column(0, names)

    @cached_property
    def through_time(self) -> pl.DataFrame:
        """Each row's `time`, and the `bits` saved so far over all targets."""
        time = np.arange(len(self.p_up)) if self.time is None else self.time
        return pl.DataFrame({"time": time, "bits": self._found["saved_in_all"]})

    @cached_property
    def calibration(self) -> pl.DataFrame:
        """The forecasts in tenths: the chance `forecast`, the share `observed`, and `steps`."""
        return pl.DataFrame(self._found["calibration"])

    @cached_property
    def changes(self) -> pl.DataFrame:
        """The links that were born or that faded on the way, in order."""
        return without(changes(self._stream, self._found["changes"]), "since")

    @property
    def evidence(self) -> float:
        """log2 of an e-value against the sources being of no use. Over 4.3 is 20 to 1."""
        return float(self._found["evidence"][0])

    @property
    def recent_evidence(self) -> float:
        """The same from the last quarter of the rows alone."""
        return float(self._found["evidence"][1])
