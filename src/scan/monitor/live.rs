//! The monitor: its stages in their order.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::digest::{Digest, Revision};
use super::evidence::{RunningEvidence, SharedInputs, Work};
use super::forecaster::Forecaster;
use super::layout::{LANES, Places};
use super::ledger::{Contender, Ledger, LedgerEvent};
use super::open_row::OpenRow;
use super::readings::settle;
use super::reports::{Forecast, LinkChange, LiveLink, Update};
use super::schedule::Schedule;
use super::sources::{Bar, PlacedRow, Sources};
use super::target::{LiveTarget, Passage};
use super::youth::{Restart, Youth, stamps};
use crate::conformal::{Adaptive, Significance};
use crate::error::{check_room, ensure};
use crate::saved::Saved;
use crate::scan::clean::reading::Reading;
use crate::scan::input::{Columns, Times, map_columns};
use crate::scan::settings::{Channel, MAX_LAGS, Measure, Settings};
use crate::scan::stamp::{Stamp, Stamping};
use crate::simd::Backend;
use crate::{Error, Result, Runner};

/// The most pairs, times lags, that a monitor follows. They take about 4 GB.
pub const MAX_WATCHED: usize = 75_000_000;
/// Rows go to the targets in blocks of about so many features, so that each target's sums stay in
/// the cache for many rows.
const BLOCK_FEATURES: usize = 1 << 17;
/// A block with fewer pairs times rows is not worth a second thread.
const THREAD_WORK: usize = 20_000;

/// The share of moves that a forecast's interval misses.
const MISSED: f64 = 0.1;

/// Takes bars as they come, keeps evidence on every pair, and forecasts each target.
///
/// Everything that it says rests on earlier rows alone, and is the same however the rows are cut
/// into updates. A [`Watch`](crate::scan::Watch) is the same for named series.
///
/// ```
/// use prequential::Runner;
/// use prequential::scan::{Monitor, Settings, Times, simulate};
///
/// let (prices, runner) = (simulate(8, 2500, 0).prices, Runner::default());
/// let (history, today): (Vec<_>, Vec<_>) = prices.iter().map(|own| own.split_at(2499)).unzip();
/// let mut monitor = Monitor::new(&history, &Times::Rows, Settings::default(), &runner)?;
/// monitor.update(&today, &Times::Rows, &runner)?;
///
/// let link = &monitor.links()[0];
/// assert!(monitor.forecast()[link.target].sources.contains(&link.source));
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Serialize, Deserialize)]
pub struct Monitor {
    /// Any text that the caller wants saved with it, such as the names of its series.
    pub note: String,
    rows: u64,
    schedule: Schedule,
    layout: Places,
    sources: Sources,
    targets: Vec<LiveTarget>,
    ledger: Ledger,
    digest: Digest,
    youth: Option<Youth>,
    open_row: Option<OpenRow>,
    #[serde(skip)]
    backend: Backend,
}

/// Is told a target's place among the targets, and what became of it on the next rows.
pub(super) type Recorder<'a> = &'a mut dyn FnMut(usize, &[Passage]);

/// Columns, with the times and the stamps of their rows.
type StampedRows<'a> = (&'a [Vec<f64>], &'a Times, &'a [i64]);

impl Monitor {
    /// Reads `history`, on which it also settles what the numbers are and which clocks they keep.
    /// Until it has 1,024 rows, it settles them again at each update.
    ///
    /// # Errors
    /// If the settings or times are invalid, the kind of the numbers is unclear, or the settings ask
    /// for more than `lags`, `fdr`, `kind`, `sources` and `targets`.
    pub fn new(
        history: &dyn Columns,
        times: &Times,
        settings: Settings,
        runner: &Runner,
    ) -> Result<Self> {
        let (mut monitor, columns) = Self::unread(history, times, settings, runner)?;
        monitor.read(&columns, times, runner, &mut |_, _| ())?;
        Ok(monitor)
    }

