"""Runs a scan's blocks of pairs on a `concurrent.futures` executor."""

from __future__ import annotations

import pickle
from typing import TYPE_CHECKING

from .._core.scan import Scan, Table
from ..errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Each task receives every prepared series, so more tasks would only add copying.
TASKS = 16


def run_on(executor: Executor, core: Scan, series: int, threads: int | None) -> Table:
    """Gives each task a range of targets, and controls false discoveries over all of them."""
    if not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    state = pickle.dumps(core)
    size = -(-series // TASKS)
    futures = [
        executor.submit(_test, state, first, min(first + size, series), threads or 1)
        for first in range(0, series, size)
    ]
    try:
        parts = [future.result() for future in futures]
    except BaseException:
        for future in futures:
            future.cancel()
        raise
    return core.finish(parts, threads)


def _test(state: bytes, first: int, end: int, threads: int) -> Table:
    core: Scan = pickle.loads(state)
    return core.test(first, end, threads)
