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

macro_rules! models {
    ($($(#[$doc:meta])* $model:ident,)+) => {
        /// A predictor chosen at run time. It is also the form in which predictors are [`Saved`].
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Model {
            $($(#[$doc])* $model($model),)+
        }

        macro_rules! variant {
            (&mut, $any:ident, $inner:ident => $call:expr) => {
                variant!(&, $any, $inner => $call)
            };
            (&, $any:ident, $inner:ident => $call:expr) => {
                match $any {
                    $(Model::$model($inner) => $call,)+
                }
            };
        }
    };
}

// Saved predictors number the models in this order, so add new ones at the end. Beside `Predictor`,
// each needs the methods `log2_prob`, `grown_bytes` and `validate`, which are called below.
models! {
    /// Laplace, KT or another Dirichlet prior.
    Dirichlet,
    /// A fixed order.
    Markov,
    /// Incremental parsing.
    Lz78,
    /// Context-tree weighting.
    Ctw,
    /// Prediction by partial matching.
    Ppm,
}

impl Model {
    /// The log probability of the symbols scored so far.
    pub fn log2_prob(&self) -> f64 {
        variant!(&, self, inner => inner.log2_prob())
    }

    /// Fails unless there is memory for this many `copies`, where cloning or saving would abort.
    pub fn check_room(&self, copies: usize) -> Result<()> {
        let bytes = variant!(&, self, inner => inner.grown_bytes());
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
