//! What a scan is asked to do.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clean::kind::Kind;
use super::clean::reading::Reading;
use super::input::SECOND;
use crate::Result;
use crate::error::ensure;
use crate::information::Estimator;
use crate::simd::Backend;

/// The most lags that a scan tests.
pub const MAX_LAGS: usize = 100;
/// The most series that a scan conditions on. Each one is a further regression on every target.
pub const MAX_GIVEN: usize = 4;
/// The fewest series for the size channel. With fewer, their mean is mostly the source and the
/// target themselves.
pub const MIN_MARKET: usize = 5;
/// The most rows that make one step.
const MAX_HORIZON: usize = 100_000;

/// What about the target is predicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Channel {
    /// Whether it rises or falls.
    #[default]
    Direction,
    /// Whether it moves further than its own and the market's recent volatility suggest.
    Size,
}

/// Where a scan's `bits` come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    /// The test's own sums.
    #[default]
    Counts,
    /// The lagged context-tree estimate, with `lags` as its depth.
    Lagged(Estimator),
    /// Granger's measure. The p-values then come from its test with robust errors.
    Granger,
}

/// The options of a scan. The defaults suit daily prices.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// Lags 1 to `lags` are tested. `None` means 3, or on a fine grid as many more, up to 40, as it
    /// takes to reach 20 seconds on the grid that the scan chose.
    pub lags: Option<usize>,
    /// The expected share of false links to tolerate.
    pub fdr: f64,
    /// What the numbers are, or `None` to decide for each series.
    pub kind: Option<Kind>,
    /// What about the target is predicted.
    pub channel: Channel,
    /// Series whose past every test conditions on, such as the market.
    pub given: Vec<usize>,
    /// The series to test as sources, or `None` for all.
    pub sources: Option<Vec<usize>>,
    /// The series to test as targets, or `None` for all but the signals.
    pub targets: Option<Vec<usize>>,
    /// Series such as volume, which are read as levels and are only ever sources.
    pub signals: Vec<usize>,
    /// How many rows, or steps of the grid, make one step: 5 finds weekly leads in daily prices.
    pub horizon: usize,
    /// Each series' reading, in place of `kind`, as [`Scan::info`](super::Scan::info) gave it for a
    /// longer history.
    pub readings: Option<Vec<Reading>>,
    /// Where `bits` come from.
    pub measure: Measure,
    /// The seed of the surrogates that sparse tables of symbols need.
    pub seed: u64,
    /// The grid for intraday bars, and the unit of lags for ticks, or `None` to choose one.
    pub every: Option<Duration>,
    /// Keeps only the links' rows, for scans whose full table would not fit in memory.
    pub links_only: bool,
    /// The instruction set, which changes nothing but speed.
    #[serde(skip)]
    pub backend: Backend,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            lags: None,
            fdr: 0.05,
            kind: None,
            channel: Channel::default(),
            given: Vec::new(),
            sources: None,
            targets: None,
            signals: Vec::new(),
            horizon: 1,
            readings: None,
            measure: Measure::default(),
            seed: 0,
            every: None,
            links_only: false,
            backend: Backend::default(),
        }
    }
}

impl Settings {
    /// The lags, leaving aside any added for ticks.
    pub(crate) fn depth(&self) -> usize {
        self.lags.unwrap_or(3)
    }

    /// The lags on a grid of `every` microseconds. Busy markets get a fine grid, on which three
    /// lags would miss the usual delays between venues.
    pub(crate) fn lags_on(&self, every: Option<i64>) -> usize {
        match (self.lags, self.every, every) {
            (None, None, Some(every)) => ((20 * SECOND / every) as usize).clamp(self.depth(), 40),
            _ => self.depth(),
        }
    }

    pub(crate) fn check(&self, series: usize) -> Result<()> {
        let (lags, Self { fdr, given, .. }) = (self.depth(), self);
        ensure!(lags >= 1, "lags must be at least 1; lag 1 means one step");
        ensure!(lags <= MAX_LAGS, Limit, "lags must be at most {MAX_LAGS}, not {lags}");
        ensure!(*fdr > 0.0 && *fdr <= 1.0, "fdr must be above 0 and at most 1, not {fdr}");
        ensure!(
            given.len() <= MAX_GIVEN,
            Limit,
            "given takes at most {MAX_GIVEN} series, not {}; pass their mean as one",
            given.len()
        );
        ensure!(
            (self.measure, self.channel) != (Measure::Granger, Channel::Size),
            "Granger's test is of returns, not of their size; leave out estimator or channel"
        );
        ensure!(
            (1..=MAX_HORIZON).contains(&self.horizon),
            "horizon must be from 1 to {MAX_HORIZON} steps, not {}",
            self.horizon
        );
        ensure!(
            self.readings.as_ref().is_none_or(|readings| readings.len() == series),
            "readings must have one entry for each of the {series} series"
        );
        for (role, list) in [
            ("given", Some(given)),
            ("sources", self.sources.as_ref()),
            ("targets", self.targets.as_ref()),
            ("signals", Some(&self.signals)),
        ] {
            let mut seen = HashSet::new();
            for &index in list.into_iter().flatten() {
                ensure!(index < series, "{role} names series {index}, but there are only {series}");
                ensure!(seen.insert(index), "{role} names series {index} twice");
            }
        }
        let signals: HashSet<_> = self.signals.iter().collect();
        ensure!(
            !self.targets.iter().flatten().any(|target| signals.contains(target)),
            "a signal is only a source; leave it out of targets, or out of signals"
        );
        Ok(())
    }
}
