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
mod checks;
mod counts;
mod exchangeability;
mod gaussian;
mod inspect;
mod interval;
mod junction;
mod markov;
mod model;
mod regression;
mod scale;
mod student;
mod tail;

pub use bag::Bag;
pub(crate) use bag::{DistinctExamples, Listed};
pub(crate) use checks::{
    MAX_MAGNITUDE, MAX_STEPS, check_headroom, check_object, check_real, check_symbol, reserve,
};
pub use counts::{Bernoulli, Categorical, Geometric, Poisson};
pub use exchangeability::{Exchangeability, Strangeness};
pub use gaussian::{GaussLinear, Gaussian};
pub use inspect::{Beta, CountedRows, Inspect, Kernel, Statistic, Summary};
pub use interval::Interval;
pub use junction::{Judge, JunctionTree};
pub use markov::{Markov, Shuffler, Transitions};
pub use model::{CompressionModel, Outcome, Storable};
pub(crate) use regression::LeastSquares;
pub use scale::{Exponential, Uniform};
pub use tail::{Significance, Tail};