    /// A monitor that is ready for `history`, and a copy of that.
    pub(super) fn unread(
        history: &dyn Columns,
        times: &Times,
        settings: Settings,
        runner: &Runner,
    ) -> Result<(Self, Vec<Vec<f64>>)> {
        let series = history.shape()?.1;
        ensure!(
            series >= 2,
            "a monitor needs at least 2 series, not {series}; give one per column"
        );
        settings.check(series)?;
        let Settings { given, signals, horizon, every, channel, measure, .. } = &settings;
        ensure!(
            (given.is_empty() && signals.is_empty() && *horizon == 1 && every.is_none())
                && (*channel, *measure) == (Channel::Direction, Measure::Counts),
            "a monitor forecasts which way each row goes, so it takes no given, signals, horizon, \
             every, channel or estimator"
        );
        let (is_source, targets, pairs) = sides(&settings, series);
        let (sources, lags) = (is_source.iter().filter(|&&is| is).count(), settings.depth());
        ensure!(pairs > 0, "sources and targets leave no pair of different series to test");
        ensure!(
            pairs.saturating_mul(lags) <= MAX_WATCHED,
            Limit,
            "a monitor follows at most {MAX_WATCHED} pairs times lags, not {pairs} times {lags}; \
             choose sources or targets"
        );
        let trials = targets.len() * sources.next_multiple_of(LANES) * (2 * lags + 3);
        check_room::<u8>(trials.saturating_mul(RunningEvidence::TRIAL_BYTES), "this monitor")?;

        let columns = copy(history, times, runner)?;
        let (readings, schedule) = settled(&columns, times, &settings, runner)?;
        let monitor = Self::empty(&readings, schedule, &settings)?;
        let youth = Youth::new((&columns, times), &settings, readings);
        Ok((Self { youth, ..monitor }, columns))
    }

    /// One that has read nothing, for checked `settings`.
    fn empty(readings: &[Reading], schedule: Schedule, settings: &Settings) -> Result<Self> {
        let (series, &Settings { fdr, backend, .. }) = (readings.len(), settings);
        let (is_source, targets, pairs) = sides(settings, series);
        let layout = Places::new(&schedule, &is_source, settings.depth());
        let intervals = Adaptive::new(Significance::new(MISSED)?)?;
        let target = |&series: &usize| LiveTarget {
            evidence: RunningEvidence::new(layout.place_of[series], &layout),
            forecaster: Forecaster::default(),
            intervals: intervals.clone(),
        };
        Ok(Self {
            note: String::new(),
            rows: 0,
            sources: Sources::new(readings, &schedule, &layout),
            ledger: Ledger { fdr, pairs, entries: vec![Vec::new(); targets.len()] },
            targets: targets.iter().map(target).collect(),
            digest: Digest::new(series),
            schedule,
            layout,
            youth: None,
            open_row: None,
            backend,
        })
    }

    /// Reads more rows of the same series. Rows with times that are not new are only compared with
    /// those that were read, but the last date may still be completed. If `runner` stops it, it has read whole rows, as [`Monitor::rows`] tells.
    ///
    /// # Errors
    /// If the series or the kind of times differ from the history's. Nothing is read then.
    pub fn update(&mut self, rows: &dyn Columns, times: &Times, runner: &Runner) -> Result<Update> {
        self.take(rows, times, self.rows, runner)
    }

    /// The same for a history that has grown, so that even rows with no times start at its first.
    pub fn catch_up(
        &mut self,
        history: &dyn Columns,
        times: &Times,
        runner: &Runner,
    ) -> Result<Update> {
        self.take(history, times, 0, runner)
    }

