//! Tests every source against a range of targets, lag by lag.

use std::ops::{Range, RangeInclusive};
use std::sync::{Mutex, PoisonError};

use super::Scan;
use super::planes::BLOCK;
use super::schedule::Alignment;
use super::series::MIN_STEPS;
use super::table::{Rows, Table};
use super::tester::{Given, Tester};
use super::timeline::Timeline;
use crate::error::check_room;
use crate::{Result, Runner};

/// Targets tested together, so that a block's planes stay in the cache between them.
const BATCH: usize = 8;
/// Very long targets come in smaller batches, which take at most this much memory.
const BATCH_BYTES: usize = 1 << 28;
/// Without planes, sources are read this many at a time.
pub(super) const FEW: usize = 8;
/// The p-values under which a given series evidently, or possibly, drives a target at a lag.
const EVIDENT: f64 = 0.001;
const POSSIBLE: f64 = 0.1;

/// A given series, and its p-value for one target at each lag from 1.
pub(super) struct Driver {
    series: usize,
    p: Vec<f64>,
}

/// What the test of `source` at `lag` conditions on: each other given series at that lag, where it
/// moves with the source, and at the lag where it drives the target. Every reading coarsens the
/// rest, so the first is left out when only the second matters.
pub(super) fn conditions(drivers: &[Driver], source: Option<usize>, lag: usize) -> Vec<Given> {
    let mut conditions = Vec::new();
    for Driver { series, p } in drivers.iter().filter(|driver| Some(driver.series) != source) {
        let strongest = (1..).zip(p).min_by(|a, b| a.1.total_cmp(b.1));
        let elsewhere = strongest.filter(|&(best, &p)| best != lag && p < EVIDENT);
        if elsewhere.is_none() || p.get(lag.wrapping_sub(1)).is_none_or(|&p| p < POSSIBLE) {
            conditions.push((*series, lag));
        }
        conditions.extend(elsewhere.map(|(best, _)| (*series, best)));
    }
    conditions
}

/// One lag and alignment of a scan.
struct Pass<'a> {
    scan: &'a Scan,
    lag: usize,
    alignment: Alignment,
    timeline: Option<&'a Timeline>,
}

impl Scan {
    pub(super) fn blocks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let series = self.series.len();
        (0..series).step_by(BLOCK).map(move |start| start..series.min(start + BLOCK))
    }

    /// What a lag's p-value is multiplied by. Lag 1 gets half the significance level, and the rest
    /// share the other half.
    pub(super) fn lag_cost(&self, lag: usize) -> f64 {
        match (lag, self.lags) {
            (0, _) | (_, 1) => 1.0,
            (1, _) => 2.0,
            (_, lags) => 2.0 * (lags - 1) as f64,
        }
    }

    /// Tests, at each of `lags`, the pairs that have one of `alignments`.
    pub(super) fn test_pairs(
        &self,
        targets: Range<usize>,
        lags: RangeInclusive<usize>,
        alignments: &[Alignment],
        runner: &Runner,
    ) -> Result<Table> {
        let mut table = Table::new(self.series.len(), targets.clone())?;
        let mut rows: Vec<Rows> = table.by_target().collect();
        let steps = self.series.iter().map(|series| series.ranks.len()).max().unwrap_or(0);
        let tester_bytes = Tester::bytes(steps.max(1), self.settings.given.len());
        let batch =
            BATCH.min(rows.len().div_ceil(runner.threads())).min(BATCH_BYTES / tester_bytes).max(1);
        let testers = rows.len().min(batch * runner.threads());
        check_room::<u8>(testers * tester_bytes, "this scan")?;
        let mut drivers: Vec<Vec<Driver>> = targets.clone().map(|_| Vec::new()).collect();
        if !self.settings.given.is_empty() {
            let find = |tester: &mut Tester, target| Ok(self.drivers(target, tester));
            drivers = runner.map_with(targets.clone(), Tester::default, find)?;
        }
        // Testers outlive a pass, since a long series makes their memory slow to get again.
        let idle = Mutex::new(Vec::new());
        let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        for (index, &alignment) in alignments.iter().enumerate() {
            let mut timeline =
                Timeline::new(self, targets.clone(), alignment, testers * tester_bytes);
            for lag in lags.clone() {
                timeline.iter_mut().try_for_each(|timeline| timeline.paint(self, lag, runner))?;
                let pass = Pass { scan: self, lag, alignment, timeline: timeline.as_ref() };
                let is_first = index == 0 && lag == *lags.start();
                let is_last = index + 1 == alignments.len() && lag == *lags.end();
                let batches = rows.chunks_mut(batch).zip(drivers.chunks(batch));
                runner.map(batches, |(batch, drivers)| {
                    let mut testers = idle().pop().unwrap_or_default();
                    batch.iter_mut().filter(|_| is_first).for_each(Rows::open);
                    pass.test(batch, drivers, &mut testers, runner)?;
                    idle().push(testers);
                    batch.iter_mut().filter(|_| is_last).for_each(Rows::close);
                    runner.advance(batch.len())
                })?;
            }
        }
        Ok(table)
    }

    /// For each given series, its own p-value for `target` at each lag.
    pub(super) fn drivers(&self, target: usize, tester: &mut Tester) -> Vec<Driver> {
        let others = self.settings.given.iter().filter(|&&given| given != target);
        let drivers = others.map(|&series| {
            let bounds = (1..=self.lags).map(|lag| {
                self.test_one(tester, (series, target, lag), &[]);
                tester.verdict(0).0.bound(0)
            });
            Driver { series, p: bounds.collect() }
        });
        drivers.collect()
    }

    /// Leaves the verdict on one pair in the tester's first place.
    pub(super) fn test_one(
        &self,
        tester: &mut Tester,
        (source, target, lag): (usize, usize, usize),
        given: &[Given],
    ) {
        let aim = (target, self.alignment(source, target), lag);
        tester.aim(self, aim, given, None);
        tester.test_singly(self, aim, &[source]);
    }
}

