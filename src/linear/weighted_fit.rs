//! Weighted least squares in double precision, which a target with no noise needs.

use std::array::from_fn;

use super::kernels::tile;
use super::triangle::Triangle;
use crate::Runner;
use crate::error::Result;
use crate::simd::Backend;

/// Columns are padded with zeros to a multiple of this.
pub const SPAN: usize = 64;
const LANES: usize = 8;
/// The steps that are read together, so that they stay in the cache.
const TILE: usize = 1024;

pub type Regressor = Vec<f64>;

/// The product of two whole columns.
pub fn long_dot(a: &[f64], b: &[f64]) -> f64 {
    Backend::default().run(
        #[inline(always)]
        || crate::stats::dot::<32>(a, b),
    )
}

/// Columns whose influence can be taken out of others. With them goes a mean for each place in a
/// period, which for a period of 1 is the constant.
#[derive(Clone, Debug)]
pub struct Covariates {
    /// Each step's factor, which is zero for a step that is left out.
    pub weights: Regressor,
    period: usize,
    /// One over the sum of the squared weights at each place in the period.
    shares: Vec<f64>,
    /// Weighted, and less their means.
    columns: Vec<Regressor>,
    /// Their products, as rows of a lower triangle.
    products: Vec<Vec<f64>>,
    factor: Triangle,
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
        self.factor = Triangle::of_products(self.columns.len(), |i, j| self.products[i][j]);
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
        self.factor.kept().count() + self.shares.iter().filter(|&&share| share > 0.0).count()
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
        let slopes = Vec::from_iter(moments.into_iter().map(|moments| self.factor.slopes(moments)));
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

/// The product of each of `rows` with each of `columns`. With `diagonal`, row `i` is only sure to
/// be filled up to column `diagonal + i`.
pub fn products(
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
                    || tile::<_, LANES, 4, false, false>(a, b, a[0]),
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

/// Subtracts from each of `columns` its row of `slopes` times `others`.
pub fn subtract(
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
