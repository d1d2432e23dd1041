"""Adaptive intervals keep their coverage where plain ones lose it."""

import pickle

import numpy as np
import pytest
from conformal_cases import index_returns

from prequential import InputError, conformal

STEPS = 5000
TIME, NOISE = np.arange(STEPS), np.random.default_rng(1).normal(size=STEPS)
DRIFTS = {
    "trend": NOISE + 0.02 * TIME,
    "jump": NOISE + 50 * (TIME > 2500),
    "growing noise": NOISE * np.exp(TIME / 500),
    "a millionfold noise": NOISE * np.where(TIME > 2500, 1e6, 1),
    "random walk": NOISE.cumsum(),
    "whole numbers": np.round(NOISE * np.linspace(1, 5, STEPS)),
}


def plain_radii(y, rate=0.1):
    return conformal.online(conformal.Scores(), y=abs(y), smoothed=False).intervals(rate)[:, 1]


def judged(y, radii):
    return conformal.coverage(y[250:], np.c_[-radii, radii][250:], 0.1)


def radii(y, **options):
    return conformal.adaptive(y, 0, **options).intervals[:, 1]


@pytest.mark.parametrize("name", DRIFTS)
def test_coverage_holds_under_drift(name):
    y = DRIFTS[name]
    found = judged(y, radii(y))
    assert found.rate == pytest.approx(0.9, abs=0.005)
    assert found.worst() >= 0.86
    assert judged(y, plain_radii(y)).worst() < 0.7


@pytest.mark.parametrize("name", DRIFTS)
@pytest.mark.parametrize(
    ("rate", "delay"), [(0.01, 0), (0.5, 0), (0.1, 5), (0.1, 50), (0.1, TIME * 7 % 23)]
)
def test_it_holds_at_other_levels_and_with_late_labels(name, rate, delay):
    run = conformal.adaptive(DRIFTS[name], 0, rate, delay=delay)
    assert 1 - run.coverage().rate == pytest.approx(rate, abs=min(0.015, rate / 3))


def test_it_holds_against_labels_that_are_chosen_to_miss():
    adaptive, misses = conformal.Adaptive(0.1), 0
    for _ in range(30_000):
        upper = adaptive.interval(0)[1]
        y = upper * 1.001 if 0 < upper < 100 else 1.0
        misses += y > upper
        adaptive.update(0, y)
    assert misses / 30_000 == pytest.approx(0.1, abs=0.01)


def test_a_halt_and_a_glitch_are_soon_forgotten():
    y = NOISE * ((TIME < 1000) | (TIME > 2500))
    y[4000] = 1e100
    found = radii(y)
    assert judged(y, found).worst() >= 0.85
    assert found[4001:].max() < 5
    assert np.all(radii(np.zeros(100))[9:] == 0)


@pytest.mark.parametrize("step", [0, 2, 10])
def test_a_wild_early_forecast_leaves_no_trace(step):
    y = DRIFTS["growing noise"][:1500]
    spoilt = judged(y, radii(y + 1e9 * (TIME[:1500] == step)))
    assert spoilt.score == pytest.approx(judged(y, radii(y)).score, rel=0.02)


@pytest.mark.parametrize("law", ["normal", "laplace", "lognormal", "uniform", "student"])
def test_exchangeable_data_cost_little_width(law):
    rng = np.random.default_rng(0)
    y = rng.standard_t(3, STEPS) if law == "student" else getattr(rng, law)(size=STEPS)
    assert judged(y, radii(y)).size <= 1.05 * judged(y, plain_radii(y)).size


def test_the_first_intervals_are_the_plain_ones():
    np.testing.assert_allclose(radii(NOISE)[:10], plain_radii(NOISE)[:10], rtol=1e-5)


def scaled_recipe(y):
    """Adaptive conformal inference with a step of 0.01, on residuals over their mean size."""
    ranked, level, scale = conformal.Predictor(conformal.Scores(), smoothed=False), 0.1, 1.0
    for size in abs(y):
        least = 1.01 / (ranked.steps + 2)
        yield (radius := scale * ranked.interval(None, max(level, least))[1])
        ranked.update(size / scale)
        level, scale = level + 0.01 * (0.1 - (size > radius)), 0.94 * scale + 0.06 * size


def test_the_world_indices(shared):
    returns = index_returns(shared)
    assert len(returns) == 11
    for y in returns.values():
        found = judged(y, radii(y))
        assert found.rate == pytest.approx(0.9, abs=0.005)
        assert found.worst() >= 0.86
        assert found.score < judged(y, np.array(list(scaled_recipe(y)))).score


@pytest.mark.parametrize("delay", [0, 7])
def test_steps_pickles_and_a_batch_agree_and_none_looks_ahead(delay):
    y, forecasts = DRIFTS["trend"][:1200].copy(), NOISE[::-1][:1200].copy()
    y[[3, 500]], forecasts[600] = np.nan, np.nan
    expected = conformal.adaptive(y, forecasts, delay=delay).intervals
    single, resumed, parts = conformal.Adaptive(), conformal.Adaptive(), []
    for step, forecast in enumerate(forecasts):
        np.testing.assert_array_equal(single.interval(forecast), expected[step])
        if not delay:
            single.update(forecast, y[step])
        elif single.postpone(forecast) >= delay:
            single.reveal(step - delay, y[step - delay])
    for part in np.split(np.arange(1200), [1, 15, 900]):
        parts.append(resumed.run(y[part], forecasts[part], delay=delay).intervals)
        resumed = pickle.loads(pickle.dumps(resumed))
    np.testing.assert_array_equal(np.concatenate(parts), expected)
    assert len(pickle.dumps(resumed)) < 5000


@pytest.mark.parametrize("unit", [2.0**-400, 2.0**400])
def test_the_unit_does_not_matter(unit):
    np.testing.assert_array_equal(radii(NOISE * unit), radii(NOISE) * unit)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda it: it.run([1, 2], [1, 2, 3]), "2 labels but 3 forecasts"),
        (lambda it: it.run([1, np.inf], 0), "label of step 1 is inf"),
        (lambda it: it.run([1, 2], 0, delay=-1), "delay must"),
        (lambda it: it.update(1e200, 0), "rescale"),
        (lambda it: it.reveal(0, 1), "not waiting"),
        (lambda it: conformal.Adaptive(90), "between 0 and 1"),
    ],
)
def test_bad_input_is_refused_and_teaches_nothing(call, message):
    adaptive = conformal.Adaptive()
    with pytest.raises(InputError, match=message):
        call(adaptive)
    assert adaptive.steps == 0
