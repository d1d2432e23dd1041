"""A shared background is found in a long pair whose opening holds no data."""

import numpy as np
import pytest
from systems import late_copies, seasonal

import prequential as preq

RUNS, STEPS, EMPTY = 10, 20_000, 9_000
BACKGROUNDS = {
    "season": lambda rng: seasonal(rng, RUNS, STEPS, 24, shape="pattern"),
    "late copy": lambda rng: late_copies(rng, RUNS, STEPS),
}


def signs(values):
    return np.ma.array(values > 0, mask=np.isnan(values))


TESTS = {
    "granger": preq.granger,
    "lead_test": lambda x, y: preq.lead_test(signs(x), signs(y), depth=1),
}


@pytest.mark.parametrize("background", BACKGROUNDS)
@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("late", [[0], [1], [0, 1]], ids=["source", "target", "both"])
def test_a_late_start_makes_no_lead(background, test, late):
    runs = BACKGROUNDS[background](np.random.default_rng(0))
    runs[:, :EMPTY, late] = np.nan
    assert sum(TESTS[test](*run.T).p_value <= 0.01 for run in runs) <= 1
