"""Requests that are too large are refused, and slow steps can be stopped."""

import pickle
import signal
import time

import numpy as np
import pytest
from conformal_cases import CASES

from prequential import LimitError, ocm
from prequential.conformal import NearestNeighbours, Predictor, Scores, online


def test_absurd_orders_and_widths_are_refused():
    symbols = np.arange(10**6) % 2
    with pytest.raises(LimitError, match="order"):
        online(ocm.Markov(order=500_000), y=symbols)
    with pytest.raises(LimitError, match="features"):
        online(NearestNeighbours(), np.broadcast_to(1.0, (2, 10**9)), [0, 1])


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that signals")
def test_ctrl_c_stops_a_step_with_many_labels():
    rng = np.random.default_rng(0)
    x, y = rng.integers(4, size=(3000, 4)), np.arange(3000) % 300
    predictor = Predictor(ocm.JunctionTree([(at, 4) for at in range(4)]), labels=300).learn(x, y)
    for call in (lambda: predictor.p_values(x[0]), lambda: predictor.run(x[:1], y[:1])):
        before = signal.signal(signal.SIGPROF, signal.default_int_handler)
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, 0.05)
        try:
            with pytest.raises(KeyboardInterrupt):
                call()
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGPROF, before)
        assert time.process_time() - start < 1


@pytest.mark.filterwarnings("ignore::prequential.DataWarning")
@pytest.mark.parametrize("name", [name for name in CASES if name != "custom"])
def test_every_state_on_the_way_can_be_restored(name):
    model, draw, _ = CASES[name]
    x, y = draw(np.random.default_rng(1), 40)
    for delay in (0, 3):
        predictor = Predictor(model, labels=None if model.real_labels else sorted(set(y)))
        for step in range(40):
            predictor = pickle.loads(pickle.dumps(predictor))
            predictor.run(
                None if x is None else x[step : step + 1], y[step : step + 1], delay=delay
            )
        assert predictor.steps == 40


def test_many_scores_are_ranked_within_their_categories():
    rng = np.random.default_rng(0)
    x, y = rng.integers(2, size=120_000), rng.normal(size=120_000)
    y[::97] = np.nan
    found = online(Scores(by_category=True), x, y, smoothed=False).p_values
    for step in range(119_000, 120_000, 101):
        peers = y[: step + 1][(x[: step + 1] == x[step]) & ~np.isnan(y[: step + 1])]
        assert found[step] == pytest.approx(np.mean(peers >= y[step]))
