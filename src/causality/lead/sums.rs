//! The likelihood-ratio statistic G and its null law, as sums over a table's strata.

use std::ops::Range;
use std::sync::OnceLock;

use super::tails::{NullLaw, mean_x_ln_x, x_ln_x};

/// Sums are kept in fixed point, where they are quick and do not depend on their order.
const UNIT: f64 = (1u64 << 28) as f64;
/// A cell that expects fewer steps than this is thin.
const THIN: f64 = 5.0;

/// Lists that save arithmetic go up to this count, or this many steps.
pub(super) const LISTED: usize = 1 << 14;

/// `k ln k`, in fixed point.
#[derive(Debug)]
pub(in crate::causality) struct Logs(Vec<i64>);

impl Logs {
    /// Quick for counts up to `most`.
    pub fn up_to(most: usize) -> Self {
        Self((0..=most.min(LISTED)).map(Self::compute).collect())
    }

    #[cold]
    fn compute(count: usize) -> i64 {
        (x_ln_x(count as f64) * UNIT).round() as i64
    }

    #[inline(always)]
    pub fn fixed(&self, count: usize) -> i64 {
        self.0.get(count).copied().unwrap_or_else(|| Self::compute(count))
    }

    fn real(&self, count: usize) -> f64 {
        self.fixed(count) as f64 / UNIT
    }
}

/// What one word of a stratum adds to the null law, given only how often it occurs there.
#[derive(Clone, Copy, Debug)]
pub(in crate::causality) struct WordTerm {
    mean: f64,
    thin_cells: usize,
}

impl WordTerm {
    fn new(size: usize, runs: &[Range<usize>], total: usize, logs: &Logs) -> Self {
        let mean = |run: &Range<usize>| mean_x_ln_x(size, run.len(), total, |k| logs.real(k));
        let is_thin = |run: &&Range<usize>| (size as f64 * run.len() as f64) < THIN * total as f64;
        Self {
            mean: runs.iter().map(mean).sum::<f64>() - logs.real(size),
            thin_cells: runs.iter().filter(is_thin).count(),
        }
    }
}

/// G, from half of it in fixed point.
pub(super) fn statistic(half: i64) -> f64 {
    2.0 * half.max(0) as f64 / UNIT
}

/// The law of G when words are dealt at random within each stratum, added up stratum by stratum.
#[derive(Default)]
pub(in crate::causality) struct LawSum {
    mean: f64,
    freedom: usize,
    cells: usize,
    thin_cells: usize,
}

impl LawSum {
    /// Adds a stratum, given each outcome's run and how often each word that it shows occurs.
    /// `known` keeps terms, by size, for the next source.
    #[inline]
    pub fn add(
        &mut self,
        runs: &[Range<usize>],
        sizes: &mut [usize],
        known: Option<&[OnceLock<WordTerm>]>,
        logs: &Logs,
    ) {
        if sizes.len() == 1 || runs.len() == 1 {
            return;
        }
        let total = runs.iter().map(Range::len).sum();
        self.freedom += (sizes.len() - 1) * (runs.len() - 1);
        self.cells += sizes.len() * runs.len();
        self.mean += logs.real(total) - runs.iter().map(|run| logs.real(run.len())).sum::<f64>();
        let term = |size| WordTerm::new(size, runs, total, logs);
        let mut add = |term: WordTerm, words: usize| {
            self.mean += term.mean * words as f64;
            self.thin_cells += term.thin_cells * words;
        };
        if let Some(known) = known {
            sizes.iter().for_each(|&size| add(*known[size].get_or_init(|| term(size)), 1));
        } else {
            sizes.sort_unstable();
            sizes.chunk_by(|a, b| a == b).for_each(|alike| add(term(alike[0]), alike.len()));
        }
    }

    pub fn finish(self) -> NullLaw {
        let thin_share = self.thin_cells as f64 / self.cells.max(1) as f64;
        NullLaw { mean: 2.0 * self.mean.max(0.0), freedom: self.freedom as f64, thin_share }
    }
}
