//! Ticks and intraday bars: their stamps, the breaks between trading days, and the moves between
//! price changes, as they come or on a grid.

use std::iter::repeat_n;
use std::mem::replace;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::reading::Reading;
use crate::scan::input::{DAY, HOUR, MAX_SPAN, MILLI, MINUTE, SECOND, spacing};
use crate::{Result, Runner};

/// A stamp that was once a floating-point number may be so many microseconds off.
const JITTER: i64 = 2;
/// A change of under this share of the largest level is a rounding error, as midpoints have.
const ROUNDING: f64 = 1e-13;
#[rustfmt::skip]
const ROUND_GRIDS: [i64; 28] = [
    MILLI, 2 * MILLI, 5 * MILLI, 10 * MILLI, 20 * MILLI, 50 * MILLI, 100 * MILLI, 200 * MILLI,
    500 * MILLI, SECOND, 2 * SECOND, 5 * SECOND, 10 * SECOND, 15 * SECOND, 30 * SECOND, MINUTE,
    2 * MINUTE, 3 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR,
    4 * HOUR, 6 * HOUR, 12 * HOUR, DAY,
];

/// One series' observations: levels whose differences are its moves, or a signal's own values.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ticks {
    pub times: Vec<i64>,
    pub levels: Vec<f64>,
    is_signal: bool,
    pub usual_gap: i64,
    /// The length of its bars, or 0 for ticks.
    pub bar: i64,
    /// Whether it has a bar at most of the times when it could.
    pub is_regular: bool,
}

impl Ticks {
    pub fn new(instants: &[i64], column: &[f64], reading: Reading) -> Self {
        let observed = instants.iter().zip(column).filter(|(_, value)| !value.is_nan());
        let (times, mut levels): (Vec<i64>, Vec<f64>) = observed.unzip();
        if reading.takes_logs() {
            levels.iter_mut().for_each(|level| *level = libm::log(*level));
        }
        let is_signal = reading == Reading::Signal;
        if !reading.is_level() && !is_signal {
            (1..levels.len()).for_each(|i| levels[i] += levels[i - 1]);
        }
        let shortest = spacing(&times, 4);
        let on_time = times.windows(2).filter(|pair| pair[1] - pair[0] == shortest).count();
        let share = on_time as f64 / times.len() as f64;
        let bar = if shortest % MINUTE == 0 || share > 0.9 { shortest } else { 0 };
        let is_regular = bar > 0 && share > 0.5;
        Self { usual_gap: spacing(&times, 2), times, levels, is_signal, bar, is_regular }
    }

    /// How long after its stamp a value may really have come: the length of a bar, or else the
    /// precision of the stamps, which are taken to be rounded down.
    pub fn blur(&self) -> i64 {
        if self.bar > 0 {
            return self.bar;
        }
        let sample = || self.times.iter().step_by(self.times.len() / 128 + 1);
        let fits = |&unit: &i64| {
            let is_round = |time: &&i64| (*time + JITTER).rem_euclid(unit) <= 2 * JITTER;
            10 * sample().filter(is_round).count() >= 9 * sample().count()
        };
        let units = [10, 100].into_iter().chain(ROUND_GRIDS).chain([250 * MILLI]);
        units.filter(fits).max().map_or(1, |unit| unit - JITTER)
    }

    /// Whether nearly all stamps of each are also the other's.
    pub fn shares_stamps(&self, other: &Self) -> bool {
        let mut theirs = other.times.iter().peekable();
        let is_shared = |time: &&i64| {
            while theirs.next_if(|other| other < time).is_some() {}
            theirs.peek() == Some(time)
        };
        10 * self.times.iter().filter(is_shared).count()
            >= 9 * self.times.len().max(other.times.len())
    }

    /// When the level changes, and by how much. The move is NaN where a session opens.
    pub fn changes(&self) -> (Vec<i64>, Vec<f64>) {
        let least = ROUNDING * self.levels.iter().fold(0.0, |most, x| x.abs().max(most));
        let (mut times, mut moves) = (Vec::new(), Vec::new());
        for session in self.sessions(self.usual_gap) {
            let mut last = f64::NAN;
            for (&time, &level) in self.times[session.clone()].iter().zip(&self.levels[session]) {
                if last.is_nan() || (level - last).abs() > least {
                    times.push(time);
                    moves.push(level - replace(&mut last, level));
                }
            }
        }
        times.shrink_to_fit();
        (times, moves)
    }

