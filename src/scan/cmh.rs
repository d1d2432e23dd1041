//! The test: three Cochran–Mantel–Haenszel statistics from a strata x levels x outcomes table.

use serde::{Deserialize, Serialize};

use super::lanes::{LANES, Lanes};
use super::planes::LEVELS;
use crate::stats::fast::{chi_square_tail, ln};

/// The statistic that gave a link its p-value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// The target follows, or reverses, the source.
    #[default]
    Trend,
    /// Another pattern, such as a rise after a large move either way.
    General,
    /// The effect depends on the target's own move.
    Interaction,
}

/// The mean of a standard normal variable in each of its quintiles.
const SCORES: [f32; LEVELS] = [-1.3998, -0.5319, 0.0, 0.5319, 1.3998];
/// Each statistic's share of the significance level, in the order of [`Shape`].
const SHARES: [f64; 3] = [0.5, 0.2, 0.3];
/// Under these variances a few steps decide a statistic, and its chi-square tail does not hold.
const LEAST_TREND_VARIANCE: f32 = 0.5;
const LEAST_LEVEL_VARIANCE: f32 = 1.0;
const TINY: f32 = 1e-12;

const PAIRS: [(usize, usize); 10] =
    [(0, 1), (0, 2), (0, 3), (0, 4), (1, 2), (1, 3), (1, 4), (2, 3), (2, 4), (3, 4)];

type ByLevel = [Lanes; LEVELS];

/// Sums over strata.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    steps: ByLevel,
    ups: ByLevel,
    /// Observed minus expected ups.
    excess: ByLevel,
    /// Minus the covariance of the excess, for each of [`PAIRS`]. The excess sums to zero, so
    /// these give the variances too, with no cancellation.
    couplings: [Lanes; 10],
}

/// What the test found for each lane.
#[derive(Clone, Copy, Default)]
pub(super) struct Verdicts {
    /// Each statistic's tail over its share, in the order of [`Shape`].
    pub tails: [[f64; LANES]; 3],
    pub bits: Lanes,
    pub steps: Lanes,
}

impl Tally {
    #[inline(always)]
    pub fn add_stratum(&mut self, downs: &ByLevel, ups: &ByLevel) {
        let mut steps = *downs;
        for level in 0..LEVELS {
            steps[level] += ups[level];
        }
        let one = Lanes::all(1.0);
        let (all, all_ups) = (Lanes::sum(&steps), Lanes::sum(ups));
        let rate = all_ups / all.at_least(1.0);
        let hypergeometric = rate * (one - rate) / (all - one).at_least(1.0);
        for level in 0..LEVELS {
            self.steps[level] += steps[level];
            self.ups[level] += ups[level];
            self.excess[level] += ups[level] - steps[level] * rate;
        }
        for (coupling, (a, b)) in self.couplings.iter_mut().zip(PAIRS) {
            *coupling += hypergeometric * steps[a] * steps[b];
        }
    }

    #[inline(always)]
    fn plus(mut self, other: &Self) -> Self {
        for level in 0..LEVELS {
            self.steps[level] += other.steps[level];
            self.ups[level] += other.ups[level];
            self.excess[level] += other.excess[level];
        }
        for pair in 0..PAIRS.len() {
            self.couplings[pair] += other.couplings[pair];
        }
        self
    }

    /// The same counts as one stratum.
    #[inline(always)]
    fn unstratified(&self) -> Self {
        let mut downs = self.steps;
        for (downs, ups) in downs.iter_mut().zip(self.ups) {
            *downs = *downs - ups;
        }
        let mut pooled = Self::default();
        pooled.add_stratum(&downs, &self.ups);
        pooled
    }

    /// The excess weighted by the levels' scores, and its variance.
    #[inline(always)]
    fn trend(&self) -> (Lanes, Lanes) {
        let (mut sum, mut variance) = (Lanes::ZERO, Lanes::ZERO);
        for (excess, score) in self.excess.into_iter().zip(SCORES) {
            sum += excess * Lanes::all(score);
        }
        for (coupling, (a, b)) in self.couplings.into_iter().zip(PAIRS) {
            variance += coupling * Lanes::all((SCORES[a] - SCORES[b]) * (SCORES[a] - SCORES[b]));
        }
        (sum, variance)
    }