    fn take(
        &mut self,
        rows: &dyn Columns,
        times: &Times,
        first: u64,
        runner: &Runner,
    ) -> Result<Update> {
        let (own, given) = (self.sources.series.len(), rows.shape()?.1);
        ensure!(own == given, "the monitor has {own} series, and these rows have {given}");
        let mut columns = copy(rows, times, runner)?;
        self.schedule.check(times)?;
        let stamps = stamps(times, first, columns[0].len());
        let before = (self.youth.is_some() || self.open_row.is_some()).then(|| self.links());
        let is_reopened = self.reopen(&mut columns, &stamps);
        let old = self.digest.span().map_or(0, |span| stamps.partition_point(|&at| at <= span[1]));
        let rows = (&columns[..], times, &stamps[..]);
        if old < stamps.len() {
            self.settle_again(rows, old, runner)?;
        }
        let revisions = if old > 0 { self.revise(&columns, &stamps, old) } else { Vec::new() };

        // Rows that are read again report only what they changed in the end.
        let next = old + usize::from(is_reopened);
        self.learn(rows, old..next, &runner.part(), &mut |_, _| ())?;
        let mut changes = before.map_or(Vec::new(), |before| self.changes_since(before));
        changes.extend(self.learn(rows, next..stamps.len(), runner, &mut |_, _| ())?);
        Ok(Update { rows: stamps.len() - old, changes, revisions })
    }

    /// Forgets the last row, if `columns` bring values that it lacked. They then hold all of it.
    fn reopen(&mut self, columns: &mut [Vec<f64>], stamps: &[i64]) -> bool {
        let last = self.digest.span().and_then(|span| stamps.binary_search(&span[1]).ok());
        let is_completed = |open: &mut OpenRow| last.is_some_and(|row| open.complete(columns, row));
        let Some(open) = self.open_row.take_if(is_completed) else { return false };
        (self.sources, self.targets) = (open.sources, open.targets);
        (self.ledger, self.digest, self.rows) = (open.ledger, open.digest, self.rows - 1);
        true
    }

    /// While it is young, settles kinds and clocks on its rows and on these from the row `first` on.
    fn settle_again(&mut self, rows: StampedRows, first: usize, runner: &Runner) -> Result<()> {
        let joined =
            self.youth.as_ref().and_then(|own| own.joined(self.rows as usize, rows, first));
        let Some(mut youth) = joined else {
            self.youth = None;
            return Ok(());
        };
        let (times, runner) = (youth.times(self.schedule.axis), &runner.part());
        let settings = youth.stating(Settings {
            lags: Some(self.layout.lags),
            fdr: self.ledger.fdr,
            sources: Some(self.layout.series_at[..self.layout.sources()].to_vec()),
            targets: Some(self.targets()),
            backend: self.backend,
            ..Settings::default()
        });
        let checked = times.check(youth.stamps.len(), youth.columns.len());
        match checked.and_then(|()| settled(&youth.columns, &times, &settings, runner)) {
            Ok((readings, schedule)) if readings != youth.readings || schedule != self.schedule => {
                let fresh = Self::empty(&readings, schedule, &settings)?;
                *self = self.replayed(fresh, (&youth, &times), runner)?;
                youth.readings = readings;
            }
            // Rows that leave it unclear change nothing.
            Ok(_) | Err(Error::Input(_)) => {}
            Err(error) => return Err(error),
        }
        self.youth = (!youth.is_over()).then_some(youth);
        Ok(())
    }

    /// A `fresh` monitor, once it has read what this one did.
    fn replayed(
        &self,
        mut fresh: Self,
        (youth, times): (&Youth, &Times),
        runner: &Runner,
    ) -> Result<Self> {
        let rows = (&youth.columns[..], times, &youth.stamps[..]);
        for restart in &youth.restarts {
            fresh.learn(rows, fresh.rows as usize..restart.rows, runner, &mut |_, _| ())?;
            fresh.sources.series[restart.series].track.revise([restart.from].into_iter());
        }
        fresh.learn(rows, fresh.rows as usize..self.rows as usize, runner, &mut |_, _| ())?;
        Ok(Self { note: self.note.clone(), digest: self.digest.clone(), ..fresh })
    }

