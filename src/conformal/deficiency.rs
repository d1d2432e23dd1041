//! Randomness deficiency: how much shorter than its model allows a sequence can be written.

use std::f64::consts::LOG2_E;
use std::fmt;

use libm::{exp2, lgamma, log2};

use crate::Runner;
use crate::error::Result;
use crate::ocm::Transitions;
use crate::predict::{Predictor, code_lengths};
use crate::symbols::Sequence;

/// Three descriptions of a sequence, in bits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Deficiency {
    /// Naming the summary, given the length.
    pub summary_bits: f64,
    /// Naming the sequence among those with its summary.
    pub log2_count: f64,
    /// The predictor's code for the sequence.
    pub code_length: f64,
}

impl fmt::Display for Deficiency {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "a deficiency of {:.1} bits, p = {:.2e}", self.bits(), self.p_value())
    }
}

impl Deficiency {
    /// A lower bound on the deficiency. Under the model it reaches k with chance at most 2^-k.
    pub fn bits(self) -> f64 {
        self.log2_count - self.code_length
    }

    /// A p-value for the model.
    pub fn p_value(self) -> f64 {
        exp2(-self.bits()).min(1.0)
    }
}

/// Tests the Markov model of this order against a predictor, which must not have seen the sequence.
/// Order 0 is the Bernoulli model, or exchangeability on a larger alphabet.
///
/// ```
/// use prequential::{Runner, conformal::deficiency, predict::Ctw};
///
/// let found = deficiency(&[0u8, 1].repeat(100), 0, &mut Ctw::new(2, 4)?, &Runner::default())?;
/// assert!(found.bits() > 150.0);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn deficiency(
    sequence: &(impl Sequence + ?Sized),
    order: usize,
    predictor: &mut (impl Predictor + ?Sized),
    runner: &Runner,
) -> Result<Deficiency> {
    let (steps, alphabet) = (sequence.len(), predictor.alphabet());
    let log2_count = Transitions::of(sequence, alphabet, order, runner)?.log2_count(runner)?;
    let symbol_bits = log2(alphabet as f64);
    // Symbols that the predictor takes as context are part of the description too.
    let context_bits = predictor.unscored().min(steps) as f64 * symbol_bits;
    let code_length = context_bits + code_lengths(predictor, sequence, runner)?.iter().sum::<f64>();

    // The counts are one of the ways to share the words among the possible ones.
    let source = order.min(steps) as f64;
    let (words, word_bits) = (steps as f64 - source, (source + 1.0) * symbol_bits);
    let rising_bits = match exp2(word_bits).round() {
        cells @ ..1e12 => (lgamma(cells + words) - lgamma(cells)) * LOG2_E,
        _ => words * word_bits,
    };
    let summary_bits = source * symbol_bits + rising_bits - lgamma(words + 1.0) * LOG2_E;
    Ok(Deficiency { summary_bits, log2_count, code_length })
}
