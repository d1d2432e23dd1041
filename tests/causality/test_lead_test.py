import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from processes import markov_chains
from systems import autoregressions, late_copies, seasonal

import prequential as preq

pytestmark = pytest.mark.filterwarnings("ignore::prequential.DataWarning")

A, B, C = np.random.default_rng(0).integers(0, 2, (3, 500))


def late(series, lag=1):
    return np.roll(series, lag)


def rejected(chains, depth, **options):
    pairs = enumerate(zip(chains[::2], chains[1::2], strict=True))
    tests = [preq.lead_test(x, y, depth, seed, **options) for seed, (x, y) in pairs]
    return np.mean([test.p_value <= 0.05 for test in tests])


@pytest.mark.parametrize(("steps", "pairs"), [(100, 400), (2500, 100)])
def test_level_on_independent_markov_sources(steps, pairs):
    rng = np.random.default_rng(1)
    rates = [
        rejected(markov_chains(rng, 2 * pairs, steps, symbols, depth), depth)
        for symbols in (2, 3, 4)
        for depth in (1, 2, 3)
    ]
    assert 0.025 < np.mean(rates) <= 0.06
    assert max(rates) < 0.05 + 3 * np.sqrt(0.05 * 0.95 / pairs)


def test_level_on_sticky_sources_and_rare_spikes():
    rng = np.random.default_rng(2)
    sticky = np.cumsum(rng.random((2000, 100)) < 0.1, axis=1) % 3
    assert rejected(sticky, 2) <= 0.06
    assert rejected(rng.random((600, 2500)) < 0.01, 3) <= 0.06


@pytest.mark.parametrize("other", ["source at 1", "target at 1", "target at 2", "hidden source"])
@pytest.mark.parametrize("surrogates", [None, 199])
def test_finds_a_lag_two_xor(other, surrogates):
    y = late(A, 2) ^ late(C if other == "hidden source" else A)
    if other.startswith("target"):
        for t in range(2, len(y)):
            y[t] = A[t - 2] ^ y[t - int(other[-1])]
    given = C if other == "hidden source" else None
    test = preq.lead_test(A, y, depth=2, surrogates=surrogates, given=given)
    assert test.p_value <= 0.005
    assert test.lag == 2
    assert test.bits == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("background", ["wave", "pattern", "trend", "late copy"])
def test_a_shared_background_is_no_lead_and_hides_none(background):
    rng = np.random.default_rng(8)
    if background == "late copy":
        runs = late_copies(rng, 60, 2000)
    elif background == "trend":
        runs = autoregressions(rng, 60, 2000, (0.3, 0.3)) + np.linspace(0, 5, 2000)[:, None]
    else:
        runs = seasonal(rng, 60, 2000, 12, 1, background)
    chains = [preq.quantise(series) for run in runs for series in run.T]
    assert rejected(chains, 1, surrogates=99) <= 0.12
    x, y = chains[:2]
    y = np.where(rng.random(2000) < 0.3, late(x), y)
    assert background == "late copy" or preq.lead_test(x, y).p_value < 1e-3


def test_a_long_pair_is_searched_for_a_season_too():
    x, y = map(preq.quantise, seasonal(np.random.default_rng(9), 1, 50_000, 24)[0].T)
    assert preq.lead_test(x, y).p_value > 0.01
    assert abs(preq.directed_information(x, y, 1).lagged) < 0.001


def test_direction_and_depth():
    assert preq.lead_test(A, late(A)).p_value < 1e-30
    assert preq.lead_test(late(A), A).p_value > 0.05
    assert preq.lead_test(A, late(A, 2)).p_value > 0.05


def test_raw_bits_and_tail_match_counting_by_hand():
    from scipy.stats import chi2, chi2_contingency

    x, y = np.random.default_rng(3).integers(0, 3, (2, 20_000))
    counts = np.zeros((3, 3, 3))
    np.add.at(counts, (y[:-1], x[:-1], y[1:]), 1)
    g = sum(chi2_contingency(table, lambda_=0).statistic for table in counts)
    test = preq.lead_test(x, y)
    assert test.raw_bits == pytest.approx(g / (2 * np.log(2) * 19_999), rel=1e-6)
    assert (test.method, test.p_value) == ("chi-square", pytest.approx(chi2.sf(g, 12), rel=0.01))


@pytest.mark.parametrize("surrogates", [None, 50])
def test_a_state_with_no_successor_has_surrogates(surrogates):
    dead_end = [0, 1, 1, 1, 1, 1, 1, 2]
    for x, y in [(dead_end, A[:8]), (A[:8], dead_end), (dead_end, dead_end[::-1])]:
        assert 0.05 < preq.lead_test(x, y, surrogates=surrogates).p_value <= 1


def test_three_long_runs_at_depth_five_give_a_result_for_any_seed():
    runs = preq.quantise(np.arange(1, 61))
    for seed in range(20):
        for x, y in [(runs, A[:60]), (A[:60], runs), (runs, runs[::-1])]:
            assert 0.01 < preq.lead_test(x, y, 5, seed, surrogates=99).p_value <= 1


