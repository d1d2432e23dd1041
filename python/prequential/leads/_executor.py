"""Runs a scan's blocks of pairs on a `concurrent.futures` executor."""

from __future__ import annotations

import pickle
from typing import TYPE_CHECKING

from .._core.scan import Part, Scan
from ..errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Each task receives every prepared series, so more tasks would only add copying.
TASKS = 16


def test_pairs(core: Scan, executor: Executor | None, threads: int | None) -> list[Part]:
    """Tests every pair here, or gives each of the executor's tasks a range of sources."""
    sources = len(core.sources)
    if executor is None:
        return [core.test(0, sources, threads)]
    if not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    state = pickle.dumps(core)
    size = -(-sources // TASKS)
    futures = [
        executor.submit(_test, state, first, min(first + size, sources), threads or 1)
        for first in range(0, sources, size)
    ]
    try:
        return [future.result() for future in futures]
    except BaseException:
        for future in futures:
            future.cancel()
        raise


def _test(state: bytes, first: int, end: int, threads: int) -> Part:
    core: Scan = pickle.loads(state)
    return core.test(first, end, threads)
