"""Turns arrays, frames, files and panels into price relatives."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._arrays import numbers
from .._core.portfolio import Market
from .._core.scan import detect_kind
from ..errors import InputError
from ..loading import Panel, as_panel, find_jumps, is_frame

_KINDS = ("prices", "returns", "relatives")
# With fewer rows, a run of prices near 1 can pass for relatives, and the reverse.
_ENOUGH_ROWS = 100
# If every asset more than doubles every day, these are not relatives.
_ABOVE_RELATIVES = 2


class Data(NamedTuple):
    """What a `Market` is built from, and what to call its rows and columns."""

    values: NDArray[Any]
    kind: str
    names: list[str]
    times: pl.Series | None = None
    notes: tuple[str, ...] = ()

    def market(self) -> Market:
        try:
            return Market(self.values, self.kind)
        except InputError as error:
            place = re.match(r"row (\d+)(?:, column (\d+))?", str(error))
            if place is None or self.times is None:
                raise
            series = f"{self.names[int(place[2])]!r} " if place[2] else ""
            message = f"{series}at {self.times[int(place[1])]}{str(error)[place.end() :]}"
            raise InputError(message) from None

    def without_jumps(self, jumps: str) -> Data:
        """Refuses prices that jump as at a split, unless `jumps` says what to do with them."""
        if jumps not in ("error", "skip", "keep"):
            raise InputError(f'jumps must be "error", "skip" or "keep", not {jumps!r}')
        if self.kind != "prices" or jumps == "keep":
            return self
        values, skipped = self.values.astype(np.float64, order="F"), 0
        for name, prices in zip(self.names, values.T, strict=True):
            for row, ratio in find_jumps(prices).items():
                # A crash may be as large as a split, but is seldom so near a round factor.
                factor = max(ratio, 1 / ratio)
                if factor < 2.8 and min(abs(factor / split - 1) for split in (1.5, 2, 2.5)) > 0.04:
                    continue
                if jumps == "error":
                    when = f"row {row}" if self.times is None else self.times[row]
                    raise InputError(
                        f"{name!r} at {when} jumps by a factor of {ratio:.3g}, as at a split or a "
                        'change of unit; adjust the prices, or pass jumps="skip" to count it as no '
                        'move, or jumps="keep" if it is real'
                    )
                prices[row:] /= ratio
                skipped += 1
        notes = (*self.notes, f"{skipped:,} jumps count as no move.")
        return self._replace(values=values, notes=notes) if skipped else self


def read(data: Any, kind: str) -> Data:
    if not isinstance(kind, str) or kind not in ("auto", *_KINDS):
        raise InputError(f"kind must be auto, prices, returns or relatives, not {kind!r}")
    first = data[0] if isinstance(data, list | tuple) and data else data
    if isinstance(first, str | os.PathLike) or isinstance(data, Panel | Mapping) or is_frame(first):
        return _from_panel(as_panel(data), kind)
    values = numbers(data, "relatives")
    if values.ndim != 2 or not values.size:
        raise InputError(f"relatives must have shape (days, assets), not {values.shape}")
    Market.check_size(*values.shape)
    if kind == "auto" and _evident_kind(values) == "prices":
        raise InputError(
            'these look like prices, not price relatives; pass kind="prices", or kind="relatives"'
        )
    names = [str(asset) for asset in range(values.shape[1])]
    return Data(values, "relatives" if kind == "auto" else kind, names)


def _evident_kind(values: NDArray[Any]) -> str | None:
    """The kind, or `None` if the values could be of several."""
    least = np.fmin.reduce(values, axis=None)
    if least > _ABOVE_RELATIVES:
        return "prices"
    kind = detect_kind(values)
    if kind == "prices" and (len(values) < _ENOUGH_ROWS or (values == values[0]).all()):
        return None
    if kind in _KINDS:
        return kind
    return "returns" if least < 0 else "relatives" if len(values) >= _ENOUGH_ROWS else None


def _from_panel(panel: Panel, kind: str) -> Data:
    time, values, notes = panel.frame["time"], panel.to_numpy(), []
    if not values.size:
        raise InputError("there are no days to trade on")
    if kind == "auto":
        found = panel.stated_kind or _evident_kind(values)
        if found is None or found not in _KINDS:
            raise InputError("cannot tell prices, returns and relatives apart here; pass `kind`")
        kind = found
        if kind == "returns" and (doubling := np.fmin.reduce(values) == 1).any():
            raise InputError(
                f"these look like returns, but {panel.names[doubling.argmax()]!r} would then "
                "double every day; the return of cash is 0"
            )
        notes.append(f"The values were read as {'simple returns' if kind == 'returns' else kind}.")
    missing = np.isnan(values)
    if missing.any():
        if (empty := missing.all(axis=0)).any():
            raise InputError(f"{panel.names[empty.argmax()]!r} has no values; leave it out")
        firsts = missing.argmin(axis=0)
        start = int(firsts.max())
        ended = missing[start:].all(axis=0)
        if ended.any():
            early, late = panel.names[ended.argmax()], panel.names[firsts.argmax()]
            raise InputError(f"{early!r} ends before {late!r} starts; leave one out")
        if start:
            late = panel.names[firsts.argmax()]
            notes.append(f"Starts at {time[start]}, when {late!r} does.")
        if gaps := int(missing[start:].sum()):
            notes.append(f"{gaps:,} missing values count as no move.")
        if kind == "prices":
            # The core carries each price on from the first row.
            latest = start - missing[start::-1].argmin(axis=0)
            values = np.vstack([values[latest, np.arange(len(latest))], values[start + 1 :]])
        else:
            values = np.where(missing, float(kind == "relatives"), values)[start:]
        time = time[start:]
    return Data(values, kind, panel.names, time, tuple(notes))
