"""The default martingale finds shifts and keeps its promise, and a run's printout says so."""

import pickle

import numpy as np
import pytest
from conformal_cases import CASES, index_returns
from scipy import stats

from prequential import conformal, ocm

SHIFTS = {
    "gaussian": (ocm.Gaussian(), lambda rng, n, by: rng.normal(by, size=n)),
    "linear": (ocm.GaussLinear(), lambda rng, n, by: rng.normal(by, size=n)),
    "ridge": (conformal.Ridge(), lambda rng, n, by: rng.normal(by, size=n)),
    "poisson": (ocm.Poisson(), lambda rng, n, by: rng.poisson(16 + 4 * by, n)),
    "uniform": (ocm.Uniform(), lambda rng, n, by: rng.random(n) ** np.exp(-by)),
    "spread": (conformal.Scores(), lambda rng, n, by: rng.normal(scale=np.exp(by), size=n)),
}


@pytest.mark.parametrize("name", SHIFTS)
@pytest.mark.parametrize("by", [-0.5, 0.5])
def test_a_shift_of_half_a_deviation_is_found(name, by):
    (model, draw), alarms = SHIFTS[name], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(2000, 2)) if model.takes_objects else None
        y = np.r_[draw(rng, 1000, 0), draw(rng, 1000, by)]
        alarms.append(conformal.online(model, x, y, seed=seed).martingale().alarm(100))
    assert None not in alarms
    assert 1000 < np.median(alarms) < 1300


def test_a_long_calm_does_not_numb_it():
    rng = np.random.default_rng(0)
    p_values = stats.norm.sf(np.r_[rng.normal(size=300_000), rng.normal(0.5, size=2000)])
    assert 300_000 < conformal.martingale(p_values).alarm(100) < 300_400
    assert conformal.martingale(p_values, jump=0.01).alarm(100) is None


def test_false_alarms_are_as_rare_as_promised():
    rows = np.random.default_rng(0).random((2000, 500))
    peaks = np.array([conformal.martingale(row).p_value for row in rows])
    assert 0.1 < np.mean(peaks <= 0.2) < 0.2 + 0.02
    assert np.mean(peaks <= 0.01) < 0.01 + 0.005


def test_only_the_conservative_bets_survive_deterministic_p_values():
    y = np.random.default_rng(0).random(5000) < 0.1
    run = conformal.online(ocm.Bernoulli(), y=y, smoothed=False)
    assert conformal.ShiftJumper(conservative=True).update(run.p_values).max() < 1
    assert conformal.ShiftJumper().update(run.p_values).max() > 100
    assert "The model held" in repr(run)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case[0].real_labels])
def test_one_sided_p_values_are_uniform_and_steps_equal_a_run(name):
    (model, draw, _), rng, found = CASES[name], np.random.default_rng(0), []
    for seed in range(120):
        x, y = draw(rng, 12)
        predictor, jumper = conformal.Predictor(model, seed=seed), conformal.ShiftJumper()
        for row, label in zip([None] * 12 if x is None else x, y, strict=True):
            found.append(predictor.one_sided_p_value(row, label))
            predictor.update(row, label)
    jumper.update(found[-12:-1])
    last = pickle.loads(pickle.dumps(jumper)).update(found[-1])
    assert last == conformal.online(model, x, y, seed=seed).martingale().log10[-1]
    assert stats.kstest(found, "uniform").pvalue > 1e-4


def test_a_chain_with_a_gap_gives_no_martingale_even_in_a_later_run():
    predictor = conformal.Predictor(ocm.Markov(), labels=[0, 1])
    predictor.skip()
    run = predictor.run([0, 1] * 50)
    assert "not tested: late or missing labels" in repr(run)
    with pytest.raises(ValueError, match="false alarms"):
        run.martingale()


@pytest.mark.parametrize("smoothed", [True, False])
def test_the_printout_says_that_returns_are_not_exchangeable(shared, smoothed):
    for returns in index_returns(shared).values():
        for model, y in [(conformal.Scores(), abs(returns)), (ocm.Gaussian(), returns)]:
            printed = repr(conformal.online(model, y=y, smoothed=smoothed))
            assert "The model fails" in printed
            assert "conformal.adaptive" in printed
    shuffled = np.random.default_rng(0).permutation(abs(returns))
    assert "The model held" in repr(conformal.online(conformal.Scores(), y=shuffled))
