"""The guarantees, for every model."""

import copy
import pickle

import numpy as np
import pytest
from conformal_cases import CASES, chain, classes, distance_from_class_mean, shuffled_later, star
from scipy import stats

from prequential import conformal, ocm

every_model = pytest.mark.parametrize("name", CASES)


def assert_uniform_and_independent(runs):
    """`runs` has one row of p-values for each run."""
    assert stats.kstest(runs.ravel(), "uniform").pvalue > 1e-4
    for lag in (1, 2, 3):
        pairs = np.histogram2d(runs[:, lag:].ravel(), runs[:, :-lag].ravel(), 4, [[0, 1]] * 2)[0]
        assert stats.chi2_contingency(pairs).pvalue > 1e-4


def simulate(model, draw, runs, steps, **options):
    rng = np.random.default_rng(0)
    return [conformal.online(model, *draw(rng, steps), seed=s, **options) for s in range(runs)]


@every_model
@pytest.mark.parametrize(("runs", "steps"), [(400, 8), (6, 1500)])
def test_p_values_are_uniform_and_independent(name, runs, steps):
    model, draw, _ = CASES[name]
    assert_uniform_and_independent(
        np.array([r.p_values for r in simulate(model, draw, runs, steps)])
    )


def test_a_function_as_the_measure_is_valid_and_catches_change():
    model = ocm.Exchangeability(distance_from_class_mean)
    assert_uniform_and_independent(np.array([r.p_values for r in simulate(model, classes, 60, 30)]))
    x, y = classes(rng := np.random.default_rng(1), 500)
    changed = shuffled_later(rng, x + 4 * y[:, None], y)
    assert conformal.online(model, *changed).martingale().alarm(1000, cusum=True) >= 250


def test_a_measure_cannot_tell_which_example_came_last():
    def position(x, y):
        return np.arange(len(y))

    runs = simulate(position, lambda rng, n: rng.integers(2, size=(2, n)), 100, 20)
    assert_uniform_and_independent(np.array([run.p_values for run in runs]))


def test_a_wide_junction_tree_stays_valid_on_draws_from_its_kernel():
    model = ocm.JunctionTree([(feature, 14) for feature in range(14)], judge="row")
    runs = simulate(model, lambda rng, n: star(rng, n, 14), 10, 50)
    assert_uniform_and_independent(np.array([run.p_values for run in runs]))


@every_model
def test_a_mismatched_model_is_caught(name):
    model, draw, mismatch = CASES[name]
    (wrong,), (right,) = simulate(model, mismatch, 1, 4000), simulate(model, draw, 1, 4000)
    assert wrong.martingale().p_value < 1e-6
    assert right.martingale().alarm(1000) is None


@every_model
@pytest.mark.parametrize(
    "teacher", [{"delay": 100}, {"revealed": np.arange(3000) % 10 == 0}], ids=["late", "rare"]
)
def test_the_error_rate_holds_with_late_or_rare_labels(name, teacher):
    model, draw, _ = CASES[name]
    rates = np.array([r.error_rate([0.05, 0.2]) for r in simulate(model, draw, 8, 3000, **teacher)])
    assert np.all(np.abs(rates.mean(axis=0) - [0.05, 0.2]) < [0.012, 0.025])


def test_a_chain_with_gaps_still_learns():
    y = chain(np.random.default_rng(0), 20_000, [[0.01, 0.99], [0.99, 0.01]]).astype(float)
    y[100] = np.nan
    for options in ({}, {"delay": 2}):
        run = conformal.online(ocm.Markov(), y=y, **options)
        assert run.error_rate(0.05) == pytest.approx(0.05, abs=0.006)
        assert run.uncertain(0.05).mean() < 0.02


def test_label_conditional_error_rates_hold_for_a_rare_class():
    x, y = classes(np.random.default_rng(0), 8000)
    plain = conformal.online(conformal.NearestNeighbours(), x, y).errors(0.1)
    by_label = conformal.online(CASES["nearest-by-label"][0], x, y).errors(0.1)
    assert plain[y == 2].mean() > 0.14
    assert [by_label[y == label].mean() for label in range(3)] == pytest.approx(
        [0.1] * 3, abs=0.025
    )


def rows(x, y):
    return zip([None] * len(y) if x is None else x, y, strict=True)


def start(name):
    model, draw, _ = CASES[name]
    x, y = draw(np.random.default_rng(0), 300)
    labels = None if model.real_labels else np.unique(y)
    return conformal.Predictor(model, labels=labels, seed=3), x, y


@every_model
@pytest.mark.parametrize("delay", [0, 7])
def test_single_steps_equal_a_stream(name, delay):
    predictor, x, y = start(name)
    run = conformal.online(predictor.model, x, y, seed=3, delay=delay, threads=2)
    levels = [0.05, 0.2]
    expected = (run.intervals if predictor.model.real_labels else run.regions)(levels)
    for step, (row, label) in enumerate(rows(x, y)):
        if predictor.model.real_labels:
            assert np.array_equal(predictor.interval(row, levels), expected[:, step])
        else:
            sets = [set(np.array(run.labels)[kept]) for kept in expected[:, step]]
            assert predictor.region(row, levels) == sets
        if delay:
            assert predictor.p_value(row, label) == run.p_values[step]
            assert predictor.postpone(row) == step
            if step >= delay:
                predictor.reveal(step - delay, y[step - delay])
        else:
            assert predictor.update(row, label) == run.p_values[step]


@every_model
@pytest.mark.parametrize("delay", [0, 7])
def test_a_pickled_predictor_resumes_exactly(name, delay):
    predictor, x, y = start(name)
    whole = predictor.copy().run(x, y, delay=delay)
    parts = []
    for part in np.split(np.arange(len(y)), [1, 150]):
        parts.append(predictor.run(None if x is None else x[part], y[part], delay=delay).p_values)
        predictor = copy.deepcopy(pickle.loads(pickle.dumps(predictor)))
    assert np.array_equal(np.concatenate(parts), whole.p_values)
    assert repr(pickle.loads(pickle.dumps(whole))) == repr(whole)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case[0].real_labels])
@pytest.mark.parametrize("smoothed", [True, False])
def test_intervals_hold_the_labels_that_are_admitted(name, smoothed):
    model, draw, _ = CASES[name]
    x, y = draw(np.random.default_rng(0), 2000)
    run = conformal.online(model, x, y, smoothed=smoothed)
    for rate in (0.01, 0.2, 0.7):
        lower, upper = run.intervals(rate).T
        inside, errors = (lower <= y) & (y <= upper), run.errors(rate)
        assert np.all(inside | errors)
        if name not in ("scores", "ridge-ties"):  # An end that ties belongs to the closed interval.
            assert np.sum(inside & errors) <= (8 if name == "ridge" else 0)
