"""Runs work on frames so that neither Ctrl-C nor a fork leaves the caller waiting.

Reading or sorting a large table takes seconds, in calls that do not all stop for Ctrl-C. In a
forked child, a polars query waits for ever on the threads that the fork left behind. So loading and
saving go through `run`, and results only build, slice and read frames, which needs no threads.
"""

from __future__ import annotations

import copyreg
import io
import math
import pickle
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import polars as pl

from ._polars_threads import are_lost
from .errors import InputError, LimitError

T = TypeVar("T")

_worker = threading.local()


def run(function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)` on another thread or, where polars is stuck, in a new interpreter."""
    found = (_in_interpreter if are_lost() else _in_thread)(function, arguments)
    if isinstance(found, MemoryError):
        raise LimitError("the data do not fit in memory; take less at a time")
    if isinstance(found, BaseException):
        raise found
    result: T = found
    return result


def stop_if_abandoned() -> None:
    """Ends work whose caller has left `run` for Ctrl-C. Long work calls it between its pieces."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise KeyboardInterrupt


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return function(*arguments)
    except BaseException as error:
        return error


def _in_thread(
    function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float = math.inf
) -> Any:
    outcomes: SimpleQueue[Any] = SimpleQueue()
    abandoned, deadline = threading.Event(), time.monotonic() + seconds

    def work() -> None:
        _worker.abandoned = abandoned
        outcomes.put(_outcome(function, arguments))

    try:
        try:
            threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
        except RuntimeError:  # There is no room for a thread.
            return MemoryError()
        while time.monotonic() < deadline:
            # Windows does not wake an endless wait for Ctrl-C.
            with suppress(Empty):
                return outcomes.get(timeout=0.1)
        return TimeoutError()
    finally:
        abandoned.set()


def _in_interpreter(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    import subprocess

    request = io.BytesIO()
    pickler = pickle.Pickler(request)
    # Polars would join a frame's chunks on its threads.
    pickler.dispatch_table = copyreg.dispatch_table | {
        pl.DataFrame: lambda frame: (pl.DataFrame, (frame.get_columns(),)),
        pl.Series: lambda column: column.rechunk().__reduce_ex__(pickle.DEFAULT_PROTOCOL),
        pl.LazyFrame: _reduce_lazy,
    }
    try:
        pickler.dump((function, arguments))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"in a forked child, pass data that can be pickled: {error}") from None
    script = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _serve; _serve()"
    command = [sys.executable, "-c", script]
    reply = subprocess.run(command, input=request.getbuffer(), stdout=subprocess.PIPE, check=True)
    return pickle.loads(reply.stdout)


def _reduce_lazy(frame: pl.LazyFrame) -> Any:
    # A plan over files is written down at once. One over chunks in memory waits for the lost
    # threads, and polars has no call that tells the two apart.
    plan = _in_thread(frame.serialize, (), seconds=1)
    if not isinstance(plan, bytes):
        raise InputError("in a forked child, pass a frame that was collected before the fork")
    return pl.LazyFrame.deserialize, (io.BytesIO(plan),)


def _serve() -> None:
    pickle.dump(_outcome(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
