"""Recovering symbols from a known noisy channel, with no model of their source."""

from ._denoise import causal_filter, denoise

__all__ = ["causal_filter", "denoise"]
