"""Runs work on frames so that neither Ctrl-C nor a fork leaves the caller waiting.

Reading or sorting a large table takes seconds, in calls that do not all stop for Ctrl-C. In a
forked child, a polars query waits for ever on the threads that the fork left behind. So loading and
saving go through `run`, and results only build, slice and read frames, which needs no threads.
"""

from __future__ import annotations

import copyreg
import io
import os
import pickle
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import polars as pl

from .errors import InputError, LimitError

T = TypeVar("T")

_FIRST_PROCESS = os.getpid()


def run(function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)` on another thread or, where polars is stuck, in a new interpreter."""
    call = _in_interpreter if _probe(os.getpid()).is_alive() else _in_thread
    found = call(function, arguments)
    if isinstance(found, MemoryError):
        raise LimitError("the data do not fit in memory; take less at a time")
    if isinstance(found, BaseException):
        raise found
    result: T = found
    return result


@cache
def _probe(process: int) -> threading.Thread:
    """A thread that has ended if polars works. The fork may have come before this import."""

    def query() -> None:
        pl.read_csv(b"a\n1\n2").lazy().group_by("a").len().collect().sort("a")

    # Giving up too soon costs only time.
    return _waited(query, 1 if process == _FIRST_PROCESS else 0.05)


def _waited(function: Callable[[], object], seconds: float) -> threading.Thread:
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    thread.join(seconds)
    return thread


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return function(*arguments)
    except BaseException as error:
        return error


def _in_thread(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    found: list[Any] = []
    done = threading.Event()

    def work() -> None:
        found.append(_outcome(function, arguments))
        done.set()

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    try:
        # Windows does not wake an endless wait for Ctrl-C.
        while not done.wait(0.1):
            pass
    except BaseException:
        from ctypes import c_ulong, py_object, pythonapi

        # The worker stops once its present query ends.
        pythonapi.PyThreadState_SetAsyncExc(c_ulong(worker.ident or 0), py_object(SystemExit))
        raise
    return found.pop()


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
    if _waited(frame.serialize, 1).is_alive():
        raise InputError("in a forked child, pass a frame that was collected before the fork")
    return frame.__reduce_ex__(pickle.DEFAULT_PROTOCOL)


def _serve() -> None:
    pickle.dump(_outcome(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
