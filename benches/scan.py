"""The scan, beside pyinform's bare loop over the same pairs."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from pyinform import transfer_entropy
from timing import best_of, command, compare, report

import prequential as preq

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))
from markets import simulate  # noqa: E402
from scanning import dated, pairs  # noqa: E402

PEAK_MEMORY = """
import resource, time, numpy as np, prequential as preq
prices = np.random.default_rng(0).normal(0, 0.01, (2500, {series}))
np.exp(np.cumsum(prices, axis=0, out=prices), out=prices)
prices[:, -1] = 1
start = time.perf_counter()
result = preq.scan(prices, links_only={links_only})
result.table, result.links
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def beside_pyinform() -> None:
    market = simulate(0, 500, link="linear")
    returns = np.diff(np.log(market.prices), axis=0).T
    terciles = [np.digitize(r, np.quantile(r, [1 / 3, 2 / 3])).astype(np.int32) for r in returns]
    ordered = [(x, y) for x in range(500) for y in range(500) if x != y]
    peer, entropies = best_of(
        lambda: [transfer_entropy(terciles[x], terciles[y], 1) for x, y in ordered], 1
    )
    times = {}
    for threads in (1, 2):
        times[threads], table = best_of(
            lambda threads=threads: preq.scan(market.prices, 1, threads=threads).table, 25
        )
    compare("scan 500 x 2,500, lags=1, 1 thread", times[1], "pyinform", peer)
    gain = f"{peer / times[2]:.1f}x pyinform, {times[1] / times[2]:.2f}x one thread"
    report("scan 500 x 2,500, lags=1, 2 threads", "Python", times[2], gain)

    planted = len(market.links)
    ours = market.score(pairs(table.sort("p").head(planted)))[0]
    theirs = market.score(ordered[i] for i in np.argsort(entropies)[-planted:])[0]
    print(f"  planted among the {planted} strongest pairs: {ours:.0%} ours, {theirs:.0%} pyinform")


def beside_a_loop() -> None:
    symbols = np.random.default_rng(0).integers(0, 3, (20, 2500))
    table = preq.scan(symbols.T, estimator="E4").table
    ours, _ = best_of(lambda: preq.scan(symbols.T, estimator="E4", threads=1).table)
    loop, bits = best_of(
        lambda: [preq.directed_information(*symbols[[x, y]]).lagged for x, y in pairs(table)]
    )
    np.testing.assert_allclose(table["bits"], bits, rtol=0, atol=1e-12)
    compare("scan 20 x 2,500 symbols, E4 with p-values, 1 thread", ours, "pair loop", loop)


def other_inputs() -> None:
    large = simulate(1, 500, link="linear").prices
    followers = simulate(1, slow_followers=True).prices
    frame, holidays = dated(large), dated(simulate(1, 500, holidays="missing").prices)
    jobs = {
        "scan 500 x 2,500": lambda: preq.scan(large).table,
        "scan 500 x 2,500, a dated frame": lambda: preq.scan(frame).table,
        "scan 500 x 2,500, each its own holidays": lambda: preq.scan(holidays).table,
        "scan 60 x 2,500, 1,500 links examined": lambda: preq.scan(followers).links,
        "rolling scan 60 x 2,500, 17 windows of 500": lambda: preq.rolling_scan(followers, 500),
        "17 separate scans of 60 x 500": lambda: [preq.scan(followers[:500]) for _ in range(17)],
    }
    for job, call in jobs.items():
        report(job, "Python", best_of(call, 3)[0])


def command_line() -> None:
    report("demo", "command line", best_of(lambda: command("demo"), 3)[0])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prices.csv")
        dated(simulate(1, 500, link="linear").prices).write_csv(path)
        for job, options in {
            "scan a CSV of 500 x 2,500": (),
            "the same, with a report": ("--report", Path(folder, "report.html"), "--force"),
        }.items():
            report(job, "command line", best_of(partial(command, "scan", path, *options), 3)[0])
    for name in ("sp500_452_closes.csv.gz", "world_indices"):
        if (real := TESTS.parents[1] / "shared/data" / name).exists():
            report(
                f"scan {name}",
                "command line",
                best_of(lambda real=real: command("scan", real), 3)[0],
            )


def scale() -> None:
    for series, links_only in ((5000, False), (20_000, True)):
        script = PEAK_MEMORY.format(series=series, links_only=links_only)
        printed = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
        seconds, peak = map(float, printed.stdout.split())
        gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
        job = f"scan {series:,} x 2,500{', links only' if links_only else ''}"
        report(job, "Python", seconds, f"peak {gigabytes:.2f} GB")


def main() -> None:
    beside_pyinform()
    beside_a_loop()
    other_inputs()
    command_line()
    scale()


if __name__ == "__main__":
    main()
