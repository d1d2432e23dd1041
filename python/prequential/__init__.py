"""Inference with no model to tune: who leads whom, context trees and conformal prediction."""

from importlib import import_module
from typing import TYPE_CHECKING

# `_forks` must note the first process before any fork. With it come NumPy and polars, so that a
# first call pays only for its own part.
from . import _arrays, _forks  # noqa: F401
from ._core import __version__
from .errors import DataWarning, FormatError, InputError, LimitError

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

if TYPE_CHECKING:
    from . import conformal, ocm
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
else:
    # Each part is imported on first use, so that a program pays only for those that it calls.
    _PARTS = {
        part: names.split()
        for part, names in {
            "causality": """EventInformation Granger LeadTest event_information granger
                lagged_matrix lead_test""",
            "classify": "SequenceClassifier",
            "coding": """compress compress_file decode_symbols decompress decompress_file
                encode_symbols""",
            "denoising": "causal_filter denoise",
            "information": """DirectedInformation EntropyRate Flow FlowStream directed_information
                entropy_rate""",
            "leads": "RollingResult ScanResult rolling_scan scan",
            "loading": "Panel load",
            "portfolio": "BestConstant Portfolio fund_of_funds universal_portfolio",
            "predict": """CTW KT LZ78 Dirichlet Laplace Markov Predictor backward_estimate
                best_action minimax_redundancy nml_log2_prob nml_regret quantise""",
            "trees": "ContextTree context_tree",
        }.items()
    }

    def __getattr__(name: str) -> object:
        if name in ("conformal", "ocm"):
            return import_module(f".{name}", __name__)
        for part, names in _PARTS.items():
            if name in names:
                globals()[name] = getattr(import_module(f".{part}", __name__), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
