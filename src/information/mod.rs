//! Entropy rate and directed information, in bits per step.

mod curve;
mod directed;
mod entropy;
mod terms;

pub use curve::{Curve, Running};
pub use directed::{DirectedInformation, null_shifts};
pub(crate) use directed::{MIN_STEPS, block_len, is_duplicate, mean_flow};
pub use entropy::{EntropyRate, entropy_rate, running_entropy_rate};
pub use terms::{Estimator, Flow};
pub(crate) use terms::{Predicted, Terms};
