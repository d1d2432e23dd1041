//! The controls that a calendar's factors give to all its series.

use super::coded::{Coded, Rounder};
use super::factors::Factors;
use super::news::SLOW_DECAY;
use crate::linear::columns::{ColumnHandle, Workspace, at_most};
use crate::linear::matrix::Matrix;
use crate::simd::Backend;

/// The series from which the market's usual deviation is found.
const SAMPLE: usize = 64;

pub struct Common {
    pub factors: Factors,
    /// The size of the first factor's move, its moving average, and the market's usual deviation.
    extras: Matrix<f32>,
    /// The first two of those as bytes.
    extra_bytes: Matrix<i8>,
}

impl Common {
    /// It also gives each of `members`, among `series`, its loadings.
    pub fn new(
        factors: Factors,
        members: &[usize],
        series: &mut [Coded],
        rounder: &Rounder,
        backend: Backend,
    ) -> Self {
        let (market, mut work) = (factors.moves.lagged(0, 0), Workspace::new(backend));
        let (mut extras, mut extra_bytes) =
            (Matrix::new(3, market.len()), Matrix::new(2, market.len()));
        let work = work.of_width(market.len());
        let size = work.map([market], |[x]| at_most(x.abs(), 2.0));
        let slow = work.smooth(&work.map([market], |[x]| 3.0 * x), SLOW_DECAY);
        for (row, values) in [size, slow].iter().enumerate() {
            extras.row_mut(row).copy_from_slice(values);
            rounder.round(extra_bytes.row_mut(row), [values], 4.0, |[x]| x);
        }
        // A float's bits grow as its logarithm, so their mean is about the geometric mean.
        let mut bits = vec![0u64; market.len()];
        for (place, &member) in members.iter().enumerate() {
            let coded = &mut series[member];
            let sampled = if place < SAMPLE { &coded.precisions[..] } else { &[] };
            work.backend.run(
                #[inline(always)]
                || bits.iter_mut().zip(sampled).for_each(|(sum, x)| *sum += u64::from(x.to_bits())),
            );
            for factor in 0..factors.count {
                coded.loadings[factor] = factors.loadings[factor][place] as f32;
                coded.weights[factor] = factors.weights[factor][place] as f32;
            }
        }
        for (deviation, bits) in extras.row_mut(2).iter_mut().zip(bits) {
            *deviation = 1.0 / f32::from_bits((bits / members.len().min(SAMPLE) as u64) as u32);
        }
        Self { factors, extras, extra_bytes }
    }

    pub fn today(&self) -> impl Iterator<Item = &[f32]> {
        at_lag(&self.factors.moves, self.factors.count, 0)
    }

    pub fn today_bytes(&self) -> impl Iterator<Item = &[i8]> {
        at_lag(&self.factors.bytes, self.factors.count, 0)
    }

    pub fn past(&self) -> impl Iterator<Item = &[f32]> {
        past(&self.factors.moves, self.factors.count, &self.extras)
    }

    pub fn past_bytes(&self) -> impl Iterator<Item = &[i8]> {
        past(&self.factors.bytes, self.factors.count, &self.extra_bytes)
    }

    /// The first factor, at a loading that falls as the series grows wilder than the market.
    pub fn diluted<'w>(&self, work: &'w Workspace, precisions: &[f32]) -> ColumnHandle<'w> {
        let (market, usual) = (self.factors.moves.lagged(0, 0), self.extras.lagged(2, 0));
        let [calm] = work.sums([precisions, usual], |[precision, usual]| [precision * usual]);
        let gain = (precisions.len() as f64 / calm) as f32;
        work.map([market, precisions, usual], |[x, precision, usual]| {
            x * at_most(gain * precision * usual, 4.0)
        })
    }
}

fn at_lag<T: Copy + Default>(
    rows: &Matrix<T>,
    count: usize,
    lag: usize,
) -> impl Iterator<Item = &[T]> {
    (0..count).map(move |row| rows.lagged(row, lag))
}

/// Every factor's last move, and more of the past of the first.
fn past<'a, T: Copy + Default>(
    factors: &'a Matrix<T>,
    count: usize,
    extras: &'a Matrix<T>,
) -> impl Iterator<Item = &'a [T]> {
    at_lag(factors, count, 1)
        .chain([2, 3].map(|lag| factors.lagged(0, lag)))
        .chain(at_lag(extras, 2, 1))
}
