//! A scan: the stages in their order.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::align::lineup::line_up;
use super::align::panel::Panel;
use super::align::sparse;
use super::clean::columns::{clean, readings};
use super::clean::kind::Kind;
use super::clean::record::{MIN_STEPS, SeriesInfo};
use super::input::{Columns, Times};
use super::observations::{Observations, Ragged};
use super::result::part::Part;
use super::result::table::Table;
use super::result::{discoveries, links};
use super::settings::{MAX_LAGS, Measure, Settings};
use super::test::engine::{Engine, Question};
use super::test::link::{Detectable, LagTest, Link};
use super::test::pairs::Pairs;
use super::test::ticks::cross_correlation::{Shifted, cross_correlation};
use super::test::verdicts::Verdicts;
use super::test::{self, estimates};
use crate::error::{check_room, ensure};
use crate::information::Estimator;
use crate::saved::Saved;
use crate::{Result, Runner};

/// The most rows that a scan reads.
pub const MAX_ROWS: usize = 1_000_000_000;
/// The most series that a scan reads.
pub const MAX_SERIES: usize = 200_000;
/// The pairs that a links-only scan holds at once.
const PAIRS_AT_ONCE: usize = 3 << 20;
/// The memory that a scan keeps for each value, and that a thread takes for each row as it reads.
const VALUE_BYTES: usize = 20;
const ROW_BYTES: usize = 32;
/// Beside a table with more rows than this, the engine gives its memory back, and is made again if
/// it is needed.
const LARGE_TABLE: usize = 10_000_000;

/// Which rows a test keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keep {
    All,
    /// Those that could be links, whatever other parts or scans find.
    Candidates,
    /// Those that could be links, if these are all the tests.
    Links,
}

/// Series prepared for testing. It no longer needs the input.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scan {
    panel: Panel,
    /// Made from the panel on first use, and so never stored.
    #[serde(skip)]
    engine: Arc<Mutex<Option<Arc<dyn Engine>>>>,
    /// The same for the scan of ticks on their grid.
    #[serde(skip)]
    grid: OnceLock<Arc<Scan>>,
}

impl Scan {
    /// Reads every series, and lines them up.
    ///
    /// # Errors
    /// If the settings or times are invalid, the kind of the numbers is unclear, or there is no
    /// pair to test. A bad series is skipped, as [`Scan::info`] tells.
    pub fn new(
        values: &dyn Columns,
        times: &Times,
        settings: Settings,
        runner: &Runner,
    ) -> Result<Self> {
        let (rows, series) = values.shape()?;
        ensure!(series >= 2, "a scan needs at least 2 series, not {series}; give one per column");
        ensure!(
            rows / settings.horizon.max(1) > MIN_STEPS,
            "too few rows: a scan needs more than {MIN_STEPS} steps, not {}; give one row per step",
            rows / settings.horizon.max(1)
        );
        ensure!(rows <= MAX_ROWS, Limit, "a scan reads at most {MAX_ROWS} rows, not {rows}");
        ensure!(
            series <= MAX_SERIES,
            Limit,
            "a scan reads at most {MAX_SERIES} series, not {series}; give one row per step"
        );
        settings.check(series)?;
        if values.own_times(0).is_none() {
            times.check(rows, series)?;
        }
        let [sources, targets] = [&settings.sources, &settings.targets]
            .map(|list| list.as_ref().map_or(series, Vec::len));
        if !settings.links_only {
            Verdicts::check_size(sources * targets - sources.min(targets))?;
        }
        if !matches!(times, Times::Instants(_)) {
            let per_row =
                VALUE_BYTES * series / settings.horizon + ROW_BYTES * runner.threads().min(series);
            check_room::<u8>(rows.saturating_mul(per_row), "this scan")?;
        }

        let cleaned = clean(values, times, &settings, runner)?;
        let panel = match sparse::applies(&cleaned.1, &settings) {
            true => sparse::panel(cleaned, settings, runner)?,
            false if cleaned.0 == Kind::Measurements => {
                line_up(cleaned, &Times::Rows, rows, settings, runner)?
            }
            false => line_up(cleaned, times, rows, settings, runner)?,
        };
        for &given in &panel.settings.given {
            ensure!(
                panel.is_tested(given),
                "the given series in column {given} is constant or too short; leave it out of given"
            );
        }
        ensure!(
            Pairs::of(&panel).count() > 0,
            "sources and targets leave no pair of different series to test"
        );
        Ok(Self::of_panel(panel))
    }

