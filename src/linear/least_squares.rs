//! Least squares of long series on a few dozen others.

use std::array::from_fn;

use super::columns::{ColumnHandle, LANES, Workspace, total};
use super::kernels::tile;
use super::triangle::Triangle;
use crate::simd::Backend;

/// The steps that are read together, so that they stay in the cache.
const TILE: usize = 1024;

/// Controls, factorised once for any number of regressions on the first so many of them.
pub struct Fit<'a> {
    work: &'a Workspace,
    controls: &'a [&'a [f32]],
    /// 1 at the steps that count, and 0 elsewhere.
    mask: &'a [f32],
    factor: Triangle,
}

impl<'a> Fit<'a> {
    pub fn new(work: &'a Workspace, controls: &'a [&'a [f32]], mask: &'a [f32]) -> Self {
        let (sums, count) =
            (dots::<4, true>(work.backend, controls, controls, mask), controls.len());
        let factor = Triangle::of_rounded_products(count, |i, j| sums[i * count + j]);
        Self { work, controls, mask, factor }
    }

    /// What the `first` controls leave of `values`, which are zero outside the mask.
    pub fn residual(&self, values: &[f32], first: usize) -> ColumnHandle<'a> {
        let moments = moments(self.work.backend, values, &self.controls[..first]);
        self.subtract(values, &self.factor.slopes(moments))
    }

    /// `values` less `slopes` times the controls, and zero outside the mask.
    fn subtract(&self, values: &[f32], slopes: &[f64]) -> ColumnHandle<'a> {
        const SPAN: usize = 4 * LANES;
        let mut residual = self.work.column();
        let (values, mask) = (values.as_chunks::<SPAN>().0, self.mask.as_chunks::<SPAN>().0);
        let out = residual.as_chunks_mut::<SPAN>().0;
        self.work.backend.run_on(
            out,
            #[inline(always)]
            |out| {
                for (span, out) in out.iter_mut().enumerate() {
                    let mut rest = values[span];
                    for (control, &slope) in self.controls.iter().zip(slopes) {
                        let control = &control.as_chunks::<SPAN>().0[span];
                        for lane in 0..SPAN {
                            rest[lane] -= slope as f32 * control[lane];
                        }
                    }
                    let mask = &mask[span];
                    for lane in 0..SPAN {
                        rest[lane] *= mask[lane];
                    }
                    *out = rest;
                }
            },
        );
        residual
    }
}

/// The product of `values` with each of `controls`.
pub fn moments(backend: Backend, values: &[f32], controls: &[&[f32]]) -> Vec<f64> {
    dots::<1, false>(backend, &[values], controls, values)
}

/// The products of `columns` with each other, by rows.
pub fn gram(backend: Backend, columns: &[&[f32]]) -> Vec<f64> {
    dots::<4, false>(backend, columns, columns, columns[0])
}

/// The products of each of `rows` with each of `columns`, by rows. With `TRIANGLE`, the steps are
/// weighted by `mask`, and only the lower triangle is sure to be filled.
fn dots<const ROWS: usize, const TRIANGLE: bool>(
    backend: Backend,
    rows: &[&[f32]],
    columns: &[&[f32]],
    mask: &[f32],
) -> Vec<f64> {
    let mut sums = vec![0.0; rows.len() * columns.len()];
    let length = if mask.len() <= 4 * TILE { mask.len() } else { 2 * TILE };
    for start in (0..mask.len()).step_by(length) {
        let steps = start..mask.len().min(start + length);
        for top in (0..rows.len()).step_by(ROWS) {
            let a = from_fn(|i| rows[(top + i).min(rows.len() - 1)][steps.clone()].as_chunks().0);
            for left in (0..if TRIANGLE { top + 1 } else { columns.len() }).step_by(4) {
                let column = |j: usize| columns[(left + j).min(columns.len() - 1)];
                let b = from_fn(|j| column(j)[steps.clone()].as_chunks().0);
                let mask = mask[steps.clone()].as_chunks().0;
                let found = backend.run(
                    #[inline(always)]
                    || match TRIANGLE && left == top {
                        true => tile::<_, LANES, ROWS, TRIANGLE, true>(a, b, mask),
                        false => tile::<_, LANES, ROWS, TRIANGLE, false>(a, b, mask),
                    },
                );
                for (i, found) in (top..rows.len()).zip(found) {
                    for (j, found) in (left..columns.len()).zip(found) {
                        sums[i * columns.len() + j] += total(found);
                    }
                }
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use faer::prelude::*;

    use super::*;

    #[test]
    fn residuals_match_a_qr_solver_and_a_repeated_control_does_no_harm() {
        let wave = |rate: f32| (0..6400).map(|t| (rate * t as f32).sin() + 0.3).collect::<Vec<_>>();
        let waves = [0.0, 0.11, 0.7, 0.11, 1.3, 2.9, 0.701].map(wave);
        let mask: Vec<f32> = (0..6400).map(|t| f32::from(t % 7 != 0)).collect();
        let values: Vec<f32> = wave(0.7005).iter().zip(&mask).map(|(x, m)| x * m).collect();
        let mut work = Workspace::new(Backend::default());
        let controls: Vec<&[f32]> = waves.iter().map(Vec::as_slice).collect();
        let fit = Fit::new(work.of_width(6400), &controls, &mask);

        for (first, kept) in [(3, &[0, 1, 2][..]), (7, &[0, 1, 2, 4, 5, 6])] {
            let design =
                Mat::from_fn(6400, kept.len(), |t, j| f64::from(waves[kept[j]][t] * mask[t]));
            let exact = Col::from_fn(6400, |t| f64::from(values[t]));
            let exact = &exact - &design * design.qr().solve_lstsq(&exact);
            let found = fit.residual(&values, first);
            assert!(found.iter().zip(exact.iter()).all(|(&a, b)| (f64::from(a) - b).abs() < 1e-3));
        }
    }
}
