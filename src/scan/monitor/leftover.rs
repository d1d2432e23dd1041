//! Memory that a target's controls miss, as overlapping returns have. Its surprises then depend on
//! each other, and their sums with a persistent source vary more than their squares say.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

const LAGS: usize = 32;
/// An autocorrelation counts if it is so many errors from zero, and at least so large.
const EVIDENT: f32 = 3.0;
const LEAST: f32 = 0.1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Leftover {
    /// The last surprises, newest first.
    recent: [f32; LAGS],
    /// The sums of their products at each lag, and of their squares.
    products: [f32; LAGS],
    squares: f32,
}

impl Leftover {
    /// The most by which the earlier surprises' memory could multiply a sum's variance.
    #[inline(always)]
    pub fn inflation(&self) -> f32 {
        let least = (EVIDENT * self.squares.sqrt()).max(LEAST * self.squares);
        if self.products.iter().fold(true, |all, sum| all & (sum.abs() <= least)) {
            return 1.0;
        }
        let evident = self.products.iter().map(|sum| sum.abs()).filter(|&sum| sum > least);
        1.0 + 2.0 * evident.sum::<f32>() / self.squares
    }

    #[inline(always)]
    pub fn learn(&mut self, surprise: f32) {
        const KEPT: f32 = 0.9995;
        self.products = from_fn(|lag| KEPT * self.products[lag] + surprise * self.recent[lag]);
        self.squares = KEPT * self.squares + surprise * surprise;
        self.recent.copy_within(..LAGS - 1, 1);
        self.recent[0] = surprise;
    }
}
