"""Context-tree model selection."""

from ._model import ContextTree, context_tree

__all__ = ["ContextTree", "context_tree"]
