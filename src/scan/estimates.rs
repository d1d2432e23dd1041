//! Context-tree estimates of one pair, on the scan's own alignment.

use super::Scan;
use super::ranks::{MISSING, part};
use super::tester::Reader;
use crate::information::{DirectedInformation, Estimator};
use crate::symbols::{self, Symbol};
use crate::{Result, Runner};

/// Scaled moves are cut into terciles.
const ALPHABET: u16 = 3;

impl Scan {
    /// The lagged estimate from `source` to `target`, with `lags` as its depth: the steps scored
    /// and the bits per step so far, at up to 1,024 points.
    pub fn running(
        &self,
        source: usize,
        target: usize,
        estimator: Estimator,
        runner: &Runner,
    ) -> Result<Vec<(u64, f64)>> {
        self.check_pair(source, target)?;
        let flow = self.flow(source, target, estimator, runner)?;
        Ok(flow.running().map(|(steps, flow)| (steps, flow.lagged)).collect())
    }

    fn flow(
        &self,
        source: usize,
        target: usize,
        estimator: Estimator,
        runner: &Runner,
    ) -> Result<DirectedInformation> {
        // Beside each of the target's steps stands the source's last move that was over by its end.
        let mut ranks = Vec::new();
        let reading = (source, self.alignment(source, target), 1);
        Reader::default().read_for(self, target, reading, &mut ranks);
        let (x, y) = (terciles(&ranks), terciles(&self.series[target].ranks));
        let m = ALPHABET.into();
        let mut flow = DirectedInformation::with_ctw(estimator, m, m, self.settings.lags)?;
        flow.update(&x[..], &y[..], runner)?;
        Ok(flow)
    }
}

fn terciles(ranks: &[u8]) -> Vec<Symbol> {
    let symbol =
        |&rank: &u8| if rank == MISSING { symbols::MISSING } else { part(rank, ALPHABET).into() };
    ranks.iter().map(symbol).collect()
}
