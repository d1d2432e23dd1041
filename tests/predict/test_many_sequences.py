import numpy as np
import pandas as pd
import polars as pl
import pytest

import prequential as preq

RNG = np.random.default_rng(0)
PARTS = [(np.cumsum(RNG.random(size) < 0.2) % 3).tolist() for size in RNG.integers(1, 30, 60)]
TOTAL = sum(map(len, PARTS))
SYLLABLES = [first + vowel for first in "bkmst" for vowel in "aio"]
WORDS = sorted({"".join(RNG.choice(SYLLABLES, size)) for size in RNG.integers(2, 5, 900)})
HOLDERS = {
    "arrays": lambda: [np.array(part, np.uint8) for part in PARTS],
    "mixed arrays": lambda: [np.array(part, "if"[i % 2]) for i, part in enumerate(PARTS)],
    "column vectors": lambda: [np.array(part)[:, None] for part in PARTS],
    "tuples": lambda: tuple(map(tuple, PARTS)),
    "bytes": lambda: list(map(bytes, PARTS)),
    "a generator": lambda: (part for part in PARTS),
    "polars columns": lambda: list(map(pl.Series, PARTS)),
    "a polars list column": lambda: pl.Series(PARTS),
    "a pandas list column": lambda: pd.Series(PARTS),
    "with an empty one": lambda: [[], *PARTS, []],
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_the_same(holder):
    def figures(make):
        model, tree = preq.CTW(3), preq.context_tree(make(), alphabet=3)
        model.update(make())
        rate = preq.entropy_rate(make(), alphabet=3)
        assert rate.n == tree.n == TOTAL
        assert rate.bits * TOTAL == pytest.approx(-model.log2_prob)
        return model.log2_prob, tree.log2_evidence, tree.score(make())

    assert figures(HOLDERS[holder]) == figures(lambda: PARTS)


def test_gaps_and_order_leave_a_tree_as_it_is():
    tree = preq.context_tree(PARTS)
    gapped = [symbol for part in PARTS[::-1] for symbol in [*part, None]]
    assert repr(preq.context_tree(gapped)) == repr(tree)
    assert tree.score(gapped) == pytest.approx(tree.score(PARTS))
    counts = sum([*tree.counts.values(), *tree.start_counts.values()])
    assert counts.tolist() == np.bincount(np.concatenate(PARTS)).tolist()
    assert tree.start_counts[()].tolist() == np.bincount([p[0] for p in PARTS], None, 3).tolist()


def test_a_score_is_the_mean_over_every_prefix():
    tree = preq.context_tree(PARTS)
    for parts in (PARTS, PARTS[:1]):
        chances = [tree.predict(part[:i])[s] for part in parts for i, s in enumerate(part)]
        assert tree.score(parts) == pytest.approx(np.log2(chances).mean())


def test_one_unbroken_sequence_keeps_the_published_convention():
    whole = [symbol for part in PARTS for symbol in part]
    for symbols in (whole, [whole], [None, *whole, None]):
        assert preq.context_tree(symbols).n == preq.entropy_rate(symbols).n == TOTAL - 10


def test_labels_that_fill_their_type_leave_room_for_gaps():
    every = np.arange(256, dtype=np.uint8)
    assert preq.context_tree([every, every], 1).n == 512
    assert preq.nml_log2_prob([every, every]) == preq.nml_log2_prob(np.tile(every, 2))


def test_a_list_of_words_is_learnt_from_its_first_letters():
    model = preq.CTW("abikmost")
    model.update(WORDS[::2])
    bits = model.code_lengths(WORDS[1::2])
    # A consonant is one of five, and a vowel one of three.
    assert np.mean([word[0] for word in bits]) == pytest.approx(np.log2(5), abs=0.05)
    assert np.mean([word[1] for word in bits]) == pytest.approx(np.log2(3), abs=0.1)
    letters = sum(map(len, WORDS))
    assert preq.context_tree(WORDS).n == preq.entropy_rate(WORDS).n == letters
    assert preq.context_tree(["cat", "horse"]).n == 8
    assert preq.entropy_rate(WORDS, many=False).alphabet == tuple(WORDS)


@pytest.mark.parametrize("model", [preq.CTW(), preq.CTW(2, 30), preq.Markov(2, 3)], ids=repr)
def test_a_restart_uses_what_one_long_sequence_taught(model):
    model.update([0, 0, 0, 1] * 500)
    model.restart()
    assert model.predict()[0] == pytest.approx(0.75, abs=0.01)
    model.update(1)
    assert model.predict()[0] > 0.99
    model.await_context()
    assert model.code_lengths([0, 0]).tolist() == [0, 0]


@pytest.mark.parametrize("cut", [161, 258])
def test_ctw_predicts_held_out_clicks_as_well_as_any_markov_order(shared, cut):
    lines = (shared / "data/symbols/msnbc_clicks.txt").read_text().splitlines()
    visits = [[int(page) - 1 for page in line.split()] for line in lines]
    costs = []
    for model in [preq.CTW(17), *(preq.Markov(17, order) for order in range(4))]:
        model.update(visits[:cut])
        bits = np.concatenate(model.code_lengths(visits[cut:]))
        assert (bits > 0).all()
        costs.append(bits.mean())
    assert costs[0] <= min(costs[1:])


@pytest.mark.parametrize(
    ("symbols", "message"),
    [
        (["a", "b"] * 20 + ["ab"], "'ab', which is outside"),
        (["ab", "ac"], "'c', which is outside"),
        ([["a"], ["b", None]], "missing"),
        ([["a"], 3], "expected a sequence"),
        ([[["a"]]], "one sequence of labels"),
    ],
)
def test_a_bad_list_teaches_nothing(symbols, message):
    model = preq.CTW("ab", 1)
    model.update("ab")
    before = model.predict(), model.log2_prob
    with pytest.raises(preq.InputError, match=message):
        model.update(symbols)
    assert (model.predict() == before[0]).all()
    assert model.log2_prob == before[1]
