//! Inference with no model to tune.
//!
//! Its main job is the [`scan`]. Most of the rest is built on two small traits. A
//! [`predict::Predictor`] looks forward: it gives the law of the next symbol, then learns. An
//! [`ocm::CompressionModel`] looks backward: given its summary, it says how the data could have been
//! ordered.
//!
//! | To | Use |
//! |---|---|
//! | Find who leads whom among many series | [`scan`] |
//! | Follow links as bars come, and forecast | [`scan::Watch`], [`scan::Walk`] |
//! | Test or measure one pair | [`causality`], [`information`] |
//! | Predict symbols, or find their context tree | [`predict`], [`tree`] |
//! | Predict with a guaranteed error rate, or detect change | [`conformal`], [`ocm`] |
//! | Classify DNA, compress, denoise or invest | `classify`, `coding`, `denoise`, [`portfolio`] |
//!
//! `classify`, `coding`, `denoise` and `conformal`, which adds nearest neighbours, are default features;
//! the rest builds much faster without them. Information is in bits. Long calls take a [`Runner`], which sets the threads and
//! can stop them, and never changes a result.

mod error;
mod linear;
mod runner;
pub mod saved;
mod simd;
mod sort;
pub mod stats;
pub mod symbols;

pub mod ocm;
pub mod predict;
pub mod tree;

pub mod causality;
pub mod conformal;
pub mod information;

#[cfg(feature = "classify")]
pub mod classify;
#[cfg(feature = "coding")]
pub mod coding;
#[cfg(feature = "denoise")]
pub mod denoise;
pub mod portfolio;
pub mod scan;

#[cfg(feature = "python")]
mod python;

pub use error::{Error, Result};
/// The library of dates and times that [`scan`] takes.
pub use jiff;
pub use runner::Runner;
pub use simd::Backend;

/// Runs the manual's Rust examples.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/compression.md")]
#[doc = include_str!("../docs/context-trees.md")]
#[doc = include_str!("../docs/denoising.md")]
#[doc = include_str!("../docs/directed-information.md")]
#[doc = include_str!("../docs/pair-tests.md")]
#[doc = include_str!("../docs/portfolio.md")]
#[doc = include_str!("../docs/predictors.md")]
#[doc = include_str!("../docs/rust.md")]
struct Manual;
