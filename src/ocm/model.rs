//! What a compression model must do, and may do.

use super::interval::Interval;
use super::tail::{Significance, Tail};
use crate::Runner;
use crate::error::{Error, Result, ensure};
use crate::symbols::{MISSING, Symbol};

/// A compression model, with a way to judge strangeness under its backward kernel.
///
/// An example is an *object*, which is known in advance and may be empty, and a *label*. Two
/// methods define a model, `update` and `tail`; the rest have defaults. Methods that judge a
/// candidate take `&mut self` so that they can keep work for the next call, but leave the summary
/// as it was. So does any method that fails.
///
/// Those two give p-values, and regions of symbols. Real labels get intervals only from a model that
/// implements [`interval`](Self::interval). A model that people may look into also implements
/// [`Inspect`](super::Inspect), and one that is saved [`Storable`].
///
/// A model of your own works with every conformal predictor, with nothing to register:
///
/// ```
/// use prequential::ocm::{CompressionModel, Tail};
/// use prequential::{Result, conformal::Predictor, symbols::Symbol};
///
/// /// Bits in any order. The summary is their counts, and the rarer bit is the stranger.
/// struct Flips([f64; 2]);
///
/// impl CompressionModel for Flips {
///     type Label = Symbol;
///
///     fn update(&mut self, _: &[f64], bit: Symbol) -> Result<()> {
///         self.0[bit as usize] += 1.0;
///         Ok(())
///     }
///     fn tail(&mut self, _: &[f64], bit: Symbol) -> Result<Tail> {
///         let mut counts = self.0;
///         counts[bit as usize] += 1.0; // The kernel is of the summary with the candidate in it.
///         Ok(Tail::of_law(counts.map(|count| (count, -count)), -counts[bit as usize]))
///     }
/// }
///
/// let mut predictor = Predictor::deterministic(Flips([9.0, 0.0]));
/// assert_eq!(predictor.p_values(&[], 2)?, [1.0, 0.1]);
/// # Ok::<(), prequential::Error>(())
/// ```
pub trait CompressionModel {
    /// [`Symbol`] to classify, `f64` to regress.
    type Label: Outcome;

    /// The forward function: adds the next example to the summary.
    fn update(&mut self, object: &[f64], label: Self::Label) -> Result<()>;

    /// Where a candidate would stand under the backward kernel, were it added to the summary.
    fn tail(&mut self, object: &[f64], label: Self::Label) -> Result<Tail>;

    /// The [`tail`](Self::tail) of each of the labels 0, 1, and so on.
    fn tails(&mut self, object: &[f64], tails: &mut [Tail], runner: &Runner) -> Result<()> {
        for (label, tail) in tails.iter_mut().enumerate() {
            *tail = self.tail(object, Outcome::from_real(label as f64)?)?;
            if label % 8 == 7 {
                runner.advance(0)?;
            }
        }
        Ok(())
    }

    /// The tail if larger labels were stranger, given the candidate's own `tail`. A model that
    /// finds both ends strange supplies it, so that a martingale can see a shift of level.
    fn one_sided(&mut self, _object: &[f64], _label: Self::Label, tail: Tail) -> Result<Tail> {
        Ok(tail)
    }

    /// A closed interval around the labels whose p-values, smoothed by `theta`, are admitted.
    fn interval(&mut self, _object: &[f64], _level: Significance, _theta: f64) -> Result<Interval> {
        Err(Error::Input("this model gives no intervals; ask for the p-values of labels".into()))
    }

    /// Notes that an example has passed whose label will come later, or never. Only a model in
    /// which order matters needs this and the next two methods.
    fn pass(&mut self) {}

    /// Whether a passed example has left later p-values dependent on each other.
    fn has_gaps(&self) -> bool {
        false
    }

    /// Adds an example that was passed `ago` steps back, where 0 is the latest step.
    fn update_late(&mut self, _ago: u64, object: &[f64], label: Self::Label) -> Result<()> {
        self.update(object, label)
    }

    /// A hint that these objects come soon, so that work on them can be done together.
    fn look_ahead(&mut self, _objects: &[&[f64]], _runner: &Runner) -> Result<()> {
        Ok(())
    }

    /// Fails at once if a stream is sure to pass one of the model's limits. Its objects have this
    /// `width`, and the label in each row is learnt `delay(row)` steps late, or never.
    fn check_limits(
        &self,
        _width: usize,
        _labels: &[impl Outcome],
        _delay: &dyn Fn(usize) -> Option<u64>,
        _runner: &Runner,
    ) -> Result<()>
    where
        Self: Sized,
    {
        Ok(())
    }

    /// Brings into the cache what these coming examples will touch. `objects` is row after row.
    fn prefetch(&self, _objects: &[f64], _labels: &[impl Outcome])
    where
        Self: Sized,
    {
    }
}

/// A model whose predictor can be saved and copied safely.
pub trait Storable {
    /// Whether state that was read from storage keeps the invariants that the methods rely on.
    fn is_sound(&self) -> bool;

    /// About how much memory a clone takes, if that grows with the examples.
    fn grown_bytes(&self) -> usize {
        0
    }
}

/// The type of a label.
pub trait Outcome: Copy + Send + Sync {
    /// The label that a number stands for.
    fn from_real(value: f64) -> Result<Self>;

    /// The label as a number: NaN if it is missing.
    fn to_real(self) -> f64;
}

impl Outcome for f64 {
    fn from_real(value: f64) -> Result<Self> {
        Ok(value)
    }

    fn to_real(self) -> f64 {
        self
    }
}

impl Outcome for Symbol {
    fn from_real(value: f64) -> Result<Self> {
        ensure!(f64::from(value as Self) == value, "{value} is not a symbol, numbered from 0");
        Ok(value as Self)
    }

    fn to_real(self) -> f64 {
        if self == MISSING { f64::NAN } else { self.into() }
    }
}
