//! Least squares on a few regressors, accumulated row by row.

/// A regressor with less than this share of its square left by earlier ones is dropped.
const COLLINEAR: f64 = 1e-9;
const BLOCK: usize = 64;

/// The normal equations of `N` regressors.
///
/// Plain scalar code, unlike a linear-algebra library's, gives the same bits on every processor,
/// and ranks taken from the residuals must not vary.
pub(crate) struct Regression<const N: usize> {
    products: [[f64; N]; N],
    moments: [f64; N],
}

impl<const N: usize> Regression<N> {
    /// The coefficients that best give each row's outcome from its regressors, with zero for a
    /// regressor that repeats earlier ones.
    #[inline(always)]
    pub fn fit(mut rows: impl Iterator<Item = ([f64; N], f64)>) -> [f64; N] {
        let mut sums = Self { products: [[0.0; N]; N], moments: [0.0; N] };
        // A block at a time, so that one regressor's sums stay in registers.
        let mut block = Vec::with_capacity(BLOCK);
        loop {
            block.clear();
            rows.by_ref().take(BLOCK).for_each(|row| block.push(row));
            for i in 0..N {
                let (mut products, mut moment) = (sums.products[i], sums.moments[i]);
                for (regressors, outcome) in &block {
                    moment += regressors[i] * outcome;
                    (0..N).for_each(|j| products[j] += regressors[i] * regressors[j]);
                }
                (sums.products[i], sums.moments[i]) = (products, moment);
            }
            if block.len() < BLOCK {
                break;
            }
        }
        sums.solve()
    }

    /// The fitted value of one row.
    pub fn apply(coefficients: &[f64; N], regressors: &[f64; N]) -> f64 {
        super::dot::<1>(coefficients, regressors)
    }

    fn solve(mut self) -> [f64; N] {
        let squares: [f64; N] = std::array::from_fn(|i| self.products[i][i]);
        let mut kept = [false; N];
        for i in 0..N {
            let pivot = self.products[i];
            kept[i] = pivot[i] > COLLINEAR * squares[i];
            for j in (i + 1..N).filter(|_| kept[i]) {
                let factor = pivot[j] / pivot[i];
                self.moments[j] -= factor * self.moments[i];
                self.products[j].iter_mut().zip(pivot).for_each(|(sum, x)| *sum -= factor * x);
            }
        }
        let mut coefficients = [0.0; N];
        for i in (0..N).rev().filter(|&i| kept[i]) {
            let rest = Self::apply(&coefficients, &self.products[i]);
            coefficients[i] = (self.moments[i] - rest) / self.products[i][i];
        }
        coefficients
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recovers_a_parabola_and_drops_a_repeated_regressor() {
        let rows = (0..9).map(f64::from).map(|x| ([1.0, x, 2.0 * x, x * x], 3.0 - x + 0.5 * x * x));
        for (found, expected) in Regression::fit(rows).into_iter().zip([3.0, -1.0, 0.0, 0.5]) {
            assert!((found - expected).abs() < 1e-10);
        }
    }
}
