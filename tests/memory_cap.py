"""Runs calls in a process that has 2 GB of address space."""

import os
import subprocess
import sys
import textwrap

import pytest

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

SCRIPT = """
import resource, time
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
import numpy as np, prequential as preq
from prequential import conformal, ocm

rng = np.random.default_rng(0)
ones = lambda *shape: np.broadcast_to(1.0, shape)
{setup}
for call, cause in {calls!r}.items():
    start = time.thread_time()
    try:
        eval(call)
        print(call, "was not refused")
    except preq.LimitError as error:
        if cause not in str(error) or time.thread_time() - start > 3:
            print(call, "took", time.thread_time() - start, "to say:", error)
"""


def assert_refused(calls, setup=""):
    """Each call soon raises a `LimitError` that names its cause."""
    script = SCRIPT.format(setup=textwrap.dedent(setup), calls=calls)
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120, env=environment
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
