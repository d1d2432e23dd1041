import numpy as np
import pandas as pd
import polars as pl
import pytest
from memory_cap import assert_refused, linux

import prequential as preq

FLIP = [[0.9, 0.1], [0.1, 0.9]]
RANDOM = np.random.default_rng(0)
CLEAN = np.cumsum(RANDOM.random(50_000) < 0.05) % 2
NOISY = CLEAN ^ (RANDOM.random(50_000) < 0.1)

both = pytest.mark.parametrize("recover", [preq.denoise, preq.causal_filter])


def test_both_sides_beat_the_past_which_beats_nothing():
    guesses = preq.denoise(NOISY, FLIP), preq.causal_filter(NOISY, FLIP), NOISY
    two_sided, causal, raw = (np.mean(guess != CLEAN) for guess in guesses)
    assert two_sided < 0.035 < causal < 0.075 < raw


def test_the_filter_never_sees_the_future():
    whole = preq.causal_filter(NOISY, FLIP)
    assert np.array_equal(preq.causal_filter(NOISY[:777], FLIP), whole[:777])


def test_threads_change_nothing():
    assert np.array_equal(*(preq.denoise(NOISY, FLIP, threads=threads) for threads in (1, 3)))


@both
def test_labels_change_nothing(recover):
    channel = np.array([[0.9, 0.1], [0.2, 0.8]])
    expected = recover(NOISY, channel)
    for labels in ([-1, 1], ["down", "up"], [False, True]):
        labels = np.array(labels)
        assert np.array_equal(recover(labels[NOISY], channel), labels[expected])
    assert np.array_equal(recover(NOISY, channel[::-1, ::-1], alphabet=[1, 0]), expected)


@both
def test_the_loss_steers_the_guess(recover):
    plain = recover(NOISY, FLIP)
    assert np.array_equal(recover(NOISY, FLIP, [[5, 8], [-1, -4]]), plain)
    assert recover(NOISY, FLIP, [[0, 1], [20, 0]]).mean() > plain.mean() + 0.03
    actions = recover(NOISY, FLIP, [[0, 1, 0.1], [1, 0, 0.1]])
    sure = actions != 2
    assert 0.5 < sure.mean() < 1
    assert np.mean(actions[sure] != CLEAN[sure]) < np.mean(plain != CLEAN) * 0.7


@both
@pytest.mark.parametrize("noisy", [[], [1], [0, 0, 0], [1] * 100])
def test_short_and_constant_sequences_stay(recover, noisy):
    assert recover(noisy, FLIP).tolist() == noisy


def test_the_filter_takes_any_predictor():
    assert np.array_equal(preq.causal_filter(NOISY, FLIP, model=preq.KT(2))[500:], NOISY[500:])
    assert np.mean(preq.causal_filter(NOISY, FLIP, model=preq.Markov(2, 5)) != CLEAN) < 0.075


@both
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((NOISY, [[0.5, 0.5], [0.5, 0.5]]), "singular"),
        ((NOISY, [[0.9, 0.2], [0.1, 0.8]]), "row 0 of the channel sums"),
        ((NOISY, [[0.9, 0.1, 0], [0, 0.1, 0.9]]), "square"),
        ((NOISY, FLIP, [[0, 1]]), "a row for each"),
        ((NOISY, FLIP, [[0, np.inf], [1, 0]]), "finite"),
        (([0, 1, 2], FLIP), "alphabet"),
        (("aaa", FLIP), "alphabet"),
        (([0, None, 1], FLIP), "missing"),
    ],
)
def test_bad_input(recover, arguments, message):
    with pytest.raises(preq.InputError, match=message):
        recover(*arguments)


def test_too_deep():
    with pytest.raises(preq.LimitError, match="may be 23"):
        preq.denoise(NOISY, FLIP, depth=10**12)


@linux
def test_limits_are_refused_under_a_memory_cap():
    calls = {
        "preq.denoise([0, 1], ones(10**5, 10**5))": "1024",
        "preq.causal_filter([0, 1], np.eye(2), ones(2, 1025))": "1024",
        "preq.denoise([0, 1], np.eye(2), depth=24)": "depth may be 23",
    }
    assert_refused(calls)


@pytest.mark.parametrize("clean", [preq.denoise, preq.causal_filter])
def test_matrices_that_are_frames_are_read_by_name(clean):
    flips = np.random.default_rng(0).random(3000) < 0.2
    noisy = np.where(flips | (np.arange(3000) % 60 < 20), "L", "H")
    channel, loss = [[0.8, 0.2], [0, 1]], [[0, 3], [1, 0]]
    expected = clean(noisy, channel, loss)
    assert not np.array_equal(expected, clean(noisy, np.flip(channel), np.flip(loss)))
    named = [pd.DataFrame(it, list("HL"), list("HL")) for it in (channel, loss)]
    for rows, columns in [("LH", "LH"), ("LH", "HL")]:
        frames = [it.loc[list(rows), list(columns)] for it in named]
        assert np.array_equal(clean(noisy, *frames), expected)
    frames = [pl.DataFrame(np.flip(it), list("LH"), orient="row") for it in (channel, loss)]
    assert np.array_equal(clean(noisy, *frames), expected)
