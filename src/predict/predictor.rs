//! What a predictor must do, and may do.

use crate::error::Result;
use crate::symbols::Symbol;

/// A sequential probability assignment over a finite alphabet.
///
/// Three methods define a predictor: `alphabet`, `predict` and `update`. One that keeps a context
/// should also forget it in [`restart`](Self::restart), or it will read across gaps. The other
/// methods have defaults that a model may make faster. Methods may panic on a symbol outside the
/// alphabet, which [`learn`](super::learn) and [`laws`](super::laws) check for.
///
/// A predictor of your own works wherever the trait is asked for, with nothing to register:
///
/// ```
/// use prequential::information::EntropyRate;
/// use prequential::{Runner, predict::Predictor, symbols::Symbol};
///
/// /// The chance of a 1, as a moving average of the bits.
/// struct Recent(f64);
///
/// impl Predictor for Recent {
///     fn alphabet(&self) -> usize {
///         2
///     }
///     fn predict(&self, probs: &mut [f64]) {
///         probs.copy_from_slice(&[1.0 - self.0, self.0]);
///     }
///     fn update(&mut self, symbol: Symbol) {
///         self.0 = (0.9 * self.0 + 0.1 * f64::from(symbol)).clamp(0.01, 0.99);
///     }
/// }
///
/// let runs = [[0u8; 500], [1; 500]].concat();
/// assert!(EntropyRate::predicted(Recent(0.5), &runs, &Runner::default())?.bits < 0.1);
/// # Ok::<(), prequential::Error>(())
/// ```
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
pub(super) use delegate;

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
