//! What a series does by the calendar: its seasons, and whether its level wanders.
//!
//! Two unrelated series that share a season each tell the other's place in it, which passes for a
//! lead. A season shows as lines that stand out of the spectrum around them.

use std::f64::consts::{LN_2, PI, TAU};
use std::ops::Range;

use super::fourier::Fourier;
use super::short_seasons::period_of_few_cycles;
use crate::Runner;
use crate::error::Result;

/// Shorter series have no spectrum to speak of.
const FEWEST_STEPS: usize = 32;
const LONGEST_PERIOD: usize = 400;
const MOST_WAVES: usize = 12;
/// A line is compared with the median of this many independent frequencies around it.
const NEIGHBOURS: usize = 64;
/// The `-ln p` that a pattern needs. No harmonic counts for more, so one wave makes no pattern.
const PATTERN_SURPRISE: f64 = 12.0;
/// The `-ln p` that a wave needs, after allowing for the number of frequencies.
const WAVE_SURPRISE: f64 = 5.0;
/// From this strength on, a season is beyond doubt.
const PLAIN: f64 = 30.0;
/// The same for a pattern of few cycles, whose strength counts from its bar.
const PLAIN_IN_FEW: f64 = 2.0;
/// With fewer steps, the spectrum is too coarse to tell a pattern from a wave or a rhythm.
const FINE_SPECTRUM: usize = 128;

/// The parts of a series that repeat.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Seasons {
    /// The whole number of steps after which a pattern of any shape repeats.
    pub period: Option<usize>,
    /// The cycles per step of each further wave, strongest first.
    pub waves: Vec<f64>,
    is_plain: bool,
}

impl Seasons {
    /// The seasons of `values`, in which NaN is missing.
    pub fn find(values: &[f64], runner: &Runner) -> Result<Self> {
        if values.len() < FEWEST_STEPS {
            return Ok(Self::default());
        }
        let fourier = Fourier::new(2 * values.len())?;
        let flat = flattened(values);
        let spectrum = Spectrum::new(&flat, &fourier, runner)?;
        let with = |period: Option<usize>, rest: &Spectrum, is_plain: bool| {
            let (heights, waves): (Vec<f64>, _) = rest.lines().into_iter().unzip();
            Self { period, waves, is_plain: is_plain || heights.iter().any(|&own| own > PLAIN) }
        };
        let without = |values: &[f64], period: usize| {
            let mut rest = values.to_vec();
            remove_pattern(&mut rest, period);
            rest
        };
        let rest = |period| Spectrum::new(&flattened(&without(values, period)), &fourier, runner);
        if let Some((strength, period)) = period_of_few_cycles(&flat, LONGEST_PERIOD) {
            let noise = Spectrum::new(&without(&flat, period), &fourier, runner)?;
            if values.len() < FINE_SPECTRUM || spectrum.has_pattern(period, &noise) {
                return Ok(with(Some(period), &rest(period)?, strength > PLAIN_IN_FEW));
            }
        }
        Ok(match spectrum.best_period() {
            Some((strength, period)) => with(Some(period), &rest(period)?, strength > PLAIN),
            None => with(None, &spectrum, false),
        })
    }

    /// Whether nothing repeats.
    pub fn is_empty(&self) -> bool {
        self.period.is_none() && self.waves.is_empty()
    }

    /// Whether something repeats beyond doubt.
    pub fn is_plain(&self) -> bool {
        self.is_plain
    }

    /// The length of each season in steps.
    #[cfg(any(test, feature = "python"))]
    pub fn lengths(&self) -> Vec<f64> {
        let waves = self.waves.iter().map(|cycles| 1.0 / cycles);
        self.period.map(|period| period as f64).into_iter().chain(waves).collect()
    }

    /// Four columns for each wave: its sine and cosine, and both growing with time. The last two
    /// absorb an error in the frequency, and a slow change in size.
    pub(super) fn wave_columns(&self, steps: usize) -> impl Iterator<Item = Vec<f64>> {
        self.waves.iter().flat_map(move |&cycles| {
            let [sines, cosines] = wave(cycles, steps);
            let (growing_sines, growing_cosines) = (growing(&sines), growing(&cosines));
            [sines, cosines, growing_sines, growing_cosines]
        })
    }

