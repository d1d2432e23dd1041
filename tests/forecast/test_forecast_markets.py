"""Forecasts and live links, on simulated markets and on real ones."""

import hard_markets as hard
import numpy as np
import pytest
from markets import NO_LINKS, WITH_LINKS, simulate
from scanning import as_given, dated, pairs, reborn

import prequential as preq


def losses(walk, first=500):
    """Bits a step, alone and with sources, worked out from the arrays."""
    moves = walk.moves[first:]
    chances = (np.where(moves > 0, p[first:], 1 - p[first:]) for p in (walk.p_up_alone, walk.p_up))
    return [-np.log2(p[np.abs(moves) > 0]).mean() for p in chances]


def test_markets_with_no_links_show_none_and_cost_nothing():
    for name, options in NO_LINKS.items():
        market = simulate(0, 20, **options)
        walk = preq.walk_forward(market.prices, closes=market.closes)
        alone, helped = losses(walk)
        assert walk.changes.is_empty(), name
        assert helped - alone < 0.0002, name


def test_flawed_prices_seldom_ever_show_a_link():
    cases = [case for case in hard.NO_LEADS.values() if case.verdict != "LATE"]
    markets = (case.draw(0) for case in cases)
    walks = (preq.walk_forward(as_given(market, 15), kind=market.kind) for market in markets)
    assert sum(not walk.changes.is_empty() for walk in walks) <= 2


def test_memory_beyond_the_controls_is_no_link():
    # Each of these seeds shows one if the surprises are taken to be independent.
    for seed in (1013, 1017, 1018, 1023, 1025):
        returns = hard.NO_LEADS["overlapping-21"].draw(seed).values
        assert preq.walk_forward(returns, kind="returns").changes.is_empty()


@pytest.mark.parametrize("name", WITH_LINKS)
def test_planted_links_are_found(name):
    market = simulate(0, **WITH_LINKS[name])
    found, false = market.score(pairs(preq.Monitor(market.prices, closes=market.closes).links))
    assert found >= 0.85
    assert false <= 0.05


def test_a_later_lag_is_named_and_a_strong_link_casts_no_echo():
    returns = np.diff(np.log(simulate(0, 6, 6000).prices), axis=0)
    returns[2:, 1] += 1.5 * (returns[:-2, 0] - returns[:-2, 2:].mean(axis=1) / 2)
    assert preq.Monitor(returns).links["source", "target", "lag"].row(0) == ("0", "1", 2)
    market = hard.bellwether(0, 0.3)
    assert market.score(pairs(preq.Monitor(market.values).links)) == (14, 0)


def test_links_are_born_late_and_fade():
    returns = reborn(0, 20, 7000, born=3000, dies=5000)
    changes = preq.walk_forward(returns).changes
    born, faded = (changes.filter(change=change)["at"] for change in ("born", "faded"))
    assert len(born) == len(faded) == 10
    assert 3000 < born.min() < born.median() < 3750
    assert 5000 < faded.median() < 5500


def test_an_interpolated_series_is_left_out_and_says_so():
    market = hard.NO_LEADS["weekly-interpolated"].draw(0)
    walk = preq.walk_forward(market.values[:, :6])
    assert "interpolated values hold later news: 1, 3, 5" in repr(walk)
    assert walk.targets["steps"].to_list()[1::2] == [0, 0, 0]


def test_an_unknown_clock_earns_nothing():
    market = hard.NO_LEADS["fx-unknown-closes"].draw(0)
    assert preq.walk_forward(market.values).total.bits > 0.002
    assert preq.walk_forward(as_given(market)).total.bits < 0.0002


def test_the_worth_is_what_the_arrays_give():
    prices = simulate(0, 6, slow_followers=True, holidays="filled").prices
    walk = preq.walk_forward(prices, cost_bp=3)
    alone, helped = losses(walk, 0)
    edge, moves = (walk.p_up - walk.p_up_alone)[21:], np.diff(np.log(prices), axis=0)[20:]
    held = np.sign(edge) * (np.abs(edge) > 0.01)
    gain, traded = 1e4 * (held * np.expm1(moves)).sum(), np.abs(np.diff(held, axis=0)).sum()
    total = walk.total
    assert (total.bits, total.loss) == pytest.approx((alone - helped, helped))
    assert total.gain_bp == pytest.approx((gain - 3 * traded) / np.abs(held).sum())
    assert total.break_even_bp == pytest.approx(gain / traded)
    assert walk.through_time["bits"][-1] == pytest.approx(total.bits * total.steps)
    assert walk.calibration["steps"].sum() == total.steps


def test_nyse_forecasts_save_bits_and_are_calibrated(shared):
    walk = preq.walk_forward(shared / "data/nyse_cover_relatives.csv.gz")
    alone, helped = losses(walk)
    assert alone - helped >= 0.0029
    assert helped < 0.9925  # Ridge regression's best is in docs/benchmarks.md.
    assert (walk.calibration["forecast"] - walk.calibration["observed"]).abs().max() < 0.02
    assert walk.monitor.links["source"][0] == "ibm"


def test_real_overlaps_are_no_links_and_a_real_tick_lead_is_one(shared):
    assert preq.walk_forward(shared / "data/world_indices").changes.is_empty()
    links = preq.Monitor(sorted(shared.glob("data/intraday/*JPY*.csv"))).links
    assert [name[:8] for name in links["source"]] == ["bitflyer"]


def test_the_size_deciles_leads_have_faded(shared):
    path = shared / "data/size_deciles.csv.gz"
    assert preq.scan(path).links.filter(through="shared")["faded"].mean() >= 0.7
    assert preq.Monitor(path).links.filter(through="shared").height <= 2


def test_a_scan_tells_steady_links_from_dead_ones():
    steady = [preq.scan(simulate(seed, link="linear").prices).links["faded"] for seed in range(5)]
    assert np.concatenate(steady).mean() <= 0.07
    dead = preq.scan(dated(reborn(0, 20, 4000, born=0, dies=2500))).links
    assert dead["faded"].mean() >= 0.8
