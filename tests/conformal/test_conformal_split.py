"""Methods on held-out scores equal their definitions, and keep their guarantees."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.isotonic import IsotonicRegression

from prequential import DataWarning, FormatError, InputError, conformal
from prequential.conformal import Calibration, Residuals, VennAbers, aps_scores


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def conformal_quantile(values, percent):
    rank = math.ceil((100 - percent) * (len(values) + 1) / 100)
    return np.sort(values)[rank - 1] if rank <= len(values) else np.inf


@pytest.mark.parametrize("folds", [None, 2, 7, 300])
@pytest.mark.parametrize("bands", [False, True])
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("symmetric", [False, True])
def test_intervals_equal_their_definition(rng, folds, bands, scaled, grouped, symmetric):
    def describe(*shape):
        lower = rng.integers(-4, 1, shape) / 2
        scales = rng.integers(1, 4, shape) if scaled else np.ones(shape)
        groups = rng.choice(["a", "b"], shape[-1]) if grouped else np.zeros(shape[-1])
        options = {"scales": scales if scaled else None, "categories": groups if grouped else None}
        ends = np.stack([lower, lower + bands * rng.integers(3, size=shape)], axis=-1)
        return ends, scales, groups, options

    y, fold = rng.normal(size=300).round(1), np.arange(300) % (folds or 1)
    ends, scales, groups, options = describe(300)
    sides = np.array([ends[:, 0] - y, y - ends[:, 1]]) / scales
    scores = sides.max(axis=0) if symmetric else sides
    options["symmetric"] = symmetric
    held = Residuals(y, ends if bands else ends[:, 0], folds=folds and fold, **options)
    ends, scales, new_groups, options = describe(*([folds] if folds else []), 12)
    held = pickle.loads(pickle.dumps(held))
    found = held.intervals(ends if bands else ends[..., 0], [0.05, 0.3], **options)
    ends, scales = ends.reshape(-1, 12, 2), scales.reshape(-1, 12)
    for row, group in enumerate(new_groups):
        proposed = ([[-1], [1]] * ends[fold, row].T + scales[fold, row] * scores)[
            :, groups == group
        ]
        for place, percent in enumerate([5, 30]):
            expected = [conformal_quantile(end, percent / (2 - symmetric)) for end in proposed]
            assert found[place, row].tolist() == [-expected[0], expected[1]]


def test_smoothed_intervals_miss_at_exactly_their_rate_on_few_examples(rng):
    def rate(smoothed):
        held = (Residuals(y[1:], [0] * 6, smoothed=smoothed, seed=at) for at, y in enumerate(rows))
        ends = np.concatenate([residuals.intervals([0], 0.25) for residuals in held])
        return conformal.coverage(rows[:, 0], ends, 0.25).rate

    rows = rng.normal(size=(3000, 7))
    assert [rate(True), rate(False)] == pytest.approx([0.75, 6 / 7], abs=0.02)


@pytest.mark.parametrize("remedy", ["scales", "categories", "quantiles"])
def test_noisy_examples_are_covered_too(rng, remedy):
    noise = rng.choice([1.0, 1.0, 1.0, 5.0], 8000)
    y, zeros = noise * rng.normal(size=8000), np.zeros(8000)
    predictions = np.c_[-1.6 * noise, 1.6 * noise] if remedy == "quantiles" else zeros
    old, new = ({} if remedy == "quantiles" else {remedy: part} for part in np.split(noise, 2))
    mended = Residuals(y[:4000], predictions[:4000], **old).intervals(
        predictions[4000:], 0.1, **new
    )
    plain = Residuals(y[:4000], zeros[:4000]).intervals(zeros[4000:], 0.1)
    mended, plain = (
        conformal.coverage(y[4000:], it, 0.1, by=noise[4000:]) for it in (mended, plain)
    )
    assert [share for share, _ in mended.groups.values()] == pytest.approx([0.9, 0.9], abs=0.03)
    assert plain.groups[5][0] < 0.7


def test_bounds_for_a_whole_array_of_categories():
    held = Calibration(range(1, 39), ["a", "b"] * 19)
    assert held.bound([0.1, 0.5], np.array(["b", "a", "b"])).tolist() == [
        [36, 35, 36],
        [20, 19, 20],
    ]
    with pytest.warns(DataWarning, match="too few"):
        assert held.bound(0.1, ["a", "new"]).tolist() == [35, np.inf]
    with pytest.warns(DataWarning, match="too few"):
        ends = Residuals([1] * 19, [0] * 19, categories=[0] * 19).intervals(
            [5, 5], 0.1, categories=[0, 1]
        )
    assert ends.tolist() == [[4, 6], [-np.inf, np.inf]]


def test_cross_conformal_p_values_pool_the_folds(rng):
    scores, folds, groups = rng.integers([[9], [4], [2]], size=(3, 200))
    new, new_groups = rng.integers(10, size=(4, 90)), rng.integers(2, size=90)
    found = Calibration(scores, groups, folds=folds).p_values(new, new_groups)
    alike = groups[:, None] == new_groups
    stranger = alike & (scores[:, None] >= new[folds])
    np.testing.assert_allclose(found, (stranger.sum(axis=0) + 1) / (alike.sum(axis=0) + 1))


def test_distributions_equal_their_definition(rng):
    y, scales, groups = rng.integers([[-9], [1], [0]], [[9], [3], [2]], size=(3, 198))
    held = Residuals(y, np.zeros(198), scales=scales, categories=groups)
    centres, sizes, labels = np.array([5.0, -1.0]), np.array([2.0, 4.0]), np.array([7.0, -2.5])
    found = pickle.loads(pickle.dumps(held.distributions(centres, scales=sizes, categories=[1, 0])))
    for row, group in enumerate([1, 0]):
        atoms = centres[row] + sizes[row] * (y / scales)[groups == group]
        assert found.cdf(labels)[row] == pytest.approx(
            (np.sum(atoms <= labels[row]) + 1) / (len(atoms) + 1)
        )
        ends = [-conformal_quantile(-atoms, 10), conformal_quantile(atoms, 10)]
        assert found.quantile([0.1, 0.9])[:, row].tolist() == ends
        assert found.intervals(0.2)[row].tolist() == ends
        crps = np.abs(atoms - labels[row]).mean() - np.abs(atoms - atoms[:, None]).mean() / 2
        assert found.crps(labels)[row] == pytest.approx(crps)
    with pytest.warns(DataWarning, match="999"):
        assert np.all(found.quantile(0.001) == -np.inf)


def test_the_smoothed_cdf_of_the_true_label_is_uniform_despite_ties(rng):
    def uniformity(smoothed):
        held = (Residuals(y[1:], [0] * 5, smoothed=smoothed, seed=at) for at, y in enumerate(rows))
        chances = [it.distributions([0]).cdf(y[0])[0] for it, y in zip(held, rows, strict=True)]
        return stats.kstest(chances, "uniform").pvalue

    rows = rng.poisson(1, (1000, 6))
    assert uniformity(True) > 1e-3 > uniformity(False)


@pytest.mark.parametrize("classes", [1, 3, 17, 200])
def test_adaptive_scores_equal_their_definition(rng, classes):
    votes, theta = rng.integers(1, 9, (50, classes)), rng.random(50)
    chances = votes / votes.sum(axis=1, keepdims=True)
    likelier = chances[:, None, :] > chances[:, :, None]
    mass, rank = (likelier * chances[:, None, :]).sum(axis=2), likelier.sum(axis=2) + 1
    expected = mass + theta[:, None] * chances + 0.1 * np.maximum(rank - 2, 0)
    options = {"rank_penalty": 0.1, "free_ranks": 2}
    np.testing.assert_allclose(aps_scores(np.asfortranarray(chances)), mass)
    np.testing.assert_allclose(aps_scores(chances, theta, **options), expected)
    found = aps_scores(chances, theta, never_empty=True, **options)
    np.testing.assert_allclose(found, expected * (rank > 1))


@pytest.mark.parametrize("count", [0, 1, 2, 5, 12, 60])
def test_venn_abers_equals_two_isotonic_regressions(rng, count):
    new = np.arange(-1, 21) / 2
    for slope in (-0.1, 0, 0.1):
        scores = rng.integers(10, size=count)
        y = rng.random(count) < 0.5 + slope * (scores - 4.5)
        fit = IsotonicRegression().fit_transform
        expected = [[fit(np.r_[scores, s], np.r_[y, own])[-1] for own in (0, 1)] for s in new]
        found = pickle.loads(pickle.dumps(VennAbers(scores, y))).intervals(new)
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_venn_abers_folds_merge_by_geometric_means(rng):
    scores, folds, new = rng.random(90), np.arange(90) % 3, rng.random((3, 20))
    y = rng.random(90) < scores
    pairs = [VennAbers(scores[folds == k], y[folds == k]).intervals(new[k]) for k in range(3)]
    yes, no = stats.gmean(np.array(pairs)[..., 1]), stats.gmean(1 - np.array(pairs)[..., 0])
    found = VennAbers(scores, y, folds=folds).probabilities(new)
    np.testing.assert_allclose(found, yes / (yes + no))


def test_the_venn_abers_probability_of_the_true_label_is_calibrated_on_few_examples(rng):
    scores = rng.random((4000, 6))
    y = rng.random((4000, 6)) < scores**3
    pairs = [VennAbers(s[1:], t[1:]).intervals(s[:1])[0] for s, t in zip(scores, y, strict=True)]
    own = np.array(pairs)[np.arange(4000), y[:, 0].astype(int)]
    for chance in (1 / 3, 1 / 2, 1):
        assert y[np.isclose(own, chance), 0].mean() == pytest.approx(chance, abs=0.07)
    assert y[abs(scores - 0.5) < 0.1].mean() < 0.2


def test_coverage_counts_sets_intervals_and_groups():
    sets = np.array([[True, False], [True, True], [True, False], [False, True]])
    found = conformal.coverage(["a", "b", "b", None], sets, 0.1, by=["x", "y", "y", "x"])
    assert (found.rate, found.size, found.groups) == (2 / 3, 1.25, {"x": (1, 1), "y": (0.5, 2)})
    ends = [[0, 2], [0, 2], [-np.inf, np.inf], [0, 2]]
    found = conformal.coverage([1, 3, 0, np.nan], ends, 0.1)
    assert (found.rate, found.size, found.score, found.worst(2)) == (2 / 3, 2, 12, 0.5)
    fifths = conformal.coverage(y := np.arange(100.0), [[0, 79]] * 100, 0.1, by=y)
    assert list(fifths.groups.values()) == [(1, 20)] * 4 + [(0, 20)]


def test_the_coverage_plot_shows_the_figures():
    from matplotlib.figure import Figure

    y, ends = np.arange(100.0), [[0, 79]] * 100
    grouped = conformal.coverage(y, ends, 0.1, by=y).plot(ax=Figure().subplots())
    assert list(grouped.lines[0].get_ydata()) == [1, 1, 1, 1, 0]
    timed = conformal.coverage(y, ends, 0.1).plot(40, Figure().subplots())
    assert timed.lines[0].get_xydata()[[0, -1]].tolist() == [[39, 1], [99, 0.5]]


HELD, CROSSED = Residuals([1, 2], [0, 0]), Residuals([1, 2], [0, 0], folds=[0, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Residuals([1, 2], [0]), "1 predictions but 2 labels"),
        (lambda: Residuals([1, np.nan], [0, 0]), "label 1 is NaN"),
        (lambda: Residuals([1, 2], [0, 0], scales=[1, 0]), "scale 1 is 0"),
        (lambda: Residuals([1, 2], [0, 0], folds=[0]), "2 held-out examples but 1 folds"),
        (lambda: Residuals([1, 2], [0, 0], folds=[0, 1], categories=[0]), "but 1 categories"),
        (lambda: HELD.intervals([np.inf], 0.5), "prediction 0 is inf"),
        (lambda: HELD.intervals([[0, 1]], 0.5), "one value each"),
        (lambda: HELD.intervals([0], 0.5, scales=[1]), "or neither"),
        (lambda: HELD.intervals([0], 0.5, categories=[1]), "no categories"),
        (lambda: HELD.distributions([0]).quantile(50), "between 0 and 1"),
        (lambda: CROSSED.intervals([0, 0], 0.5), "first axis"),
        (lambda: CROSSED.intervals([[0], [0, 0]], 0.5), "another fold"),
        (lambda: CROSSED.distributions([[0], [0]]), "not folds"),
        (lambda: aps_scores([[2.0, -1.0]]), "probability 0 is 2"),
        (lambda: aps_scores([[0.5, 0.5]], [0.1, 0.2]), "needs a theta"),
        (lambda: VennAbers([1, 2], [1, 2]), "0 or 1"),
        (lambda: VennAbers([1, 2], [1, 0]).intervals([np.nan]), "NaN"),
        (lambda: conformal.coverage([1, 2], [[0, 1]], 0.1), "shape"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_pickle_from_a_later_release_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(Calibration, "_READERS", ("",) * 98)
        stored = pickle.dumps(Calibration([1, 2]))
    with pytest.raises(FormatError, match="upgrade prequential"):
        pickle.loads(stored)


def test_venn_abers_answers_many_scores_as_it_does_each(rng):
    held = VennAbers(rng.integers(50, size=300), rng.random(300) < 0.5)
    new = np.r_[rng.integers(-2, 104, size=200) / 2, -np.inf, np.inf]
    np.testing.assert_array_equal(held.intervals(new), [held.intervals([s])[0] for s in new])