    /// How the links differ from those `before`, as changes on the last row.
    fn changes_since(&self, before: Vec<LiveLink>) -> Vec<LinkChange> {
        let (now, Some((_, at))) = (self.links(), self.span()) else { return Vec::new() };
        let pair = |link: &LiveLink| (link.source, link.target);
        let [old, new] = [&before, &now].map(|own| own.iter().map(pair).collect::<HashSet<_>>());
        let faded = before.into_iter().filter(|link| !new.contains(&pair(link)));
        let born = now.into_iter().filter(|link| !old.contains(&pair(link)));
        let change = |is_born| move |link| LinkChange { at, is_born, link };
        faded.map(change(false)).chain(born.map(change(true))).collect()
    }

    /// Reads the history that it was made for.
    pub(super) fn read(
        &mut self,
        columns: &[Vec<f64>],
        times: &Times,
        runner: &Runner,
        record: Recorder,
    ) -> Result<Vec<LinkChange>> {
        let stamps = stamps(times, 0, columns[0].len());
        self.learn((columns, times, &stamps), 0..stamps.len(), runner, record)
    }

    /// Reads the `new` ones of these rows.
    fn learn(
        &mut self,
        (columns, times, stamps): StampedRows,
        new: Range<usize>,
        runner: &Runner,
        record: Recorder,
    ) -> Result<Vec<LinkChange>> {
        let mut changes = Vec::new();
        let features = self.layout.trials() * LANES * self.layout.blocks().0;
        let at_once = (BLOCK_FEATURES / features).clamp(1, 256);
        // The last date may be left open, so it is a block of its own.
        let is_dated = self.schedule.axis == Stamping::Dates;
        let last = new.end.min(stamps.len().saturating_sub(usize::from(is_dated))).max(new.start);
        let blocks =
            (new.start..last).step_by(at_once).map(|first| first..last.min(first + at_once));
        runner.begin(new.len());
        for rows in blocks.chain((last < new.end).then_some(last..new.end)) {
            let first = rows.start;
            self.open_row = None;
            if first == last {
                self.leave_open(columns.iter().map(|column| column[last]).collect(), stamps[last]);
            }
            let bars = rows.clone().map(|index| {
                self.digest.add(stamps[index], columns.iter().map(|column| column[index]));
                let row = PlacedRow { times, index, stamp: stamps[index], columns };
                self.backend.run(
                    #[inline(always)]
                    || self.sources.read(&row, &self.schedule, &self.layout),
                )
            });
            let bars: Vec<Bar> = bars.collect();
            let passages = self.pass(&bars, runner)?;
            passages.iter().enumerate().for_each(|(target, own)| record(target, own));
            for row in rows.clone() {
                let mut events = Vec::new();
                for (target, passages) in passages.iter().enumerate() {
                    if let Some(shortlist) = &passages[row - first].shortlist {
                        self.ledger.replace(target, shortlist, &mut |event| events.push(event));
                    }
                }
                self.ledger.review(stamps[row], &mut |event| events.push(event));
                let change = |LedgerEvent { target, entry, is_born }| {
                    let at = self.schedule.axis.stamp(stamps[row]);
                    Some(LinkChange { at, is_born, link: self.link(target, &entry)? })
                };
                changes.extend(events.into_iter().filter_map(change));
            }
            self.rows += rows.len() as u64;
            runner.advance(rows.len())?;
        }
        Ok(changes)
    }

    /// Keeps what it knows now, if a `day` with these `values` may have to be read again.
    fn leave_open(&mut self, values: Vec<f64>, day: i64) {
        let size = || RunningEvidence::TRIAL_BYTES * self.ledger.pairs * (2 * self.layout.lags + 3);
        let is_kept = OpenRow::is_needed(&values, day, &self.digest)
            && check_room::<u8>(size(), "an open row").is_ok();
        self.open_row = is_kept.then(|| OpenRow {
            values,
            sources: self.sources.clone(),
            targets: self.targets.clone(),
            ledger: self.ledger.clone(),
            digest: self.digest.clone(),
        });
    }

