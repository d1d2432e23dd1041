//! A source's steps, as a target sees them.

use std::borrow::Cow;

use super::calendar::Calendar;
use crate::linear::matrix::{Matrix, PAD, width};

/// The steps that are compared at once, in the hope that two calendars keep in step.
const STRIDE: usize = 16;
/// Most runs between two markets' holidays have at most so many steps.
const SHORT: usize = 32;

/// For each of a target's steps, the source's last step that was over when its window opened.
/// That step is lag 1, the one before it lag 2, and the one after it lag 0, the overlap.
#[derive(Clone, PartialEq)]
pub struct View {
    /// `None` within one calendar.
    runs: Option<Vec<SeenRun>>,
    steps: usize,
}

/// From the target's `step` on, `len` steps see the source's steps from `latest` on.
#[derive(Clone, PartialEq)]
struct SeenRun {
    step: usize,
    latest: usize,
    len: usize,
}

impl View {
    pub fn new(source: &Calendar, target: &Calendar) -> Self {
        if std::ptr::eq(source, target) {
            return Self { runs: None, steps: target.steps };
        }
        let timing = source.timing(target);
        let opens = &target.timing(source).opens;
        let opens = &opens[..opens.len().min(target.steps.saturating_sub(1))];
        let (mut runs, mut over, mut step) = (Vec::<SeenRun>::new(), 0, 1);
        while let Some(&open) = opens.get(step - 1) {
            while timing.known.get(over).is_some_and(|&known| known <= open) {
                over += 1;
            }
            if over == 0 || open - timing.known[over - 1] > timing.shelf_life {
                step += 1;
                continue;
            }
            let len = match step % STRIDE {
                1 => in_step(&timing.known[over - 1..], &opens[step - 1..], timing.shelf_life),
                _ => 1,
            };
            match runs.last_mut() {
                Some(run) if (run.step + run.len, run.latest + run.len) == (step, over - 1) => {
                    run.len += len;
                }
                _ => runs.push(SeenRun { step, latest: over - 1, len }),
            }
            (step, over) = (step + len, over + len - 1);
        }
        Self { runs: Some(runs), steps: target.steps }
    }

    /// Whether the source and the target take the same steps.
    pub fn is_in_step(&self) -> bool {
        self.runs.is_none()
    }

    /// A row of the source at `lag`, beside the target's steps, with zero where it has no step.
    /// Past the target's last step it may hold anything.
    pub fn read<'a>(&self, source: &'a Matrix<i8>, row: usize, lag: usize) -> Cow<'a, [i8]> {
        let Some(runs) = &self.runs else { return source.lagged(row, lag).into() };
        // Markets that trade on the same days need no copy, only a longer lag.
        if let [SeenRun { step, latest: 0, len }] = runs[..]
            && (step + len, source.width()) == (self.steps, width(self.steps))
            && lag > 0
            && step + lag <= PAD + 1
        {
            return source.lagged(row, step + lag - 1).into();
        }
        let values =
            if lag == 0 { &source.lagged(row, 0)[1..] } else { source.lagged(row, lag - 1) };
        let mut laid = vec![0; width(self.steps) + SHORT];
        for (place, &SeenRun { step, latest, len }) in runs.iter().enumerate() {
            // Copying too much, for the next run or zeros to cover, is faster than just enough.
            match values[latest..].first_chunk::<SHORT>().filter(|_| len <= SHORT) {
                Some(short) => laid[step..step + SHORT].copy_from_slice(short),
                None => laid[step..step + len].copy_from_slice(&values[latest..latest + len]),
            }
            if runs.get(place + 1).is_none_or(|next| next.step > step + len) {
                laid[step + len..step + len + SHORT].fill(0);
            }
        }
        laid.truncate(width(self.steps));
        laid.into()
    }

    /// The source's `values` at `lag`, one for each of the target's steps, or else `missing`.
    pub fn gather<T: Copy>(&self, values: &[T], lag: usize, missing: T) -> Vec<T> {
        let mut laid = vec![missing; self.steps];
        let whole = [SeenRun { step: 1, latest: 0, len: self.steps.saturating_sub(1) }];
        for run in self.runs.as_deref().unwrap_or(&whole) {
            for (slot, latest) in laid[run.step..].iter_mut().zip(run.latest..).take(run.len) {
                *slot = values.get((latest + 1).wrapping_sub(lag)).copied().unwrap_or(missing);
            }
        }
        laid
    }
}

