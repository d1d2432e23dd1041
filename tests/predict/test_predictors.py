import copy
import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prequential as preq
from prequential._core.predict import State
from prequential.predict import PPM

MODELS = [
    preq.KT(3),
    preq.Laplace(3),
    preq.Dirichlet(3, [0.1, 1, 5]),
    preq.Markov(3, 2),
    preq.Markov(3, 20),
    preq.LZ78(3),
    preq.CTW(3, 0),
    preq.CTW(3, 4),
    preq.CTW(3, 64, beta=0.2),
    preq.CTW(256, 3),
    PPM(3, 6),
]
SYMBOLS = np.random.default_rng(0).choice(3, 600, p=[0.9, 0.07, 0.03])
BITS = st.lists(st.integers(0, 1), min_size=1, max_size=300)


def log2_prob(model, symbols):
    model.update(symbols)
    return model.log2_prob


def best_log2_prob(symbols):
    counts = np.unique(symbols, return_counts=True)[1]
    return (counts * np.log2(counts / len(symbols))).sum()


@pytest.mark.parametrize("model", MODELS, ids=repr)
class TestContract:
    def test_a_batch_equals_a_stream(self, model):
        batch, stream = model.fresh(), model.fresh()
        laws = batch.predict_update(SYMBOLS)
        np.testing.assert_allclose(laws.sum(axis=1), 1, rtol=1e-12)
        for law, symbol in zip(laws, SYMBOLS, strict=True):
            assert (stream.predict() == law).all()
            stream.update(symbol)
        assert stream.log2_prob == batch.log2_prob == log2_prob(model.fresh(), SYMBOLS)

    def test_code_lengths_are_those_of_the_laws(self, model):
        bits = model.fresh().code_lengths(SYMBOLS)
        chances = model.fresh().predict_update(SYMBOLS)[np.arange(600), SYMBOLS]
        np.testing.assert_allclose(bits[64:], -np.log2(chances[64:]), atol=1e-11)
        assert bits.sum() == pytest.approx(-log2_prob(model.fresh(), SYMBOLS))

    @pytest.mark.parametrize("cut", [0, 1, 301])
    @pytest.mark.parametrize("clone", [copy.copy, lambda m: pickle.loads(pickle.dumps(m))])
    def test_a_copy_resumes_exactly(self, model, cut, clone):
        first = model.fresh()
        first.update(SYMBOLS[:cut])
        second = clone(first)
        assert (first.predict_update(SYMBOLS[cut:]) == second.predict_update(SYMBOLS[cut:])).all()
        assert first.log2_prob == second.log2_prob

    def test_a_list_equals_restarts_and_survives_a_pickle(self, model):
        parts = np.split(SYMBOLS, [5, 5, 6, 90, 93, 400])
        batch, stream = model.fresh(), model.fresh()
        laws = batch.predict_update(parts)
        for part, rows in zip(parts, laws, strict=True):
            stream.restart()
            for law, symbol in zip(rows, part, strict=True):
                assert (stream.predict() == law).all()
                stream.update(symbol)
                if len(part) < 9:
                    stream = pickle.loads(pickle.dumps(stream))
        assert stream.log2_prob == batch.log2_prob
        np.testing.assert_allclose(np.vstack(laws).sum(axis=1), 1, rtol=1e-12)
        bits = np.concatenate(model.fresh().code_lengths(parts))
        np.testing.assert_allclose(2**-bits, np.vstack(laws)[np.arange(600), SYMBOLS])

    def test_sampling_is_seeded_and_changes_nothing(self, model):
        model = model.fresh()
        before = log2_prob(model, SYMBOLS)
        assert (model.sample(500, seed=1) == model.sample(500, seed=1)).all()
        assert (model.sample(500, seed=1) != model.sample(500, seed=2)).any()
        assert model.log2_prob == before

    @pytest.mark.parametrize("bad", [256, -1, 0.5, "a", None, [0] * 9000 + [256], [0, np.nan]])
    def test_a_bad_symbol_is_refused_before_anything_is_learnt(self, model, bad):
        model = model.fresh()
        with pytest.raises(preq.InputError, match=r"outside the alphabet|missing"):
            model.update(bad)
        model.update([])
        assert model.log2_prob == 0


def test_samples_follow_the_models_own_probabilities():
    model = preq.CTW(2, 1)
    model.update([0, 0, 1, 0])
    draws = [tuple(model.sample(2, seed)) for seed in range(4000)]
    for pair in itertools.product([0, 1], repeat=2):
        chance = 2 ** -model.copy().code_lengths(pair).sum()
        assert draws.count(pair) / 4000 == pytest.approx(chance, abs=0.025)


