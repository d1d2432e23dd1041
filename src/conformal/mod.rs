//! Conformal prediction under any [compression model](crate::ocm), and tests of the model itself.
//!
//! A [`Predictor`] is the Transductive Confidence Machine: if the data follow its model, its errors
//! are independent and come at exactly the chosen rate. [`NearestNeighbours`], [`Universal`],
//! [`Ridge`] and [`Scores`] are the exchangeability model, each with a strangeness measure that it
//! keeps up to date. A [`ShiftJumper`] bets against the p-values, and grows when the model fails.
//!
//! For a model that is fitted already, held-out [`Calibrations`] give [`intervals`],
//! [`Distributions`] and [`AdaptiveSets`], and [`VennAbers`] gives probabilities. For a time series,
//! where no such model holds, [`Adaptive`] intervals keep their coverage anyway.
//!
//! ```
//! use prequential::Runner;
//! use prequential::conformal::{NearestNeighbours, Predictor, Request, Significance, Stream};
//!
//! let labels: Vec<u32> = (0..200).map(|step| step % 2).collect();
//! let objects: Vec<[f64; 1]> =
//!     (0..200).map(|step| [f64::from(step % 2) + f64::from(step).sin() / 4.0]).collect();
//! let mut predictor = Predictor::new(NearestNeighbours::default(), 0);
//! let stream = Stream::new(&objects, &labels);
//! let run = predictor.run(&stream, Request::labels(2), &Runner::default())?;
//! assert!(run.errors(Significance::new(0.05)?).filter(|&error| error).count() < 20);
//! # Ok::<(), prequential::Error>(())
//! ```

mod adaptive;
mod calibration;
mod deficiency;
mod distance;
mod martingale;
#[cfg(feature = "conformal")]
mod model;
#[cfg(feature = "conformal")]
mod nearest;
mod predictor;
mod ranks;
mod ridge;
mod scores;
mod split;
mod stream;
mod universal;

pub use crate::ocm::{Interval, Significance, Tail};
pub use adaptive::Adaptive;
pub use calibration::{Calibration, Calibrations};
pub use deficiency::{Deficiency, deficiency};
pub use martingale::{Martingale, ShiftJumper, SimpleJumper};
#[cfg(feature = "conformal")]
pub use model::Model;
#[cfg(feature = "python")]
pub(crate) use model::forward_model;
#[cfg(feature = "conformal")]
pub use nearest::NearestNeighbours;
pub use predictor::{Predictor, Ticket};
pub use ridge::Ridge;
pub use scores::Scores;
pub use split::{AdaptiveSets, Distributions, Fold, Forecasts, VennAbers, intervals};
#[cfg(feature = "python")]
pub(crate) use stream::Flaw;
pub use stream::{Objects, Request, Rows, Run, Stream};
pub use universal::Universal;
