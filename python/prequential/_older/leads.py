"""Scan results in format 1.

Such a pickle holds every pair's test, and the details of links and overlaps if they had been looked
at. Its series were prepared for tests that are gone, so nothing more can be computed from them.
"""

from __future__ import annotations

from datetime import timedelta
from typing import Any, NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._versioned import State
from ..errors import FormatError
from ..leads._frames import DELAYS, ENDS, SIZES, pair_frame, without

# The first release numbered these in this order.
KINDS = ("prices", "returns", "relatives", "symbols")
READINGS = ("prices", "levels", "returns", "relatives", "symbols")
REASONS = {None: None, 0: "constant", 1: "too short"}

DETAILS: dict[str, Any] = {"effect": pl.Float64, "shape": pl.String, "direct": pl.Boolean}
DETAILS |= {"explained_by": pl.String, "through": pl.String}
DETAILS |= {**dict.fromkeys(SIZES, pl.Float64), "faded": pl.Boolean}
NOTE = (
    "This result was pickled by prequential 0.1.0, and has that release's figures. What it had not "
    "computed by then is missing; scan the data again for that."
)

Columns = dict[str, NDArray[Any]]


class ScanRecord:
    """Stands in for the core's scan: it knows how the series were read, and refuses the rest."""

    is_of_ticks = False

    def __init__(self, kind: int, every: int | None, series: list[Any], one_clock: bool) -> None:
        self.kind = KINDS[kind]
        self.every = None if every is None else timedelta(microseconds=every)
        self.sources = self.targets = range(len(series))
        readings, moves, dropped, skipped, copies = map(list, zip(*series, strict=True))
        first = next((place for place, why in enumerate(skipped) if why is None), 0)
        self._info: dict[str, list[Any]] = {
            "reading": [READINGS[each] for each in readings],
            "moves": moves,
            "dropped": dropped,
            "skipped": [REASONS[each] for each in skipped],
            "duplicate_of": copies,
            "shares_clock_with": [first if one_clock else None] * len(series),
            "interpolated": [0] * len(series),
            "exchange": [None] * len(series),
            "clock_in_doubt": [False] * len(series),
        }

    def info(self) -> dict[str, list[Any]]:
        return dict(self._info)

    def _refuse(self, *_: Any) -> NoReturn:
        raise FormatError(
            "this result was pickled by prequential 0.1.0, which did not store what this needs; "
            "scan the data again"
        )

    overlaps = profile = running = cross_correlation = _refuse


def scan_result(state: State) -> State:
    names, has_one_clock = state["names"], state["_core"][-1]
    record = ScanRecord(*state["_core"])
    if (series := state.pop("series", None)) is not None:
        record._info["shares_clock_with"] = [*map(names.index, series["shares_clock_with"])]
    columns = _with_pairs(state["_columns"], len(names))
    links = state["links"] if "links" in state else _links(columns, names, state["options"].fdr)
    delays = dict.fromkeys(DELAYS if record.every else (), pl.Duration("us"))
    state["links"] = _with_nulls(links, DETAILS | delays)
    # Series on one clock have no overlaps.
    if "overlaps" in state or has_one_clock:
        overlaps = _with_nulls(state.get("overlaps", links[:0]), DETAILS)
        state["overlaps"] = without(overlaps, "direct", "explained_by", "through")
    state["file_notes"] = (NOTE, *state.pop("_file_notes"))
    # With only the links stored, there is no mean over all pairs to rank by.
    ranked = columns if "source" not in state["_columns"] else _rows(columns, slice(0))
    state |= {"leaders": _leaders(ranked, names), "detectable": None, "_files": ()}
    return state | {"_core": record, "_columns": columns, "_has_series": False}


def _with_pairs(stored: dict[str, Any], count: int) -> Columns:
    """A complete table went target by target, and left its pairs implied."""
    columns = {name: np.asarray(column) for name, column in stored.items()}
    # Once `table` had been read, an untested pair's lag was null.
    columns["lag"] = np.nan_to_num(columns["lag"]).astype(np.int16)
    if "source" not in columns:
        targets, others = np.divmod(np.arange(len(columns["p"]), dtype=np.uint32), count - 1)
        columns |= {"source": others + (others >= targets), "target": targets}
    return columns


def _rows(columns: Columns, rows: Any) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def _links(columns: Columns, names: list[str], fdr: float) -> pl.DataFrame:
    found = _rows(columns, columns["q"] <= fdr)
    order = np.lexsort([-found["bits"], found["p"]])
    return pair_frame(_rows(found, order), names, has_gaps=True, threads=1)


def _with_nulls(frame: pl.DataFrame, types: dict[str, Any]) -> pl.DataFrame:
    absent = [name for name in types if name not in frame.columns]
    return frame.hstack([pl.Series(name, [None] * len(frame), types[name]) for name in absent])


def _leaders(columns: Columns, names: list[str]) -> pl.DataFrame:
    """The ranking that the core makes while it tests, from stored p-values."""
    tested = _rows(columns, ~np.isnan(columns["p"]))
    evidence = -np.log2(tested["p"]) / np.maximum(tested["n"], 1)
    pairs = [np.bincount(tested[end], minlength=len(names)) for end in ENDS]
    given, taken = (np.bincount(tested[end], evidence, len(names)) for end in ENDS)
    leads = given / np.maximum(pairs[0], 1) - taken / np.maximum(pairs[1], 1)
    order = [at for at in np.argsort(-leads, kind="stable") if pairs[0][at] or pairs[1][at]]
    series = pl.Series([names[at] for at in order], dtype=pl.String)
    return pl.DataFrame({"series": series, "net_lead": leads[order]})
