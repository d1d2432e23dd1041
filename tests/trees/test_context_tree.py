import json
import pickle

import numpy as np
import pytest

import prequential as preq

RNG = np.random.default_rng(0)
COINS = RNG.integers(0, 2, 500)
CYCLE = "001" * 100
LN2 = np.log(2)


def test_matches_the_reference_package(shared):
    for case in json.loads((shared / "reference/context_trees.json").read_text())["cases"]:
        text = (shared / case["file"]).read_text().strip()
        beta = None if case["beta_is_default"] else case["beta"]
        best = preq.context_tree(text, case["depth"], beta, top=3)
        evidence = case["ctw_log_marginal_likelihood"]
        assert best.log2_evidence * LN2 == pytest.approx(evidence, rel=0, abs=1e-8)
        tied = {rank for ranks in case["independent_check"]["tied_ranks"] for rank in ranks}
        assert set(map("".join, best.leaves)) == set(case["map"]["leaves"])
        for rank, (tree, expected) in enumerate(zip(best.top, case["top3"], strict=True), 1):
            assert tree.log2_posterior * LN2 == pytest.approx(expected["log_posterior"], abs=1e-8)
            if rank not in tied:
                assert set(map("".join, tree.leaves)) == set(expected["leaves"])
                assert tree.prior == pytest.approx(expected["prior"], rel=1e-8, abs=0)

        model = preq.CTW(case["alphabet"], case["depth"], beta)
        bits = model.code_lengths(text)[case["log_loss"]["train_size"] :]
        assert bits.mean() * LN2 == pytest.approx(case["log_loss"]["final"], abs=1e-8)
        assert model.log2_prob * LN2 == pytest.approx(evidence, rel=0, abs=1e-8)


def test_the_defaults_recover_an_order_one_source_on_64_symbols():
    walk = np.cumsum(np.random.default_rng(1).integers(0, 4, 20_000)) % 64
    assert preq.context_tree(walk).leaves == [(symbol,) for symbol in range(64)]


@pytest.mark.parametrize(("size", "depth"), [(2, 64), (256, 64), (256, 0), (3, 1024)])
def test_wide_and_deep_trees_agree_with_ctw(size, depth):
    symbols = np.tile(np.random.default_rng(2).integers(0, size, 1500), 3)
    model = preq.CTW(size, depth)
    model.update(symbols)
    tree = preq.context_tree(symbols, depth, alphabet=size, top=2)
    assert tree.log2_evidence == pytest.approx(model.log2_prob, rel=1e-11)


def test_leaves_hold_the_most_recent_symbol_first():
    tree = preq.context_tree(CYCLE, 3)
    assert tree.leaves == [("0", "0"), ("0", "1"), ("1",)]
    assert tree.counts["0", "1"].tolist() == [99, 0]
    assert tree.laws["0", "0"].tolist() == [0.005, 0.995]
    assert tree.predict("100").tolist() == [0.005, 0.995]
    assert tree.predict().tolist() == tree.predict("1").tolist() == [0.995, 0.005]
    assert tree.score("00100") == pytest.approx(np.log2(0.995))
    # Too short a past gets the law of all that followed it.
    assert tree.predict("0").tolist() == [99.5 / 199, 99.5 / 199]
    assert tree.predict("").tolist() == [198.5 / 298, 99.5 / 298]


def test_a_simulation_has_the_tree_that_made_it():
    tree = preq.context_tree(CYCLE + "0001011" * 9, 3)
    again = preq.context_tree(tree.simulate(200_000, seed=1), 6)
    assert again.leaves == tree.leaves
    np.testing.assert_allclose(list(again.laws.values()), list(tree.laws.values()), atol=0.03)


@pytest.mark.parametrize("depth", [0, 10])
def test_a_root_predicts_scores_simulates_and_draws(depth):
    from matplotlib.figure import Figure

    tree = preq.context_tree(COINS, depth, top=3)
    assert tree.leaves == [()]
    assert len(tree.top) == (3 if depth else 1)
    assert tree.predict([])[1] == (COINS[depth:].sum() + 0.5) / (500 - depth + 1)
    assert tree.score(COINS) == pytest.approx(-1, abs=0.02)
    assert set(tree.simulate(50)) == {0, 1}
    assert "only a root" in repr(tree)
    tree.plot(Figure().subplots()).figure.draw_without_rendering()


@pytest.mark.parametrize("past", [None, [], [1], [0, 0, 1, 2]])
def test_a_forecast_sums_over_every_path(past):
    # Only the context (0, 1, 2) is long, so a leaf does not tell which leaf comes next.
    rng, x = np.random.default_rng(3), [0, 0, 0]
    for draw in rng.integers(0, 3, 9000):
        x.append(1 if x[-3:] == [2, 1, 0] else int(draw))
    tree = preq.context_tree([x[:5000], x[5000:]], 4)
    assert (0, 1, 2) in tree.leaves
    assert (1,) in tree.leaves
    paths = [(x[-4:] if past is None else past, 1.0)]
    for law in tree.forecast(6, past):
        np.testing.assert_allclose(law, sum(p * tree.predict(path) for path, p in paths))
        paths = [([*path, s], p * q) for path, p in paths for s, q in enumerate(tree.predict(path))]


def test_a_forecast_of_a_chain_is_a_power_of_its_matrix():
    tree = preq.context_tree(np.cumsum(np.random.default_rng(4).random(9000) < 0.05) % 3, 1)
    power = np.linalg.matrix_power(list(tree.laws.values()), 40)
    np.testing.assert_allclose(tree.forecast(40, past=[2])[-1], power[2])
    assert tree.forecast(0).shape == (0, 3)
    with pytest.raises(preq.LimitError):
        tree.forecast(2**60)


def test_words_are_labels():
    assert preq.context_tree(["down", "up"] * 50, 2).leaves == [("down",), ("up",)]


def test_a_tree_survives_a_pickle():
    tree = preq.context_tree(CYCLE, top=2)
    again = pickle.loads(pickle.dumps(tree))
    assert repr(again.top) == repr(tree.top)
    assert (again.simulate(99) == tree.simulate(99)).all()


@pytest.mark.parametrize(
    ("symbols", "settings", "message"),
    [
        ([], {}, "empty"),
        ("0101", {}, "lower the depth"),
        ([0, 1, 2] * 9, {"alphabet": 2}, "2, which is outside the alphabet"),
        (COINS, {"beta": 0}, "beta"),
        (COINS, {"top": 10**6}, "top may be at most"),
        (COINS, {"depth": 30, "beta": 1e-12}, "more than .* contexts"),
        (COINS.reshape(-1, 2), {}, "table"),
        ([f"{i:020b}" for i in range(50)], {}, "many=True"),
    ],
)
def test_bad_input_is_explained(symbols, settings, message):
    with pytest.raises(preq.InputError, match=message):
        preq.context_tree(symbols, **settings)
