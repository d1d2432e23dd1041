//! Entropy rate and directed information, in bits per step.

mod curve;
mod directed;
mod entropy;
mod terms;

pub use curve::{Curve, Running};
pub use directed::{DirectedInformation, MIN_STEPS, null_shifts};
pub(crate) use directed::{block_len, is_duplicate, mean_flow};
pub use entropy::{EntropyRate, entropy_rate, running_entropy_rate};
pub use terms::{Estimator, Flow, Predicted, Terms};
