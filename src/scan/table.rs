//! The table of pairs.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{ensure, zeroed};
use crate::saved::Saved;
use crate::stats::benjamini_hochberg_among;
use crate::{Result, Runner};

/// The most rows that a table may have: all pairs of 10,000 series.
pub const MAX_PAIRS: usize = 100_000_000;

/// A row for each ordered pair, by target and then by source, stored as columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The lag with the strongest evidence; 0 for an overlap, or a pair not tested.
    pub lag: Vec<i16>,
    /// The information that the source's past carries, in bits per step; NaN if not tested.
    pub bits: Vec<f64>,
    /// The p-value; NaN if not tested.
    pub p: Vec<f64>,
    /// The p-value adjusted for false discoveries over the whole scan. Empty in a part
    /// of a scan.
    pub q: Vec<f64>,
    /// The steps used.
    pub n: Vec<u32>,
    series: usize,
    targets: Range<usize>,
    /// The source and target of each row, once some have been dropped.
    listed: Option<Vec<[u32; 2]>>,
    /// The tested pairs that were dropped.
    unlisted: usize,
}

/// One target's rows.
pub(super) struct Rows<'a> {
    pub target: usize,
    pub lag: &'a mut [i16],
    pub bits: &'a mut [f64],
    pub p: &'a mut [f64],
    pub n: &'a mut [u32],
}

impl Rows<'_> {
    /// The row of `source`, which is not the target.
    pub fn place(&self, source: usize) -> usize {
        source - usize::from(source > self.target)
    }
}

impl Table {
    /// Refuses a table that is too large, and otherwise gives its length.
    pub(super) fn check_size(series: usize, targets: usize) -> Result<usize> {
        let len = targets.saturating_mul(series - 1);
        ensure!(
            len <= MAX_PAIRS,
            Limit,
            "{series} series make {len} pairs, and a table holds at most {MAX_PAIRS}; \
             keep only the links (links_only)"
        );
        Ok(len)
    }

    /// Zeroed rows from each of two or more `series` to each of `targets`.
    pub(super) fn new(series: usize, targets: Range<usize>) -> Result<Self> {
        let (len, what) = (Self::check_size(series, targets.len())?, "the table of pairs");
        let (lag, bits) = (zeroed(len, what)?, zeroed(len, what)?);
        let (p, n) = (zeroed(len, what)?, zeroed(len, what)?);
        Ok(Self { lag, bits, p, n, series, targets, ..Self::default() })
    }

    pub(super) fn by_target(&mut self) -> impl Iterator<Item = Rows<'_>> {
        let len = self.series - 1;
        let numbers = self.bits.chunks_mut(len).zip(self.p.chunks_mut(len));
        let counts = self.lag.chunks_mut(len).zip(self.n.chunks_mut(len));
        let columns = self.targets.clone().zip(numbers.zip(counts));
        columns.map(|(target, ((bits, p), (lag, n)))| Rows { target, lag, bits, p, n })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.p.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.p.is_empty()
    }

    /// Whether every ordered pair of series has its row.
    pub fn is_complete(&self) -> bool {
        self.listed.is_none() && self.targets.len() == self.series
    }

    /// The source and the target of a row.
    pub fn pair(&self, row: usize) -> (usize, usize) {
        if let Some(listed) = &self.listed {
            return (listed[row][0] as usize, listed[row][1] as usize);
        }
        let (target, place) =
            (self.targets.start + row / (self.series - 1), row % (self.series - 1));
        (place + usize::from(place >= target), target)
    }

    /// The number of pairs tested, dropped ones included.
    pub fn tests(&self) -> usize {
        self.unlisted + self.p.iter().filter(|p| !p.is_nan()).count()
    }

    /// The rows that `keep` accepts.
    pub(super) fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        fn take<T: Copy>(column: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().filter_map(|&row| column.get(row).copied()).collect()
        }
        let rows: Vec<usize> = (0..self.len()).filter(|&row| keep(row)).collect();
        let pairs = rows.iter().map(|&row| self.pair(row));
        let mut kept = Self {
            lag: take(&self.lag, &rows),
            bits: take(&self.bits, &rows),
            p: take(&self.p, &rows),
            q: take(&self.q, &rows),
            n: take(&self.n, &rows),
            listed: Some(pairs.map(|(source, target)| [source as u32, target as u32]).collect()),
            series: self.series,
            targets: self.targets.clone(),
            unlisted: 0,
        };
        kept.unlisted = self.tests() - kept.tests();
        kept
    }

    /// The rows with `q <= fdr`.
    pub fn significant(&self, fdr: f64) -> Self {
        self.filter(|row| self.q.get(row).is_some_and(|&q| q <= fdr))
    }

    pub(super) fn check_covers(&self, series: usize) -> Result<()> {
        ensure!(
            self.series == series && self.targets == (0..series),
            "the table must cover all {series} series of this scan"
        );
        Ok(())
    }

    /// Adds the rows of the targets that come next.
    pub(super) fn append(&mut self, mut next: Self) -> Result<()> {
        if self.targets.is_empty() {
            *self = next;
            return Ok(());
        }
        ensure!(
            (self.series, self.targets.end) == (next.series, next.targets.start)
                && self.listed.is_some() == next.listed.is_some(),
            "tables must be parts of one scan, joined in the order of their targets"
        );
        ensure!(
            self.len() + next.len() <= MAX_PAIRS,
            Limit,
            "a table holds at most {MAX_PAIRS} pairs; keep only the links, or lower fdr"
        );
        self.lag.append(&mut next.lag);
        self.bits.append(&mut next.bits);
        self.p.append(&mut next.p);
        self.n.append(&mut next.n);
        self.q.clear();
        self.listed.iter_mut().zip(next.listed).for_each(|(listed, more)| listed.extend(more));
        self.targets.end = next.targets.end;
        self.unlisted += next.unlisted;
        Ok(())
    }

    /// Fills `q` by Benjamini–Hochberg. Dropped pairs count as tests with larger p-values.
    ///
    /// Links from the `given` series are expected, and must not lower the bar for the others, whose
    /// q-values are found as if those links had failed.
    pub(super) fn adjust(&mut self, given: &[usize], runner: &Runner) -> Result<()> {
        self.q = benjamini_hochberg_among(&self.p, self.unlisted, runner)?;
        if given.is_empty() {
            return Ok(());
        }
        let is_expected = |&row: &usize| given.contains(&self.pair(row).0) && !self.p[row].is_nan();
        let expected =
            (0..self.len()).filter(is_expected).map(|row| (row, self.p[row], self.q[row]));
        let expected: Vec<_> = expected.collect();
        expected.iter().for_each(|&(row, ..)| self.p[row] = f64::NAN);
        self.q = Vec::new();
        self.q = benjamini_hochberg_among(&self.p, self.unlisted + expected.len(), runner)?;
        expected.into_iter().for_each(|(row, p, q)| (self.p[row], self.q[row]) = (p, q));
        Ok(())
    }
}

impl Saved for Table {
    const NAME: &'static str = "table of pairs";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        let all = self.targets.len().saturating_mul(self.series.saturating_sub(1));
        let len = self.listed.as_ref().map_or(all, Vec::len);
        let lens = [self.lag.len(), self.bits.len(), self.p.len(), self.n.len()];
        let is_series = |&index: &u32| (index as usize) < self.series;
        ensure!(lens == [len; 4] && [0, len].contains(&self.q.len()), "unequal columns");
        ensure!(self.listed.iter().flatten().flatten().all(is_series), "unknown series");
        ensure!(self.targets.end <= self.series, "unknown targets");
        Ok(())
    }
}
