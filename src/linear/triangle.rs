//! The triangular factor that every regression is solved with.
//!
//! For columns X it is the upper triangle R with R'R = X'X. It can be made from the columns'
//! products, which is fastest, or from their rows, which keeps twice the digits.

use libm::hypot;
use serde::{Deserialize, Serialize};

use super::kernels::{dot, subtract_multiple};
use crate::error::{Result, zeroed};

/// Made from rows, a column repeats earlier ones if they leave under this share of its length.
pub const REPEATS: f64 = 1e-12;
/// Made from products, it does if they leave under this share of its squares.
const REPEATS_IN_PRODUCTS: f64 = 1e-11;
/// With rounded products, each square is raised by this share. Where some columns nearly repeat
/// others, as a moving average does many lags, rounding would otherwise decide the slopes.
const RIDGE: f64 = 2e-5;

/// A square, row after row. A column that repeats earlier ones has a row of zeros, and no slope.
///
/// Its top left corner is the factor of the first so many columns, so it solves for those too.
/// Saved models hold it, so its layout must not change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Triangle(Vec<f64>);

impl Triangle {
    /// The factor of no rows, where each column's square starts at its `penalty`.
    pub fn new(size: usize, penalty: impl Fn(usize) -> f64) -> Result<Self> {
        let mut cells = zeroed(size * size, "the regression")?;
        (0..size).for_each(|column| cells[column * (size + 1)] = penalty(column).sqrt());
        Ok(Self(cells))
    }

    /// Cholesky's factor. `product(i, j)` is asked for only where `j <= i`.
    pub fn of_products(size: usize, product: impl Fn(usize, usize) -> f64) -> Self {
        Self::cholesky(size, product, 0.0, REPEATS_IN_PRODUCTS)
    }

    /// The same, for products that were summed in single precision.
    pub fn of_rounded_products(size: usize, product: impl Fn(usize, usize) -> f64) -> Self {
        Self::cholesky(size, product, RIDGE, RIDGE / 2.0)
    }

    fn cholesky(
        size: usize,
        product: impl Fn(usize, usize) -> f64,
        ridge: f64,
        least: f64,
    ) -> Self {
        let mut cells = vec![0.0; size * size];
        for j in 0..size {
            let (above, rest) = cells.split_at_mut(j * size);
            let row = &mut rest[j..size];
            row.iter_mut().zip(j..).for_each(|(cell, i)| *cell = product(i, j));
            let square = row[0];
            row[0] *= 1.0 + ridge;
            for k in 0..j {
                let earlier = &above[k * size..][j..size];
                subtract_multiple(row, earlier[0], earlier);
            }
            let gain = if row[0] > least * square { 1.0 / row[0].sqrt() } else { 0.0 };
            row.iter_mut().for_each(|cell| *cell *= gain);
        }
        Self(cells)
    }

    /// Adds a row by Givens rotations, and spends it. `lengths` are those of the columns so
    /// far, with this row. The last column is the outcome, which is never passed over.
    pub fn add_row(&mut self, row: &mut [f64], lengths: &[f64]) {
        let size = row.len();
        for column in 0..size {
            let pivots = &mut self.0[column * size..][column..size];
            let is_noise = row[column].abs() <= REPEATS * lengths[column];
            if row[column] == 0.0 || (pivots[0] == 0.0 && is_noise && column + 1 < size) {
                continue;
            }
            let length = hypot(pivots[0], row[column]);
            let (cosine, sine) = (pivots[0] / length, row[column] / length);
            for (pivot, value) in pivots.iter_mut().zip(&mut row[column..]) {
                (*pivot, *value) =
                    (cosine * *pivot + sine * *value, cosine * *value - sine * *pivot);
            }
        }
    }

    /// Adds a block of rows, given as columns, by Householder reflections, and spends it. After the
    /// last block, call [`without_repeats`](Self::without_repeats).
    #[inline(always)]
    pub fn add_block<const ROWS: usize>(&mut self, block: &mut [[f64; ROWS]]) {
        let size = block.len();
        for j in 0..size {
            let (done, later) = block.split_at_mut(j + 1);
            let pivots = &mut self.0[j * size..][j..size];
            let (corner, squares) = (pivots[0], dot(&done[j], &done[j]));
            if squares < f64::MIN_POSITIVE {
                continue;
            }
            let length = (corner * corner + squares).sqrt().copysign(corner);
            let head = corner + length;
            pivots[0] = -length;
            for (values, pivot) in later.iter_mut().zip(&mut pivots[1..]) {
                let share = (head * *pivot + dot(&done[j], values)) / (length * head);
                *pivot -= share * head;
                subtract_multiple(values, share, &done[j]);
            }
        }
    }

    /// The same factor, passing over the columns that repeat earlier ones.
    pub fn without_repeats(mut self, lengths: &[f64]) -> Result<Self> {
        let mut factor = Self::new(lengths.len(), |_| 0.0)?;
        self.0.chunks_exact_mut(lengths.len()).for_each(|row| factor.add_row(row, lengths));
        Ok(factor)
    }

