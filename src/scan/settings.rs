//! What a scan is asked to do.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Kind;
use super::panel::SECOND;
use crate::Result;
use crate::error::ensure;
use crate::information::Estimator;
use crate::simd::Backend;

/// The most lags that a scan tests.
pub const MAX_LAGS: usize = 100;
/// The most series that a scan conditions on. Each one multiplies the strata.
pub const MAX_GIVEN: usize = 4;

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
    /// The test's own counts.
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
    /// Lags 1 to `lags` are tested. `None` means 3, or for ticks as many more, up to 40, as it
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
    /// Where `bits` come from.
    pub measure: Measure,
    /// The seed of the surrogates that sparse tables of symbols need.
    pub seed: u64,
    /// The grid for ticks, or `None` to choose one.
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
    pub(super) fn depth(&self) -> usize {
        self.lags.unwrap_or(3)
    }

    /// The lags on a grid of `every` microseconds. Busy markets get a fine grid, on which three
    /// lags would miss the usual delays between venues.
    pub(super) fn lags_on(&self, every: Option<i64>) -> usize {
        match (self.lags, self.every, every) {
            (None, None, Some(every)) => ((20 * SECOND / every) as usize).clamp(self.depth(), 40),
            _ => self.depth(),
        }
    }

    pub(super) fn check(&self, series: usize) -> Result<()> {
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
        for (place, index) in given.iter().enumerate() {
            ensure!(*index < series, "given names series {index}, but there are only {series}");
            ensure!(!given[..place].contains(index), "given names series {index} twice");
        }
        Ok(())
    }
}