    /// These seasons and those of `other`, in series of so many `steps`.
    pub(super) fn joined(&self, other: &Self, steps: usize) -> Self {
        let period = match (self.period, other.period) {
            (Some(a), Some(b)) => (a..=steps / 4).step_by(a).find(|common| common % b == 0),
            _ => None,
        };
        let is_new = |cycles: &&f64| {
            self.waves.iter().all(|own| (own - *cycles).abs() * steps as f64 > 0.25)
        };
        Self {
            period: period.or(self.period).or(other.period),
            waves: self.waves.iter().chain(other.waves.iter().filter(is_new)).copied().collect(),
            is_plain: self.is_plain,
        }
    }
}

/// The sine and the cosine with so many `cycles` per step.
pub(super) fn wave(cycles: f64, steps: usize) -> [Vec<f64>; 2] {
    // Sums of two angles take few calls of `sincos`, and gather no rounding as repeated turns would.
    let angle = |step: usize| libm::sincos(TAU * (cycles * step as f64).fract());
    let within = Vec::from_iter((0..=steps.isqrt()).map(angle));
    let [mut sines, mut cosines] = [(); 2].map(|()| Vec::with_capacity(steps));
    for start in (0..steps).step_by(within.len()) {
        let ((sin, cos), within) = (angle(start), &within[..within.len().min(steps - start)]);
        sines.extend(within.iter().map(|turn| sin * turn.1 + cos * turn.0));
        cosines.extend(within.iter().map(|turn| cos * turn.1 - sin * turn.0));
    }
    [sines, cosines]
}

/// Each value times its step's place in time, which runs from -1/2 to 1/2.
pub(super) fn growing(values: &[f64]) -> Vec<f64> {
    let each = values.iter().enumerate();
    each.map(|(step, x)| x * (step as f64 / values.len() as f64 - 0.5)).collect()
}

/// Subtracts the mean of each place in the period.
pub(super) fn remove_pattern(values: &mut [f64], period: usize) {
    let means = pattern_of(values, period);
    values.iter_mut().zip(means.iter().cycle()).for_each(|(value, mean)| *value -= mean);
}

/// The mean of each place in the period, net of a straight trend. Otherwise the means would turn the
/// trend into a staircase, whose steps any other such series would seem to foresee.
pub(super) fn pattern_of(values: &[f64], period: usize) -> Vec<f64> {
    let rise = mean(values.iter().skip(period).zip(values).map(|(later, value)| later - value));
    let slope = if rise.is_finite() { rise / period as f64 } else { 0.0 };
    let mut sums = vec![(0.0, 0.0); period];
    let each = values.iter().enumerate().zip((0..period).cycle());
    for ((step, value), place) in each.filter(|((_, value), _)| !value.is_nan()) {
        sums[place] = (sums[place].0 + value - slope * step as f64, sums[place].1 + 1.0);
    }
    sums.into_iter().map(|(sum, n)| sum / n).collect()
}

/// The mean of the values that are not NaN.
pub(super) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, n) = values.filter(|x| !x.is_nan()).fold((0.0, 0.0), |(s, n), x| (s + x, n + 1.0));
    sum / n
}

/// The mean squared deviation of the values that are not NaN.
pub(super) fn variance(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied());
    mean(values.iter().map(|value| (value - centre).powi(2)))
}

/// Zero if there are no values.
fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

/// The mean squared change over the variance: 2 for independent values, and near 0 for a walk.
pub(super) fn roughness(values: &[f64]) -> f64 {
    mean(values.windows(2).map(|pair| (pair[1] - pair[0]).powi(2))) / variance(values)
}

/// Whether the level has no mean to return to, as with a random walk or a trend.
pub(super) fn wanders(values: &[f64]) -> bool {
    const BLOCKS: usize = 32;
    let blocks = values.chunks(values.len().div_ceil(BLOCKS).max(1));
    let slow = roughness(&Vec::from_iter(blocks.map(|block| mean(block.iter().copied()))));
    // A walk has under 1 here, 99 times in 100. Noise on top of it hides its smoothness.
    slow < 0.3 || (slow < 1.0 && is_as_smooth_as_a_walk(values))
}

