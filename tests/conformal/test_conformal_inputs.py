"""Awkward data, bad arguments, and faults reported against other tools."""

import contextlib
import itertools
import pickle
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conformal_cases import CASES, classes, line, linked
from matplotlib.figure import Figure

from prequential import DataWarning, FormatError, InputError, LimitError, conformal, ocm
from prequential._core.conformal import Engine
from prequential.conformal import Calibration, NearestNeighbours, Predictor, Ridge, Scores, online

X, Y = classes(np.random.default_rng(0), 200)
EVERYTHING = (-np.inf, np.inf)


def test_two_levels_at_once_equal_two_runs():
    x, y = line(rng := np.random.default_rng(0), 200, rng.normal(size=200))
    both = online(Ridge(), x, y, significance=[0.2, 0.05]).intervals([0.2, 0.05])
    assert np.array_equal(both, [online(Ridge(), x, y).intervals(rate) for rate in (0.2, 0.05)])
    assert Calibration(y).bound([0.2, 0.05]).tolist() == [
        Calibration(y).bound(r) for r in (0.2, 0.05)
    ]


def test_too_few_scores_give_an_infinite_bound_and_a_warning():
    with pytest.warns(DataWarning, match="at least 19"):
        assert Calibration([1, 2, 3, 4, 5]).bound(0.05) == np.inf
    with pytest.warns(DataWarning):
        assert Calibration([]).bound(0.5) == np.inf


def test_ties_give_one_answer_in_every_order():
    for scores in itertools.permutations([1, 1, 1, 2]):
        assert Calibration(scores).bound([0.2, 0.4]).tolist() == [2, 1]
        assert Calibration(scores).p_values([0, 1, 2, 3]) == pytest.approx([1, 1, 0.4, 0.2])


def test_rounding_does_not_move_a_rank():
    assert Calibration(range(1, 20)).bound([0.1, 1 - 0.9]).tolist() == [18, 18]


def test_an_unseen_category_is_unbounded():
    calibration = Calibration(range(60), ["a", "b"] * 30)
    assert (calibration.bound(0.05, "a"), calibration.bound(0.05, "b")) == (58, 59)
    with pytest.warns(DataWarning):
        assert calibration.bound(0.05, "c") == np.inf
    assert calibration.p_values([99, 99], ["c", "a"]) == pytest.approx([1, 1 / 31])


@pytest.mark.parametrize(
    ("p_values", "least", "most"),
    [
        ([0.5, 0, 1, 0.5], -1, 0),
        (np.zeros(100_000), 17_000, 18_000),
        (np.random.default_rng(0).random(600_000), -1500, -1000),
    ],
)
def test_the_log_martingale_stays_finite(p_values, least, most):
    path = conformal.martingale(p_values, jump=0.01)
    assert np.isfinite([path.log10, conformal.martingale(p_values).log10]).all()
    assert least < path.log10[-1] < most


def test_a_martingale_refuses_p_values_that_would_mislead_it():
    for options in ({"smoothed": False}, {"delay": 5}):
        with pytest.raises(InputError, match="false alarms"):
            online(NearestNeighbours(), X, Y, **options).martingale()
    rare = online(NearestNeighbours(), X, Y, revealed=np.arange(200) % 10 == 0)
    assert rare.martingale().log10[-1] == conformal.martingale(rare.p_values[::10]).log10[-1]


def test_unseen_labels():
    growing = Predictor(NearestNeighbours())
    assert growing.region([0, 0], 1e-9) == {conformal.UNSEEN}
    growing.learn(X, Y)
    stated = Predictor(NearestNeighbours(), labels=[0, 1, 2, "new"]).learn(X, Y)
    assert list(growing.p_values(X[0] + 0.1).values()) == list(stated.p_values(X[0] + 0.1).values())
    assert growing.update([9, 9], "new") == stated.update([9, 9], "new") < 0.01
    assert growing.labels == stated.labels
    with pytest.raises(InputError, match="list every label in `labels`"):
        stated.update([9, 9], "other")
    with pytest.raises(InputError, match="list every label in `labels`"):
        online(NearestNeighbours(), X, Y, labels=[0, 1])


