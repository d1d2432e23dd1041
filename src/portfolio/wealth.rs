//! What a strategy's weights earn, after trading costs.

use std::fmt;

use super::relatives::Relatives;
use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::stats::dot;
use crate::symbols::BLOCK;

const MAX_COST: f64 = 0.5;

/// A strategy's run through a market, from a wealth of 1.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Portfolio {
    /// The share of wealth in each asset as each day starts, row after row, and one more row for
    /// the day after the last. A row depends on earlier days alone.
    pub weights: Vec<f64>,
    /// The log of the wealth as each day ends.
    pub log2_wealth: Vec<f64>,
    /// The sampling error of the final wealth before costs, over that wealth. Zero if exact.
    pub relative_error: f64,
}

impl fmt::Display for Portfolio {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "wealth {:.4} after {} days", self.final_wealth(), self.log2_wealth.len())
    }
}

impl Portfolio {
    /// The wealth as the last day ends.
    pub fn final_wealth(&self) -> f64 {
        self.log2_wealth.last().map_or(1.0, |&log| libm::exp2(log))
    }

    pub(super) fn trade(
        market: &Relatives,
        (weights, relative_error): (Vec<f64>, f64),
        cost: f64,
        runner: &Runner,
    ) -> Result<Self> {
        let log2_wealth = log2_wealth(market, weights.chunks(market.assets()), cost, runner)?;
        Ok(Self { weights, log2_wealth, relative_error })
    }
}

pub(super) fn check_cost(cost: f64) -> Result<()> {
    ensure!(
        (0.0..=MAX_COST).contains(&cost),
        "cost is a share of each trade, from 0 to {MAX_COST} (0.001 for 0.1%), not {cost}"
    );
    Ok(())
}

/// The share of wealth left after trading from `held` to `wanted`, with the fee paid out of it.
fn after_trading(held: &[f64], wanted: &[f64], cost: f64) -> f64 {
    let mut left = 1.0;
    // The fee changes the trades, which change the fee; each round shrinks the error by `cost`.
    for _ in 0..64 {
        let traded: f64 = held.iter().zip(wanted).map(|(held, w)| (left * w - held).abs()).sum();
        let before = std::mem::replace(&mut left, (1.0 - cost * traded).max(0.0));
        if (left - before).abs() < 1e-15 {
            break;
        }
    }
    left
}

/// The log wealth after each day, for a strategy that starts each day with the next of `weights`.
///
/// Every purchase and sale after the first day's costs the share `cost` of its value.
pub fn log2_wealth<'a>(
    market: &Relatives,
    weights: impl IntoIterator<Item = &'a [f64]>,
    cost: f64,
    runner: &Runner,
) -> Result<Vec<f64>> {
    check_cost(cost)?;
    let (m, mut weights) = (market.assets(), weights.into_iter());
    let mut logs = with_room(market.days(), "the wealth")?;
    let (mut log, mut held) = (0.0, Vec::new());
    for (day, (row, largest)) in market.rows().zip(market.largest()).enumerate() {
        let wanted = weights.next().unwrap_or_default();
        ensure!(
            wanted.len() == m
                && wanted.iter().all(|&weight| weight >= 0.0)
                && (wanted.iter().sum::<f64>() - 1.0).abs() < 1e-6,
            "day {day} needs {m} weights that are not negative and sum to 1"
        );
        let (growth, kept) = (dot::<1>(wanted, row), after_trading(&held, wanted, cost));
        log += libm::log2(kept * growth * largest);
        logs.push(log);
        held.clear();
        if cost > 0.0 && growth > 0.0 {
            held.extend(wanted.iter().zip(row).map(|(weight, value)| weight * value / growth));
        }
        if day % (BLOCK / m + 1) == 0 {
            runner.advance(0)?;
        }
    }
    Ok(logs)
}

/// Scales `weights` to sum to 1.
pub(super) fn normalise(weights: &mut [f64]) {
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
}
