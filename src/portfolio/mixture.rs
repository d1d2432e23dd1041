//! Money spread over many constant-rebalanced portfolios, here called experts, and left there.
//!
//! For a few days at a time, the experts' returns are one matrix product, and the weights that
//! they add up to are another.

use super::scaled::Scaled;
use super::wealth::normalise;
use crate::Runner;
use crate::error::{Result, with_room};
use crate::simd::Backend;

/// Four experts side by side.
type Quad = [f64; 4];

/// Experts in a [`Team`]: a multiple of 8, and few enough to stay in the cache.
pub const TEAM: usize = 200;
/// Days between rescalings. No expert shrinks by more than `LEAST_WEIGHT` to this power in them.
const EPOCH: usize = 16;
const LEAST_WEIGHT: f64 = 1e-12;
/// The teams merge after about this many products, which repays starting their threads.
const SLAB_WORK: usize = 1 << 24;

/// The experts that one thread advances together.
pub struct Team {
    /// `[asset][expert]`, padded to an even number of assets and a multiple of 8 experts.
    shares: Vec<Quad>,
    quads: usize,
    pub wealth: Vec<Scaled>,
}

#[inline(always)]
fn add_product(sum: &mut Quad, left: Quad, right: Quad) {
    for lane in 0..4 {
        sum[lane] += left[lane] * right[lane];
    }
}

/// The returns of eight experts on four days.
#[inline(always)]
fn returns(shares: &[Quad], quads: usize, first: usize, days: &[Quad]) -> [[Quad; 2]; 4] {
    let mut sums = [[[0.0; 4]; 2]; 4];
    for (row, values) in shares.chunks_exact(quads).zip(days) {
        let pair = [row[first], row[first + 1]];
        for day in 0..4 {
            add_product(&mut sums[day][0], pair[0], [values[day]; 4]);
            add_product(&mut sums[day][1], pair[1], [values[day]; 4]);
        }
    }
    sums
}

/// The money that the experts put into two assets on four days, in four parts.
#[inline(always)]
fn holdings(shares: &[Quad], wealth: &[[Quad; 4]]) -> [[Quad; 2]; 4] {
    let mut sums = [[[0.0; 4]; 2]; 4];
    let (first, second) = shares.split_at(wealth.len());
    for ((&first, &second), wealth) in first.iter().zip(second).zip(wealth) {
        for day in 0..4 {
            add_product(&mut sums[day][0], first, wealth[day]);
            add_product(&mut sums[day][1], second, wealth[day]);
        }
    }
    sums
}

impl Team {
    /// Experts with these stakes, where expert `e` keeps `share(e, asset)` in each asset.
    pub fn new(assets: usize, stakes: &[f64], share: impl Fn(usize, usize) -> f64) -> Result<Self> {
        let quads = 2 * stakes.len().div_ceil(8);
        let mut shares = with_room(assets.next_multiple_of(2) * quads, "the sampled portfolios")?;
        shares.resize(assets.next_multiple_of(2) * quads, [0.0; 4]);
        for (asset, row) in shares.chunks_exact_mut(quads).take(assets).enumerate() {
            for (expert, cell) in row.as_flattened_mut()[..stakes.len()].iter_mut().enumerate() {
                *cell = share(expert, asset).max(LEAST_WEIGHT);
            }
        }
        let wealth = stakes.iter().map(|&stake| Scaled::ONE.times(stake)).collect();
        Ok(Self { shares, quads, wealth })
    }

    /// Trades through `days`, which is `[four days][asset]`. Writes the money in each asset as each
    /// day starts to `money`, which is `[day][asset]`, at the level returned.
    #[inline(always)]
    fn epoch(&mut self, assets: usize, days: &[Quad], money: &mut [f64]) -> u32 {
        let level = Scaled::common_level(self.wealth.iter().copied());
        let (mut start, mut growth) = ([[0.0; 4]; TEAM / 4], [[1.0; 4]; TEAM / 4]);
        for (start, wealth) in start.as_flattened_mut().iter_mut().zip(&self.wealth) {
            *start = wealth.at(level);
        }
        let mut wealth = [[[0.0; 4]; 4]; TEAM / 4];
        for (days, money) in days.chunks_exact(assets).zip(money.chunks_exact_mut(4 * assets)) {
            for first in (0..self.quads).step_by(2) {
                let returns = returns(&self.shares, self.quads, first, days);
                for (day, returns) in returns.into_iter().enumerate() {
                    for (quad, returns) in (first..).zip(returns) {
                        for lane in 0..4 {
                            wealth[quad][day][lane] = start[quad][lane] * growth[quad][lane];
                            growth[quad][lane] *= returns[lane];
                        }
                    }
                }
            }
            for (pair, shares) in self.shares.chunks_exact(2 * self.quads).enumerate() {
                // Opaque, or the compiler vectorises across the final sums and not the experts.
                let sums = std::hint::black_box(holdings(shares, &wealth[..self.quads]));
                for (row, sums) in money.chunks_exact_mut(assets).zip(sums) {
                    for (cell, sum) in row[2 * pair..].iter_mut().zip(sums) {
                        *cell = (sum[0] + sum[1]) + (sum[2] + sum[3]);
                    }
                }
            }
        }
        for (wealth, &growth) in self.wealth.iter_mut().zip(growth.as_flattened()) {
            *wealth = wealth.times(growth);
        }
        level
    }
}

/// The weights of the teams together, for each day of `scaled` relatives and one more.
pub fn mix(
    teams: &mut [Team],
    assets: usize,
    scaled: &[f64],
    backend: Backend,
    runner: &Runner,
) -> Result<Vec<f64>> {
    let rows = scaled.len() / assets + 1;
    let mut weights = with_room(rows.next_multiple_of(EPOCH) * assets, "the weights")?;
    runner.begin(rows * teams.len());
    let slab = (SLAB_WORK / (teams.len() * TEAM * assets * EPOCH)).clamp(8, 256) * EPOCH;
    for first in (0..rows).step_by(slab) {
        let len = slab.min(rows - first);
        let cells = len.next_multiple_of(EPOCH) * assets;
        // Nothing moves after the last day.
        let value = |day, asset| scaled.get((first + day) * assets + asset).copied().unwrap_or(1.0);
        let quad = |cell| [0, 1, 2, 3].map(|day| value(cell / assets * 4 + day, cell % assets));
        let days: Vec<Quad> = (0..cells / 4).map(quad).collect();
        let parts = runner.map(teams.iter_mut(), |team| {
            let mut money = with_room(cells, "the weights")?;
            money.resize(cells, 0.0);
            let epochs = days.chunks(EPOCH / 4 * assets).zip(money.chunks_mut(EPOCH * assets));
            let levels: Vec<u32> = epochs
                .map(|(days, money)| {
                    backend.run(
                        #[inline(always)]
                        || team.epoch(assets, days, money),
                    )
                })
                .collect();
            runner.advance(len).map(|()| (levels, money))
        })?;
        weights.resize(first * assets + cells, 0.0);
        for (epoch, sums) in weights[first * assets..].chunks_mut(EPOCH * assets).enumerate() {
            let common = parts.iter().map(|(levels, _)| levels[epoch]).min().unwrap_or(0);
            for (levels, money) in &parts {
                let unit = Scaled::unit(levels[epoch]).at(common);
                let money = &money[epoch * EPOCH * assets..];
                sums.iter_mut().zip(money).for_each(|(sum, money)| *sum += unit * money);
            }
            sums.chunks_exact_mut(assets).for_each(normalise);
        }
    }
    weights.truncate(rows * assets);
    Ok(weights)
}
