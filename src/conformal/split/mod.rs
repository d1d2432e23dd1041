//! Methods for a model that is fitted once, and calibrated on examples that it has not seen.
//!
//! Each turns the model's outputs into scores, and ranks those in a
//! [`Calibration`](super::Calibration).

mod distributions;
mod forecasts;
mod intervals;
mod sets;
mod venn_abers;

pub use distributions::Distributions;
pub use forecasts::Forecasts;
pub use intervals::{Fold, intervals};
pub use sets::AdaptiveSets;
pub use venn_abers::VennAbers;
