"""Inference with no model to tune: who leads whom, context trees and conformal prediction."""

import lazy_loader

# This must see every fork from now on.
from . import _polars_threads  # noqa: F401

# The stub lists the public names. Each part is imported on first use, and NumPy and polars only
# with a part that needs them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
