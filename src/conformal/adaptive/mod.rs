//! Intervals around any forecasts that keep their coverage when the data drift.
//!
//! Plain conformal prediction needs exchangeable residuals, and a time series seldom has them.
//! Here a radius is built in three parts:
//!
//! 1. Each residual is divided by a forecast of its size, which follows changing volatility.
//! 2. The latest of these scores give the usual conformal bound.
//! 3. Feedback from the misses corrects what is left, as in adaptive conformal inference. A slow
//!    part holds the long-run rate, and a fast part cuts a burst of misses short.

mod scale;
mod window;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::scale::{Averages, ScaleMixture};
use self::window::{ScoreWindow, WINDOW};
use super::predictor::{LATE_BYTES, Ticket};
use crate::Runner;
use crate::error::{Error, Result, ensure, with_room};
use crate::ocm::{Interval, MAX_MAGNITUDE, MAX_STEPS, Significance, check_headroom};
use crate::saved::Saved;

/// The least error rate. A step costs time in proportion to the window.
const LEAST_RATE: f64 = 1e-4;
/// Each miss more than is due widens later intervals by this share.
const WIDENING: f64 = 0.01;
/// A spell in which nothing can be missed, such as a halt in trading, narrows them only so far.
const LEAST_LOG_WIDENING: f64 = -1.0;
/// Misses count towards a burst when they come faster than this many times the error rate.
const BURST_RATE: f64 = 1.1;
/// A burst of this many misses is left alone, as chance often brings one.
const FREE_BURST: f64 = 3.0;
/// The radius gains this many scales, times the square of the misses past [`FREE_BURST`].
const BURST_GAIN: f64 = 0.15;
const LONGEST_BURST: f64 = 9.0;
/// The steps between looks at the runner.
const BLOCK: usize = 1 << 12;

/// Intervals around forecasts, which miss at the chosen rate however the data drift.
///
/// There is nothing to tune and nothing random. The state is a few kilobytes, beside any labels
/// that are awaited. Intervals are infinite until about `1 / significance` labels have come.
///
/// ```
/// use prequential::conformal::{Adaptive, Significance};
///
/// let mut adaptive = Adaptive::new(Significance::new(0.1)?)?;
/// let mut misses = 0;
/// for step in (0..5000).map(f64::from) {
///     let (forecast, y) = (0.0, step * (step * step).sin()); // ever noisier
///     misses += i32::from(!adaptive.interval(forecast).contains(y));
///     adaptive.update(forecast, y)?;
/// }
/// assert!((480..520).contains(&misses));
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adaptive {
    level: Significance,
    scale: ScaleMixture,
    scores: ScoreWindow,
    /// In proportion to the misses so far, less those that were due.
    log_widening: f64,
    /// The most by which any run of steps that ends now has missed more than [`BURST_RATE`] allows.
    burst: f64,
    steps: u64,
    labels: u64,
    /// The predictions of postponed steps.
    waiting: BTreeMap<u64, Prediction>,
    /// Labels that a run holds back, by the step after which each is due and its own step.
    due: BTreeMap<(u64, u64), (Prediction, f64)>,
}

/// What a label is judged against, however late it comes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Prediction {
    forecast: f64,
    radius: f64,
    scale: f64,
    averages: Averages,
    /// How many labels had come.
    labels: u64,
}

impl Prediction {
    fn interval(&self) -> Interval {
        Interval::around(self.forecast, self.radius)
    }
}

impl Adaptive {
    /// Fails if the error rate is under 0.0001.
    pub fn new(level: Significance) -> Result<Self> {
        let rate = level.rate();
        ensure!(rate >= LEAST_RATE, Limit, "significance must be {LEAST_RATE} or more, not {rate}");
        let (scores, log_widening, burst, steps, labels, waiting, due) = Default::default();
        let scale = ScaleMixture::NEW;
        Ok(Self { level, scale, scores, log_widening, burst, steps, labels, waiting, due })
    }

    /// The error rate that it aims at.
    pub fn significance(&self) -> Significance {
        self.level
    }

    /// The number of steps that have ended.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The interval for the coming step. A forecast of NaN gives ends of NaN.
    pub fn interval(&self, forecast: f64) -> Interval {
        self.predict(forecast).interval()
    }

    /// Ends the step by learning its label. If either number is NaN, nothing is learnt.
    pub fn update(&mut self, forecast: f64, y: f64) -> Result<()> {
        self.step(forecast, y, Some(0)).map(drop)
    }

    /// Ends a step whose label will be given to [`reveal`](Self::reveal).
    pub fn postpone(&mut self, forecast: f64) -> Result<Ticket> {
        check_value(forecast, "forecast", self.steps)?;
        self.waiting.insert(self.steps, self.predict(forecast));
        self.end_step();
        Ok(Ticket(self.steps - 1))
    }

    /// Learns the label of a postponed step, or forgets the step if `y` is NaN. Labels may come
    /// in any order, but when one comes must not depend on its value.
    pub fn reveal(&mut self, Ticket(step): Ticket, y: f64) -> Result<()> {
        check_value(y, "label", step)?;
        let unknown = || Error::Input(format!("step {step} is not waiting for a label"));
        let prediction = self.waiting.remove(&step).ok_or_else(unknown)?;
        self.learn(&prediction, y);
        Ok(())
    }