/// A walk's roughness times its length is under 42, 99 times in 100, and under 58 about its trend.
pub(super) fn is_as_smooth_as_a_walk(values: &[f64]) -> bool {
    roughness(values) * (values.len() as f64) < 60.0
}

/// Columns that follow a drifting level: three powers of time, then the [`moving_averages`].
pub(super) fn drift_columns(values: &[f64]) -> [Vec<f64>; 6] {
    let time =
        Vec::from_iter((0..values.len()).map(|t| 2.0 * t as f64 / values.len() as f64 - 1.0));
    let power = |power: fn(f64) -> f64| Vec::from_iter(time.iter().map(|&t| power(t)));
    let [quick, middling, slow] = moving_averages(values);
    [power(|t| t), power(|t| t * t), power(|t| t * t * t), quick, middling, slow]
}

/// Three weighted means of the values before each step, from quick to slow.
pub(super) fn moving_averages(values: &[f64]) -> [Vec<f64>; 3] {
    let mut averages = [(); 3].map(|()| Vec::with_capacity(values.len()));
    let mut levels = [values.iter().copied().find(|value| !value.is_nan()).unwrap_or(0.0); 3];
    for value in values {
        for ((averages, level), span) in
            averages.iter_mut().zip(&mut levels).zip([8.0, 32.0, 128.0])
        {
            averages.push(*level);
            *level += if value.is_nan() { 0.0 } else { (value - *level) * (1.0 / span) };
        }
    }
    averages
}

/// Each value less the last one's share in it, centred. That flattens a persistent series' spectrum.
fn flattened(values: &[f64]) -> Vec<f64> {
    let memory = (1.0 - roughness(values) / 2.0).clamp(0.0, 1.0);
    let mut flat = Vec::from_iter(values.windows(2).map(|pair| pair[1] - memory * pair[0]));
    let centre = mean(flat.iter().copied());
    flat.iter_mut().for_each(|value| *value -= centre);
    flat
}

/// A periodogram, as multiples of its local level.
struct Spectrum {
    /// From no cycles to half a cycle per step.
    power: Vec<f64>,
    level: Vec<f64>,
    steps: usize,
}

impl Spectrum {
    /// Of values that have been [`flattened`].
    fn new(flat: &[f64], fourier: &Fourier, runner: &Runner) -> Result<Self> {
        let (steps, mut flat) = (flat.len(), flat.to_vec());
        let (turn, mut angle) = (libm::sincos(PI / steps as f64), (0.0, 1.0));
        for value in &mut flat {
            // Hann's window keeps a strong line from spilling over its neighbours.
            *value = if value.is_nan() { 0.0 } else { *value * angle.0 * angle.0 };
            angle = (angle.0 * turn.1 + angle.1 * turn.0, angle.1 * turn.1 - angle.0 * turn.0);
        }
        let [re, im] = fourier.transform([&flat, &[]], runner)?;
        let power = Vec::from_iter((0..=fourier.len() / 2).map(|i| re[i] * re[i] + im[i] * im[i]));

        // Rounding is all that lies between the lines of a series with no noise.
        let least = 1e-12 * mean(power.iter().copied()) + f64::MIN_POSITIVE;
        let (mut level, spacing) = (vec![least; power.len()], fourier.len() / steps);
        let width = (NEIGHBOURS * fourier.len() / steps).min(power.len());
        for start in (0..power.len()).step_by(width / 2) {
            let around = start.min(power.len() - width)..power.len().min(start + width);
            let typical =
                median(power[around.clone()].iter().copied().step_by(spacing).collect()) / LN_2;
            level[around].iter_mut().for_each(|level| *level = level.max(typical));
        }
        Ok(Self { power, level, steps })
    }

    fn height(&self, place: usize) -> f64 {
        self.power[place] / self.level[place]
    }

    /// The places in `power` to one cycle per step.
    fn places(&self) -> f64 {
        2.0 * (self.power.len() - 1) as f64
    }

