//! The first rows of a monitor, kept until they are enough to settle kinds and clocks for good.
//!
//! A month of prices shows no exchange's holidays, and may not even show that they are prices. So a
//! young monitor asks again as rows come, and reads them all again if the answer has changed.

use std::collections::hash_map::{Entry, HashMap};

use serde::{Deserialize, Serialize};

use super::learner::{Knowledge, RowLearner, StampedRows};
use super::readings::settle;
use super::schedule::Schedule;
use crate::scan::clean::kind::Kind;
use crate::scan::clean::reading::Reading;
use crate::scan::input::{Clock, Times};
use crate::scan::settings::Settings;
use crate::scan::stamp::Stamping;
use crate::{Error, Result, Runner};

/// A monitor with fewer rows is young. This is about four years of days.
const GROWN: usize = 1024;

/// After so many `rows`, a revision made a series' next move start from another value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Restart {
    pub rows: usize,
    pub series: usize,
    /// The value, and its stamp.
    pub from: (f64, i64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Youth {
    /// What was stated about the numbers.
    kind: Option<Kind>,
    stated: Option<Vec<Reading>>,
    /// How they are read for now.
    readings: Vec<Reading>,
    columns: Vec<Vec<f64>>,
    stamps: Vec<i64>,
    /// For dated rows, as in [`Times::Dates`].
    clocks: Vec<Clock>,
    clock_of: Vec<Option<usize>>,
    /// In order.
    pub restarts: Vec<Restart>,
}

impl Youth {
    /// `None` if the history is long enough as it is.
    pub fn new(
        (columns, times): (&[Vec<f64>], &Times),
        settings: &Settings,
        readings: Vec<Reading>,
    ) -> Option<Self> {
        let (clocks, clock_of) = match times {
            Times::Dates { clocks, clock_of, .. } => (&clocks[..], &clock_of[..]),
            _ => Default::default(),
        };
        (columns[0].len() < GROWN).then(|| Self {
            kind: settings.kind,
            stated: settings.readings.clone(),
            readings,
            columns: columns.to_vec(),
            stamps: stamps(times, 0, columns[0].len()),
            clocks: clocks.to_vec(),
            clock_of: clock_of.to_vec(),
            restarts: Vec::new(),
        })
    }

    pub fn is_over(&self) -> bool {
        self.stamps.len() >= GROWN
    }

    /// Settles kinds and clocks on all its rows. If they are no longer those of `learner`, gives a
    /// new one that has read the first `kept` rows, from which the old one had `learnt` this.
    pub fn settle_again(
        &mut self,
        learner: &RowLearner,
        kept: u64,
        learnt: &Knowledge,
        runner: &Runner,
    ) -> Result<Option<RowLearner>> {
        let times = self.times(learner.schedule.axis);
        let settings =
            Settings { kind: self.kind, readings: self.stated.clone(), ..learner.settings() };
        let checked = times.check(self.stamps.len(), self.columns.len());
        match checked.and_then(|()| settled(&self.columns, &times, &settings, runner)) {
            Ok((readings, schedule))
                if readings != self.readings || schedule != learner.schedule =>
            {
                let mut fresh = RowLearner::new(&readings, schedule, &settings)?;
                self.replay(&mut fresh, kept as usize, &times, runner)?;
                // The old checksums know of revised values, which these rows do not hold.
                fresh.learnt.digest = learnt.digest.clone();
                self.readings = readings;
                Ok(Some(fresh))
            }
            // Rows that leave it unclear change nothing.
            Ok(_) | Err(Error::Input(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Takes a `fresh` learner through the first `kept` rows, and the revisions between them.
    fn replay(
        &self,
        fresh: &mut RowLearner,
        kept: usize,
        times: &Times,
        runner: &Runner,
    ) -> Result<()> {
        let rows = (&self.columns[..], times, &self.stamps[..]);
        for restart in &self.restarts {
            fresh.learn(rows, fresh.rows as usize..restart.rows, runner, &mut |_, _| ())?;
            fresh.learnt.sources.series[restart.series].track.revise([restart.from].into_iter());
            runner.advance(0)?;
        }
        fresh.learn(rows, fresh.rows as usize..kept, runner, &mut |_, _| ()).map(drop)
    }

    fn times(&self, axis: Stamping) -> Times {
        Times::of(axis, &self.stamps, self.clocks.clone(), self.clock_of.clone())
    }

    /// Its first `kept` rows, and then these from the row `first` on. `None` if they lack a clock.
    pub fn joined(
        &self,
        kept: usize,
        (columns, times, stamps): StampedRows,
        first: usize,
    ) -> Option<Self> {
        let mut all = self.clone();
        for (own, more) in all.columns.iter_mut().zip(columns) {
            own.truncate(kept);
            own.extend(&more[first..]);
        }
        all.stamps = [&self.stamps[..kept], &stamps[first..]].concat();
        let Times::Dates { clocks, clock_of, .. } = times else { return Some(all) };
        // Clocks that have agreed so far may now part, as at an early close or in summer time.
        let mut places = HashMap::new();
        all.clocks.clear();
        for (place, &new) in all.clock_of.iter_mut().zip(clock_of) {
            let Some(old) = place else { continue };
            *old = match places.entry((*old, new)) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => {
                    let mut clock = self.clocks[*old].clone();
                    if let Clock::Closes(own) | Clock::Customary(own) = &mut clock {
                        let (Clock::Closes(more) | Clock::Customary(more)) = &clocks[new?] else {
                            return None;
                        };
                        own.truncate(kept);
                        own.extend(&more[first..]);
                    }
                    *unknown.insert(clock.place_among(&mut all.clocks))
                }
            };
        }
        Some(all)
    }

    /// Whether a restored youth holds the `rows` that were read of so many `series`.
    pub fn is_valid(&self, axis: Stamping, series: usize, rows: u64) -> bool {
        let held = self.stamps.len();
        (rows..GROWN as u64).contains(&(held as u64))
            && self.columns.len() == series
            && self.columns.iter().all(|column| column.len() == held)
            && self.stated.as_ref().is_none_or(|stated| stated.len() == series)
            && self.times(axis).check(held, series).is_ok()
            && self.restarts.is_sorted_by_key(|restart| restart.rows)
            && self.restarts.iter().all(|own| own.series < series && own.rows as u64 <= rows)
    }
}

/// What the numbers are, and when the series step.
pub fn settled(
    columns: &Vec<Vec<f64>>,
    times: &Times,
    settings: &Settings,
    runner: &Runner,
) -> Result<(Vec<Reading>, Schedule)> {
    let readings = settle(columns, settings, runner)?;
    let settings = Settings { readings: Some(readings.clone()), ..settings.clone() };
    Ok((readings, Schedule::new(columns, times, settings, runner)?))
}

/// The stamps of so many `rows`. Those with no times are numbered from `first`.
pub fn stamps(times: &Times, first: u64, rows: usize) -> Vec<i64> {
    match times {
        Times::Rows => (first as i64..).take(rows).collect(),
        Times::Dates { days, .. } => days.iter().map(|&day| day.into()).collect(),
        Times::Instants(instants) => instants.clone(),
    }
}
