//! On-line compression models (Vovk, Gammerman and Shafer, *Algorithmic Learning in a Random
//! World*).
//!
//! A model keeps a *summary* of the examples so far. Its *forward function* adds an example to the
//! summary, and its *backward kernel* says, given only the summary, what is likely to have come
//! last. [`conformal`](crate::conformal) turns any model into prediction regions and tests.
//!
//! ```
//! use prequential::ocm::{CompressionModel, Gaussian, Significance};
//!
//! let mut model = Gaussian::default();
//! for value in [1.0, 2.0, 3.0, 4.0] {
//!     model.update(&[], value)?;
//! }
//! let interval = model.interval(&[], Significance::new(0.05)?, 1.0)?;
//! assert_eq!(format!("{interval:.4}"), "[-2.0935, 7.0935]");
//! # Ok::<(), prequential::Error>(())
//! ```

mod bag;
mod counts;
mod exchangeability;
mod gaussian;
mod inspect;
mod interval;
mod junction;
mod least_squares;
mod markov;
mod scale;
mod student;
mod tail;

pub use bag::Bag;
pub(crate) use bag::{DistinctExamples, Listed};
pub use counts::{Bernoulli, Categorical, Geometric, Poisson};
pub use exchangeability::{Exchangeability, Strangeness};
pub use gaussian::{GaussLinear, Gaussian};
pub use inspect::{Beta, CountedRows, Inspect, Kernel, Statistic, Summary};
pub use interval::Interval;
pub use junction::{Judge, JunctionTree};
pub(crate) use least_squares::LeastSquares;
pub use markov::{Markov, Shuffler, Transitions};
pub use scale::{Exponential, Uniform};
pub use tail::{Significance, Tail};

use crate::Runner;
use crate::error::{Error, Result, check_room, ensure, make_room};
use crate::symbols::{MAX_ALPHABET, MISSING, Symbol};

/// The largest magnitude of a real value. Sums of squares stay finite below it.
pub(crate) const MAX_MAGNITUDE: f64 = 1e150;

/// More steps than any run takes. Sums of a few such counts cannot overflow.
pub(crate) const MAX_STEPS: u64 = 1 << 53;

const OUTGROWN: &str = "the examples have outgrown the memory";

/// A compression model, with a way to judge strangeness under its backward kernel.
///
/// An example is an *object*, which is known in advance and may be empty, and a *label*. Two
/// methods define a model, `update` and `tail`; the rest have defaults. Methods that judge a
/// candidate take `&mut self` so that they can keep work for the next call, but leave the summary
/// as it was. So does any method that fails.
///
/// A model that people may look into also implements [`Inspect`], and one that is saved [`Storable`].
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

/// Refuses NaN, infinities and values past [`MAX_MAGNITUDE`].
pub(crate) fn check_real(value: f64) -> Result<()> {
    ensure!(value.is_finite(), "the label is {value}; it must be a finite number");
    ensure!(value.abs() <= MAX_MAGNITUDE, Limit, "{value:e} is past {MAX_MAGNITUDE:e}; rescale");
    Ok(())
}

pub(crate) fn check_symbol(symbol: Symbol) -> Result<()> {
    ensure!(symbol != MISSING, "the label is missing");
    ensure!((symbol as usize) < MAX_ALPHABET, Limit, "there may be {MAX_ALPHABET} labels at most");
    Ok(())
}

/// Refuses an object that has a value unfit for [`check_real`], or not the `width` of earlier ones.
pub(crate) fn check_object(object: &[f64], width: Option<usize>) -> Result<()> {
    let (found, wanted) = (object.len(), width.unwrap_or(object.len()));
    ensure!(found == wanted, "the object has {found} features, but the model takes {wanted}");
    if object.iter().fold(true, |fit, value| fit & (value.abs() <= MAX_MAGNITUDE)) {
        return Ok(());
    }
    for (column, &value) in object.iter().enumerate() {
        ensure!(value.is_finite(), "feature {column} is {value}; drop the example or fill it in");
        check_real(value)?;
    }
    Ok(())
}

/// Whether `counts` could be those of one run.
fn are_counts(counts: impl IntoIterator<Item = u64>) -> bool {
    counts.into_iter().fold(0, u64::saturating_add) < MAX_STEPS
}

fn are_symbols<'a>(symbols: impl IntoIterator<Item = &'a Symbol>) -> bool {
    symbols.into_iter().all(|&symbol| check_symbol(symbol).is_ok())
}

/// Makes room for `more` items, or fails where growing would abort.
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    make_room(items, more, OUTGROWN)
}

/// Fails unless `bytes` are free, before small allocations that cannot fail gracefully.
pub(crate) fn check_headroom(bytes: usize) -> Result<()> {
    check_room::<u8>(bytes, "").map_err(|_| Error::Limit(OUTGROWN.into()))
}
