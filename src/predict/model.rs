//! Any of this crate's predictors, as one type.

use serde::{Deserialize, Serialize};

use super::ctw::Ctw;
use super::dirichlet::Dirichlet;
use super::lz78::Lz78;
use super::markov::Markov;
use super::ppm::Ppm;
use super::predictor::{Predictor, delegate};
use crate::error::{Result, check_room};
use crate::saved::Saved;
use crate::symbols::Symbol;

/// A predictor chosen at run time. It is also the form in which predictors are [`Saved`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Model {
    /// Laplace, KT or another Dirichlet prior.
    Dirichlet(Dirichlet),
    /// A fixed order.
    Markov(Markov),
    /// Incremental parsing.
    Lz78(Lz78),
    /// Context-tree weighting.
    Ctw(Ctw),
    /// Prediction by partial matching.
    Ppm(Ppm),
}

macro_rules! variant {
    (& $($mut:ident)?, $model:ident, $inner:ident => $call:expr) => {
        match $model {
            Model::Dirichlet($inner) => $call,
            Model::Markov($inner) => $call,
            Model::Lz78($inner) => $call,
            Model::Ctw($inner) => $call,
            Model::Ppm($inner) => $call,
        }
    };
}

impl Model {
    /// The log probability of the symbols scored so far.
    pub fn log2_prob(&self) -> f64 {
        variant!(&, self, inner => inner.log2_prob())
    }

    /// Fails unless there is memory for this many `copies`, where cloning or saving would abort.
    pub fn check_room(&self, copies: usize) -> Result<()> {
        let bytes = match self {
            Self::Dirichlet(_) => 0,
            Self::Markov(model) => model.grown_bytes(),
            Self::Lz78(model) => model.grown_bytes(),
            Self::Ctw(model) => model.grown_bytes(),
            Self::Ppm(model) => model.grown_bytes(),
        };
        check_room::<u8>(bytes.saturating_mul(copies), "a copy of the model")
    }
}

impl Predictor for Model {
    delegate!(variant);
}

impl Saved for Model {
    const NAME: &'static str = "predictor";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        variant!(&, self, inner => inner.validate())
    }
}
