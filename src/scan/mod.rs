//! Who leads whom, over all pairs.
//!
//! A link says that what the source had already done when the target's return window opened helps
//! to predict the target's move, beyond the target's own past.
//!
//! ```
//! use prequential::Runner;
//! use prequential::scan::{Scan, Settings, Times, simulate};
//!
//! let market = simulate(8, 2500, 0);
//! let runner = Runner::default();
//! let scan = Scan::new(&market.prices, &Times::Rows, Settings::default(), &runner)?;
//! let table = scan.table(&runner)?;
//! let strongest = &scan.links(&table, &runner)?[0];
//! assert!(market.links.iter().any(|l| (l.source, l.target) == (strongest.source, strongest.target)));
//! # Ok::<(), prequential::Error>(())
//! ```

mod clocks;
mod cmh;
mod discrete;
mod estimates;
mod holidays;
mod kind;
mod lanes;
mod links;
mod memory;
mod moves;
mod pairs;
mod panel;
mod planes;
mod prepare;
mod ranks;
mod schedule;
mod serial;
mod series;
mod settings;
mod simulate;
mod size;
mod strata;
mod table;
mod tester;
mod ticks;
mod timeline;

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use cmh::Shape;
pub use kind::{Kind, detect_kind};
pub use links::Link;
pub use moves::Reading;
pub use panel::{Clock, Columns, Times};
pub use prepare::{SeriesInfo, Skipped};
pub use series::MIN_STEPS;
pub use settings::{Channel, MAX_GIVEN, MAX_LAGS, Measure, Settings};
pub use simulate::{Market, Planted, simulate};
pub use size::MIN_MARKET;
pub use table::{MAX_PAIRS, Table};

use crate::causality::{GrangerTarget, LeadTarget};
use crate::error::ensure;
use crate::saved::Saved;
use crate::{Result, Runner};
use schedule::{Alignment, Schedule};
use series::Series;
use tester::Tester;

/// The most rows that a scan reads.
pub const MAX_ROWS: usize = 1_000_000_000;
/// The most series that a scan reads.
pub const MAX_SERIES: usize = 200_000;
/// The pairs that a links-only scan holds at once.
const PAIRS_AT_ONCE: usize = 1 << 24;

/// Series prepared for testing. It holds two bytes per value, and no longer needs the input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scan {
    settings: Settings,
    kind: Kind,
    lags: usize,
    /// The grid for ticks, in microseconds.
    every: Option<i64>,
    info: Vec<SeriesInfo>,
    series: Vec<Series>,
    schedules: Vec<Schedule>,
    /// Set if it is plain that every pair shares a clock.
    one_clock: bool,
}

/// The test of one pair at one lag.
#[derive(Clone, Debug, PartialEq)]
pub struct LagTest {
    /// The lag.
    pub lag: usize,
    /// The information at this lag, in bits per step.
    pub bits: f64,
    /// The p-value of this lag alone.
    pub p: f64,
    /// As in [`Link::effect`].
    pub effect: f64,
    /// The steps used.
    pub n: u32,
}

impl Scan {
    /// Reads and ranks every series.
    ///
    /// # Errors
    /// If the settings or times are invalid, the kind of the numbers is unclear, or fewer than two
    /// series can be tested. Any other bad series is skipped, as [`Scan::info`] tells.
    pub fn new(
        values: &dyn Columns,
        times: &Times,
        settings: Settings,
        runner: &Runner,
    ) -> Result<Self> {
        let (rows, series) = values.shape()?;
        ensure!(series >= 2, "a scan needs at least 2 series, not {series}; give one per column");
        ensure!(
            rows > MIN_STEPS,
            "too few rows: a scan needs more than {MIN_STEPS}, not {rows}; give one row per step"
        );
        ensure!(rows <= MAX_ROWS, Limit, "a scan reads at most {MAX_ROWS} rows, not {rows}");
        ensure!(
            series <= MAX_SERIES,
            Limit,
            "a scan reads at most {MAX_SERIES} series, not {series}; give one row per step"
        );
        settings.check(series)?;
        times.check(rows, series)?;
        if !settings.links_only {
            Table::check_size(series, series)?;
        }
        let mut scan = prepare::prepare(values, times, settings, runner)?;
        for &given in &scan.settings.given {
            ensure!(
                scan.info[given].skipped.is_none(),
                "the given series in column {given} is constant or too short; leave it out of given"
            );
        }
        scan.compare_clocks();
        Ok(scan)
    }

    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of lags tested.
    pub fn lags(&self) -> usize {
        self.lags
    }

    /// The kind of most series.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// For ticks and intraday bars, the grid.
    pub fn every(&self) -> Option<Duration> {
        self.every.map(|every| Duration::from_micros(every as u64))
    }

    /// What was made of each series.
    pub fn info(&self) -> &[SeriesInfo] {
        &self.info
    }

    /// Tests every pair.
    pub fn table(&self, runner: &Runner) -> Result<Table> {
        self.finish([self.test(0..self.info.len(), runner)?], runner)
    }

    /// Tests every source against some `targets`. Parts of a scan may run on different machines,
    /// and [`Scan::finish`] joins them.
    pub fn test(&self, targets: Range<usize>, runner: &Runner) -> Result<Table> {
        let series = self.info.len();
        ensure!(targets.end <= series, "targets {targets:?} are not among the {series} series");
        let (lags, Settings { links_only, measure, .. }) = (self.lags, &self.settings);
        runner.begin(targets.len() * lags * self.alignments().len());
        let test = |targets| match (self.kind, measure) {
            (Kind::Symbols, _) => self.test_serially::<LeadTarget>(targets, runner),
            (_, Measure::Granger) => self.test_serially::<GrangerTarget>(targets, runner),
            _ => self.test_pairs(targets, 1..=lags, self.alignments(), runner),
        };
        let mut table = if *links_only { self.candidates(targets, test)? } else { test(targets)? };
        if let Measure::Lagged(estimator) = measure {
            self.estimate(&mut table, *estimator, runner)?;
        }
        Ok(table)
    }

