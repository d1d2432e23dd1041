//! What a scan says of one pair.

use std::time::Duration;

use crate::scan::encode::statistic::{Feature, Shape, Through};

/// How many of a target's strongest sources may explain its other links.
pub const RIVALS: usize = 3;
/// The errors on each side of the 95% interval for `bp`.
pub const ERRORS: f64 = 1.96;

/// A source whose past helps to predict a target. Series are known by their places, or by name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Link<S = usize> {
    /// The series that leads.
    pub source: S,
    /// The series that follows.
    pub target: S,
    /// The lag with the strongest evidence; for an overlap 0, or 1 if it rests on a clock in doubt.
    /// For ticks, `delay` in steps of the grid.
    pub lag: i16,
    /// For ticks and intraday bars, how long the target takes to follow.
    pub delay: Option<Delay>,
    /// The information carried, in bits per step.
    pub bits: f64,
    /// The p-value.
    pub p: f64,
    /// The p-value adjusted for false discoveries among links of its kind.
    pub q: f64,
    /// The steps used.
    pub n: u32,
    /// Whether the source's own news moves the target, or it only shows shared news first.
    pub through: Through,
    /// The chance of a rise after the source's top fifth, less that after its bottom fifth, with
    /// the target's own past held fixed. NaN for symbols.
    pub effect: f64,
    /// The target's move, in basis points, for one deviation of the source. NaN where moves are not
    /// shares of a price.
    pub bp: f64,
    /// The low end of the 95% interval for `bp`.
    pub bp_low: f64,
    /// Its high end.
    pub bp_high: f64,
    /// Whether the latest stretch of the history favours no effect over the earlier one. `None` for
    /// symbols, measurements, ticks and Granger's test.
    pub faded: Option<bool>,
    /// The pattern that fired.
    pub shape: Shape,
    /// Whether the link survives conditioning on each of the target's strongest other sources.
    pub direct: bool,
    /// For a link that does not, the source that weakened it most, if any did.
    pub explained_by: Option<S>,
    /// Whether it is an overlap, and so no lead.
    pub(crate) is_overlap: bool,
    /// The feature that fired.
    pub(crate) feature: Feature,
    /// Its largest p-value, alone or given a rival.
    pub(crate) weakest: f64,
}

impl Link {
    /// Notes that the link has this `p` given `rival`.
    pub(crate) fn weaken(&mut self, rival: usize, p: f64) {
        if p > self.weakest {
            (self.weakest, self.explained_by) = (p, Some(rival));
        }
    }
}

/// How long a target takes to follow its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delay {
    /// The best estimate.
    pub estimate: Duration,
    /// The low end of its interval.
    pub low: Duration,
    /// The high end.
    pub high: Duration,
}

impl Delay {
    pub(crate) fn of_micros(estimate_low_high: [f64; 3]) -> Self {
        let [estimate, low, high] = estimate_low_high.map(|x| Duration::from_micros(x as u64));
        Self { estimate, low, high }
    }

    /// On a grid, the two moves may each lie anywhere in their steps, which are this long.
    pub(crate) fn of_lag(lag: i16, source: i64, target: i64) -> Self {
        let (middle, half) = (f64::from(lag) - 0.5, (source + target) as f64 / 2.0);
        let estimate = middle * source as f64 + target as f64 / 2.0;
        Self::of_micros([estimate, estimate - half, estimate + half])
    }
}

/// A `length` of time as a lag on a grid of `every`.
pub fn steps_in(length: i64, every: i64) -> usize {
    ((length + every / 2) / every).clamp(1, i16::MAX.into()) as usize
}

/// The test of one pair at one lag.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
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

/// The size at which a straight lead at lag 1 is found about four times in five, for a typical pair.
///
/// It grows as the series are more alike, since a lead then resembles the target's own momentum.
/// A lead by the source's own news alone can be found at a smaller size.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detectable {
    /// As the correlation of the source's move with the target's surprise.
    pub correlation: f64,
    /// As in [`Link::bp`].
    pub bp: f64,
}
