//! The two distances that make an example's score.

use serde::{Deserialize, Serialize};

/// An example's squared distances to the nearest with its label, and the nearest with another.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct NearestDistances {
    pub same: f64,
    pub other: f64,
}

impl NearestDistances {
    pub fn score(self) -> f64 {
        let ratio = self.same / self.other;
        if ratio.is_nan() { f64::INFINITY } else { ratio }
    }

    /// A candidate at least this far away changes nothing.
    pub fn reach(self) -> f64 {
        self.same.max(self.other)
    }

    pub fn meeting(self, same_label: bool, distance: f64) -> Self {
        if same_label {
            Self { same: self.same.min(distance), ..self }
        } else {
            Self { other: self.other.min(distance), ..self }
        }
    }
}
