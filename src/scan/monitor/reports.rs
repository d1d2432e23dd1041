//! What a monitor reports.

use super::digest::Revision;
use crate::scan::encode::statistic::{Shape, Through};
use crate::scan::stamp::Stamp;

/// A lead that a monitor reports.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LiveLink<S = usize> {
    /// The series that leads.
    pub source: S,
    /// The series that follows.
    pub target: S,
    /// The lag with the strongest evidence.
    pub lag: usize,
    /// The e-value, up to 1e300. With no lead, the chance that it ever reaches c is about 1/c at most.
    pub evidence: f64,
    /// The time of the row on which it became a link.
    pub since: Stamp,
    /// Whether the source's own news moves the target, or it only shows shared news first.
    pub through: Through,
    /// The pattern that fired.
    pub shape: Shape,
    /// The target's surprise for one deviation of the source, in its own deviations.
    pub strength: f64,
}

/// A link that was born, or that faded.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LinkChange<S = usize> {
    /// The time of the row on which it did.
    pub at: Stamp,
    /// Which of the two.
    pub is_born: bool,
    /// The link at its birth, or on its last day.
    pub link: LiveLink<S>,
}

/// What some rows did to a monitor.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Update<S = usize> {
    /// How many of them were new, or brought values that the last date had lacked.
    pub rows: usize,
    /// The links that were born or that faded, in order.
    pub changes: Vec<LinkChange<S>>,
    /// The series whose earlier values differ from those that were read. What was learnt from those
    /// stays, and the next move starts from the revised value.
    pub revisions: Vec<Revision<S>>,
}

/// What a monitor expects of a target's next step.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Forecast<S = usize> {
    /// The series.
    pub target: S,
    /// The chance that its next change is a rise.
    pub p_up: f64,
    /// The same from its own past alone.
    pub p_up_alone: f64,
    /// The expected move: a log return, a difference of levels, or a return.
    pub expected: f64,
    /// The low end of an interval that holds 90% of its moves in the long run, whatever they do.
    pub low: f64,
    /// The high end.
    pub high: f64,
    /// The series that more likely than not lead it, surest first.
    pub sources: Vec<S>,
}
