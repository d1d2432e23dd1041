"""Inference with no model to tune: who leads whom, context trees and conformal prediction."""

from . import conformal, ocm
from ._core import __version__
from .causality import *  # noqa: F403
from .classify import *  # noqa: F403
from .coding import *  # noqa: F403
from .denoising import *  # noqa: F403
from .errors import DataWarning, FormatError, InputError, LimitError
from .information import *  # noqa: F403
from .leads import *  # noqa: F403
from .loading import *  # noqa: F403
from .portfolio import *  # noqa: F403
from .predict import *  # noqa: F403
from .trees import *  # noqa: F403

__all__ = [
    "DataWarning",
    "FormatError",
    "InputError",
    "LimitError",
    "__version__",
    "conformal",
    "ocm",
]
