//! Context counts and context-tree model selection.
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
//! # Ok::<(), prequential::Error>(())
//! ```

mod counts;
mod fold;
mod model;
mod ranking;
mod sorted;
mod table;
mod tally;

pub use counts::Counts;
pub use model::{ContextTree, TreeSource};
pub use ranking::{MAX_NODES, MAX_TREES};
#[cfg(feature = "classify")]
pub(crate) use tally::Kt;
