"""Every feature through Rust, Python and the command line: median times on one thread.

Each job runs at a small size, a tenth of the large one, and the large one. Its last row has the
growth between the last two, and n/a marks an interface that does not offer the feature.
An argument keeps only the jobs whose names match that regular expression.
"""

from __future__ import annotations

import json
import os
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

from jobs import JOBS, Job
from timing import command

ROOT = Path(__file__).resolve().parents[1]
# In seconds: how long a measurement is repeated, and a run so long that it is not repeated.
BUDGET, LONG_RUN = 0.05, 1.0
CRITERION = f"--quick --measurement-time {BUDGET} --nresamples 1001 --output-format=bencher"


def rust_times(pattern: str) -> dict[str, dict[int, float]]:
    """Runs `features.rs`, and reads the seconds for each job and size from criterion's files."""
    line = ["cargo", "bench", "--quiet", "--bench", "features", "--", *CRITERION.split(), pattern]
    times = defaultdict(dict)
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"CRITERION_HOME": folder}
        subprocess.run(line, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL, check=True)
        for run in Path(folder).glob("*/*/new"):
            job = json.loads((run / "benchmark.json").read_bytes())
            nanos = json.loads((run / "estimates.json").read_bytes())["median"]["point_estimate"]
            times[job["group_id"]][int(job["value_str"])] = nanos / 1e9
    return times


def median_time(prepare: Callable[[], Callable[[], object]]) -> float:
    """Times what `prepare` returns. The first run only warms up, unless it is a long one."""
    times: list[float] = []
    while sum(times) < LONG_RUN and (len(times) < 2 or sum(times[1:]) < BUDGET):
        times.append(timeit.timeit(prepare(), number=1))
    return statistics.median(times[1:] or times)


def row(name: str, size: object, *cells: str) -> None:
    print(f"{name:<40}{size:>10}", *(f"{cell:>13}" for cell in cells), flush=True)


def job_times(job: Job | None, size: int) -> list[float | None]:
    """The seconds through Python and the command line, where the job has them."""
    if job is None:
        return [None, None]
    data = job.make(size)
    return [
        job.call and median_time(lambda: partial(job.call, data)),
        job.command and median_time(lambda: partial(command, *job.command(data))),
    ]


def measure(name: str, rust: dict[int, float]) -> None:
    job = JOBS.get(name)
    sizes = sorted(rust) or sorted({*job.sizes, max(job.sizes[0], job.sizes[1] // 10)})
    rows = []
    for size in sizes:
        rows.append([rust.get(size), *job_times(job, size)])
        cells = (f"{seconds * 1e3:,.3f}" if seconds else "n/a" for seconds in rows[-1])
        row(name if size == sizes[0] else "", f"{size:,}", *cells)
    growth = (f"{b / a:.1f}x" if a else "" for a, b in zip(*rows[-2:], strict=True))
    row("", f"{sizes[-1] / sizes[-2]:.0f}x", *growth)


def main(pattern: str = ".") -> None:
    warnings.simplefilter("ignore")
    rust = rust_times(pattern)
    row("", "size", "Rust, ms", "Python, ms", "command, ms")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in filter(partial(re.search, pattern), JOBS | rust):
            measure(name, rust[name])


if __name__ == "__main__":
    main(*sys.argv[1:])
