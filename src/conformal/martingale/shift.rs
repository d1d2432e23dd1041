//! The default martingale, which bets on shifts of level and of spread.

use std::f64::consts::LOG10_E;

use serde::{Deserialize, Serialize};

use super::path::{Martingale, SAFE, check_p_value};
use crate::Runner;
use crate::error::{Result, ensure};
use crate::saved::{Saved, is_count};

const BETS: usize = 14;
/// The first bets gain only from smaller p-values.
const FALLING_BETS: usize = 4;
/// The share of each bet's capital that goes back to rest at each step.
const RESTING: f64 = 0.002;

/// What each bet multiplies its capital by. Each averages 1 over a uniform p-value.
fn payoffs(p_value: f64) -> [f64; BETS] {
    let level = 2.0 * p_value - 1.0;
    let spread = 1.5 * level * level - 0.5;
    let near = |closeness: f64| 17.0 * (0..4).fold(closeness, |power, _| power * power) - 1.0;
    let (low, high) = (near(1.0 - p_value), near(p_value));
    #[rustfmt::skip]
    let gains = [
        -0.15 * level, -0.4 * level, -0.85 * level, 0.15 * low,
        0.15 * level, 0.4 * level, 0.85 * level, 0.15 * high,
        0.2 * spread, 0.55 * spread, 1.3 * spread,
        -0.2 * spread, -0.5 * spread, -0.9 * spread,
    ];
    gains.map(|gain| 1.0 + gain)
}

/// Bets that p-values run high or low, spread out or bunch up, or crowd one end. If they are
/// independent and uniform, the chance that its capital ever reaches c is at most 1 / c.
///
/// Most capital rests, and step t stakes only the share 1 / 2t of it. So a calm of t steps costs a
/// factor of about √t, where a [`SimpleJumper`](super::SimpleJumper) loses exponentially.
///
/// ```
/// let mut jumper = prequential::conformal::ShiftJumper::default();
/// for step in (0..100_000).map(f64::from) {
///     jumper.update((step * 0.618_034).fract())?;
/// }
/// assert!(jumper.log10() > -3.0);
/// (0..30).try_for_each(|_| jumper.update(0.01).map(drop))?;
/// assert!(jumper.log10() > 2.0);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShiftJumper {
    /// How newly staked capital is shared among the bets.
    shares: [f64; BETS],
    staked: [f64; BETS],
    resting: f64,
    steps: f64,
    log10_unit: f64,
}

impl ShiftJumper {
    /// With only the bets against small p-values, which stay valid for deterministic ones.
    pub fn conservative() -> Self {
        Self::among(FALLING_BETS)
    }

    fn among(bets: usize) -> Self {
        let shares = std::array::from_fn(|bet| f64::from(bet < bets) / bets as f64);
        Self { shares, staked: [0.0; BETS], resting: 1.0, steps: 0.0, log10_unit: 0.0 }
    }

    /// Bets on one p-value, and returns the new [`log10`](Self::log10). NaN, which stands for a
    /// label that never came, is not bet on.
    pub fn update(&mut self, p_value: f64) -> Result<f64> {
        if p_value.is_nan() {
            return Ok(self.log10());
        }
        check_p_value(p_value)?;
        self.steps += 1.0;
        let woken = self.resting * (0.5 / self.steps);
        self.resting += RESTING * self.staked.iter().sum::<f64>() - woken;
        for ((staked, share), payoff) in
            self.staked.iter_mut().zip(self.shares).zip(payoffs(p_value))
        {
            *staked = ((1.0 - RESTING) * *staked + share * woken) * payoff;
        }
        let total = self.total();
        if !SAFE.contains(&total) {
            self.log10_unit = self.log10();
            self.staked.iter_mut().chain([&mut self.resting]).for_each(|it| *it /= total);
        }
        Ok(self.log10())
    }

    /// Bets on each p-value in turn. On an error, none has been bet on.
    pub fn run(&mut self, p_values: &[f64], runner: &Runner) -> Result<Martingale> {
        Martingale::of_bets(self, Self::update, p_values, runner)
    }

    /// The logarithm of the capital.
    pub fn log10(&self) -> f64 {
        self.log10_unit + libm::log(self.total()) * LOG10_E
    }

    fn total(&self) -> f64 {
        self.resting + self.staked.iter().sum::<f64>()
    }
}

impl Default for ShiftJumper {
    fn default() -> Self {
        Self::among(BETS)
    }
}

impl Saved for ShiftJumper {
    const NAME: &'static str = "shift martingale";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        let mut parts = self.staked.iter().chain(&self.shares).chain([&self.resting]);
        let is_shared = (self.shares.iter().sum::<f64>() - 1.0).abs() < 1e-9;
        let is_sound = parts.all(|&part| part >= 0.0) && is_shared && SAFE.contains(&self.total());
        let is_counted = is_count(self.steps) && self.log10_unit.is_finite();
        ensure!(is_sound && is_counted, Format, "the capital is wrong");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bet_is_fair_and_keeps_something_and_the_first_ones_fall() {
        const POINTS: usize = 20_000;
        let grid = (0..POINTS).map(|at| payoffs((at as f64 + 0.5) / POINTS as f64));
        let grid: Vec<_> = grid.collect();
        for bet in 0..BETS {
            let mean = grid.iter().map(|row| row[bet]).sum::<f64>() / POINTS as f64;
            assert!((mean - 1.0).abs() < 1e-7 && grid.iter().all(|row| row[bet] > 0.09));
            assert_eq!(grid.is_sorted_by(|a, b| a[bet] >= b[bet]), bet < FALLING_BETS);
        }
    }
}
