"""How large a lead is, and how large one would have had to be."""

import numpy as np
import polars as pl
import pytest
from hard_markets import DAYS, _parts, planted
from scanning import pairs, row

import prequential as preq


def test_the_interval_covers_the_planted_size():
    covered = []
    for seed in range(20):
        market = planted(seed, strength=0.15)
        volatility = _parts(np.random.default_rng(seed), DAYS, 60)[3].mean(axis=0)
        for link in preq.scan(market.values).links.iter_rows(named=True):
            if (int(link["source"]), target := int(link["target"])) in market.links:
                covered.append(link["bp_low"] < 0.15e4 * volatility[target] < link["bp_high"])
    assert 0.93 <= np.mean(covered) <= 0.97


def test_a_lead_is_measured_with_the_targets_own_momentum_held_fixed():
    common, source, own = np.random.default_rng(0).normal(0, 0.01, (3, 50_000))
    source, target = source + common, own + common
    for day in range(1, len(target)):
        target[day] += 0.4 * target[day - 1] + 0.1 * source[day - 1]
    link = row(preq.scan(np.c_[source, target]).links, "0", "1")
    assert link["bp"] == pytest.approx(0.1 * source.std() * 1e4, rel=0.1)
    # Between its fifths a normal source moves 2.8 deviations, each worth 0.4 in the chance.
    assert link["effect"] == pytest.approx(0.1 * 2.8 * 0.4, abs=0.025)


def test_levels_have_no_basis_points():
    moves = np.random.default_rng(0).normal(size=(2500, 2))
    moves[1:, 1] += 0.3 * moves[:-1, 0]
    levels = moves.cumsum(axis=0)
    assert preq.scan(levels - np.median(levels, axis=0)).links["bp"].to_list() == [None]


@pytest.mark.parametrize(("series", "shared"), [(10, 0), (10, 0.5), (10, 0.9), (3, 0.9)])
def test_a_lead_of_the_size_said_is_found_four_times_in_five(series, shared):
    found = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        market, own = rng.normal(size=(1500, 1)), rng.normal(size=(1500, series))
        returns = 0.01 * (np.sqrt(shared) * market + np.sqrt(1 - shared) * own)
        result = preq.scan(returns)
        lead = np.zeros_like(returns)
        lead[1:, 1] = result.detectable.bp / 100 * returns[:-1, 0]
        found.append([(0, 1) in pairs(preq.scan(returns + k * lead).links) for k in (0.5, 1)])
    at_half, at_size = np.mean(found, axis=0)
    assert at_half <= 0.3
    assert at_size >= 0.7
    assert "would usually have been found" in " ".join(repr(result).split())


def test_the_size_said_is_for_the_pairs_tested_in_any_order():
    rng = np.random.default_rng(0)
    returns = 0.01 * (
        rng.normal(size=(1500, 1)) + rng.normal(size=(1500, 40)) * np.arange(1, 41) / 80
    )
    assert preq.scan(returns).detectable == preq.scan(returns[:, ::-1]).detectable
    # A signal shares nothing with its target, so it needs less than a series that does.
    by_signal = preq.scan(returns, signals=rng.normal(size=1500), sources=["signal 0"])
    by_series = preq.scan(returns, sources=["20"])
    assert 2 * by_signal.detectable.correlation < by_series.detectable.correlation


def test_leaders_put_sources_before_their_targets_without_a_link():
    result = preq.scan(planted(0, strength=0.1).values, fdr=1e-30)
    assert result.links.is_empty()
    assert (result.leaders["series"].cast(pl.Int64)[:30] % 2 == 0).mean() >= 0.8
    assert result.leaders["net_lead"].is_sorted(descending=True)
