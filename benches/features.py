"""Every feature through Rust, Python and the command line: median times on one thread.

An argument keeps only the jobs whose names match that regular expression.
"""

from __future__ import annotations

import re
import statistics
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

from jobs import JOBS
from timing import command

ROOT = Path(__file__).resolve().parents[1]
CRITERION = "--warm-up-time 0.05 --measurement-time 0.2 --sample-size 10 --nresamples 1001"


def rust_times(pattern: str) -> dict[str, dict[int, float]]:
    options = [*CRITERION.split(), "--output-format=bencher", "--discard-baseline", pattern]
    line = ["cargo", "bench", "--quiet", "--bench", "features", "--", *options]
    done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    times = defaultdict(dict)
    for name, size, nanos in re.findall(r"test (.+)/(\d+) \.\.\. bench: +([\d,]+) ns", done.stdout):
        times[name][int(size)] = int(nanos.replace(",", "")) / 1e9
    return times


def median_time(call: Callable[[], object]) -> float:
    first = timeit.timeit(call, number=1)
    return statistics.median(timeit.repeat(call, number=1, repeat=min(3 + int(0.3 / first), 99)))


def row(name: str, size: object, *cells: str) -> None:
    print(f"{name:<36}{size:>10}", *(f"{cell:>13}" for cell in cells), flush=True)


def measure(name: str, rust: dict[int, float]) -> None:
    job = JOBS.get(name)
    sizes = list(rust) or [job.sizes[0], job.sizes[1] // 10, job.sizes[1]]
    rows = []
    for size in sizes:
        times = [rust.get(size), None, None]
        if job:
            data = job.make(size)
            times[1] = median_time(partial(job.call, data))
            times[2] = job.command and median_time(partial(command, *job.command(data)))
        rows.append(times)
        row(
            name if size == sizes[0] else "",
            f"{size:,}",
            *(f"{t * 1e3:,.3f}" if t else "" for t in times),
        )
    row("", "growth", *(f"{b / a:.1f}x" if a else "" for a, b in zip(*rows[-2:], strict=True)))


def main(pattern: str = ".") -> None:
    warnings.simplefilter("ignore")
    rust = rust_times(pattern)
    row("", "size", "Rust, ms", "Python, ms", "command, ms")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in filter(partial(re.search, pattern), JOBS | rust):
            measure(name, rust[name])


if __name__ == "__main__":
    main(*sys.argv[1:])
