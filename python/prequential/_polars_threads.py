"""Whether a fork has left polars' threads behind, so that its queries would wait for ever.

Polars starts its threads at the first query and never again. Where it cannot be known whether it
had done so before a fork, they count as lost, which costs only time.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

# Importing polars starts these, and queries do not wait for them. Linux keeps 15 letters.
_IDLE_THREADS = {b"jemalloc_bg_thd\n", b"polars-ooc-clea\n"}
# PF_FORKNOEXEC, among the flags of a Linux process.
_FORKED_FLAG = 0x40


def are_lost() -> bool:
    return _are_lost


def _is_forked() -> bool:
    try:
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return False
    return bool(int(fields[6]) & _FORKED_FLAG)


def _may_be_running() -> bool:
    """Whether any thread has a name of its own, as each of polars' has."""
    try:
        own = Path("/proc/self/comm").read_bytes()
        names = {path.read_bytes() for path in Path("/proc/self/task").glob("*/comm")}
    except OSError:
        return True
    return not names <= {own, *_IDLE_THREADS}


def _before_fork() -> None:
    global _child_loses_them
    _child_loses_them = _are_lost or ("polars" in sys.modules and _may_be_running())


def _after_fork() -> None:
    global _are_lost
    _are_lost = _child_loses_them


# A fork may have come before this import, which comes before the package's own import of polars.
_are_lost = _child_loses_them = "polars" in sys.modules and _is_forked()
if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
