//! The prior over context trees.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use crate::error::{Result, ensure};
use crate::symbols::{MAX_ALPHABET, check_alphabet};

/// The longest context that a model may have.
pub(crate) const MAX_DEPTH: usize = 1024;

/// A law over trees of bounded depth: each context is a leaf with probability `beta`, and
/// otherwise splits into one child per symbol.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreePrior {
    alphabet: usize,
    depth: usize,
    /// `log2(1 - beta)`, since the default `beta` rounds to 1 from 55 symbols on.
    log2_split: f64,
}

impl TreePrior {
    /// A prior with `beta` strictly between 0 and 1, by default `1 - 2^(1 - alphabet)`.
    pub fn new(alphabet: usize, depth: usize, beta: Option<f64>) -> Result<Self> {
        let log2_split = match beta {
            Some(beta) => {
                ensure!(beta > 0.0 && beta < 1.0, "beta must lie between 0 and 1, not {beta}");
                libm::log1p(-beta) / LN_2
            }
            None => 1.0 - alphabet.max(2) as f64,
        };
        Self { alphabet, depth, log2_split }.checked()
    }

    /// The prior that is sure of the full tree.
    pub(super) fn full(alphabet: usize, depth: usize) -> Result<Self> {
        Self { alphabet, depth, log2_split: 0.0 }.checked()
    }

    pub(crate) fn checked(self) -> Result<Self> {
        let Self { alphabet, depth, log2_split } = self;
        check_alphabet(alphabet)?;
        ensure!(depth <= MAX_DEPTH, Limit, "the depth may be at most {MAX_DEPTH}, not {depth}");
        ensure!(
            (-(MAX_ALPHABET as f64)..=0.0).contains(&log2_split),
            "beta must lie between 0 and 1"
        );
        Ok(self)
    }

    /// The number of symbols.
    pub fn alphabet(&self) -> usize {
        self.alphabet
    }

    /// The length of the longest context.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// `log2(1 - beta)`.
    pub fn log2_split(&self) -> f64 {
        self.log2_split
    }

    /// `log2(beta)`.
    pub fn log2_stop(&self) -> f64 {
        self.log2_stop_within(1)
    }

    /// The log probability that a path has a leaf among its next `levels` contexts.
    pub(crate) fn log2_stop_within(&self, levels: usize) -> f64 {
        libm::log2(-libm::expm1(levels as f64 * self.log2_split * LN_2))
    }

    pub(super) fn is_full(&self) -> bool {
        self.log2_split == 0.0
    }
}
