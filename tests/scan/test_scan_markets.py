"""False links and power, on simulated markets whose links are known."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from markets import NO_LINKS, WITH_LINKS, simulate
from scanning import dated, pairs
from scipy.signal import lfilter

import prequential as preq

SEEDS = range(20)
ONE_CLOCK = [name for name in NO_LINKS if name != "time-zones"]


@cache
def planted(name):
    return [simulate(seed, **WITH_LINKS[name]) for seed in SEEDS]


@pytest.mark.parametrize(("series", "days"), [(4, 2500), (30, 500), (30, 2500), (30, 10_000)])
@pytest.mark.parametrize("name", ONE_CLOCK)
def test_markets_without_links_give_none(name, series, days):
    small, links = [], []
    for seed in SEEDS:
        prices = simulate(seed, series, days, **NO_LINKS[name]).prices
        tables = [preq.scan(prices, lags=lags).table for lags in (1, 3)]
        small.append([(table["p"] < 0.05).mean() for table in tables])
        links.append([(table["q"] <= 0.05).sum() for table in tables])
    assert np.mean(small) <= (0.06 if series > 4 else 0.08)
    assert np.mean(links, axis=0).max() <= 0.3


@pytest.mark.parametrize("name", ["linear", "magnitude", "interaction"])
def test_planted_links_are_found_in_half_the_days_and_stay_direct(name):
    links = [preq.scan(market.prices[:1250]).links for market in planted(name)]
    found, false = np.mean(
        [m.score(pairs(f)) for m, f in zip(planted(name), links, strict=True)], 0
    )
    assert found >= 0.95
    assert false <= 0.07
    links = pl.concat(links)
    assert links["direct"].mean() >= 0.95
    assert (links["through"] == "own").mean() >= 0.95
    shape = {"linear": "trend", "magnitude": "general", "interaction": "interaction"}[name]
    assert (links["shape"] == shape).mean() > 0.85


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
def test_copying_the_sign_decides_the_direction(sign):
    source, size = np.random.default_rng(0).normal(size=(2, 5000))
    target = sign * np.sign(np.roll(source, 1)) * np.abs(size)
    link = preq.scan(np.c_[source, target]).links.row(0, named=True)
    assert (link["source"], link["lag"]) == ("0", 1)
    assert link["effect"] == pytest.approx(sign, abs=0.02)


@pytest.mark.parametrize("correlation", [0.1, 0.3, 0.6])
def test_bits_are_the_information_of_a_gaussian_channel(correlation):
    source, noise = np.random.default_rng(0).normal(size=(2, 100_000))
    target = correlation * np.roll(source, 1) + np.sqrt(1 - correlation**2) * noise
    bits = preq.scan(np.c_[source, target]).links["bits"][0]
    assert bits == pytest.approx(-np.log2(1 - correlation**2) / 2, rel=0.2)


def test_closing_times_remove_the_links_that_dates_fake():
    by_date, by_clock = [], []
    for seed in SEEDS:
        market = simulate(seed, time_zones=True)
        by_date.append((preq.scan(market.prices, lags=1).table["q"] <= 0.05).sum())
        by_clock.append(len(preq.scan(dated(market.prices), closes=market.closes).links))
        by_clock.append(len(preq.scan(market.prices, lags=1, closes=market.closes).links))
    assert np.mean(by_date) > 300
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
