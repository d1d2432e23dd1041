"""Directed information and entropy rate, beside the `directed-information` package."""

from __future__ import annotations

import subprocess
import sys
import time
import warnings

import numpy as np
from timing import best_of, compare

import prequential as preq

CPU = time.process_time


def added_memory(setup: str, call: str) -> float:
    """The bytes that `call` adds to the peak memory of a new process, on Linux."""
    script = f"""
import numpy as np, prequential as preq
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
{setup}
open("/proc/self/clear_refs", "w").write("5")
before = peak()
{call}
print(peak() - before)
"""
    return float(subprocess.check_output([sys.executable, "-c", script]))


def against_the_peer(x: np.ndarray, y: np.ndarray, depth: int) -> None:
    from directed_information import compute_DI_MI

    theirs, sums = best_of(lambda: compute_DI_MI(x, y, 3, depth, "E4", 0), 2, CPU)
    ours, flow = best_of(lambda: preq.directed_information(x, y, depth, "E4"), 50, CPU)
    np.testing.assert_allclose([flow.forward * flow.n], [sums[0][-1]], rtol=1e-9)
    compare(f"E4, 3 symbols, depth {depth}, {len(x):,} steps", ours, "directed-information", theirs)


def main() -> None:
    warnings.simplefilter("ignore", preq.DataWarning)
    x, y = np.random.default_rng(0).integers(0, 3, (2, 2500), dtype=np.uint8)
    for depth in (1, 3):
        against_the_peer(x, y, depth)
    if sys.platform == "linux":
        setup = "x = np.random.default_rng(0).integers(0, 4, (2, 10**8), dtype=np.uint8)"
        for call, size in (
            ("directed_information(*x, 3, 'E4')", 2e8),
            ("entropy_rate(x[0], 8)", 1e8),
        ):
            added = added_memory(setup, f"preq.{call}")
            print(f"{call}, 100 million steps: {added / 1e6:.1f} MB more, {added / size:.1%}")


if __name__ == "__main__":
    main()
