"""Conformal prediction, beside NumPy, online-cp, crepes and MAPIE, on one thread.

Every answer is compared with the peer's. The models' own time is left out: they look their
outputs up in `x`.
"""

from __future__ import annotations

import time
import warnings
from functools import partial
from pathlib import Path

import crepes
import numpy as np
import pandas as pd
from crepes.martingales import SimpleJumper, semi_online_p_values
from mapie import classification, regression
from mapie.calibration import VennAbersCalibrator
from mapie.conformity_scores import ResidualNormalisedScore
from online_cp import ConformalNearestNeighboursClassifier, ConformalRidgeRegressor
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits
from timing import best_of, compare, report

from prequential import conformal, ocm

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
USPS = DATA / "usps.npz"
HELD, NEW = 10_000, 100_000
# crepes takes 1 - 0.9 as a little under 0.1, and so is at times one rank out.
NINETY = 0.9 - 1e-12

timed = partial(best_of, clock=time.process_time)
online = partial(conformal.online, threads=1)


def digits(rng):
    if not USPS.exists():
        print("The USPS digits are absent, so clusters of the same size stand in for them.")
        y = rng.integers(10, size=9298)
        return rng.normal(size=(9298, 256)) + 0.4 * rng.normal(size=(10, 256))[y], y
    stored = np.load(USPS)
    return stored["x"], stored["y"]


def nearest_neighbours(rng):
    x, y = digits(rng)
    model = conformal.NearestNeighbours()
    product, _ = timed(lambda: (x @ x.T).shape, 3)
    seconds, _ = timed(lambda: online(model, x, y).label_p_values, 3)
    compare("1-NN, 9,298 digits, ten p-values each", seconds, "NumPy x @ x.T", product)

    def peer():
        machine, found = ConformalNearestNeighboursClassifier(k=1, label_space=np.arange(10)), []
        for row, label in zip(x[:750], y, strict=False):
            found.append(machine.predict(row, return_p_values=True)[1][label])
            machine.learn_one(row, label)
        return np.array(found)

    peer_seconds, theirs = timed(peer, 1)
    seconds, run = timed(lambda: online(model, x[:750], y[:750]))
    # The two draw different numbers to break ties, and each tie is worth 1 / n.
    assert np.abs(run.p_values - theirs)[100:].max() < 0.03
    compare("1-NN, the first 750 digits", seconds, "online-cp", peer_seconds)


def ridge(rng):
    x = rng.normal(size=(5000, 20))
    y = x @ rng.normal(size=20) + rng.normal(size=5000)

    def peer():
        machine, found = ConformalRidgeRegressor(a=1, warnings=False), []
        for row, label in zip(x, y, strict=True):
            interval = machine.predict(row, epsilon=0.1)
            found.append((interval.lower, interval.upper))
            machine.learn_one(row, label)
        return np.array(found)

    peer_seconds, theirs = timed(peer, 1)
    model = conformal.Ridge(1, intercept=False)
    seconds, ours = timed(
        lambda: online(model, x, y, significance=0.1, smoothed=False).intervals(0.1)
    )
    np.testing.assert_allclose(ours[100:], theirs[100:], atol=1e-8)
    compare("ridge, 5,000 x 20, intervals and p-values", seconds, "online-cp", peer_seconds)


def scalars(rng):
    scores = rng.normal(size=100_000)
    peer_seconds, theirs = timed(lambda: semi_online_p_values(scores), 1)
    seconds, ours = timed(lambda: online(conformal.Scores(), y=scores).p_values)
    assert np.all(np.abs(ours - theirs) <= 1 / np.arange(1, 100_001))
    compare("p-values of 100,000 scores", seconds, "crepes", peer_seconds)

    peer_seconds, theirs = timed(lambda: SimpleJumper().apply(ours), 2)
    seconds, path = timed(lambda: conformal.martingale(ours, bets=[-1, -0.5, 0, 0.5, 1]))
    np.testing.assert_allclose(path.log10, np.log10(theirs), atol=1e-8)
    compare("Simple Jumper, 100,000 p-values", seconds, "crepes", peer_seconds)


def race(job, ours, peer_name, peer, repeats=3):
    """Times both, calibration included, and checks that they agree."""
    peer_seconds, theirs = timed(peer, repeats)
    seconds, answer = timed(ours, 9)
    # MAPIE takes scores within 1e-8 as tied, which changes about one answer in a million.
    assert np.mean(~np.isclose(answer, theirs, 1e-9, 1e-9)) < 5e-6, job
    compare(job, seconds, peer_name, peer_seconds)


