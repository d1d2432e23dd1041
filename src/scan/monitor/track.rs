//! One series' values as moves in deviations, each from what came before it alone.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::linear::columns::clip;
use crate::scan::clean::reading::Reading;
use crate::scan::encode::coded::FEATURE_RANGE;
use crate::scan::encode::standardise::LARGEST;

/// The moves that only teach a series' scale.
const WARM_UP: f64 = 20.0;
/// How fast the expected size of a move forgets earlier moves.
const MOVE_DECAY: f64 = 0.94;
/// The steps over which slowly changing habits are averaged.
const LONG: f64 = 2000.0;
/// Two steps lie on a line if they differ by under this share.
const STRAIGHT: f64 = 1.0 / 32.0;
/// On a spline they differ by under this share, which counts for so much of a straight step.
const SMOOTH: (f64, f64) = (0.25, 0.25);
/// A series is taken to be interpolated once this share of its steps, beyond chance, do so.
const INTERPOLATED: f64 = 0.08;

/// The size to expect of the next value, from earlier ones.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExpectedSize {
    recent: f64,
    usual: f64,
    count: f64,
}

impl ExpectedSize {
    /// The reciprocal of the deviation, or 0 until there have been enough values.
    #[inline(always)]
    pub fn precision(&self) -> f64 {
        // A deviation is about 1.3 mean sizes. The last 3% keep it above zero after a long calm.
        let deviation = 1.3 * (0.97 * self.recent + 0.03 * self.usual);
        if self.count < WARM_UP || deviation < f64::MIN_POSITIVE { 0.0 } else { 1.0 / deviation }
    }

    #[inline(always)]
    pub fn learn(&mut self, value: f64, decay: f64) {
        // A split or a bad tick must not silence the steps after it.
        let most = if self.precision() > 0.0 { 16.0 * self.usual.max(self.recent) } else { 1e300 };
        let size = value.abs().min(most);
        self.count = LONG.min(self.count + 1.0);
        self.usual += (size - self.usual) / self.count;
        self.recent += (size - self.recent) * (1.0 - decay).max(1.0 / self.count);
    }
}

