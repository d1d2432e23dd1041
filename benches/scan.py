"""The scan, beside the NumPy script that a quant would write."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numpy_scan import q_values
from timing import best_of, command, compare, report

import prequential as preq
from prequential._core.scan import Scan, backends, finish
from prequential.leads._input import Input
from prequential.leads._plan import Plan

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))
from hard_markets import planted  # noqa: E402
from markets import simulate  # noqa: E402
from scanning import dated, pairs  # noqa: E402

TOOLS = TESTS.parents[1] / "shared/tools"
# A pair's products at each step: four features at three lags, one more, and a sample at lag 0.
# On AVX-512 three lags take 1.75 products.
PRODUCTS = 4 * (1.75 if backends()[-1] == "avx512" else 3) + 1.25
# The products of bytes that take as long as one of floats, at best.
BYTES_PER_FLOAT = 4 if backends()[-1] == "avx512" else 2
scan = partial(preq.scan, threads=1)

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


def beside_numpy() -> None:
    for series, days, repeats in (
        (100, 2500, 100),
        (500, 2500, 20),
        (2000, 2500, 4),
        (200, 50_000, 6),
    ):
        prices, job = simulate(1, series, days, link="linear").prices, f"scan {series:,} x {days:,}"
        script = best_of(partial(q_values, prices), repeats)[0]
        one, two = (
            best_of(lambda n=n, x=prices: preq.scan(x, threads=n).table, repeats)[0] for n in (1, 2)
        )
        compare(f"{job}, 1 thread", one, "NumPy script", script)
        report(f"{job}, 2 threads", "Python", two, f"{one / two:.2f}x one thread")

    clear, market = simulate(1, 500, link="linear"), planted(1, strength=0.11, series=500)
    for kind, prices, truth in (("clear", clear.prices, clear), ("weak", market.values, market)):
        theirs = np.argwhere((q_values(prices) <= 0.05) & ~np.eye(500, dtype=bool)).tolist()
        for name, found in (("ours", pairs(scan(prices).links)), ("script", map(tuple, theirs))):
            found, links = set(found), set(truth.links)
            counts = f"{len(found & links)} of {len(links)}, and {len(found - links)} false"
            print(f"  {kind} links, {name}: {counts}")
    if TOOLS.exists():
        sys.path.append(str(TOOLS))
        from lead_recipe import scan as recipe

        peer, found = best_of(partial(recipe, market.values), 2)
        compare(
            "scan 500 x 2,500, links",
            best_of(lambda: scan(market.values).links)[0],
            "NumPy prototype",
            peer,
        )
        print("  prototype: {} found, and {} false".format(*market.score(found.links)))


def stage_times(prices: np.ndarray) -> dict[str, float]:
    """The least time of each stage, over a few scans."""
    settings, series, runs = Plan(Input.of(prices)).settings, prices.shape[1], []
    for _ in range(5):
        read, core = best_of(partial(Scan.prepare, prices, None, settings, 1), 1)
        # The first question about a pair makes the engine.
        encode = best_of(partial(core.test, 0, 0, 1), 1)[0]
        test, part = best_of(partial(core.test, 0, series, 1), 1)
        runs.append((read, encode, test, best_of(partial(finish, [(core, [part])], 1), 1)[0]))
    return dict(zip(("read", "encode", "test", "adjust"), np.min(runs, axis=0), strict=True))


def where_the_time_goes() -> None:
    floats = np.ones((3000, 3000), np.float32)
    peak = BYTES_PER_FLOAT * 3000**3 / best_of(lambda: floats @ floats, 3)[0]
    for series in (500, 2000):
        prices = simulate(1, series).prices
        stages, whole = stage_times(prices), best_of(lambda x=prices: scan(x).table)[0]
        shares = ", ".join(f"{name} {time / whole:.0%}" for name, time in stages.items())
        rate = PRODUCTS * series**2 * len(prices) / stages["test"]
        report(f"scan {series:,} x 2,500, {backends()[-1]}", "Python", whole, shares)
        print(
            f"  the test stage makes {rate / 1e9:.0f} billion products a second, "
            f"{rate / peak:.0%} of peak"
        )


def instruction_sets() -> None:
    prices = simulate(1, 100, 25_000).prices
    for backend in backends():
        with patch.dict(os.environ, PREQUENTIAL_SIMD=backend):
            report(
                f"scan 100 x 25,000, {backend}", "Python", best_of(lambda: scan(prices).table)[0]
            )


def beside_a_loop() -> None:
    symbols = np.random.default_rng(0).integers(0, 3, (20, 2500))
    table = preq.scan(symbols.T, estimator="E4").table
    ours, _ = best_of(lambda: preq.scan(symbols.T, estimator="E4", threads=1).table)
    loop, bits = best_of(
        lambda: [
            preq.directed_information(*symbols[[x, y]], estimator="E4").lagged
            for x, y in pairs(table)
        ]
    )
    np.testing.assert_allclose(table["bits"], bits, rtol=0, atol=1e-12)
    compare("scan 20 x 2,500 symbols, E4 with p-values, 1 thread", ours, "pair loop", loop)


def other_inputs() -> None:
    large, zones = simulate(1, 500, link="linear").prices, simulate(1, 500, time_zones=True)
    frame, holidays = dated(large), dated(simulate(1, 500, holidays="missing").prices)
    apart = zones.prices.copy()
    for zone, is_shut in enumerate(np.random.default_rng(1).random((3, len(apart))) < 0.04):
        apart[is_shut, zone::3] = np.nan
    apart = dated(apart)
    three, long = dated(zones.prices), simulate(1, 500, 5750).prices
    plain = best_of(lambda: scan(large).table)[0]
    for job, call in {
        "a dated frame": lambda: scan(frame).table,
        "each its own holidays": lambda: scan(holidays).table,
        "three clocks": lambda: scan(three, closes=zones.closes).table,
        "three clocks, each with holidays": lambda: scan(apart, closes=zones.closes).table,
        "given one": lambda: scan(large, given="0").table,
        "one source": lambda: scan(large, sources="0").table,
    }.items():
        seconds = best_of(call)[0]
        report(f"scan 500 x 2,500, {job}", "Python", seconds, f"{seconds / plain:.2f}x the array")

    seconds, result = best_of(partial(scan, simulate(1, 1150, slow_followers=True).prices), 1)
    examined, links = best_of(lambda: result.links, 1)
    report(
        f"{len(links):,} links examined",
        "Python",
        examined,
        f"{examined / seconds:.2f}x their scan",
    )
    rolling = best_of(lambda: preq.rolling_scan(long, 1000, threads=1), 2)[0]
    window, history = (20 * best_of(lambda x=x: scan(x))[0] for x in (long[:1000], long))
    shares = f"{rolling / window:.2f}x 20 scans of a window, {rolling / history:.2f}x 20 of all"
    report("20 rolling windows of 500 x 1,000", "Python", rolling, shares)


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
    # BLAS reads these as it loads. The script gets its best kernel, and one thread as we do.
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
    call = [sys.executable, "-c", "import scan; scan.beside_numpy(); scan.where_the_time_goes()"]
    subprocess.run(
        call, cwd=Path(__file__).parent, env=kept | {"OPENBLAS_NUM_THREADS": "1"}, check=True
    )
    instruction_sets()
    beside_a_loop()
    other_inputs()
    command_line()
    scale()


if __name__ == "__main__":
    main()
