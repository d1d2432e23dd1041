//! Scans whose test takes one pair at a time: the lead test on symbols, and Granger's.

use std::ops::Range;

use super::links::{Link, RIVALS};
use super::{Scan, Table};
use crate::causality::{Draws, GrangerTarget, LeadTarget, RobustErrors};
use crate::{Error, Result, Runner};

pub(super) struct Found {
    lag: usize,
    bits: f64,
    p: f64,
    n: usize,
}

/// A test that prepares a target once for many sources.
pub(super) trait PairTest: Sized {
    fn aim(scan: &Scan, target: usize, given: &[usize], runner: &Runner) -> Result<Self>;

    fn test(&self, scan: &Scan, source: usize, target: usize, runner: &Runner) -> Result<Found>;
}

impl PairTest for LeadTarget {
    fn aim(scan: &Scan, target: usize, given: &[usize], runner: &Runner) -> Result<Self> {
        let alone = Self::new(&scan.series[target].symbols, scan.lags, runner)?;
        let given: Vec<_> = given.iter().map(|&series| &scan.series[series].symbols[..]).collect();
        if given.is_empty() { Ok(alone) } else { alone.given(&given, runner) }
    }

    fn test(&self, scan: &Scan, source: usize, _: usize, runner: &Runner) -> Result<Found> {
        // Enough surrogates for a lone link to pass, within reason.
        let needed = 2.0 * (scan.series.len() as f64).powi(2) / scan.settings.fdr;
        let draws = Draws::Screening(needed.clamp(1e4, 1e6) as usize);
        let lead =
            self.test(&scan.series[source].symbols, &[], scan.settings.seed, draws, runner)?;
        Ok(Found { lag: lead.lag, bits: lead.bits, p: lead.p, n: lead.n })
    }
}

impl PairTest for GrangerTarget {
    fn aim(scan: &Scan, target: usize, given: &[usize], runner: &Runner) -> Result<Self> {
        let columns: Vec<_> =
            given.iter().flat_map(|&series| scan.lagged_moves(series, target)).collect();
        let columns: Vec<_> = columns.iter().map(Vec::as_slice).collect();
        Self::given(&scan.series[target].moves, scan.lags, &columns, runner)
    }

    fn test(&self, scan: &Scan, source: usize, target: usize, runner: &Runner) -> Result<Found> {
        let columns = scan.lagged_moves(source, target);
        let fit = self.test_columns(&columns, RobustErrors::default(), runner)?;
        Ok(Found { lag: fit.lag, bits: fit.bits, p: fit.robust_p, n: fit.n })
    }
}

/// `None` where a pair has too few steps, which spoils no other pair.
fn if_testable<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Input(_)) => Ok(None),
        result => result.map(Some),
    }
}

impl Scan {
    /// For each lag, the source's move beside each of the target's steps.
    fn lagged_moves(&self, source: usize, target: usize) -> Vec<Vec<f64>> {
        let alignment = self.alignment(source, target);
        let timing = |series: usize| self.schedules[self.series[series].schedule].timing(alignment);
        let mut latest = Vec::new();
        timing(source).latest(&timing(target).opens, &mut latest);
        let moves = &self.series[source].moves;
        let column = |back: usize| {
            let at = |&place: &u32| moves.get((place as usize).wrapping_sub(back)).copied();
            let by_step = std::iter::once(None).chain(latest.iter().map(at)).take(latest.len());
            by_step.map(|found| found.unwrap_or(f64::NAN)).collect()
        };
        (0..self.lags).map(column).collect()
    }

    /// Tests each of `sources`, given the scan's given series and `rival`.
    fn test_each<T: PairTest>(
        &self,
        sources: impl Iterator<Item = usize>,
        target: usize,
        rival: Option<usize>,
        runner: &Runner,
    ) -> Result<Vec<Option<Found>>> {
        let aim = |source: usize| {
            let given = self.settings.given.iter().copied().filter(|&given| Some(given) != rival);
            let given = given.chain(rival).filter(|given| ![source, target].contains(given));
            if_testable(T::aim(self, target, &given.collect::<Vec<_>>(), runner))
        };
        let is_tested = |series: usize| self.info[series].skipped.is_none();
        let usual = if is_tested(target) { aim(target)? } else { None };
        let test = |source: usize| {
            runner.advance(0)?;
            let is_given = self.settings.given.contains(&source) && is_tested(target);
            let own = if is_given { aim(source)? } else { None };
            match if is_given { &own } else { &usual } {
                Some(aimed) if is_tested(source) => {
                    if_testable(aimed.test(self, source, target, runner))
                }
                _ => Ok(None),
            }
        };
        sources.map(test).collect()
    }

    pub(super) fn test_serially<T: PairTest>(
        &self,
        targets: Range<usize>,
        runner: &Runner,
    ) -> Result<Table> {
        let mut table = Table::new(self.series.len(), targets)?;
        runner.map(table.by_target(), |rows| {
            let sources = (0..self.series.len()).filter(|&source| source != rows.target);
            let found = self.test_each::<T>(sources, rows.target, None, runner)?;
            for (row, found) in found.into_iter().enumerate() {
                let Found { lag, bits, p, n } =
                    found.unwrap_or(Found { lag: 0, bits: f64::NAN, p: f64::NAN, n: 0 });
                (rows.lag[row], rows.bits[row], rows.p[row], rows.n[row]) =
                    (lag as i16, bits, p, n as u32);
            }
            runner.advance(self.lags * self.alignments().len())
        })?;
        Ok(table)
    }

    /// The `examine` of [`links`](super::links::links), for these tests.
    pub(super) fn examine_serially<T: PairTest>(
        &self,
        links: &mut [Link],
        runner: &Runner,
    ) -> Result<Vec<f64>> {
        let mut weakest: Vec<f64> = links.iter().map(|link| link.p).collect();
        for rank in 0..RIVALS.min(links.len() - 1) {
            let Link { source: rival, target, .. } = links[rank];
            let outranked = links[rank + 1..].iter().map(|link| link.source);
            let found = self.test_each::<T>(outranked, target, Some(rival), runner)?;
            for (place, found) in (rank + 1..).zip(found) {
                if let Some(Found { p, n, .. }) = found {
                    links[place].weaken(&mut weakest[place], rival, p, n);
                }
            }
        }
        Ok(weakest)
    }
}
