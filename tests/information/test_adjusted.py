"""The default estimate of directed information."""

import pickle

import numpy as np
import pytest
from systems import autoregressions, henon, observed

import prequential as preq


def entropy(*chances):
    return -sum(chance * np.log2(chance) for chance in chances)


def terciles(run):
    return map(preq.quantise, run.T)


def test_unrelated_series_get_zero_both_ways_whatever_their_memory():
    runs = autoregressions(np.random.default_rng(0), 40, 3000, (0.95, 0.3))
    for rates in (
        [preq.directed_information(*terciles(run)).rates for run in runs],
        [preq.directed_information(*run.T).rates for run in runs],
    ):
        assert np.abs(np.mean(rates, axis=0)).max() < 0.002
    published = preq.directed_information(*terciles(runs[0]), estimator="E4")
    assert published.reverse > 0.01


@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_driver_of_two_henon_maps_wins(noise):
    rng = np.random.default_rng(1)
    for run in observed(rng, henon(rng, 5, 3000, 0.3), noise):
        for flow in preq.directed_information(*terciles(run)), preq.directed_information(*run.T):
            assert flow.lagged > 4 * abs(flow.reverse)


@pytest.mark.parametrize("steps", [300, 20_000])
def test_a_strong_link_is_not_underestimated(steps):
    """The longer pairs are tallied, and the shorter listed."""
    rng, found = np.random.default_rng(2), []
    for _ in range(10 if steps > 1000 else 100):
        x = rng.integers(0, 2, steps)
        y = np.roll(x, 1) ^ np.roll(x, 2) ^ (rng.random(steps) < 0.1)
        found.append(preq.directed_information(x, y).rates)
    capacity = 1 - entropy(0.1, 0.9)
    assert np.mean(found, axis=0) == pytest.approx([capacity, 0, capacity, capacity, 0], abs=0.025)


def test_tallied_windows_give_what_listed_ones_do():
    rng = np.random.default_rng(3)
    x, noise = rng.integers(0, 2, (2, 250)).astype(float)
    y = np.maximum(np.roll(x, 2), noise * x)
    listed = preq.directed_information(x, y)
    # Missing steps change no count, but make the series long enough to tally.
    tallied = preq.directed_information(*(np.r_[s, np.full(99, np.nan)] for s in (x, y)))
    assert (tallied.n, tallied.rates) == (listed.n, pytest.approx(listed.rates, abs=1e-9))


def test_gaussian_series_get_their_closed_forms():
    x, noise = np.random.default_rng(4).standard_normal((2, 50_000))
    flow = preq.directed_information(x, np.roll(x, 2) + noise)
    assert flow.rates == pytest.approx([0.5, 0, 0.5, 0.5, 0], abs=0.015)
    flow = preq.directed_information(x, x + noise)
    assert flow.rates == pytest.approx([0.5, 0, 0.5, 0, 0.5], abs=0.015)


def test_the_result_says_how_real_values_were_read():
    x, noise = np.random.default_rng(5).standard_normal((2, 1000))
    flow = pickle.loads(pickle.dumps(preq.directed_information(x, np.roll(x, 1) + noise)))
    assert (flow.kind, flow.corrected) == ("measurements", flow.rates)
    assert "not cut into levels" in repr(flow)
    assert flow.running.row(-1) == (flow.n, *flow.rates)
    named = preq.directed_information(x, noise, 1, "E2")
    assert "cut into 3 levels" in repr(named)
    assert named.rates == preq.directed_information(*terciles(np.c_[x, noise]), 1, "E2").rates


def test_a_named_estimator_refuses_given():
    a, b, c = np.random.default_rng(6).integers(0, 2, (3, 100))
    with pytest.raises(preq.InputError, match="leave out estimator"):
        preq.directed_information(a, b, 1, "E4", given=c)
