"""Lossless compression: of bytes and files, and of symbols with any predictor."""

import lazy_loader

# The stub lists the public names. Compressing bytes does not pay for importing NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
