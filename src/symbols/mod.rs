//! Symbols, and sequences of them.

/// A letter of an alphabet of `m` letters: a number from 0 to `m - 1`.
pub type Symbol = u32;
