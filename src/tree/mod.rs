//! Context counts, context-tree model selection and change points.
//!
//! The evidence and the best trees depend on counts alone, so the contexts are counted or sorted
//! once, and folded upwards once.
//!
//! ```
//! use prequential::{Runner, predict::TreePrior, tree::Counts};
//!
//! let symbols: Vec<u8> = [0, 0, 1].repeat(100);
//! let runner = Runner::default();
//! let counts = Counts::new(&[&symbols], TreePrior::new(2, 10, None)?, &runner)?;
//! let best = &counts.best_trees(1, &runner)?[0];
//! assert_eq!(best.contexts(), [vec![0, 0], vec![0, 1], vec![1]]);
//! assert!(best.to_string().starts_with("3 contexts, height 2, posterior 0."));
//! # Ok::<(), prequential::Error>(())
//! ```

mod changes;
mod counts;
mod fold;
mod forecast;
mod layout;
mod model;
mod ranking;
mod sorted;
mod source;
mod table;
mod tally;

pub use changes::{Change, ChangePoints, change_points};
pub use counts::Counts;
pub use model::ContextTree;
pub use source::TreeSource;
#[cfg(feature = "classify")]
pub(crate) use tally::Kt;
