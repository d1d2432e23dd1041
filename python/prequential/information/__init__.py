"""Entropy rate and directed information, in bits per step."""

from ._adjusted import AdjustedInformation
from ._directed import DirectedInformation, FlowStream
from ._entropy import EntropyRate, entropy_rate
from ._estimate import directed_information
from ._rates import Flow

__all__ = [
    "AdjustedInformation",
    "DirectedInformation",
    "EntropyRate",
    "Flow",
    "FlowStream",
    "directed_information",
    "entropy_rate",
]
