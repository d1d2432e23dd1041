"""Ticks: false links, planted delays, one pair beside NumPy, and the cost of 500 symbols."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_of, compare, report

import prequential as preq

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from tick_markets import long_frame, stamps, venues, walk

SECOND = timedelta(seconds=1)
FIRST_SEED = 1000
PRICES = [{"bounce": 2}, {"memory": 2, "bounce": 0.3}, {"memory": -0.8}, {"memory": 2, "tick": 4}]
PLANTED = [
    (0.005, (100, 50), 200),
    (0.2, (4, 2), 4000),
    (10, (1, 0.1), 20_000),
    (120, (0.5, 0.5), 20_000),
]
LOAD_AND_SCAN = """
import sys, time, prequential as preq
start = time.process_time()
result = preq.scan(sys.argv[1], threads=1)
links = result.links
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time() - start, peak, len(links))
"""


def false_links() -> None:
    for rates in ((1, 1), (2, 0.2), (2, 0.02)):
        for price in PRICES:
            seeds = range(FIRST_SEED, FIRST_SEED + 20)
            scans = (preq.scan(venues(seed, rates, 30_000, **price)) for seed in seeds)
            linked = sum(not result.links.is_empty() for result in scans)
            print(f"no delay, rates {rates}, {price}: a link in {linked} of 20 seeds")


def planted_delays() -> None:
    for delay, rates, seconds in PLANTED:
        seeds = range(FIRST_SEED, FIRST_SEED + 100)
        markets = (
            venues(seed, rates, seconds, delay, bounce=0.3 / rates[0] ** 0.5) for seed in seeds
        )
        links = pl.concat(preq.scan(market).links.filter(source="a") for market in markets)
        ratio, low, high = (
            links[name].to_numpy() / np.timedelta64(delay * SECOND)
            for name in ("delay", "delay_low", "delay_high")
        )
        print(
            f"delay {delay} s, 100 seeds: found {len(links)}, measured at {ratio.min():.2f} to "
            f"{ratio.max():.2f} of it, covered {np.sum((low <= 1) & (high >= 1))}"
        )


def hayashi_yoshida(source, target, shifts):
    """The covariance at each shift, from two binary searches for each of the target's ticks."""
    (early, x), (late, y) = source, target
    x, moves = np.log(x), np.diff(np.log(y))

    def at(shift):
        last_before = np.searchsorted(early, late[:-1] - shift, "right") - 1
        first_after = np.searchsorted(early, late[1:] - shift)
        return moves @ (x.take(first_after, mode="clip") - x.take(last_before, mode="clip"))

    return np.array([at(shift) for shift in shifts])


def beside_numpy() -> None:
    panel = preq.load(venues(FIRST_SEED, (1, 0.5), 86_400, 10))
    result = preq.scan(panel)
    curve_seconds, curve = best_of(lambda: result.cross_correlation("a", "b"), 5, time.process_time)
    seconds, links = best_of(lambda: preq.scan(panel, threads=1).links, 5, time.process_time)
    shifts = curve["shift"].dt.total_microseconds().to_numpy()
    peer, theirs = best_of(
        lambda: hayashi_yoshida(*panel.observations(), shifts), 3, time.process_time
    )
    assert np.corrcoef(theirs, curve["correlation"])[0, 1] > 0.99
    assert links["delay_low"][0] < timedelta(microseconds=int(shifts[theirs.argmax()])) + SECOND
    compare("130,000 ticks: cross-correlation at 101 shifts", curve_seconds, "NumPy", peer)
    compare("the same pair: the whole scan, with its delay", seconds, "NumPy", peer)


def many_symbols() -> None:
    for ticks in (2_000_000, 20_000_000):
        rng = np.random.default_rng(FIRST_SEED)
        times = [stamps(rng, 1, ticks // 500) for _ in range(500)]
        # Ten symbols follow ten others by two seconds.
        levels = [
            walk(rng, [a, b - 2_000_000]) for a, b in zip(times[:10], times[10:20], strict=True)
        ]
        levels = [*(a for a, _ in levels), *(b for _, b in levels)]
        levels += [walk(rng, [own])[0] for own in times[20:]]
        frame = long_frame({f"s{i}": own for i, own in enumerate(zip(times, levels, strict=True))})
        with tempfile.TemporaryDirectory() as folder:
            frame.sort("time").write_parquet(path := Path(folder, "ticks.parquet"))
            line = [sys.executable, "-c", LOAD_AND_SCAN, str(path)]
            seconds, peak, links = subprocess.check_output(line, text=True).split()
        note = f"{int(peak) / 1e6:.2f} GB, {links} links"
        report(f"500 symbols, {ticks:,} ticks: load and scan", "Python", float(seconds), note)


if __name__ == "__main__":
    false_links()
    planted_delays()
    beside_numpy()
    many_symbols()
