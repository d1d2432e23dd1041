"""A shortcut for a frame that already is a panel: dates in order, then a column per series."""

from __future__ import annotations

import numpy as np
import polars as pl

from ._panel import Panel, Unmarked, side_by_side
from ._shapes import LEAST_CLOCK, checked_ends, find_fields
from ._table import MOST_COLUMNS
from ._words import role, spell_out, split_field


def clean_panel(frame: pl.DataFrame) -> Panel | None:
    """The panel that the full reading would give, or None if that could have anything to do."""
    header, dtypes = frame.columns, list(map(type, frame.dtypes))
    if dtypes[:1] != [pl.Date] or set(dtypes[1:]) != {pl.Float64} or len(header) > MOST_COLUMNS:
        return None
    names = header[1:]
    # With no close or price beside them, OPEN and LOW are tickers.
    are_tickers = set(map(role, names)) <= {"", "open", "high", "low"} and all(names)
    is_plain = "".join(names).isascii() and spell_out(header) is header
    if not (are_tickers and is_plain) or any(map(split_field, names)):
        return None
    days = frame.to_series(0).to_numpy()
    if len(days) < 2 or not (days[1:] > days[:-1]).all():
        return None
    frame = frame.clone()
    frame.drop_in_place(header[0])
    # Like the full reading, it looks at the rows on which the first series has values.
    rows = np.flatnonzero(np.isfinite(frame.to_series(0).to_numpy()))
    if not len(rows):
        return None
    for own in (rows[end] for end in checked_ends(frame.width, len(rows))):
        part = frame.slice(int(own[0]), int(own[-1] - own[0]) + 1)
        sample = side_by_side(part.get_columns(), len(part)).T.take(own - own[0], axis=1)
        if not (abs(sample[0]) < LEAST_CLOCK).all() or (sample[:, :20] > LEAST_CLOCK).any():
            return None
        if find_fields(sample, "date", has_header=True):
            return None
    origins = {name: [("", "")] for name in names}
    return Panel(Unmarked(frame.insert_column(0, pl.Series("time", days))), origins=origins)
