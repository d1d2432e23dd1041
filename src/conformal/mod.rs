//! Conformal prediction and test martingales.

mod calibration;

pub use crate::ocm::{Significance, Tail};
pub use calibration::Calibration;
