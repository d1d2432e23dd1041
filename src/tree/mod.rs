//! Context counts and context-tree model selection.
