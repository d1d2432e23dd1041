"""Polars in a forked child, where it may wait for ever on threads that the fork left behind."""

import os
import threading
from functools import cache

import polars as pl

_FIRST_PROCESS = os.getpid()
_PATIENCE_SECONDS = 1


def polars_works() -> bool:
    return os.getpid() == _FIRST_PROCESS or _answers(os.getpid())


@cache
def _answers(_process: int) -> bool:
    def query() -> None:
        pl.read_csv(b"a\n1").lazy().group_by("a").len().collect()

    probe = threading.Thread(target=query, daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return not probe.is_alive()
