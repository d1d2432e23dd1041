//! Universal predictors: give the law of the next symbol, then learn.
//!
//! ```
//! use prequential::predict::{Ctw, Predictor};
//!
//! let mut model = Ctw::new(2, 4)?;
//! (0..100).for_each(|step| model.update(step % 2));
//! let mut law = [0.0; 2];
//! model.predict(&mut law);
//! assert!(law[0] > 0.98);
//! # Ok::<(), prequential::Error>(())
//! ```

mod action;
mod backward;
mod batch;
mod ctw;
mod dirichlet;
mod growth;
mod lz78;
mod markov;
mod minimax;
mod model;
mod ppm;
mod predictor;
mod prior;
mod product;
mod slots;

pub use action::best_action;
pub use backward::{Backward, backward_estimate};
pub(crate) use batch::quantile;
pub use batch::{code_lengths, laws, learn, sample};
pub use ctw::Ctw;
pub(crate) use ctw::{BranchWeights, after_start, reweigh};
pub use dirichlet::Dirichlet;
pub(crate) use growth::grow;
pub use lz78::Lz78;
pub use markov::Markov;
pub use minimax::{Minimax, minimax_redundancy, nml_log2_prob, nml_regret};
pub use model::Model;
pub use ppm::Ppm;
pub use predictor::Predictor;
pub use prior::TreePrior;
pub(crate) use product::Product;
