"""Simulated sources whose information rates are known."""

import numpy as np


def markov_chains(rng, count, steps, symbols, order, concentration=1.0):
    """`count` independent chains as rows, each with its own random transition table."""
    tables = rng.dirichlet(np.full(symbols, concentration), (count, symbols**order)).cumsum(axis=2)
    chains, rows = np.empty((steps, count), np.int64), np.arange(count)
    state = rng.integers(0, symbols**order, count)
    for step in range(steps):
        chains[step] = (rng.random((count, 1)) > tables[rows, state, :-1]).sum(axis=1)
        state = (state * symbols + chains[step]) % symbols**order
    return np.ascontiguousarray(chains.T)


def poisson(rng, rate, seconds):
    return np.sort(rng.uniform(0, seconds, rng.poisson(rate * seconds)))


def gated_streams(rng, seconds, rate=1.0, window=0.3, low=0.5, high=5.0):
    """A Poisson source, and a target whose rate is `high` for `window` after each source event."""
    source, tries = poisson(rng, rate, seconds), poisson(rng, max(low, high), seconds)
    age = tries - np.r_[-np.inf, source][np.searchsorted(source, tries)]
    return source, tries[
        rng.random(len(tries)) * max(low, high) < np.where(age < window, high, low)
    ]


def gated_rate(rate, window, low, high):
    """The bits per second of `gated_streams`, if the target is too slow to reveal the gate."""
    share = 1 - np.exp(-rate * window)
    mean = share * high + (1 - share) * low
    return share * high * np.log2(high / mean) + (1 - share) * low * np.log2(low / mean)


def relay_streams(rng, seconds):
    """A Poisson source of rate 1 arms the target, which then fires at rate 1 and is disarmed."""
    source, tries = poisson(rng, 1, seconds), poisson(rng, 1, seconds)
    return source, tries[np.diff(np.searchsorted(source, tries), prepend=0) > 0]


# The relay's gaps are Gamma(2), of mean 2 and entropy 1 + gamma; given the source, of entropy 1.
RELAY_RATE = np.euler_gamma / 2 / np.log(2)
