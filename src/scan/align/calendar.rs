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
    pub dating: Dating,
}

/// What is known of a calendar of dates.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Dating {
    pub basis: Basis,
    pub is_daily: bool,
    /// The trading days in a step.
    pub sessions: f32,
    /// Whether some of its series keep an exchange's holidays.
    pub keeps_holidays: bool,
}

/// What a calendar's times rest on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Basis {
    /// They were stated, or its holidays show an exchange.
    #[default]
    Proof,
    /// Its series close together, at a time that may differ from any other's by a whole day.
    Together,
    Custom,
    /// Its series may each close at another hour.
    Nothing,
}

/// Why a source's move at lag 1 may not have been over when the target's window opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// They are lined up by date, and either may close at any hour.
    Hour,
    /// A vendor may not follow the custom.
    Vendor,
}

impl Calendar {
    /// The times by which to compare this calendar with `other`.
    pub fn timing(&self, other: &Self) -> &Timing {
        if self.meets_by_stamp(other) { &self.shared } else { &self.apart }
    }

    /// Whether equal stamps are taken as simultaneous. If not, the two have an overlap at lag 0.
    pub fn meets_by_stamp(&self, other: &Self) -> bool {
        let are_daily = self.dating.is_daily && other.dating.is_daily;
        let either = |basis| self.dating.basis == basis || other.dating.basis == basis;
        self.clock == other.clock
            || (are_daily && either(Basis::Nothing) && !either(Basis::Together))
    }

    pub fn is_in_doubt(&self) -> bool {
        self.doubt(self).is_some()
    }

    pub fn doubt(&self, other: &Self) -> Option<Doubt> {
        let bases = [self.dating.basis, other.dating.basis];
        if bases.contains(&Basis::Nothing) {
            self.meets_by_stamp(other).then_some(Doubt::Hour)
        } else {
            bases.contains(&Basis::Custom).then_some(Doubt::Vendor)
        }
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
