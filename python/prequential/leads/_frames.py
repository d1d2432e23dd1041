"""The core's columns as polars frames.

Results are built and printed without polars' query engine, which hangs in a forked child.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._arrays import within_memory
from .._core.scan import pair_names
from .._spelling import option

ENDS = ("source", "target")
SIZES = ("bp", "bp_low", "bp_high")
DELAYS = ("delay", "delay_low", "delay_high")
# The core numbers these in this order.
SHAPES = ("trend", "general", "interaction")
THROUGH = ("own", "shared")
NOBODY = 2**32 - 1
_BLOCK_ROWS = 1 << 20
# So few rows are named sooner than a thread starts.
_FEW_ROWS = 100_000
# Names as text take 32 bytes a row, more than all the numbers. Past so many rows they are enums,
# and the numbers are as narrow as their precision allows.
_MOST_TEXT_ROWS = 10_000_000
# What polars takes for a row while it builds each frame.
_TEXT_ROW_BYTES, _ENUM_ROW_BYTES, _LINK_ROW_BYTES = 56, 12, 128


def pair_frame(
    columns: dict[str, Any], names: list[str], *, has_gaps: bool, threads: int | None
) -> pl.DataFrame:
    """Rows of pairs, with names for column numbers and null for NaN. Numbers are not copied."""
    rows = len(columns["p"])
    row_bytes = _TEXT_ROW_BYTES if rows <= _MOST_TEXT_ROWS else _ENUM_ROW_BYTES
    refusal = f"the table's {rows:,} rows do not fit in memory; use links, or scan fewer series"
    with within_memory(rows * row_bytes, refusal):
        return _pairs(columns, names, has_gaps, threads)


def _pairs(
    columns: dict[str, Any], names: list[str], has_gaps: bool, threads: int | None = 1
) -> pl.DataFrame:
    for name in [name for name in columns if name not in ENDS]:
        columns[name] = pl.Series(columns[name], nan_to_null=has_gaps)
    if has_gaps:
        columns["lag"] = columns["lag"].set(columns["p"].is_null(), None)
    if "source" in columns:
        ends = [_named(columns[end], names) for end in ENDS]
    elif (rows := len(columns["p"])) <= _MOST_TEXT_ROWS:
        ends = list(map(pl.Series, pair_names(names, threads if rows > _FEW_ROWS else 1)))
    else:
        ends = [_named(places, names) for places in _every_pair(len(names))]
    rest = {name: column for name, column in columns.items() if name not in ENDS}
    return pl.DataFrame(dict(zip(ENDS, ends, strict=True)) | rest)


def narrow(columns: dict[str, NDArray[Any]], *, has_exact_bits: bool) -> None:
    """Narrows the numbers of a huge table, where that loses nothing."""
    if len(columns["n"]) > _MOST_TEXT_ROWS:
        refusal = f"the table of pairs does not fit in memory; pass {option('links_only', True)}"
        with within_memory(0, refusal):
            if columns["n"].max() <= np.iinfo(np.uint16).max:
                columns["n"] = columns["n"].astype(np.uint16)
            if not has_exact_bits:
                columns["bits"] = columns["bits"].astype(np.float32)


def _named(places: NDArray[Any], names: list[str]) -> pl.Series:
    if len(places) <= _MOST_TEXT_ROWS:
        return pl.Series(names, dtype=pl.String).gather(pl.Series(places))
    labels = pl.Series(names, dtype=pl.Enum(names))
    return pl.Series(places).cast(labels.to_physical().dtype).cat.to(labels.dtype)


def _every_pair(count: int) -> list[NDArray[Any]]:
    """The sources and the targets of all ordered pairs, source by source."""
    places = np.arange(count, dtype=np.uint16)
    # Between one series' own place and the next one's lie all the places, rotated.
    rotations = np.lib.stride_tricks.sliding_window_view(np.tile(places, 2), count)
    return [places.repeat(count - 1), rotations[1:count].ravel()]


def link_frame(columns: dict[str, Any], names: list[str], *, has_delays: bool) -> pl.DataFrame:
    """Rows of links, with the same types when there are none."""
    rows = len(columns["p"])
    refusal = f"the {rows:,} links do not fit in memory; lower fdr, or scan fewer series"
    with within_memory(rows * _LINK_ROW_BYTES, refusal):
        return _links(columns, names, has_delays)


def _links(columns: dict[str, Any], names: list[str], has_delays: bool) -> pl.DataFrame:
    rivals = pl.Series(columns.pop("explained_by"))
    details = {
        "shape": pl.Series(SHAPES).gather(pl.Series(columns.pop("shape"))),
        "direct": pl.Series(columns.pop("direct")),
        "explained_by": pl.Series(names, dtype=pl.String).gather(
            rivals.set(rivals == NOBODY, None)
        ),
        "through": pl.Series(THROUGH).gather(pl.Series(columns.pop("through"))),
    }
    details |= {name: pl.Series(columns.pop(name), nan_to_null=True) for name in SIZES}
    details["faded"] = pl.Series([False, True, None]).gather(pl.Series(columns.pop("faded")))
    delays = {name: pl.Series(columns.pop(name)).cast(pl.Duration("us")) for name in DELAYS}
    details |= delays if has_delays else {}
    return _pairs(columns, names, has_gaps=True).hstack(pl.DataFrame(details))


def pair_blocks(columns: dict[str, Any], series: int) -> Iterator[tuple[NDArray[Any], ...]]:
    """The rows of `pair_frame` as column numbers of sources and of targets, and p-values."""
    for first in range(0, len(columns["p"]), _BLOCK_ROWS):
        rows = slice(first, first + _BLOCK_ROWS)
        p = np.asarray(columns["p"][rows])
        if "source" in columns:
            yield *(columns[end][rows].astype(np.int64) for end in ENDS), p
        else:
            sources, others = np.divmod(np.arange(first, first + len(p)), series - 1)
            yield sources, others + (others >= sources), p


def rows_at(frame: pl.DataFrame, rows: NDArray[np.intp]) -> pl.DataFrame:
    places = pl.Series(rows)
    return pl.DataFrame([column.gather(places) for column in frame.iter_columns()])


def without(frame: pl.DataFrame, *names: str) -> pl.DataFrame:
    return pl.DataFrame([column for column in frame.iter_columns() if column.name not in names])


def indirect(links: pl.DataFrame) -> NDArray[np.bool_]:
    """Whether each link is known not to be direct."""
    flags: NDArray[np.bool_] = np.equal(links["direct"].to_numpy(), False)
    return flags


def strongest(links: pl.DataFrame, most: int) -> list[dict[str, Any]]:
    """The first rows of `links`, with the direct ones before the rest."""
    rows = np.argsort(indirect(links), kind="stable")[:most]
    return [links.row(int(row), named=True) for row in rows]
