"""Classifying DNA and RNA with context trees."""

from ._classifier import SequenceClassifier

__all__ = ["SequenceClassifier"]
