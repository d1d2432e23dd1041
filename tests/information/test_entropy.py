import gzip
import zipfile

import numpy as np
import pytest

import prequential as preq

RNG = np.random.default_rng(0)
STICKY = np.cumsum(RNG.random(100_000) < 0.1) % 2


def test_finds_the_rate_of_a_markov_chain():
    truth = -0.1 * np.log2(0.1) - 0.9 * np.log2(0.9)
    assert preq.entropy_rate(STICKY).bits == pytest.approx(truth, abs=0.01)
    assert preq.entropy_rate(STICKY, predictor=preq.KT()).bits == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("depth", [0, 3, 20, 70])
def test_counting_and_predicting_agree_across_gaps(depth):
    symbols = np.where(np.random.default_rng(1).random(20_000) < 0.01, np.nan, STICKY[:20_000])
    symbols[[4095, 8192, -1]] = np.nan
    counted = preq.entropy_rate(symbols, depth)
    predicted = preq.entropy_rate(symbols, depth, running=True)
    assert counted.n == predicted.n == len(predicted.running) == np.isfinite(symbols).sum()
    assert counted.bits == pytest.approx(predicted.bits, rel=1e-11)
    assert counted.running.row(-1) == (predicted.n, predicted.bits)


def test_running_values_are_the_estimates_of_prefixes():
    running = preq.entropy_rate(STICKY[:500], 4, running=True).running
    assert running["bits"][295] == pytest.approx(preq.entropy_rate(STICKY[:300], 4).bits)


def test_a_constant_has_no_entropy():
    assert preq.entropy_rate("a" * 50).bits == 0


@pytest.mark.parametrize("arguments", [([],), ([None, None],), ([0, 1, 0], 3)])
def test_too_few_symbols_are_refused(arguments):
    with pytest.raises(preq.InputError, match="too few symbols"):
        preq.entropy_rate(*arguments)


def test_one_long_gap_is_one_break():
    assert preq.entropy_rate([0, 1] * 5000 + [np.nan] * 10_000).bits < 0.01


@pytest.mark.parametrize("name", ["paper1", "progc", "obj1", "trans"])
def test_real_files_have_less_entropy_than_gzip_leaves(shared, name):
    with zipfile.ZipFile(shared / "data/calgary.zip") as corpus:
        data = corpus.read(name)
    rate = preq.entropy_rate(data)
    assert 1 < rate.bits < 8 * len(gzip.compress(data)) / len(data)
    assert rate.running["bits"][-1] == rate.bits
    assert "PPM" in repr(rate)


@pytest.mark.parametrize("steps", [20_000, 600_000])
def test_a_wide_chain_keeps_its_context_tree(steps):
    walk = np.cumsum(np.random.default_rng(2).integers(0, 4, steps)) % 8
    rate = preq.entropy_rate(walk)
    assert rate.bits == preq.entropy_rate(walk, 10).bits == pytest.approx(2, abs=0.03)


def test_running_values_are_not_taken_from_a_reused_array():
    symbols = np.tile(STICKY, 2)
    rate = preq.entropy_rate(symbols)
    symbols[:1000] = 0
    with pytest.raises(preq.InputError, match="has changed"):
        _ = rate.running
