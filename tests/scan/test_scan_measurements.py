"""Scans of real values that are neither prices nor returns."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from markets import simulate
from polars.testing import assert_frame_equal
from scanning import pairs, row
from systems import (
    MUTE_LINKS,
    autoregressions,
    henon,
    late_copies,
    logistic,
    mute,
    observed,
    rossler,
    sales,
    seasonal,
)

import prequential as preq

CHAIN = autoregressions(np.random.default_rng(0), 1, 1500, (0.8, 0.8, 0.8))[0]
CHAIN[1:, 1] += CHAIN[:-1, 0]
CHAIN[1:, 2] += CHAIN[:-1, 1]


@pytest.mark.parametrize(
    ("system", "coupling"), [(henon, 0.2), (henon, 0.6), (logistic, 0.1), (logistic, 0.3)]
)
@pytest.mark.parametrize("noise", [0, 0.2])
def test_coupled_maps_are_linked_one_way(system, coupling, noise):
    rng = np.random.default_rng(1)
    runs = observed(rng, system(rng, 20, 2000, coupling), noise)
    found = [set(pairs(preq.scan(run).links)) for run in runs]
    assert np.mean([(0, 1) in links for links in found]) >= 0.9
    assert np.mean([(1, 0) in links for links in found]) <= 0.1


def test_independent_series_with_memory_a_trend_or_a_season_are_not_linked():
    rng = np.random.default_rng(2)
    kinds = [
        autoregressions(rng, 50, 1500, (0.8, 0.8)),
        20 + autoregressions(rng, 50, 1500, (0.95, 0.3)),
        autoregressions(rng, 50, 1500, (0.5, 0.5)) + np.linspace(0, 10, 1500)[:, None],
        seasonal(rng, 50, 1500, 12),
        seasonal(rng, 50, 1500, 24, 1, "pattern"),
        late_copies(rng, 50, 1500),
    ]
    results = [preq.scan(run) for runs in kinds for run in runs]
    assert np.mean([result.kind == "measurements" for result in results]) > 0.95
    assert np.mean([len(result.links) > 0 for result in results]) <= 0.07


def test_growth_with_a_season_that_grows_too_is_no_link_and_hides_none():
    rng, time = np.random.default_rng(5), np.arange(2000)[:, None]
    noise = 0.03 * autoregressions(rng, 40, 2000, (0.5, 0.5))
    season = 0.3 * np.sin(2 * np.pi * (time - [0, 2]) / 12)
    growth = np.exp(time * [0.001, 0.002] + season + noise)
    kinds = {
        "growth": growth,
        "decay below a ceiling": 5 - growth[:, ::-1],
        "gaps": np.where(rng.random(growth.shape) < 0.03, np.nan, growth),
        "a walk": np.exp(0.02 * rng.standard_normal(noise.shape).cumsum(axis=1) + season + noise),
        "counts": rng.poisson(20 * growth).astype(float),
    }
    rates = {
        name: np.mean([len(preq.scan(run).links) > 0 for run in runs])
        for name, runs in kinds.items()
    }
    assert np.mean(list(rates.values())) <= 0.07, rates
    assert max(rates.values()) <= 0.15, rates

    growth[:, 1:, 1] *= np.exp(0.2 * noise[:, :-1, 0])
    found = [set(pairs(preq.scan(run).links)) for run in growth]
    assert all((0, 1) in links for links in found)
    assert np.mean([(1, 0) in links for links in found]) <= 0.15


def test_noise_that_adds_to_a_season_before_both_grow_is_no_link_and_hides_none():
    rng, time = np.random.default_rng(6), np.arange(2000)[:, None]
    noise = 0.08 * autoregressions(rng, 80, 2000, (0.5, 0.5))
    trend, season = 10 + time * [0.02, 0.045], 0.5 * np.sin(2 * np.pi * (time - [0, 2]) / 12)
    assert np.mean([len(preq.scan(run).links) > 0 for run in trend * (1 + season + noise)]) <= 0.07
    noise[:, 1:, 1] += 0.2 * noise[:, :-1, 0]
    assert all((0, 1) in pairs(preq.scan(run).links) for run in trend * (1 + season + noise[:10]))


@pytest.mark.parametrize("coupling", [0, 0.06])
def test_flows_with_no_noise_have_their_true_links_alone(coupling):
    runs = rossler(np.random.default_rng(7), 40, 2000, coupling)
    true = {(0, 1)} if coupling else set()
    assert np.mean([set(pairs(preq.scan(run).links)) == true for run in runs]) >= 0.9


@pytest.mark.parametrize(("cycles", "period"), [(4, 12), (10, 12), (8, 7), (3, 52), (5, 19)])
def test_a_season_that_repeats_only_a_few_times_is_no_link(cycles, period):
    results = [preq.scan(run) for run in sales(np.random.default_rng(8), 50, cycles, period)]
    assert np.mean([result.kind == "measurements" for result in results]) >= 0.9
    assert np.mean([len(result.links) > 0 for result in results]) <= 0.08


def test_short_stretches_of_real_prices_have_no_season(shared):
    closes = pl.read_csv(shared / "data/sp500_452_closes.csv.gz").to_numpy()
    windows = (closes[row : row + 60, a : a + 2] for row in (0, 600) for a in range(0, 450, 9))
    assert {preq.scan(window).kind for window in windows} == {"prices"}


def test_the_direct_links_of_the_mute_system_are_its_true_ones():
    runs = mute(np.random.default_rng(3), 20, 3000)
    found = [link for run in runs for link in pairs(preq.scan(run).links.filter("direct"))]
    true = sum(link in MUTE_LINKS for link in found)
    assert true >= 0.9 * len(runs) * len(MUTE_LINKS)
    assert true >= 0.9 * len(found)


def test_a_series_that_mixes_two_causes_is_not_direct():
    a, b, noise, other = np.random.default_rng(4).standard_normal((4, 3000))
    values = np.c_[a, b, a + b + 0.5 * other, np.roll(a + b, 1) + noise]
    links = preq.scan(values, kind="measurements", fdr=0.01).links.filter(target="3")
    assert links["source"][0] == "2"
    assert set(links.filter("direct")["source"]) == {"0", "1"}


def test_heart_and_breath_are_linked_both_ways(shared):
    result = preq.scan(shared / "data/heart_breath.csv.gz")
    assert result.kind == "measurements"
    for pair in [("heart", "breath"), ("breath", "heart")]:
        assert row(result.links, *pair)["p"] < 1e-9
    assert "read as measurements" in repr(result)


def test_only_prices_are_said_to_jump():
    levels = 100 + CHAIN
    levels[700:, 0] /= 2
    panel = preq.load(pl.DataFrame(levels, schema=list("abc")))
    (jump,) = panel.price_notes
    assert jump in panel.notes
    assert jump in preq.scan(panel, kind="prices").notes
    assert jump not in preq.scan(panel, kind="measurements").notes


def test_prices_and_returns_keep_their_kinds():
    for seed in range(10):
        prices = simulate(seed, 2, (150, 2500)[seed % 2], link="linear").prices
        assert preq.scan(prices).kind == "prices"
        assert preq.scan(np.diff(np.log(prices), axis=0)).kind == "returns"
        assert (
            preq.scan(np.c_[prices[:, 0], 20 + np.resize(CHAIN[:, 0], len(prices))]).kind
            == "prices"
        )


def test_a_pair_gets_the_lead_tests_figures():
    result = preq.scan(CHAIN, lags=2)
    assert set(pairs(result.links.filter("direct"))) == {(0, 1), (1, 2)}
    assert row(result.links, "0", "2")["explained_by"] == "1"
    found = row(preq.scan(CHAIN, lags=2, given=[1]).table, "0", "2")
    test = preq.lead_test(CHAIN[:, 0], CHAIN[:, 2], 2, given=CHAIN[:, 1])
    assert (found["p"], found["bits"]) == pytest.approx((test.p_value, test.bits), rel=1e-3)
    assert result.profile("0", "1", 4)["p"].arg_min() == 0


@pytest.mark.parametrize("interval", ["1h", "1d"])
def test_times_threads_and_executors_change_nothing(interval):
    frame = pl.DataFrame(CHAIN, schema=list("012"))
    time = np.datetime64("2024-01-01") + np.arange(1500) * np.timedelta64(
        1, {"1h": "h", "1d": "D"}[interval]
    )
    stamped = frame.with_columns(time=time.astype("M8[us]") if interval == "1h" else time)
    expected = preq.scan(CHAIN, threads=1).table
    with ThreadPoolExecutor(2) as executor:
        assert_frame_equal(preq.scan(stamped, executor=executor).table, expected, check_exact=True)


def test_a_bad_series_spoils_no_other_and_the_report_is_whole(tmp_path):
    result = preq.scan(np.c_[CHAIN, np.ones(1500), np.full(1500, np.nan)], lags=2)
    assert result.skipped == {"3": "constant", "4": "too short"}
    assert set(pairs(result.links.filter("direct"))) == {(0, 1), (1, 2)}
    result.report(tmp_path / "report.html")
    assert "lag by lag" in (tmp_path / "report.html").read_text()


def test_options_that_need_a_market_are_refused():
    for options in [{"horizon": 2}, {"channel": "size"}, {"estimator": "granger"}]:
        with pytest.raises(preq.InputError, match="these values are measurements"):
            preq.scan(CHAIN, kind="measurements", **options)
