//! The common factors of a group, learnt as its steps come: subspace iteration, a step at a time.

use serde::{Deserialize, Serialize};

use crate::scan::encode::coded::MOST_FACTORS;
use crate::scan::encode::factors::SERIES_PER_FACTOR;

/// The steps between two rounds of the iteration.
const ROUND: u64 = 16;
/// The most steps that the factors remember.
const MEMORY: f32 = 2000.0;
/// A factor is removed if, on steps that it was not fitted to, it varies so much more than one series.
const ABOVE_NOISE: f32 = 1.2;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct RunningFactor {
    /// A unit vector.
    loadings: Vec<f32>,
    /// The sum of each series' moves times the factor's.
    products: Vec<f32>,
    squares: f32,
    is_clear: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunningFactors {
    factors: Vec<RunningFactor>,
    /// The squares of one series, on average.
    squares: f32,
    steps: u64,
}

impl RunningFactors {
    pub fn new(series: usize) -> Self {
        // The market comes first. Any other start would do for the rest.
        let wave = |k: usize, i: usize| libm::cosf((k * (i * i + 1) % 1009) as f32);
        let factor = |k| {
            let start: Vec<f32> = (0..series).map(|i| wave(k, i)).collect();
            RunningFactor {
                loadings: start.clone(),
                products: start,
                squares: 0.0,
                is_clear: false,
            }
        };
        let factors = (0..MOST_FACTORS.min(series / SERIES_PER_FACTOR)).map(factor).collect();
        let mut factors = Self { factors, squares: 0.0, steps: 0 };
        factors.iterate();
        factors
    }

    pub fn any(&self) -> bool {
        self.factors.iter().any(|factor| factor.is_clear)
    }

    /// -1 for a member that moves against the first factor, and otherwise 1.
    pub fn side(&self, member: usize) -> f32 {
        let first = self.factors.first().filter(|factor| factor.is_clear);
        first.map_or(1.0, |factor| factor.loadings[member].signum())
    }

    /// Writes the part of `moves` that the factors explain, and then learns from them.
    #[inline(always)]
    pub fn explain(&mut self, moves: &[f32], common: &mut [f32]) {
        common.fill(0.0);
        let moved = moves.iter().filter(|&&x| x != 0.0).count();
        if self.factors.is_empty() || moved < 2 {
            return;
        }
        for factor in &mut self.factors {
            let value = dot(&factor.loadings, moves, |w, x| w * x);
            // Series that did not move say nothing of the factor.
            let seen = dot(&factor.loadings, moves, |w, x| if x == 0.0 { 0.0 } else { w * w });
            let fitted = value / seen.max(0.05);
            if factor.is_clear {
                add(common, fitted, &factor.loadings);
            }
            add(&mut factor.products, value, moves);
            factor.squares += value * fitted;
        }
        self.squares += dot(moves, moves, |x, _| x * x) / moved as f32;
        self.steps += 1;
        if self.steps.is_multiple_of(ROUND) {
            self.iterate();
        }
    }

    fn iterate(&mut self) {
        // Early rounds rest on poor loadings, so they are soon forgotten.
        let memory = MEMORY.min((ROUND + self.steps) as f32 / 2.0 + ROUND as f32);
        let kept = 1.0 - ROUND as f32 / memory;
        let bar = (ABOVE_NOISE + 3.0 / memory.sqrt()) * self.squares;
        for k in 0..self.factors.len() {
            let (earlier, [factor, ..]) = self.factors.split_at_mut(k) else { return };
            let mut next = factor.products.clone();
            for RunningFactor { loadings, .. } in &*earlier {
                let overlap = dot(&next, loadings, |a, b| a * b);
                add(&mut next, -overlap, loadings);
            }
            let length = dot(&next, &next, |a, b| a * b).sqrt();
            if length > 1e-6 {
                factor.loadings = next.iter().map(|x| x / length).collect();
            }
            factor.is_clear = factor.squares > bar;
            factor.products.iter_mut().for_each(|sum| *sum *= kept);
            factor.squares *= kept;
        }
        self.squares *= kept;
    }

    pub fn is_valid(&self, series: usize) -> bool {
        self.factors.iter().all(|own| [own.loadings.len(), own.products.len()] == [series; 2])
    }
}

/// Adds up in eight lanes, so that it vectorises and gives the same bits everywhere.
#[inline(always)]
fn dot(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        lanes = std::array::from_fn(|lane| lanes[lane] + term(a[lane], b[lane]));
    }
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b))).sum()
}

#[inline(always)]
fn add(sums: &mut [f32], times: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, x)| *sum += times * x);
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn it_finds_as_many_factors_as_there_are() {
        for (market, sector, expected) in [(0.0, 0.0, 0), (0.6, 0.0, 1), (0.5, 0.5, 3)] {
            let (mut rng, mut factors) =
                (Xoshiro256PlusPlus::seed_from_u64(0), RunningFactors::new(30));
            let mut draw = || rng.sample::<f32, _>(StandardNormal);
            for _ in 0..1500 {
                let shared = [draw(), draw(), draw(), draw()];
                let one = |i: usize| market * shared[3] + sector * shared[i % 3] + 0.7 * draw();
                factors.explain(&(0..30).map(one).collect::<Vec<_>>(), &mut [0.0; 30]);
            }
            assert_eq!(factors.factors.iter().filter(|own| own.is_clear).count(), expected);
        }
    }
}
