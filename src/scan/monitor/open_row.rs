//! A last date that some series have no value for yet, as when Tokyo has closed and New York has not.
//!
//! That looks like a holiday, so the row is read. But what the monitor knew before it is kept too,
//! and if the values come, the row is read again.

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::ledger::Ledger;
use super::sources::Sources;
use super::target::LiveTarget;

/// A series with no value for so many days is not waited for.
const PATIENCE: i64 = 40;

/// The row's values, and the parts of the monitor as they were before it.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenRow {
    pub values: Vec<f64>,
    pub sources: Sources,
    pub targets: Vec<LiveTarget>,
    pub ledger: Ledger,
    pub digest: Digest,
}

impl OpenRow {
    /// Whether the `values` of a `day` after those of `digest` lack one that may yet come.
    pub fn is_needed(values: &[f64], day: i64, digest: &Digest) -> bool {
        let is_live = |span: &Option<[i64; 2]>| span.is_none_or(|span| span[1] > day - PATIENCE);
        values.iter().zip(&digest.spans).any(|(value, span)| value.is_nan() && is_live(span))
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
