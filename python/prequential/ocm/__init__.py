"""On-line compression models: a summary, a forward function and a backward kernel.

`prequential.conformal` turns any of them into prediction regions and tests.
"""

from ._chains import Bernoulli, Categorical, Markov, SequenceSummary
from ._custom import CustomModel
from ._exchangeability import Exchangeability
from ._junction import JunctionTree
from ._model import Model
from ._parametric import Exponential, Gaussian, GaussLinear, Geometric, Poisson, Uniform
from ._summary import Beta, Kernel, Summary

__all__ = [
    "Bernoulli",
    "Beta",
    "Categorical",
    "CustomModel",
    "Exchangeability",
    "Exponential",
    "GaussLinear",
    "Gaussian",
    "Geometric",
    "JunctionTree",
    "Kernel",
    "Markov",
    "Model",
    "Poisson",
    "SequenceSummary",
    "Summary",
    "Uniform",
]
