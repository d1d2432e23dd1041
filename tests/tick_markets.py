"""Streams of ticks whose true delays are known."""

import numpy as np
import polars as pl

START = np.datetime64("2024-03-04", "us")
VOLATILITY = 1e-4


def stamps(rng, rate, seconds):
    """Poisson times, in microseconds."""
    return np.unique(rng.integers(0, int(1e6 * seconds), int(rate * seconds)))


def walk(rng, times, memory=0.0, span=5.0):
    """One log price at each list of `times`.

    With `memory`, that share of each move is repeated, or undone, over the next `span` seconds.
    """
    asked = np.concatenate(times)
    order = np.argsort(asked, kind="stable")
    seconds = asked[order] / 1e6
    gaps = np.diff(seconds, prepend=seconds[0])
    level = np.cumsum(rng.normal(size=len(gaps)) * np.sqrt(gaps))
    if memory:
        area = np.cumsum((level + np.r_[0, level[:-1]]) / 2 * gaps)
        level += memory * (area - np.interp(seconds - span, seconds, area)) / span
    levels = np.empty_like(level)
    levels[order] = VOLATILITY * level
    return np.split(levels, np.cumsum([len(own) for own in times])[:-1])


def long_frame(streams):
    """The `streams`, each a name's times and log prices, with a row for each tick."""
    return pl.concat(
        pl.DataFrame({"time": START + times, "symbol": name, "price": 100 * np.exp(levels)})
        for name, (times, levels) in streams.items()
    )


def venues(seed, rates, seconds, delay=0.0, *, bounce=0.0, memory=0.0, span=5.0, stamp=1, tick=0):
    """Streams "a" and "b" of one price, where "b" is `delay` seconds late.

    Stamps are rounded down to `stamp` microseconds, and prices to the nearest `tick`. That and
    `bounce` are in deviations of a second's move.
    """
    rng = np.random.default_rng(seed)
    times = [stamps(rng, rate, seconds) for rate in rates]
    levels = walk(rng, [times[0], times[1] - int(1e6 * delay)], memory, span)
    streams = {}
    for name, own, level in zip("ab", times, levels, strict=True):
        seen = level / VOLATILITY + bounce * rng.choice([-1, 1], len(own))
        seen = np.round(seen / tick) * tick if tick else seen
        is_last = np.diff(own // stamp, append=-1) != 0
        streams[name] = (own // stamp * stamp)[is_last], VOLATILITY * seen[is_last]
    return long_frame(streams)