    /// Takes a step for each label, and returns the intervals. A label is learnt after
    /// `delay(row)` more steps, or never if that is `None`. On an error, nothing is learnt.
    pub fn run(
        &mut self,
        y: &[f64],
        forecasts: &[f64],
        delay: impl Fn(usize) -> Option<u64>,
        runner: &Runner,
    ) -> Result<Vec<Interval>> {
        let (steps, given) = (y.len(), forecasts.len());
        ensure!(steps == given, "there are {steps} labels but {given} forecasts");
        let (mut adaptive, mut intervals) = (self.clone(), with_room(steps, "the intervals")?);
        runner.begin(steps);
        for (y, forecasts) in y.chunks(BLOCK).zip(forecasts.chunks(BLOCK)) {
            if adaptive.due.len() >= BLOCK {
                check_headroom(4 * BLOCK * LATE_BYTES)?;
            }
            for (&y, &forecast) in y.iter().zip(forecasts) {
                intervals.push(adaptive.step(forecast, y, delay(intervals.len()))?);
            }
            runner.advance(y.len())?;
        }
        *self = adaptive;
        Ok(intervals)
    }

    fn step(&mut self, forecast: f64, y: f64, delay: Option<u64>) -> Result<Interval> {
        check_value(forecast, "forecast", self.steps)?;
        check_value(y, "label", self.steps)?;
        let prediction = self.predict(forecast);
        match delay {
            Some(0) if self.due.is_empty() => self.learn(&prediction, y),
            Some(delay) => {
                self.due.insert((self.steps.saturating_add(delay), self.steps), (prediction, y));
            }
            None => {}
        }
        self.end_step();
        Ok(prediction.interval())
    }

    fn end_step(&mut self) {
        self.steps += 1;
        while let Some(entry) = self.due.first_entry().filter(|entry| entry.key().0 < self.steps) {
            let (prediction, y) = entry.remove();
            self.learn(&prediction, y);
        }
    }

    fn predict(&self, forecast: f64) -> Prediction {
        let (scale, bound) = (self.scale.value(), self.scores.bound(self.level));
        let excess = (self.burst - FREE_BURST).max(0.0);
        let scales = bound * libm::exp(self.log_widening) + BURST_GAIN * excess * excess;
        let radius = if scales.is_finite() { scale * scales } else { f64::INFINITY };
        Prediction { forecast, radius, scale, averages: self.scale.averages, labels: self.labels }
    }

    fn learn(&mut self, prediction: &Prediction, y: f64) {
        let residual = y - prediction.forecast;
        if residual.is_nan() {
            return;
        }
        // Feedback that acts late must be gentler, or it swings to and fro.
        let weight = 1.0 / (1.0 + 0.5 * self.labels.saturating_sub(prediction.labels) as f64);
        let (pace, rate) = (weight.sqrt(), self.level.rate());
        self.labels += 1;
        if prediction.radius.is_finite() {
            let miss = f64::from(!prediction.interval().contains(y));
            self.log_widening += WIDENING * pace * (miss - rate);
            self.log_widening = self.log_widening.max(LEAST_LOG_WIDENING);
            self.burst += weight * (miss - BURST_RATE * rate);
            self.burst = self.burst.clamp(0.0, LONGEST_BURST);
        }
        let score = if residual == 0.0 { 0.0 } else { self.score(prediction, residual, pace) };
        self.scores.push(score, WINDOW.max((10.0 / rate) as usize));
    }

    /// Teaches the scale a residual, and returns its size in scales.
    fn score(&mut self, prediction: &Prediction, residual: f64, pace: f64) -> f64 {
        let before = self.scale.value();
        self.scale.update(residual, &prediction.averages, pace);
        if let Some(typical) = self.scale.is_warming_up().then(|| self.scores.typical()).flatten() {
            self.scale.rein_in(typical * before);
        }
        let now = self.scale.value().max(f64::MIN_POSITIVE);
        if self.scale.is_warming_up() {
            // Early scales are wild, so all the scores share the latest, as in plain conformal.
            self.scores.multiply(before / now);
            return residual.abs() / now;
        }
        // How far a miss went does not move the bound, unless a jump fills the window with misses.
        // Then the scale has caught up already, and whole scores would widen intervals twice.
        let scale = if prediction.scale > 0.0 { prediction.scale } else { now };
        residual.abs().min(2.0 * prediction.radius.max(scale)) / scale
    }
}

fn check_value(value: f64, what: &str, step: u64) -> Result<()> {
    ensure!(!value.is_infinite(), "the {what} of step {step} is {value}; use NaN if it is missing");
    let fits = value.is_nan() || value.abs() <= MAX_MAGNITUDE;
    ensure!(fits, Limit, "the {what} of step {step} is past {MAX_MAGNITUDE:e}; rescale");
    Ok(())
}

impl Saved for Adaptive {
    const NAME: &'static str = "adaptive predictor";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        Self::new(Significance::new(self.level.rate())?)?;
        let is_steered = self.log_widening.is_finite() && self.burst.is_finite();
        let is_counted = self.labels <= self.steps && self.steps < MAX_STEPS;
        let is_sound = is_steered && is_counted && self.scale.is_sound() && self.scores.is_sound();
        ensure!(is_sound, Format, "no labels lead to this state");
        Ok(())
    }
}
