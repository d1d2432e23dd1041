"""What every benchmark script shares: the stopwatch and one line of output per measurement."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def best_of(
    call: Callable[[], T], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, T]:
    """The least time that `call` took, in seconds, and its last answer."""
    times = []
    for _ in range(repeats):
        answer = None  # Free the last answer outside the timed part.
        start = clock()
        answer = call()
        times.append(clock() - start)
    return min(times), answer


def command(*arguments: object) -> str:
    """Runs the command line in a new process, and returns what it printed."""
    line = [sys.executable, "-m", "prequential", *map(str, arguments)]
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout


def report(job: str, interface: str, seconds: float, note: str = "") -> None:
    print(f"{job:<58} {interface:<22} {seconds * 1e3:>12,.3f} ms  {note}", flush=True)


def compare(job: str, seconds: float, peer: str, peer_seconds: float) -> None:
    report(job, peer, peer_seconds)
    report(job, "Python", seconds, f"{peer_seconds / seconds:,.1f}x {peer}")
