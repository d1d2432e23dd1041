"""What the values alone say about columns: whether they are series, or fields of one."""

from __future__ import annotations

from itertools import permutations
from typing import NamedTuple

import numpy as np

from ._table import Axis, Values

CHECKED_ROWS = 500
LEAST_CLOCK = 1e9
_ENOUGH_ROWS = 20
_MOST_FIELDS = 30
# Among more columns than this, some are too often in a bar's order by chance to look twice.
_FIELDS_OF_A_BAR = 7
# A share of the price by which ticks of one instrument seldom move.
_FAR = 0.03


class Fields(NamedTuple):
    """Why `columns` describe one instrument, and its price or its bid and ask if that is plain."""

    because: str
    columns: tuple[int, ...]
    price: tuple[int, ...] = ()


def _median(values: Values) -> Values:
    """Of each row. On so few values, NumPy's own spends most of its time getting ready."""
    ordered, size = np.sort(values), values.shape[-1]
    return np.asarray((ordered[..., (size - 1) // 2] + ordered[..., size // 2]) / 2)


def _restlessness(values: Values) -> Values:
    """For each row, how far values lie from the one before, against how far from the median."""
    steps = np.abs(values[..., 1:] - values[..., :-1]).sum(axis=-1) / (values.shape[-1] - 1)
    spread = np.abs(values - _median(values)[..., None]).sum(axis=-1) / values.shape[-1]
    return np.asarray(steps / np.where(spread > 0, spread, np.nan))


def is_persistent(values: Values, limit: float = 0.8) -> bool:
    """Whether each value is near the one before, as levels are and returns and sizes are not."""
    values = values[np.isfinite(values)]
    return len(values) > 2 and bool(_restlessness(values) < limit)


def is_clock(values: Values) -> bool:
    """Whether values are Unix times, or running numbers as large."""
    values = values[values > 0]
    if len(values) < 8 or values.min() < LEAST_CLOCK or np.ptp(values) > 0.7 * values.min():
        return False
    steps = np.diff(values)
    return bool(steps.any() and 20 * min((steps < 0).sum(), (steps > 0).sum()) <= len(steps))


def checked_ends(columns: int, rows: int) -> list[slice]:
    """The rows to look at. In the oldest, vendors often copy the close into every field."""
    ends = [slice(CHECKED_ROWS), slice(-CHECKED_ROWS, None)]
    return ends if rows > CHECKED_ROWS and columns <= _FIELDS_OF_A_BAR else ends[:1]


def find_fields(values: Values, axis: Axis, *, has_header: bool) -> Fields | None:
    """What shows that the columns in `values`, in order of time, are not separate series."""
    columns = np.arange(len(values))
    if values.shape[1] < (least_rows := 8 if has_header else 3):
        return None
    if is_many := len(values) > _MOST_FIELDS:  # Then look only at those nearest to the first.
        some_rows = values[:, :: values.shape[1] // 8 + 1]
        columns = np.sort(np.argsort(np.fmax.reduce(np.abs(some_rows - some_rows[0]), axis=1))[:6])
    columns = columns[2 * np.isfinite(values[columns]).sum(axis=1) > values.shape[1]]
    values = values[columns].compress(np.isfinite(values[columns]).all(axis=0), axis=1)
    if len(values) < 2 or values.shape[1] < least_rows:
        return None
    levels, sizes, counters = _sorted_out(values, axis == "date")
    found = _bar(values, levels)
    is_enough = values.shape[1] >= _ENOUGH_ROWS or not has_header
    if not found and not is_many and is_enough and axis in ("date", "utc", "naive"):
        found = _pair(values, levels, axis == "date") or _companion(values, levels, sizes)
        if not found and axis != "date" and (counters or (sizes and not has_header)):
            lone = tuple(levels) * (len(levels) == 1)
            found = Fields("a price beside sizes or running numbers", (*levels, *counters), lone)
        if found and has_header:  # Names that are not understood may say something else.
            found = found._replace(price=())
    if found is None:
        return None
    price = () if is_many else tuple(int(columns[i]) for i in found.price)
    return Fields(found.because, tuple(int(columns[i]) for i in found.columns), price)


def _sorted_out(values: Values, is_daily: bool) -> tuple[list[int], list[int], list[int]]:
    """The columns that move as prices do, as volumes do, and as large running numbers do."""
    logs, rises = np.log(np.where(values > 0, values, np.nan)), np.diff(values)
    moves, middle, varies = np.abs(np.diff(logs)), _median(values), rises.any(axis=1)
    step = _median(np.where(np.isnan(moves), 1, moves))
    is_calm = np.where(np.isnan(moves), step[:, None], moves).mean(axis=1) < 0.3
    drifts = _restlessness(logs) < np.where(middle > 1e6, 0.3, 0.5)
    is_whole = (values == values.round()).all(axis=1)
    scales = [middle > 1e5, (middle > 1e4) & is_whole, (middle < 100) & is_daily]
    usual = np.select(scales, [0.04, 0.08, 0.4], 0.15)
    is_size = (step > usual) & ~drifts
    # A price is not a clock, a counter or a constant.
    counts = is_whole & ((rises >= 0).all(1) | (rises <= 0).all(1))
    counts |= [own.max() > LEAST_CLOCK and is_clock(own) for own in values]
    is_level = varies & (drifts | is_calm) & ~is_size
    kinds = is_level & ~counts, is_size & ~counts, counts & varies & (middle > 1e4)
    levels, sizes, counters = (
        np.flatnonzero(k & (values.min(axis=1) >= 0)).tolist() for k in kinds
    )
    return levels, sizes, counters


def _bar(values: Values, levels: list[int]) -> Fields | None:
    """A high and a low that enclose other prices as tightly as one step moves them."""
    prices = values[levels].compress((values[levels] > 0).all(axis=0), axis=1)
    if len(levels) < 3 or prices.shape[1] < 3:
        return None
    above = (prices[:, None] >= prices).mean(axis=2) >= 0.95
    best: list[int] = []
    steps = np.abs(np.diff(prices)).mean(axis=1)
    means = prices.mean(axis=1)
    is_near = means[:, None] - means < 8 * steps.max()
    for high, low in np.argwhere(above & ~above.T & is_near).tolist():
        inner = sorted({*np.flatnonzero(above[high] & above[:, low]).tolist()} - {high, low})
        spread = prices[high] - prices[low]
        if len(inner) + 2 <= max(len(best), 2 + (len(spread) < _ENOUGH_ROWS)):
            continue
        # Separate series can keep their order too, but then they drift within it.
        places = (prices[inner] - prices[low])[:, spread > 0] / spread[spread > 0]
        swings = places.shape[1] > 1 and _median(np.abs(np.diff(places)).mean(axis=0)) > 0.15
        step = steps[inner].mean()
        # Few rows may do all this by chance, but hardly open where the row before closed.
        follows = len(spread) >= _ENOUGH_ROWS or min(_overnights(prices, inner))[0] < 0.7 * step
        is_tight = spread.mean() < 8 * step
        if swings and follows and is_tight and not is_persistent(spread / prices[low], 0.55):
            best = [high, low, *inner]
    if not best:
        return None
    # Any other price may be the adjusted close, or another instrument's.
    close = _close_of(prices, best[2:]) if len(best) == len(levels) else None
    price = () if close is None else (levels[close],)
    return Fields("the high, low and other prices of a bar", tuple(levels[i] for i in best), price)


def _overnights(prices: Values, inner: list[int]) -> list[tuple[float, int]]:
    """For each column as the close, how far from it the nearest other opens the next row."""
    gaps = np.abs(prices[inner][:, None, 1:] - prices[inner][:, :-1]).mean(axis=2)
    np.fill_diagonal(gaps, np.inf)
    return list(zip(gaps.min(axis=0).tolist(), inner, strict=True))


def _close_of(prices: Values, inner: list[int]) -> int | None:
    """A bar opens near the close before it. Where that is not plain, the close comes later."""
    ranked = sorted(
        {prices[i].tobytes(): (gap, i) for gap, i in _overnights(prices, inner)}.values()
    )
    if len(ranked) > 1 and ranked[0][0] < 0.8 * ranked[1][0]:
        return ranked[0][1]
    return inner[1] if len(inner) == 2 and (inner[1] - inner[0] == 3 or len(ranked) == 1) else None


def _pair(values: Values, levels: list[int], is_daily: bool) -> Fields | None:
    """Two prices that stay within a step or so of each other, in a way that two series do not."""
    if len(levels) > 6:
        return None
    is_whole = len(levels) == 2
    steps, means = np.abs(np.diff(values)).mean(axis=1), values.mean(axis=1)
    for a, b in permutations(levels, 2):
        is_tight = (
            0
            < means[b] - means[a]
            < (3 * steps[b] if is_daily else max(6 * steps[b], 0.002 * means[b]))
        )
        overnight = np.abs(values[a, 1:] - values[b, :-1]).mean()
        # Within a day, one venue may well trail another, but an open is written before its close.
        is_open = (is_daily or (a < b and len(values) == 2)) and overnight < 0.8 * steps[b]
        if not (is_tight or is_open) or not is_persistent(values[b]):
            continue
        spread = values[b] - values[a]
        shares = spread / np.maximum(values[b], 1e-300)
        # Rounded to a tick, a quote's spread takes few values, which it may keep for long.
        is_loose = not is_persistent(shares, 0.7) or len(np.unique(spread.round(9))) <= 3
        if is_tight and is_loose and spread.min() >= 0:
            sides = (a, b) if is_whole and not is_daily else ()
            return Fields("a bid and an ask, or a low and a high", (a, b), sides)
        # A series followed by its own exact copy, one step late, is the usual way to try a scan.
        is_trial = overnight == 0 and a > b and len(values) == len(levels)
        if is_open and not is_persistent(shares, 1) and not is_trial:
            return Fields("an open and a close", (a, b), (b,) if is_whole and is_daily else ())
    return None


def _companion(values: Values, levels: list[int], sizes: list[int]) -> Fields | None:
    """A price beside its own change, or beside volumes."""
    if not levels:
        return None
    signs = np.sign(np.diff(values[levels]))
    moved = np.maximum(np.abs(signs).sum(axis=1, keepdims=True), _ENOUGH_ROWS - 2)
    likeness = signs @ np.sign(values[:, 1:]).T / moved
    likeness[:, (values >= 0).all(axis=1)] = 0
    # A market value moves as the price does, and is no further instrument.
    instruments = (~np.triu(signs @ signs.T / moved > 0.85, 1).any(axis=0)).sum()
    lone = tuple(levels) if len(levels) == 1 else ()
    if len(pairs := np.argwhere(likeness > 0.85)):
        return Fields("a price and its change", (levels[pairs[0][0]], pairs[0][1]), lone)
    if instruments == 1 and np.ptp(np.log10(values[levels].mean(axis=1))) > 4:
        return Fields("a price and a market value", tuple(levels))
    if sizes and instruments <= 2 * len(sizes) - 1 + (len(levels) > 2):
        return Fields("a price and a volume", (levels[0], sizes[0]), lone)
    return None


def alternates(values: Values) -> tuple[float, float] | None:
    """Two prices far apart, if the series keeps jumping between such."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not 0 <= low < high / (1 + _FAR):
        return None
    logs = np.log(values := values[values > 0])
    jumps = np.abs(np.diff(logs))
    far = np.flatnonzero(jumps[12:] > _FAR) + 13
    # The bounce of a penny stock is as large, but keeps to a few values.
    if len(far) < max(5, len(logs) // 50) or len(set(logs)) < 10:
        return None
    back = np.abs(logs[far, None] - logs[far[:, None] - np.arange(2, 13)]).min(axis=1)
    levels = np.sort(logs)
    is_parted = np.diff(levels[len(logs) // 50 : len(logs) - len(logs) // 50]).max() > _FAR / 2
    if not is_parted or np.median(back / jumps[far - 1]) > 0.05:
        return None
    return values[far[0] - 1], values[far[0]]
