//! Weighted least squares in double precision, which a target with no noise needs.

// Loops over an index, on arrays of a fixed length, are the ones that vectorise.
#![allow(clippy::needless_range_loop)]

use std::array::from_fn;

use crate::Runner;
use crate::error::Result;
use crate::simd::Backend;

/// Columns are padded with zeros to a multiple of this.
pub(super) const SPAN: usize = 64;
const LANES: usize = 8;
/// The steps that are read together, so that they stay in the cache.
const TILE: usize = 1024;
/// A column with less than this share of its squares left by earlier ones repeats them.
const REPEATS: f64 = 1e-11;

pub(super) type Regressor = Vec<f64>;

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    crate::stats::dot::<16>(a, b)
}

/// [`dot`] for whole columns.
pub(super) fn long_dot(a: &[f64], b: &[f64]) -> f64 {
    Backend::default().run(
        #[inline(always)]
        || crate::stats::dot::<32>(a, b),
    )
}

/// Columns whose influence can be taken out of others. With them goes a mean for each place in a
/// period, which for a period of 1 is the constant.
#[derive(Clone, Debug)]
pub(super) struct Covariates {
    /// Each step's factor, which is zero for a step that is left out.
    pub weights: Regressor,
    period: usize,
    /// One over the sum of the squared weights at each place in the period.
    shares: Vec<f64>,
    /// Weighted, and less their means.
    columns: Vec<Regressor>,
    /// Their products, as rows of a lower triangle.
    products: Vec<Vec<f64>>,
    factor: CholeskyFactor,
}

impl Covariates {
    pub fn new(weights: Regressor, period: usize) -> Self {
        let sums = by_place(period, &weights, &weights);
        let shares = sums.iter().map(|&sum| if sum > 0.0 { 1.0 / sum } else { 0.0 }).collect();
        let (columns, products, factor) = Default::default();
        Self { weights, period, shares, columns, products, factor }
    }

    /// Adds `columns`, which are not yet weighted.
    pub fn add(&mut self, mut columns: Vec<Regressor>, runner: &Runner) -> Result<()> {
        let first = self.columns.len();
        columns.iter_mut().for_each(|column| self.weigh(column));
        self.columns.extend(columns);
        self.products.extend(products(&self.columns[first..], &self.columns, Some(first), runner)?);
        self.factor = CholeskyFactor::new(self.columns.len(), |i, j| self.products[i][j]);
        Ok(())
    }

    /// The same controls, with each step's weight multiplied by its `factor`.
    pub fn reweighted(self, factors: &[f64], runner: &Runner) -> Result<Self> {
        let weights = self.weights.iter().zip(factors).map(|(w, factor)| w * factor).collect();
        let mut controls = Self::new(weights, self.period);
        controls.add(self.columns, runner).map(|()| controls)
    }

    /// The number of things fitted.
    pub fn size(&self) -> usize {
        self.factor.rank() + self.shares.iter().filter(|&&share| share > 0.0).count()
    }

    /// Weights `column`, and takes out its means.
    pub fn weigh(&self, column: &mut Regressor) {
        let weights = &self.weights;
        Backend::default().run_on(
            &mut column[..],
            #[inline(always)]
            |column| {
                column.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
                if self.period == 1 {
                    let mean = crate::stats::dot::<32>(column, weights) * self.shares[0];
                    return column.iter_mut().zip(weights).for_each(|(x, w)| *x -= w * mean);
                }
                let mut means = by_place(self.period, column, weights);
                means.iter_mut().zip(&self.shares).for_each(|(mean, share)| *mean *= share);
                for (values, weights) in
                    column.chunks_mut(self.period).zip(weights.chunks(self.period))
                {
                    values.iter_mut().zip(weights).zip(&means).for_each(|((x, w), m)| *x -= w * m);
                }
            },
        );
    }

    /// Leaves of each [weighed](Self::weigh) column what the controls do not explain.
    pub fn remove(&self, columns: &mut [Regressor], runner: &Runner) -> Result<()> {
        let moments = products(columns, &self.columns, None, runner)?;
        let slopes = Vec::from_iter(moments.into_iter().map(|moments| self.factor.solve(moments)));
        subtract(columns, &slopes, &self.columns, runner)
    }

    /// What the controls leave of one column that is not yet weighted.
    pub fn residual(&self, column: &[f64], runner: &Runner) -> Result<Regressor> {
        let mut columns = [column.to_vec()];
        self.weigh(&mut columns[0]);
        self.remove(&mut columns, runner)?;
        let [residual] = columns;
        Ok(residual)
    }
}

/// The sum of `a` times `b` at each place in a period.
#[inline(always)]
fn by_place(period: usize, a: &[f64], b: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; period];
    for (a, b) in a.chunks(period).zip(b.chunks(period)) {
        sums.iter_mut().zip(a).zip(b).for_each(|((sum, a), b)| *sum += a * b);
    }
    sums
}

/// The Cholesky factor of some columns' products, passing over those that repeat earlier ones.
#[derive(Clone, Debug, Default)]
pub(super) struct CholeskyFactor {
    /// Rows of a lower triangle, with the reciprocal on the diagonal: 0 for a column passed over.
    rows: Vec<Vec<f64>>,
}

impl CholeskyFactor {
    /// `product(i, j)` is asked for only where `j <= i`.
    pub fn new(size: usize, product: impl Fn(usize, usize) -> f64) -> Self {
        let mut factor = Self { rows: Vec::with_capacity(size) };
        for i in 0..size {
            let mut row = factor.whitened((0..i).map(|j| product(i, j)).collect());
            let rest = product(i, i) - dot(&row, &row);
            row.push(if rest > REPEATS * product(i, i) { 1.0 / rest.sqrt() } else { 0.0 });
            factor.rows.push(row);
        }
        factor
    }

