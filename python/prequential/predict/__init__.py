"""Universal predictors: give the law of the next symbol, then learn."""

from ._models import CTW, KT, LZ78, Dirichlet, Laplace, Markov, Predictor
from ._quantise import quantise

__all__ = ["CTW", "KT", "LZ78", "Dirichlet", "Laplace", "Markov", "Predictor", "quantise"]
