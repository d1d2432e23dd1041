//! The common factors of one calendar's series: their leading principal components.
//!
//! Subspace iteration finds them without the matrix of correlations, so the cost is linear in the
//! number of series.

use super::coded::{FEATURE_RANGE, MOST_FACTORS, Rounder, scatter};
use crate::linear::eigen::eigenpairs;
use crate::linear::least_squares::{gram, moments};
use crate::linear::matrix::{LINE, Matrix};
use crate::linear::products::{product, products};
use crate::simd::{Backend, prefetch};
use crate::{Result, Runner};

/// With fewer series for each, a factor is mostly the source and the target themselves.
pub const SERIES_PER_FACTOR: usize = 5;
const STEPS_PER_FACTOR: usize = 40;
/// A factor's eigenvalue is at least this many times the largest that noise would give.
const ABOVE_NOISE: f64 = 1.1;
/// Vectors beyond the factors sought, which speed convergence.
const SPARE: usize = 2;
const ROUNDS: usize = 3;
/// The steps and the series that are combined together.
const STRETCH: usize = 256;
const BATCH: usize = 8;

pub struct Factors {
    pub count: usize,
    /// Each factor's moves, with unit variance.
    pub moves: Matrix<f32>,
    /// The same as bytes.
    pub bytes: Matrix<i8>,
    /// For each factor, a unit vector with an entry for each series.
    pub weights: Vec<Vec<f64>>,
    /// For each factor, its correlation with each series.
    pub loadings: Vec<Vec<f64>>,
}

/// The standardised moves of one calendar's series.
pub struct StandardMoves<'a> {
    pub rows: Vec<&'a [i8]>,
    /// Each row's sum of squares.
    pub squares: Vec<f64>,
    pub steps: usize,
    pub rounder: &'a Rounder,
    pub backend: Backend,
}