    pub fn rank(&self) -> usize {
        self.rows.iter().filter(|row| row[row.len() - 1] > 0.0).count()
    }

    /// Turns products with the columns into those with unit, uncorrelated ones.
    pub fn whitened(&self, mut moments: Vec<f64>) -> Vec<f64> {
        for (i, row) in self.rows.iter().enumerate() {
            moments[i] = (moments[i] - dot(&row[..i], &moments[..i])) * row[i];
        }
        moments
    }

    /// The slopes on the columns, from products with them.
    pub fn solve(&self, moments: Vec<f64>) -> Vec<f64> {
        let mut slopes = self.whitened(moments);
        for (i, row) in self.rows.iter().enumerate().rev() {
            slopes[i] *= row[i];
            (0..i).for_each(|j| slopes[j] -= row[j] * slopes[i]);
        }
        slopes
    }
}

/// The product of each of `rows` with each of `columns`. With `diagonal`, row `i` is only sure to
/// be filled up to column `diagonal + i`.
pub(super) fn products(
    rows: &[Regressor],
    columns: &[Regressor],
    diagonal: Option<usize>,
    runner: &Runner,
) -> Result<Vec<Vec<f64>>> {
    let mut sums = vec![vec![0.0; columns.len()]; rows.len()];
    let (len, backend) = (rows.first().map_or(0, Vec::len), Backend::default());
    for start in (0..len).step_by(TILE) {
        let steps = start..len.min(start + TILE);
        for top in (0..rows.len()).step_by(4) {
            let a = from_fn(|i| rows[(top + i).min(rows.len() - 1)][steps.clone()].as_chunks().0);
            let end = diagonal.map_or(columns.len(), |first| columns.len().min(first + top + 4));
            for left in (0..end).step_by(4) {
                let column = |j: usize| &columns[(left + j).min(columns.len() - 1)];
                let b = from_fn(|j| column(j)[steps.clone()].as_chunks().0);
                let found = backend.run(
                    #[inline(always)]
                    || tile(a, b),
                );
                for (sums, found) in sums[top..].iter_mut().zip(found) {
                    let each = sums[left..].iter_mut().zip(found);
                    each.for_each(|(sum, lanes)| *sum += lanes.iter().sum::<f64>());
                }
            }
            runner.advance(0)?;
        }
    }
    Ok(sums)
}

type RegressorLanes = [f64; LANES];

#[inline(always)]
fn tile(mut a: [&[RegressorLanes]; 4], mut b: [&[RegressorLanes]; 4]) -> [[RegressorLanes; 4]; 4] {
    let len = a[0].len();
    a.iter_mut().for_each(|column| *column = &column[..len]);
    b.iter_mut().for_each(|column| *column = &column[..len]);
    let mut sums = [[[0.0; LANES]; 4]; 4];
    for step in 0..len {
        for i in 0..4 {
            for j in 0..4 {
                sums[i][j] = add_product(sums[i][j], a[i][step], b[j][step]);
            }
        }
    }
    sums
}

#[inline(always)]
fn add_product(mut sum: RegressorLanes, a: RegressorLanes, b: RegressorLanes) -> RegressorLanes {
    for lane in 0..LANES {
        sum[lane] += a[lane] * b[lane];
    }
    sum
}

/// Subtracts from each of `columns` its row of `slopes` times `others`.
pub(super) fn subtract(
    columns: &mut [Regressor],
    slopes: &[Vec<f64>],
    others: &[Regressor],
    runner: &Runner,
) -> Result<()> {
    let (spans, backend) = (columns.first().map_or(0, Vec::len) / SPAN, Backend::default());
    for span in 0..spans {
        let others = Vec::from_iter(others.iter().map(|other| &other.as_chunks::<SPAN>().0[span]));
        for (column, slopes) in columns.iter_mut().zip(slopes) {
            backend.run_on(
                &mut column.as_chunks_mut::<SPAN>().0[span],
                #[inline(always)]
                |out| {
                    let mut rest = *out;
                    for (other, slope) in others.iter().zip(slopes) {
                        for lane in 0..SPAN {
                            rest[lane] -= slope * other[lane];
                        }
                    }
                    *out = rest;
                },
            );
        }
        if span % 64 == 0 {
            runner.advance(0)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use faer::prelude::*;

    use super::*;

    #[test]
    fn residuals_match_a_qr_solver_with_a_column_for_each_place_in_the_period() {
        let (runner, steps) = (Runner::default(), 20 * SPAN);
        let wave = |rate: f64| Vec::from_iter((0..steps).map(|t| (rate * t as f64).sin() + 0.3));
        let (waves, values) = ([0.11, 0.7, 1.3, 2.9, 0.701].map(wave), wave(0.7005));
        let weights = Vec::from_iter((0..steps).map(|t| (t % 7) as f64));
        let mut controls =
            Covariates::new(weights.iter().map(|&w| f64::from(w > 0.0)).collect(), 3);
        controls.add(waves[..2].to_vec(), &runner).unwrap();
        controls.add(waves[1..].to_vec(), &runner).unwrap();
        let controls = controls.reweighted(&weights, &runner).unwrap();
        assert_eq!(controls.size(), 8);

        let cell = |t: usize, j: usize| if j < 3 { f64::from(t % 3 == j) } else { waves[j - 3][t] };
        let design = Mat::from_fn(steps, 8, |t, j| cell(t, j) * weights[t]);
        let exact = Col::from_fn(steps, |t| values[t] * weights[t]);
        let exact = &exact - &design * design.qr().solve_lstsq(&exact);
        let found = controls.residual(&values, &runner).unwrap();
        assert!(found.iter().zip(exact.iter()).all(|(a, b)| (a - b).abs() < 1e-9));
    }
}
