//! Lossless compression: of symbols with any predictor, and of bytes with a model of its own.
//!
//! ```
//! use prequential::{Runner, coding};
//!
//! let text = b"to be or not to be, ".repeat(50);
//! let packed = coding::compress(&text, &Runner::default())?;
//! assert!(packed.len() < 60);
//! assert_eq!(coding::decompress(&packed, &Runner::default())?, text);
//! # Ok::<(), prequential::Error>(())
//! ```

mod bytes;
mod frames;
mod range;
mod stream;
mod symbols;
#[cfg(test)]
mod tests;

pub use stream::{compress, compress_stream, decompress, decompress_stream, verify};
pub use symbols::{decode, encode};
