"""Simulated measurements with known links. Each function returns `(runs, steps, series)`."""

import numpy as np

BURN = 200
MUTE_LINKS = {(0, 1), (0, 2), (0, 3), (3, 4), (4, 3)}


def observed(rng, runs, noise):
    """With errors of measurement, as a share of each series' deviation."""
    return runs + noise * runs.std(axis=1, keepdims=True) * rng.standard_normal(runs.shape)


def henon(rng, runs, steps, coupling, kick=0.0):
    """Two Hénon maps, of which the first drives the second."""
    states = rng.uniform(0, 0.2, (BURN + steps, 2, runs))
    for t in range(2, len(states)):
        x, y = states[t - 1]
        squares = np.array([x * x, coupling * x * y + (1 - coupling) * y * y])
        moved = 1.4 - squares + 0.3 * states[t - 2] + kick * rng.standard_normal((2, runs))
        states[t] = moved.clip(-1.85, 1.85)
    return states[BURN:].transpose(2, 0, 1)


def logistic(rng, runs, steps, coupling, kick=0.0, rate=3.9):
    """Two logistic maps, of which the first drives the second."""
    states = rng.uniform(0.1, 0.9, (BURN + steps, 2, runs))
    for t in range(1, len(states)):
        x, y = rate * states[t - 1] * (1 - states[t - 1])
        moved = np.array([x, (1 - coupling) * y + coupling * x])
        states[t] = (moved + kick * rng.standard_normal((2, runs))).clip(1e-3, 1 - 1e-3)
    return states[BURN:].transpose(2, 0, 1)


def rossler(rng, runs, steps, coupling=0.0):
    """Two Rössler flows of nearly one frequency, seen along one axis. The first may pull."""
    rates = np.array([[1.015], [0.985]])

    def slope(state):
        x, y, z = state
        pull = coupling * (x[0] - x)
        return np.array([pull - rates * y - z, rates * x + 0.15 * y, 0.2 + z * (x - 10)])

    state, seen = rng.standard_normal((3, 2, runs)), []
    for _ in range(3 * (BURN + steps)):
        state = state + 0.1 * slope(state + 0.05 * slope(state))
        seen.append(state[0])
    return np.array(seen[3 * BURN :: 3]).transpose(2, 0, 1)


def mute(rng, runs, steps):
    """The nonlinear autoregression of Montalto, Faes and Marinazzo (2014)."""
    x, root = rng.standard_normal((BURN + steps, 5, runs)), np.sqrt(2)
    for t in range(3, len(x)):
        x[t, 0] += 0.95 * root * x[t - 1, 0] - 0.9025 * x[t - 2, 0]
        x[t, 1] += 0.5 * x[t - 2, 0] ** 2
        x[t, 2] -= 0.4 * x[t - 3, 0]
        x[t, 3] += -0.5 * x[t - 2, 0] ** 2 + 0.25 * root * (x[t - 1, 3] + x[t - 1, 4])
        x[t, 4] += 0.25 * root * (x[t - 1, 4] - x[t - 1, 3])
    return x[BURN:].transpose(2, 0, 1)


def autoregressions(rng, runs, steps, memories, lag=1):
    """Independent series, each with one of `memories` at `lag`."""
    x = rng.standard_normal((BURN + steps, runs, len(memories)))
    for t in range(lag, len(x)):
        x[t] += np.asarray(memories) * x[t - lag]
    return x[BURN:].transpose(1, 0, 2)


def flicker(rng, runs, steps):
    """Independent pairs of 1/f noise, whose memory no few lags hold."""
    spectrum = np.fft.rfft(rng.standard_normal((runs, 2 * steps, 2)), axis=1)
    return np.fft.irfft(spectrum / np.sqrt(np.arange(steps + 1).clip(1))[:, None], axis=1)[
        :, :steps
    ]


def seasonal(rng, runs, steps, period, size=1.0, shape="wave"):
    """Independent pairs that share a season: a wave, or any pattern."""
    time = np.arange(steps)
    if shape == "wave":
        season = np.sqrt(2) * np.sin(2 * np.pi * (time / period + rng.random((runs, 1))))
    else:
        season = rng.standard_normal((runs, period))[:, time % period]
    return size * season[:, :, None] + autoregressions(rng, runs, steps, (0.3, 0.3))


def sales(rng, runs, cycles, period):
    """Independent pairs with a trend and one rugged season, which the second shows a step later."""
    time = np.arange(cycles * period)
    pattern = rng.standard_normal((runs, period))[:, (time[:, None] - [0, 1]) % period]
    noise = autoregressions(rng, runs, len(time), (0.3, 0.3))
    return 100 + 60 * time[:, None] / len(time) + 8 * pattern + 2 * noise


def late_copies(rng, runs, steps, noise=0.0, lag=12):
    """Pairs whose second series has memory at `lag`, and whose first repeats it one step sooner."""
    target = autoregressions(rng, runs, steps + lag - 1, (0.7,), lag)
    copy = target[:, :steps] + noise * rng.standard_normal((runs, steps, 1))
    return np.concatenate([copy, target[:, -steps:]], axis=2)