    /// Whether restored ticks are in order and in range.
    pub fn is_valid(&self) -> bool {
        self.times.len() == self.levels.len()
            && self.times.is_sorted_by(|a, b| a < b)
            && self.times.iter().all(|time| (-MAX_SPAN..MAX_SPAN).contains(time))
            && [self.usual_gap, self.bar].iter().all(|gap| (0..2 * MAX_SPAN).contains(gap))
            && (self.bar > 0 || !self.is_regular)
    }

    /// The finest round grid on which under a quarter of the returns are zero.
    pub fn grid(&self, runner: &Runner) -> Result<Option<i64>> {
        for every in ROUND_GRIDS.into_iter().filter(|&every| every >= self.usual_gap) {
            runner.advance(0)?;
            let (mut cells, mut changes) = (0, 0);
            for session in self.sessions(every) {
                cells += cell(self.times[session.end - 1], every);
                cells -= cell(self.times[session.start], every);
                changes += self.samples(session, every).count() as i64 - 1;
            }
            if 4 * changes > 3 * cells {
                return Ok(Some(every));
            }
        }
        Ok(None)
    }

    /// A longer silence is a break in trading.
    pub fn longest_pause(&self, every: i64) -> i64 {
        (3 * every).max(self.usual_gap.saturating_mul(20).clamp(30 * MINUTE, 4 * HOUR))
    }

    /// The stretches between breaks in trading.
    fn sessions(&self, every: i64) -> impl Iterator<Item = Range<usize>> {
        let pause = self.longest_pause(every);
        let mut start = 0;
        self.times.chunk_by(move |a, b| b - a <= pause).map(move |session| {
            start += session.len();
            start - session.len()..start
        })
    }

    /// For each cell that ends on a new level, the observation that set it.
    fn samples(&self, session: Range<usize>, every: i64) -> impl Iterator<Item = usize> {
        let (mut changed, mut sampled) = (session.start, f64::NAN);
        let (end, mut cell_end) = (session.end, i64::MIN);
        session.filter_map(move |i| {
            if self.levels[i] != self.levels[changed] {
                changed = i;
            }
            if self.times[i] > cell_end {
                cell_end = cell(self.times[i], every) * every;
            }
            let closes_cell = i + 1 == end || self.times[i + 1] > cell_end;
            (closes_cell && self.levels[i] != sampled).then(|| {
                sampled = self.levels[i];
                changed
            })
        })
    }

    /// When each step ends: at the last change in a cell, and not at the cell's end, or a series
    /// would seem to lead any that trades less often. A signal steps whenever it changes.
    ///
    /// Each session starts with `lags` empty steps, so that no lag reaches across a break.
    pub fn ends(&self, every: i64, lags: usize) -> Vec<i64> {
        let mut ends = Vec::new();
        for session in self.sessions(every) {
            let samples = self.samples(session, if self.is_signal { 1 } else { every });
            for (step, i) in samples.enumerate() {
                ends.extend(repeat_n(self.times[i], if step == 0 { lags } else { 1 }));
            }
        }
        ends
    }

    /// The move over each step, or a signal's level at its end. It is NaN where there is no
    /// observation at the end, and across a break.
    pub fn moves(&self, ends: &[i64], every: i64) -> Vec<f64> {
        let (pause, mut next, mut last) = (self.longest_pause(every), 0, f64::NAN);
        let step = |&end: &i64| {
            let mut level = f64::NAN;
            while let Some(&time) = self.times.get(next).filter(|&&time| time <= end) {
                if next > 0 && time - self.times[next - 1] > pause {
                    last = f64::NAN;
                }
                level = if time == end { self.levels[next] } else { f64::NAN };
                next += 1;
            }
            if self.is_signal || level.is_nan() { level } else { level - replace(&mut last, level) }
        };
        ends.iter().map(step).collect()
    }
}

/// The grid point at or after `time`, counted from 1970.
pub fn cell(time: i64, every: i64) -> i64 {
    (time + every - 1).div_euclid(every)
}
