//! The score test of an offer against a target's surprises, and the information that it carries.

use std::f64::consts::LN_2;

use super::offer::{ColumnGroup, Offer};
use super::own_past::TargetSurprises;
use crate::Runner;
use crate::causality::lead::tails::NullLaw;
use crate::causality::seasons::mean;
use crate::error::Result;
use crate::linear::kernels::dot;
use crate::linear::triangle::Triangle;
use crate::linear::weighted_fit::{Regressor, long_dot, products, subtract};

/// The controls leave less than this share of a column only if they repeat it.
const REPEATED: f64 = 1e-10;
/// No source is credited with more than this share of the surprises, so that bits stay finite.
const LEAST_LEFT: f64 = 1e-9;

/// The misfit of a smooth flow with no noise lasts for many steps. Its scores are summed in so many
/// blocks, and where those scatter this much more than they should, the null law is widened to match.
const BLOCKS: usize = 48;
const CLUSTERED: f64 = 1.5;

/// The squared deviations of the blocks' sums from their mean.
fn block_squares(scores: &[f64]) -> f64 {
    let ones = vec![1.0; scores.len().div_ceil(BLOCKS)];
    let sums = scores.chunks(ones.len()).map(|block| dot(block, &ones[..block.len()]));
    let sums = Vec::from_iter(sums.filter(|&sum| sum != 0.0));
    let centre = mean(sums.iter().copied());
    sums.iter().map(|sum| (sum - centre).powi(2)).sum()
}

/// One group's test.
pub(super) struct GroupTest {
    pub group: ColumnGroup,
    /// Of the scores' sums: as each step vouches for its own noise, and if the noise were even.
    covariances: [Triangle; 2],
    pub statistic: f64,
}

impl GroupTest {
    /// The statistic, for these sums of each column's scores. The first covariance allows the noise
    /// to vary in size, but is too small for a skewed source whose rare large values met no large
    /// surprise. The second is right there, so the larger counts.
    pub fn statistic_of(&self, sums: &[f64]) -> f64 {
        let [robust, even] = self.covariances.each_ref().map(|covariance| {
            let mut white = Vec::from_iter(self.group.columns.iter().map(|&i| sums[i]));
            covariance.whiten(&mut white);
            dot(&white, &white)
        });
        robust.min(even) / self.group.spread
    }

    pub fn law(&self) -> NullLaw {
        let freedom = self.covariances[0].kept().count() as f64;
        NullLaw { mean: freedom, freedom, thin_share: 0.0 }
    }

    /// Roughly `-ln p`, allowing for the other groups.
    pub fn score(&self, statistic: f64) -> f64 {
        self.law().surprise(statistic) + libm::log(self.group.weight)
    }
}

pub(super) struct GroupEvidence {
    /// The groups that the controls leave something of. Their weights add up to 1.
    pub trials: Vec<GroupTest>,
    /// Each column times the surprises.
    pub scores: Vec<Regressor>,
    /// What the columns explain, in bits per step less `null_bits`.
    pub bits: f64,
    pub null_bits: f64,
    /// What they leave of the surprises.
    pub rest: Regressor,
}

impl GroupEvidence {
    /// `present` is 1 at the `steps` where the sources have a whole past, and 0 elsewhere.
    pub fn new(
        Offer { mut columns, groups }: Offer,
        own: &TargetSurprises,
        (present, steps): (&[f64], usize),
        runner: &Runner,
    ) -> Result<Self> {
        let mut before = Vec::new();
        for column in &mut columns {
            if steps < own.steps {
                // A missing source stands at its mean, which says nothing.
                let mean = long_dot(column, present) / steps as f64;
                column.iter_mut().zip(present).for_each(|(x, present)| *x = (*x - mean) * present);
            }
            own.controls.weigh(column);
            before.push(long_dot(column, column).max(1e-9));
        }
        own.controls.remove(&mut columns, runner)?;
        for (column, before) in columns.iter_mut().zip(before) {
            if long_dot(column, column) < REPEATED * before {
                column.fill(0.0);
            }
        }

        let moments = products(&columns, &columns, Some(0), runner)?;
        let gram = Triangle::of_products(columns.len(), |i, j| moments[i][j]);
        let slopes =
            gram.slopes(columns.iter().map(|column| long_dot(column, &own.surprises)).collect());
        let mut rest = [own.surprises.clone()];
        subtract(&mut rest, &[slopes], &columns, runner)?;
        let [rest] = rest;

        let (mut scores, surprises) = (columns, &own.surprises);
        for column in &mut scores {
            column.iter_mut().zip(surprises).for_each(|(score, surprise)| *score *= surprise);
        }
        let ones = vec![1.0; surprises.len()];
        let sums = Vec::from_iter(scores.iter().map(|scores| long_dot(scores, &ones)));
        let squares = products(&scores, &scores, Some(0), runner)?;
        let freedom = own.steps.saturating_sub(own.controls.size()).max(1) as f64;
        let covariance =
            |i: usize, j: usize| squares[i.max(j)][i.min(j)] * own.steps as f64 / freedom;
        let total_squares = long_dot(surprises, surprises);
        let even = |i: usize, j: usize| moments[i.max(j)][i.min(j)] * total_squares / freedom;
        // Elsewhere, scores that cluster are a lead that comes and goes.
        let clustering = |i: usize| {
            if own.is_noiseless { block_squares(&scores[i]) / squares[i][i] } else { 1.0 }
        };
        let trial = |mut group: ColumnGroup| {
            let clustering = mean(group.columns.iter().map(|&i| clustering(i)));
            group.spread *= if clustering > CLUSTERED { clustering } else { 1.0 };
            let places = &group.columns;
            let factor = |of: &dyn Fn(usize, usize) -> f64| {
                Triangle::of_products(places.len(), |i, j| of(places[i], places[j]))
            };
            let covariances = [factor(&covariance), factor(&even)];
            let mut trial = GroupTest { group, covariances, statistic: 0.0 };
            trial.statistic = trial.statistic_of(&sums);
            (trial.covariances[0].kept().count() > 0).then_some(trial)
        };
        let mut trials = Vec::from_iter(groups.into_iter().filter_map(trial));
        let total: f64 = trials.iter().map(|trial| trial.group.weight).sum();
        trials.iter_mut().for_each(|trial| trial.group.weight /= total);
        if trials.is_empty() {
            return Ok(Self { trials, scores, bits: 0.0, null_bits: 0.0, rest });
        }

        let size = sums.len();
        let by_chance = |i: usize| gram.slopes((0..size).map(|j| covariance(i, j)).collect())[i];
        let by_chance = (0..size).map(by_chance).sum::<f64>() / total_squares;
        let left = dot(&rest, &rest) / total_squares;
        // All that the columns explain lies in the steps where they are present.
        let to_bits = |explained: f64| {
            let left = 1.0 - explained * own.steps as f64 / steps as f64;
            -0.5 * libm::log(left.max(LEAST_LEFT)) / LN_2
        };
        let null_bits = to_bits(by_chance);
        Ok(Self { trials, scores, bits: to_bits(1.0 - left) - null_bits, null_bits, rest })
    }

    /// The information that two targets' unexplained parts share within a step.
    pub fn shared_with(&self, other: &Self, steps: usize) -> f64 {
        let (a, b) = (&self.rest, &other.rest);
        let square = dot(a, b).powi(2) / (dot(a, a) * dot(b, b));
        let nats = -0.5 * (libm::log((1.0 - square).max(LEAST_LEFT)) + 1.0 / steps as f64);
        if square.is_nan() { 0.0 } else { nats / LN_2 }
    }
}
