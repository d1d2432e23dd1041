//! Learning from rows, in order and once each, with kinds and clocks that are already settled.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::evidence::{RunningEvidence, SharedInputs, Work};
use super::forecaster::Forecaster;
use super::layout::{LANES, Places};
use super::ledger::{Contender, Ledger, LedgerEvent};
use super::reports::{LinkChange, LiveLink};
use super::schedule::Schedule;
use super::sources::{Bar, PlacedRow, Sources};
use super::target::{LiveTarget, Passage};
use crate::conformal::{Adaptive, Significance};
use crate::error::check_room;
use crate::saved::Saved;
use crate::scan::clean::reading::Reading;
use crate::scan::input::Times;
use crate::scan::settings::{MAX_LAGS, Settings};
use crate::simd::Backend;
use crate::{Result, Runner};

/// Rows go to the targets in blocks of about so many features, so that each target's sums stay in
/// the cache for many rows.
const BLOCK_FEATURES: usize = 1 << 17;
/// A block with fewer pairs times rows is not worth a second thread.
pub const THREAD_WORK: usize = 20_000;

/// The share of moves that a forecast's interval misses.
const MISSED: f64 = 0.1;

/// Is told a target's place among the targets, and what became of it on the next rows.
pub type Recorder<'a> = &'a mut dyn FnMut(usize, &[Passage]);

/// Columns, with the times and the stamps of their rows.
pub type StampedRows<'a> = (&'a [Vec<f64>], &'a Times, &'a [i64]);

/// Takes rows through the monitor's stages.
#[derive(Clone, Serialize, Deserialize)]
pub struct RowLearner {
    pub rows: u64,
    pub schedule: Schedule,
    pub layout: Places,
    pub learnt: Knowledge,
    #[serde(skip)]
    backend: Backend,
}

/// The parts of a learner that each row changes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Knowledge {
    pub sources: Sources,
    pub targets: Vec<LiveTarget>,
    pub ledger: Ledger,
    pub digest: Digest,
}

impl RowLearner {
    /// One that has read nothing, for checked `settings`.
    pub fn new(readings: &[Reading], schedule: Schedule, settings: &Settings) -> Result<Self> {
        let (series, &Settings { fdr, backend, .. }) = (readings.len(), settings);
        let (is_source, targets, pairs) = sides(settings, series);
        let layout = Places::new(&schedule, &is_source, settings.depth());
        let intervals = Adaptive::new(Significance::new(MISSED)?)?;
        let target = |&series: &usize| LiveTarget {
            evidence: RunningEvidence::new(layout.place_of[series], &layout),
            forecaster: Forecaster::default(),
            intervals: intervals.clone(),
        };
        let learnt = Knowledge {
            sources: Sources::new(readings, &schedule, &layout),
            targets: targets.iter().map(target).collect(),
            ledger: Ledger { fdr, pairs, entries: vec![Vec::new(); targets.len()] },
            digest: Digest::new(series),
        };
        Ok(Self { rows: 0, schedule, layout, learnt, backend })
    }

    /// The settings that would make it again.
    pub fn settings(&self) -> Settings {
        Settings {
            lags: Some(self.layout.lags),
            fdr: self.learnt.ledger.fdr,
            sources: Some(self.layout.series_at[..self.layout.sources()].to_vec()),
            targets: Some(self.targets()),
            backend: self.backend,
            ..Settings::default()
        }
    }

    /// Fails if a copy of what it has learnt would not fit in memory.
    pub fn check_room_for_copy(&self) -> Result<()> {
        let trials = self.learnt.ledger.pairs.saturating_mul(2 * self.layout.lags + 3);
        let bytes = trials.saturating_mul(RunningEvidence::TRIAL_BYTES);
        check_room::<u8>(bytes, "the copy of the monitor that an update of many rows needs")
    }

    /// A copy of it as it was after so many `rows`, when it had `learnt` this.
    pub fn copy_at(&self, rows: u64, learnt: &Knowledge, runner: &Runner) -> Result<Self> {
        self.check_room_for_copy()?;
        let learnt = Knowledge {
            sources: learnt.sources.clone(),
            targets: runner.map(&learnt.targets, |target| Ok(target.clone()))?,
            ledger: learnt.ledger.clone(),
            digest: learnt.digest.clone(),
        };
        let (schedule, layout) = (self.schedule.clone(), self.layout.clone());
        Ok(Self { rows, schedule, layout, learnt, backend: self.backend })
    }

    /// Whether so many `rows` fit in one block. Nothing stops [`RowLearner::learn`] on so few.
    pub fn is_brief(&self, rows: usize) -> bool {
        rows <= self.block_rows()
    }

    fn block_rows(&self) -> usize {
        let features = self.layout.trials() * LANES * self.layout.blocks().0;
        (BLOCK_FEATURES / features).clamp(1, 256)
    }

    /// Reads the `new` ones of these `rows`. If `runner` stops it, it has read only some.
    pub fn learn(
        &mut self,
        rows: StampedRows,
        new: Range<usize>,
        runner: &Runner,
        record: Recorder,
    ) -> Result<Vec<LinkChange>> {
        if self.is_brief(new.len()) {
            return self.learn_block(rows, new, runner, record);
        }
        let (mut changes, at_once) = (Vec::new(), self.block_rows());
        runner.begin(new.len());
        for first in new.clone().step_by(at_once) {
            let block = first..new.end.min(first + at_once);
            changes.extend(self.learn_block(rows, block.clone(), runner, record)?);
            runner.advance(block.len())?;
        }
        Ok(changes)
    }

