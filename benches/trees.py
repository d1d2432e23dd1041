"""The best context tree, beside vlmc."""

from __future__ import annotations

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from information import added_memory
from timing import best_of, command, compare, report

import prequential as preq

CPU = time.process_time
SETTINGS = [(2, 10), (2, 30), (4, 10)]


def lagged_sum(size: int, steps: int) -> np.ndarray:
    """x[t] = x[t-1] + x[t-3] + noise (mod size), with noise at 20% of steps."""
    rng = np.random.default_rng(0)
    x = (rng.integers(0, size, steps) * (rng.random(steps) < 0.2)).tolist()
    for t in range(3, steps):
        x[t] = (x[t - 1] + x[t - 3] + x[t]) % size
    return np.array(x, np.uint8)


def against_vlmc(name: str, x: np.ndarray, size: int, depth: int) -> None:
    from vlmc import VLMC

    listed = x.tolist()

    def fit() -> VLMC:
        model = VLMC(size, max_depth=depth, method="bct")
        model.fit([listed])
        return model

    theirs, model = best_of(fit, 1 if depth > 10 else 3, CPU)
    ours, tree = best_of(lambda: preq.context_tree(x, depth), 5, CPU)
    assert {tuple(leaf[::-1]) for leaf in model.get_contexts()} == set(tree.leaves)
    compare(f"{name}, {size} symbols, depth {depth}, {len(x):,} steps", ours, "vlmc", theirs)


def main() -> None:
    sources = {size: lagged_sum(size, 1_000_000) for size in (2, 4)}
    against_vlmc("source", sources[2][:1000], 2, 10)
    for size, depth in SETTINGS:
        against_vlmc("source", sources[size], size, depth)
        noise = np.random.default_rng(0).integers(0, size, 1_000_000, dtype=np.uint8)
        against_vlmc("noise", noise, size, depth)
    wide = lagged_sum(256, 1_000_000)
    tree = preq.context_tree(sources[4])
    for job, call in {
        "256 symbols, depth 64": lambda: preq.context_tree(wide, 64),
        "top 10, 4 symbols, depth 10": lambda: preq.context_tree(sources[4], top=10),
        "score": lambda: tree.score(sources[4]),
        "simulate": lambda: tree.simulate(1_000_000),
    }.items():
        report(f"{job}, 1,000,000 steps", "Python", best_of(call, 3, CPU)[0])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "symbols.txt")
        for steps in (1000, 1_000_000):
            path.write_bytes(bytes(sources[2][:steps] + ord("0")))
            seconds, _ = best_of(lambda: command("tree", path), 3)
            report(f"2 symbols, depth 10, {steps:,} steps", "command line", seconds)
        if sys.platform == "linux":
            setup = f"import vlmc; x = np.fromfile({str(path)!r}, 'u1') - 48; listed = x.tolist()"
            ours = added_memory(setup, "preq.context_tree(x, 30)")
            theirs = added_memory(setup, "vlmc.VLMC(2, max_depth=30, method='bct').fit([listed])")
            print(f"memory at depth 30: {ours / 1e6:.0f} MB; vlmc {theirs / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
