"""The core's columns as polars frames.

Results are built and printed without polars' query engine, which hangs in a forked child.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

ENDS = ("source", "target")


def pair_frame(columns: dict[str, Any], names: list[str], *, has_gaps: bool) -> pl.DataFrame:
    """Rows of pairs, with names for column numbers and null for NaN. Numbers are not copied."""
    # Marking nulls copies a column, so each replaces its array before the next is made.
    for name in [name for name in columns if name not in ENDS]:
        columns[name] = pl.Series(columns[name], nan_to_null=has_gaps)
    if has_gaps:
        columns["lag"] = columns["lag"].set(columns["p"].is_null(), None)
    labels = pl.Series(names, dtype=pl.String)
    if "source" in columns:
        ends = [labels.gather(pl.Series(columns[end])) for end in ENDS]
    else:
        count = len(names)
        targets = labels.gather(pl.Series(np.arange(count, dtype=np.uint32).repeat(count - 1)))
        # Between one series' own place and the next one's lie all the names, rotated.
        twice = pl.concat([labels, labels], rechunk=True)
        sources = pl.concat([twice.slice(first, count) for first in range(1, count)], rechunk=True)
        ends = [sources, targets]
    rest = {name: column for name, column in columns.items() if name not in ENDS}
    return pl.DataFrame(dict(zip(ENDS, ends, strict=True)) | rest)


def link_frame(columns: dict[str, Any], names: list[str]) -> pl.DataFrame:
    """Rows of links, with the same types when there are none."""
    rivals = pl.Series(columns.pop("explained_by"), dtype=pl.UInt32)
    details = {
        "shape": pl.Series(columns.pop("shape"), dtype=pl.String),
        "direct": pl.Series(columns.pop("direct"), dtype=pl.Boolean),
        "explained_by": pl.Series(names, dtype=pl.String).gather(rivals),
    }
    return pair_frame(columns, names, has_gaps=True).hstack(pl.DataFrame(details))