def test_short_random_series_are_rejected_about_one_time_in_twenty():
    assert 0.03 <= rejected(np.random.default_rng(4).integers(0, 3, (2000, 100)), 1) <= 0.06


@pytest.mark.parametrize("depth", [1, 3, 12])
def test_the_p_value_is_the_rank_among_the_surrogates_shown(depth):
    test = preq.lead_test(A, late(A), depth, surrogates=99)
    assert (test.p_value, test.draws, len(test.surrogates)) == (0.01, 99, 99)
    null = preq.lead_test(A, B, depth, surrogates=99)
    assert null.p_value == (1 + np.sum(null.surrogates >= null.statistic)) / 100


def test_histories_restart_at_gaps_and_segments():
    days = np.arange(500) // 2
    overnight = np.where(np.arange(500) % 2, B, late(A))
    assert preq.lead_test(A, overnight).p_value < 1e-4
    within_days = preq.lead_test(A, overnight, segments=days)
    assert within_days.n == 250
    assert within_days.p_value > 0.05
    x, y = (np.insert(s.astype(float), range(2, 500, 2), np.nan) for s in (A, overnight))
    assert preq.lead_test(x, y).p_value == within_days.p_value


def test_missing_steps_are_left_out():
    rng = np.random.default_rng(5)
    series = rng.integers(0, 3, (1000, 400)).astype(float)
    series[rng.random(series.shape) < 0.2] = np.nan
    x, y = np.isfinite(series[:2])
    assert preq.lead_test(*series[:2]).n == np.sum(x[:-1] & y[:-1] & y[1:])
    assert rejected(series, 1) <= 0.07


def test_small_sample_bias_is_shown_and_removed():
    with pytest.warns(preq.DataWarning, match="sparse"):
        test = preq.lead_test(A, B, depth=4)
    assert test.raw_bits > 0.3
    assert test.null_mean == pytest.approx(test.raw_bits, abs=0.08)
    assert "null mean" in repr(test)
    series = np.random.default_rng(6).integers(0, 2, (100, 2, 500))
    assert abs(np.mean([preq.lead_test(x, y, depth=4).bits for x, y in series])) < 0.01


def test_labels_containers_and_threads_change_nothing():
    def figures(x, y, threads=1):
        test = preq.lead_test(x, y, 2, 7, surrogates=300, threads=threads)
        return test.p_value, test.bits, test.surrogates.tolist()

    words = np.array(["up", "down"])
    expected = figures(A, B)
    assert figures(A, B, threads=3) == expected
    assert figures(-1000 * A, 0.2 + 0.5 * B) == expected
    assert figures(pl.Series(words[A]), pd.Series(words[B])) == expected
    assert figures(A.astype(">i2"), B.repeat(2)[::2].tolist()) == expected


def test_given_in_every_form():
    x, y = late(C) ^ (A & B), late(C, 2)
    assert preq.lead_test(x, y, 2).p_value < 1e-4
    for given in [C, C.tolist(), [C], [tuple(C)], {"c": C}, C[:, None], pl.DataFrame({"c": C})]:
        assert preq.lead_test(x, y, 2, given=given).p_value == 1


@pytest.mark.parametrize("surrogates", [None, 9])
def test_duplicates_and_constants_lead_nothing(surrogates):
    for x, y in [(A, A), (np.ones(500), A), (A, np.ones(500))]:
        test = preq.lead_test(x, y, 2, surrogates=surrogates)
        assert (test.p_value, test.bits) == (1, 0)
        assert "nothing to test" in repr(test)


def test_large_alphabets_and_depths_cost_no_more_than_the_data():
    wide = np.random.default_rng(7).integers(0, 100, 5000)
    assert preq.lead_test(wide, late(wide), 2).p_value < 0.001
    assert preq.lead_test(A, B, depth=64).p_value > 0.05


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"depth": 0}, "at least 1"),
        ({"depth": 10**6}, "at most"),
        ({"surrogates": 0}, "at least 1"),
        ({"surrogates": 10**12}, "at most"),
        ({"source": A[:-1]}, "499 steps"),
        ({"source": A[:3], "target": B[:3]}, "too few rows"),
        ({"source": [], "target": []}, "too few rows"),
        ({"source": np.full(500, np.nan)}, "too few rows"),
        ({"given": np.full(500, np.nan)}, "too few rows"),
        ({"source": np.linspace(0, 1, 500), "kind": "symbols"}, "quantise"),
        ({"kind": "prices"}, "kind must be"),
        ({"segments": [1, 2]}, "segments"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(preq.InputError, match=message):
        preq.lead_test(**{"source": A, "target": B} | arguments)


def test_the_result_explains_itself():
    from matplotlib.figure import Figure

    test = preq.lead_test(pl.Series("cell $1$", A), pl.Series("cell 2", late(A, 2)), 3)
    assert "Does cell $1$ lead cell 2?" in repr(pickle.loads(pickle.dumps(test)))
    heights = [bar.get_height() for bar in test.plot(Figure().subplots()).patches]
    assert np.argmax(heights) == 1
