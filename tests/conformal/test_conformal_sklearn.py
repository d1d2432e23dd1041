"""scikit-learn estimators as measures, and conformal predictors as estimators."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conformal_cases import classes, line
from scipy import stats
from sklearn import linear_model
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import prequential
from prequential import DataWarning, conformal, ocm
from prequential.conformal import ConformalClassifier, ConformalRegressor, VennAbersClassifier


@pytest.mark.parametrize("estimator", [SVC(), KNeighborsClassifier()], ids=repr)
def test_a_classifier_is_a_measure(estimator):
    x, y = classes(np.random.default_rng(0), 120)
    run = conformal.online(estimator, x + y[:, None], np.array(list("abc"))[y])
    assert stats.kstest(run.p_values, "uniform").pvalue > 1e-3
    assert run.uncertain(0.2)[60:].mean() < 0.2


def test_a_regressor_is_a_measure():
    x, y = line(rng := np.random.default_rng(0), 150, rng.normal(size=150))
    predictor = conformal.Predictor(linear_model.LinearRegression())
    assert stats.kstest(predictor.run(x, y).p_values, "uniform").pvalue > 1e-3
    assert predictor.interval([0, 0, 0], 0.1) == pytest.approx((5 - 1.645, 5 + 1.645), abs=0.4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        ConformalClassifier(),
        ConformalRegressor(),
        ConformalClassifier(GaussianNB()),
        ConformalClassifier(linear_model.LogisticRegression(), method="raps", cv=2),
        ConformalRegressor(linear_model.Ridge()),
        ConformalRegressor(linear_model.Ridge(), scale=linear_model.Ridge(), cv=2),
        VennAbersClassifier(linear_model.LogisticRegression()),
    ],
    ids=repr,
)
def test_the_estimator_contract(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("measure", [None, conformal.Universal(), SVC()], ids=repr)
@pytest.mark.parametrize("label_conditional", [False, True])
def test_sets_cover(measure, label_conditional):
    x, y = classes(np.random.default_rng(0), 5000)
    classifier = ConformalClassifier(measure, label_conditional=label_conditional, smoothed=True)
    sets = classifier.fit(x[:3000], y[:3000]).predict_set(x[3000:], [0.1, 0.3])
    covered = sets[:, np.arange(2000), y[3000:]]
    assert covered.mean(axis=1) == pytest.approx([0.9, 0.7], abs=0.045)
    assert sets[0].sum(axis=1).mean() < 2.5
    assert not label_conditional or covered[0, y[3000:] == 2].mean() > 0.8


@pytest.mark.parametrize("measure", [None, ocm.GaussLinear(), linear_model.Ridge()], ids=repr)
def test_intervals_cover(measure):
    x, y = line(rng := np.random.default_rng(0), 5000, rng.normal(size=5000))
    regressor = ConformalRegressor(measure).fit(x[:3000], y[:3000])
    lower, upper = regressor.predict_interval(x[3000:], 0.1).T
    assert np.mean((lower <= y[3000:]) & (y[3000:] <= upper)) == pytest.approx(0.9, abs=0.03)
    assert np.mean(upper - lower) == pytest.approx(3.29, abs=0.25)
    with pytest.warns(DataWarning, match="too few"):
        assert np.isinf(regressor.fit(x[:4], y[:4]).predict_interval(x[:2])).all()


def test_ridge_predicts_as_scikit_learn_does():
    x, y = line(rng := np.random.default_rng(0), 50, rng.normal(size=50))
    ours, theirs = ConformalRegressor(conformal.Ridge(3)), linear_model.Ridge(3)
    np.testing.assert_allclose(ours.fit(x, y).predict(x), theirs.fit(x, y).predict(x))


def test_a_search_tunes_our_measures():
    x, y = line(rng := np.random.default_rng(0), 90, rng.normal(size=90))
    search = GridSearchCV(ConformalRegressor(conformal.Ridge()), {"measure__penalty": [1e6, 1]})
    assert search.fit(x, y).best_estimator_.measure.penalty == 1
    assert search.cv_results_["mean_test_score"][0] < 0.1
    grid = {"measure__neighbours": [1, 9], "label_conditional": [False, True]}
    search = GridSearchCV(ConformalClassifier(conformal.Universal()), grid).fit(x, y > 5)
    assert len(set(search.cv_results_["mean_test_score"])) > 1
    with pytest.raises(prequential.InputError, match="penalty must"):
        conformal.Ridge().set_params(penalty=-1)


def test_a_pipeline_gets_the_frame_as_it_is():
    frame = pd.DataFrame({"colour": ["red", "blue"] * 100})
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]))
    classifier = ConformalClassifier(make_pipeline(encoder, SVC())).fit(frame, frame.colour)
    assert classifier.predict_set(frame[:2]).tolist() == [[False, True], [True, False]]


def test_scikit_learn_is_not_imported_until_it_is_used():
    code = (
        "import sys; from prequential.conformal import *; "
        "online(NearestNeighbours(), [0, 1], [0, 1]); sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", code], cwd=Path(prequential.__file__).parents[1], check=True
    )


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_estimators_stored_by_the_first_release_answer_as_they_did():
    pytest.importorskip("sklearn", "1.9")  # The pickle holds one of its models.
    pytest.importorskip("sklearn", "1.9")  # The stored models are from that release.
    stored = pickle.loads(Path(__file__).with_name("estimators-1.pickle").read_bytes())
    for opened, method, arguments, expected in pickle.loads(pickle.dumps(stored)):
        assert getattr(opened, method)(*arguments) == pytest.approx(np.array(expected))
    assert len(stored) == 5
