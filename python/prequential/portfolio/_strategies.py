"""The two ways to run a portfolio."""

from __future__ import annotations

import reprlib
from numbers import Real
from typing import Any, Literal

from .._scalars import thread_count, whole
from ..errors import InputError
from ..predict import Predictor, checked_predictor
from ._market import Data, read
from ._result import Portfolio

Kind = Literal["auto", "prices", "returns", "relatives"]
Jumps = Literal["error", "skip", "keep"]

_PRIORS = {"uniform": "uniform", "dirichlet": "Dirichlet(1/2)"}


def universal_portfolio(
    relatives: Any,
    prior: Literal["uniform", "dirichlet"] = "uniform",
    *,
    cost: float = 0.0,
    kind: Kind = "auto",
    jumps: Jumps = "error",
    samples: int = 10_000,
    seed: int = 0,
    threads: int | None = None,
) -> Portfolio:
    """Cover's portfolio, which grows almost as fast as the best constant weights in hindsight.

    Args:
        relatives: An array of shape (days, assets), each price over the one before; or a `Panel`,
            a frame or what `load` takes, holding prices, returns or relatives.
        prior: "uniform", or "dirichlet" for Dirichlet(1/2).
        cost: The share of its value that each purchase and sale costs: 0.001 for 0.1%.
        kind: What the values are. Returns are simple returns, with 0.01 for 1%.
        jumps: For a price that jumps as at a split or a change of unit: "error", "skip" to count
            it as no move, or "keep" to trade on it.
        samples: How many portfolios to draw from the prior. Two assets need none.
        seed: Chooses the sample.
        threads: By default, every core. The result does not depend on it.

    >>> run = universal_portfolio([[1, 2], [1, 0.5]] * 50)
    >>> round(run.final_wealth), round(run.best.final_wealth)
    (135, 361)
    """
    if not isinstance(prior, str) or prior not in _PRIORS:
        raise InputError(f'prior must be "uniform" or "dirichlet", not {prior!r}')
    settings = (prior == "dirichlet", *_settings(cost, samples, seed))
    title = f"Universal portfolio, {_PRIORS[prior]} prior"
    return _run(title, read(relatives, kind, jumps), None, settings, threads)


def fund_of_funds(
    relatives: Any,
    model: Predictor,
    *,
    cost: float = 0.0,
    kind: Kind = "auto",
    jumps: Jumps = "error",
    samples: int = 1_000,
    seed: int = 0,
    threads: int | None = None,
) -> Portfolio:
    """Gives each sequence of assets, held one a day, the share that `model` predicts for it.

    The symbols of `model` stand for the columns, in order. `Laplace` gives the uniform universal
    portfolio, `KT` the Dirichlet(1/2) one, and `Markov` or `CTW` one that can follow patterns.
    The first two are exact on two assets; the rest are sampled. The other arguments are those of
    `universal_portfolio`.
    """
    checked_predictor(model)
    settings = (False, *_settings(cost, samples, seed))
    data = read(relatives, kind, jumps)
    return _run(f"Fund of funds, {model!r}", data, model, settings, threads)


def _settings(cost: object, samples: object, seed: object) -> tuple[float, int, int]:
    if not isinstance(cost, Real):
        raise InputError(f"cost must be a number, such as 0.001 for 0.1%, not {cost!r}")
    return float(cost), whole(samples, "samples", 2), whole(seed, "seed")


def _run(
    title: str,
    data: Data,
    model: Predictor | None,
    settings: tuple[bool, float, int, int],
    threads: int | None,
) -> Portfolio:
    symbols = data.names if model is None else list(model.alphabet)
    if data.times is not None and symbols != data.names and set(symbols) == set(data.names):
        raise InputError(
            f"list the model's symbols in the columns' order: {reprlib.repr(data.names)}"
        )
    run = data.market.run(model, settings, thread_count(threads))
    return Portfolio(title, data, settings[1], run)
