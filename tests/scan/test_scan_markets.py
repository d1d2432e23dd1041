"""False links and power, on simulated markets whose links are known."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from markets import NO_LINKS, WITH_LINKS, simulate
from scanning import dated, pairs
from scipy.signal import lfilter
from statsmodels.stats.contingency_tables import StratifiedTable

import prequential as preq

SEEDS = range(20)
ONE_CLOCK = [name for name in NO_LINKS if name != "time-zones"]


@cache
def planted(name):
    return [simulate(seed, **WITH_LINKS[name]) for seed in SEEDS]


@pytest.mark.parametrize("days", [500, 2500, 10_000])
@pytest.mark.parametrize("name", ONE_CLOCK)
def test_markets_without_links_give_none(name, days):
    small, links = [], []
    for seed in SEEDS:
        prices = simulate(seed, days=days, **NO_LINKS[name]).prices
        relatives = prices[1:] / prices[:-1]
        forms = [(prices, 1), (prices, 3), (np.log(relatives), 1), (relatives, 1)]
        tables = [preq.scan(values, lags=lags).table for values, lags in forms]
        small.append([(table["p"] < 0.05).mean() for table in tables])
        links.append([(table["q"] <= 0.05).sum() for table in tables])
    assert np.mean(small, axis=0).max() <= 0.06
    assert np.mean(links, axis=0).max() <= 0.5


@pytest.mark.parametrize(
    ("name", "least"), [("linear", 0.8), ("magnitude", 0.6), ("interaction", 0.6)]
)
def test_planted_links_are_found_and_stay_direct(name, least):
    links = [preq.scan(market.prices, lags=1).links for market in planted(name)]
    found, false = np.mean(
        [m.score(pairs(f)) for m, f in zip(planted(name), links, strict=True)], 0
    )
    assert found >= least
    assert false <= 0.08
    assert pl.concat(links)["direct"].mean() >= 0.95
    shape = {"linear": "trend", "magnitude": "general", "interaction": "interaction"}[name]
    assert (pl.concat(links)["shape"] == shape).mean() > 0.85


def test_a_link_at_lag_three_is_named():
    named = []
    for seed in SEEDS:
        market = simulate(seed, link="linear", lag=3)
        named.append(market.score(pairs(preq.scan(market.prices).links.filter(lag=3)))[0])
    assert np.mean(named) >= 0.6


@pytest.mark.parametrize("lags", [1, 3])
def test_bits_average_zero_over_unlinked_pairs(lags):
    for market in planted("linear")[:5]:
        table = preq.scan(market.prices, lags=lags).table
        assert (
            abs(table.filter([pair not in market.links for pair in pairs(table)])["bits"].mean())
            < 5e-4
        )


@pytest.mark.parametrize("sign", [1, -1])
def test_copying_the_sign_carries_most_of_a_bit(sign):
    source, size = np.random.default_rng(0).normal(size=(2, 5000))
    target = sign * np.sign(np.roll(source, 1)) * np.abs(size)
    link = preq.scan(np.c_[source, target]).links.row(0, named=True)
    assert (link["source"], link["lag"], link["effect"]) == ("0", 1, sign)
    assert link["bits"] == pytest.approx(0.8, abs=0.02)


def test_two_level_sources_match_statsmodels():
    rng = np.random.default_rng(1)
    x = rng.choice([-1, 1], 800)
    y = np.where(rng.random(800) < 0.15, np.roll(x, 1), rng.choice([-1, 1], 800))
    cells = np.zeros((2, 2, 2))
    np.add.at(cells, ((x[:-1] + 1) // 2, (y[1:] + 1) // 2, (y[:-1] + 1) // 2), 1)
    expected = 2 * StratifiedTable(cells).test_null_odds().pvalue
    assert preq.scan(np.c_[x, y], lags=1).links["p"][0] == pytest.approx(expected, rel=1e-4)


def test_closing_times_remove_the_links_that_dates_fake():
    by_date, by_clock = [], []
    for seed in SEEDS:
        market = simulate(seed, time_zones=True)
        by_date.append((preq.scan(market.prices, lags=1).table["q"] <= 0.05).sum())
        by_clock.append(len(preq.scan(dated(market.prices), closes=market.closes).links))
        by_clock.append(len(preq.scan(market.prices, lags=1, closes=market.closes).links))
    assert np.mean(by_date) > 1100
    assert max(np.mean(by_clock[0::2]), np.mean(by_clock[1::2])) <= 0.5


def test_links_are_found_across_time_zones():
    scores = [
        market.score(pairs(preq.scan(market.prices, lags=1, closes=market.closes).links))
        for market in planted("linear-time-zones")
    ]
    found, false = np.mean(scores, axis=0)
    assert found >= 0.7
    assert false <= 0.08


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("memory", ["reversal", "slow-reversal", "bounce"])
def test_own_memory_does_not_leak_across_clocks(memory, known):
    links = []
    for seed in range(6):
        market = simulate(seed, 30, 10_000, time_zones=True, holidays="missing", **NO_LINKS[memory])
        links.append(
            len(preq.scan(dated(market.prices), closes=market.closes if known else None).links)
        )
    assert np.mean(links) <= 1


def split(prices):
    prices[1200:] /= 2
    return prices


SMOOTHINGS = {
    "a weekly mean": lambda prices: lfilter(np.ones(5), 5, prices, axis=0)[5:],
    "a monthly mean": lambda prices: lfilter(np.ones(21), 21, prices, axis=0)[21:],
    "a split": lambda prices: split(SMOOTHINGS["a weighted mean"](prices)),
    "a weighted mean": lambda prices: lfilter([0.1], [1, -0.9], prices, axis=0)[200:],
}


@pytest.mark.parametrize("name", SMOOTHINGS)
def test_smoothing_makes_no_links_and_keeps_real_ones(name):
    tables = [preq.scan(SMOOTHINGS[name](simulate(seed, 30).prices)).table for seed in range(8)]
    assert np.mean([(table["p"] < 0.05).mean() for table in tables]) < 0.06
    assert np.mean([(table["q"] <= 0.05).sum() for table in tables]) <= 0.5
    returns = np.random.default_rng(0).normal(0, 0.01, (2500, 4))
    returns[1:, 1] += 0.3 * returns[:-1, 0]
    prices = 100 * np.exp(returns.cumsum(axis=0))
    smoothed = SMOOTHINGS[name](prices)
    smoothed[:, 0] = prices[-len(smoothed) :, 0]
    assert preq.scan(smoothed).links.row(0)[:3] == ("0", "1", 1)