@given(BITS)
def test_laplace_has_its_closed_form(bits):
    ways = (len(bits) + 1) * math.comb(len(bits), sum(bits))
    assert log2_prob(preq.Laplace(), bits) == pytest.approx(-math.log2(ways))


@given(BITS)
def test_kt_keeps_its_regret_bound(bits):
    regret = best_log2_prob(bits) - log2_prob(preq.KT(), bits)
    assert 0 < regret <= math.log2(len(bits)) / 2 + 1 + 1e-9


@given(BITS, st.sampled_from([[""], ["0", "1"], ["1", "00", "01"], ["1", "01", "000", "001"]]))
def test_ctw_keeps_its_regret_bound_against_any_tree(bits, leaves):
    text = "000" + "".join(map(str, bits))
    bound = 2 * len(leaves) - 1
    for leaf in leaves:
        after = [text[i] for i in range(3, len(text)) if text[:i].endswith(leaf[::-1])]
        bound += math.log2(len(after)) / 2 + 1 - best_log2_prob(after) if after else 0
    assert -log2_prob(preq.CTW("01", 3), text) <= bound + 1e-9


def test_markov_is_kt_in_each_context():
    after = [SYMBOLS[1:][SYMBOLS[:-1] == symbol] for symbol in range(3)]
    expected = sum(log2_prob(preq.KT(3), symbols) for symbols in after)
    assert log2_prob(preq.Markov(3, 1), SYMBOLS) == pytest.approx(expected)


def test_ppm_follows_a_worked_example():
    model = PPM("abc", 1)
    model.update("aaba")
    # The empty context counts a three times and b once, as each was new to its longer context.
    short = (np.array([3 - 0.7, 1 - 0.7, 0]) + 2 * 0.7 / 3) / 4
    after_a = (np.array([1 - 0.725, 1 - 0.725, 0]) + 2 * 0.725 * short) / 2
    np.testing.assert_allclose(model.predict(), after_a)


def test_lz78_gives_seven_phrases_one_chance_in_eight_factorial():
    phrases = "0,00,1,10,101,1011,000".replace(",", "")
    assert log2_prob(preq.LZ78("01"), phrases) == pytest.approx(-math.log2(math.factorial(8)))


def changing_regimes(steps):
    """Stretches that favour, in turn, no context and contexts of several lengths."""
    rng = np.random.default_rng(1)
    parts = []
    for lag in [0, 5, 0, 1, 8, 0, 2, 5]:
        flips = rng.random((steps // 8 // max(lag, 1), max(lag, 1))) < 0.1
        parts.append(np.logical_xor.accumulate(flips).ravel() if lag else flips.ravel())
    return np.concatenate(parts)


@pytest.mark.parametrize(("steps", "depth"), [(10_000_000, 10), (400_000, 24)])
def test_sequential_and_block_code_lengths_agree_across_regimes(steps, depth):
    symbols = changing_regimes(steps)
    block = preq.context_tree(symbols, depth).log2_evidence
    assert log2_prob(preq.CTW(2, depth), symbols) == pytest.approx(block, rel=1e-11)


@pytest.mark.parametrize("size", [64, 256, 2000])
def test_the_default_prior_can_split_on_a_large_alphabet(size):
    cycle = np.tile(np.arange(size), 40)
    block = preq.context_tree(cycle, 2)
    assert len(block.leaves) == size
    assert log2_prob(preq.CTW(size, 2), cycle) == pytest.approx(block.log2_evidence, rel=1e-11)


def test_probabilities_follow_the_stated_alphabet():
    model = preq.KT(["up", "flat", "down"])
    model.update(["flat", "down", "down"])
    model.update("down")
    np.testing.assert_allclose(model.predict() * 5.5, [0.5, 1.5, 3.5])
    assert set(model.sample(50)) <= {"up", "flat", "down"}


def test_threads_can_share_a_model():
    model = preq.KT()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.update, [1, np.ones(20_000, np.uint8)] * 50))
    assert model.predict()[0] == 0.5 / (50 * 20_001 + 1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: preq.CTW(0),
        lambda: preq.CTW(10**12),
        lambda: preq.CTW("aa"),
        lambda: preq.CTW(2, -1),
        lambda: preq.CTW(2, 10**6),
        lambda: preq.CTW(2, 3, beta=1),
        lambda: preq.Dirichlet(2, 0),
        lambda: preq.Dirichlet(2, [1, 1, 1]),
        lambda: preq.KT().sample(2**62),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(preq.InputError):
        make()


def test_damaged_state_is_refused():
    (saved,) = preq.CTW()._state.__getnewargs__()
    with pytest.raises(preq.FormatError):
        State(saved[:-1])
