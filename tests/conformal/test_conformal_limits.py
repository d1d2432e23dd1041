"""Requests that are too large are refused, and slow steps can be stopped."""

import pickle
import signal
import time

import numpy as np
import pytest
from conformal_cases import CASES
from memory_cap import assert_refused, linux

from prequential import LimitError, ocm
from prequential.conformal import (
    Calibration,
    NearestNeighbours,
    Predictor,
    Scores,
    Universal,
    online,
)


def assert_interrupted(call):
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
        assert_interrupted(call)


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


@linux
def test_limits_are_refused_under_a_memory_cap():
    setup = """
        from prequential.conformal import NearestNeighbours, Universal, online
        bits = rng.integers(2, size=200_000)
    """
    calls = {
        "online(Universal(), ones(200_000, 2), bits)": "fewer neighbours",
        "online(Universal(), ones(200_000, 2), bits, delay=5)": "fewer neighbours",
        "online(NearestNeighbours(), ones(2, 2**24 + 1), [0, 1])": "features",
        "online(NearestNeighbours(), ones(70_000, 1), np.arange(70_000))": "65,536",
        "online(NearestNeighbours(), [1e151], [0])": "rescale",
        "online(ocm.GaussLinear(), ones(2, 4097), [0, 1])": "4096 features",
        "online(ocm.Markov(order=14), y=bits)": "4096 distinct contexts",
        "online(ocm.Markov(), y=np.arange(10**5) % 4097)": "4096 distinct contexts",
        "online(ocm.Markov(order=1025), y=bits)": "order",
        "online(ocm.Poisson(), y=[1, 2e9])": "1e9",
        "ocm.JunctionTree([(at, at + 1) for at in range(512)])": "512 variables",
        "ocm.Markov().summarise(bits).sample(10**9)": "memory",
        "conformal.deficiency(bits, ocm.Markov(order=14))": "contexts",
        "conformal.Calibration(ones(10**9))": "memory",
    }
    assert_refused(calls, setup)


@linux
def test_a_predictor_too_large_to_copy_is_refused():
    setup = """
        import pickle
        large = conformal.Predictor(conformal.NearestNeighbours(), labels=2)
        large.learn(ones(4, 2**21), [0, 1] * 2)
        ballast = []
        try:
            while True:
                ballast.append(np.empty(2**21))
        except MemoryError:
            del ballast[-2:]
    """
    calls = ["large.run(ones(1, 2**21), [0])", "large.summary()", "pickle.dumps(large)"]
    assert_refused(dict.fromkeys(calls, "a copy of the predictor"), setup)


def test_labels_that_are_never_learnt_do_not_count_towards_a_limit():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(6000, 2)), np.arange(6000) % 2
    assert len(online(Universal(10_000), x, y, revealed=np.arange(6000) < 50)) == 6000
    assert len(online(Universal(10_000), x, y, delay=5950)) == 6000
    symbols = rng.integers(2, size=20_000)
    assert len(online(ocm.Markov(order=14), y=symbols, delay=1)) == 20_000


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that signals")
@pytest.mark.parametrize("name", ["summary", "kernel", "calibration"])
def test_ctrl_c_stops_work_on_millions_of_scores(name):
    scores = np.random.default_rng(0).random(30_000_000 if name == "calibration" else 2_000_000)
    if name == "calibration":
        assert_interrupted(lambda: Calibration(scores))
    else:
        summary = Predictor(Scores()).learn(np.sort(scores)).summary()
        assert_interrupted(summary.kernel if name == "kernel" else lambda: summary.examples)


def test_a_long_summary_is_listed_whole_and_shown_in_part():
    scores = np.arange(50_000) // 2
    summary = Scores().summarise(scores[::-1])
    assert "examples  {0.0: 2, 1.0: 2, 2.0: 2, 3.0: 2, ...}" in repr(summary)
    assert summary.statistics == {"count": 50_000, "examples": dict.fromkeys(range(25_000), 2)}