    /// Takes every target through `bars`. Nothing stops it, or some targets would be ahead.
    fn pass(&mut self, bars: &[Bar], runner: &Runner) -> Result<Vec<Vec<Passage>>> {
        let threads =
            if bars.len() * self.ledger.pairs < THREAD_WORK { 1 } else { runner.threads() };
        let (context, fdr) =
            (SharedInputs { schedule: &self.schedule, layout: &self.layout }, self.ledger.fdr);
        // Every other bar goes backwards, and so starts on the sums that are still in the cache.
        let (mut targets, is_backwards) = (Vec::from_iter(&mut self.targets), self.rows % 2 == 1);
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

    fn revise(&mut self, columns: &[Vec<f64>], stamps: &[i64], old: usize) -> Vec<Revision> {
        let each = columns.iter().zip(&mut self.sources.series).enumerate();
        let revisions = each.filter_map(|(series, (column, source))| {
            let revised = self.digest.revise(series, stamps, column)?;
            let [from, to] = revised.map(|stamp| self.schedule.axis.stamp(stamp));
            let values = column[..old].iter().copied().zip(stamps[..old].iter().copied());
            if let (Some(from), Some(youth)) = (source.track.revise(values), &mut self.youth) {
                let rows = self.rows as usize;
                youth.restarts.retain(|own| (own.rows, own.series) != (rows, series));
                youth.restarts.push(Restart { rows, series, from });
            }
            // Going back to before the last row would undo the revision.
            self.open_row = None;
            Some(Revision { series, from, to })
        });
        revisions.collect()
    }

    fn series_of(&self, target: &LiveTarget) -> usize {
        self.layout.series_at[target.evidence.place]
    }

    fn link(&self, target: usize, &Contender { lead, since }: &Contender) -> Option<LiveLink> {
        let trial = self.layout.trial(lead.trial);
        Some(LiveLink {
            since: self.schedule.axis.stamp(since?),
            source: self.layout.series_at[lead.place],
            target: self.series_of(&self.targets[target]),
            lag: trial.lag,
            evidence: libm::exp(lead.evidence.into()).min(1e300),
            through: lead.through,
            shape: trial.feature.shape(),
            strength: lead.slope().into(),
        })
    }

    /// The links that hold now, surest first.
    pub fn links(&self) -> Vec<LiveLink> {
        let each = self.ledger.entries.iter().enumerate();
        let mut all: Vec<_> =
            each.flat_map(|(i, own)| own.iter().map(move |own| (i, own))).collect();
        all.sort_by(|a, b| b.1.lead.evidence.total_cmp(&a.1.lead.evidence));
        all.into_iter().filter_map(|(target, entry)| self.link(target, entry)).collect()
    }

    /// What it expects of each target's next step, in the order of the series.
    pub fn forecast(&self) -> Vec<Forecast> {
        let forecast = |(target, entries): (&LiveTarget, &Vec<Contender>)| {
            let likely = entries.iter().filter(|own| own.since.is_some() || own.lead.weight > 0.5);
            let mut leads: Vec<_> = likely.map(|entry| entry.lead).collect();
            leads.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
            let outlook = target.forecaster.outlook;
            let interval = target.intervals.interval(outlook.expected);
            Forecast {
                low: interval.lower,
                high: interval.upper,
                target: self.series_of(target),
                p_up: outlook.p_up.into(),
                p_up_alone: outlook.p_up_alone.into(),
                expected: outlook.expected,
                sources: leads.iter().map(|lead| self.layout.series_at[lead.place]).collect(),
            }
        };
        self.targets.iter().zip(&self.ledger.entries).map(forecast).collect()
    }

    /// The rows that it has read.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The times of the first and the last of them.
    pub fn span(&self) -> Option<(Stamp, Stamp)> {
        self.digest.span().map(|span| self.stamps(span))
    }

    /// The same for each series' first and last value.
    pub fn spans(&self) -> Vec<Option<(Stamp, Stamp)>> {
        self.digest.spans.iter().map(|span| span.map(|span| self.stamps(span))).collect()
    }

    fn stamps(&self, span: [i64; 2]) -> (Stamp, Stamp) {
        span.map(|stamp| self.schedule.axis.stamp(stamp)).into()
    }

    /// The series that it forecasts, ascending.
    pub fn targets(&self) -> Vec<usize> {
        self.targets.iter().map(|target| self.series_of(target)).collect()
    }

    /// How each series' numbers are read.
    pub fn readings(&self) -> Vec<Reading> {
        self.sources.series.iter().map(|source| source.track.reading).collect()
    }

    /// The series that are left out, as they look interpolated and so hold later news.
    pub fn interpolated(&self) -> Vec<usize> {
        let series = &self.sources.series;
        (0..series.len()).filter(|&own| series[own].track.is_interpolated()).collect()
    }

    /// The series with no proven closing time. A lead that a later close could explain is not used.
    pub fn clocks_in_doubt(&self) -> Vec<usize> {
        let group = |series: usize| self.layout.group_at[self.layout.place_of[series]];
        let in_doubt = |&own: &usize| self.schedule.sight(group(own), group(own)).doubts_hour;
        (0..self.sources.series.len()).filter(in_doubt).collect()
    }
}

/// Whether each series is a source; the targets; and the number of pairs.
fn sides(settings: &Settings, series: usize) -> (Vec<bool>, Vec<usize>, usize) {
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

/// What the numbers are, and when the series step.
fn settled(
    columns: &Vec<Vec<f64>>,
    times: &Times,
    settings: &Settings,
    runner: &Runner,
) -> Result<(Vec<Reading>, Schedule)> {
    let readings = settle(columns, settings, runner)?;
    let settings = Settings { readings: Some(readings.clone()), ..settings.clone() };
    Ok((readings, Schedule::new(columns, times, settings, runner)?))
}

fn copy(values: &dyn Columns, times: &Times, runner: &Runner) -> Result<Vec<Vec<f64>>> {
    let (rows, series) = values.shape()?;
    times.check(rows, series)?;
    check_room::<f64>(rows.saturating_mul(series), "a copy of these rows")?;
    // One bar is too little to share between threads.
    let copy = |runner: &Runner| map_columns(values, runner, |(), _, column| Ok(column.to_vec()));
    if rows * series < THREAD_WORK { copy(&runner.part()) } else { copy(runner) }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("Monitor");
        f.field("rows", &self.rows).field("links", &self.links()).finish_non_exhaustive()
    }
}

impl Saved for Monitor {
    const NAME: &'static str = "monitor";
    const VERSION: u32 = 2;

