"""Universal predictors: give the law of the next symbol, then learn."""

from ._models import CTW, KT, LZ78, PPM, Dirichlet, Laplace, Markov, Predictor
from ._models import checked_beta as checked_beta
from ._models import checked_predictor as checked_predictor
from ._quantise import quantise
from ._theory import backward_estimate, best_action, minimax_redundancy, nml_log2_prob, nml_regret

__all__ = [
    "CTW",
    "KT",
    "LZ78",
    "PPM",
    "Dirichlet",
    "Laplace",
    "Markov",
    "Predictor",
    "backward_estimate",
    "best_action",
    "minimax_redundancy",
    "nml_log2_prob",
    "nml_regret",
    "quantise",
]
