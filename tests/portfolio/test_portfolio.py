import json
import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from memory_cap import assert_refused, linux

import prequential as preq

RELATIVES = np.exp(np.random.default_rng(0).normal(0, 0.03, (300, 3)))
PRICES = 50 * np.vstack([np.ones(3), RELATIVES.cumprod(axis=0)])
DAYS = [date(2020, 1, 1) + timedelta(day) for day in range(301)]


@pytest.fixture(scope="module")
def nyse(shared):
    return preq.load(shared / "data/nyse_cover_relatives.csv.gz")


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "reference/portfolio.json").read_text())


def dated(values):
    return pl.DataFrame({"date": DAYS[-len(values) :], **dict(zip("abc", values.T, strict=True))})


@pytest.mark.parametrize("pair", ["iroqu/kinar", "comme/kinar", "comme/meico", "ibm/coke"])
def test_pairs_match_the_reference(nyse, reference, pair):
    relatives, expected = nyse.frame.select(pair.split("/")).to_numpy(), reference["pairs"][pair]
    for prior, model, key in [
        ("uniform", preq.Laplace(2), "universal_uniform_exact"),
        ("dirichlet", preq.KT(2), "universal_dirichlet_half_exact"),
    ]:
        run = preq.universal_portfolio(relatives, prior)
        assert run.wealth[-1] == pytest.approx(expected[key], abs=1e-9)
        assert run.standard_error == 0
        funds = preq.fund_of_funds(relatives, model)
        assert funds.final_wealth == pytest.approx(expected[key], abs=1e-9)
    assert run.best.final_wealth == pytest.approx(expected["bcrp_wealth"], abs=1e-9)
    assert run.best.weights[0] == pytest.approx(expected["bcrp_weight_first"], abs=1e-6)


def test_all_36_stocks(nyse, reference):
    run, expected = preq.universal_portfolio(nyse), reference["all36"]
    assert abs(run.final_wealth - 27.06) < 3 * run.standard_error < 0.06
    assert run.best.final_wealth == pytest.approx(expected["bcrp_wealth"], abs=1e-6)
    held = {name: w for name, w in zip(run.names, run.best.weights, strict=True) if w}
    assert held == pytest.approx(expected["bcrp_weights"], abs=1e-6)


@pytest.mark.parametrize("assets", [1, 2, 3])
def test_wealth_is_what_the_weights_earn(assets):
    relatives = RELATIVES[:, :assets]
    run = preq.universal_portfolio(relatives)
    assert run.weights[0] == pytest.approx(1 / assets)
    assert run.wealth == pytest.approx((run.weights * relatives).sum(axis=1).cumprod())
    assert np.array_equal(preq.universal_portfolio(relatives[:200]).next_weights, run.weights[200])


def test_costs_are_charged_on_turnover():
    free, paid = (preq.universal_portfolio(RELATIVES, cost=cost) for cost in (0, 1e-4))
    drifted = free.weights * RELATIVES
    turnover = np.abs(free.weights[1:] - (drifted / drifted.sum(axis=1, keepdims=True))[:-1]).sum()
    assert np.log(free.final_wealth / paid.final_wealth) == pytest.approx(1e-4 * turnover, 1e-3)


def test_a_predictor_with_memory_follows_a_pattern():
    relatives = [[1, 2], [1, 0.5]] * 100
    run = preq.fund_of_funds(relatives, preq.Markov(2, 1))
    assert run.final_wealth > 1000 * run.best.final_wealth


def test_every_form_of_the_data_agrees(tmp_path):
    dated(PRICES).write_csv(tmp_path / "prices.csv")
    runs = [
        preq.universal_portfolio(tmp_path / "prices.csv"),
        preq.universal_portfolio(preq.load(tmp_path / "prices.csv")),
        preq.universal_portfolio(dated(PRICES).to_pandas().set_index("date")),
        preq.universal_portfolio(dated(RELATIVES)),
        preq.universal_portfolio(dated(RELATIVES - 1)),
        preq.universal_portfolio(PRICES, kind="prices"),
        preq.universal_portfolio(np.asfortranarray(RELATIVES).astype(">f8")),
        preq.universal_portfolio(RELATIVES.tolist()),
    ]
    for run in runs:
        assert run.wealth == pytest.approx(runs[-1].wealth, 1e-9)
    assert runs[0].frame["time"].to_list() == runs[3].frame["time"].to_list() == DAYS[1:]