    fn upgraded(version: u32, body: &[u8]) -> Option<Vec<u8>> {
        // Format 1 ended before `youth` and `open_row`, and a zero is `None`.
        (version == 1).then(|| [body, &[0, 0]].concat())
    }

    fn validate(&self) -> Result<()> {
        let (Self { schedule, layout, rows, .. }, series) = (self, self.sources.series.len());
        let fit = |sources: &Sources, targets: &[LiveTarget], ledger: &Ledger, digest: &Digest| {
            (sources.series.len() == series && sources.is_valid(schedule, layout))
                && digest.is_valid(series)
                && targets.iter().all(|target| target.evidence.is_valid(layout))
                && targets.iter().all(|target| target.intervals.validate().is_ok())
                && ledger.entries.len() == targets.len()
                && ledger.entries.iter().flatten().all(|entry| entry.lead.is_valid(layout))
        };
        let is_last_row = |open: &OpenRow| {
            (*rows > 0 && open.values.len() == series)
                && fit(&open.sources, &open.targets, &open.ledger, &open.digest)
                && self
                    .youth
                    .iter()
                    .flat_map(|own| &own.restarts)
                    .all(|own| (own.rows as u64) < *rows)
        };
        ensure!(
            (series >= 2 && (1..=MAX_LAGS).contains(&layout.lags) && *rows < 1 << 62)
                && (schedule.is_valid(series) && layout.is_valid(schedule, series))
                && layout.sources() > 0
                && fit(&self.sources, &self.targets, &self.ledger, &self.digest)
                && self.youth.as_ref().is_none_or(|own| own.is_valid(schedule.axis, series, *rows))
                && self.open_row.as_ref().is_none_or(is_last_row),
            "the parts do not fit each other"
        );
        Ok(())
    }
}
