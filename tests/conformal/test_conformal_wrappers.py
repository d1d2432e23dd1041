"""Any scikit-learn model, fitted or not, gets the guarantees that its options promise."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conformal_cases import classes, line
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from prequential import DataWarning, InputError, conformal
from prequential.conformal import ConformalClassifier, ConformalRegressor, VennAbersClassifier

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_fitted_regressor_is_kept_and_calibrates_on_every_row(rng):
    x, y = line(rng, 119, rng.normal(size=119))
    model = LinearRegression().fit(x[:20], y[:20])
    trained = ConformalRegressor(LinearRegression()).fit(x[:20], y[:20])
    for regressor, kept in [
        (ConformalRegressor(FrozenEstimator(model)).fit(x[20:], y[20:]), model),
        (ConformalRegressor(model).calibrate(x[:9], y[:9]).calibrate(x[20:], y[20:]), model),
        (trained, trained.estimator_),
    ]:
        if regressor is trained:
            regressor.calibrate(x[20:], y[20:])
        radius = np.sort(np.abs(y - kept.predict(x))[20:])[89]
        expected = kept.predict(x)[:, None] + [-radius, radius]
        np.testing.assert_allclose(regressor.predict_interval(x, 0.1), expected)
    assert trained.set_params(measure=model).calibrate(x, y).predict(x[:1]) == model.predict(x[:1])
    with pytest.warns(UserWarning, match="calibrate"):
        ConformalRegressor(model).fit(x, y)
    with pytest.raises(NotFittedError):
        ConformalRegressor(LinearRegression()).calibrate(x, y)


def test_a_fitted_classifier_is_kept_and_calibrates_on_every_row(rng):
    x, y = classes(rng, 300)
    model, spare = GaussianNB().fit(x, y), np.flatnonzero(y < 2)[:99]
    least = np.sort(model.predict_proba(x)[spare, y[spare]])[9]
    for classifier in (
        ConformalClassifier(FrozenEstimator(model)).fit(x[spare], y[spare]),
        ConformalClassifier(model).calibrate(x[spare], y[spare]),
    ):
        sets = classifier.predict_set(x, 0.1)
        np.testing.assert_array_equal(sets, model.predict_proba(x) >= least)
        np.testing.assert_array_equal(sets, classifier.p_values(x) > 0.1001)


@pytest.mark.parametrize(
    "options", [{}, {"measure": GaussianNB()}, {"measure": GaussianNB(), "cv": 3}], ids=str
)
def test_a_class_with_too_few_examples_gives_a_warning(rng, options):
    y = np.repeat(["common", "usual", "rare"], [300, 300, 12])
    x = rng.normal(size=(612, 2)) + 9 * (y == "rare")[:, None]
    classifier = ConformalClassifier(label_conditional=True, **options).fit(x, y)
    with pytest.warns(DataWarning, match="rule out rare at .* at least 19"):
        assert classifier.predict_set(x, 0.05)[:, 1].all()
    assert not classifier.predict_set(x, 0.5)[:, 1].all()
    ConformalClassifier(**options).fit(x, y).predict_set(x, 0.05)


def uneven(rng, rows):
    """The noise grows with a feature that the mean ignores."""
    x = rng.random((rows, 2))
    return x, x[:, 0] + (0.1 + x[:, 1] ** 2) * rng.normal(size=rows)


BOOSTED = {"loss": "quantile", "learning_rate": 0.3, "max_depth": 2}


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "auto"},
        {"scale": DecisionTreeRegressor(max_depth=3), "cv": 3},
        {"scale": lambda x: 0.1 + x[:, 1] ** 2},
        {
            "measure": GradientBoostingRegressor(n_estimators=25, **BOOSTED),
            "quantiles": (0.05, 0.95),
        },
        {
            "measure": make_pipeline(
                StandardScaler(), HistGradientBoostingRegressor(max_iter=25, **BOOSTED)
            ),
            "quantiles": (0.05, 0.95),
        },
    ],
    ids=["auto", "learnt", "given", "quantiles", "pipeline"],
)
def test_widths_follow_the_noise(rng, options):
    def noisiest_fifth(regressor):
        ends = regressor.fit(x[:3000], y[:3000]).predict_interval(x[3000:], 0.1)
        found = conformal.coverage(y[3000:], ends, 0.1, by=x[3000:, 1])
        assert found.rate == pytest.approx(0.9, abs=0.025)
        return list(found.groups.values())[-1][0]

    x, y = uneven(rng, 8000)
    assert noisiest_fifth(ConformalRegressor(**{"measure": LinearRegression()} | options)) > 0.85
    assert noisiest_fifth(ConformalRegressor(LinearRegression())) < 0.75


def test_the_highest_predictions_of_crime_are_covered(shared):
    table, found = pd.read_csv(shared / "data" / "crime.csv.gz").to_numpy(), []
    for seed in range(3):
        train, test = np.split(np.random.default_rng(seed).permutation(table), [1500])
        for scale in (None, "auto"):
            regressor = ConformalRegressor(Ridge(), scale=scale).fit(train[:, :-1], train[:, -1])
            x, y = test[:, :-1], test[:, -1]
            ends = regressor.predict_interval(x, 0.1)
            fifths = conformal.coverage(y, ends, 0.1, by=regressor.predict(x)).groups
            found.append(list(fifths.values())[-1][0])
    assert np.mean(found[::2]) < 0.8 < 0.87 <= np.mean(found[1::2])


def test_cv_plus_covers_with_a_model_that_fits_its_own_rows_exactly(rng):
    x, y = uneven(rng, 3000)
    regressor = ConformalRegressor(DecisionTreeRegressor(), cv=KFold(5)).fit(x[:500], y[:500])
    ends = pickle.loads(pickle.dumps(regressor)).predict_interval(x[500:], 0.1)
    assert 0.88 < conformal.coverage(y[500:], ends, 0.1).rate < 0.97
    assert np.array_equal(regressor.predict(x[:500]), y[:500])


@pytest.mark.parametrize("cv", [None, 3])
def test_the_confidence_holds_in_each_category(rng, cv):
    groups = rng.choice(["calm", "wild"], 6000, p=[0.8, 0.2])
    x = rng.normal(size=(6000, 1))
    y = x[:, 0] + np.where(groups == "wild", 5, 0.3) * rng.normal(size=6000)
    for estimator, labels, ask in [
        (ConformalRegressor(LinearRegression(), cv=cv), y, "predict_interval"),
        (ConformalClassifier(LogisticRegression(), cv=cv), y > 0, "predict_set"),
    ]:
        for given, least, most in [(groups, 0.86, 0.94), (None, 0, 0.75)]:
            regions = getattr(estimator.fit(x, labels, given), ask)(x, 0.1, given)
            assert (
                least < conformal.coverage(labels, regions, 0.1, by=groups).groups["wild"][0] < most
            )


@pytest.mark.parametrize(
    "options", [{}, {"smoothed": True}, {"cv": 3}, {"cv": 3, "smoothed": True}]
)
def test_adaptive_sets_cover_hard_examples_and_are_never_empty(rng, options):
    x = rng.normal(size=(6000, 8)) * rng.choice([0.5, 8], (6000, 1), p=[0.2, 0.8])
    y, hard = (x + rng.gumbel(size=x.shape)).argmax(axis=1), x.std(axis=1) < 1
    found = {}
    for method in ("plain", "aps", "raps"):
        model = ConformalClassifier(
            LogisticRegression(), method=method, rank_penalty=0.1, **options
        )
        sets = model.fit(x[:3000], y[:3000]).predict_set(x[3000:], [0.1, 0.5])
        found[method] = conformal.coverage(y[3000:], sets[0], 0.1, by=hard[3000:])
        assert sets.any(axis=2).all() == (method != "plain")
        assert found[method].rate > 0.875
    assert found["plain"].groups[True][0] < 0.8 < 0.85 < found["aps"].groups[True][0]
    assert found["raps"].size < found["aps"].size


def test_distributions_are_calibrated(rng):
    x, y = line(rng, 6000, rng.exponential(size=6000))
    regressor = ConformalRegressor(LinearRegression(), held_out=0.5).fit(x[:4000], y[:4000])
    found = regressor.predict_distribution(x[4000:])
    below = (y[4000:] <= found.quantile([0.05, 0.5, 0.95])).mean(axis=1)
    assert below == pytest.approx([0.05, 0.5, 0.95], abs=0.03)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("cv", [None, 3])
def test_venn_abers_mends_an_overconfident_classifier(rng, count, cv):
    def gap(model):
        chances = model.fit(x[:4000], y[:4000]).predict_proba(x[4000:])
        return chances.max(axis=1).mean() - np.mean(model.predict(x[4000:]) == y[4000:])

    y = rng.integers(count, size=8000)
    x = np.tile(rng.normal(size=(8000, 1)) + y[:, None], 10)
    calibrated = VennAbersClassifier(GaussianNB(), cv=cv)
    assert gap(GaussianNB()) > 0.15
    assert abs(gap(calibrated)) < 0.03
    assert abs(gap(VennAbersClassifier(LinearSVC(), cv=cv))) < 0.1
    pairs = calibrated.predict_interval(x)
    assert pairs.shape == (8000, count, 2)
    assert np.all(pairs[..., 0] < pairs[..., 1])


def test_a_scale_is_learnt_beside_a_pipeline_that_takes_text(rng):
    frame = pd.DataFrame({"size": ["small", "large"] * 400})
    y = np.where(frame["size"] == "large", 10, 1) * (3 + rng.normal(size=800))
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["size"])), LinearRegression())
    ends = ConformalRegressor(model, scale="auto").fit(frame, y).predict_interval(frame[:2], 0.1)
    assert np.diff(ends)[1] > 5 * np.diff(ends)[0]


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (ConformalRegressor(scale="auto"), "`scale` needs a scikit-learn model"),
        (ConformalRegressor(Ridge(), scale="yes"), "scale must be"),
        (ConformalRegressor(Ridge(), quantiles=(0.05, 0.95)), "not set to learn a quantile"),
        (ConformalRegressor(Ridge(), quantiles=0.1), "two shares"),
        (ConformalRegressor(Ridge(), cv=TimeSeriesSplit()), "conformal.adaptive"),
        (ConformalRegressor(Ridge(), cv=1), "at least 2"),
        (ConformalClassifier(method="aps"), "`method` needs a scikit-learn model"),
        (ConformalClassifier(GaussianNB(), method="APS"), "method must be"),
        (ConformalClassifier(LinearSVC(), method="aps"), "predict_proba"),
        (VennAbersClassifier(Ridge()), "no classifier"),
    ],
)
def test_options_that_cannot_work_are_refused(rng, estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(*classes(rng, 60))


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_pickles_that_name_no_format_answer_as_they_did():
    pytest.importorskip("sklearn", "1.9")  # The stored models are from that release.
    stored = pickle.loads(Path(__file__).with_name("wrappers-1.pickle").read_bytes())
    cases, run, log10 = pickle.loads(pickle.dumps(stored))
    for opened, method, arguments, expected in cases:
        np.testing.assert_allclose(getattr(opened, method)(*arguments), expected)
        assert repr(opened)
    np.testing.assert_allclose(run.martingale(jump=0.01).log10, log10)
    with pytest.raises(InputError, match="calibrate it again"):
        cases[2][0].predict_distribution([[0, 0]])
    assert len(cases) == 11
