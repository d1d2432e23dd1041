//! The monitor that users hold: which rows of an update it reads, and what it says of them.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::digest::Revision;
use super::evidence::RunningEvidence;
use super::layout::LANES;
use super::learner::{Knowledge, Recorder, RowLearner, StampedRows, THREAD_WORK, sides};
use super::ledger::Contender;
use super::open_row::OpenRow;
use super::reports::{Forecast, LinkChange, LiveLink, Update};
use super::target::LiveTarget;
use super::youth::{Restart, Youth, settled, stamps};
use crate::error::{check_room, ensure};
use crate::saved::Saved;
use crate::scan::clean::reading::Reading;
use crate::scan::input::{Columns, Times, map_columns};
use crate::scan::settings::{Channel, Measure, Settings};
use crate::scan::stamp::{Stamp, Stamping};
use crate::{Result, Runner};

/// The most pairs, times lags, that a monitor follows. They take about 4 GB.
pub const MAX_WATCHED: usize = 75_000_000;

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
    pub(super) learner: RowLearner,
    youth: Option<Youth>,
    open_row: Option<OpenRow>,
}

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
        let learner = RowLearner::new(&readings, schedule, &settings)?;
        let youth = Youth::new((&columns, times), &settings, readings);
        Ok((Self { note: String::new(), learner, youth, open_row: None }, columns))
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

    /// Reads more rows of the same series. Rows with times that are not new are only compared with
    /// those that were read, but the last date may still be completed.
    ///
    /// # Errors
    /// If the series or the kind of times differ from the history's, or `runner` stops it. After
    /// any error the monitor is as it was, so the update can be made again.
    pub fn update(&mut self, rows: &dyn Columns, times: &Times, runner: &Runner) -> Result<Update> {
        self.take(rows, times, self.rows(), runner)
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
        let (own, given) = (self.learner.series(), rows.shape()?.1);
        ensure!(own == given, "the monitor has {own} series, and these rows have {given}");
        let mut columns = copy(rows, times, runner)?;
        self.learner.schedule.check(times)?;
        let stamps = stamps(times, first, columns[0].len());

        // If these rows complete the last date, it is read again from what was known before it.
        let RowLearner { rows: read, learnt, .. } = &self.learner;
        let last = learnt.digest.span().and_then(|span| stamps.binary_search(&span[1]).ok());
        let open = self.open_row.as_ref();
        let reopened = open.filter(|open| last.is_some_and(|row| open.complete(&mut columns, row)));
        let (kept, learnt) = reopened.map_or((*read, learnt), |open| (read - 1, &open.learnt));
        let old =
            learnt.digest.span().map_or(0, |span| stamps.partition_point(|&at| at <= span[1]));
        let rows = (&columns[..], times, &stamps[..]);
        if old == stamps.len() {
            return Ok(Update { revisions: self.revise(rows, old), ..Update::default() });
        }
        let before = (self.youth.is_some() || open.is_some()).then(|| self.links());
        let (again, new) = (old..old + usize::from(reopened.is_some()), stamps.len() - old);

        // A stop must change nothing, so all that can be stopped is done on a draft.
        let mut youth = self.youth.as_ref().and_then(|own| own.joined(kept as usize, rows, old));
        let mut draft = match &mut youth {
            Some(youth) => youth.settle_again(&self.learner, kept, learnt, &runner.part())?,
            None => None,
        };
        if draft.is_none() && !self.learner.is_brief(new) {
            draft = Some(self.learner.copy_at(kept, learnt, runner)?);
        }
        let youth = youth.filter(|youth| !youth.is_over());
        if let Some(learner) = draft {
            let mut draft = Self { note: self.note.clone(), learner, youth, open_row: None };
            let update = draft.apply(rows, again, before, runner)?;
            *self = draft;
            return Ok(update);
        }

        // A few rows need no copy, as nothing stops them.
        if let Some(open) = self.open_row.take().filter(|_| !again.is_empty()) {
            (self.learner.rows, self.learner.learnt) = (kept, open.learnt);
        }
        self.youth = youth;
        self.apply(rows, again, before, runner)
    }

    /// Compares the rows before those that it reads `again`, and learns from all the others.
    /// `before` holds the links at the start of the update, if any rows may have been read again.
    fn apply(
        &mut self,
        rows: StampedRows,
        again: Range<usize>,
        before: Option<Vec<LiveLink>>,
        runner: &Runner,
    ) -> Result<Update> {
        let (old, new) = (again.start, again.end..rows.2.len());
        let revisions = self.revise(rows, old);
        // Rows that are read again report only what they changed in the end.
        self.learn(rows, again, runner, &mut |_, _| ())?;
        let mut changes = before.map_or(Vec::new(), |before| self.changes_since(before));
        changes.extend(self.learn(rows, new.clone(), runner, &mut |_, _| ())?);
        Ok(Update { rows: new.end - old, changes, revisions })
    }

    /// Reads the `new` ones of these rows, and leaves the last date open if it lacks values.
    fn learn(
        &mut self,
        rows @ (columns, _, stamps): StampedRows,
        new: Range<usize>,
        runner: &Runner,
        record: Recorder,
    ) -> Result<Vec<LinkChange>> {
        let is_dated = self.learner.schedule.axis == Stamping::Dates;
        let last = new.end.min(stamps.len().saturating_sub(usize::from(is_dated))).max(new.start);
        let mut changes = self.learner.learn(rows, new.start..last, runner, record)?;
        if last < new.end {
            let values = columns.iter().map(|column| column[last]).collect();
            self.open_row = OpenRow::new(values, stamps[last], &self.learner);
            changes.extend(self.learner.learn(rows, last..new.end, runner, record)?);
        }
        Ok(changes)
    }

    /// Compares the first `old` of these rows with those that it read.
    fn revise(&mut self, (columns, _, stamps): StampedRows, old: usize) -> Vec<Revision> {
        if old == 0 {
            return Vec::new();
        }
        let RowLearner { rows, schedule, learnt: Knowledge { sources, digest, .. }, .. } =
            &mut self.learner;
        let each = columns.iter().zip(&mut sources.series).enumerate();
        let revisions = each.filter_map(|(series, (column, source))| {
            let revised = digest.revise(series, stamps, column)?;
            let [from, to] = revised.map(|stamp| schedule.axis.stamp(stamp));
            let values = column[..old].iter().copied().zip(stamps[..old].iter().copied());
            if let (Some(from), Some(youth)) = (source.track.revise(values), &mut self.youth) {
                let rows = *rows as usize;
                youth.restarts.retain(|own| (own.rows, own.series) != (rows, series));
                youth.restarts.push(Restart { rows, series, from });
            }
            // Going back to before the last row would undo the revision.
            self.open_row = None;
            Some(Revision { series, from, to })
        });
        revisions.collect()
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

    /// The links that hold now, surest first.
    pub fn links(&self) -> Vec<LiveLink> {
        let each = self.learner.learnt.ledger.entries.iter().enumerate();
        let mut all: Vec<_> =
            each.flat_map(|(i, own)| own.iter().map(move |own| (i, own))).collect();
        all.sort_by(|a, b| b.1.lead.evidence.total_cmp(&a.1.lead.evidence));
        all.into_iter().filter_map(|(target, entry)| self.learner.link(target, entry)).collect()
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
                target: self.learner.series_of(target),
                p_up: outlook.p_up.into(),
                p_up_alone: outlook.p_up_alone.into(),
                expected: outlook.expected,
                sources: leads
                    .iter()
                    .map(|lead| self.learner.layout.series_at[lead.place])
                    .collect(),
            }
        };
        let Knowledge { targets, ledger, .. } = &self.learner.learnt;
        targets.iter().zip(&ledger.entries).map(forecast).collect()
    }

    /// The rows that it has read.
    pub fn rows(&self) -> u64 {
        self.learner.rows
    }

    /// The times of the first and the last of them.
    pub fn span(&self) -> Option<(Stamp, Stamp)> {
        self.learner.learnt.digest.span().map(|span| self.stamps(span))
    }

    /// The same for each series' first and last value.
    pub fn spans(&self) -> Vec<Option<(Stamp, Stamp)>> {
        self.learner
            .learnt
            .digest
            .spans
            .iter()
            .map(|span| span.map(|span| self.stamps(span)))
            .collect()
    }

    fn stamps(&self, span: [i64; 2]) -> (Stamp, Stamp) {
        span.map(|stamp| self.learner.schedule.axis.stamp(stamp)).into()
    }

    /// The series that it forecasts, ascending.
    pub fn targets(&self) -> Vec<usize> {
        self.learner.targets()
    }

    /// How each series' numbers are read.
    pub fn readings(&self) -> Vec<Reading> {
        self.learner.learnt.sources.series.iter().map(|source| source.track.reading).collect()
    }

    /// The series that are left out, as they look interpolated and so hold later news.
    pub fn interpolated(&self) -> Vec<usize> {
        let series = &self.learner.learnt.sources.series;
        (0..series.len()).filter(|&own| series[own].track.is_interpolated()).collect()
    }

    /// The series with no proven closing time. A lead that a later close could explain is not used.
    pub fn clocks_in_doubt(&self) -> Vec<usize> {
        let RowLearner { layout, schedule, .. } = &self.learner;
        let group = |series: usize| layout.group_at[layout.place_of[series]];
        let in_doubt = |&own: &usize| schedule.sight(group(own), group(own)).doubts_hour;
        (0..self.learner.series()).filter(in_doubt).collect()
    }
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
        f.field("rows", &self.rows()).field("links", &self.links()).finish_non_exhaustive()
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
        let Self { learner, youth, open_row, .. } = self;
        let (axis, series, rows) = (learner.schedule.axis, learner.series(), learner.rows);
        let is_last_row = |open: &OpenRow| {
            (rows > 0 && open.values.len() == series && learner.fits(&open.learnt))
                && youth.iter().flat_map(|own| &own.restarts).all(|own| (own.rows as u64) < rows)
        };
        ensure!(
            learner.is_valid()
                && youth.as_ref().is_none_or(|own| own.is_valid(axis, series, rows))
                && open_row.as_ref().is_none_or(is_last_row),
            "the parts do not fit each other"
        );
        Ok(())
    }
}