impl Pass<'_> {
    fn test(
        &self,
        batch: &mut [Rows],
        drivers: &[Vec<Driver>],
        testers: &mut Vec<Tester>,
        runner: &Runner,
    ) -> Result<()> {
        let &Self { scan, lag, alignment, timeline } = self;
        let given = &scan.settings.given;
        testers.resize_with(testers.len().max(batch.len()), Tester::default);
        let mut is_aimed = [false; BATCH];
        let mut sources = vec![Vec::new(); batch.len()];
        for (index, block) in scan.blocks().enumerate() {
            for (member, (rows, sources)) in batch.iter().zip(&mut sources).enumerate() {
                scan.aligned(block.clone(), rows.target, alignment, sources);
                if !given.is_empty() {
                    sources.retain(|source| !given.contains(source));
                }
                if !sources.is_empty() && !std::mem::replace(&mut is_aimed[member], true) {
                    let conditions = conditions(&drivers[member], None, lag);
                    testers[member].aim(scan, (rows.target, alignment, lag), &conditions, timeline);
                    runner.advance(0)?;
                }
            }
            let members = batch.iter_mut().zip(&sources).zip(&mut *testers);
            let mut members: Vec<_> =
                members.filter(|((_, sources), _)| !sources.is_empty()).collect();
            let Some(planes) = timeline.map(|timeline| &timeline.planes[index]) else {
                for ((rows, sources), tester) in members {
                    for few in sources.chunks(FEW) {
                        tester.test_singly(scan, (rows.target, alignment, lag), few);
                        self.record(rows, tester, few.iter().copied().zip(0..));
                        runner.advance(0)?;
                    }
                }
                continue;
            };
            for end in planes.tiles() {
                let testers = members.iter_mut().map(|(_, tester)| tester);
                for tester in testers.filter(|tester| tester.fills(planes.tiles().len())) {
                    tester.count_tile(scan, planes, end);
                }
                runner.advance(0)?;
            }
            for ((rows, sources), tester) in members {
                tester.test_planes(scan, planes, block.len());
                self.record(rows, tester, sources.iter().map(|&s| (s, s - block.start)));
            }
        }
        // A given series is itself tested given the others.
        for (rows, drivers) in batch.iter_mut().zip(drivers) {
            let (target, tester) = (rows.target, &mut testers[0]);
            for &source in given {
                if source != target && scan.alignment(source, target) == alignment {
                    let conditions = conditions(drivers, Some(source), lag);
                    scan.test_one(tester, (source, target, lag), &conditions);
                    self.record(rows, tester, std::iter::once((source, 0)));
                }
            }
        }
        Ok(())
    }

    /// Folds in the verdict on each source, found at its place in the tester.
    fn record(
        &self,
        rows: &mut Rows,
        tester: &Tester,
        sources: impl Iterator<Item = (usize, usize)>,
    ) {
        let cost = self.scan.lag_cost(self.lag);
        for (source, place) in sources {
            let (row, (verdicts, lane)) = (rows.place(source), tester.verdict(place));
            let (p, steps) = (verdicts.bound(lane) * cost, verdicts.steps.0[lane] as u32);
            if (steps as usize) < MIN_STEPS {
                rows.n[row] = rows.n[row].max(steps);
                continue;
            }
            // Summing over lags, unlike taking the best, leaves the estimate unbiased.
            rows.bits[row] += f64::from(verdicts.bits.0[lane]);
            let is_stronger = p < rows.p[row];
            rows.p[row] = std::hint::select_unpredictable(is_stronger, p, rows.p[row]);
            rows.n[row] = std::hint::select_unpredictable(is_stronger, steps, rows.n[row]);
            rows.lag[row] =
                std::hint::select_unpredictable(is_stronger, self.lag as i16, rows.lag[row]);
        }
    }
}

impl Rows<'_> {
    fn open(&mut self) {
        self.p.fill(f64::INFINITY);
        // Writing first spares each fresh page a second fault.
        self.bits.fill(0.0);
        self.n.fill(0);
        self.lag.fill(0);
    }

    fn close(&mut self) {
        for (p, bits) in self.p.iter_mut().zip(self.bits.iter_mut()) {
            // A sign carries one bit at most, however many lags repeat it.
            (*p, *bits) =
                if p.is_finite() { (p.min(1.0), bits.min(1.0)) } else { (f64::NAN, f64::NAN) };
        }
    }
}
