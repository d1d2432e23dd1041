//! Letters, and the limits of an alphabet.

use crate::error::{Result, ensure};

/// A letter of an alphabet of `m` letters: a number from 0 to `m - 1`.
pub type Symbol = u32;

/// Stands for a step that was not observed.
pub const MISSING: Symbol = Symbol::MAX;

/// Stands for a value that no alphabet holds, such as a negative number or an unknown label.
pub(crate) const OUTSIDE: Symbol = Symbol::MAX - 1;

/// The most symbols that an alphabet may have.
pub const MAX_ALPHABET: usize = 1 << 16;

/// Refuses an alphabet that is empty or larger than [`MAX_ALPHABET`].
pub(crate) fn check_alphabet(alphabet: usize) -> Result<()> {
    ensure!(alphabet > 0, "the alphabet is empty; it needs at least one symbol");
    ensure!(
        alphabet <= MAX_ALPHABET,
        Limit,
        "an alphabet may have {MAX_ALPHABET} symbols, not {alphabet}; merge rare symbols"
    );
    Ok(())
}
