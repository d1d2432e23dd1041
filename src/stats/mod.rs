//! Tail probabilities, false discovery rates and small regressions.
