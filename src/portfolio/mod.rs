//! Cover's universal portfolio, the fund of funds of any predictor, and the best
//! constant-rebalanced portfolio in hindsight.
//!
//! ```
//! use prequential::Runner;
//! use prequential::portfolio::{Relatives, Settings, best_constant, universal};
//!
//! // Cash, and a stock that doubles and halves in turn: neither gains anything.
//! let market = Relatives::new(2, [1.0, 2.0, 1.0, 0.5].repeat(50))?;
//! let run = universal(&market, &Settings::default(), &Runner::default())?;
//! assert!(run.final_wealth() > 100.0);
//! let best = best_constant(&market, &Runner::default())?;
//! assert!((best.weights[0] - 0.5).abs() < 1e-9);
//! # Ok::<(), prequential::Error>(())
//! ```

mod cover;
mod funds;
mod hindsight;
mod jumps;
mod mixture;
mod quotes;
mod relatives;
mod scaled;
#[cfg(test)]
mod tests;
mod wealth;

pub use cover::{Prior, Settings, universal};
#[cfg(feature = "python")]
pub(crate) use funds::BATCHES;
pub use funds::fund_of_funds;
pub use hindsight::{BestConstant, best_constant};
pub use jumps::Jumps;
#[cfg(feature = "python")]
pub(crate) use jumps::find_jumps;
pub use quotes::{Quotes, Tradable};
pub use relatives::Relatives;
#[cfg(feature = "python")]
pub(crate) use relatives::check_shape;
pub use wealth::{Portfolio, log2_wealth};
