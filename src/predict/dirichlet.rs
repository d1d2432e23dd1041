//! Predictors that count symbols and ignore their order.

use serde::{Deserialize, Serialize};

use super::predictor::Predictor;
use super::product::Product;
use crate::error::{Result, ensure};
use crate::saved::is_count;
use crate::symbols::{Symbol, check_alphabet};

/// Predicts each symbol in proportion to its count plus a pseudo-count.
///
/// ```
/// use prequential::predict::{Dirichlet, Predictor};
///
/// let mut model = Dirichlet::kt(2)?;
/// (0..3).for_each(|_| model.update(1));
/// let mut law = [0.0; 2];
/// model.predict(&mut law);
/// assert_eq!(law, [0.125, 0.875]);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dirichlet {
    pseudo_counts: Vec<f64>,
    counts: Vec<f64>,
    pseudo_total: f64,
    total: f64,
    prob: Product,
}

impl Dirichlet {
    /// A model with one pseudo-count per symbol, each from 1e-100 to 1e100.
    pub fn new(pseudo_counts: Vec<f64>) -> Result<Self> {
        let (counts, pseudo_total) = (vec![0.0; pseudo_counts.len()], pseudo_counts.iter().sum());
        let model = Self { pseudo_counts, counts, pseudo_total, total: 0.0, prob: Product::ONE };
        model.validate().map(|()| model)
    }

    /// A model with the same pseudo-count for every symbol.
    pub fn symmetric(alphabet: usize, pseudo_count: f64) -> Result<Self> {
        check_alphabet(alphabet)?;
        Self::new(vec![pseudo_count; alphabet])
    }

    /// The Krichevsky–Trofimov estimator: pseudo-counts of 1/2.
    pub fn kt(alphabet: usize) -> Result<Self> {
        Self::symmetric(alphabet, 0.5)
    }

    /// Laplace's rule of succession: pseudo-counts of 1.
    pub fn laplace(alphabet: usize) -> Result<Self> {
        Self::symmetric(alphabet, 1.0)
    }

    /// The log probability of the symbols so far.
    pub fn log2_prob(&self) -> f64 {
        self.prob.log2()
    }

    fn chance(&self, symbol: usize) -> f64 {
        (self.counts[symbol] + self.pseudo_counts[symbol]) / (self.total + self.pseudo_total)
    }

    /// Its counts take no more memory as it learns.
    pub(super) fn grown_bytes(&self) -> usize {
        0
    }

    pub(super) fn validate(&self) -> Result<()> {
        check_alphabet(self.pseudo_counts.len())?;
        ensure!(self.counts.len() == self.pseudo_counts.len(), Format, "wrong counts");
        for alpha in &self.pseudo_counts {
            ensure!(
                (1e-100..=1e100).contains(alpha),
                "a pseudo-count must be positive, from 1e-100 to 1e100, not {alpha:?}"
            );
        }
        let adds_up = self.total == self.counts.iter().sum::<f64>()
            && self.pseudo_total == self.pseudo_counts.iter().sum::<f64>();
        let are_counts = self.counts.iter().all(|&count| is_count(count));
        ensure!(adds_up && are_counts && self.prob.is_sound(), Format, "wrong counts");
        Ok(())
    }
}

impl Predictor for Dirichlet {
    fn alphabet(&self) -> usize {
        self.counts.len()
    }

    fn ignores_order(&self) -> bool {
        true
    }

    fn predict(&self, probs: &mut [f64]) {
        probs.iter_mut().enumerate().for_each(|(symbol, prob)| *prob = self.chance(symbol));
    }

    fn update(&mut self, symbol: Symbol) {
        self.observe_all(&[symbol], &mut [0.0]);
    }

    #[inline]
    fn observe_all(&mut self, symbols: &[Symbol], chances: &mut [f64]) {
        for (&symbol, chance) in symbols.iter().zip(chances) {
            *chance = self.chance(symbol as usize);
            self.prob.times(*chance);
            self.counts[symbol as usize] += 1.0;
            self.total += 1.0;
        }
    }
}
