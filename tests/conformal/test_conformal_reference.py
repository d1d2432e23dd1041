"""Published and independently computed results."""

import json

import numpy as np
import pytest
from conformal_cases import classes, line, tied_classes
from scipy import optimize

from prequential import conformal, ocm


@pytest.mark.parametrize("order", ["original", "permuted"])
def test_usps(shared, order):
    digits, steps = np.load(shared / "data/usps.npz"), np.load(shared / "reference/usps_steps.npz")
    reference = json.loads((shared / "reference/usps.json").read_text())[order]
    rows = steps["perm"] if order == "permuted" else slice(None)
    x, y, sizes = digits["x"][rows], digits["y"][rows], np.arange(1, 9299)[:, None]
    for kind, theta in [("deterministic", np.ones(9298)), ("smoothed", steps["theta"])]:
        run = conformal.online(conformal.NearestNeighbours(), x, y, theta=theta)
        expected = (steps[f"gt_{order}"] + theta[:, None] * steps[f"eq_{order}"]) / sizes
        np.testing.assert_allclose(run.label_p_values, expected, rtol=1e-12)
        for level, counts in reference[kind].items():
            found = [flags(float(level)).sum() for flags in (run.errors, run.uncertain, run.empty)]
            assert found == [counts["errors"], counts["multiple"], counts["empty"]]
    for bets in ([-1, 0, 1], [-1, -0.5, 0, 0.5, 1]):
        path, expected = run.martingale(bets=bets), reference[f"simple_jumper_J0.01_eps{bets}"]
        assert path.log10[-1] == pytest.approx(expected["log10_final"], abs=1e-5)
        assert np.log10(path.p_value) == pytest.approx(-expected["log10_max"], abs=1e-5)
        first = expected["first_step_at_100"]
        assert path.alarm(100) == (first and first - 1)


@pytest.mark.parametrize(
    ("smoothed", "means", "deviations"),
    [
        (True, [200.3, 200.4, 103.3], [13.9, 139.6, 17.0]),
        (False, [96.1, 397.6, 0], [9.8, 377.7, 0]),
    ],
)
def test_the_chain_that_flips_one_step_in_a_hundred(smoothed, means, deviations):
    rng, counts, runs = np.random.default_rng(0), [], 300
    for seed in range(runs):
        y = np.cumsum(rng.random(10_000) < 0.01) % 2
        run = conformal.online(ocm.Markov(), y=y, smoothed=smoothed, seed=seed)
        counts.append([flags(0.02).sum() for flags in (run.errors, run.uncertain, run.empty)])
    allowed = 3 * np.array(deviations) * np.sqrt(1 / runs + 1 / 1000)
    assert np.all(np.abs(np.mean(counts, axis=0) - means) <= allowed)
    assert np.std(counts, axis=0) == pytest.approx(deviations, rel=0.3)


def least_uncertainty(predictability, rate):
    """By a linear programme: each object gets both labels, its likelier label, or none."""
    ones, share = np.eye(len(predictability)), 1 / len(predictability)
    errors = np.r_[0 * predictability, 1 - predictability] * share
    cost = np.r_[0 * predictability + share, 0 * predictability]
    return optimize.linprog(cost, [errors], [rate], np.c_[ones, ones], np.ones(len(ones))).fun


def test_universal_uncertainty_approaches_the_bound():
    grid = (np.arange(400) + 0.5) / 400
    bound = least_uncertainty(np.maximum(grid, 1 - grid), 0.05)
    assert bound == pytest.approx(1 - 2 * np.sqrt(0.05), abs=1e-4)
    rng, shares = np.random.default_rng(0), []
    for steps, runs in [(100, 300), (1000, 60), (10_000, 8), (40_000, 2)]:
        late = []
        for seed in range(runs):
            x = rng.random(steps)
            run = conformal.online(conformal.Universal(), x, rng.random(steps) < x, seed=seed)
            late.append(run.uncertain(0.05)[-steps // 4 :].mean())
        shares.append(np.mean(late))
    assert shares == sorted(shares, reverse=True)
    assert shares == pytest.approx([0.64, 0.60, 0.57, bound], abs=0.025)


def nearest_ratio(x, y):
    distances = ((x[:, None] - x) ** 2).sum(axis=2) + np.diag(np.full(len(y), np.inf))
    same, other = (
        np.where(kin, distances, np.inf).min(axis=1) for kin in (y == y[:, None], y != y[:, None])
    )
    with np.errstate(all="ignore"):
        return np.nan_to_num(same / other, nan=np.inf, posinf=np.inf)


@pytest.mark.parametrize("label_conditional", [False, True])
@pytest.mark.parametrize("draw", [classes, tied_classes])
def test_nearest_neighbours_equal_the_definition(draw, label_conditional):
    x, y = draw(np.random.default_rng(0), 160, 2)
    fast, slow = (
        conformal.online(
            ocm.Exchangeability(it, label_conditional=label_conditional), x, y, labels=4
        )
        for it in (conformal.NearestNeighbours(), nearest_ratio)
    )
    assert np.array_equal(fast.label_p_values, slow.label_p_values)


def ridge_rank(penalty, intercept):
    def measure(x, y):
        if intercept:
            x, y = x - x.mean(axis=0), y - y.mean()
        residuals = y - x @ np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ y)
        above = residuals >= residuals[:, None] - 1e-11
        return -np.minimum(above.sum(axis=0), above.sum(axis=1))

    return ocm.Exchangeability(measure, real_labels=True)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("rounded", [False, True])
def test_ridge_equals_the_definition(intercept, rounded):
    x, y = line(rng := np.random.default_rng(0), 120, rng.normal(size=120))
    if rounded:
        x, y = 1.0 * (x > 0), (y / 3).round()
    models = conformal.Ridge(0.5, intercept=intercept), ridge_rank(0.5, intercept)
    fast, slow = (conformal.online(model, x, y).p_values for model in models)
    assert np.array_equal(fast, slow)
    if not rounded:
        fast, slow = (conformal.Predictor(m).learn(x, y).interval([1, 0, 1], 0.1) for m in models)
        assert slow == pytest.approx(fast, abs=0.002)


def test_the_jumper_equals_its_definition():
    p_values, bets = np.random.default_rng(0).random(600) ** 3, np.array([-1, 0, 1])
    capital, path = np.full(3, 1 / 3), []
    for p in p_values:
        capital = (0.99 * capital + 0.01 * capital.mean()) * (1 + bets * (p - 0.5))
        path.append(np.log10(capital.sum()))
    jumper = conformal.SimpleJumper()
    found = [*jumper.update(p_values[:300]), *map(jumper.copy().update, p_values[300:])]
    assert path[-1] > 40
    assert found == pytest.approx(path, abs=1e-11)
    assert jumper.log10 == found[299]
