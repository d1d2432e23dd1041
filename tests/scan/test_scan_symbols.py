"""Scans of symbols, and the other estimators."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from markets import simulate
from polars.testing import assert_frame_equal
from scanning import pairs, row

import prequential as preq


def chain(seed=0, steps=1500):
    """Five ternary series, of which 0 leads 1 and 1 leads 2."""
    rng = np.random.default_rng(seed)
    symbols = rng.integers(0, 3, (steps, 5))
    for target in (1, 2):
        copies = rng.random(steps) < 0.6
        symbols[copies, target] = np.roll(symbols[:, target - 1], 1)[copies]
    return symbols


def test_symbols_are_recognised_and_a_chain_is_explained():
    result = preq.scan(chain(), lags=2, fdr=0.01)
    assert result.kind == "symbols"
    assert set(pairs(result.links.filter("direct"))) == {(0, 1), (1, 2)}
    assert row(result.links, "0", "2")["explained_by"] == "1"
    assert row(preq.scan(chain(), lags=2, given=[1]).table, "0", "2")["p"] > 0.01


@pytest.mark.parametrize(
    "relabel",
    [
        lambda x: 1000 * x,
        lambda x: x - 1,
        lambda x: 0.2 + 0.5 * x,
        lambda x: np.array(["down", "flat", "up"])[x],
        lambda x: pl.DataFrame(np.array(["down", "flat", "up"])[x], schema=list("01234")),
    ],
)
def test_labels_change_nothing(relabel):
    assert_frame_equal(preq.scan(relabel(chain())).table, preq.scan(chain()).table)


@pytest.mark.parametrize("form", [np.asarray, pl.DataFrame, pd.DataFrame])
def test_huge_integer_labels_stay_distinct(form):
    found = preq.scan(form(2**60 + chain()), kind="symbols")
    assert not found.skipped
    assert found.table["p"].equals(preq.scan(chain()).table["p"])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_huge_integer_labels_stay_distinct_in_files(suffix, tmp_path):
    frame = pl.DataFrame(2**60 + chain()).with_row_index("step")
    getattr(frame, f"write_{suffix}")(path := tmp_path / f"labels.{suffix}")
    assert preq.scan(path).table["p"].equals(preq.scan(chain()).table["p"])


def test_sparse_tables_give_no_links():
    symbols = np.random.default_rng(0).integers(0, 4, (300, 20))
    result = preq.scan(symbols, lags=3)
    assert result.links.is_empty()
    assert (result.table["p"] < 0.05).mean() <= 0.07


def test_a_constant_series_is_skipped_and_measurements_are_refused():
    assert preq.scan(np.c_[chain(), np.zeros(1500)]).skipped == {"5": "constant"}
    with pytest.raises(preq.InputError, match="too many distinct values"):
        preq.scan(simulate(0, 3).prices, kind="symbols")


@pytest.mark.parametrize("estimator", ["E1", "E2", "E3", "E4"])
def test_estimators_equal_directed_information(estimator):
    symbols = chain().astype(float)
    symbols[100:120, 3] = np.nan
    table = preq.scan(symbols, lags=2, estimator=estimator).table
    expected = [
        preq.directed_information(symbols[:, x], symbols[:, y], 2, estimator).lagged
        for x, y in pairs(table)
    ]
    np.testing.assert_allclose(table["bits"], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("estimator", ["E4", "granger"])
def test_estimators_are_the_same_in_parts(estimator):
    prices = simulate(0, 6, 600, link="linear", holidays="missing").prices
    with ThreadPoolExecutor(2) as executor:
        found = preq.scan(prices, estimator=estimator, executor=executor).table
    assert_frame_equal(found, preq.scan(prices, estimator=estimator).table, check_exact=True)


def test_granger_matches_statsmodels():
    import statsmodels.api as sm
    from statsmodels.tsa.tsatools import lagmat

    prices = simulate(0, 4, 800, link="linear").prices
    returns = np.diff(np.log(prices), axis=0)
    for found in preq.scan(prices, lags=2, estimator="granger").table.iter_rows(named=True):
        x, y = returns[:, int(found["source"])], returns[:, int(found["target"])]
        own = sm.add_constant(lagmat(y, 2, trim="both"))
        full = sm.OLS(y[2:], np.c_[own, lagmat(x, 2, trim="both")]).fit(cov_type="HC3")
        assert found["bits"] == pytest.approx(
            np.log2(sm.OLS(y[2:], own).fit().ssr / full.ssr) / 2, abs=1e-8
        )
        assert found["p"] == pytest.approx(full.f_test(np.eye(5)[3:]).pvalue, abs=1e-8)


def test_granger_keeps_to_the_clocks():
    market = simulate(0, 12, link="linear", time_zones=True)
    links = preq.scan(market.prices, 1, closes=market.closes, estimator="granger").links
    found, false = market.score(pairs(links))
    assert found >= 0.3
    assert false <= 0.25
