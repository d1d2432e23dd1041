"""Worked examples, and kernels against enumeration."""

import itertools
import math
import pickle
from collections import Counter, defaultdict
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from conformal_cases import PARITY, Flips, chain
from scipy import stats

import prequential as preq
from prequential import conformal, ocm

CHAIN = [0, 1, 2, 0, 2, 1, 1, 0, 1]


def last_tail(model, y, x=None, **options):
    """The chances of a stranger and of an equally strange example than the last."""
    low, high = (
        conformal.online(model, x, y, theta=np.full(len(y), theta), **options).p_values[-1]
        for theta in (0, 1)
    )
    return low, high - low


@pytest.mark.parametrize(
    ("model", "y", "greater", "equal"),
    [
        (ocm.Markov(), CHAIN, 0.6, 0.4),
        (ocm.Markov(), [0, 1], 0, 1),
        (ocm.Markov(), [0, 1, 1, 0, 2], 0, 1),
        (ocm.Markov(order=3), [0, 1, 1], 0, 1),
        (ocm.Gaussian(), [1, 2, 3, 4, 8], 0.031777, 0),
        (ocm.Gaussian(), [1, 9], 0, 1),
        (ocm.Bernoulli(), [0] * 9 + [1], 0, 0.1),
        (Flips(), [0] * 9 + [1], 0, 0.1),
        (ocm.Poisson(upper_tail=True), [1, 0, 2, 5], 0.004227, 0.027298 - 0.004227),
        (ocm.Poisson(), [0, 0, 0], 0, 1),
        (ocm.Geometric(), [1, 0, 2, 5], 10 / 165, 10 / 165),
        (ocm.Geometric(), [0, 0, 0], 0, 1),
        (ocm.Exponential(), [1, 2, 3, 6], 0.125, 0),
        (ocm.Uniform(from_zero=True), [1, 2, 3, 6], 1 / 32, 0),
        (ocm.Uniform(), [1, 2, 3, 5], 1 / 8, 0),
        (ocm.Uniform(), [1, 5], 0, 1),
    ],
    ids=repr,
)
def test_worked_p_values(model, y, greater, equal):
    assert last_tail(model, y) == pytest.approx((greater, equal), abs=1e-6)


def test_worked_intervals():
    gaussian = conformal.Predictor(ocm.Gaussian()).learn([1, 2, 3, 4])
    assert gaussian.interval() == pytest.approx((2.5 - 4.5935, 2.5 + 4.5935), abs=1e-4)
    x, y = np.c_[np.ones(4), np.arange(4)], [0, 1, 1, 3]
    for intercept, coefficients in [(False, [-0.1, 0.9]), (True, [0, 0.9])]:
        linear = conformal.Predictor(ocm.GaussLinear(intercept=intercept)).learn(x, y)
        assert linear.interval([1, 4]) == pytest.approx((3.5 - 4.0248, 3.5 + 4.0248), abs=1e-4)
        assert linear.summary().coefficients == pytest.approx(coefficients)
        assert (linear.summary().radius ** 2, linear.summary().rank) == pytest.approx((0.7, 2))


def test_the_worked_markov_summary():
    summary = ocm.Markov().summarise(["abc"[symbol] for symbol in CHAIN])
    assert (summary.first, summary.last, summary.sequences) == (("a",), ("b",), 30)
    assert summary.transitions["a", "b"] == 2
    expected = {("a", "b"): 6 / 15, ("b", "b"): 5 / 15, ("c", "b"): 4 / 15}
    assert summary.kernel().atoms == pytest.approx(expected)
    drawn = Counter(map("".join, summary.sample(6000)))
    assert len(drawn) == 30
    assert stats.chisquare(list(drawn.values())).pvalue > 1e-3
    assert all(ocm.Markov().summarise(it).transitions == summary.transitions for it in drawn)


def test_the_worked_junction_tree():
    model = ocm.JunctionTree(["UV", "VW"], judge="row")
    rows = np.array([[0, 0, 0], [0, 0, 1], [1, 1, 1], [1, 0, 1]])
    summary = model.summarise(rows)
    weights = {(0, 0, 0): 2, (0, 0, 1): 4, (1, 0, 0): 1, (1, 0, 1): 2, (1, 1, 1): 3}
    assert summary.kernel().atoms == pytest.approx({row: n / 12 for row, n in weights.items()})
    assert summary.tables["V", "W"] == {(0, 0): 1, (0, 1): 2, (1, 1): 1}
    assert last_tail(model, rows[:, 2], rows[:, :2]) == pytest.approx((1 / 12, 4 / 12))


