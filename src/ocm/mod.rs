//! On-line compression models.

mod shuffler;
mod tail;

pub use shuffler::Shuffler;
pub use tail::{Significance, Tail};
