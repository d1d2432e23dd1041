"""One ticker on several exchanges, or in several currencies or contracts."""

import numpy as np
import polars as pl
import pytest

import prequential as preq

RNG = np.random.default_rng(0)
TIMES = np.datetime64("2024-03-04T09:30", "ms") + RNG.integers(1, 2000, 400).cumsum()
TICKS = pl.DataFrame(
    {
        "time": TIMES,
        "symbol": RNG.choice(["BTC", "ETH"], 400),
        "exchange": RNG.choice(["north", "south"], 400),
        "side": RNG.choice(["buy", "sell"], 400),
        "price": 100.5 + RNG.integers(0, 9, 400),
    }
)


@pytest.fixture
def load(tmp_path):
    def load(frame, **overrides):
        frame.write_csv(tmp_path / "x.csv")
        panel = preq.load(tmp_path / "x.csv", **overrides)
        assert panel.frame.equals(preq.load(frame, **overrides).frame)
        return panel

    return load


@pytest.mark.parametrize("column", ["exchange", "EX", "currency", "contract"])
def test_ticks_of_one_symbol_are_kept_apart(load, column):
    panel = load(TICKS.rename({"exchange": column}))
    assert len(panel.names) == 4
    for (symbol, venue), own in TICKS.group_by("symbol", "exchange"):
        assert panel.frame[f"{symbol} ({venue})"].drop_nulls().equals(own["price"])


def test_naming_the_tickers_pools_the_venues_but_not_the_reverse(load):
    assert sorted(load(TICKS, ticker="symbol").names) == ["BTC", "ETH"]
    assert "north (ETH)" in load(TICKS, ticker="exchange").names


def test_a_ticker_that_moves_stays_whole(load):
    moved = TICKS.with_columns(exchange=pl.Series(["north"] * 200 + ["south"] * 200))
    assert sorted(load(moved).names) == ["BTC", "ETH"]


def test_daily_bars_are_kept_apart_only_where_they_disagree(load):
    days = pl.Series(np.datetime64("2024-03-11") + np.arange(4))
    closes = pl.Series([1.5, 2.5, 3.5, 4.5])

    def bars(symbol, exchange, close):
        frame = pl.DataFrame({"date": days, "close": close})
        return frame.with_columns(symbol=pl.lit(symbol), exchange=pl.Series(list(exchange)))

    parts = [bars("A", "xxxx", closes), bars("A", "yyyy", closes * 2), bars("B", "xyxy", closes)]
    panel = load(pl.concat([*parts, bars("C", "xxxx", closes), bars("C", "yyyy", closes)]))
    assert panel.names == ["A (x)", "A (y)", "B", "C"]
    assert panel.frame["A (y)"].to_list() == [3, 5, 7, 9]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_with_one_venue_continues_that_venue(tmp_path, suffix):
    first, second = TICKS[:200], TICKS[200:].filter(exchange="north")
    for number, part in enumerate((first, second)):
        getattr(part, f"write_{suffix}")(tmp_path / f"{number}.{suffix}")
    found, expected = preq.load(tmp_path), preq.load(pl.concat([first, second]))
    assert sorted(found.names) == sorted(expected.names)
    assert found.frame[expected.frame.columns].equals(expected.frame)


def test_whole_numbers_named_quote_may_be_the_prices(load):
    quotes = TICKS.select("time", "symbol", quote=pl.col("price").cast(int))
    assert (
        sorted(load(quotes).names) == sorted(load(quotes, column="quote").names) == ["BTC", "ETH"]
    )
