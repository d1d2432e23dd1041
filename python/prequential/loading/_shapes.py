"""What the values alone say about columns whose names say nothing."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ._cells import NUMBER
from ._numbers import read_numbers
from ._stamps import NO_TIME
from ._table import Options, Table, distinct
from ._time_column import TimeColumns
from ._zones import DAY, newest_first

Values = NDArray[np.float64]


def is_persistent(values: Values) -> bool:
    """Whether each value is near the one before, as levels are and returns and sizes are not."""
    values = values[np.isfinite(values)]
    if len(values) < 3:
        return False
    return bool(np.abs(np.diff(values)).mean() <= 0.8 * np.abs(values - np.median(values)).mean())


def parts_levels(table: Table, key: int, price: int) -> bool:
    """Whether the prices of each key lie far from those of the others, as no bounce explains."""
    keys, column = table.columns([key, price])
    values = read_numbers([column], table, None).values[0]
    known = (values > 0) & (values < np.inf)
    codes, logs = distinct(keys)[0][known], np.log(values[known])
    jumps, switches = np.abs(np.diff(logs)), codes[1:] != codes[:-1]
    if switches.sum() < 10:
        return False
    own = np.abs(np.diff(logs[np.argsort(codes, kind="stable")]))
    return bool(np.median(jumps[switches]) > max(0.01, 5 * np.quantile(own, 0.9)))


def by_shape(
    table: Table, time: TimeColumns, numeric: list[int], options: Options
) -> tuple[tuple[int, ...], str, bool] | None:
    """The price among a bar's or a tick's columns, a note on it, and whether it is a bar."""
    numeric = [index for index in numeric if table.kinds[index] == NUMBER]
    if not (4 if table.header else 2) <= len(numeric) <= 12:
        return None
    table.columns([*time.indices, *numeric])
    times = time.read(table, options.date_order).local
    values = read_numbers(table.columns(numeric), table, options.decimal).values
    times, values = times[times != NO_TIME], values[:, times != NO_TIME]
    if newest_first(times, None):
        values = values[:, ::-1]
    for first in range(len(numeric) - 3):
        if (close := _close_of(values[first : first + 4])) is not None:
            index = numeric[first + close]
            return (index,), f"Used column {table.label(index)}, the close of each bar.", True
    if table.header or not (times % DAY).any():
        return None
    return _tick_price(values, numeric)


def _close_of(bars: Values) -> int | None:
    """Which of four columns is the close, if they are open, high, low and close in any order."""
    bars = bars[:, ((bars > 0) & (bars < np.inf)).all(axis=0)]
    if bars.shape[1] < 3:
        return None
    low, *middle, high = np.argsort(bars.sum(axis=1), kind="stable")
    inside = (bars[high] >= bars.max(axis=0)) & (bars[low] <= bars.min(axis=0))
    # Four separate series can keep their order too, but then they do not share a range.
    narrow = np.median(bars[high] / bars[low]) < 1.5 and bars[high].min() <= bars[low].max()
    a, b = sorted(middle)
    gap_if_b, gap_if_a = (np.abs(bars[o, 1:] - bars[c, :-1]).mean() for o, c in ((a, b), (b, a)))
    crosses = (bars[a] > bars[b]).any() and (bars[a] < bars[b]).any()
    if inside.mean() < 0.98 or not narrow or not crosses:
        return None
    # A bar opens near the close before it. Where that is not plain, the close comes later.
    return int(a if gap_if_a < 0.8 * gap_if_b else b)


def _tick_price(values: Values, numeric: list[int]) -> tuple[tuple[int, ...], str, bool] | None:
    """A price or a quote, beside sizes and running numbers."""
    prices = []
    for place, column in enumerate(values):
        column = column[np.isfinite(column)]
        steps = np.diff(column)
        if len(steps) and column.min() > 0 and not ((steps >= 0).all() and (column % 1 == 0).all()):
            prices += [place] if np.abs(steps).mean() < 0.02 * column.mean() else []
    if len(prices) == 1 and np.nanmin(values) >= 0:
        return (numeric[prices[0]],), f"Used column {numeric[prices[0]]}, the price.", False
    if len(prices) == 2:
        spread = values[prices[1]] / values[prices[0]] - 1
        if np.nanmin(spread) >= 0 and np.nanmedian(spread) < 0.002:
            bid, ask = (numeric[place] for place in prices)
            return (bid, ask), f"Used the midpoint of columns {bid} and {ask}.", False
    return None
