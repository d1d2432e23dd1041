"""The denoiser and the filter, in CPU time on one thread. No peer is packaged for Python."""

from __future__ import annotations

import time
from functools import partial

import numpy as np
from timing import best_of, report

import prequential as preq


def measure(symbols: int, steps: int) -> None:
    random = np.random.default_rng(0)
    jumps, flips = (
        (random.random(steps) < chance) * random.integers(1, symbols, steps)
        for chance in (0.05, 0.1)
    )
    clean = jumps.cumsum() % symbols
    noisy = (clean + flips) % symbols
    channel = np.where(np.eye(symbols), 0.9, 0.1 / (symbols - 1))
    calls = {"denoise": partial(preq.denoise, threads=1), "causal_filter": preq.causal_filter}
    for name, call in calls.items():
        seconds, guess = best_of(partial(call, noisy, channel), 2, time.process_time)
        note = f"errors {np.mean(guess != clean):.4f}, from {np.mean(noisy != clean):.4f}"
        report(f"{name}, {symbols} symbols, {steps:,} steps", "Python", seconds, note)


def main() -> None:
    for symbols in (2, 4, 27):
        for steps in (1000, 100_000, 1_000_000):
            measure(symbols, steps)


if __name__ == "__main__":
    main()
