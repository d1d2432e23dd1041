"""Keeps Ctrl-C able to end a wait on a pipe."""

import signal
import sys


def end_waits_on_ctrl_c() -> None:
    """Undoes what polars does as it is imported, which is to make Ctrl-C restart the wait."""
    if sys.platform != "win32" and "polars" in sys.modules:
        signal.siginterrupt(signal.SIGINT, True)
