//! A last date that some series have no value for yet, as when Tokyo has closed and New York has not.
//!
//! That looks like a holiday, so the row is read. But what the monitor knew before it is kept too,
//! and if the values come, the row is read again.

use serde::{Deserialize, Serialize};

use super::learner::{Knowledge, RowLearner};

/// A series with no value for so many days is not waited for.
const PATIENCE: i64 = 40;

/// The row's values, and what had been learnt before it.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenRow {
    pub values: Vec<f64>,
    pub learnt: Knowledge,
}

impl OpenRow {
    /// Keeps what `learner` knows now, if the `values` of its next `day` lack one that may yet come.
    pub fn new(values: Vec<f64>, day: i64, learner: &RowLearner) -> Option<Self> {
        let is_live = |span: &Option<[i64; 2]>| span.is_none_or(|span| span[1] > day - PATIENCE);
        let mut each = values.iter().zip(&learner.learnt.digest.spans);
        let is_needed = each.any(|(value, span)| value.is_nan() && is_live(span));
        (is_needed && learner.check_room_for_copy().is_ok())
            .then(|| Self { values, learnt: learner.learnt.clone() })
    }

    /// Whether `columns` bring a missing value on this `row`. If so, they get those that they lack.
    pub fn complete(&self, columns: &mut [Vec<f64>], row: usize) -> bool {
        let mut each = self.values.iter().zip(&*columns);
        let brings = each.any(|(known, column)| known.is_nan() && !column[row].is_nan());
        for (&known, column) in self.values.iter().zip(columns) {
            if brings && column[row].is_nan() {
                column[row] = known;
            }
        }
        brings
    }
}
