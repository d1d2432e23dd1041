//! Symbols, sequences of them, and the two ways to make them: from labels and from real values.

mod alphabet;
mod labels;
mod quantiser;
mod sequence;
mod windows;

pub(crate) use alphabet::check_alphabet;
pub use alphabet::{MAX_ALPHABET, MISSING, Symbol};
#[cfg(feature = "python")]
pub(crate) use labels::{Distinct, Lookup};
pub use labels::{Label, Labelled};
pub use quantiser::Quantiser;
pub(crate) use sequence::{BLOCK, for_each_run, is_broken, read_all, read_checked};
pub use sequence::{Gaps, Sequence, for_each_block};
pub(crate) use windows::{WINDOWS, count_windows};