impl StandardMoves<'_> {
    /// `None` if there are too few series, or they have nothing in common.
    pub fn factors(&self, runner: &Runner) -> Result<Option<Factors>> {
        let series = self.rows.len();
        let most = MOST_FACTORS.min(series / SERIES_PER_FACTOR).min(self.steps / STEPS_PER_FACTOR);
        if most == 0 {
            return Ok(None);
        }
        let start = |vector: usize, i: usize| match vector {
            0 => 1.0,
            _ => (scatter((i * LINE + vector) as u64) >> 40) as f64 / f64::from(1 << 23) - 1.0,
        };
        let mut vectors: Vec<Vec<f64>> = (0..most + SPARE)
            .map(|vector| (0..series).map(|i| start(vector, i)).collect())
            .collect();
        let norms: Vec<f64> =
            self.squares.iter().map(|squares| 1.0 / squares.max(1.0).sqrt()).collect();
        let mut scales = norms.clone();
        for round in 0..ROUNDS {
            orthonormalise(&mut vectors);
            let moves = self.combine(&vectors, &scales, runner)?;
            vectors = self.covariances(&self.bytes(&moves, vectors.len()), vectors.len());
            if round == 1 {
                // Each series is scaled by what the top component leaves of it, or a merely noisy
                // series would pass for a factor.
                for ((scale, norm), top) in scales.iter_mut().zip(&norms).zip(&vectors[0]) {
                    *scale = norm / (1.0 - (top * norm) * (top * norm)).max(0.1).sqrt();
                }
            }
            vectors.iter_mut().for_each(|vector| multiply(vector, &scales));
        }
        orthonormalise(&mut vectors);
        let moves = self.combine(&vectors, &scales, runner)?;
        let columns: Vec<_> = (0..vectors.len()).map(|row| moves.lagged(row, 0)).collect();
        let mut components = eigenpairs(gram(self.backend, &columns), vectors.len());

        let total =
            scales.iter().zip(&self.squares).map(|(scale, squares)| scale * scale * squares);
        let values: Vec<f64> = components.iter().map(|(value, _)| *value).collect();
        let count = self.above_noise(&values[..most], total.sum());
        components.truncate(count);
        if count == 0 {
            return Ok(None);
        }
        let mix =
            |mix: &[f64], i: usize| mix.iter().zip(&vectors).map(|(m, vector)| m * vector[i]).sum();
        let weights = components.iter().map(|(_, own)| (0..series).map(|i| mix(own, i)).collect());
        let moves = self.rotated(&columns, &components);
        let bytes = self.bytes(&moves, count);
        let mut loadings = self.covariances(&bytes, count);
        loadings.iter_mut().for_each(|loadings| multiply(loadings, &norms));
        Ok(Some(Factors { count, moves, bytes, weights: weights.collect(), loadings }))
    }

    /// How many of the leading eigenvalues stand above the Marchenko–Pastur edge of the rest.
    fn above_noise(&self, values: &[f64], mut total: f64) -> usize {
        let series = self.rows.len();
        let edge = 1.0 + (series as f64 / self.steps as f64).sqrt();
        let stands_out = |&(place, &value): &(usize, &f64)| {
            let mean = total / (series - place) as f64;
            total -= value;
            value > ABOVE_NOISE * edge * edge * mean && value > 1e-3
        };
        values.iter().enumerate().take_while(stands_out).count()
    }

    /// For each vector, the sum of the series times its entries and their `scales`.
    fn combine(
        &self,
        vectors: &[Vec<f64>],
        scales: &[f64],
        runner: &Runner,
    ) -> Result<Matrix<f32>> {
        let weight =
            |vector: &[f64], i: usize| vector.get(i).map_or(0.0, |x| (x * scales[i]) as f32);
        let weights: Vec<[f32; BATCH]> = (0..self.rows.len())
            .step_by(BATCH)
            .flat_map(|first| {
                vectors.iter().map(move |v| std::array::from_fn(|i| weight(v, first + i)))
            })
            .collect();
        let width = self.rows[0].len();
        let stretches = runner.map((0..width).step_by(STRETCH), |start| {
            let len = STRETCH.min(width - start);
            let mut sums = vec![AlignedSteps([0.0; STRETCH]); vectors.len()];
            let mut floats = [AlignedSteps([0.0; STRETCH]); BATCH];
            let batches = self.rows.chunks(BATCH).zip(weights.chunks(vectors.len()));
            for (next, (rows, weights)) in (BATCH..).step_by(BATCH).zip(batches) {
                for row in self.rows[next.min(self.rows.len())..].iter().take(BATCH) {
                    row[start..][..len].chunks(LINE).for_each(|line| prefetch(line.as_ptr()));
                }
                let rows: [_; BATCH] =
                    std::array::from_fn(|i| &rows[i.min(rows.len() - 1)][start..][..len]);
                self.backend.run_on(
                    &mut sums[..],
                    #[inline(always)]
                    |sums| add_batch(&rows, weights, &mut floats, sums),
                );
            }
            Ok(sums)
        })?;
        let mut moves = Matrix::new(vectors.len(), width);
        for vector in 0..vectors.len() {
            for (part, sums) in moves.row_mut(vector).chunks_mut(STRETCH).zip(&stretches) {
                part.copy_from_slice(&sums[vector].0[..part.len()]);
            }
        }
        Ok(moves)
    }

    /// Each component as a mix of `columns`, with unit variance.
    fn rotated(&self, columns: &[&[f32]], components: &[(f64, Vec<f64>)]) -> Matrix<f32> {
        let mut moves = Matrix::new(components.len(), columns[0].len());
        for (row, (value, mix)) in components.iter().enumerate() {
            for (column, share) in columns.iter().zip(mix) {
                let gain = (share * (self.steps as f64 / value).sqrt()) as f32;
                moves.row_mut(row).iter_mut().zip(*column).for_each(|(sum, x)| *sum += gain * x);
            }
        }
        moves
    }

    fn bytes(&self, moves: &Matrix<f32>, count: usize) -> Matrix<i8> {
        let mut bytes = Matrix::new(count, moves.width());
        for row in 0..count {
            let values = moves.lagged(row, 0);
            let deviation =
                (moments(self.backend, values, &[values])[0] / self.steps as f64).sqrt() as f32;
            self.rounder.round(bytes.row_mut(row), [values], FEATURE_RANGE * deviation, |[x]| x);
        }
        bytes
    }

    /// The product of each series with each of `count` rows, as if the row had unit length.
    fn covariances(&self, rows: &Matrix<i8>, count: usize) -> Vec<Vec<f64>> {
        let rows: Vec<&[i8]> = (0..count).map(|row| rows.lagged(row, 0)).collect();
        let mut sums = vec![0.0; count * self.rows.len()];
        products(self.backend, &rows, &self.rows, &mut sums);
        let scaled = |(row, sums): (&&[i8], &[f32])| {
            let length = product(self.backend, row, row).max(1.0).sqrt();
            sums.iter().map(|&sum| f64::from(sum) / length).collect()
        };
        rows.iter().zip(sums.chunks(self.rows.len())).map(scaled).collect()
    }
}

