//! Markov predictors of a fixed order.

use serde::{Deserialize, Serialize};

use super::ctw::Ctw;
use super::predictor::{Predictor, delegate};
use super::prior::TreePrior;
use crate::error::Result;
use crate::symbols::Symbol;

/// A KT estimate in each context of `order` symbols. The first `order` symbols are context only,
/// but after a restart each symbol is predicted at the order that its context allows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Markov(Ctw);

impl Markov {
    /// Fails if the alphabet or the order is past its limit.
    pub fn new(alphabet: usize, order: usize) -> Result<Self> {
        Ok(Self(Ctw::with_prior(TreePrior::full(alphabet, order)?)))
    }

    /// The log probability of the symbols scored so far.
    pub fn log2_prob(&self) -> f64 {
        self.0.log2_prob()
    }

    pub(super) fn grown_bytes(&self) -> usize {
        self.0.grown_bytes()
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.0.validate()
    }
}

macro_rules! full_tree {
    (& $($mut:ident)?, $markov:ident, $inner:ident => $call:expr) => {{
        let $inner = & $($mut)? $markov.0;
        $call
    }};
}

impl Predictor for Markov {
    delegate!(full_tree);
}
