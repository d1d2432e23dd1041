//! When a series' steps end, and which of a source's moves were over when a window opened.

use serde::{Deserialize, Serialize};

use super::holidays::Holidays;
use super::panel::{Clock, DAY, MAX_SPAN};

/// How two series' times are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Alignment {
    /// They keep one clock, so equal stamps are simultaneous.
    Shared,
    /// They may not, so the source ends as late as it can and the target as early.
    Apart,
}

/// A series' times under one [`Alignment`]. Both lists ascend.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Timing {
    /// When each move that the series offers as a source is certainly over.
    pub known: Vec<i64>,
    /// The earliest end of each step as a target, which opens the next step's window.
    pub opens: Vec<i64>,
    /// How long a move stays the latest, if no other follows.
    pub shelf_life: i64,
}

/// Where a source has no move to offer.
pub(super) const NOWHERE: u32 = u32::MAX;

impl Timing {
    /// For each of the ascending `instants`, the last move that was over by then.
    pub fn latest(&self, instants: &[i64], places: &mut Vec<u32>) {
        let mut over = 0;
        places.clear();
        places.extend(instants.iter().map(|&instant| {
            while self.known.get(over).is_some_and(|&known| known <= instant) {
                over += 1;
            }
            let fresh = over > 0 && instant - self.known[over - 1] <= self.shelf_life;
            if fresh { over as u32 - 1 } else { NOWHERE }
        }));
    }
}

/// The times of every series that is observed on the same rows and clock.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Schedule {
    pub shared: Timing,
    pub apart: Timing,
    /// Series with different cadences have bars of different lengths. A bar may be stamped at
    /// either end, so they never share a clock.
    pub cadence: i64,
    /// The known clock, or one for all where rows are not dates.
    pub clock: Option<usize>,
    pub holidays: Holidays,
}

impl Schedule {
    pub fn timing(&self, alignment: Alignment) -> &Timing {
        match alignment {
            Alignment::Shared => &self.shared,
            Alignment::Apart => &self.apart,
        }
    }

    /// Whether restored times ascend, and are in range.
    pub fn is_valid(&self) -> bool {
        let lists = [&self.shared, &self.apart].map(|timing| [&timing.known, &timing.opens]);
        let in_range = |time: &i64| (-4 * MAX_SPAN..4 * MAX_SPAN).contains(time);
        lists.as_flattened().iter().all(|times| times.is_sorted() && times.iter().all(in_range))
            && self.holidays.is_valid()
    }

    pub fn of_rows(rows: usize) -> Self {
        let steps: Vec<i64> = (0..rows as i64).collect();
        let shared = Timing { known: steps.clone(), opens: steps, shelf_life: 0 };
        Self { shared, clock: Some(0), ..Self::default() }
    }

    /// For a series observed on `rows` of the panel's `days`.
    pub fn of_dates(rows: &[u32], days: &[i32], clock: Option<(usize, &Clock)>) -> Self {
        let own: Vec<i64> = rows.iter().map(|&row| days[row as usize].into()).collect();
        let spacing = spacing(&own, 4);
        let is_daily = spacing <= 3;
        let around = |offset: i64| own.iter().map(|day| (day + offset) * DAY).collect();
        let (opens, known) = match clock {
            Some((_, Clock::Closes(closes))) if is_daily => {
                let closes: Vec<i64> = rows.iter().map(|&row| closes[row as usize]).collect();
                (closes.clone(), closes)
            }
            // Every market closes between the start and the end of its date in UTC.
            _ if is_daily => (around(0), around(1)),
            // The stamp may be the period's first day, or a weekend after its last.
            _ => (around(-3), around(spacing + spacing / 8)),
        };
        Self {
            holidays: Holidays::of(&own, days),
            apart: Timing { known, opens, shelf_life: (spacing + 4) * DAY },
            shared: Timing { known: own.clone(), opens: own, shelf_life: 0 },
            cadence: if is_daily { 0 } else { spacing.ilog2().into() },
            clock: clock.map(|(place, _)| place),
        }
    }

    /// For ticks, or for bars of length `bar`.
    pub fn of_instants(shared: Timing, bar: i64) -> Self {
        let known = shared.known.iter().map(|known| known + bar).collect();
        let apart = Timing { known, ..shared.clone() };
        Self { shared, apart, cadence: bar, clock: Some(0), ..Self::default() }
    }
}

/// The time between observations that one gap in `one_in` falls short of.
pub(super) fn spacing(times: &[i64], one_in: usize) -> i64 {
    let mut gaps: Vec<i64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let place = gaps.len() / one_in;
    if gaps.is_empty() { 1 } else { *gaps.select_nth_unstable(place).1 }
}
