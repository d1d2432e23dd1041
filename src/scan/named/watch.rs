//! The monitor, for named series.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::dataset::Dataset;
use super::series::Series;
use crate::error::ensure;
use crate::saved::{Saved, nested};
use crate::scan::clocks::finder::{Stated, find_clocks};
use crate::scan::input::{Clock, Times};
use crate::scan::monitor::{Forecast, LiveLink, Monitor, Update};
use crate::scan::settings::Settings;
use crate::scan::stamp::Stamping;
use crate::{Error, Result, Runner};

/// A [`Monitor`] that knows its series' names and closes, so that new bars need neither an order
/// nor a clock. [`Saved`] stores it between runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watch {
    names: Vec<String>,
    /// Each series' stated close.
    closes: Vec<Option<String>>,
    /// How long after its usual close each series' last bar was taken, as when its dates slipped.
    later: Vec<i64>,
    #[serde(with = "nested")]
    monitor: Monitor,
}

impl Watch {
    /// Starts from a `history`.
    ///
    /// # Errors
    /// As for [`Monitor::new`].
    pub fn new(history: &Dataset, settings: Settings, runner: &Runner) -> Result<Self> {
        let mut watch = Self {
            names: history.names(),
            closes: history.series.iter().map(|own| own.close.clone()).collect(),
            later: vec![0; history.series.len()],
            monitor: Monitor::new(history, history.times(), settings, runner)?,
        };
        if let Times::Dates { days, .. } = history.times() {
            let usual = watch.times(days.last().into_iter().copied().collect(), runner)?;
            let last = |times: &Times, own| times.closes(own)?.last().copied();
            let later = |own| Some(last(history.times(), own)? - last(&usual, own)?);
            watch.later = (0..watch.names.len()).map(|own| later(own).unwrap_or(0)).collect();
        }
        Ok(watch)
    }

    /// Reads new bars of any of its series, in any order. Bars with times that are not new are only
    /// compared with those that were read, but the last date may still be completed.
    ///
    /// # Errors
    /// If a name is new, or the kind of times or a close differs from the history's, or `runner`
    /// stops it. After any error the watch is as it was, so the update can be made again.
    pub fn update(
        &mut self,
        bars: impl IntoIterator<Item = Series>,
        runner: &Runner,
    ) -> Result<Update<String>> {
        let bars: Vec<Series> = bars.into_iter().collect();
        let Some(first) = bars.first() else { return Ok(Update::default()) };
        // An undated series needs a value in every row, and a dated one in none.
        let rows = if first.stamping == Stamping::Rows { first.values.len() } else { 0 };
        let absent = |name: &String| Series {
            stamping: first.stamping,
            ..Series::undated(name, vec![f64::NAN; rows])
        };
        let mut all: Vec<Series> = self.names.iter().map(absent).collect();
        let mut places: HashMap<&str, usize> =
            self.names.iter().map(String::as_str).zip(0..).collect();
        for own in bars {
            let name = &own.name;
            let place = places.remove(name.as_str()).ok_or_else(|| {
                Error::Input(format!("{name:?} is given twice, or is not among the watched series"))
            })?;
            ensure!(
                own.close.is_none() || own.close == self.closes[place],
                "{name:?} has another close than in the history; leave it out, or start again"
            );
            all[place] = own;
        }
        let rows = Dataset::lined_up(all)?;
        let times = match rows.times() {
            Times::Dates { days, .. } => &self.times(days.clone(), runner)?,
            times => times,
        };
        Ok(self.monitor.update(&rows, times, runner)?.named(&self.names))
    }

    /// The history's clocks, on other `days`.
    fn times(&self, days: Vec<i32>, runner: &Runner) -> Result<Times> {
        let stated = self.closes.iter().map(|own| Stated::from(own.as_deref()));
        let stated: Vec<_> = self.names.iter().map(String::as_str).zip(stated).collect();
        let mut found = find_clocks(&stated, &days, None, runner)?;
        for (place, &later) in found.clock_of.iter_mut().zip(&self.later).filter(|own| *own.1 != 0)
        {
            if let Some(Clock::Closes(closes)) = place.map(|place| &found.clocks[place]) {
                let moved = closes.iter().map(|close| close.saturating_add(later)).collect();
                *place = Some(found.clocks.len());
                found.clocks.push(Clock::Closes(moved));
            }
        }
        Ok(Times::Dates { days, clocks: found.clocks, clock_of: found.clock_of })
    }

    /// The links that hold now, surest first.
    pub fn links(&self) -> Vec<LiveLink<String>> {
        self.monitor.links().iter().map(|link| link.named(&self.names)).collect()
    }

    /// What it expects of each target's next step, in the order of the series.
    pub fn forecast(&self) -> Vec<Forecast<String>> {
        self.monitor.forecast().iter().map(|forecast| forecast.named(&self.names)).collect()
    }

    /// The series' names. The monitor knows each by its place here.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The monitor itself.
    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }
}

impl Saved for Watch {
    const NAME: &'static str = "watch";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        let lens = [self.names.len(), self.closes.len(), self.later.len()];
        ensure!(lens == [self.monitor.readings().len(); 3], "the parts do not fit each other");
        Ok(())
    }
}