    /// The same for ticks or intraday bars, where each series has its own times.
    pub(crate) fn of_ticks(
        series: &[Observations],
        settings: Settings,
        runner: &Runner,
    ) -> Result<Self> {
        let series = Ragged(series);
        let readings = readings(&series, &settings, runner)?;
        if readings.iter().any(|reading| reading.is_in_rows()) {
            let settings = Settings { readings: Some(readings), ..settings };
            return Self::new(&series.in_rows(runner)?, &Times::Rows, settings, runner);
        }
        Self::new(&series, &Times::Instants(Vec::new()), settings, runner)
    }

    fn of_panel(panel: Panel) -> Self {
        Self { panel, engine: Arc::default(), grid: OnceLock::new() }
    }

    /// This scan, with any ticks on their grid.
    fn in_steps(&self, runner: &Runner) -> Result<&Self> {
        if self.panel.is_sparse() && self.grid.get().is_none() {
            let grid = Self::of_panel(sparse::on_grid(&self.panel, runner)?);
            self.grid.get_or_init(|| Arc::new(grid));
        }
        Ok(self.grid.get().map_or(self, Arc::as_ref))
    }

    fn kept_engine(&self) -> MutexGuard<'_, Option<Arc<dyn Engine>>> {
        self.engine.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn engine(&self, runner: &Runner) -> Result<Arc<dyn Engine>> {
        if let Some(engine) = self.kept_engine().clone() {
            return Ok(engine);
        }
        let engine = test::engine(&self.panel, runner)?;
        Ok(self.kept_engine().get_or_insert(engine).clone())
    }

    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.panel.settings
    }

    /// The number of lags tested.
    pub fn lags(&self) -> usize {
        self.panel.lags
    }

    /// The kind of most series.
    pub fn kind(&self) -> Kind {
        self.panel.kind
    }

    /// For ticks and intraday bars, the length of a step.
    pub fn every(&self) -> Option<Duration> {
        self.panel.every.map(|every| Duration::from_micros(every as u64))
    }

    /// Whether ticks are tested at every scale of time, and not at the lags of a grid.
    pub fn is_of_ticks(&self) -> bool {
        self.panel.is_sparse()
    }

    /// What was made of each series.
    pub fn info(&self) -> &[SeriesInfo] {
        &self.panel.info
    }

    /// For each series, the first one that it shares a clock with, which may be itself.
    pub fn clock_groups(&self) -> Vec<usize> {
        self.panel.clock_groups()
    }

    /// The series that are tested as sources, ascending.
    pub fn sources(&self) -> Vec<usize> {
        Pairs::of(&self.panel).sources
    }

    /// The series that are tested as targets, ascending.
    pub fn targets(&self) -> Vec<usize> {
        Pairs::of(&self.panel).targets
    }

    /// Tests every pair.
    pub fn table(&self, runner: &Runner) -> Result<Table> {
        let keep = if self.settings().links_only { Keep::Links } else { Keep::All };
        self.finish([self.leads(&Pairs::of(&self.panel), keep, runner)?], runner)
    }

    /// Tests the pairs of the sources at these `places` in [`Scan::sources`]. Parts of a scan may
    /// run on different machines, and [`Scan::finish`] joins them.
    ///
    /// ```
    /// # use prequential::scan::{Scan, Settings, Times, simulate};
    /// # let (prices, runner) = (simulate(4, 2500, 0).prices, prequential::Runner::default());
    /// # let scan = Scan::new(&prices, &Times::Rows, Settings::default(), &runner)?;
    /// let table = scan.finish([scan.test(0..2, &runner)?, scan.test(2..4, &runner)?], &runner)?;
    /// assert_eq!(table.q, scan.table(&runner)?.q);
    /// assert!(!scan.links(&table, &runner)?.is_empty());
    /// # Ok::<(), prequential::Error>(())
    /// ```
    ///
    /// A part has no links of its own, so asking for them does not compile.
    ///
    /// ```compile_fail,E0308
    /// # use prequential::scan::{Scan, Settings, Times, simulate};
    /// # let (prices, runner) = (simulate(4, 2500, 0).prices, prequential::Runner::default());
    /// # let scan = Scan::new(&prices, &Times::Rows, Settings::default(), &runner)?;
    /// scan.links(&scan.test(0..4, &runner)?, &runner)?;
    /// # Ok::<(), prequential::Error>(())
    /// ```
    pub fn test(&self, places: Range<usize>, runner: &Runner) -> Result<Part> {
        let pairs = Pairs::of(&self.panel);
        let sources = pairs.sources.len();
        ensure!(
            places.start <= places.end && places.end <= sources,
            "{places:?} are not among the {sources} sources"
        );
        let keep = if self.settings().links_only { Keep::Candidates } else { Keep::All };
        self.leads(&pairs.part(places), keep, runner)
    }

    fn leads(&self, pairs: &Pairs, keep: Keep, runner: &Runner) -> Result<Part> {
        let mut part = self.ask(Question::Lead, pairs, keep, runner)?;
        if part.verdicts.p.len() > LARGE_TABLE {
            *self.kept_engine() = None;
        }
        if let Measure::Lagged(estimator) = self.settings().measure {
            let panel = &self.in_steps(runner)?.panel;
            let has_steps = |&(a, b): &(usize, usize)| panel.is_tested(a) && panel.is_tested(b);
            let tested = part.verdicts.p.iter().enumerate();
            let tested = tested.map(|(row, p)| (!p.is_nan()).then(|| part.index.pair(row)));
            let tested: Vec<_> = tested.map(|pair| pair.filter(has_steps)).collect();
            part.verdicts.bits = estimates::estimates(panel, &tested, estimator, runner)?;
        }
        Ok(part)
    }

    /// Unless it keeps all rows, it tests some sources at a time.
    fn ask(&self, question: Question, pairs: &Pairs, keep: Keep, runner: &Runner) -> Result<Part> {
        let (engine, sources, targets) =
            (self.engine(runner)?, pairs.sources.len(), pairs.targets.len());
        let at_once =
            if keep == Keep::All { sources } else { PAIRS_AT_ONCE / targets.max(1) }.max(1);
        runner.begin(sources * targets);
        // No q-value is under its p-value.
        let (mut kept, mut level) = (Part::default(), self.settings().fdr);
        let mut pruned_at = level;
        for first in (0..sources).step_by(at_once) {
            let end = sources.min(first + at_once);
            let pairs = pairs.part(first..end);
            let verdicts = engine.test(&self.panel, &pairs, question, runner)?;
            let part = Part::new(&self.panel, pairs, verdicts);
            kept.append(if keep == Keep::All { part } else { part.below(level) })?;
            if keep == Keep::Links && end < sources {
                // Even if every pair still to come were a link, the bar would be no higher.
                let to_come = (sources - end) * targets;
                let share = (kept.verdicts.p.len() + to_come) as f64
                    / (kept.index.flows.tests() + to_come) as f64;
                level = level.min(self.settings().fdr * share);
                if level < 0.9 * pruned_at {
                    (kept, pruned_at) = (kept.below(level), level);
                }
            }
        }
        Ok(kept)
    }

    /// Joins the parts of a scan, in the order of their sources, and controls false discoveries
    /// over the whole.
    pub fn finish(&self, parts: impl IntoIterator<Item = Part>, runner: &Runner) -> Result<Table> {
        Ok(Self::finish_together([(self, parts)], runner)?.swap_remove(0))
    }

    /// The same for several scans, such as the windows of one history, with false discoveries
    /// controlled over them all.
    pub fn finish_together<'a>(
        scans: impl IntoIterator<Item = (&'a Self, impl IntoIterator<Item = Part>)>,
        runner: &Runner,
    ) -> Result<Vec<Table>> {
        let (mut wholes, mut all_settings) = (Vec::new(), Vec::new());
        for (scan, parts) in scans {
            let mut whole = Part::default();
            parts.into_iter().try_for_each(|part| whole.append(part))?;
            ensure!(
                whole.index.pairs == Pairs::of(&scan.panel),
                "the parts must cover every source of their scan"
            );
            wholes.push((whole, &scan.settings().given[..]));
            all_settings.push(scan.settings());
        }
        let tables = discoveries::adjust(wholes, runner)?.into_iter().zip(all_settings);
        Ok(tables
            .map(
                |(table, settings)| {
                    if settings.links_only { table.significant(settings.fdr) } else { table }
                },
            )
            .collect())
    }

    /// The pairs of this scan's `table` with `q <= fdr`, smallest p first.
    pub fn links(&self, table: &Table, runner: &Runner) -> Result<Vec<Link>> {
        ensure!(
            table.index.flows.series() == self.info().len()
                && table.index.pairs == Pairs::of(&self.panel)
                && (self.is_of_ticks() || table.lag.iter().all(|&lag| lag <= MAX_LAGS as i16)),
            "the table must be this scan's"
        );
        links::links(&self.panel, &*self.engine(runner)?, table, runner)
    }

    /// The pairs on different clocks whose overlapping return windows depend on each other, with
    /// `q <= fdr` among all such pairs.
    ///
    /// The source's move is the first one that was not yet over when the target's window opened.
    /// It shares news with the target, but nobody could have traded on it.
    ///
    /// Where a clock is not proven, the leads that a wrong one could explain are here too, at lag 1.
    pub fn overlaps(&self, runner: &Runner) -> Result<Vec<Link>> {
        let questions = [
            (Question::Overlap, !self.panel.has_one_clock()),
            (Question::Doubt, self.panel.has_doubt()),
        ];
        let mut overlaps = Vec::new();
        for (question, _) in questions.into_iter().filter(|(_, arises)| *arises) {
            let candidates = self.ask(question, &Pairs::of(&self.panel), Keep::Links, runner)?;
            overlaps.extend(self.links(&self.finish([candidates], runner)?, runner)?);
        }
        overlaps.iter_mut().for_each(|overlap| overlap.is_overlap = true);
        overlaps.sort_by(|a, b| a.p.total_cmp(&b.p));
        Ok(overlaps)
    }

    /// How large a lead had to be for `table` to show it as its only link. `None` for
    /// symbols, measurements, ticks and Granger's test, and where there are too few steps for any.
    pub fn detectable(&self, table: &Table, runner: &Runner) -> Result<Option<Detectable>> {
        let level = self.settings().fdr / table.all_tests.max(1) as f64;
        Ok(self.engine(runner)?.detectable(&self.panel, &Pairs::of(&self.panel), level))
    }

    fn check_pair(&self, source: usize, target: usize) -> Result<()> {
        ensure!(
            source.max(target) < self.info().len(),
            "there are only {} series",
            self.info().len()
        );
        ensure!(source != target, "the source and the target must differ");
        Ok(())
    }

    /// Tests one pair at each lag from 1 to `lags` alone.
    pub fn profile(&self, source: usize, target: usize, lags: usize) -> Result<Vec<LagTest>> {
        self.watched_profile((source, target), lags, &Runner::default())
    }

    pub(crate) fn watched_profile(
        &self,
        pair: (usize, usize),
        lags: usize,
        runner: &Runner,
    ) -> Result<Vec<LagTest>> {
        self.check_pair(pair.0, pair.1)?;
        ensure!(lags <= MAX_LAGS, Limit, "lags must be at most {MAX_LAGS}, not {lags}");
        let scan = self.in_steps(runner)?;
        scan.engine(runner)?.profile(&scan.panel, pair, lags, runner)
    }

    /// The correlation of two series of ticks or intraday bars, at 101 shifts of the source from
    /// `span` earlier to `span` later. It is NaN if either series is skipped.
    pub fn cross_correlation(
        &self,
        source: usize,
        target: usize,
        span: Duration,
        runner: &Runner,
    ) -> Result<Vec<Shifted>> {
        self.check_pair(source, target)?;
        cross_correlation(&self.panel, (source, target), span, runner)
    }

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
        estimates::running(&self.in_steps(runner)?.panel, (source, target), estimator, runner)
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan")
            .field("settings", self.settings())
            .field("info", &self.info())
            .finish_non_exhaustive()
    }
}

impl Saved for Scan {
    const NAME: &'static str = "prepared scan";
    const VERSION: u32 = 2;

    fn validate(&self) -> Result<()> {
        self.panel.validate()
    }
}
