//! A forecast of the size of the next residual.

use serde::{Deserialize, Serialize};

const AVERAGES: usize = 7;
/// The weight that each average gives its newest residual. The first has the longest memory. The
/// last two follow negative and positive residuals, as prices swing more after a fall.
const RATES: [f64; AVERAGES] = [0.001, 0.008, 0.025, 0.08, 0.25, 0.15, 0.15];
/// Most weight starts on the longest memory, which is best if nothing drifts.
const PRIOR: [f64; AVERAGES] = [0.64, 0.06, 0.06, 0.06, 0.06, 0.06, 0.06];
const LEARNING_RATE: f64 = 0.05;
/// The share of weight that returns to the prior at each step, so that no average is lost.
const FORGETTING: f64 = 1e-4;
/// A residual counts as at most this many times the sizes before it, so one outlier does little.
const MOST_GROWTH: f64 = 4.0;
/// Up to this many residuals, every average is their plain mean.
const WARM_UP: u32 = 20;

/// Moving averages of the size of residuals, with memories from a few steps to a thousand.
pub(super) type Averages = [f64; AVERAGES];

/// A mixture of [`Averages`], whose weights move towards those that forecast best.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ScaleMixture {
    pub averages: Averages,
    weights: [f64; AVERAGES],
    last_size: f64,
    count: u32,
}

impl ScaleMixture {
    pub const NEW: Self =
        Self { averages: [0.0; AVERAGES], weights: PRIOR, last_size: 0.0, count: 0 };

    /// The forecast. It is 0 only until there has been a residual.
    pub fn value(&self) -> f64 {
        self.mix(&self.averages)
    }

    pub fn is_warming_up(&self) -> bool {
        self.count <= WARM_UP
    }

    fn mix(&self, averages: &Averages) -> f64 {
        self.weights.iter().zip(averages).map(|(weight, average)| weight * average).sum()
    }

    /// Learns a residual that is not 0, and was forecast from the averages as they were `then`.
    pub fn update(&mut self, residual: f64, then: &Averages, pace: f64) {
        self.count = self.count.saturating_add(1);
        let mut size = residual.abs();
        let largest = self.averages.into_iter().fold(self.last_size, f64::max);
        self.last_size = size;
        if self.count > 3 {
            size = size.min(MOST_GROWTH * largest);
        }
        let mut sizes = [size; AVERAGES];
        if !self.is_warming_up() {
            self.reweigh(residual.abs(), then, pace);
            // The other side gets a little, which keeps its average away from subnormal numbers.
            let lean = 0.99_f64.copysign(residual);
            sizes[AVERAGES - 2..].copy_from_slice(&[size * (1.0 - lean), size * (1.0 + lean)]);
        }
        let plain_mean = 1.0 / f64::from(self.count);
        for ((average, rate), size) in self.averages.iter_mut().zip(RATES).zip(sizes) {
            *average += rate.max(plain_mean) * (size - *average);
        }
    }

    /// Holds every average near a `typical` size. The first residuals have none before them to be
    /// limited by, and a wild one would stay in the longest average for thousands of steps.
    pub fn rein_in(&mut self, typical: f64) {
        self.averages = self.averages.map(|average| average.min(2.0 * typical));
    }

    /// A multiplicative step up the Laplace likelihood of `size`.
    fn reweigh(&mut self, size: f64, then: &Averages, pace: f64) {
        let inverse = self.mix(then).recip();
        if inverse.is_infinite() {
            return;
        }
        let step = LEARNING_RATE * pace * ((size * inverse).min(3.0) - 1.0);
        for ((weight, average), prior) in self.weights.iter_mut().zip(then).zip(PRIOR) {
            let growth = (1.0 + step * (average * inverse - 1.0)).max(0.5);
            *weight = *weight * growth * (1.0 - FORGETTING) + prior * FORGETTING;
        }
        let share = self.weights.iter().sum::<f64>().recip();
        self.weights.iter_mut().for_each(|weight| *weight *= share);
    }

    pub fn is_sound(&self) -> bool {
        let mut values = self.averages.iter().chain(&self.weights).chain([&self.last_size]);
        values.all(|value| (0.0..f64::INFINITY).contains(value))
    }
}
