"""`given`, `segments`, trials and several sources mean the same in every pair measure."""

from functools import partial

import numpy as np
import polars as pl
import pytest

import prequential as preq

pytestmark = pytest.mark.filterwarnings("ignore::prequential.DataWarning")

STEPS = 2400


def lagged(*series, **options):
    flow = preq.directed_information(*series, **options)
    return flow.lagged, flow.n


def of(measure):
    def figures(*series, **options):
        found = measure(*series, **options)
        return found.bits, found.n

    return figures


def coins(count, seed=0):
    return np.random.default_rng(seed).integers(0, 2, (count, STEPS))


def reals(count, seed=0):
    return np.random.default_rng(seed).standard_normal((count, STEPS))


def blurred(series, seed):
    """The series, with noise of its own kind."""
    if series.dtype.kind == "f":
        return series + 0.5 * reals(1, seed)[0]
    return series ^ (np.random.default_rng(seed).random(STEPS) < 0.1)


CASES = {
    "lead_test of symbols": (partial(of(preq.lead_test), depth=2), coins),
    "lead_test of reals": (partial(of(preq.lead_test), depth=2), reals),
    "information of symbols": (partial(lagged, depth=2), coins),
    "information of reals": (partial(lagged, depth=2), reals),
    "granger": (partial(of(preq.granger), lags=2), reals),
    "E4": (partial(lagged, depth=2, estimator="E4"), coins),
}
each_case = pytest.mark.parametrize(("measure", "draw"), CASES.values(), ids=CASES)


@pytest.mark.parametrize("name", [name for name in CASES if name != "E4"])
def test_a_given_driver_explains_a_link_and_not_its_own(name):
    measure, draw = CASES[name]
    driver = draw(1)[0]
    x, y = blurred(np.roll(driver, 1), 1), blurred(np.roll(driver, 2), 2)
    assert measure(x, y)[0] > 0.2
    assert abs(measure(x, y, given=driver)[0]) < 0.01
    assert measure(driver, y, given={"x": x})[0] > 0.1


@each_case
def test_trials_and_segments_share_no_history(measure, draw):
    x, y = draw(2)
    # Only the first step of each trial follows the source.
    y[6::6] = x[5:-1:6]
    expected = measure(x, y, segments=np.arange(STEPS) // 6)
    assert expected[1] <= STEPS * 4 / 6
    assert abs(expected[0]) < 0.01 < measure(x, y)[0]
    trials = x.reshape(-1, 6), y.reshape(-1, 6)
    for form in (np.asarray, list, np.ndarray.tolist):
        assert measure(*map(form, trials)) == expected


@each_case
def test_trials_may_differ_in_length(measure, draw):
    x = draw(1)[0]
    y = blurred(np.roll(x, 1), 1)
    found = measure(np.split(x, [700, 800]), np.split(y, [700, 800]))
    assert found == measure(x, y, segments=np.repeat(list("abc"), [700, 100, 1600]))
    with pytest.raises(preq.InputError, match="3 trials"):
        measure(np.split(x, [700, 801]), np.split(y, [700, 800]))


@each_case
def test_several_sources_count_together(measure, draw):
    a, b = draw(2)
    y = blurred(np.roll(a + b if draw is reals else a ^ b, 1), 1)
    both = measure([a, b], y)
    assert both[0] > 0.1 + measure(a, y)[0] + measure(b, y)[0]
    for form in (np.c_[a, b], {"a": a, "b": b}, pl.DataFrame({"a": a, "b": b})):
        assert measure(form, y) == both
    in_trials = measure(np.reshape([a, b], (2, 4, -1)), y.reshape(4, -1))
    assert in_trials == measure([a, b], y, segments=np.arange(STEPS) // 600)