def tail_in(law, strangeness, own):
    total = sum(law.values())
    greater = sum(weight for it, weight in law.items() if strangeness(it) > strangeness(own))
    equal = sum(weight for it, weight in law.items() if strangeness(it) == strangeness(own))
    return float(greater / total), float(equal / total)


@pytest.mark.parametrize(
    ("model", "weigh", "by_size"),
    [
        (ocm.Poisson(), lambda y: Fraction(1, math.prod(map(math.factorial, y))), False),
        (
            ocm.Poisson(upper_tail=True),
            lambda y: Fraction(1, math.prod(map(math.factorial, y))),
            True,
        ),
        (ocm.Geometric(), lambda y: 1, True),
        (ocm.Bernoulli(), lambda y: max(y) < 2, False),
    ],
    ids=["poisson", "poisson-upper", "geometric", "bernoulli"],
)
def test_count_kernels_equal_enumeration(model, weigh, by_size):
    for steps, total in itertools.product(range(1, 6), range(7)):
        law, example = Counter(), {}
        for y in itertools.product(range(total + 1), repeat=steps):
            if sum(y) == total and weigh(y):
                law[y[-1]] += weigh(y)
                example[y[-1]] = y
        for last, y in example.items():
            chances = {value: float(weight / law.total()) for value, weight in law.items()}
            assert model.summarise(y).kernel().atoms == pytest.approx(chances)
            strangeness = (lambda value: value) if by_size else (lambda value, law=law: -law[value])
            assert last_tail(model, y) == pytest.approx(tail_in(law, strangeness, last))


TREES = [
    ([(0, 1), (1, 2)], 5),
    ([(0, 1), (0, 2), (0, 3)], 4),
    ([(0, 1, 2), (1, 2, 3)], 3),
    ([(0, 1), (2, 3)], 4),
]


@pytest.mark.parametrize(("clusters", "steps"), TREES)
def test_junction_kernels_equal_enumeration(clusters, steps):
    cells = list(itertools.product((0, 1), repeat=1 + max(map(max, clusters))))
    laws, examples = defaultdict(Counter), {}
    for bag in itertools.combinations_with_replacement(cells, steps):
        tables = tuple(tuple(sorted(tuple(row[at] for at in it) for row in bag)) for it in clusters)
        copies = Counter(bag)
        orders = Fraction(1, math.prod(map(math.factorial, copies.values())))
        laws[tables].update({row: orders * count for row, count in copies.items()})
        examples[tables] = bag
    assert len(laws) > 250
    models = {judge: ocm.JunctionTree(clusters, judge=judge) for judge in ("row", "label")}
    for number, (tables, law) in enumerate(laws.items()):
        rows = np.array(examples[tables])
        chances = {row: float(weight / law.total()) for row, weight in law.items()}
        assert models["row"].summarise(rows).kernel().atoms == pytest.approx(chances)
        if number % 5 == 0:
            judges = {
                "row": lambda row, law=law: -law[row],
                "label": lambda row, law=law: law[*row[:-1], 1 - row[-1]] / law[row],
            }
            for judge, strangeness in judges.items():
                found = last_tail(models[judge], rows[:, -1], rows[:, :-1])
                assert found == pytest.approx(tail_in(law, strangeness, examples[tables][-1]))


def test_a_bayes_net_is_moralised_and_triangulated():
    def clusters(parents):
        return sorted("".join(it) for it in ocm.JunctionTree.from_network(parents).clusters)

    assert clusters({"b": "a", "c": "b"}) == ["ab", "bc"]
    assert clusters({"b": "a", "c": "a", "d": "bc"}) == ["abc", "bcd"]
    assert list(map(len, clusters({"b": "a", "c": "b", "d": "a", "e": "cd"}))) == [3, 3, 3]
    with pytest.raises(preq.InputError, match="cycle"):
        clusters({"a": "b", "b": "a"})
    with pytest.raises(preq.InputError, match="cycle"):
        ocm.JunctionTree(["ab", "bc", "ca"])


