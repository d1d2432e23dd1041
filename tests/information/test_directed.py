import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import prequential as preq

pytestmark = pytest.mark.filterwarnings("ignore::prequential.DataWarning")

ESTIMATORS = ["E1", "E2", "E3", "E4"]
X = np.array([0, 0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0])
Y = np.roll(X, 1)
A, B = np.random.default_rng(0).integers(0, 2, (2, 500))
either = pytest.mark.parametrize("estimator", [None, "E4"])


def late(series, steps):
    return np.roll(series, steps)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_matches_the_authors_code(shared, estimator):
    cases = json.loads((shared / "reference/directed_information.json").read_text())["cases"]
    for case in cases.values():
        flow = preq.directed_information(case["x"], case["y"], case["depth"], estimator)
        expected = case["sum_bits"][estimator]
        assert flow.n == case["n_terms"]
        sums = np.array([flow.forward, flow.reverse, flow.mutual]) * flow.n
        assert sums == pytest.approx([expected[k] for k in ("DI", "rev_DI", "MI")], rel=0, abs=1e-9)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_reverse_is_lagged_with_the_roles_swapped(estimator):
    three = A + late(B, 1)
    there = preq.directed_information(B, three, 2, estimator)
    back = preq.directed_information(three, B, 2, estimator)
    assert (there.lagged, there.reverse) == pytest.approx((back.reverse, back.lagged), abs=1e-12)
    assert there.instantaneous == there.forward - there.lagged


def test_a_noisy_delayed_copy_carries_the_capacity_of_its_channel():
    rng = np.random.default_rng(1)
    x = rng.integers(0, 2, 200_000)
    flow = preq.directed_information(x, late(x, 1) ^ (rng.random(len(x)) < 0.1))
    capacity = 1 + 0.1 * np.log2(0.1) + 0.9 * np.log2(0.9)
    assert flow.rates == pytest.approx((capacity, 0, capacity, capacity, 0), abs=0.01)


@pytest.mark.parametrize(
    "relabel", [lambda s: 2 * s - 1, lambda s: 0.2 + 0.5 * s, lambda s: 1000 * s]
)
@either
def test_relabelling_changes_nothing(relabel, estimator):
    flow = preq.directed_information(relabel(X), relabel(Y), 3, estimator)
    assert flow.rates == preq.directed_information(X, Y, 3, estimator).rates


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_depth_covers_the_source_too(estimator):
    assert preq.directed_information(A, late(A, 2), 2, estimator).lagged > 0.5
    # The rest of the bit is the cost of learning, which fades.
    long = np.random.default_rng(5).integers(0, 2, 20_000)
    assert preq.directed_information(long, late(long, 2), 2, estimator).lagged > 0.95
    assert preq.directed_information(A, late(A, 2), 1, estimator).lagged < 0.05


def test_the_result_names_its_direction():
    flow = preq.directed_information(
        target=pl.Series("Tokyo", late(A, 1)), source=pl.Series("NY", A)
    )
    assert (flow.source, flow.target) == ("NY", "Tokyo")
    assert "NY's past -> Tokyo" in repr(flow)
    assert flow.lagged > 0.75 > 0.05 > flow.reverse


def test_a_deep_history_gives_a_result():
    assert 0 < preq.directed_information(A, B, 64, "E4").lagged < 0.05
    assert preq.directed_information(A, late(A, 40), 64).lagged == pytest.approx(1, abs=0.02)


def test_small_sample_bias_is_shown_and_removed():
    with pytest.warns(preq.DataWarning, match="sparse"):
        flow = preq.directed_information(A, B, 4, "E4")
    assert "null mean" in repr(flow)
    pairs = np.random.default_rng(2).integers(0, 2, (60, 2, 500))
    flows = [preq.directed_information(a, b, 4, "E4") for a, b in pairs]
    assert np.mean([flow.forward for flow in flows]) > 0.01
    assert abs(np.mean([flow.corrected.forward for flow in flows])) < 0.002


def test_a_perfect_lead_is_reported_even_in_twelve_rows():
    flow = preq.directed_information(X, Y, depth=1)
    assert flow.lagged > 2 * flow.reverse


@pytest.mark.parametrize("copy", [A, 1 - A])
@either
def test_a_duplicate_does_not_lead(copy, estimator):
    flow = preq.directed_information(A, copy, estimator=estimator)
    assert (flow.lagged, flow.reverse, flow.corrected.lagged) == (0, 0, 0)
    assert flow.instantaneous > 0.9
    assert "duplicate" in repr(flow)


@either
def test_nothing_flows_to_or_from_a_constant(estimator):
    for pair in [(A, np.ones(500)), (np.ones(500), A)]:
        flow = preq.directed_information(*pair, estimator=estimator)
        assert flow.rates == pytest.approx([0] * 5, abs=1e-12)
        assert "constant" in flow.notes[0]


