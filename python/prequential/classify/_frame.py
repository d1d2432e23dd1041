"""The classifier's answers as a frame."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._core.classify import Model
from .._interrupts import end_waits_on_ctrl_c

end_waits_on_ctrl_c()


def as_frame(model: Model, labels: list[Any], found: dict[str, Any], ranks: bool) -> pl.DataFrame:
    """What `model` has `found`, in the columns that `SequenceClassifier.classify` lists."""
    assigned, depths, flat = found["assigned"], found["ranks"], found["rank_confidence"]
    ends = depths.cumsum()
    taxa = [name for name, _ in sorted(found["taxon_names"], key=lambda named: named[1])]
    columns = {
        "id": found["id"] or pl.int_range(len(depths), eager=True),
        "label": _pick(labels, found["label"], assigned),
        "confidence": np.append(0.0, flat)[ends * assigned],
        "taxon": _pick([*taxa, "Unassigned"], found["taxon"]),
        "taxon_confidence": found["taxon_confidence"],
        "rank_confidence": _lists(flat, depths),
        "strand": _pick(["forward", "reverse"], found["reversed"].astype(np.int64), assigned),
        "p_value": found["p_value"],
    }
    for name, cells in model.rank_columns([*taxa, ""]) if ranks else ():
        columns[name] = pl.Series(cells, dtype=pl.String).gather(found["taxon"])
    return pl.DataFrame(columns)


def _pick(values: list[Any], places: NDArray[Any], known: Any = None) -> pl.Series:
    """`values[places]`, null where not `known`."""
    picked = pl.Series(values, strict=False).gather(places)
    return picked if known is None else picked.scatter(np.flatnonzero(~known), None)


def _lists(flat: NDArray[Any], lengths: NDArray[Any]) -> pl.Series:
    """Consecutive runs of `flat`, as a column of lists."""
    values, ends = flat.tolist(), [0, *lengths.cumsum().tolist()]
    return pl.Series([values[a:b] for a, b in pairwise(ends)], dtype=pl.List(pl.Float64))