@pytest.mark.parametrize(
    ("model", "draw"),
    [
        (ocm.Gaussian(), lambda rng: (None, rng.normal(size=5))),
        (ocm.GaussLinear(), lambda rng: (np.arange(6) ** 2, rng.normal(size=6))),
        (ocm.Exponential(), lambda rng: (None, rng.exponential(size=4))),
        (ocm.Uniform(), lambda rng: (None, rng.random(5))),
        (ocm.Uniform(from_zero=True), lambda rng: (None, rng.random(4))),
    ],
)
def test_continuous_kernels_are_the_law_of_the_last_label(model, draw):
    rng, places, masses = np.random.default_rng(0), [], []
    for x, y in (draw(rng) for _ in range(1500)):
        atoms, (mass, lower, upper, shape) = model.summarise(x, y).kernel()
        masses.append(mass)
        if y[-1] not in atoms:
            places.append((y[-1] - lower) / (upper - lower))
    assert len(places) / 1500 == pytest.approx(np.mean(masses), abs=0.04)
    assert stats.kstest(places, stats.beta(*shape).cdf).pvalue > 1e-3


def test_the_exchangeability_kernel_is_the_bag():
    x, y = [3, 1, 3, 2], list("abab")
    plain = conformal.NearestNeighbours().summarise(x, y)
    assert plain.kernel().atoms == {((1,), "b"): 0.25, ((2,), "b"): 0.25, ((3,), "a"): 0.5}
    by_label = ocm.Exchangeability(conformal.NearestNeighbours(), label_conditional=True)
    assert by_label.summarise(x, y).kernel().atoms == {((1,), "b"): 0.5, ((2,), "b"): 0.5}
    assert Flips().summarise([0, 1, 1, 1]).kernel().atoms == {0: 0.25, 1: 0.75}


def test_student_and_binomial_tails_equal_scipy():
    rng = np.random.default_rng(0)
    for steps in (3, 30, 250, 5000, 1_000_000):
        y = rng.normal(size=steps)
        predictor = conformal.Predictor(ocm.Gaussian()).learn(y)
        law = stats.t(steps - 1, y.mean(), y.std(ddof=1) * np.sqrt(1 + 1 / steps))
        assert predictor.interval(significance=1e-4) == pytest.approx(
            law.interval(1 - 1e-4), rel=1e-8
        )
        for value in y.mean() + np.array([1e-5, 0.5, 2, 6, 30]):
            assert predictor.p_value(value) == pytest.approx(2 * law.sf(value), rel=1e-7, abs=0)
    counts = conformal.Predictor(ocm.Poisson(upper_tail=True), smoothed=False).learn([10**8] * 9)
    value = 10**8 + 50_000
    expected = stats.binom.sf(value - 1, 9 * 10**8 + value, 0.1)
    assert counts.p_value(value) == pytest.approx(expected, rel=1e-7)


def test_deficiency_is_a_valid_test_and_finds_structure():
    # Over one class, the predictor's probabilities sum to at most 1.
    members = [y for y in itertools.product((0, 1), repeat=10) if sum(y) == 4]
    found = [conformal.deficiency(y, ocm.Bernoulli(), preq.KT()) for y in members]
    assert found[0].log2_sequences == pytest.approx(math.log2(210))
    assert found[0].summary_bits == pytest.approx(math.log2(11))
    assert np.mean([2**it.bits for it in found]) == pytest.approx(
        210 * math.gamma(4.5) * math.gamma(6.5) / math.pi / math.factorial(10)
    )
    assert np.mean([2 ** conformal.deficiency(y).bits for y in members]) <= 1
    y = chain(np.random.default_rng(0), 3000, PARITY)
    p_values = [conformal.deficiency(y, ocm.Markov(order=order)).p_value for order in range(4)]
    assert max(p_values[:2]) < 1e-50
    assert p_values[2:] == [1, 1]


def test_summaries_stored_by_the_first_release_open():
    stored = pickle.loads(Path(__file__).with_name("summaries-1.pickle").read_bytes())
    for summary, statistics in stored:
        assert (summary.statistics, summary.examples) == (statistics, statistics["examples"])
    assert len(stored) == 4


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ocm.Markov(), "abracadabra"),
        (ocm.Markov(order=2, alphabet="zdcbar"), "abracadabra"),
        (ocm.Bernoulli(), [1, 1, 1]),
        (ocm.Categorical(), []),
    ],
)
def test_the_summary_of_a_sequence_survives_a_pickle(model, y):
    summary = model.summarise(list(y))
    copy = pickle.loads(pickle.dumps(model.summarise(list(y))))
    assert (copy.statistics, copy.sequences) == (summary.statistics, summary.sequences)
    np.testing.assert_array_equal(copy.sample(3, seed=1), summary.sample(3, seed=1))
