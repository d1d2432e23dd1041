"""Each model, with data that follow it and data that do not."""

import numpy as np
import pandas as pd

from prequential import conformal, ocm


def chain(rng, steps, laws):
    """A Markov chain whose next symbol has the law `laws[the symbols before it]`."""
    edges, order = np.cumsum(laws, axis=-1), np.ndim(laws) - 1
    symbols = [0] * order
    for u in rng.random(steps - order):
        symbols.append(int(np.searchsorted(edges[tuple(symbols[-order:])], u)))
    return np.array(symbols)


def classes(rng, steps, width=2):
    y = rng.choice(3, steps, p=[0.6, 0.3, 0.1])
    return rng.normal(size=(steps, width)) + y[:, None], y


def tied_classes(rng, steps, width):
    x, y = classes(rng, steps, width)
    return x.round(), y


def line(rng, steps, noise):
    x = rng.normal(size=(steps, 3))
    return x, 5 + x @ [1, -2, 0] + noise


def trending_line(rng, steps, noise):
    """Objects that are not exchangeable, in a singular design."""
    time = np.arange(steps) / 100
    return np.c_[time, 2 * time, time > 3], time + noise


def linked(rng, steps, width, flip=0.2):
    """Each variable is a noisy copy of the one before it."""
    rows = np.cumsum(rng.random((steps, width)) < [0.4] + [flip] * (width - 1), axis=1) % 2
    return rows[:, :-1], rows[:, -1]


def star(rng, steps, width, flip=0.3):
    y = rng.integers(2, size=steps)
    return y[:, None] ^ (rng.random((steps, width)) < flip), y


def spliced(first, second):
    return tuple(None if a is None else np.r_[a, b] for a, b in zip(first, second, strict=True))


def shuffled_later(rng, x, y):
    return x, np.r_[y[: len(y) // 2], rng.permutation(y[len(y) // 2 :])]


def growing(steps):
    return np.linspace(0.1, 3, steps) ** 2


def distance_from_class_mean(x, y):
    means = np.array([x[y == label].mean() if label in y else 0 for label in range(3)])
    return np.abs(x[:, 0] - means[y])


class Flips(ocm.CustomModel):
    """The Bernoulli model, written by hand."""

    def start(self):
        return (0, 0)

    def forward(self, summary, example):
        return summary[0] + (example == 0), summary[1] + (example == 1)

    def backward(self, summary):
        return dict(enumerate(summary))


STICKY = [[0.9, 0.07, 0.03], [0.1, 0.8, 0.1], [0.3, 0.1, 0.6]]
PARITY = [[[0.9, 0.1], [0.2, 0.8]], [[0.15, 0.85], [0.7, 0.3]]]
PATH = [(0, 1), (1, 2), (2, 3)]


def _alone(draw):
    return lambda rng, n: (None, draw(rng, n))


def _mixed_up(draw):
    return lambda rng, n: shuffled_later(rng, *draw(rng, n))


def _switch(first, second):
    return lambda rng, n: spliced(first(rng, n // 2), second(rng, n - n // 2))


def _classifier(model, draw=classes):
    return model, draw, _mixed_up(draw)


def _chain(laws):
    return _alone(lambda rng, n: chain(rng, n, laws))


_coins = _alone(lambda rng, n: (rng.random(n) < 0.1) * 1)
_drifting_coins = _switch(_coins, _alone(lambda rng, n: rng.integers(2, size=n)))
_normal = _alone(lambda rng, n: rng.normal(1e6, 3, n))
_poisson = _alone(lambda rng, n: rng.poisson(4, n))
_geometric = _alone(lambda rng, n: rng.geometric(0.2, n) - 1)
_exponential = _alone(lambda rng, n: rng.exponential(7, n))
_uniform = _alone(lambda rng, n: rng.uniform(0, 9, n))

# The model, a source that follows it, and one that does not.
CASES = {
    "bernoulli": (ocm.Bernoulli(), _coins, _drifting_coins),
    "custom": (Flips(), _coins, _drifting_coins),
    "categorical": (ocm.Categorical(), _poisson, _switch(_poisson, _geometric)),
    "markov": (ocm.Markov(), _chain(STICKY), _switch(_chain(STICKY), _chain([[1 / 3] * 3] * 3))),
    "markov-2": (ocm.Markov(order=2), _chain(PARITY), _switch(_chain(PARITY), _coins)),
    "poisson": (ocm.Poisson(), _poisson, _geometric),
    "poisson-upper": (ocm.Poisson(upper_tail=True), _poisson, _geometric),
    "geometric": (ocm.Geometric(), _geometric, _poisson),
    "exponential": (ocm.Exponential(), _exponential, _uniform),
    "uniform": (ocm.Uniform(), _alone(lambda rng, n: rng.uniform(-4, 9, n)), _normal),
    "uniform-0": (ocm.Uniform(from_zero=True), _uniform, _exponential),
    "gaussian": (ocm.Gaussian(), _normal, _alone(lambda rng, n: rng.standard_t(2, n))),
    "gauss-linear": (
        ocm.GaussLinear(),
        lambda rng, n: trending_line(rng, n, rng.normal(size=n)),
        lambda rng, n: trending_line(rng, n, rng.standard_t(2, n)),
    ),
    "junction": _classifier(ocm.JunctionTree(PATH), lambda rng, n: linked(rng, n, 4, 0.1)),
    "junction-row": (
        ocm.JunctionTree([(0,), (1,), (2,), (3,)], judge="row"),
        lambda rng, n: ((rng.random((n, 3)) < 0.3) * 1, (rng.random(n) < 0.2) * 1),
        lambda rng, n: (np.tile(y := (rng.random(n) < 0.3) * 1, (3, 1)).T, y),
    ),
    "scores": (
        conformal.Scores(),
        _poisson,
        _alone(lambda rng, n: rng.normal(size=n) + growing(n)),
    ),
    "nearest": _classifier(conformal.NearestNeighbours()),
    "nearest-ties": _classifier(conformal.NearestNeighbours(), lambda r, n: tied_classes(r, n, 6)),
    "nearest-by-label": _classifier(
        ocm.Exchangeability(conformal.NearestNeighbours(), label_conditional=True)
    ),
    "universal-line": _classifier(conformal.Universal(), lambda r, n: tied_classes(r, n, 1)),
    "universal-plane": _classifier(conformal.Universal()),
    "universal-by-label": _classifier(
        ocm.Exchangeability(conformal.Universal(5), label_conditional=True)
    ),
    "ridge": (
        conformal.Ridge(),
        lambda rng, n: line(rng, n, rng.exponential(size=n)),
        lambda rng, n: line(rng, n, rng.normal(size=n) * growing(n)),
    ),
    "ridge-ties": (
        conformal.Ridge(0),
        lambda rng, n: (rng.integers(2, size=(n, 2)), rng.poisson(1, n)),
        lambda rng, n: (rng.integers(2, size=(n, 2)), rng.poisson(growing(n))),
    ),
}


def index_returns(shared):
    """The daily log returns of each world index, in percent."""
    returns = {}
    for path in sorted((shared / "data" / "world_indices").glob("*.csv")):
        closes = pd.read_csv(path)["Close"].dropna().to_numpy()
        returns[path.stem] = 100 * np.diff(np.log(closes))
    return returns
