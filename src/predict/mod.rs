//! Universal predictors: give the law of the next symbol, then learn.
//!
//! ```
//! use prequential::predict::{Ctw, Predictor};
//!
//! let mut model = Ctw::new(2, 4)?;
//! (0..100).for_each(|step| model.update(step % 2));
//! let mut law = [0.0; 2];
//! model.predict(&mut law);
//! assert!(law[0] > 0.98);
//! # Ok::<(), prequential::Error>(())
//! ```

mod action;
mod backward;
mod batch;
mod ctw;
mod dirichlet;
mod lz78;
mod markov;
mod minimax;
mod model;
mod ppm;
mod prior;
mod product;
mod slots;

pub use action::best_action;
pub use backward::{Backward, backward_estimate};
pub(crate) use batch::quantile;
pub use batch::{code_lengths, laws, learn, sample};
pub use ctw::Ctw;
pub(crate) use ctw::{BranchWeights, after_start, reweigh};
pub use dirichlet::Dirichlet;
pub use lz78::Lz78;
pub use markov::Markov;
pub use minimax::{Minimax, minimax_redundancy, nml_log2_prob, nml_regret};
pub use model::Model;
pub use ppm::Ppm;
pub use prior::TreePrior;
pub(crate) use product::Product;

use crate::error::{Result, ensure, make_room};
use crate::symbols::Symbol;

/// A sequential probability assignment over a finite alphabet.
///
/// Three methods define a predictor; the rest have defaults that a model may make faster.
/// Methods may panic on a symbol outside the alphabet, which [`learn`] and [`laws`] check for.
pub trait Predictor {
    /// The number of symbols.
    fn alphabet(&self) -> usize;

    /// Writes the law of the next symbol into `probs`, which has one place per symbol.
    fn predict(&self, probs: &mut [f64]);

    /// Learns that `symbol`, which must be in the alphabet, came next.
    fn update(&mut self, symbol: Symbol);

    /// [`predict`](Self::predict) then [`update`](Self::update), with the same result to the bit.
    fn step(&mut self, symbol: Symbol, probs: &mut [f64]) {
        self.predict(probs);
        self.update(symbol);
    }

    /// A [`step`](Self::step) for each symbol; `laws` has one row of probabilities for each.
    fn step_all(&mut self, symbols: &[Symbol], laws: &mut [f64]) {
        let rows = laws.chunks_exact_mut(self.alphabet());
        symbols.iter().zip(rows).for_each(|(&symbol, probs)| self.step(symbol, probs));
    }

    /// Learns each symbol, and writes into `chances` the probability that it had been given.
    /// These equal the entries of the full laws up to rounding, and can cost much less.
    fn observe_all(&mut self, symbols: &[Symbol], chances: &mut [f64]) {
        let mut probs = vec![0.0; self.alphabet()];
        for (&symbol, chance) in symbols.iter().zip(chances) {
            self.step(symbol, &mut probs);
            *chance = probs[symbol as usize];
        }
    }

    /// How many of the coming symbols are context only. Their laws are uniform, and scores leave
    /// them out.
    fn unscored(&self) -> usize {
        0
    }

    /// Whether its laws depend only on how often each symbol has come, not on their order.
    fn ignores_order(&self) -> bool {
        false
    }

    /// Forgets the context and keeps what was learnt, as at a gap or a new sequence. The coming
    /// symbols are predicted and learnt from the context that there is.
    fn restart(&mut self) {}

    /// Like [`restart`](Self::restart), but the coming symbols are context only until the context
    /// is whole again, as in a new model. Published estimators treat a gap in this way.
    fn await_context(&mut self) {
        self.restart();
    }

    /// Whether it has been [restarted](Self::restart), and predicts from a short context where
    /// after [`await_context`](Self::await_context) it would not.
    fn has_short_context(&self) -> bool {
        false
    }

    /// Makes room to learn `steps` more symbols, or fails where growing would abort.
    fn reserve(&mut self, _steps: usize) -> Result<()> {
        Ok(())
    }
}

/// Implements [`Predictor`]'s methods by handing each call to the predictor that `$with` names.
macro_rules! delegate {
    ($with:ident) => {
        fn alphabet(&self) -> usize {
            $with!(&, self, inner => inner.alphabet())
        }
        fn predict(&self, probs: &mut [f64]) {
            $with!(&, self, inner => inner.predict(probs))
        }
        fn update(&mut self, symbol: Symbol) {
            $with!(&mut, self, inner => inner.update(symbol))
        }
        fn step(&mut self, symbol: Symbol, probs: &mut [f64]) {
            $with!(&mut, self, inner => inner.step(symbol, probs))
        }
        fn step_all(&mut self, symbols: &[Symbol], laws: &mut [f64]) {
            $with!(&mut, self, inner => inner.step_all(symbols, laws))
        }
        fn observe_all(&mut self, symbols: &[Symbol], chances: &mut [f64]) {
            $with!(&mut, self, inner => inner.observe_all(symbols, chances))
        }
        fn unscored(&self) -> usize {
            $with!(&, self, inner => inner.unscored())
        }
        fn ignores_order(&self) -> bool {
            $with!(&, self, inner => inner.ignores_order())
        }
        fn restart(&mut self) {
            $with!(&mut, self, inner => inner.restart())
        }
        fn await_context(&mut self) {
            $with!(&mut, self, inner => inner.await_context())
        }
        fn has_short_context(&self) -> bool {
            $with!(&, self, inner => inner.has_short_context())
        }
        fn reserve(&mut self, steps: usize) -> Result<()> {
            $with!(&mut, self, inner => inner.reserve(steps))
        }
    };
}
use delegate;

macro_rules! pointee {
    (& $($mut:ident)?, $pointer:ident, $inner:ident => $call:expr) => {{
        let $inner = & $($mut)? **$pointer;
        $call
    }};
}

impl<P: Predictor + ?Sized> Predictor for Box<P> {
    delegate!(pointee);
}

impl<P: Predictor + ?Sized> Predictor for &mut P {
    delegate!(pointee);
}

/// Makes room for `more` items in a table that is indexed by `u32`.
pub(crate) fn grow<T>(table: &mut Vec<T>, more: usize) -> Result<()> {
    const OUTGROWN: &str =
        "the model has outgrown the available memory; use a smaller depth or less data";
    ensure!(more < u32::MAX as usize - table.len(), Limit, "{OUTGROWN}");
    make_room(table, more, OUTGROWN)
}