/// Adds a batch of `rows` to each of `sums`, with its `weights`. They pass through `floats`.
#[inline(always)]
fn add_batch(
    rows: &[&[i8]],
    weights: &[[f32; BATCH]],
    floats: &mut [AlignedSteps; BATCH],
    sums: &mut [AlignedSteps],
) {
    for (floats, row) in floats.iter_mut().zip(rows) {
        floats.0.iter_mut().zip(*row).for_each(|(float, &byte)| *float = byte.into());
    }
    for (sums, &weights) in sums.iter_mut().zip(weights) {
        for step in 0..STRETCH {
            let mut sum = sums.0[step];
            for row in 0..BATCH {
                sum += weights[row] * floats[row].0[step];
            }
            sums.0[step] = sum;
        }
    }
}

/// Some steps, on whole cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct AlignedSteps([f32; STRETCH]);

fn multiply(vector: &mut [f64], scales: &[f64]) {
    vector.iter_mut().zip(scales).for_each(|(entry, scale)| *entry *= scale);
}

/// Gram and Schmidt's method. A vector that repeats earlier ones becomes zero.
fn orthonormalise(vectors: &mut [Vec<f64>]) {
    let dot = crate::stats::dot::<8>;
    for place in 0..vectors.len() {
        let (earlier, [vector, ..]) = vectors.split_at_mut(place) else { return };
        let before = dot(vector, vector);
        for unit in earlier {
            let share = dot(unit, vector);
            vector.iter_mut().zip(unit).for_each(|(entry, unit)| *entry -= share * *unit);
        }
        let left = dot(vector, vector);
        let gain = if left > 1e-12 * before { 1.0 / left.sqrt() } else { 0.0 };
        vector.iter_mut().for_each(|entry| *entry *= gain);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn planted_factors_are_counted_and_spanned() {
        let (rng, backend) = (&mut Xoshiro256PlusPlus::seed_from_u64(0), Backend::default());
        let mut noise = || rng.sample_iter(StandardNormal).take(2560).collect::<Vec<f32>>();
        for planted in [0, 1, 4] {
            let sectors: Vec<_> = (0..planted).map(|_| noise()).collect();
            let (rounder, mut rows) = (Rounder::new(backend, 2560), vec![vec![0; 2560]; 60]);
            for (i, row) in rows.iter_mut().enumerate() {
                let own = noise();
                let sector = sectors.get(i % planted.max(1)).unwrap_or(&own);
                rounder.round(row, [&own, sector], 6.0, |[own, sector]| own + 0.7 * sector);
            }
            let squares = rows.iter().map(|row| product(backend, row, row)).collect();
            let rows = rows.iter().map(Vec::as_slice).collect();
            let market = StandardMoves { rows, squares, steps: 2560, rounder: &rounder, backend };
            let found = market.factors(&Runner::default()).unwrap();

            assert_eq!(found.as_ref().map_or(0, |found| found.count), planted);
            for (sector, found) in sectors.iter().zip(found.iter().cycle()) {
                let shared = |row| gram(backend, &[sector, found.moves.lagged(row, 0)])[1] / 2560.0;
                assert!((0..planted).map(|row| shared(row).powi(2)).sum::<f64>() > 0.8);
            }
        }
    }
}
