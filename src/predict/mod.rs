//! Universal predictors: give the law of the next symbol, then learn.

use crate::symbols::Symbol;

/// A sequential probability assignment over a finite alphabet.
pub trait Predictor {
    /// The number of symbols.
    fn alphabet(&self) -> usize;

    /// Writes the law of the next symbol into `probs`, which has one place per symbol.
    fn predict(&self, probs: &mut [f64]);

    /// Learns that `symbol`, which must be in the alphabet, came next.
    fn update(&mut self, symbol: Symbol);
}
