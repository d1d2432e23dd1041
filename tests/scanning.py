"""Data and shorthand that the scan's tests share."""

import numpy as np
import polars as pl
from markets import simulate


def pairs(links):
    return [(int(source), int(target)) for source, target in links["source", "target"].iter_rows()]


def row(frame, source, target):
    return frame.row(
        by_predicate=(pl.col("source") == source) & (pl.col("target") == target), named=True
    )


def coins(seed, steps=500, series=2):
    return np.random.default_rng(seed).choice([-1.0, 1.0], (steps, series))


def weekdays(count):
    return np.busday_offset("2010-01-04", np.arange(count))


def dated(values, names=None):
    names = names or [str(column) for column in range(values.shape[1])]
    frame = pl.DataFrame(values, schema=names, orient="row", nan_to_null=True)
    return frame.insert_column(0, pl.Series("date", weekdays(len(values))))


def as_given(market, series=None):
    """The first `series` of a market of `hard_markets`, with its times if it has any."""
    values = market.values[:, :series]
    if market.times is None:
        return values
    return dated(values).with_columns(date=pl.Series(market.times))


def tick_streams(seed, rates=(1.0, 0.1), delay=0.0, bounce=0.0, seconds=86_400):
    """Streams "a" and "b" of one efficient price, trading `rates` times a second; "b" is late."""
    rng = np.random.default_rng(seed)
    efficient = np.cumsum(rng.normal(0, 1e-4 * 0.1**0.5, 10 * seconds + 1))
    streams = []
    for name, rate, late in zip("ab", rates, (0, delay), strict=True):
        times = np.unique(rng.integers(int(1000 * delay), 1000 * seconds, int(rate * seconds)))
        level = efficient[(times - int(1000 * late)) // 100]
        price = 100 * np.exp(level + 1e-4 * bounce * rng.choice([-1, 1], len(times)))
        streams.append(
            pl.DataFrame({"time": np.datetime64("2024-03-04", "ms") + times, name: price})
        )
    return streams[0].join(streams[1], "time", "full", coalesce=True).sort("time")


def spill_over(seed):
    """Returns in which each even series' large moves enlarge the next one's."""
    returns = np.diff(np.log(simulate(seed).prices), axis=0)
    sizes = pl.DataFrame(np.abs(returns[:, 0::2]))
    scaled = (sizes / sizes.select(pl.all().ewm_mean(alpha=0.06).shift())).fill_null(1).to_numpy()
    returns[1:, 1::2] *= np.exp(0.2 * (np.minimum(scaled[:-1], 3) - 1))
    return returns


def reborn(seed, series, days, born, dies=None):
    """Returns with linear links of twice the usual strength, which last from `born` to `dies`."""
    plain, linked = (
        np.diff(np.log(simulate(seed, series, days, link=link).prices), axis=0)
        for link in (None, "linear")
    )
    plain[born:dies] += 2 * np.sqrt(days / 2500) * (linked - plain)[born:dies]
    return plain