    /// The quadratic form of the excess, and its degrees of freedom. Levels are eliminated one by
    /// one; one that is unused or nearly so adds neither.
    #[inline(always)]
    fn general(&self) -> (Lanes, Lanes) {
        let (mut excess, mut couplings) = (self.excess, self.couplings);
        let (mut statistic, mut freedom) = (Lanes::ZERO, Lanes::ZERO);
        for (term, variance) in [
            eliminate::<0>(&mut excess, &mut couplings),
            eliminate::<1>(&mut excess, &mut couplings),
            eliminate::<2>(&mut excess, &mut couplings),
            eliminate::<3>(&mut excess, &mut couplings),
        ] {
            statistic += term.if_supported(variance, LEAST_LEVEL_VARIANCE);
            freedom += Lanes::all(1.0).if_supported(variance, LEAST_LEVEL_VARIANCE);
        }
        (statistic, freedom)
    }

    /// The log-likelihood ratio of the levels, in nats, less its mean when there is no link.
    ///
    /// Pooling strata cuts the noise. It also shrinks the excess of a source that resembles the
    /// target, so each level's term is rescaled to the variance that it would otherwise have.
    #[inline(always)]
    fn nats(&self) -> Lanes {
        let one = Lanes::all(1.0);
        let mut variances = [Lanes::ZERO; LEVELS];
        for (coupling, (a, b)) in self.couplings.into_iter().zip(PAIRS) {
            variances[a] += coupling;
            variances[b] += coupling;
        }
        let per_step = one / Lanes::sum(&self.steps).at_least(1.0);
        let mut nats = Lanes::ZERO;
        for (level, variance) in variances.into_iter().enumerate() {
            let (steps, ups) = (self.steps[level], self.ups[level]);
            let expected_ups = (ups - self.excess[level]).at_least(TINY);
            let expected_downs = (steps - expected_ups).at_least(TINY);
            let ratio = surprise(ups, expected_ups) + surprise(steps - ups, expected_downs);
            let rescale = expected_ups * expected_downs / (steps * variance).at_least(TINY);
            let freedom = one - steps * per_step;
            let term = freedom * (ratio * rescale - Lanes::all(0.5));
            nats += term.if_supported(variance, LEAST_TREND_VARIANCE / 2.0);
        }
        nats
    }

    /// P(up after the source's highest level in use) - P(up after its lowest).
    pub fn effect([lower, upper]: &[Self; 2], lane: usize) -> f64 {
        let whole = lower.plus(upper);
        let used = (0..LEVELS).filter(|&level| whole.steps[level].0[lane] > 0.0);
        let rate = |level: usize| whole.ups[level].0[lane] / whole.steps[level].0[lane];
        let rates: Vec<f64> = used.map(|level| rate(level).into()).collect();
        rates.last().zip(rates.first()).map_or(f64::NAN, |(top, bottom)| top - bottom)
    }
}

/// Shares `LEVEL` out among the later levels. Returns its term of the quadratic form, and its
/// variance.
#[inline(always)]
fn eliminate<const LEVEL: usize>(
    excess: &mut ByLevel,
    couplings: &mut [Lanes; 10],
) -> (Lanes, Lanes) {
    let (mut row, mut variance) = ([Lanes::ZERO; LEVELS], Lanes::ZERO);
    for (&coupling, &(a, b)) in couplings.iter().zip(&PAIRS) {
        if a == LEVEL {
            row[b] = coupling;
            variance += coupling;
        }
    }
    let (own, inverse) = (excess[LEVEL], Lanes::all(1.0) / variance.at_least(TINY));
    for later in LEVEL + 1..LEVELS {
        excess[later] += own * inverse * row[later];
    }
    for (coupling, &(a, b)) in couplings.iter_mut().zip(&PAIRS) {
        if a > LEVEL {
            *coupling += row[a] * inverse * row[b];
        }
    }
    (own * own * inverse, variance)
}

#[inline(always)]
fn surprise(observed: Lanes, expected: Lanes) -> Lanes {
    observed.zip(observed.at_least(TINY) / expected, |observed, ratio| observed * ln(ratio))
}

#[inline(always)]
fn squared_score((sum, variance): (Lanes, Lanes)) -> Lanes {
    (sum * sum / variance.at_least(TINY)).if_supported(variance, LEAST_TREND_VARIANCE)
}

#[inline(always)]
fn tails(statistic: Lanes, freedom: Lanes, shape: Shape) -> [f64; LANES] {
    let mut tails = [0.0; LANES];
    for (lane, tail) in tails.iter_mut().enumerate() {
        *tail =
            chi_square_tail(statistic.0[lane], freedom.0[lane]) * (1.0 / SHARES[shape as usize]);
    }
    tails
}

