//! A least-squares fit that learns a row at a time, by Givens rotations with no square roots
//! (Gentleman, 1973).
//!
//! It keeps each control's slope given the controls before it. The fit on the first so many of them
//! therefore comes for nothing, and each slope can be judged by itself. The monitor runs one
//! for each target at every bar, so it fades the past, and a row fits one vector register. Saved
//! monitors hold it.

use serde::{Deserialize, Serialize};

pub const CONTROLS: usize = 14;
pub const OUTCOMES: usize = 2;
/// The controls, and then the outcomes.
pub type RegressionRow = [f32; CONTROLS + OUTCOMES];

/// The share of the past that is kept at each row.
const KEPT: f32 = 1.0 - 1.0 / 4000.0;
/// Each slope starts as if so many rows had shown it to be zero.
const PRIOR_ROWS: f32 = 8.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Regression {
    /// For what the earlier controls leave of each control: the slopes of the later columns on it.
    slopes: [RegressionRow; CONTROLS],
    /// And the sum of its squares.
    squares: [f32; CONTROLS],
}

impl Default for Regression {
    fn default() -> Self {
        Self { slopes: Default::default(), squares: [PRIOR_ROWS; CONTROLS] }
    }
}

impl Regression {
    /// What the earlier controls leave of each of a row's.
    #[inline(always)]
    pub fn novel(&self, controls: &[f32; CONTROLS]) -> [f32; CONTROLS] {
        let mut row: RegressionRow =
            std::array::from_fn(|k| controls.get(k).copied().unwrap_or(0.0));
        let mut novel = [0.0; CONTROLS];
        for (k, slopes) in self.slopes.iter().enumerate() {
            novel[k] = row[k];
            row = std::array::from_fn(|j| row[j] - novel[k] * slopes[j]);
        }
        novel
    }

    /// The slope of an outcome on the `k`-th novel control, and that control's sum of squares.
    #[inline(always)]
    pub fn slope(&self, k: usize, outcome: usize) -> (f32, f32) {
        (self.slopes[k][CONTROLS + outcome], self.squares[k])
    }

    #[inline(always)]
    pub fn learn(&mut self, controls: &[f32; CONTROLS], outcomes: [f32; OUTCOMES]) {
        let at = |k: usize| controls.get(k).copied().unwrap_or_else(|| outcomes[k - CONTROLS]);
        let (mut row, mut weight): (RegressionRow, f32) = (std::array::from_fn(at), 1.0);
        for (k, (slopes, squares)) in self.slopes.iter_mut().zip(&mut self.squares).enumerate() {
            let (x, before) = (row[k], PRIOR_ROWS + KEPT * (*squares - PRIOR_ROWS));
            *squares = before + weight * x * x;
            let share = weight / *squares;
            weight = share * before;
            // Columns up to the k-th are spent, and their slopes stay zero.
            row = std::array::from_fn(|j| if j > k { row[j] - x * slopes[j] } else { 0.0 });
            *slopes = std::array::from_fn(|j| slopes[j] + share * x * row[j]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linear::kernels::dot;
    use crate::linear::triangle::Triangle;

    #[test]
    fn it_predicts_as_the_normal_equations_do_with_any_number_of_controls() {
        let wave = |t: usize, k: usize| ((t * (k + 2)) as f32 * (0.37 + 0.11 * k as f32)).sin();
        // Large controls, beside which the prior counts for nothing.
        let controls = |t| std::array::from_fn(|k| 30.0 * (wave(t, k) + 0.6 * wave(t, 0)));
        let (mut fit, mut gram, mut moments) =
            (Regression::default(), vec![0.0; CONTROLS * CONTROLS], vec![0.0; CONTROLS]);
        for t in 0..3000 {
            let x: [f32; CONTROLS] = controls(t);
            let y = (x[1] - 0.5 * x[3] + x[12]) / 30.0 + wave(t, 20);
            fit.learn(&x, [y, 0.0]);
            for i in 0..CONTROLS {
                moments[i] = f64::from(KEPT) * moments[i] + f64::from(x[i] * y);
                for (sum, other) in gram[i * CONTROLS..].iter_mut().zip(x) {
                    *sum = f64::from(KEPT) * *sum + f64::from(x[i] * other);
                }
            }
        }
        let (x, factor) =
            (controls(3000), Triangle::of_products(CONTROLS, |i, j| gram[i * CONTROLS + j]));
        for count in [2, 10, CONTROLS] {
            let found: f32 = (0..count).map(|k| fit.slope(k, 0).0 * fit.novel(&x)[k]).sum();
            let exact = dot(&factor.slopes(moments[..count].to_vec()), &x.map(f64::from)[..count]);
            assert!((f64::from(found) - exact).abs() < 1e-3, "{found} against {exact}");
        }
    }
}
