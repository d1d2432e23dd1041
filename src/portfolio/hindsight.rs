//! The best constant-rebalanced portfolio, by Newton steps on a small working set of assets.

use std::fmt;

use super::relatives::Relatives;
use super::wealth::{log2_wealth, normalise};
use crate::Runner;
use crate::error::{Result, zeroed};
use crate::stats::dot;

/// The search ends when no portfolio can have a log wealth more than this much a day higher.
const TOLERANCE: f64 = 1e-13;
const MOST_STEPS: usize = 200;

/// The fixed weights that, restored each day at no cost, would have earned most.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BestConstant {
    /// The share of wealth in each asset.
    pub weights: Vec<f64>,
    /// The log of the wealth as each day ends.
    pub log2_wealth: Vec<f64>,
    /// A proven bound on how much higher any constant portfolio's final log wealth is.
    pub log2_gap: f64,
}

impl fmt::Display for BestConstant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wealth = libm::exp2(self.log2_wealth.last().copied().unwrap_or(0.0));
        write!(out, "wealth {wealth:.4} with weights {:.3?}", self.weights)
    }
}

/// The best constant-rebalanced portfolio in hindsight.
pub fn best_constant(market: &Relatives, runner: &Runner) -> Result<BestConstant> {
    let tolerance = TOLERANCE * market.days() as f64;
    let mut weights = start(market);
    runner.begin(0);
    let mut at = Derivatives::new(market, &weights);
    for _ in 0..MOST_STEPS {
        if at.gap() <= tolerance {
            break;
        }
        let active = at.working_set(&weights);
        let target = newton_target(market, &at, &active, &weights, runner)?;
        let Some(step) = step_length(market, &at, &active, &weights, &target) else { break };
        for (&asset, target) in active.iter().zip(target) {
            weights[asset] = (1.0 - step) * weights[asset] + step * target;
        }
        normalise(&mut weights);
        at = Derivatives::new(market, &weights);
    }
    let log2_wealth = log2_wealth(market, std::iter::repeat(&weights[..]), 0.0, runner)?;
    Ok(BestConstant { weights, log2_wealth, log2_gap: at.gap() * std::f64::consts::LOG2_E })
}

/// The asset with the best mean, since few are usually held; or all, if it is ever nearly ruined.
fn start(market: &Relatives) -> Vec<f64> {
    let m = market.assets();
    let mut weights = vec![1.0 / m as f64; m];
    let slopes = Derivatives::new(market, &weights).slopes;
    let best = (0..m).max_by(|&a, &b| slopes[a].total_cmp(&slopes[b])).unwrap_or(0);
    if market.rows().all(|row| row[best] > 1e-3) {
        weights.fill(0.0);
        weights[best] = 1.0;
    }
    weights
}

/// The log wealth's derivatives at one portfolio.
struct Derivatives {
    /// One over each day's growth.
    shrinks: Vec<f64>,
    /// The derivative towards each asset.
    slopes: Vec<f64>,
}

impl Derivatives {
    fn new(market: &Relatives, weights: &[f64]) -> Self {
        let shrinks: Vec<f64> = market.rows().map(|row| 1.0 / dot::<1>(weights, row)).collect();
        let mut slopes = vec![0.0; weights.len()];
        for (row, shrink) in market.rows().zip(&shrinks) {
            slopes.iter_mut().zip(row).for_each(|(slope, value)| *slope += value * shrink - 1.0);
        }
        Self { shrinks, slopes }
    }

    /// By concavity, no portfolio gains more than the steepest slope.
    fn gap(&self) -> f64 {
        self.slopes.iter().fold(0.0, |most, &slope| slope.max(most))
    }

    /// The assets held, and a few more with the steepest slopes.
    fn working_set(&self, weights: &[f64]) -> Vec<usize> {
        let (mut held, mut rest): (Vec<_>, Vec<_>) =
            (0..weights.len()).partition(|&asset| weights[asset] > 0.0);
        rest.retain(|&asset| self.slopes[asset] > 0.0);
        rest.sort_by(|&a, &b| self.slopes[b].total_cmp(&self.slopes[a]));
        rest.truncate(held.len().max(4));
        held.extend(rest);
        held
    }
}

/// The `active` assets' weights that maximise the quadratic model, by exchanges between pairs.
fn newton_target(
    market: &Relatives,
    at: &Derivatives,
    active: &[usize],
    weights: &[f64],
    runner: &Runner,
) -> Result<Vec<f64>> {
    let size = active.len();
    let mut curvature: Vec<f64> = zeroed(size * size, "the search for the best portfolio")?;
    let mut excess = vec![0.0; size];
    let stride = (1 << 20) / (size * size) + 1;
    for (day, (row, shrink)) in market.rows().zip(&at.shrinks).enumerate() {
        excess.iter_mut().zip(active).for_each(|(excess, &i)| *excess = row[i] * shrink - 1.0);
        for (sums, left) in curvature.chunks_exact_mut(size).zip(&excess) {
            sums.iter_mut().zip(&excess).for_each(|(sum, right)| *sum += left * right);
        }
        if day % stride == 0 {
            runner.advance(0)?;
        }
    }

    let pick = |values: &[f64]| active.iter().map(|&asset| values[asset]).collect::<Vec<_>>();
    let (mut target, mut slopes) = (pick(weights), pick(&at.slopes));
    for exchange in 0..1000 * size {
        let by_slope = |a: &usize, b: &usize| slopes[*a].total_cmp(&slopes[*b]);
        let buy = (0..size).max_by(by_slope).unwrap_or(0);
        let sell = (0..size).filter(|&i| target[i] > 0.0).min_by(by_slope).unwrap_or(buy);
        let rise = slopes[buy] - slopes[sell];
        if rise <= 1e-4 * at.gap() {
            break;
        }
        let [bought, sold] = [buy, sell].map(|i| &curvature[i * size..][..size]);
        let bend = bought[buy] + sold[sell] - 2.0 * bought[sell];
        let amount = if bend * target[sell] > rise { rise / bend } else { target[sell] };
        target[buy] += amount;
        target[sell] -= amount;
        (0..size).for_each(|i| slopes[i] -= amount * (bought[i] - sold[i]));
        if exchange % 256 == 0 {
            runner.advance(0)?;
        }
    }
    Ok(target)
}

/// How far to go towards `target`: the longest of 1, 1/2, 1/4, ... that gains enough.
fn step_length(
    market: &Relatives,
    at: &Derivatives,
    active: &[usize],
    weights: &[f64],
    target: &[f64],
) -> Option<f64> {
    let change = |(row, shrink): (&[f64], &f64)| {
        let parts = active.iter().zip(target);
        parts.map(|(&i, target)| (target - weights[i]) * (row[i] * shrink - 1.0)).sum::<f64>()
    };
    let changes: Vec<f64> = market.rows().zip(&at.shrinks).map(change).collect();
    let slope: f64 = changes.iter().sum();
    let gain = |step: f64| changes.iter().map(|change| libm::log1p(step * change)).sum::<f64>();
    // A day that lost nearly all its growth would take many steps to win it back.
    let is_safe = |step: f64| changes.iter().all(|change| step * change > -0.999);
    let mut steps = (0..40).map(|halvings| 0.5f64.powi(halvings));
    steps.find(|&step| slope > 0.0 && is_safe(step) && gain(step) >= 0.1 * step * slope)
}
