//! Summaries and backward kernels in a form that people can read.

use super::checks::{check_headroom, reserve};
use crate::Runner;
use crate::error::Result;
use crate::symbols::{BLOCK, Symbol};

/// A model that shows people what it keeps.
pub trait Inspect {
    /// The summary, by name.
    fn summary(&self) -> Summary;

    /// The backward kernel: the law of the last example, given the summary.
    fn kernel(&self, runner: &Runner) -> Result<Kernel>;

    /// Whether the examples so far have contradicted a continuous model by having no spread.
    fn is_degenerate(&self) -> bool {
        false
    }
}

/// The parts of a summary, each with its name.
pub type Summary = Vec<(&'static str, Statistic)>;

/// Rows of values, and how often each occurs.
pub type CountedRows<T> = Vec<(Vec<T>, u64)>;

/// One part of a [`Summary`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statistic {
    /// A whole number.
    Count(u64),
    /// A real number.
    Real(f64),
    /// A list of real numbers.
    Reals(Vec<f64>),
    /// A run of symbols.
    Word(Vec<Symbol>),
    /// How often each run of symbols, or each example, occurs.
    Counts(CountedRows<f64>),
    /// For each cluster, its variables and how often each of their configurations occurs.
    Tables(Vec<(Vec<usize>, CountedRows<Symbol>)>),
}

/// The law of the last example, given a summary. It is empty before the first example.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kernel {
    /// Examples, each an object followed by its label, and their probabilities. For a Markov model
    /// the object is the context.
    pub atoms: Vec<(Vec<f64>, f64)>,
    /// The law of the label when it is none of the atoms.
    pub spread: Option<Beta>,
}

/// A beta distribution stretched over an interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beta {
    /// The interval's lower end.
    pub lower: f64,
    /// The interval's upper end.
    pub upper: f64,
    /// The two shape parameters.
    pub shape: [f64; 2],
}

impl Kernel {
    /// The law in proportion to the weights, without the examples that have none.
    pub fn of_weights(weights: impl IntoIterator<Item = (Vec<f64>, f64)>) -> Self {
        let mut atoms: Vec<_> = weights.into_iter().filter(|(_, weight)| *weight > 0.0).collect();
        let total: f64 = atoms.iter().map(|(_, weight)| weight).sum();
        atoms.iter_mut().for_each(|(_, weight)| *weight /= total);
        Self { atoms, spread: None }
    }

    /// The law in proportion to the copies of each example, of which there may be very many.
    pub(crate) fn of_counts(
        counts: impl Iterator<Item = (Vec<f64>, u64)>,
        runner: &Runner,
    ) -> Result<Self> {
        let (mut weights, mut left) = (Vec::new(), 0);
        for (example, copies) in counts {
            if left == 0 {
                left = BLOCK.div_ceil(example.len());
                reserve(&mut weights, left)?;
                check_headroom(left * (size_of_val(&example[..]) + 32))?;
                runner.advance(0)?;
            }
            weights.push((example, copies as f64));
            left -= 1;
        }
        Ok(Self::of_weights(weights))
    }

    pub(super) fn certain(label: f64) -> Self {
        Self::of_weights([(vec![label], 1.0)])
    }

    pub(super) fn beta(lower: f64, upper: f64, shape: [f64; 2]) -> Self {
        Self { atoms: Vec::new(), spread: Some(Beta { lower, upper, shape }) }
    }
}
