"""Odd and bad input, and the faults that users report in other tools."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from markets import simulate
from polars.testing import assert_frame_equal
from scanning import coins, pairs

import prequential as preq
from prequential._core.scan import backends

OWN = ["source", "target", "lag", "bits", "p", "n"]
PRICES = simulate(0, 8, 600, link="linear").prices


def assert_same(found, expected):
    assert_frame_equal(found, expected, check_exact=True)


def test_threads_and_instruction_sets_change_nothing(monkeypatch):
    market = simulate(0, 300, 700, link="linear", holidays="missing", time_zones=True)
    expected = preq.scan(market.prices, closes=market.closes, threads=1)
    for backend, threads in zip(backends() * 2, (2, 3, 7, 1, 2, 5), strict=False):
        monkeypatch.setenv("PREQUENTIAL_SIMD", backend)
        found = preq.scan(market.prices, closes=market.closes, threads=threads)
        assert_same(found.table, expected.table)
        assert_same(found.links, expected.links)


@pytest.mark.parametrize("channel", ["direction", "size"])
def test_the_order_of_the_columns_changes_nothing(channel):
    market = simulate(1, 120, 900, link="linear", holidays="missing", time_zones=True)
    frame = pl.DataFrame(market.prices, orient="row")
    closes = dict(zip(frame.columns, market.closes, strict=True))
    shuffled = frame[:, np.random.default_rng(0).permutation(120).tolist()]
    expected, found = (
        preq.scan(each, closes=closes, channel=channel) for each in (frame, shuffled)
    )
    assert_same(found.table.sort("source", "target"), expected.table.sort("source", "target"))
    assert_same(found.links, expected.links)
    assert_same(found.leaders, expected.leaders)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.astype(">f8"),
        lambda x: x.tolist(),
        np.ma.masked_invalid,
        pd.DataFrame,
        lambda x: pl.DataFrame(x, schema=list("01234567")),
        lambda x: np.vstack([np.full(8, np.nan), np.diff(np.log(x), axis=0)]),
        lambda x: np.vstack([np.full(8, np.nan), x[1:] / x[:-1]]),
    ],
)
def test_every_form_of_the_same_data_agrees(form):
    assert_same(preq.scan(form(PRICES)).table, preq.scan(PRICES).table)


@pytest.mark.parametrize("dtype", ["f4", "i4", "u8"])
def test_other_dtypes_are_read_as_numbers(dtype):
    values = (PRICES * 1000).astype(dtype)
    assert_same(preq.scan(values).table, preq.scan(values.astype(float)).table)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (np.ones(600), "constant"),
        (np.full(600, np.nan), "too short"),
        (np.full(600, np.inf), "too short"),
        (np.r_[np.full(597, np.nan), 1, 2, 3], "too short"),
        (np.r_[np.full(300, np.nan), PRICES[300:, 0]], None),
        (np.random.default_rng(0).normal(size=600) * 1e307, None),
        (np.random.default_rng(0).integers(0, 3, 600), None),
    ],
)
def test_one_bad_series_spoils_no_other(bad, reason):
    result = preq.scan(np.c_[PRICES, bad])
    touches = (pl.col("source") == "8") | (pl.col("target") == "8")
    others, alone = result.table.filter(~touches), preq.scan(PRICES).table
    if reason:
        assert_same(others[OWN], alone[OWN])
    # A series that is tested has a say in the factors.
    assert set(pairs(alone.filter(pl.col("p") < 1e-3))) <= set(
        pairs(others.filter(pl.col("p") < 0.01))
    )
    assert result.skipped == ({"8": reason} if reason else {})
    assert result.table.filter(touches)["p"].null_count() == (16 if reason else 0)
    assert not result.table["p"].is_nan().any()


@pytest.mark.parametrize("value", [0, -5, np.inf, -np.inf])
def test_an_impossible_price_is_missing(value):
    spoilt, blank = PRICES.copy(), PRICES.copy()
    spoilt[[100, 300], 2], blank[[100, 300], 2] = value, np.nan
    result = preq.scan(spoilt)
    assert_same(result.table, preq.scan(blank).table)
    assert any("2 values in 2" in note for note in result.notes)


def test_rounded_returns_are_returns_and_overlapping_ones_are_measurements():
    logs = np.log(simulate(0, 6).prices)
    assert preq.scan(np.round(100 * np.diff(logs, axis=0))).kind == "returns"
    overlapping = preq.scan(logs[5:] - logs[:-5])
    assert (overlapping.kind, len(overlapping.links)) == ("measurements", 0)


def test_levels_that_cross_zero_are_differenced():
    spreads = PRICES - np.median(PRICES, axis=0)
    changes = np.vstack([np.full(8, np.nan), np.diff(spreads, axis=0)])
    assert_same(preq.scan(spreads).table, preq.scan(changes).table)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (PRICES[:3], {}, "too few rows"),
        (PRICES[:, :1], {}, "at least 2 series"),
        (PRICES[:, 0], {}, "shape"),
        ([[1, 2, 3], [1, 2]], {}, "one length"),
        (PRICES.astype(complex), {}, "real numbers"),
        (np.random.default_rng(0).uniform(50, 60, (500, 3)), {"horizon": 2}, "kind"),
        (PRICES, {"lags": 0}, "lags"),
        (PRICES, {"lags": -2}, "lags"),
        (PRICES, {"lags": 1.5}, "lags"),
        (PRICES, {"lags": 10**9}, "lags"),
        (PRICES, {"fdr": 0}, "fdr"),
        (PRICES, {"fdr": np.nan}, "fdr"),
        (PRICES, {"kind": "volume"}, "kind"),
        (PRICES, {"channel": "up"}, "channel"),
        (PRICES, {"given": ["SPY"]}, "SPY"),
        (PRICES, {"threads": 0}, "threads"),
        (np.broadcast_to(1.0, (100, 20_000)), {}, "links_only"),
    ],
)
def test_errors_name_the_cause(data, options, cause):
    with pytest.raises(preq.InputError, match=cause):
        preq.scan(data, **options)


@pytest.mark.parametrize(("delay", "lags"), [(1, 1), (2, 2), (1, 64)])
def test_a_late_copy_follows_at_its_delay(delay, lags):
    a = coins(0)[:, 0]
    links = preq.scan(pl.DataFrame({"late": np.roll(a, delay), "early": a}), lags).links
    assert links.row(0)[:3] == ("early", "late", delay)
    assert links["bits"][0] == pytest.approx(1, abs=0.1)


def test_a_perfect_lead_in_twelve_rows_is_the_strongest():
    x = 2 * np.array([0, 0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0]) - 1
    assert preq.scan(np.c_[x, np.roll(x, 1)], lags=1).links.row(0)[:3] == ("0", "1", 1)


def test_a_duplicate_leads_nothing_and_is_noted():
    result = preq.scan(coins(0)[:, [0, 0]])
    assert result.table["p"].min() > 0.05
    assert result.table["bits"].abs().max() < 0.01
    assert "Duplicates: 1 repeats 0." in result.notes


def test_q_counts_every_test_and_only_links_of_its_own_kind():
    from scipy.stats import false_discovery_control

    links = preq.scan(simulate(0, 20, link="linear", slow_followers=True).prices, fdr=1).links
    assert len(links) == 380
    for kind in ("own", "shared"):
        is_kind = (links["through"] == kind).to_numpy()
        expected = false_discovery_control(np.where(is_kind, links["p"], 1))
        np.testing.assert_allclose(links["q"].filter(is_kind), expected[is_kind], rtol=1e-14)


def test_missing_steps_are_left_out_without_bias():
    values = coins(0, 2000, 40)
    values[np.random.default_rng(1).random(values.shape) < 0.2] = np.nan
    table = preq.scan(values, lags=1).table
    assert table["n"].mean() == pytest.approx(2000 * 0.8**3, rel=0.02)
    assert abs(table["bits"].mean()) < 2e-4


def test_mostly_zero_returns_keep_the_level():
    rng = np.random.default_rng(0)
    table = preq.scan(rng.normal(size=(2500, 60)) * (rng.random((2500, 60)) < 0.3)).table
    assert 0.02 < (table["p"] < 0.05).mean() < 0.06


def test_an_array_that_looks_transposed_is_pointed_out():
    returns = np.random.default_rng(0).normal(size=(300, 20))
    assert "transpose" in repr(preq.scan(returns.T))
    assert "transpose" not in repr(preq.scan(returns))


def test_a_huge_table_names_its_series_by_enums(monkeypatch):
    prices = simulate(0, 9, 300).prices
    whole = preq.scan(prices).table
    monkeypatch.setattr("prequential.leads._frames._MOST_TEXT_ROWS", 7)
    table = preq.scan(prices).table
    assert table["source"].dtype == pl.Enum(list("012345678"))
    assert table.rows() == whole.rows()
