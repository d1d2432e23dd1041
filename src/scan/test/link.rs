//! What a scan says of one pair.

use crate::scan::encode::statistic::{Feature, Shape, Through};

/// How many of a target's strongest sources may explain its other links.
pub const RIVALS: usize = 3;

/// A source whose past helps to predict a target.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// The series that leads.
    pub source: usize,
    /// The series that follows.
    pub target: usize,
    /// The lag with the strongest evidence; for an overlap 0, or 1 if it rests on a clock in doubt.
    pub lag: i16,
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
    /// The pattern that fired.
    pub shape: Shape,
    /// Whether the link survives conditioning on each of the target's strongest other sources.
    pub direct: bool,
    /// For a link that does not, the source that weakened it most, if any did.
    pub explained_by: Option<usize>,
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

/// The least straight lead at lag 1 that a scan would find four times in five, on a typical target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detectable {
    /// As the correlation of the source's news with the target's surprise.
    pub correlation: f64,
    /// As in [`Link::bp`].
    pub bp: f64,
}
