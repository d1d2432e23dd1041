//! Cover's portfolio: a prior over constant-rebalanced portfolios, by quadrature or by sampling.

use std::f64::consts::PI;

use rand::SeedableRng;
use rand_distr::{Distribution, Exp1, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::mixture::{TEAM, Team, mix};
use super::relatives::Relatives;
use super::scaled::{Scaled, relative_error};
use super::wealth::{Portfolio, check_cost, normalise};
use crate::Runner;
use crate::error::{Result, check_room, ensure};
use crate::simd::Backend;

/// The most samples that a run may draw.
pub(crate) const MAX_SAMPLES: usize = 10_000_000;
/// Weights from a rule and from one twice as fine agree to this; the finer is then far closer.
const AGREEMENT: f64 = 1e-9;
/// Fewer independent draws would give no usable standard error.
const LEAST_DRAWS: usize = 8;

/// How the first day's money is spread over the constant-rebalanced portfolios.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Prior {
    /// Evenly (Cover, 1991).
    #[default]
    Uniform,
    /// By Dirichlet(1/2), which has the better worst case (Cover and Ordentlich, 1996).
    DirichletHalf,
}

/// The options of [`universal`] and [`fund_of_funds`](super::fund_of_funds).
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Used by [`universal`] alone.
    pub prior: Prior,
    /// The share of its value that each purchase and sale costs.
    pub cost: f64,
    /// How many strategies to sample, where the answer is not exact.
    pub samples: usize,
    /// Chooses the sample.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { prior: Prior::Uniform, cost: 0.0, samples: 10_000, seed: 0 }
    }
}

impl Settings {
    pub(super) fn check(&self) -> Result<()> {
        let samples = self.samples;
        ensure!(samples >= 2, "samples must be at least 2, not {samples}");
        ensure!(samples <= MAX_SAMPLES, Limit, "samples may be {MAX_SAMPLES}, not {samples}");
        check_cost(self.cost)
    }
}

/// Cover's universal portfolio.
///
/// Two assets are integrated to rounding error. For more, portfolios are drawn from the prior and
/// each is used in all its rotations, which treats the assets alike and lowers the variance; the
/// samples are rounded up to at least eight whole sets of rotations.
pub fn universal(market: &Relatives, settings: &Settings, runner: &Runner) -> Result<Portfolio> {
    settings.check()?;
    let strategy = match market.assets() {
        1 => (vec![1.0; market.days() + 1], 0.0),
        2 => (integrate(market, settings.prior, runner)?, 0.0),
        _ => sample(market, settings, Backend::default(), runner)?,
    };
    Portfolio::trade(market, strategy, settings.cost, runner)
}

/// The weights from a rule on `nodes` Chebyshev points: Fejér's for the uniform prior, and Gauss's
/// for the other. Both are exact for as many days as there are nodes, less two.
fn by_rule(market: &Relatives, prior: Prior, nodes: usize, runner: &Runner) -> Result<Vec<f64>> {
    let cosines: Vec<f64> =
        (0..4 * nodes).map(|i| libm::cos(PI * i as f64 / (2 * nodes) as f64)).collect();
    let stake = |node: usize| match prior {
        Prior::DirichletHalf => 1.0,
        Prior::Uniform => {
            let wave = |j: usize| cosines[(2 * j * (2 * node + 1)) & (4 * nodes - 1)];
            1.0 - 2.0 * (1..=nodes / 2).map(|j| wave(j) / (4.0 * (j * j) as f64 - 1.0)).sum::<f64>()
        }
    };
    let team = |first: usize| {
        let stakes: Vec<f64> = (first..nodes.min(first + TEAM)).map(stake).collect();
        runner.advance(0)?;
        Team::new(2, &stakes, |e, asset| 0.5 + [0.5, -0.5][asset] * cosines[2 * (first + e) + 1])
    };
    let mut teams = (0..nodes).step_by(TEAM).map(team).collect::<Result<Vec<_>>>()?;
    mix(&mut teams, 2, market.scaled(), Backend::default(), runner)
}

/// Doubles the nodes until two rules agree. Each day keeps the first rule that had agreed up to
/// that day, so not even the rounding of a weight depends on the future.
fn integrate(market: &Relatives, prior: Prior, runner: &Runner) -> Result<Vec<f64>> {
    let (mut nodes, mut settled) = (16, 0);
    let mut weights = by_rule(market, prior, nodes, runner)?;
    while settled < weights.len() {
        let finer = by_rule(market, prior, 2 * nodes, runner)?;
        let differs = |&cell: &usize| {
            cell / 2 + 2 > nodes && (weights[cell] - finer[cell]).abs() > AGREEMENT * finer[cell]
        };
        let agreed = (settled..finer.len()).find(differs).map_or(finer.len(), |cell| cell & !1);
        weights[settled..].copy_from_slice(&finer[settled..]);
        (nodes, settled) = (2 * nodes, agreed);
    }
    Ok(weights)
}

/// The weights from sampled portfolios, and the relative error of the final wealth.
pub(super) fn sample(
    market: &Relatives,
    settings: &Settings,
    backend: Backend,
    runner: &Runner,
) -> Result<(Vec<f64>, f64)> {
    let m = market.assets();
    let experts = settings.samples.div_ceil(m).max(LEAST_DRAWS) * m;
    check_room::<f64>(experts.saturating_mul(2 * m), "the sample")?;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(settings.seed);
    let mut gamma = || match settings.prior {
        Prior::Uniform => Exp1.sample(&mut random),
        Prior::DirichletHalf => {
            let normal: f64 = StandardNormal.sample(&mut random);
            normal * normal
        }
    };
    let mut draws: Vec<f64> = (0..experts).map(|_| gamma()).collect();
    draws.chunks_exact_mut(m).for_each(normalise);
    let mut teams = runner.map((0..experts).step_by(TEAM), |first| {
        let stakes = &[1.0; TEAM][..TEAM.min(experts - first)];
        Team::new(m, stakes, |e, asset| draws[(first + e) / m * m + (first + e + asset) % m])
    })?;
    let weights = mix(&mut teams, m, market.scaled(), backend, runner)?;
    let mut by_draw = vec![Scaled::ZERO; experts / m];
    for (expert, &wealth) in teams.iter().flat_map(|team| &team.wealth).enumerate() {
        by_draw[expert / m] = by_draw[expert / m].plus(wealth);
    }
    Ok((weights, relative_error(&by_draw)))
}
