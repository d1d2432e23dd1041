"""Series such as volume, which may lead prices, set beside them."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._text import some
from ..errors import InputError
from ..loading import Panel, load
from ._input import Input, find, is_array
from ._ticks import Ticks


def with_signals(prices: Input, data: Any, signals: Any, **reading: Any) -> Input:
    """Adds the signals to `prices`, which `load` read from `data` with the keywords `reading`."""
    is_names = isinstance(signals, list | tuple) and all(
        isinstance(name, str | os.PathLike | Integral) for name in signals
    )
    # A list of whole numbers as long as the data is a signal, and no list of columns.
    for each in signals if is_names and len(signals) != len(prices.values) else [signals]:
        if each is None:
            continue
        if isinstance(each, str | Integral) and str(each) in prices.names:
            marked = {*prices.signals, prices.names.index(str(each))}
            prices = prices._replace(signals=tuple(sorted(marked)))
        else:
            first = len(prices.names)
            prices = _joined(prices, _read(each, prices, data, reading))
            if isinstance(each, str):
                owners = {
                    f"{name} {each}": place for place, name in enumerate(prices.names[:first])
                }
                added = enumerate(prices.names[first:], first)
                parents = [(place, owners[name]) for place, name in added if name in owners]
                prices = prices._replace(parents=(*prices.parents, *parents))
    return prices


def _read(signal: Any, prices: Input, data: Any, reading: dict[str, Any]) -> Input:
    if isinstance(signal, Panel):
        return Input.of(signal)
    if isinstance(signal, str | Integral) and not (
        os.path.exists(str(signal)) or glob.glob(str(signal))
    ):
        if is_array(data) or isinstance(data, Panel | Input):
            find(prices.names, signal, "signals")
        # Another column of the price files, such as their volume.
        keywords: dict[str, Any] = reading | {"column": signal}
        found = Input.of(load(data, **keywords))
        return found._replace(
            names=[name if name == signal else f"{name} {signal}" for name in found.names]
        )
    if is_array(signal):
        found = Input.of(np.reshape(signal, (-1, 1)) if np.ndim(signal) == 1 else signal)
        return found._replace(names=[f"signal {name}" for name in found.names])
    return Input.of(load(signal, layout="wide", units="plain", zone=reading.get("zone")))


def _joined(prices: Input, signals: Input) -> Input:
    if signals.stated_kind == "symbols":
        raise InputError(f"signals must be numbers, and these are text: {some(signals.names)}")
    time = prices.time
    values: NDArray[Any] | Ticks
    if time is None or signals.time is None:
        if len(signals.values) != len(prices.values):
            raise InputError(
                f"signals has {len(signals.values):,} rows for {len(prices.values):,} of data; "
                "give both times, or a row for each row, oldest first"
            )
        if isinstance(prices.values, Ticks):
            axis = prices.values.axis
            columns = ((axis, column) for column in np.asarray(signals.values).T)
            values = Ticks(axis, [*prices.values.series, *columns])
        else:
            values = np.hstack([prices.values, np.asarray(signals.values)], dtype=np.float64)
    else:
        if _kind_of_time(time) != _kind_of_time(signals.time):
            raise InputError(
                f"the data have {_kind_of_time(time)}, and signals has "
                f"{_kind_of_time(signals.time)}; give both the same"
            )
        own = [times.to_physical().to_numpy() for times in (time, signals.time)]
        stamps = np.union1d(*own)
        time = pl.Series(time.name, stamps).cast(time.dtype)
        if isinstance(prices.values, Ticks) and isinstance(signals.values, Ticks):
            values = Ticks(stamps, [*prices.values.series, *signals.values.series])
        else:
            width = len(prices.names)
            values = np.full((len(stamps), width + len(signals.names)), np.nan, order="F")
            values[np.searchsorted(stamps, own[0]), :width] = prices.values
            values[np.searchsorted(stamps, own[1]), width:] = signals.values
    names = [*prices.names, *_apart(signals.names, set(prices.names))]
    added = range(len(prices.names), len(names))
    prices = prices._replace(files=tuple({*prices.files, *signals.files}))
    return prices._replace(names=names, values=values, time=time, signals=(*prices.signals, *added))


def _kind_of_time(time: pl.Series) -> str:
    if isinstance(time.dtype, pl.Datetime):
        return "times with a zone" if time.dtype.time_zone else "times with no zone"
    return "dates"


def _apart(names: list[str], taken: set[str]) -> Iterator[str]:
    for name in names:
        while name in taken:
            name += " (signal)"
        taken.add(name)
        yield name