@pytest.mark.parametrize("model", [NearestNeighbours(), Ridge(), ocm.GaussLinear()], ids=repr)
def test_a_missing_label_is_never_learnt(model):
    y, known = np.where(np.arange(200) % 3 == 0, np.nan, Y), np.arange(200) % 3 > 0
    run = online(model, X, y, smoothed=False)
    assert np.isnan(run.p_values[~known]).all()
    assert not run.errors(0.99)[~known].any()
    assert np.array_equal(
        run.p_values[known], online(model, X[known], Y[known], smoothed=False).p_values
    )


@pytest.mark.parametrize(
    "model", [NearestNeighbours(), conformal.Universal(), Ridge(), ocm.GaussLinear()], ids=repr
)
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_an_unfit_feature_is_named_and_nothing_is_learnt(model, value):
    x = X.copy()
    x[150, 1] = value
    predictor = Predictor(model, labels=None if model.real_labels else 3).learn(X[:9], Y[:9])
    before = pickle.dumps(predictor)
    with pytest.raises(InputError, match="row 150"):
        predictor.run(x, Y)
    for call in (predictor.update, predictor.p_value):
        for bad in (x[150], [1, 2, 3]):
            with pytest.raises(InputError):
                call(bad, 0)
    assert pickle.dumps(predictor) == before


@pytest.mark.parametrize("model", [ocm.GaussLinear(), Ridge(0)], ids=repr)
def test_a_singular_design_equals_the_design_without_its_redundancy(model):
    x, y = line(rng := np.random.default_rng(0), 200, rng.normal(size=200))
    singular = np.c_[x[:, 0], 3 * x[:, 0], np.ones(200), x[:, 1:], x.sum(axis=1), np.zeros(200)]
    expected = online(model, x, y)
    for design in (singular, x * [1e-12, 1, 1e12] + [0, 1e6, 0]):
        run = online(model, design, y)
        np.testing.assert_allclose(run.p_values[6:], expected.p_values[6:], atol=1e-6)
        np.testing.assert_allclose(run.intervals(0.1), expected.intervals(0.1), atol=1e-6)
    outside = singular[0] + np.eye(7)[6]
    assert Predictor(model).learn(singular, y).interval(outside, 0.011) == EVERYTHING


@pytest.mark.parametrize("name", CASES)
def test_too_little_data_excludes_nothing(name):
    model, draw, _ = CASES[name]
    x, y = draw(np.random.default_rng(0), 5)
    run = online(model, None if x is None else x[:1], y[:1], smoothed=False)
    assert run.p_values.tolist() == [1]
    assert run.intervals()[0, 1] == np.inf if model.real_labels else run.regions().all()
    empty = online(
        model, None if x is None else x[:0], y[:0], labels=None if model.real_labels else 2
    )
    assert empty.errors().shape == (0,)
    assert repr(empty).startswith("0 conformal predictions")


@pytest.mark.parametrize(
    ("model", "x", "y"),
    [
        (ocm.Gaussian(), None, [0.1] * 5),
        (ocm.Uniform(), None, [0.1] * 5),
        (ocm.Exponential(), None, [0] * 5),
        (ocm.GaussLinear(), np.arange(6), 0.1 * np.arange(5) + 0.7),
    ],
)
def test_labels_with_no_spread_warn(model, x, y):
    with pytest.warns(DataWarning, match="no spread"):
        run = online(model, x, [*y, 9], smoothed=False)
    assert run.p_values.tolist() == [1] * 5 + [0]


def test_identical_examples_all_tie():
    for model in (NearestNeighbours(), conformal.Universal(), Ridge()):
        run = online(model, np.full((300, 3), 0.1), np.full(300, 7), smoothed=False)
        assert run.p_values.tolist() == [1] * 300


