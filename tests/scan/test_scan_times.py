"""Dates, closing times and bars."""

from datetime import timedelta

import numpy as np
import polars as pl
from markets import simulate
from polars.testing import assert_frame_equal
from scanning import dated, row, weekdays

import prequential as preq

OWN = ["source", "target", "lag", "bits", "p", "n"]


def test_another_series_dates_change_no_pair():
    stocks = dated(simulate(0, 8, 600, link="linear").prices)
    days = np.arange(np.datetime64("2009-12-01"), np.datetime64("2012-12-01"))
    coin = pl.DataFrame({"date": days, "coin": simulate(1, 1, len(days)).prices[:, 0]})
    both = preq.scan(stocks.join(coin, "date", "full", coalesce=True).sort("date")).table
    without_coin = both.filter(pl.col("source") != "coin", pl.col("target") != "coin")
    assert_frame_equal(without_coin[OWN], preq.scan(stocks).table[OWN], check_exact=True)


def test_daylight_saving_decides_date_by_date():
    # New York closes after 20:30 UTC in winter, and before it in summer.
    source, noise = np.random.default_rng(0).normal(size=(2, 2000))
    frame = dated(np.c_[source, np.roll(source, 1) + 0.1 * noise], ["ny", "fund"])
    closes = {"ny": "16:00 America/New_York", "fund": "20:30 UTC"}
    month = pl.col("date").dt.month()
    summer = preq.scan(frame.filter(month.is_between(4, 10)), 1, closes=closes)
    winter = preq.scan(frame.filter(month.is_in([12, 1, 2])), 1, closes=closes)
    assert row(summer.links, "ny", "fund")["effect"] > 0.9
    assert winter.links.is_empty()
    assert row(winter.overlaps, "ny", "fund")["effect"] > 0.9


def test_weekly_bars_stamped_on_monday_fake_no_lead():
    prices = simulate(0, 1, 5000).prices[:, 0]
    weekly = np.full(5000, np.nan)
    weekly[0::5] = prices[4::5]
    for closes in (None, "same", "XNYS"):
        result = preq.scan(dated(np.c_[prices, weekly]), closes=closes)
        assert result.tests == 2
        assert result.links.filter(source="1").is_empty()


def bars(returns, per_day):
    minutes = np.tile(np.arange(per_day), len(returns) // per_day) * np.timedelta64(5, "m")
    opens = np.repeat(weekdays(len(returns) // per_day), per_day) + np.timedelta64(9, "h")
    prices = pl.DataFrame(100 * np.exp(0.001 * np.cumsum(returns, axis=0)), ["a", "b"])
    return prices.insert_column(0, pl.Series("time", (opens + minutes).astype("datetime64[us]")))


def test_nothing_crosses_the_night():
    returns = np.random.default_rng(0).normal(size=(8000, 2))
    # The overnight move, and the first after it, copy the last of the day before.
    returns[8::8, 1], returns[9::8, 1] = returns[7:-1:8, 0], 2 * returns[7:-1:8, 0]
    result = preq.scan(bars(returns, 8), lags=3)
    assert result.every == timedelta(minutes=5)
    assert result.links.is_empty()
    assert result.profile("a", "b")["n"].to_list() == [6000, 5000, 4000]


def test_longer_bars_stamped_at_their_open_fake_no_lead():
    steps = np.random.default_rng(0).normal(size=(24_000, 1))
    frame = bars(np.c_[steps, steps], 96)
    hourly = pl.when(pl.col("time").dt.minute() == 0).then(pl.col("b").shift(-11))
    assert preq.scan(frame.with_columns(hourly)).links.filter(source="b").is_empty()
