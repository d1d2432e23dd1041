"""The best context tree, beside vlmc."""

from __future__ import annotations

import sys
import tempfile
import time

import numpy as np
from information import added_memory
from timing import best_of, compare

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
    if sys.platform == "linux":
        with tempfile.NamedTemporaryFile() as file:
            sources[2].tofile(file.name)
            setup = f"import vlmc; x = np.fromfile({file.name!r}, 'u1'); listed = x.tolist()"
            ours = added_memory(setup, "preq.context_tree(x, 30)")
            theirs = added_memory(setup, "vlmc.VLMC(2, max_depth=30, method='bct').fit([listed])")
        print(f"memory at depth 30: {ours / 1e6:.0f} MB; vlmc {theirs / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
