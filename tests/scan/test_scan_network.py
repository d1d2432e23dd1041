"""Common drivers, volatility, windows and executors."""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl
import pytest
from markets import simulate
from polars.testing import assert_frame_equal
from scanning import dated, pairs, row, spill_over

import prequential as preq


@pytest.mark.parametrize("lags", [1, 3])
def test_the_market_explains_its_slow_followers(lags):
    spurious, direct, true = [], [], []
    for seed in range(10):
        market = simulate(seed, slow_followers=True)
        given = preq.scan(market.prices, lags, given=["0"]).links
        assert len(given.filter(source="0")) >= 28
        spurious.append(len(given.filter(pl.col("source") != "0")))
        links = preq.scan(market.prices, lags).links
        assert len(links.filter(through="shared")) > 400
        direct.append(links["direct"].sum())
        true.append(len(market.links & set(pairs(links.filter("direct")))))
    assert np.mean(spurious) <= 1
    assert np.mean(direct) <= 45
    assert np.mean(true) >= 20


@pytest.mark.parametrize("seed", range(5))
def test_the_middle_of_a_chain_explains_its_ends(seed):
    a, b, c = np.random.default_rng(seed).normal(size=(3, 2500))
    b += 0.8 * np.roll(a, 1)
    c += 0.8 * np.roll(b, 1)
    chain = pl.DataFrame({"A": a, "B": b, "C": c})
    links = preq.scan(chain, fdr=0.01).links
    assert row(links, "A", "B")["direct"]
    assert row(links, "B", "C")["direct"]
    assert row(links, "A", "C")["explained_by"] == "B"
    assert row(preq.scan(chain, given="B").table, "A", "C")["p"] > 0.01


def test_size_ignores_shared_volatility_and_finds_spill_over():
    shared = [len(preq.scan(simulate(seed).prices, 1, channel="size").links) for seed in range(20)]
    assert np.mean(shared) <= 2
    planted = {(source, source + 1) for source in range(0, 60, 2)}
    found = [set(pairs(preq.scan(spill_over(seed), 1, channel="size").links)) for seed in range(10)]
    assert np.mean([len(planted & links) for links in found]) >= 0.7 * 30


def test_each_window_is_a_scan_of_its_own_rows():
    frame = dated(simulate(0, 6, 1100, link="linear").prices)
    rolling = preq.rolling_scan(frame, 500, 250, lags=2)
    assert rolling.ends.to_list() == frame["date"].gather([499, 749, 999, 1099]).to_list()
    for end in rolling.ends:
        alone = preq.scan(frame.filter(pl.col("date") <= end).tail(500), lags=2).table
        window = rolling.table.filter(end=end)
        assert_frame_equal(window.drop("end", "q"), alone.drop("q"), check_exact=True)


def test_false_discoveries_are_controlled_over_all_windows():
    runs = [preq.rolling_scan(simulate(seed, 8, 4000).prices, 400) for seed in range(40)]
    assert np.mean([len(rolling.links) > 0 for rolling in runs]) <= 0.1


def test_windows_may_be_lengths_of_time():
    frame = dated(simulate(0, 4, 2610).prices)
    rolling = preq.rolling_scan(frame, "5y", "1y")
    assert set(np.diff(rolling.ends.to_numpy()[:-1]).astype(int)) <= set(range(362, 369))
    assert len(rolling) in (6, 7)
    assert all(
        1822 <= (last - first).days < 1827 for first, last in (scan.span for scan in rolling)
    )
    assert "windows of 5y" in repr(rolling)
    for data, window, cause in [
        (frame, "6m", "6mo"),
        (frame, "20y", "more than"),
        (frame[:, 1:], "5y", "no times"),
    ]:
        with pytest.raises(preq.InputError, match=cause):
            preq.rolling_scan(data, window)


def test_what_the_numbers_are_is_settled_once_for_all_windows():
    # These rates are positive throughout the first window, and cross zero only later.
    rates = simulate(0, 3, 1000).prices / 100 + np.linspace(5, -5, 1000)[:, None]
    assert preq.scan(rates[:250]).series["reading"][0] == "prices"
    assert {scan.series["reading"][0] for scan in preq.rolling_scan(rates, 250)} == {"levels"}


def test_a_lead_shows_where_it_starts():
    returns = np.random.default_rng(0).normal(size=(4000, 6))
    returns[2000:, 1] += 0.6 * returns[1999:-1, 0]
    ends = preq.rolling_scan(returns, 400, 100).links.filter(source="0", target="1")["end"]
    assert 2000 < ends.min() < 2400
    assert ends.max() == 3999


def test_links_only_keeps_the_same_links():
    prices = simulate(0, link="linear").prices
    whole, brief = preq.scan(prices), preq.scan(prices, links_only=True)
    assert_frame_equal(brief.table, whole.table.filter(pl.col("q") <= 0.05), check_exact=True)
    assert_frame_equal(brief.links, whole.links, check_exact=True)
    assert brief.tests == whole.tests


@pytest.mark.parametrize("links_only", [False, True])
def test_executors_give_the_same_table(links_only):
    market = simulate(0, 50, 800, link="linear", time_zones=True)
    options = {"closes": market.closes, "given": ["0"], "links_only": links_only}
    expected = preq.scan(market.prices, **options).table
    for executor in (ThreadPoolExecutor(3), ProcessPoolExecutor(1, get_context("spawn"))):
        with executor:
            found = preq.scan(market.prices, executor=executor, **options).table
        assert_frame_equal(found, expected, check_exact=True)
