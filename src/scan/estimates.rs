//! Context-tree estimates, on the scan's own alignment.

use std::borrow::Cow;

use super::ranks::{MISSING, part};
use super::tester::Reader;
use super::{Kind, Scan, Table};
use crate::causality::lagged_matrix;
use crate::information::{DirectedInformation, Estimator};
use crate::symbols::{self, Symbol};
use crate::{Result, Runner};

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
        let (x, y) = (self.beside(source, target), self.symbols(target));
        let alphabet = |symbols: &[Symbol]| {
            symbols.iter().map(|symbol| symbol.wrapping_add(1) as usize).fold(1, usize::max)
        };
        let mut flow = DirectedInformation::with_ctw(
            estimator,
            alphabet(&x),
            alphabet(&y),
            self.settings.depth(),
        )?;
        flow.update(&x[..], &y[..], runner)?;
        Ok(flow.running().map(|(steps, flow)| (steps, flow.lagged)).collect())
    }

    /// Replaces the `bits` of each tested pair by the lagged estimate.
    pub(super) fn estimate(
        &self,
        table: &mut Table,
        estimator: Estimator,
        runner: &Runner,
    ) -> Result<()> {
        let (series, depth) = (self.series.len(), self.settings.depth());
        let is_tested = |index: &usize| self.info[*index].skipped.is_none();
        let tested: Vec<usize> = (0..series).filter(is_tested).collect();
        let in_step = self.one_clock
            && self.every.is_none()
            && tested
                .windows(2)
                .all(|pair| self.series[pair[0]].schedule == self.series[pair[1]].schedule);
        let matrix = if in_step && table.is_complete() {
            let symbols: Vec<_> = tested.iter().map(|&index| self.symbols(index)).collect();
            Some(lagged_matrix(&symbols, estimator, depth, runner)?)
        } else {
            None
        };
        let place = |index: usize| tested.partition_point(|&other| other < index);
        runner.begin(table.len());
        table.bits = runner.map(0..table.len(), |row| {
            let (source, target) = table.pair(row);
            if table.p[row].is_nan() {
                return Ok(f64::NAN);
            }
            if let Some(matrix) = &matrix {
                return Ok(matrix[place(source) * tested.len() + place(target)]);
            }
            // In the matrix's order, so that a part of a scan rounds as the whole does.
            let mut pair = [self.beside(source, target), self.symbols(target)];
            let is_swapped = in_step && source > target;
            pair.rotate_left(is_swapped.into());
            let bits = lagged_matrix(&pair, estimator, depth, &runner.part())?
                [1 + usize::from(is_swapped)];
            runner.advance(1).map(|()| bits)
        })?;
        Ok(())
    }

    /// A series' own symbols, or the terciles of its scaled moves.
    fn symbols(&self, series: usize) -> Cow<'_, [Symbol]> {
        let series = &self.series[series];
        if self.kind == Kind::Symbols {
            Cow::from(&series.symbols)
        } else {
            terciles(&series.ranks)
        }
    }

    /// For each of the target's steps, the source's last symbol that was known by its end.
    fn beside(&self, source: usize, target: usize) -> Cow<'_, [Symbol]> {
        if self.kind == Kind::Symbols {
            return self.symbols(source);
        }
        let mut ranks = Vec::new();
        let reading = (source, self.alignment(source, target), 1);
        Reader::default().read_for(self, target, reading, &mut ranks);
        terciles(&ranks)
    }
}

fn terciles(ranks: &[u8]) -> Cow<'static, [Symbol]> {
    let symbol = |&rank: &u8| if rank == MISSING { symbols::MISSING } else { part(rank, 3).into() };
    ranks.iter().map(symbol).collect()
}
