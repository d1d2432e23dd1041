"""Entropy rate and directed information, in bits per step."""

from ._directed import DirectedInformation, Flow, FlowStream, directed_information
from ._entropy import EntropyRate, entropy_rate

__all__ = [
    "DirectedInformation",
    "EntropyRate",
    "Flow",
    "FlowStream",
    "directed_information",
    "entropy_rate",
]
