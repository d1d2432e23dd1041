//! Tail probabilities, false discovery rates and small regressions.

pub(crate) mod fast;
mod fdr;
mod regression;

pub use fdr::benjamini_hochberg;
pub(crate) use fdr::benjamini_hochberg_among;
pub(crate) use regression::Regression;