    /// Every cell, row after row.
    pub fn cells(&self) -> &[f64] {
        &self.0
    }

    /// Whole rows, with the zeros before the diagonal.
    #[inline]
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.0.chunks_exact(self.0.len().isqrt().max(1))
    }

    /// A column's parts along each unit direction.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        self.rows().map(move |row| row[column])
    }

    /// The columns that repeat no earlier ones, each with its row.
    pub fn kept(&self) -> impl Iterator<Item = (usize, &[f64])> {
        self.rows().enumerate().filter(|(column, row)| row[*column] != 0.0)
    }

    /// Turns a series' products with the first columns into those with unit, uncorrelated ones.
    /// The sum of their squares is what the columns explain of the series.
    pub fn whiten(&self, moments: &mut [f64]) {
        self.whiten_noting(moments, |_, _| ());
    }

    /// The same, telling `repeated` of each column that is passed over, and of what is left there.
    #[inline]
    pub fn whiten_noting(&self, moments: &mut [f64], mut repeated: impl FnMut(usize, f64)) {
        for (column, row) in self.rows().enumerate() {
            let Some((moment, later)) = moments[column..].split_first_mut() else { return };
            if row[column] == 0.0 {
                repeated(column, std::mem::take(moment));
            } else {
                *moment /= row[column];
                subtract_multiple(later, *moment, &row[column + 1..]);
            }
        }
    }

    /// Turns slopes on the first unit, uncorrelated columns into slopes on the columns themselves.
    pub fn unwhiten(&self, mut slopes: Vec<f64>) -> Vec<f64> {
        let count = slopes.len();
        for (column, row) in self.rows().take(count).enumerate().rev() {
            let known = crate::stats::dot::<4>(&row[column + 1..count], &slopes[column + 1..]);
            slopes[column] =
                if row[column] == 0.0 { 0.0 } else { (slopes[column] - known) / row[column] };
        }
        slopes
    }

    /// The slopes on as many columns as there are `moments`, their products with a series.
    pub fn slopes(&self, mut moments: Vec<f64>) -> Vec<f64> {
        self.whiten(&mut moments);
        self.unwhiten(moments)
    }
}

#[cfg(test)]
mod tests {
    use faer::prelude::*;

    use super::*;

    const ROWS: usize = 96;

    /// Powers of the step, which are nearly alike; a sum of two of them; and an outcome.
    fn columns(powers: i32) -> Vec<[f64; ROWS]> {
        let power = |k: i32| std::array::from_fn(|t| (t as f64 / ROWS as f64).powi(k));
        let mut columns = Vec::from_iter((0..powers).map(power));
        columns.insert(2, std::array::from_fn(|t| columns[0][t] - 3.0 * columns[1][t]));
        columns.push(std::array::from_fn(|t| ((t * t) as f64).sin()));
        columns
    }

    /// The largest gap between these slopes and a library's, as a share of the largest slope.
    fn error(columns: &[[f64; ROWS]], mut slopes: Vec<f64>) -> f64 {
        assert_eq!(slopes.remove(2), 0.0);
        let design = Mat::from_fn(ROWS, slopes.len(), |t, j| columns[j + usize::from(j >= 2)][t]);
        let exact = design.qr().solve_lstsq(Col::from_fn(ROWS, |t| columns[columns.len() - 1][t]));
        (Col::from_fn(slopes.len(), |j| slopes[j]) - &exact).norm_max() / exact.norm_max()
    }

    #[test]
    fn rows_and_blocks_match_a_qr_solver_on_columns_that_are_nearly_or_wholly_alike() {
        let columns = columns(11);
        let size = columns.len();
        let lengths = |rows: usize| {
            Vec::from_iter(columns.iter().map(|it| dot(&it[..rows], &it[..rows]).sqrt()))
        };
        let [mut by_rows, mut by_blocks] = [(); 2].map(|()| Triangle::new(size, |_| 0.0).unwrap());
        for t in 0..ROWS {
            by_rows.add_row(&mut Vec::from_iter(columns.iter().map(|it| it[t])), &lengths(t + 1));
        }
        for block in 0..ROWS / 32 {
            let part = columns.iter().map(|column| column.as_chunks::<32>().0[block]);
            by_blocks.add_block(&mut Vec::from_iter(part));
        }
        for factor in [by_rows, by_blocks.without_repeats(&lengths(ROWS)).unwrap()] {
            let slopes = factor.unwhiten(factor.column(size - 1).take(size - 1).collect());
            assert!(error(&columns, slopes) < 1e-7);
        }
    }

    #[test]
    fn products_match_a_qr_solver_for_the_first_so_many_columns() {
        let all = columns(6);
        let factor = Triangle::of_products(7, |i, j| dot(&all[i], &all[j]));
        assert_eq!(factor.kept().count(), 6);
        for powers in [3, 6] {
            let columns = columns(powers);
            let (outcome, controls) = columns.split_last().unwrap();
            let moments = controls.iter().map(|control| dot(control, outcome)).collect();
            assert!(error(&columns, factor.slopes(moments)) < 1e-7);
        }
    }
}
