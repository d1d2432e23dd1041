"""Hands arrays, frames, files and panels to the core, and words what it assumed about them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from .._arrays import numbers
from .._core.portfolio import Market
from ..errors import InputError
from ..loading import Panel, as_panel, is_frame


class Data(NamedTuple):
    """A market, and what to call its rows and columns."""

    market: Market
    names: list[str]
    times: pl.Series | None
    notes: tuple[str, ...]


def read(data: Any, kind: str, jumps: str) -> Data:
    if not isinstance(kind, str) or kind not in ("auto", "prices", "returns", "relatives"):
        raise InputError(f"kind must be auto, prices, returns or relatives, not {kind!r}")
    if not isinstance(jumps, str) or jumps not in ("error", "skip", "keep"):
        raise InputError(f'jumps must be "error", "skip" or "keep", not {jumps!r}')
    stated = None if kind == "auto" else kind
    first = data[0] if isinstance(data, list | tuple) and data else data
    if isinstance(first, str | os.PathLike) or isinstance(data, Panel | Mapping) or is_frame(first):
        return _from_panel(as_panel(data), stated, jumps)
    values = numbers(data, "relatives")
    if values.ndim != 2 or not values.size:
        raise InputError(f"relatives must have shape (days, assets), not {values.shape}")
    Market.check_size(*values.shape)
    market = Market(values, stated, jumps, None)
    names = [str(asset) for asset in range(values.shape[1])]
    return Data(market, names, None, _jump_notes(market))


def _from_panel(panel: Panel, stated: str | None, jumps: str) -> Data:
    time, names, notes = panel.frame["time"], panel.names, []
    market = Market(panel.to_numpy(), stated, jumps, (names, time, panel.stated_kind))
    kind, start, late, gaps, _ = market.assumed()
    if stated is None:
        notes.append(f"The values were read as {'simple returns' if kind == 'returns' else kind}.")
    if start:
        notes.append(f"Starts at {time[start]}, when {names[late]!r} does.")
    if gaps:
        notes.append(f"{gaps:,} missing values count as no move.")
    return Data(market, names, time, (*notes, *_jump_notes(market)))


def _jump_notes(market: Market) -> tuple[str, ...]:
    *_, skipped = market.assumed()
    return (f"{skipped:,} jumps count as no move.",) if skipped else ()
