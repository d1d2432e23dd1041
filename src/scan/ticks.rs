//! Ticks and intraday bars: the grid, the breaks between trading days, and moves between price
//! changes.

use std::ops::Range;

use super::moves::Reading;
use super::panel::{DAY, HOUR, MINUTE, SECOND};
use super::ranks;
use super::schedule::{NOWHERE, Schedule, Timing, spacing};
use crate::{Result, Runner};

const MILLI: i64 = SECOND / 1000;
#[rustfmt::skip]
const ROUND_GRIDS: [i64; 28] = [
    MILLI, 2 * MILLI, 5 * MILLI, 10 * MILLI, 20 * MILLI, 50 * MILLI, 100 * MILLI, 200 * MILLI,
    500 * MILLI, SECOND, 2 * SECOND, 5 * SECOND, 10 * SECOND, 15 * SECOND, 30 * SECOND, MINUTE,
    2 * MINUTE, 3 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR,
    4 * HOUR, 6 * HOUR, 12 * HOUR, DAY,
];

/// One series' observations, as levels whose differences are its moves.
pub(super) struct Ticks {
    times: Vec<i64>,
    levels: Vec<f64>,
    usual_gap: i64,
}

/// A series' steps as a target: one for each grid cell in which its price changed.
#[derive(Default)]
pub(super) struct Steps {
    /// NaN at a break.
    pub moves: Vec<f64>,
    /// The last price change in each step. The next window opens there and not at the cell's end,
    /// or a series would seem to lead any that trades less often.
    pub ends: Vec<i64>,
}

/// A series' moves as a source: at each price change, the move over the grid length before it.
#[derive(Default)]
pub(super) struct News {
    pub ranks: Vec<u8>,
    pub times: Vec<i64>,
    /// The last change before each move began, which is the next lag.
    pub previous: Vec<u32>,
}

impl Ticks {
    pub fn new(instants: &[i64], column: &[f64], reading: Reading) -> Self {
        let observed = instants.iter().zip(column).filter(|(_, value)| !value.is_nan());
        let (times, mut levels): (Vec<i64>, Vec<f64>) = observed.unzip();
        if matches!(reading, Reading::Prices | Reading::Relatives) {
            levels.iter_mut().for_each(|level| *level = libm::log(*level));
        }
        if !reading.is_level() {
            (1..levels.len()).for_each(|i| levels[i] += levels[i - 1]);
        }
        Self { usual_gap: spacing(&times, 2), times, levels }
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

    /// The stretches between breaks in trading.
    fn sessions(&self, every: i64) -> impl Iterator<Item = Range<usize>> {
        let pause = (3 * every).max((20 * self.usual_gap).clamp(30 * MINUTE, 4 * HOUR));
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

    /// Each session starts with `lags` missing steps, so that no lag reaches across a break.
    pub fn steps(&self, every: i64, lags: usize) -> Steps {
        let mut steps = Steps::default();
        for session in self.sessions(every) {
            let mut last = None;
            for i in self.samples(session, every) {
                let count = if last.is_some() { 1 } else { lags };
                let start = last.replace(self.levels[i]).unwrap_or(f64::NAN);
                steps.moves.extend(std::iter::repeat_n(self.levels[i] - start, count));
                steps.ends.extend(std::iter::repeat_n(self.times[i], count));
            }
        }
        steps
    }

    /// `scales` are those of `steps`.
    pub fn news(&self, every: i64, steps: &Steps, scales: &[f64]) -> News {
        let mut news = News::default();
        let (mut moves, mut move_scales) = (Vec::new(), Vec::new());
        let mut step = 0;
        for session in self.sessions(every) {
            let (mut start, mut earlier) = (session.start, news.times.len());
            let first_change = earlier;
            for i in session.clone().skip(1).filter(|&i| self.levels[i] != self.levels[i - 1]) {
                let began = self.times[i] - every;
                while self.times[start + 1] <= began {
                    start += 1;
                }
                while news.times.get(earlier).is_some_and(|&time| time <= began) {
                    earlier += 1;
                }
                while step + 1 < scales.len() && steps.ends[step] <= began {
                    step += 1;
                }
                moves.push(self.levels[i] - self.levels[start]);
                move_scales.push(scales[step]);
                news.times.push(self.times[i]);
                news.previous.push(if earlier > first_change {
                    earlier as u32 - 1
                } else {
                    NOWHERE
                });
            }
            // The session's last move is news for one more cell.
            moves.push(f64::NAN);
            move_scales.push(1.0);
            news.times.push(self.times[session.end - 1] + every);
            news.previous.push(NOWHERE);
        }
        news.ranks = ranks::ranks(&moves, move_scales.into_iter());
        news
    }

    pub fn schedule(&self, known: Vec<i64>, opens: Vec<i64>, every: i64) -> Schedule {
        let shortest = spacing(&self.times, 4);
        let bar = if shortest % MINUTE == 0 { shortest } else { 0 };
        Schedule::of_instants(Timing { known, opens, shelf_life: (3 * every).max(4 * HOUR) }, bar)
    }
}

/// The grid point at or after `time`, counted from 1970.
fn cell(time: i64, every: i64) -> i64 {
    (time + every - 1).div_euclid(every)
}
