"""Inference with no model to tune: who leads whom, context trees and conformal prediction."""

import signal as _signal
import sys as _sys

import lazy_loader

# This must see whether polars was imported before the package, so it comes first.
from . import _polars_threads  # noqa: F401

# isort: split
# With these come NumPy and polars, so that a first call pays only for its own part.
from . import _arrays, _core, _forks  # noqa: F401

if _sys.platform != "win32":
    # Polars, as it is imported, makes Ctrl-C restart a wait on a pipe. Python's own way ends it.
    _signal.siginterrupt(_signal.SIGINT, True)

# The stub lists the public names. Each part is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