    /// Tests some targets at a time, and keeps the rows that could be links.
    fn candidates(
        &self,
        targets: Range<usize>,
        test: impl Fn(Range<usize>) -> Result<Table>,
    ) -> Result<Table> {
        let (mut kept, at_once) = (Table::default(), PAIRS_AT_ONCE / self.info.len());
        for first in targets.clone().step_by(at_once) {
            let part = test(first..targets.end.min(first + at_once))?;
            // No q-value is under its p-value.
            kept.append(part.filter(|row| part.p[row] <= self.settings.fdr))?;
        }
        Ok(kept)
    }

    /// Joins the parts of a scan, in the order of their targets, and controls false discoveries
    /// over the whole.
    pub fn finish(&self, parts: impl IntoIterator<Item = Table>, runner: &Runner) -> Result<Table> {
        let mut table = Table::default();
        parts.into_iter().try_for_each(|part| table.append(part))?;
        table.check_covers(self.info.len())?;
        table.adjust(&self.settings.given, runner)?;
        Ok(if self.settings.links_only { table.significant(self.settings.fdr) } else { table })
    }

    /// The pairs of this scan's `table` with `q <= fdr`, smallest p first.
    pub fn links(&self, table: &Table, runner: &Runner) -> Result<Vec<Link>> {
        table.check_covers(self.info.len())?;
        links::links(table, self.settings.fdr, runner, |tester, links| {
            if self.kind == Kind::Symbols {
                return self.examine_serially::<LeadTarget>(links, runner);
            }
            let weakest = self.examine(tester, links, runner)?;
            if self.settings.measure != Measure::Granger || links[0].lag == 0 {
                return Ok(weakest);
            }
            links
                .iter_mut()
                .for_each(|link| (link.shape, link.explained_by) = (Shape::Trend, None));
            self.examine_serially::<GrangerTarget>(links, runner)
        })
    }

    /// The pairs on different clocks whose overlapping return windows depend on each other, with
    /// `q <= fdr` among all such pairs.
    ///
    /// The source's move is the first one that was not yet over when the target's window opened.
    /// It shares news with the target, but nobody could have traded on it.
    pub fn overlaps(&self, runner: &Runner) -> Result<Vec<Link>> {
        if self.one_clock {
            return Ok(Vec::new());
        }
        runner.begin(self.info.len());
        let test = |targets| self.test_pairs(targets, 0..=0, &[Alignment::Apart], runner);
        let mut table = self.candidates(0..self.info.len(), test)?;
        table.adjust(&self.settings.given, runner)?;
        self.links(&table, runner)
    }

    fn check_pair(&self, source: usize, target: usize) -> Result<()> {
        ensure!(source.max(target) < self.info.len(), "there are only {} series", self.info.len());
        ensure!(source != target, "the source and the target must differ");
        Ok(())
    }

    /// Tests one pair at each lag from 1 to `lags` alone.
    pub fn profile(&self, source: usize, target: usize, lags: usize) -> Result<Vec<LagTest>> {
        self.watched_profile((source, target), lags, &Runner::default())
    }

    pub(crate) fn watched_profile(
        &self,
        (source, target): (usize, usize),
        lags: usize,
        runner: &Runner,
    ) -> Result<Vec<LagTest>> {
        self.check_pair(source, target)?;
        ensure!(lags <= MAX_LAGS, Limit, "lags must be at most {MAX_LAGS}, not {lags}");
        ensure!(self.kind != Kind::Symbols, "a lag profile needs moves; for symbols use lead_test");
        let tester = &mut Tester::default();
        let drivers = self.drivers(target, tester);
        let test = |lag| {
            let given = pairs::conditions(&drivers, Some(source), lag);
            self.test_one(tester, (source, target, lag), &given);
            let verdicts = tester.verdict(0).0;
            let n = verdicts.steps.0[0] as u32;
            let if_tested = |value: f64| if n as usize >= MIN_STEPS { value } else { f64::NAN };
            let (bits, p) = (verdicts.bits.0[0].min(1.0).into(), verdicts.bound(0).min(1.0));
            LagTest {
                lag,
                bits: if_tested(bits),
                p: if_tested(p),
                effect: if_tested(tester.effect(0)),
                n,
            }
        };
        (1..=lags).map(test).map(|test| runner.advance(0).map(|()| test)).collect()
    }
}

impl Saved for Scan {
    const NAME: &'static str = "prepared scan";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        self.settings.check(self.info.len())?;
        ensure!(self.info.len() >= 2 && self.series.len() == self.info.len(), "too few series");
        ensure!((1..=MAX_LAGS).contains(&self.lags), "wrong lags");
        ensure!(self.schedules.iter().all(Schedule::is_valid), "a schedule is out of order");
        let fits = |series: &Series| {
            self.schedules.get(series.schedule).is_some_and(|schedule| {
                let timings = self.alignments().iter().map(|&each| schedule.timing(each));
                timings.map(|timing| timing.opens.len()).all(|steps| series.is_valid(steps))
            })
        };
        ensure!(self.series.iter().all(fits), "a series does not fit its schedule");
        Ok(())
    }
}