class Column(RegressorMixin, BaseEstimator):
    """Predicts a column of `x`, plus the mean residual of the rows that it was fitted to."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, x, y):
        self.shift_, self.n_features_in_ = np.mean(y - x[:, self.column]), x.shape[1]
        return self

    def predict(self, x):
        return x[:, self.column] + self.shift_


class Votes(ClassifierMixin, BaseEstimator):
    """Each row of `x` is its probabilities."""

    def fit(self, x, y):
        self.classes_, self.n_features_in_ = np.arange(x.shape[1]), x.shape[1]
        return self

    def predict_proba(self, x):
        return x

    def predict(self, x):
        return x.argmax(axis=1)


def noisy_line(rng, rows):
    """Columns with a prediction, two quantiles and a scale; then labels and categories."""
    centre, scale = rng.normal(size=rows), rng.uniform(0.5, 2, rows)
    x = np.asfortranarray(np.c_[centre, centre - scale, centre + scale, scale])
    return x, centre + scale * rng.normal(size=rows), rng.integers(20, size=rows)


def intervals(rng):
    (x, y, groups), (new, _, new_groups) = noisy_line(rng, HELD), noisy_line(rng, NEW)
    centre, low, high = (Column(column).fit(x, x[:, column]) for column in range(3))

    def ours(old, later):
        return lambda: conformal.Residuals(y, x[:, 0], **old).intervals(new[:, 0], 0.1, **later)

    def by_crepes(old, later):
        fit = crepes.ConformalRegressor().fit
        return lambda: fit(y - x[:, 0], **old).predict_int(new[:, 0], confidence=NINETY, **later)

    def by_mapie(score):
        peer = regression.SplitConformalRegressor(centre, 0.9, score)
        return peer.conformalize(x, y).predict_interval(new)[1][..., 0]

    plain, scaled = ours({}, {}), ours({"scales": x[:, 3]}, {"scales": new[:, 3]})
    race("plain intervals", plain, "crepes", by_crepes({}, {}), 9)
    race("plain intervals", plain, "MAPIE", lambda: by_mapie("absolute"))
    peer = by_crepes({"sigmas": x[:, 3]}, {"sigmas": new[:, 3]})
    race("normalised intervals", scaled, "crepes", peer, 9)
    sizes = {"residual_estimator": Column(3).fit(x, x[:, 3]), "prefit": True}
    race(
        "normalised intervals", scaled, "MAPIE", lambda: by_mapie(ResidualNormalisedScore(**sizes))
    )
    mondrian = ours({"categories": groups}, {"categories": new_groups})
    peer = by_crepes({"bins": groups}, {"bins": new_groups})
    race("intervals in 20 categories", mondrian, "crepes", peer)

    def quantiles():
        peer = regression.ConformalizedQuantileRegressor([low, high, centre], 0.9, prefit=True)
        return peer.conformalize(x, y).predict_interval(new)[1][..., 0]

    def banded():
        return conformal.Residuals(y, x[:, 1:3]).intervals(new[:, 1:3], 0.1)

    race("quantile-regression intervals", banded, "MAPIE", quantiles)

    def crossed():
        peer = regression.CrossConformalRegressor(Column(), 0.9, cv=KFold(5))
        return peer.fit_conformalize(x, y).predict_interval(new[:2000])[1][..., 0]

    def wrapped():
        regressor = conformal.ConformalRegressor(Column(), cv=KFold(5))
        return regressor.fit(x, y).predict_interval(new[:2000], 0.1)

    race("CV+, 5 folds, 2,000 new", wrapped, "MAPIE", crossed, 1)


def distributions(rng):
    (x, y, _), (new, labels, _) = noisy_line(rng, HELD), noisy_line(rng, NEW)

    def ours(rows=NEW):
        held = conformal.Residuals(y, x[:, 0], scales=x[:, 3])
        return held.distributions(new[:rows, 0], scales=new[:rows, 3])

    def peer():
        return crepes.ConformalPredictiveSystem().fit(y - x[:, 0], sigmas=x[:, 3])

    def unscaled():
        # With scales, crepes' CRPS is not the integral that defines it.
        return crepes.ConformalPredictiveSystem().fit(y - x[:, 0])

    given = {"y_hat": new[:, 0], "sigmas": new[:, 3]}
    shares = {"lower_percentiles": [5, 25], "higher_percentiles": [75, 95]}
    few = {name: values[:2000] for name, values in given.items()} | {"y": labels[:2000]}
    race(
        "four quantiles of distributions",
        lambda: ours().quantile([0.05, 0.25, 0.75, 0.95]).T,
        "crepes",
        lambda: peer().predict_percentiles(**given, **shares),
    )
    race(
        "cdf of distributions, 2,000 new",
        lambda: ours(2000).cdf(few["y"]),
        "crepes",
        lambda: peer().predict_p(**few, smoothing=False),
    )
    race(
        "CRPS of distributions, 2,000 new",
        lambda: conformal.Residuals(y, x[:, 0]).distributions(few["y_hat"]).crps(few["y"]).mean(),
        "crepes",
        lambda: unscaled().evaluate(few["y_hat"], few["y"], metrics=["CRPS"])["CRPS"],
    )


def votes(rng, rows, classes):
    chances = rng.dirichlet(np.full(classes, 0.3), rows)
    return chances, (chances.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)


def sets(rng):
    (x, y), (new, _) = votes(rng, HELD, 10), votes(rng, NEW, 10)
    model, own = Votes().fit(x, y), (np.arange(HELD), y)

    def ours(**options):
        classifier = conformal.ConformalClassifier(model, **options)
        return lambda: classifier.calibrate(x, y).predict_set(new, 0.1)

    def by_mapie(score):
        peer = classification.SplitConformalClassifier(model, 0.9, score, random_state=0)
        return peer.conformalize(x, y).predict_set(new)[1][..., 0]

    def by_crepes(bins=None, **labels):
        peer = crepes.ConformalClassifier().fit(1 - x[own], bins=bins)
        return peer.predict_set(1 - new, confidence=NINETY, smoothing=False, **labels)

    def adaptive():
        # These are the numbers that MAPIE draws.
        theta = 1 - np.random.RandomState(0).uniform(size=HELD)
        held = conformal.Calibration(conformal.aps_scores(x, theta)[own])
        return conformal.aps_scores(new) <= held.bound(0.1)

    race("plain sets, 10 classes", ours(), "MAPIE", lambda: by_mapie("lac"))
    race("plain sets, 10 classes", ours(), "crepes", by_crepes, 1)

    def crossed():
        peer = classification.CrossConformalClassifier(Votes(), 0.9, cv=KFold(5))
        return peer.fit_conformalize(x, y).predict_set(new[:500], agg_scores="crossval")[1][..., 0]

    def wrapped():
        classifier = conformal.ConformalClassifier(Votes(), cv=KFold(5))
        return classifier.fit(x, y).predict_set(new[:500], 0.1)

    race("cross-conformal sets, 5 folds, 500 new", wrapped, "MAPIE", crossed, 1)
    race("APS, 10 classes", adaptive, "MAPIE", lambda: by_mapie("aps"))

    peer = classification.SplitConformalClassifier(model, 0.9, "raps", random_state=0)
    peer_seconds, theirs = timed(lambda: peer.conformalize(x, y).predict_set(new)[1][..., 0], 1)
    # MAPIE tunes its penalty on a fifth of the rows, so take its settings and its bound.
    tuned = peer._mapie_classifier.conformity_score_function_
    penalty = {"rank_penalty": np.ravel(tuned.lambda_star)[0], "free_ranks": int(tuned.k_star[0])}
    scores = conformal.aps_scores(new, np.ones(NEW), **penalty)
    size = np.minimum(10, (scores < tuned.quantiles_[0]).sum(axis=1) + 1)
    assert np.mean(size == theirs.sum(axis=1)) > 0.9999
    compare("RAPS, 10 classes", timed(ours(method="raps", **penalty))[0], "MAPIE", peer_seconds)


def venn_abers(rng):
    (x, y), (new, _) = votes(rng, HELD, 2), votes(rng, NEW, 2)
    # Our classifier ties votes that are equal in single precision, so both get them rounded.
    x, new = (each.astype(np.float32).astype(np.float64) for each in (x, new))
    model = Votes().fit(x, y)
    race(
        "Venn-Abers probabilities",
        lambda: conformal.VennAbersClassifier(model).calibrate(x, y).predict_proba(new),
        "MAPIE",
        lambda: VennAbersCalibrator(model, cv="prefit").fit(x, y).predict_proba(new),
    )


def drift(rng):
    y = rng.normal(size=1_000_000)
    report("adaptive, 1,000,000 steps", "Python", timed(lambda: conformal.adaptive(y, 0))[0])
    x, y = np.zeros((2500, 1)), y[:2500]

    def peer():
        machine = regression.TimeSeriesRegressor(Column().fit(x, 0 * y), method="aci", cv="prefit")
        machine.fit(x[:500], y[:500]).adapt_conformal_inference(x[500:], y[500:], 0.01, 0.9)

    seconds = timed(lambda: conformal.adaptive(y, 0))[0]
    compare("adaptive, 2,500 steps (another method)", seconds, "MAPIE's ACI", timed(peer, 1)[0])


def changes(rng):
    print("Alarms after a change in 100 runs, and their median delay: ShiftJumper | SimpleJumper")
    for change, later in [("level", (0.5, 1)), ("spread", (0, 1.5))]:
        for model in (ocm.Gaussian(), conformal.Scores()):
            alarms = []
            for seed in range(100):
                draw = np.random.default_rng(seed).normal
                run = online(model, y=np.r_[draw(size=1000), draw(*later, size=1000)], seed=seed)
                alarms.append([run.martingale().alarm(), run.martingale(jump=0.01).alarm()])
            delays = [row[row >= 0] for row in np.array(alarms, float).T - 1000]
            print(
                f"{change:7}{model!r:11}",
                " | ".join(f"{len(d)} {np.median(d):.0f}" for d in delays),
            )


def scaled_aci(y):
    """Adaptive conformal inference with a step of 0.01, on residuals over their mean size."""
    ranked, level, scale = conformal.Predictor(conformal.Scores(), smoothed=False), 0.1, 1.0
    for size in abs(y):
        yield (radius := scale * ranked.interval(None, max(level, 1.01 / (ranked.steps + 2)))[1])
        ranked.update(size / scale)
        level, scale = level + 0.01 * (0.1 - (size > radius)), 0.94 * scale + 0.06 * size


def world_indices(rng):
    print("Coverage, worst 250 days and score at 90%: plain | scaled ACI | adaptive")
    for path in sorted((DATA / "world_indices").glob("*.csv")):
        y = 100 * np.diff(np.log(pd.read_csv(path)["Close"].dropna().to_numpy()))
        plain = online(conformal.Scores(), y=abs(y), smoothed=False).intervals(0.1)[:, 1]
        radii = plain, np.array(list(scaled_aci(y))), conformal.adaptive(y, 0).intervals[:, 1]
        found = (conformal.coverage(y[250:], np.c_[-it, it][250:], 0.1) for it in radii)
        print(
            f"{path.stem:8}",
            " | ".join(f"{c.rate:.1%} {c.worst():.1%} {c.score:.2f}" for c in found),
        )


def crime(rng):
    if not DATA.exists():
        return
    table = pd.read_csv(DATA / "crime.csv.gz").to_numpy()
    forest = RandomForestRegressor(50, max_features=0.15)
    boosted = GradientBoostingRegressor(loss="quantile", max_features=0.15)
    splits = [np.split(rng.permutation(table), [1500]) for _ in range(20)]
    print("Crime at 90%, over 20 splits: coverage, that of the top fifth, and width")
    for name, model, options in [
        ("ridge", Ridge(), {}),
        ('ridge, scale="auto"', Ridge(), {"scale": "auto"}),
        ("forest", forest, {}),
        ('forest, scale="auto"', forest, {"scale": "auto"}),
        ("boosted quantiles", boosted, {"quantiles": (0.05, 0.95)}),
    ]:
        found = []
        for train, test in splits:
            regressor = conformal.ConformalRegressor(model, **options)
            ends = regressor.fit(train[:, :-1], train[:, -1]).predict_interval(test[:, :-1], 0.1)
            judged = conformal.coverage(test[:, -1], ends, 0.1, by=regressor.predict(test[:, :-1]))
            found.append([judged.rate, list(judged.groups.values())[-1][0], judged.size])
        print(f"{name:24}", "{:.1%} {:.1%} {:.3f}".format(*np.mean(found, axis=0)))


def main():
    on_line = nearest_neighbours, ridge, scalars, drift, changes
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for job in (*on_line, intervals, distributions, sets, venn_abers, world_indices, crime):
            job(np.random.default_rng(0))


if __name__ == "__main__":
    main()
