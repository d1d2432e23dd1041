"""The best context tree, beside vlmc, and change points."""

from __future__ import annotations

import sys
import tempfile
import time
from bisect import bisect
from functools import partial
from itertools import product

import numpy as np
from information import added_memory
from timing import best_of, compare, report

import prequential as preq
from prequential.trees import change_points

CPU = time.process_time
RUNS = 200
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


def chain(rng: np.random.Generator, laws: list[np.ndarray], lengths: list[int]) -> np.ndarray:
    """A Markov chain that follows each table of laws, with a row a context, for so many steps."""
    symbols, context = [], 0
    for table, length in zip(laws, lengths, strict=True):
        bounds = table.cumsum(axis=1)[:, :-1].tolist()
        for draw in rng.random(length).tolist():
            symbols.append(bisect(bounds[context], draw))
            context = (context * table.shape[1] + symbols[-1]) % len(table)
    return np.array(symbols, np.uint8)


def random_chain(
    rng: np.random.Generator, steps: int, changes: int
) -> tuple[np.ndarray, np.ndarray]:
    """On 2 to 4 symbols, of order 1 to 3, with laws that move by 0.2 or more on average."""
    size, order = [(2, 1), (2, 3), (3, 2), (4, 1)][rng.integers(4)]
    laws = [rng.dirichlet([1] * size, size**order)]
    while len(laws) <= changes:
        table = rng.dirichlet([1] * size, size**order)
        if np.abs(table - laws[-1]).mean() >= 0.2:
            laws.append(table)
    lengths = (steps * (0.5 / len(laws) + 0.5 * rng.dirichlet([1] * len(laws)))).astype(int)
    return chain(rng, laws, lengths.tolist()), lengths.cumsum()[:-1]


def changes() -> None:
    rng = np.random.default_rng(0)
    for steps, count in product((1000, 10_000), (0, 1, 3)):
        right = 0
        for _ in range(RUNS):
            x, truth = random_chain(rng, steps, count)
            places = change_points(x).places
            right += len(places) == count and all(abs(truth - places) <= 0.02 * steps)
        print(f"{count} changes in {steps:,} steps: all found, within 2%, in {right} of {RUNS}")
    for size, count in product((2, 4), (0, 3)):
        laws = [rng.dirichlet([2] * size, size**2) for _ in range(count + 1)]
        short, long = (chain(rng, laws, [n // len(laws)] * len(laws)) for n in (10**5, 10**6))
        base, _ = best_of(partial(change_points, short, threads=1), 3, CPU)
        seconds, found = best_of(partial(change_points, long, threads=1), 2, CPU)
        note = f"{len(found.places)} found; {seconds / base:.1f} times the cost of 100,000"
        report(f"{count} changes in a million steps, {size} symbols", "Python", seconds, note)


def main() -> None:
    changes()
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