def test_any_layout_of_the_same_numbers_gives_the_same_answer():
    x = (4 * X).round()
    expected = online(NearestNeighbours(), x, Y).label_p_values
    forms = [x.astype(kind) for kind in ("i1", ">f4", "f2", "i8", object)]
    forms += [np.asfortranarray(x), x.repeat(2, axis=1)[:, ::2], x[::-1].copy()[::-1], x.tolist()]
    labels = [np.array(["a", "b", "c"])[Y], Y * 1000 - 1, pl.Series(Y), pd.Series(Y), Y[:, None]]
    for form, y in zip([*forms, pl.DataFrame(x), pd.DataFrame(x)], itertools.cycle(labels)):
        assert np.array_equal(online(NearestNeighbours(), form, y).label_p_values, expected)


def test_junction_variables_are_found_by_name():
    x, y = linked(np.random.default_rng(0), 100, 3)
    expected = online(ocm.JunctionTree([(0, 1), (1, 2)]), x, y).p_values
    columns = {"wet": np.array(["no", "yes"])[y], "rain": x[:, 1], "cloud": x[:, 0]}
    model = ocm.JunctionTree.from_network({"rain": ["cloud"], "wet": ["rain"]}, label="wet")
    for table in (columns, pl.DataFrame(columns), pd.DataFrame(columns)):
        np.testing.assert_allclose(online(model, table).p_values, expected)
    predictor = Predictor(model)
    found = [predictor.update(row) for row in pl.DataFrame(columns).iter_rows(named=True)]
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: online(NearestNeighbours, X, Y), "instance"),
        (lambda: online("nearest", X, Y), "no model or measure"),
        (lambda: online(NearestNeighbours(), X), "y, the label"),
        (lambda: online(NearestNeighbours(), y=Y), "needs an object"),
        (lambda: online(NearestNeighbours(), X, Y[1:]), "200 rows but y has 199"),
        (lambda: online(NearestNeighbours(), X[..., None], Y), "a row for each"),
        (lambda: online(NearestNeighbours(), X, X[:, 0]), "measurements"),
        (lambda: online(NearestNeighbours(), X, Y).errors(95), "between 0 and 1"),
        (lambda: online(NearestNeighbours(), X, Y).intervals(), "ask for regions"),
        (lambda: online(Ridge(), X, Y).regions(), "ask for intervals"),
        (lambda: online(Ridge(), X, Y, delay=-1), "delay"),
        (lambda: online(Ridge(), X, Y, revealed=[True]), "revealed"),
        (lambda: online(Ridge(), X, Y, theta=Y), "theta"),
        (lambda: online(ocm.Gaussian(), X, Y), "takes no objects"),
        (lambda: online(ocm.Gaussian(), [1, np.inf]), "row 1"),
        (lambda: online(ocm.Poisson(), [1, 2.5]), "not a count"),
        (lambda: online(ocm.Exponential(), [1, -1]), "negative"),
        (lambda: online(ocm.Bernoulli(), Y), "2 labels"),
        (lambda: online(lambda x, y: [1], X, Y), "1 scores for 2 examples"),
        (lambda: online(lambda x, y: y * np.nan, X, Y), "NaN"),
        (lambda: online(ocm.JunctionTree(["ab"]), [0, None], [0, 1]), "missing"),
        (lambda: Predictor(conformal.Universal()), "in advance"),
        (lambda: Predictor(ocm.Gaussian()).reveal(3, 1.0), "not waiting"),
        (lambda: Predictor(ocm.Gaussian()).run([1, 2]).intervals(), "kept no intervals"),
        (lambda: ocm.Exchangeability(Ridge(), label_conditional=True), "classes"),
        (lambda: Ridge(-1), "penalty"),
        (lambda: Calibration([1, np.nan]), "score 1 is NaN"),
        (lambda: conformal.martingale([0.5, 2]), "not a p-value"),
        (lambda: conformal.martingale([0.5], bets=[2]), "lose everything"),
        (lambda: conformal.deficiency(Y, ocm.Gaussian()), "model must be"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_limits_are_refused():
    noise = np.random.default_rng(0).integers(4, size=10_000)
    with pytest.raises(LimitError, match="contexts"):
        ocm.Markov(order=12).summarise(noise).kernel()
    with pytest.raises(LimitError, match="memory"):
        ocm.Markov().summarise(noise).sample(10**12)


def test_an_exception_in_a_measure_comes_through():
    with pytest.raises(ZeroDivisionError):
        online(lambda x, y: 1 / 0, X, Y)


def test_a_changed_array_is_noticed_on_the_second_pass():
    x = X.copy()
    run = online(Ridge(), x, Y)
    x[:] = x[::-1]
    with pytest.raises(InputError, match="has changed"):
        run.intervals()


def test_threads_may_share_a_predictor():
    predictor = Predictor(Scores())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(predictor.run, np.random.default_rng(0).random((20, 2000))))
    assert predictor.summary().count == 40_000


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("model", [NearestNeighbours(), conformal.Universal(), Ridge()], ids=repr)
def test_an_interrupt_stops_a_run(model):
    x, y = classes(np.random.default_rng(0), 100_000, 8)
    handler, start = signal.signal(signal.SIGALRM, signal.default_int_handler), time.process_time()
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            online(model, x, y)
    finally:
        signal.signal(signal.SIGALRM, handler)
    assert time.process_time() - start < 2