/// At least 1 of the `opens`, from the first, that each have the next of `known` as their latest.
#[inline(always)]
fn in_step(known: &[i64], opens: &[i64], shelf_life: i64) -> usize {
    let mut len = 1;
    while let (Some(known), Some(opens)) =
        (known.get(len..=len + STRIDE), opens.get(len..len + STRIDE))
    {
        // Each difference is negative where its condition fails. Signs, unlike comparisons, vectorise.
        let signs = (0..STRIDE).fold(0, |signs, i| {
            let age = opens[i] - known[i];
            signs | age | shelf_life.wrapping_sub(age) | (known[i + 1] - opens[i] - 1)
        });
        if signs < 0 {
            break;
        }
        len += STRIDE;
    }
    len
}

#[cfg(test)]
mod tests {
    use super::super::calendar::Timing;
    use super::*;

    fn closing_at(hour: i64, days: &[i64]) -> Calendar {
        let closes: Vec<i64> = days.iter().map(|day| 24 * day + hour).collect();
        let apart = Timing { known: closes.clone(), opens: closes, shelf_life: 40 };
        Calendar { steps: days.len(), clock: hour as usize, apart, ..Calendar::default() }
    }

    #[test]
    fn long_runs_match_a_search_for_each_step() {
        let days =
            |shut: i64| (0..400).filter(|day| day % 7 < 5 && day % shut != 0).collect::<Vec<_>>();
        let (source, target) = (closing_at(6, &days(97)), closing_at(21, &days(61)));
        let latest = |open: &i64| {
            let place = source.apart.known.iter().rposition(|known| known <= open);
            place.filter(|&place| open - source.apart.known[place] <= 40)
        };
        let slow =
            [None].into_iter().chain(target.apart.opens.iter().map(latest)).take(target.steps);
        let places: Vec<_> = (0..source.steps).map(Some).collect();
        assert!(slow.eq(View::new(&source, &target).gather(&places, 1, None)));
    }

    #[test]
    fn rows_of_bytes_are_read_as_other_values_are() {
        let days = |shut: i64| Vec::from_iter((1..500).filter(|day| day % shut != 0));
        for (hours, shut) in [([6, 21], [999, 999]), ([21, 6], [999, 999]), ([6, 21], [97, 13])] {
            let [source, target] = [0, 1].map(|i| closing_at(hours[i], &days(shut[i])));
            let values: Vec<i8> = (0..source.steps).map(|step| 1 + (step % 101) as i8).collect();
            let mut rows = Matrix::new(1, width(source.steps));
            rows.row_mut(0)[..source.steps].copy_from_slice(&values);
            let view = View::new(&source, &target);
            for lag in [0, 1, 2, 3, PAD] {
                assert_eq!(view.read(&rows, 0, lag)[..target.steps], view.gather(&values, lag, 0));
            }
        }
    }

    #[test]
    fn a_source_is_read_only_once_it_has_closed() {
        let (early, late) = (closing_at(6, &[0, 1, 2, 3, 4, 5, 6]), closing_at(21, &[0, 1, 4, 5]));
        let mut moves = Matrix::new(1, width(4));
        moves.row_mut(0)[..4].copy_from_slice(&[10, 11, 14, 15]);
        // The early market's day 2 opens before the late one closes on day 1. Old news expires.
        let view = View::new(&late, &early);
        for (lag, expected) in [
            (0, [0, 0, 11, 14, 14, 0, 15]),
            (1, [0, 0, 10, 11, 11, 0, 14]),
            (2, [0, 0, 0, 10, 10, 0, 11]),
        ] {
            assert_eq!(view.read(&moves, 0, lag)[..7], expected);
            assert_eq!(view.gather(&[10, 11, 14, 15], lag, 0), expected);
        }
        let days = [20, 21, 22, 23, 24, 25, 26];
        assert_eq!(View::new(&early, &late).gather(&days, 1, 0), [0, 20, 21, 24]);
        assert_eq!(View::new(&late, &late).gather(&days, 2, 0), [0, 0, 20, 21]);
    }
}
