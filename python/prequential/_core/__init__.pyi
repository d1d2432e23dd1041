from . import causality as causality
from . import classify as classify
from . import coding as coding
from . import conformal as conformal
from . import denoise as denoise
from . import information as information
from . import ocm as ocm
from . import portfolio as portfolio
from . import predict as predict
from . import scan as scan
from . import symbols as symbols
from . import tree as tree

__all__ = [
    "__version__",
    "causality",
    "classify",
    "coding",
    "conformal",
    "denoise",
    "information",
    "ocm",
    "portfolio",
    "predict",
    "scan",
    "symbols",
    "tree",
]

__version__: str
