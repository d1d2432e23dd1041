//! The table of pairs.

use serde::{Deserialize, Serialize};

use super::leaders::Leader;
use super::part::{PairIndex, Part, rows_at_most};
use crate::Result;
use crate::error::ensure;
use crate::saved::Saved;
use crate::scan::test::verdicts::{Fired, Verdicts};

/// A row for each ordered pair, by source and then by target, stored as columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The lag with the strongest evidence; 0 for an overlap, or a pair not tested.
    pub lag: Vec<i16>,
    /// The information that the source's past carries, in bits per step; NaN if not tested.
    pub bits: Vec<f64>,
    /// The p-value; NaN if not tested.
    pub p: Vec<f64>,
    /// The p-value adjusted for false discoveries, among the links of its kind.
    pub q: Vec<f64>,
    /// The steps used.
    pub n: Vec<u32>,
    pub(crate) fired: Vec<Fired>,
    pub(crate) index: PairIndex,
    /// The tests that `q` allows for, which may be those of several scans.
    pub(crate) all_tests: usize,
}

impl Table {
    pub(super) fn new(part: Part, q: Vec<f64>, all_tests: usize) -> Self {
        let Part { verdicts: Verdicts { lag, bits, p, n, fired }, index } = part;
        Self { lag, bits, p, q, n, fired, index, all_tests }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.p.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.p.is_empty()
    }

    /// Whether each source has a row for each target but itself.
    pub fn is_complete(&self) -> bool {
        self.index.is_complete()
    }

    /// The source and the target of a row.
    pub fn pair(&self, row: usize) -> (usize, usize) {
        self.index.pair(row)
    }

    /// The number of pairs tested, dropped ones included.
    pub fn tests(&self) -> usize {
        self.index.flows.tests()
    }

    /// The series, by how far each leads the others more than it follows them. Every pair counts,
    /// so the order needs no significant link.
    pub fn leaders(&self) -> Vec<Leader> {
        self.index.flows.leaders()
    }

    /// The rows with `q <= fdr`.
    pub fn significant(&self, fdr: f64) -> Self {
        let rows = rows_at_most(&self.q, fdr);
        Self {
            lag: select(&self.lag, &rows),
            bits: select(&self.bits, &rows),
            p: select(&self.p, &rows),
            q: select(&self.q, &rows),
            n: select(&self.n, &rows),
            fired: select(&self.fired, &rows),
            index: self.index.select(&rows),
            all_tests: self.all_tests,
        }
    }
}

impl Saved for Table {
    const NAME: &'static str = "table of pairs";
    const VERSION: u32 = 2;

    fn validate(&self) -> Result<()> {
        let lens = [
            self.lag.len(),
            self.bits.len(),
            self.p.len(),
            self.q.len(),
            self.n.len(),
            self.fired.len(),
        ];
        ensure!(lens == [self.index.validate()?; 6], "unequal columns");
        ensure!(self.lag.iter().all(|&lag| lag >= 0), "wrong lags");
        Ok(())
    }
}

/// Some `rows` of a column.
fn select<T: Copy>(column: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| column[row]).collect()
}
