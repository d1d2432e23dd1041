"""Who leads whom, over all pairs of series, and what that forecasts."""

import lazy_loader

# The stub lists the public names. A scan does not pay for importing the monitor.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
