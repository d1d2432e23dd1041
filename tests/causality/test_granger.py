import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.tsa.stattools import grangercausalitytests
from systems import autoregressions, flicker, late_copies, observed, sales, seasonal

import prequential as preq


def linked(steps=600, seed=0):
    rng = np.random.default_rng(seed)
    x, noise = rng.standard_t(4, (2, steps))
    return x, 0.15 * np.roll(x, 2) + 0.3 * np.roll(noise, 1) + noise * (1 + abs(np.roll(x, 1)))


def regression(x, y, lags):
    past = [s[lags - lag : -lag] for s in (y, x) for lag in range(1, lags + 1)]
    return sm.OLS(y[lags:], sm.add_constant(np.column_stack(past)), missing="drop")


@pytest.mark.parametrize("lags", [1, 2, 7])
@pytest.mark.parametrize("steps", [30, 600, 50_000])
@pytest.mark.parametrize("levels", [False, True])
def test_matches_statsmodels(lags, steps, levels):
    x, y = (1000 + s.cumsum() if levels else s for s in linked(steps))
    tests, (alone, informed, _) = grangercausalitytests(np.c_[y, x], [lags])[lags]
    f, p, left, added = tests["ssr_ftest"]
    found = preq.granger(x, y, lags, guarded=False)
    assert found.df == (added, left)
    expected = f, p, np.log2(alone.ssr / informed.ssr) / 2
    assert (found.f, found.p_value, found.bits) == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("errors", ["HC0", "HC1", "HC2", "HC3"])
@pytest.mark.parametrize("lags", [1, 3])
@pytest.mark.parametrize("gaps", [False, True])
def test_robust_errors_match_statsmodels(errors, lags, gaps):
    x, y = linked()
    if gaps:
        x[::17], y[5::23] = np.nan, np.nan
    fit = regression(x, y, lags).fit(cov_type=errors)
    expected = fit.f_test(np.eye(2 * lags + 1)[-lags:])
    found = preq.granger(x, y, lags, errors=errors)
    assert found.n == fit.nobs
    assert found.robust_f == pytest.approx(expected.fvalue, rel=1e-8)
    assert found.robust_p_value == pytest.approx(expected.pvalue, rel=1e-8, abs=0)


def test_shared_volatility_is_no_lead():
    rng = np.random.default_rng(1)
    sizes = np.exp(rng.standard_normal((2000, 1, 20))).repeat(50, axis=2)
    runs = (sizes * rng.standard_normal((2000, 2, 1000))).transpose(0, 2, 1)
    assert rejected(runs[:300], 2, guarded=False) > 0.3
    assert rejected(runs, 2) < 0.07
    assert "the robust test stands for both" in " ".join(preq.granger(*runs[0].T, 2).notes)


def rejected(runs, lags=1, **options):
    tests = [preq.granger(*run.T, lags, **options) for run in runs]
    return max(np.mean([[t.p_value <= 0.05, t.robust_p_value <= 0.05] for t in tests], axis=0))


def test_unrelated_price_levels_keep_the_level_and_related_ones_are_found():
    walks = 100 + autoregressions(np.random.default_rng(4), 1000, 500, (1, 1))
    assert rejected(walks, guarded=False) > 0.12
    assert rejected(walks) < 0.07
    found = preq.granger(*(100 + series.cumsum() for series in linked(8000)), 3)
    assert found.augmented
    assert found.robust_p_value < 1e-3
    assert "wanders" in repr(found)


@pytest.mark.parametrize(("period", "shape"), [(12, "wave"), (29.53, "wave"), (24, "pattern")])
def test_a_shared_season_or_trend_is_no_lead(period, shape):
    runs = seasonal(np.random.default_rng(5), 200, 1000, period, 1, shape)
    assert rejected(runs, 2, guarded=False) > 0.7
    assert rejected(runs, 2) < 0.09
    assert rejected(runs + np.linspace(0, 20, 1000)[:, None], 2) < 0.1
    x, y = runs[0].T
    found = preq.granger(x, y + 0.3 * np.roll(x, 1))
    assert found.robust_p_value < 1e-6
    assert period == pytest.approx(max(found.seasons), abs=0.1)


@pytest.mark.parametrize(("cycles", "period"), [(8, 12), (5, 52)])
def test_a_few_years_of_sales_share_no_lead_and_hide_none(cycles, period):
    rng = np.random.default_rng(10)
    runs = sales(rng, 100, cycles, period)
    assert rejected(runs, guarded=False) > 0.9
    assert rejected(runs) <= 0.1
    news = 2 * rng.standard_normal(runs.shape[:2])
    runs[:, :, 0] += news
    runs[:, 1:, 1] += news[:, :-1]
    assert rejected(runs) > 0.9


def test_two_cycles_of_a_season_are_no_lead_and_fewer_are_refused():
    runs, refused = sales(np.random.default_rng(11), 100, 2, 12), []
    assert rejected(runs, guarded=False) > 0.9
    assert rejected(runs) <= 0.1
    for run in runs[:, :20]:
        try:
            preq.granger(*run.T)
        except preq.InputError as error:
            refused.append(str(error))
    assert len(refused) > 70
    assert all("repeats every 12 steps" in message for message in refused)


def test_calm_ends_a_year_apart_are_no_season():
    x, noise = np.random.default_rng(12).standard_normal((2, 420))
    size = np.where(abs(np.arange(420) - 210) < 140, 5, 1)
    assert preq.granger(size * x, size * noise + np.roll(size * x, 1)).p_value < 1e-9