def test_damaged_state_is_refused():
    saved, _ = Predictor(ocm.Gaussian())._engine.__getnewargs__()
    with pytest.raises(FormatError):
        Engine(saved[:-1], None)


def test_plots_show_the_counts():
    run = online(NearestNeighbours(), X, Y)
    ends = [curve.get_ydata()[-1] for curve in run.plot(0.3, Figure().subplots()).lines]
    assert ends == pytest.approx(
        [it(0.3).sum() for it in (run.errors, run.uncertain, run.empty)] + [60]
    )
    path = conformal.martingale(np.zeros(50))
    assert path.plot(ax=Figure().subplots()).lines[-1].get_xdata() == [path.alarm()]


@pytest.mark.filterwarnings("ignore::prequential.DataWarning")
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "junction" not in name])
def test_extreme_values_give_p_values_or_a_clear_error(name):
    model, rng, finished = CASES[name][0], np.random.default_rng(0), 0
    extremes = [0, -0.0, 1, 2, 5e-324, 1e-300, 1e-160, 1e-20, 1e4, 1e150, -1e150, -1]
    for _ in range(60):
        values = rng.choice(extremes, rng.integers(1, 4))
        x = rng.choice(values, (40, rng.integers(3))) if model.takes_objects else None
        y = rng.choice(values if model.real_labels else 2, 40)
        with contextlib.suppress(InputError):
            run = online(model, x, y, significance=[1e-300, 0.3, 1 - 1e-16])
            assert np.all((run.p_values >= 0) & (run.p_values <= 1))
            assert not (model.real_labels and np.isnan(run.intervals([1e-300, 0.3])).any())
            finished += 1
    assert finished >= 5


def test_predictors_stored_by_the_first_release_resume():
    stored = pickle.loads(Path(__file__).with_name("predictors-1.pickle").read_bytes())
    for predictor, x, y, p_values in stored:
        assert predictor.run(x, y).p_values == pytest.approx(p_values, rel=1e-9)
    assert len(stored) == 24


def test_calibrations_stored_by_the_first_release_answer_as_they_did():
    stored = pickle.loads(Path(__file__).with_name("held-out-1.pickle").read_bytes())
    for opened, method, arguments, expected in pickle.loads(pickle.dumps(stored)):
        assert np.array_equal(getattr(opened, method)(*arguments), expected)
    assert [len(opened) for opened, *_ in stored[:-1]] == [90, 0, 90, 0, 90, 90]


def test_features_in_another_order_are_matched_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc"))
    y, turned = frame["a"] - 3 * frame["b"], frame[list("bca")]
    whole, stepped = Predictor(Ridge()).learn(frame, y), Predictor(Ridge())
    stepped.update(frame.iloc[0], y[0])
    stepped.update(turned.iloc[1], y[1])
    stepped = pickle.loads(pickle.dumps(stepped)).learn(
        pl.DataFrame(turned[2:].to_dict("list")), y[2:]
    )
    assert stepped.summary().examples == whole.summary().examples
    expected = whole.interval(frame.to_numpy()[7])
    assert whole.interval(turned.iloc[7]) == whole.interval(turned[7:8]) == expected