/// Tests the tallies of the target's lower and upper strata.
///
/// Given a tick series' own last move, any correlated source helps to tell its bid–ask bounce from
/// news. That is no lead and vanishes without strata, so `with_bounce` asks for both to agree.
#[inline(always)]
pub(super) fn verdicts([lower, upper]: &[Tally; 2], with_bounce: bool) -> Verdicts {
    let one = Lanes::all(1.0);
    let whole = lower.plus(upper);
    let ((low, low_variance), (high, high_variance)) = (lower.trend(), upper.trend());
    let variance = low_variance + high_variance;
    let mut trend = squared_score((low + high, variance));
    let (mut general, freedom) = whole.general();
    if with_bounce {
        let pooled = whole.unstratified();
        trend = trend.zip(squared_score(pooled.trend()), f32::min);
        general = general.zip(pooled.general().0, f32::min);
    }
    let steps = Lanes::sum(&whole.steps);
    Verdicts {
        tails: [
            tails(trend, one, Shape::Trend),
            tails(general, freedom, Shape::General),
            tails(squared_score((high - low, variance)), one, Shape::Interaction),
        ],
        bits: (lower.nats() + upper.nats()) * Lanes::all(std::f32::consts::LOG2_E)
            / steps.at_least(1.0),
        steps,
    }
}

impl Verdicts {
    /// The Bonferroni bound over the three statistics, not yet capped at 1.
    #[inline(always)]
    pub fn bound(&self, lane: usize) -> f64 {
        let least = |a: f64, b: f64| if b < a { b } else { a };
        least(least(self.tails[0][lane], self.tails[1][lane]), self.tails[2][lane])
    }

    pub fn shape(&self, lane: usize) -> Shape {
        let shapes = [Shape::Trend, Shape::General, Shape::Interaction];
        let fired = |shape: &Shape| self.tails[*shape as usize][lane] == self.bound(lane);
        shapes.into_iter().find(fired).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use faer::prelude::*;
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    use super::*;

    type Stratum = [[f64; LEVELS]; 2];

    /// The excess and its covariance, as textbooks give them.
    fn moments(strata: &[Stratum]) -> (Col<f64>, Mat<f64>) {
        let (mut excess, mut covariance) = (Col::zeros(LEVELS), Mat::zeros(LEVELS, LEVELS));
        for [downs, ups] in strata {
            let (down, up) = (downs.iter().sum::<f64>(), ups.iter().sum::<f64>());
            let (n, size) = (down + up, |level: usize| downs[level] + ups[level]);
            excess += Col::from_fn(LEVELS, |a| ups[a] - size(a) * up / n);
            covariance += Mat::from_fn(LEVELS, LEVELS, |a, b| {
                size(a) * (if a == b { n } else { 0.0 } - size(b)) * up * down / (n * n * (n - 1.0))
            });
        }
        (excess, covariance)
    }

    #[test]
    fn tails_match_the_textbook_statistics() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for _ in 0..50 {
            let mut counts = || std::array::from_fn(|_| rng.random_range(5..40).into());
            let strata: Vec<Stratum> = (0..6).map(|_| [counts(), counts()]).collect();
            let mut tallies = [Tally::default(); 2];
            for (index, stratum) in strata.iter().enumerate() {
                let [downs, ups] =
                    stratum.map(|counts| counts.map(|count| Lanes::all(count as f32)));
                tallies[index / 3].add_stratum(&downs, &ups);
            }

            let scores = Col::from_fn(LEVELS, |level| f64::from(SCORES[level]));
            let trend = |strata| scores.transpose() * moments(strata).0;
            let (excess, covariance) = moments(&strata);
            let variance = scores.transpose() * &covariance * &scores;
            let (excess, covariance) = (excess.get(..4), covariance.get(..4, ..4));
            let expected = [
                (trend(&strata).powi(2) / variance, 1.0),
                (excess.transpose() * covariance.partial_piv_lu().solve(excess), 4.0),
                ((trend(&strata[3..]) - trend(&strata[..3])).powi(2) / variance, 1.0),
            ];
            let found = verdicts(&tallies, false).tails;
            for (shape, (statistic, freedom)) in expected.into_iter().enumerate() {
                let tail = ChiSquared::new(freedom).unwrap().sf(statistic) / SHARES[shape];
                assert!((found[shape][0] / tail - 1.0).abs() < 1e-4);
            }
        }
    }
}
