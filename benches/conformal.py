"""Conformal prediction, beside NumPy, online-cp and crepes, on one thread."""

from __future__ import annotations

import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from crepes.martingales import SimpleJumper, semi_online_p_values
from online_cp import ConformalNearestNeighboursClassifier, ConformalRidgeRegressor
from threadpoolctl import threadpool_limits
from timing import best_of, compare

from prequential import conformal

USPS = Path(__file__).resolve().parents[2] / "shared" / "data" / "usps.npz"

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


def main():
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for job in (nearest_neighbours, ridge, scalars):
            job(np.random.default_rng(0))


if __name__ == "__main__":
    main()
