//! Inference with no model to tune.

mod error;
mod runner;
pub mod saved;
pub mod simd;
pub mod stats;
pub mod symbols;

pub mod ocm;
pub mod predict;
pub mod tree;

pub mod causality;
pub mod conformal;
pub mod information;

pub mod classify;
pub mod coding;
pub mod denoise;
pub mod portfolio;
pub mod scan;

#[cfg(feature = "python")]
mod python;

pub use error::{Error, Result};
pub use runner::Runner;
