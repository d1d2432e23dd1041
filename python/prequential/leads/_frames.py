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
    labels = pl.Series(names, dtype=pl.String)
    if "source" in columns:
        ends = [labels.gather(columns[end]) for end in ENDS]
    else:
        targets = np.arange(len(names), dtype=np.uint32)
        places = targets[:-1]
        ends = [
            labels.gather((places + (places >= targets[:, None])).ravel()),
            labels.gather(targets.repeat(len(places))),
        ]
    rest = {
        name: pl.Series(column, nan_to_null=has_gaps)
        for name, column in columns.items()
        if name not in ENDS
    }
    if has_gaps:
        rest["lag"] = rest["lag"].set(rest["p"].is_null(), None)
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