@either
def test_missing_steps_are_left_out_and_no_context_spans_them(estimator):
    rng = np.random.default_rng(3)
    a, b = rng.integers(0, 2, (2, 5000)).astype(float)
    follower = late(a, 1)
    gaps = rng.random((2, 5000)) < 0.2
    a[gaps[0]], b[gaps[1]], follower[gaps[1]] = np.nan, np.nan, np.nan
    whole = ~gaps.any(axis=0)
    flow = preq.directed_information(a, b, 1, estimator)
    assert flow.n == (whole[1:] & whole[:-1]).sum()
    assert flow.mutual < 0.015
    assert preq.directed_information(a, follower, 1, estimator).lagged > 0.9


DAYS = pd.date_range("2024-01-01", periods=501)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1, 0], [1, 0, 0], 1), "too few rows"),
        (([], []), "too few rows"),
        ((A, np.full(500, np.nan)), "too few rows"),
        ((A, B[:-1]), "500 steps and the target 499"),
        ((A, B, -2), "depth must be at least 0"),
        ((A, B, 1.5), "whole number"),
        ((A, B, 10**9), "at most 1024"),
        ((A, B, 3, "E5"), "E1, E2, E3 or E4"),
        ((A, np.where(B, np.inf, 0)), "infinity"),
        ((*[np.arange(500).astype(str)] * 2, 3, "E4"), "pairs"),
        ((pd.Series(A, DAYS[1:]), pd.Series(A, DAYS[:-1])), "different dates"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(preq.InputError, match=message):
        preq.directed_information(*arguments)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_stream_equals_the_batch_and_resumes_from_a_pickle(estimator):
    target = late(A, 1) & B
    batch = preq.directed_information(A, target, 2, estimator, running=True)
    stream = preq.FlowStream(2, 2, estimator, running=True)
    assert "too few rows" in repr(stream)
    for x, y in zip(A[:77], target[:77], strict=True):
        stream.update(x, y)
    assert stream.rates == batch.running.row(74)[1:]
    stream = pickle.loads(pickle.dumps(stream))
    stream.update(A[77:], target[77:])
    assert stream.running.equals(batch.running)
    assert pickle.loads(pickle.dumps(batch)).corrected == batch.corrected


@pytest.mark.parametrize("steps", [500, 300_000])
@pytest.mark.parametrize(("estimator", "later"), [("E4", "null_mean"), (None, "running")])
def test_an_array_that_is_reused_never_gives_a_wrong_figure(steps, estimator, later):
    x, y = np.random.default_rng(6).integers(0, 2, (2, steps))
    flow = preq.directed_information(x, y, 1, estimator)
    twin = preq.directed_information(x.copy(), y.copy(), 1, estimator)
    x[:] = np.sort(x)
    if steps == 500:
        np.testing.assert_array_equal(getattr(flow, later), getattr(twin, later))
    else:
        with pytest.raises(preq.InputError, match="has changed"):
            getattr(flow, later)


def test_running_values_are_thinned_unless_asked_for():
    x, y = np.random.default_rng(4).integers(0, 3, (2, 5001))
    full = preq.directed_information(x, y, running=True).running
    thinned = preq.directed_information(x, y, estimator="E4").running
    assert (len(full), thinned["n"][-1]) == (4998, 4998)
    assert 512 <= len(thinned) <= 1024
    assert full[thinned["n"] - 1].equals(thinned)


@pytest.mark.parametrize(
    "predictor", [preq.KT(), preq.Laplace(), preq.Markov(order=2), preq.LZ78(), preq.CTW(depth=2)]
)
def test_e1_is_a_difference_of_any_predictors_code_lengths(predictor):
    target = late(A, 1) & B

    def log2_prob(symbols, size):
        model = predictor.fresh(size)
        model.update(symbols)
        return model.log2_prob

    flow = preq.directed_information(A, target, estimator="E1", predictor=predictor)
    saved = log2_prob(A + 2 * target, 4) - log2_prob(A, 2) - log2_prob(target, 2)
    assert flow.mutual * flow.n == pytest.approx(saved, abs=1e-9)


@either
def test_the_plot_shows_both_directions_and_keeps_names_as_text(estimator):
    from matplotlib.figure import Figure

    flow = preq.directed_information(A, late(A, 1), 3, estimator, names=(r"$\bad{$", "y"))
    ax = flow.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [line.get_ydata()[-1] for line in ax.lines[:2]] == [flow.lagged, flow.reverse]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's units")
def test_long_arrays_are_not_copied():
    script = """
import resource, numpy as np, prequential as preq
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
x = np.random.default_rng(0).integers(0, 2, 20_000_000, dtype=np.uint8)
preq.directed_information(x[:999], x[1:1000]), preq.entropy_rate(x[:999])
before = peak()
preq.directed_information(x[::2], x[1::2], depth=1), preq.entropy_rate(x, depth=8)
preq.directed_information(x[::2], x[1::2], 1, "E4")
print((peak() - before) / x.nbytes)
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 0.1
