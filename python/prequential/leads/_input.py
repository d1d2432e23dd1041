"""Whatever a scan is given, as names, numbers and times."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._arrays import numbers
from .._core.symbols import MISSING
from .._spelling import option
from .._symbols import encode
from .._text import some, suggestion
from ..errors import InputError
from ..loading import DAY, Panel, StampedCloses, as_panel, is_frame
from ._clocks import Bars, closing_times
from ._labels import with_exact_labels
from ._ticks import Ticks

if TYPE_CHECKING:
    from .._core.scan import _Times

Closes: TypeAlias = Mapping[Any, str] | Sequence[str] | str | None
Names: TypeAlias = Iterable[str | int] | str | int | None

# The rows of an undated table all take this date's closing times.
ORDINARY_DAY = np.array(["2025-01-15"], dtype="datetime64[D]")


class Input(NamedTuple):
    names: list[str]
    values: NDArray[Any] | Ticks
    """One row per step and one column per series."""
    time: pl.Series | None = None
    """Dates or instants, or `None` for rows in order."""
    stated_kind: str | None = None
    notes: tuple[str, ...] = ()
    stamped_closes: StampedCloses | None = None
    signals: tuple[int, ...] = ()
    """The columns that are signals."""
    parents: tuple[tuple[int, int], ...] = ()
    """Each signal that came from a series' own file, and that series, whose clock it keeps."""
    files: tuple[str, ...] = ()
    """What it was read from, which no output may replace."""
    in_percent: tuple[str, ...] = ()
    """The series that the loader divided by 100."""
    price_notes: tuple[str, ...] = ()
    """Further notes, which hold only if the values are a market's."""

    @classmethod
    def of(cls, data: Any) -> Self:
        if isinstance(data, cls):
            return data
        if is_array(data):
            return cls._of_array(data)
        panel = as_panel(data)
        return cls._of_panel(panel)._replace(in_percent=panel.in_percent)

    @classmethod
    def _of_panel(cls, panel: Panel) -> Self:
        names, kind, notes, files = panel.names, panel.stated_kind, panel.reading_notes, panel.files
        if isinstance(dtype := panel.time_dtype, pl.Datetime) and kind != "symbols":
            time = panel.time.cast(pl.Datetime("us", dtype.time_zone))
            ticks = Ticks(time.to_physical().to_numpy(), panel.observations())
            return cls(names, ticks, time, kind, notes, files=files, price_notes=panel.price_notes)
        time, (values, price_notes) = panel.time, panel.values_and_price_notes()
        stamps = time if time.dtype.is_temporal() else None
        closes = panel.stamped_closes
        return cls(names, values, stamps, kind, notes, closes, files=files, price_notes=price_notes)

    @classmethod
    def _of_array(cls, data: Any) -> Self:
        try:
            values, kind = numbers(data, "the series, one per column and all of one length,"), None
        except InputError:
            labels = np.asarray(data, dtype=object)
            if not any(isinstance(label, str | bytes) for label in labels.flat):
                raise
            symbols = encode(labels.ravel(), "the array", gaps=True)
            codes = np.where(np.equal(symbols.codes, MISSING), np.nan, symbols.codes)
            values, kind = codes[symbols.values].reshape(labels.shape), "symbols"
        if values.ndim != 2:
            raise InputError(f"expected an array of shape (steps, series), not {values.shape}")
        names = [str(column) for column in range(values.shape[1])]
        return cls(names, with_exact_labels(values), None, kind)

    def check_width(self) -> None:
        if len(self.names) == 1 and self.notes:
            raise InputError(
                f"a scan needs at least 2 series, and found only {self.names[0]}. "
                f"{' '.join(self.notes)} Add files, or pass {option('layout', 'wide')} "
                "if each column is one"
            )

    def rows(self, start: int, stop: int) -> Self:
        time = None if self.time is None else self.time[start:stop]
        return self._replace(values=self.values[start:stop], time=time)

    def times(self, closes: Closes) -> tuple[_Times | None, list[str | None]]:
        """The times as the core takes them, and a description of each series' clock."""
        count = len(self.names)
        is_same = isinstance(closes, str) and closes.strip().lower() == "same"
        if self.time is not None and self.time.dtype != pl.Date:
            if closes is not None and not is_same:
                raise InputError("closes is for daily prices; these rows have their own times")
            return self.time.dt.epoch("us").to_numpy(), ["timestamps"] * count
        if self.time is None and (closes is None or is_same):
            return None, ["row order"] * count

        if self.time is None:
            days = np.arange(len(self.values), dtype=np.int32)
        else:
            days = self.time.to_physical().to_numpy()
        if is_same:
            return (days, [(None, True)], [0] * count), ["same"] * count
        dates = ORDINARY_DAY if self.time is None else days.astype("datetime64[D]")
        if isinstance(closes, list | tuple) and len(closes) == count - len(self.signals):
            prices = [name for place, name in enumerate(self.names) if place not in self.signals]
            closes = dict(zip(prices, closes, strict=True))
        bars = None
        if self.time is not None and isinstance(self.values, np.ndarray):
            bars = Bars(self.values, self.stamped_closes or {})
        clocks = closing_times(self.names, dates, closes, bars)
        for signal, parent in self.parents:
            if not (isinstance(closes, Mapping) and self.names[signal] in closes):
                clocks.of_series[signal] = clocks.of_series[parent]
                clocks.labels[signal] = clocks.labels[parent]
        instants = clocks.instants
        if self.time is None:
            shift = (days - ORDINARY_DAY.astype(np.int64)) * DAY
            instants = [None if close is None else close + shift for close in instants]
        stated = list(zip(instants, clocks.certain, strict=True))
        return (days, stated, clocks.of_series), clocks.labels


def find(names: Sequence[str], name: object, role: str) -> int:
    """The column of the series that the argument `role` names."""
    if str(name) not in names:
        hint = suggestion(str(name), names)
        raise InputError(f"{role} names {str(name)!r}, which is not among {some(names)}{hint}")
    return names.index(str(name))


def find_all(names: Sequence[str], listed: Names, role: str) -> list[int] | None:
    """The columns of one series or of several, each once."""
    if listed is None:
        return None
    places = {name: place for place, name in enumerate(names)}
    each = [listed] if isinstance(listed, str | Integral) else listed
    if not isinstance(each, Iterable):
        raise InputError(f"{role} must be a series' name or a list of names, not {listed!r}")
    found = (places[str(name)] if str(name) in places else find(names, name, role) for name in each)
    return list(dict.fromkeys(found))


def is_array(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return not (data and all(isinstance(i, str | os.PathLike) or is_frame(i) for i in data))
    return isinstance(data, np.ndarray)
