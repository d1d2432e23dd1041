//! The steps that some series share, and when each step ends.

use serde::{Deserialize, Serialize};

use crate::scan::input::MAX_SPAN;

/// The times of a calendar's steps. Both lists ascend.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    /// When each step is certainly over.
    pub known: Vec<i64>,
    /// The earliest end of each step, which opens the next step's window.
    pub opens: Vec<i64>,
    /// How long a move stays the latest, if no other follows.
    pub shelf_life: i64,
}

/// The steps of series that keep one clock and much the same days. Their moves line up as they are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Calendar {
    pub steps: usize,
    /// Calendars with the same number here keep one clock, so equal stamps are simultaneous.
    pub clock: usize,
    /// The times for another calendar of this clock. A scan of plain rows needs none.
    pub shared: Timing,
    /// The times for another clock: a source ends as late as it can, and a target as early.
    pub apart: Timing,
}

impl Calendar {
    /// The times by which to compare this calendar with `other`.
    pub fn timing(&self, other: &Self) -> &Timing {
        if self.clock == other.clock { &self.shared } else { &self.apart }
    }

    /// Whether restored times ascend, are in range, and are one for each step.
    pub fn has_valid_times(&self) -> bool {
        let lists = [&self.shared, &self.apart].map(|timing| [&timing.known, &timing.opens]);
        let in_range = |time: &i64| (-4 * MAX_SPAN..4 * MAX_SPAN).contains(time);
        lists.as_flattened().iter().all(|times| {
            times.len() == self.steps && times.is_sorted() && times.iter().all(in_range)
        })
    }
}

/// The last of each `horizon` of `rows`, counted back from the end so that the newest is kept.
pub fn thinned(rows: impl DoubleEndedIterator<Item = u32>, horizon: usize) -> Vec<u32> {
    let mut kept: Vec<u32> = rows.rev().step_by(horizon).collect();
    kept.reverse();
    kept
}
