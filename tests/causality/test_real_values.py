"""`lead_test` on real values."""

import numpy as np
import pytest
from systems import autoregressions, late_copies, rossler, seasonal

import prequential as preq

X, NOISE, OTHER = np.random.default_rng(0).standard_normal((3, 1500))
TIME = np.linspace(0, 1, 1000)[:, None]


def late(series, lag=1):
    return np.roll(series, lag)


def with_gaps(rng, runs):
    return np.where(rng.random(runs.shape) < 0.15, np.nan, runs)


def mild(rng, steps=1000):
    return autoregressions(rng, 100, steps, (0.5, 0.5))


NULLS = {
    "strong memory": lambda rng: autoregressions(rng, 100, 1000, (0.95, 0.98)),
    "random walks": lambda rng: autoregressions(rng, 100, 1000, (1, 1)),
    "walks of walks": lambda rng: mild(rng).cumsum(axis=1).cumsum(axis=1),
    "growth": lambda rng: mild(rng) + np.exp(4 * TIME),
    "a step": lambda rng: mild(rng) + 3 * (TIME > 0.4),
    "a wave": lambda rng: seasonal(rng, 100, 1000, 29.53, 5),
    "a pattern": lambda rng: seasonal(rng, 100, 1000, 24, 1, "pattern"),
    "a late copy": lambda rng: late_copies(rng, 100, 1000, noise=0.3),
    "a very late copy": lambda rng: late_copies(rng, 100, 1000, noise=0.1, lag=60),
    "skew": lambda rng: np.exp(1.5 * mild(rng)),
    "shared volatility": lambda rng: mild(rng) * np.exp(np.sin(40 * TIME)),
    "gaps": lambda rng: with_gaps(rng, mild(rng)),
    "few steps": lambda rng: mild(rng, 40),
}


def test_series_that_do_not_lead_keep_the_level():
    rng = np.random.default_rng(1)
    rates = {
        name: np.mean([preq.lead_test(*run.T, 2).p_value <= 0.05 for run in make(rng)])
        for name, make in NULLS.items()
    }
    assert 0.01 < np.mean(list(rates.values())) < 0.055, rates
    assert max(rates.values()) <= 0.11, rates


@pytest.mark.parametrize(
    "effect",
    [
        0.2 * late(X, 2),
        0.2 * late(X, 2) ** 2,
        0.5 * np.cos(2 * late(X, 2)),
        0.3 * late(X, 1) * late(X, 2),
        0.3 * late(X, 2) * late(NOISE),
    ],
)
@pytest.mark.parametrize("surrogates", [None, 199])
def test_lines_curves_and_products_are_found_at_their_lag(effect, surrogates):
    test = preq.lead_test(X, effect + NOISE, 3, surrogates=surrogates)
    assert (test.kind, test.lag) == ("measurements", 2)
    assert test.p_value <= (0.005 if surrogates else 1e-5)


def test_a_lead_shows_through_a_season_and_a_walk():
    season = 5 * np.sin(np.arange(1500) / 3)
    test = preq.lead_test(X + season, 0.3 * late(X) + NOISE + season)
    assert test.p_value < 1e-9
    assert "seasons of 18.85 steps" in " ".join(repr(test).split())
    assert preq.lead_test(X.cumsum(), (0.3 * late(X) + NOISE).cumsum()).p_value < 1e-9


def test_a_lead_that_lasts_a_tenth_of_the_time_is_found():
    assert preq.lead_test(X, 3 * late(X) * (np.arange(1500) < 150) + NOISE).p_value < 1e-4


def test_unrelated_flows_with_no_noise_are_not_linked():
    runs = rossler(np.random.default_rng(4), 30, 3000)
    assert np.mean([preq.lead_test(*run.T, 3).p_value <= 0.05 for run in runs]) <= 0.1


def test_two_sources_may_act_only_together():
    y = late(X) * late(OTHER, 2) + NOISE
    assert preq.lead_test([X, OTHER], y, 2).p_value < 1e-20
    assert preq.lead_test(X, y, 2).p_value > 0.001


def test_units_change_nothing():
    y = 0.1 * late(X) + NOISE
    expected = preq.lead_test(X, y, 2).p_value
    for a, b in [(X * 1e200, y * -1e-200), (X + 1e6, y.astype(">f8"))]:
        assert preq.lead_test(a, b, 2).p_value == pytest.approx(expected, rel=1e-4)


def test_duplicates_and_constants_lead_nothing():
    flat = np.full(1500, 0.1)
    for x, y in [(X, X), (X, 3 - 2 * X), (flat, X), (X, flat), (X, np.arange(1500.0))]:
        test = preq.lead_test(x, y, 2, kind="measurements")
        assert (test.p_value, test.bits) == (1, 0)
        assert "nothing to test" in repr(test)


def test_labels_and_real_values_mix():
    states = np.array(list("badcfe"))[np.random.default_rng(2).integers(0, 6, 1500)]
    assert preq.lead_test(states, NOISE + late(states == "c")).p_value < 1e-9
    assert preq.lead_test(X, late(X) + NOISE > 1).p_value < 1e-9
    test = preq.lead_test(X, np.where(late(X) > 1, "a", states))
    assert (test.kind, test.p_value < 1e-9) == ("symbols", True)
    assert "source were cut into 3 levels" in repr(test)


def test_a_sensors_whole_numbers_are_measurements():
    pulse = (70 + 5 * autoregressions(np.random.default_rng(3), 1, 1500, (0.8, 0.8))[0]).astype(int)
    assert preq.lead_test(*pulse.T).kind == "measurements"
    assert preq.lead_test(*(pulse // 8).T).kind == "symbols"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": X[:-1]}, "1,499 steps"),
        ({"source": X[:6], "target": NOISE[:6]}, "too few rows"),
        ({"source": np.full(1500, np.nan)}, "too few rows"),
        ({"source": np.r_[np.inf, X[1:]]}, "infinity"),
        ({"source": [X] * 50, "depth": 5}, "at most 2048"),
        ({"source": {}}, "no series"),
        ({"target": {"a": X, "b": X}}, "one sequence"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(preq.InputError, match=message):
        preq.lead_test(**{"source": X, "target": NOISE} | arguments)
