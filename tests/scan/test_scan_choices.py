"""Chosen sources and targets, signals, and longer horizons."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from markets import simulate
from polars.testing import assert_frame_equal
from scanning import dated, pairs, row
from scipy.signal import lfilter

import prequential as preq
from prequential.cli import main

PRICES = simulate(0, 70, 1000, link="linear").prices


@pytest.mark.parametrize(
    ("sources", "targets"), [(["4"], None), (None, [5, "0"]), ([8, 2, 3], [3, 9]), ("2", "3")]
)
def test_chosen_pairs_keep_their_p_and_alone_count_towards_q(sources, targets):
    result = preq.scan(PRICES, sources=sources, targets=targets)
    whole = preq.scan(PRICES).table.join(result.table, ["source", "target"], "semi")
    assert_frame_equal(result.table.drop("q"), whole.drop("q"), check_exact=True)
    assert result.tests == len(result.table) == len(set(pairs(result.table)))
    assert result.table["q"].min() == pytest.approx(result.table["p"].min() * result.tests)
    with ThreadPoolExecutor(2) as executor:
        found = preq.scan(PRICES, sources=sources, targets=targets, executor=executor)
    assert_frame_equal(found.links, result.links, check_exact=True)


def test_one_source_among_many_needs_no_square_table():
    returns = np.random.default_rng(0).normal(size=(100, 12_000))
    assert len(preq.scan(returns, sources=0).table) == 11_999


def volume_and_prices(seed, strength):
    """A skewed, trending and persistent volume that lifts the first of six prices."""
    rng = np.random.default_rng(seed)
    state = lfilter([0.4], [1, -0.9], rng.normal(size=2000))
    returns = np.diff(np.log(simulate(seed, 6, 2001).prices), axis=0)
    returns[1:, 0] += strength * 0.01 * state[:-1]
    return 1e6 * np.exp(state + np.linspace(0, 1, 2000)), 100 * np.exp(returns.cumsum(axis=0))


def test_a_signal_is_a_level_and_only_a_source():
    volume, prices = volume_and_prices(0, 0.2)
    frame = dated(prices)
    signal = frame.select("date", volume=pl.Series(volume))
    results = [
        preq.scan(frame, signals=signal[::-1], closes="same"),
        preq.scan(np.c_[prices, volume], signals=6),
        preq.scan(prices, signals=volume),
    ]
    for result in results:
        assert result.links.row(0)[:2] == (result.names[6], "0")
        assert result.names[6] not in result.table["target"]
        assert result.table["p"].equals(results[0].table["p"])


def test_a_signal_may_lead_one_way_and_then_the_other():
    signal = np.random.default_rng(0).normal(size=2500)
    returns = np.diff(np.log(simulate(0, 10, 2501).prices), axis=0)
    returns[:, 0] += 0.004 * np.roll(signal, 2) - 0.002 * np.roll(signal, 1)
    assert preq.scan(returns, signals=signal).links.row(0)[:3] == ("signal 0", "0", 2)


def test_a_weekly_signal_stands_until_its_next_stamp():
    signal = np.random.default_rng(0).normal(size=500)
    returns = np.diff(np.log(simulate(0, 3, 2501).prices), axis=0)
    returns[5::5, 0] += 0.01 * signal[:-1]
    frame = dated(100 * np.exp(returns.cumsum(axis=0)))
    fridays = frame.gather_every(5, 4).select("date", survey=pl.Series(signal))
    for closes in ("same", "XNYS"):
        assert preq.scan(frame, signals=fridays, closes=closes).links.row(0)[:2] == ("survey", "0")
    # With no clock, Friday's survey may have come out during Monday's move, as Tokyo counts it.
    assert preq.scan(frame, signals=fridays).overlaps.row(0)[:2] == ("survey", "0")


def test_a_files_volume_keeps_that_files_clock(tmp_path):
    volume, prices = volume_and_prices(0, 0.5)
    for name, column in (("7203.T", 0), ("AAPL.US", 1)):
        table = np.c_[prices[:, column], np.roll(volume, 500 * (1 - column))]
        dated(table, ["Close", "Volume"]).write_csv(tmp_path / f"{name}.csv")
    clocks = preq.scan(tmp_path, signals="Volume").clocks
    assert clocks["AAPL.US Volume"] == clocks["AAPL.US"] != clocks["7203.T Volume"]


def test_windows_count_the_prices_rows_and_pass_over_those_that_hold_too_little():
    frame = dated(simulate(0, 4, 1000).prices)
    days = np.arange(np.datetime64("2005-01-01"), np.datetime64("2015-01-01"))
    signal = pl.DataFrame({"date": days, "mood": np.random.default_rng(0).normal(size=len(days))})
    ends = preq.rolling_scan(frame, 400, layout="wide").ends
    assert preq.rolling_scan(frame, 400, signals=signal).ends.equals(ends)
    late = frame.with_columns(pl.when(pl.int_range(1000) > 550).then(pl.col("3")))
    assert preq.rolling_scan(late, 400, given="3").ends.equals(ends[2:])


def test_an_idle_signal_leads_nothing():
    runs = (volume_and_prices(seed, 0) for seed in range(60))
    found = [
        len(preq.scan(prices, signals=volume, sources="signal 0").links) for volume, prices in runs
    ]
    assert np.mean(np.greater(found, 0)) <= 0.1


def test_another_column_of_the_files_can_be_a_signal(tmp_path, capsys):
    volume, prices = volume_and_prices(0, 0.3)
    for name, column in (("AAA", 0), ("BBB", 1)):
        dated(
            np.c_[prices[:, column], np.roll(volume, 500 * column)], ["Close", "Volume"]
        ).write_csv(tmp_path / f"{name}.csv")
    assert preq.scan(tmp_path, signals="Volume").links.row(0)[:2] == ("AAA Volume", "AAA")
    main(["scan", str(tmp_path), "--signals", "Volume", "--targets", "AAA", "--horizon", "2"])
    printed = capsys.readouterr().out
    assert "(3 pairs tested)" in printed
    assert "AAA Volume  AAA" in printed
    assert "A step is 2 rows" in printed


def test_a_horizon_scans_every_so_many_prices():
    returns = np.random.default_rng(0).normal(0, 0.01, (5001, 6))
    returns[:, 1] += lfilter(np.r_[np.zeros(10), np.full(20, 0.06)], 1, returns[:, 0])
    prices = 100 * np.exp(returns.cumsum(axis=0))
    assert preq.scan(prices).links.is_empty()
    monthly = preq.scan(prices, horizon=20)
    assert row(monthly.links, "0", "1")["lag"] == 1
    np.testing.assert_allclose(monthly.table["p"], preq.scan(prices[::20]).table["p"], rtol=0.1)


@pytest.mark.parametrize("name", ["holidays-filled", "time-zones", "bounce"])
def test_a_horizon_fakes_no_links(name):
    from markets import NO_LINKS

    markets = [simulate(seed, 30, 5000, **NO_LINKS[name]) for seed in range(10)]
    links = [len(preq.scan(dated(m.prices), closes=m.closes, horizon=5).links) for m in markets]
    assert np.mean(links) <= 0.3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sources": ["SPY"]}, "SPY"),
        ({"sources": []}, "no pair"),
        ({"sources": 1, "targets": 1}, "no pair"),
        ({"targets": 2.5}, "targets"),
        ({"signals": 3, "targets": 3}, "only a source"),
        ({"signals": "volume"}, "volume"),
        ({"signals": np.ones(7)}, "7 rows"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 500}, "too few rows"),
    ],
)
def test_errors_name_the_cause(options, cause):
    with pytest.raises(preq.InputError, match=cause):
        preq.scan(PRICES, **options)
