"""Context-tree model selection, and change points."""

from ._changes import ChangePoints, change_points
from ._model import ContextTree, context_tree

__all__ = ["ChangePoints", "ContextTree", "change_points", "context_tree"]
