//! Recovering symbols that passed through a known noisy channel, with no model of their source.
//!
//! A universal estimate of the noisy symbol's law, times the channel's inverse, is the clean
//! symbol's law (Weissman, Ordentlich, Seroussi, Verdú and Weinberger, 2005).
//!
//! ```
//! use prequential::{Runner, denoise::{Channel, denoise}};
//!
//! let clean = [[0u32; 50], [1; 50]].concat().repeat(40);
//! let mut noisy = clean.clone();
//! noisy.iter_mut().skip(20).step_by(50).for_each(|bit| *bit ^= 1);
//! let channel = Channel::new(2, vec![0.95, 0.05, 0.05, 0.95])?;
//! assert_eq!(denoise(&noisy, &channel, None, &Runner::default())?, clean);
//! # Ok::<(), prequential::Error>(())
//! ```

mod causal;
mod channel;
#[cfg(test)]
mod tests;
mod two_sided;

pub use causal::{default_model, filter};
pub use channel::Channel;
#[cfg(feature = "python")]
pub(crate) use channel::MAX_SYMBOLS;
pub use two_sided::denoise;
