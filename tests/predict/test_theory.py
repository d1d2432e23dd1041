import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prequential as preq


@pytest.mark.parametrize(("size", "horizon"), [(1, 4), (2, 0), (2, 2), (2, 9), (3, 6), (5, 4)])
def test_normalised_maximum_likelihood_matches_enumeration(size, horizon):
    words = list(itertools.product(range(size), repeat=horizon))
    best = np.array([np.prod([word.count(s) / horizon for s in word]) for word in words])
    assert preq.nml_regret(size, horizon) == pytest.approx(np.log2(best.sum()), abs=1e-12)
    probs = [2 ** preq.nml_log2_prob(word, size) for word in words]
    np.testing.assert_allclose(probs, best / best.sum(), rtol=1e-12)


def test_the_regret_approaches_its_asymptote():
    assert preq.nml_regret(2, 10**10) == pytest.approx(np.log2(np.pi * 10**10 / 2) / 2, abs=1e-4)


@pytest.mark.parametrize(
    ("laws", "capacity"),
    [
        ([[0.9, 0.1], [0.1, 0.9]], 1 + 0.1 * np.log2(0.1) + 0.9 * np.log2(0.9)),
        ([[0.7, 0.3, 0], [0, 0.3, 0.7]], 0.7),
        ([[1, 0], [0.5, 0.5]], np.log2(1.25)),
        ([[1, 0], [0.999, 0.001], [0.5, 0.5], [0, 1]], 1),
        ([[0.2, 0.8]], 0),
    ],
)
def test_minimax_redundancy_is_the_capacity(laws, capacity):
    found = preq.minimax_redundancy(laws)
    assert (found.lower_bits, found.bits) == pytest.approx((capacity, capacity), abs=1e-9)
    np.testing.assert_allclose(found.prior @ laws, found.mixture)


@pytest.mark.parametrize("laws", [[[0.5, 0.6]], [[np.nan, 1]], [0.5, 0.5], np.zeros((2, 0))])
def test_what_is_not_a_family_of_laws_is_refused(laws):
    with pytest.raises(preq.InputError):
        preq.minimax_redundancy(laws)


@given(st.text("aab", max_size=200) | st.text("ab", max_size=5).map(lambda text: text * 20))
def test_the_backward_estimate_matches_a_naive_search(text):
    notes, length = [], 1
    while text and (start := text.rfind(text[-length:], 0, -1)) >= 0:
        notes.append(text[start + length])
        length = len(text) - start
    if notes:
        found = preq.backward_estimate(text, "ab")
        assert found.recurrences == len(notes)
        assert found.law.tolist() == [notes.count(symbol) / len(notes) for symbol in "ab"]
    else:
        with pytest.raises(preq.InputError, match="occurred before"):
            preq.backward_estimate(text, "ab")


def test_the_best_action_has_the_least_expected_loss():
    rng = np.random.default_rng(0)
    for law, loss in zip(rng.dirichlet([1] * 3, 20), rng.normal(size=(20, 3, 5)), strict=True):
        assert preq.best_action(law, loss) == (law @ loss).argmin()
    assert preq.best_action([1, 0], [[1, 0], [0, np.inf]]) == 1
    assert preq.KT().best_action([[0, 1], [10, 1]]) == 1
    with pytest.raises(preq.InputError, match="a row for each symbol"):
        preq.best_action([0.5, 0.5], np.ones((4, 2)))