    /// Whether the harmonics of `period` stand out together from the `noise` that its pattern leaves.
    /// Those of one wave do not, nor those of a rhythm, which leaves a hill in the noise too.
    fn has_pattern(&self, period: usize, noise: &Self) -> bool {
        let (harmonics, spacing) = (period / 2, self.places() / period as f64);
        // The pattern's means took their share of the noise.
        let left = 1.0 - period as f64 / self.steps as f64;
        let mean_at = |power: &[f64], offset: f64, share: f64| {
            let places = (1..=harmonics).map(|j| ((j as f64 + offset) * spacing + 0.5) as usize);
            mean(places.map(|at| (share * power[at] / noise.level[at]).min(PATTERN_SURPRISE)))
        };
        let between = mean_at(&noise.power, -0.5, left).max(1.0);
        let ratio = (mean_at(&self.power, 0.0, left) / between).max(1.0);
        harmonics as f64 * (ratio - 1.0 - libm::log(ratio)) > PATTERN_SURPRISE / 2.0
    }

    /// The period whose harmonics stand out most together, with their surprise.
    fn best_period(&self) -> Option<(f64, usize)> {
        let heights = (0..self.power.len()).map(|place| self.height(place).min(PATTERN_SURPRISE));
        let heights = Vec::from_iter(heights);
        let overall = mean(heights.iter().copied()).max(1.0);
        let surprise = |period: usize| {
            let (harmonics, spacing) = (period / 2, self.places() / period as f64);
            let mean_at = |offset: f64| {
                let height = |j: usize| heights[((j as f64 + offset) * spacing + 0.5) as usize];
                (1..=harmonics).map(height).sum::<f64>() / harmonics as f64
            };
            // In a rugged spectrum, the places between the harmonics stand out as well.
            let ratio = mean_at(0.0) / overall;
            let ratio =
                if ratio > 1.0 { ratio.min(mean_at(0.0) / mean_at(-0.5)).max(1.0) } else { 1.0 };
            (harmonics as f64 * (ratio - 1.0 - libm::log(ratio)), period)
        };
        let periods = (2..=LONGEST_PERIOD.min(self.steps / 4)).rev().map(surprise);
        periods.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > PATTERN_SURPRISE)
    }

    /// The height and the frequency of each line, highest first.
    fn lines(&self) -> Vec<(f64, f64)> {
        let (last, cycle) = (self.power.len() - 1, self.places() / self.steps as f64);
        let bar = libm::log(self.steps as f64 / 2.0) + WAVE_SURPRISE;
        let reach = (3.0 * cycle) as usize;
        let is_peak = |&place: &usize| {
            let around = &self.power[place - reach..=last.min(place + reach)];
            // A rhythm that drifts in phase makes a narrow hill, and a season a line on its own.
            let typical = |side: Range<usize>| median(self.power[side].to_vec()) / LN_2;
            let below = || typical(place.saturating_sub(4 * reach)..place - reach);
            let above = || typical((place + reach).min(last)..(place + 4 * reach).min(last));
            self.height(place) > bar
                && around.iter().all(|&other| other <= self.power[place])
                && 1.5 * self.power[place] > bar * below().max(above())
        };
        let line = |place: usize| {
            let beside = [place - 1, place, if place == last { last - 1 } else { place + 1 }];
            let [a, b, c] = beside.map(|place| libm::log(self.power[place] + f64::MIN_POSITIVE));
            let shift = (a - c) / (2.0 * (a - 2.0 * b + c)).min(-1e-9);
            (self.height(place), (place as f64 + shift) / self.places())
        };
        let mut lines = Vec::from_iter((reach..=last).filter(is_peak).map(line));
        lines.sort_by(|a, b| b.0.total_cmp(&a.0));
        lines.truncate(MOST_WAVES);
        lines
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    fn found(season: impl Fn(usize) -> f64) -> Seasons {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let values = Vec::from_iter((0..3000).map(|t| season(t) + rng.random_range(-1.0..1.0)));
        Seasons::find(&values, &Runner::default()).unwrap()
    }

    #[test]
    fn patterns_and_waves_are_told_from_noise_and_trends() {
        assert!(found(|_| 0.0).is_empty() && found(|t| t as f64).is_empty());
        assert_eq!(found(|t| ((t % 24).pow(2) as f64).sin()).lengths(), [24.0]);
        let wave = found(|t| (TAU * t as f64 / 29.53).sin());
        assert!(wave.is_plain() && wave.period.is_none());
        assert!((wave.lengths()[0] - 29.53).abs() < 0.02);
    }
}