/// What a series did at one of its group's steps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    /// The move, if this step and the one before have values. It may be zero.
    pub change: Option<f64>,
    /// The move in deviations, or 0 if there was none.
    pub z: f32,
    /// The same less the series' drift, and cut off as a source's.
    pub whole: f32,
    /// Whether it also moved the step before. The move after a gap holds older news.
    pub is_usable: bool,
    /// Whether it has a value, at which the next window opens.
    pub has_value: bool,
    /// The precision of this move, and of the next.
    pub precisions: [f64; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Track {
    pub reading: Reading,
    /// The last value, and its stamp.
    last: Option<(f64, i64)>,
    /// How many values there have been, and how many were negative.
    values: [f64; 2],
    scale: ExpectedSize,
    /// The sums whose ratio is the mean move, weighted by precision.
    drift: [f64; 2],
    /// The last step's move, or NaN.
    previous: f64,
    had_value: bool,
    /// Recent steps, and how many more of them ran straight on than chance explains.
    straight: [f64; 2],
    /// The precisions of the last steps, newest first.
    precisions: VecDeque<f64>,
}

impl Track {
    pub fn new(reading: Reading) -> Self {
        Self {
            reading,
            last: None,
            values: [0.0; 2],
            scale: ExpectedSize::default(),
            drift: [0.0; 2],
            previous: f64::NAN,
            had_value: false,
            straight: [0.0; 2],
            precisions: VecDeque::new(),
        }
    }

    /// `value` if this series' reading can use it, and otherwise NaN.
    pub fn usable(&mut self, value: f64) -> f64 {
        if self.reading == Reading::Prices && value.is_finite() {
            self.values = [self.values[0] + 1.0, self.values[1] + f64::from(value < 0.0)];
            // As in the scan, a stray negative price is a bad tick, and many make a rate or a spread.
            if self.values[1] > 2.0 && 50.0 * self.values[1] > self.values[0] {
                *self = Self::new(Reading::Levels);
            }
        }
        let mut value = [value];
        self.reading.blank(&mut value);
        value[0]
    }

    /// The move up to a usable `value`. None crosses a silence longer than `pause`.
    pub fn read(&mut self, value: f64, stamp: i64, pause: Option<i64>, work: &mut Vec<f64>) -> f64 {
        if value.is_nan() {
            return value;
        }
        let (last, then) = self.last.replace((value, stamp)).unwrap_or((f64::NAN, stamp));
        self.reading.moves(&[last, value], work);
        let is_break = pause.is_some_and(|pause| stamp.saturating_sub(then) > pause);
        // Midpoints that are the same may differ by a rounding error.
        let is_same = self.reading.is_level() && (value - last).abs() <= 1e-13 * value.abs();
        match () {
            () if is_break || !work[1].is_finite() => f64::NAN,
            () if is_same => 0.0,
            () => work[1],
        }
    }

    /// Makes the next move start from the latest of the revised `values`, unless it has a later one.
    /// Gives the value that it starts from, and its stamp.
    pub fn revise(
        &mut self,
        values: impl DoubleEndedIterator<Item = (f64, i64)>,
    ) -> Option<(f64, i64)> {
        let is_usable = |&(value, _): &(f64, i64)| {
            let mut value = [value];
            self.reading.blank(&mut value);
            !value[0].is_nan()
        };
        let latest = values.rev().find(is_usable);
        let is_current = |&(_, stamp): &(f64, i64)| self.last.is_none_or(|last| last.1 <= stamp);
        self.last = latest.filter(is_current).or(self.last);
        self.last
    }

    /// An interpolated value holds later news, so such a series neither leads nor is forecast.
    pub fn is_interpolated(&self) -> bool {
        self.straight[1] > INTERPOLATED * self.straight[0] + 2.0
    }

    /// Takes a step with this `change`. `rescaled` gets it in the deviations of each earlier step.
    pub fn step(&mut self, has_value: bool, change: f64, rescaled: &mut [f32]) -> Step {
        let (moved, moved_before) = (change.abs() > 0.0, self.previous.abs() > 0.0);
        if moved && moved_before {
            let within = |share: f64| {
                [self.previous, -self.previous]
                    .map(|other| f64::from((change - other).abs() < share * change.abs()))
            };
            let ([straight, undone], [smooth, reversed]) = (within(STRAIGHT), within(SMOOTH.0));
            // On a coarse tick, a step repeats the last no more often than it undoes it.
            let excess = straight - 2.5 * undone + SMOOTH.1 * (smooth - reversed);
            let kept = self.straight.map(|sum| sum * (1.0 - 1.0 / LONG));
            self.straight = [kept[0] + 1.0, kept[1] + excess];
        }
        let precision = if self.is_interpolated() { 0.0 } else { self.scale.precision() };
        let mut step = Step { has_value, ..Step::default() };
        step.change = (self.had_value && precision > 0.0 && !change.is_nan()).then_some(change);
        rescaled.fill(0.0);
        if moved && precision > 0.0 {
            let centred = change - self.drift[0] / (self.drift[1] + 100.0 * precision) / precision;
            let feature = |precision: f64| clip((centred * precision) as f32, FEATURE_RANGE);
            step.z = clip((change * precision) as f32, LARGEST);
            (step.whole, step.is_usable) = (feature(precision), moved_before);
            if step.is_usable {
                rescaled.iter_mut().zip(&self.precisions).for_each(|(x, &then)| *x = feature(then));
            }
            let kept = self.drift.map(|sum| sum * (1.0 - 1.0 / LONG));
            self.drift = [kept[0] + f64::from(step.z) * precision, kept[1] + precision];
        }
        if moved {
            self.scale.learn(change, MOVE_DECAY);
        }
        self.precisions.push_front(precision);
        self.precisions.truncate(rescaled.len());
        (self.previous, self.had_value) = (change, has_value);
        let next = if self.is_interpolated() { 0.0 } else { self.scale.precision() };
        Step { precisions: [precision, next], ..step }
    }
}