@pytest.mark.parametrize(("steps", "count"), [(730, 100), (11_000, 40)])
def test_a_yearly_holiday_in_daily_data_is_no_lead(steps, count):
    rng = np.random.default_rng(13)
    days_off = (np.arange(steps)[:, None] - [0, 2] - rng.uniform(0, 365, (count, 1, 1))) % 365.25
    runs = autoregressions(rng, count, steps, (0.3, 0.3))
    runs += 6 * np.exp(-(((days_off - 182) / 6) ** 2))
    assert rejected(runs, guarded=False) > 0.9
    assert rejected(runs) <= 0.1


def test_a_faint_shared_trend_is_no_lead():
    runs = autoregressions(np.random.default_rng(14), 400, 200, (0.3, 0.3))
    runs += np.linspace(0, 2, 200)[:, None]
    assert rejected(runs, guarded=False) > 0.4
    assert rejected(runs) < 0.07
    noted = ["share a trend" in " ".join(preq.granger(*run.T).notes) for run in runs]
    assert np.mean(noted) > 0.4


def test_the_swings_of_prices_are_not_called_seasons():
    walks = autoregressions(np.random.default_rng(15), 100, 1000, (1, 1))
    assert np.mean([bool(preq.granger(*run.T).seasons) for run in walks]) < 0.15


def test_a_late_copy_of_a_target_with_old_memory_is_no_lead():
    runs = late_copies(np.random.default_rng(6), 200, 1000, noise=0.3)
    assert rejected(runs, guarded=False) > 0.9
    assert rejected(runs) < 0.09
    assert preq.granger(*runs[0].T).own_lags == [12]


def test_memory_that_outlasts_the_lags_is_no_lead_and_hides_none():
    rng = np.random.default_rng(8)
    noisy = observed(rng, autoregressions(rng, 300, 1000, (0.95, 0.95)), 0.7)
    followed = autoregressions(rng, 300, 1000, (0, 0.5), lag=2)
    followed[:, 1:, 0] += followed[:, :-1, 1]
    for runs in (flicker(rng, 300, 2000), noisy, followed):
        assert rejected(runs, guarded=False) > 0.15
        assert rejected(runs) < 0.09
    x, y = noisy[0].T
    found = preq.granger(x, y + 0.3 * np.roll(x, 1))
    assert found.further_lags == 8
    assert found.robust_p_value < 1e-6


def test_the_guards_seldom_touch_data_that_the_textbook_s_test_suits():
    runs = np.random.default_rng(9).standard_normal((100, 1000, 2))
    for step in range(1, 1000):
        runs[:, step] += runs[:, step - 1] @ [[0.5, 0.2], [0, 0.5]]
    same = [preq.granger(*run.T).f == preq.granger(*run.T, guarded=False).f for run in runs]
    assert np.mean(same) > 0.85


def test_given_series_and_several_sources_match_statsmodels():
    (x, y), (z, w) = linked(), np.random.default_rng(7).standard_normal((2, 600))
    past = [s[2 - lag : -lag] for s in (y, w, z, x) for lag in (1, 2)]
    fit = sm.OLS(y[2:], sm.add_constant(np.column_stack(past))).fit(cov_type="HC3")
    found = preq.granger([z, x], y, 2, given=w)
    assert found.robust_p_value == pytest.approx(fit.f_test(np.eye(9)[5:]).pvalue, rel=1e-8)
    assert (found.df, found.lag) == ((4, 589), 2)


@pytest.mark.parametrize("lag", [1, 2, 4])
def test_the_strongest_lag(lag):
    x, noise = np.random.default_rng(3).standard_normal((2, 1000))
    assert preq.granger(x, noise - 0.4 * np.roll(x, lag) + 0.1 * np.roll(x, 3), 4).lag == lag


def test_scale_and_layout_change_nothing():
    x, y = linked(5000)
    expected = preq.granger(x, y, 3)
    for a, b in [(x * 1e200, y * 1e-200), (x.astype(">f8"), y.repeat(2)[::2, None])]:
        assert preq.granger(a, b, 3).robust_f == pytest.approx(expected.robust_f, rel=1e-12)


def test_a_perfect_lead_is_the_strongest_and_a_duplicate_is_none():
    x = np.array([0, 0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0])
    perfect = preq.granger(x, np.roll(x, 1))
    assert (perfect.bits, perfect.p_value, perfect.robust_p_value) == (np.inf, 0, 0)
    for a, b in [(x, x), (np.full(12, 0.1), x), (x, np.zeros(12)), (x, np.arange(12))]:
        none = preq.granger(a, b, 2)
        assert (none.bits, none.p_value, none.robust_p_value) == (0, 1, 1)
        assert "nothing to test" in repr(none)


def test_a_lone_spike_is_not_taken_for_a_noiseless_lead():
    spike = np.arange(300) == 100
    noise = np.random.default_rng(2).standard_normal((200, 300))
    assert np.mean([preq.granger(spike, y).robust_p_value <= 0.05 for y in noise]) < 0.09


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lags": -2}, "at least 1"),
        ({"lags": 10**9}, "at most"),
        ({"lags": 250}, "too few rows"),
        ({"source": [], "target": []}, "too few rows"),
        ({"source": np.full(600, np.inf)}, "infinity"),
        ({"source": np.ones(5)}, "5 steps"),
        ({"source": np.ones((600, 2, 2))}, "one sequence"),
        ({"errors": "HAC"}, "HC0"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(preq.InputError, match=message):
        preq.granger(**dict(zip(["source", "target"], linked(), strict=True)) | arguments)
