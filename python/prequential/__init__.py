"""Inference with no model to tune: who leads whom, context trees and conformal prediction."""

from . import conformal, ocm
from ._core import __version__
from .causality import (
    EventInformation,
    Granger,
    LeadTest,
    event_information,
    granger,
    lagged_matrix,
    lead_test,
)
from .classify import SequenceClassifier
from .coding import (
    compress,
    compress_file,
    decode_symbols,
    decompress,
    decompress_file,
    encode_symbols,
)
from .denoising import causal_filter, denoise
from .errors import DataWarning, FormatError, InputError, LimitError
from .information import (
    DirectedInformation,
    EntropyRate,
    Flow,
    FlowStream,
    directed_information,
    entropy_rate,
)
from .leads import RollingResult, ScanResult, rolling_scan, scan
from .loading import Panel, load
from .portfolio import BestConstant, Portfolio, fund_of_funds, universal_portfolio
from .predict import (
    CTW,
    KT,
    LZ78,
    Dirichlet,
    Laplace,
    Markov,
    Predictor,
    backward_estimate,
    best_action,
    minimax_redundancy,
    nml_log2_prob,
    nml_regret,
    quantise,
)
from .trees import ContextTree, context_tree

__all__ = [
    "CTW",
    "KT",
    "LZ78",
    "BestConstant",
    "ContextTree",
    "DataWarning",
    "DirectedInformation",
    "Dirichlet",
    "EntropyRate",
    "EventInformation",
    "Flow",
    "FlowStream",
    "FormatError",
    "Granger",
    "InputError",
    "Laplace",
    "LeadTest",
    "LimitError",
    "Markov",
    "Panel",
    "Portfolio",
    "Predictor",
    "RollingResult",
    "ScanResult",
    "SequenceClassifier",
    "__version__",
    "backward_estimate",
    "best_action",
    "causal_filter",
    "compress",
    "compress_file",
    "conformal",
    "context_tree",
    "decode_symbols",
    "decompress",
    "decompress_file",
    "denoise",
    "directed_information",
    "encode_symbols",
    "entropy_rate",
    "event_information",
    "fund_of_funds",
    "granger",
    "lagged_matrix",
    "lead_test",
    "load",
    "minimax_redundancy",
    "nml_log2_prob",
    "nml_regret",
    "ocm",
    "quantise",
    "rolling_scan",
    "scan",
    "universal_portfolio",
]