def test_a_panel_starts_when_all_have_and_gaps_are_no_move():
    gappy, filled = PRICES.copy(), PRICES.copy()
    gappy[:10, 0] = gappy[[10, 50], 1] = np.nan
    filled[[10, 50], 1] = PRICES[[9, 49], 1]
    run = preq.universal_portfolio(dated(gappy))
    assert run.wealth == pytest.approx(preq.universal_portfolio(filled[10:], kind="prices").wealth)
    assert "Starts at 2020-01-11, when 'a' does" in repr(run)


def test_wealth_beyond_floats_keeps_its_log():
    run = preq.universal_portfolio([[1, 9], [9, 1]] * 400)
    assert run.best.log2_wealth[-1] == pytest.approx(800 * np.log2(5))
    assert 0 < run.best.log2_wealth[-1] - run.log2_wealth[-1] < np.log2(801)
    assert "2^1,8" in repr(run)
    assert run.plot(Figure().subplots()).get_ylabel() == "log2 of wealth"


def test_results_pickle_and_plot():
    run = preq.universal_portfolio(dated(PRICES).rename({"a": "$x^$"}))
    twin = pickle.loads(pickle.dumps(run))
    assert repr(twin) == repr(run)
    ax = twin.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert ax.lines[0].get_ydata() == pytest.approx(run.wealth)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (PRICES, {}, "look like prices"),
        (PRICES / 50, {}, "look like prices"),
        (PRICES[:5], {}, "look like prices"),
        (RELATIVES - 1, {}, "no price relative"),
        (dated(PRICES[:9] / 35), {}, "pass `kind`"),
        (dated(100 * (RELATIVES - 1)), {}, "at 2020-01-.*percentages"),
        (pl.DataFrame(np.random.default_rng(0).normal(0, 0.2, (2000, 2))), {}, "in percent"),
        ([[1, 1], [1, np.nan]], {}, "row 1, column 1"),
        ([[1, 1], [0, 0]], {}, "ruins"),
        ([1.0, 1.1], {}, "shape"),
        (np.ones((0, 2)), {}, "shape"),
        (RELATIVES, {"cost": 5}, "cost"),
        (RELATIVES, {"prior": "flat"}, "prior"),
        (RELATIVES, {"samples": 10**12}, "samples"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(preq.InputError, match=message):
        preq.universal_portfolio(data, **options)


@linux
def test_limits_are_refused_under_a_memory_cap():
    calls = {
        "preq.universal_portfolio(ones(10**5, 10_001))": "10000 assets",
        "preq.universal_portfolio(ones(10**9, 2))": "memory",
        "preq.universal_portfolio(ones(10, 10_000))": "memory",
        "preq.universal_portfolio(ones(10, 30), samples=10**7)": "memory",
        "preq.fund_of_funds(ones(10, 3), preq.KT(3), samples=10**7 + 1)": "samples",
    }
    assert_refused(calls)


def test_a_price_that_is_missing_when_the_last_asset_starts_is_carried_on():
    gaps = {"a": [1.0, 2.0, None, None, 3.0], "b": [None, None, 5.0, 4.0, None]}
    filled = [[2.0, 5.0], [2.0, 4.0], [3.0, 4.0]]
    found, expected = (preq.universal_portfolio(it, kind="prices") for it in (gaps, filled))
    assert np.array_equal(found.wealth, expected.wealth)


def test_cash_as_ones_among_returns_is_refused():
    returns = {"stock": np.random.default_rng(0).normal(0, 0.01, 300), "cash": np.ones(300)}
    with pytest.raises(preq.InputError, match="'cash' would then double"):
        preq.universal_portfolio(returns)


def test_a_model_that_names_the_assets_in_another_order_is_refused():
    prices = {"a": [1.0, 2.0], "b": [1.0, 3.0]}
    assert preq.fund_of_funds(prices, preq.KT(["a", "b"]), kind="prices").final_wealth == 2.5
    with pytest.raises(preq.InputError, match="columns' order"):
        preq.fund_of_funds(prices, preq.KT(["b", "a"]), kind="prices")


def test_a_list_of_pandas_columns_is_a_list_of_assets():
    frame = pd.DataFrame(1 + np.random.default_rng(0).normal(0, 0.01, (300, 2)), columns=["a", "b"])
    found = preq.universal_portfolio([frame["a"], frame["b"]]).wealth
    np.testing.assert_array_equal(found, preq.universal_portfolio(frame).wealth)