    fn learn_block(
        &mut self,
        (columns, times, stamps): StampedRows,
        rows: Range<usize>,
        runner: &Runner,
        record: Recorder,
    ) -> Result<Vec<LinkChange>> {
        let (mut changes, first) = (Vec::new(), rows.start);
        if rows.is_empty() {
            return Ok(changes);
        }
        let bars = rows.clone().map(|index| {
            self.learnt.digest.add(stamps[index], columns.iter().map(|column| column[index]));
            let row = PlacedRow { times, index, stamp: stamps[index], columns };
            self.backend.run(
                #[inline(always)]
                || self.learnt.sources.read(&row, &self.schedule, &self.layout),
            )
        });
        let bars: Vec<Bar> = bars.collect();
        let passages = self.pass(&bars, runner)?;
        passages.iter().enumerate().for_each(|(target, own)| record(target, own));
        for row in rows.clone() {
            let mut events = Vec::new();
            for (target, passages) in passages.iter().enumerate() {
                if let Some(shortlist) = &passages[row - first].shortlist {
                    self.learnt.ledger.replace(target, shortlist, &mut |event| events.push(event));
                }
            }
            self.learnt.ledger.review(stamps[row], &mut |event| events.push(event));
            let change = |LedgerEvent { target, entry, is_born }| {
                let at = self.schedule.axis.stamp(stamps[row]);
                Some(LinkChange { at, is_born, link: self.link(target, &entry)? })
            };
            changes.extend(events.into_iter().filter_map(change));
        }
        self.rows += rows.len() as u64;
        Ok(changes)
    }

    /// Takes every target through `bars`. Nothing stops it, or some targets would be ahead.
    fn pass(&mut self, bars: &[Bar], runner: &Runner) -> Result<Vec<Vec<Passage>>> {
        let threads =
            if bars.len() * self.learnt.ledger.pairs < THREAD_WORK { 1 } else { runner.threads() };
        let (context, fdr) = (
            SharedInputs { schedule: &self.schedule, layout: &self.layout },
            self.learnt.ledger.fdr,
        );
        // Every other bar goes backwards, and so starts on the sums that are still in the cache.
        let (mut targets, is_backwards) =
            (Vec::from_iter(&mut self.learnt.targets), self.rows % 2 == 1);
        if is_backwards {
            targets.reverse();
        }
        let mut passages =
            Runner::with_threads(threads)?.map_with(targets, Work::default, |work, target| {
                let mut passages = Vec::with_capacity(bars.len());
                self.backend.run_on(
                    target,
                    #[inline(always)]
                    |target| {
                        for bar in bars {
                            passages.push(target.pass(bar, context, fdr, work));
                        }
                    },
                );
                Ok(passages)
            })?;
        if is_backwards {
            passages.reverse();
        }
        Ok(passages)
    }

    pub fn series_of(&self, target: &LiveTarget) -> usize {
        self.layout.series_at[target.evidence.place]
    }

    pub fn link(&self, target: usize, &Contender { lead, since }: &Contender) -> Option<LiveLink> {
        let trial = self.layout.trial(lead.trial);
        Some(LiveLink {
            since: self.schedule.axis.stamp(since?),
            source: self.layout.series_at[lead.place],
            target: self.series_of(&self.learnt.targets[target]),
            lag: trial.lag,
            evidence: libm::exp(lead.evidence.into()).min(1e300),
            through: lead.through,
            shape: trial.feature.shape(),
            strength: lead.slope().into(),
        })
    }

    /// The series that it forecasts, ascending.
    pub fn targets(&self) -> Vec<usize> {
        self.learnt.targets.iter().map(|target| self.series_of(target)).collect()
    }

    /// The number of series.
    pub fn series(&self) -> usize {
        self.learnt.sources.series.len()
    }

    /// Whether a restored learner's parts fit each other.
    pub fn is_valid(&self) -> bool {
        let (Self { schedule, layout, rows, .. }, series) = (self, self.series());
        (series >= 2 && (1..=MAX_LAGS).contains(&layout.lags) && *rows < 1 << 62)
            && (schedule.is_valid(series) && layout.is_valid(schedule, series))
            && layout.sources() > 0
            && self.fits(&self.learnt)
    }

    /// Whether it could have learnt this.
    pub fn fits(&self, Knowledge { sources, targets, ledger, digest }: &Knowledge) -> bool {
        let (Self { schedule, layout, .. }, series) = (self, self.series());
        (sources.series.len() == series && sources.is_valid(schedule, layout))
            && digest.is_valid(series)
            && targets.iter().all(|target| target.evidence.is_valid(layout))
            && targets.iter().all(|target| target.intervals.validate().is_ok())
            && ledger.entries.len() == targets.len()
            && ledger.entries.iter().flatten().all(|entry| entry.lead.is_valid(layout))
    }
}

/// Whether each series is a source; the targets; and the number of pairs.
pub fn sides(settings: &Settings, series: usize) -> (Vec<bool>, Vec<usize>, usize) {
    let [is_source, is_target] = [&settings.sources, &settings.targets].map(|chosen| {
        let mut is_chosen = vec![chosen.is_none(); series];
        chosen.iter().flatten().for_each(|&own| is_chosen[own] = true);
        is_chosen
    });
    let targets: Vec<usize> = (0..series).filter(|&own| is_target[own]).collect();
    let sources = is_source.iter().filter(|&&is| is).count();
    let pairs = targets.iter().map(|&own| sources - usize::from(is_source[own])).sum();
    (is_source, targets, pairs)
}
