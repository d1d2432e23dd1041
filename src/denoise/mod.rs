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

mod channel;
#[cfg(test)]
mod tests;
mod two_sided;

pub use channel::Channel;
#[cfg(feature = "python")]
pub(crate) use channel::MAX_SYMBOLS;
pub use two_sided::denoise;

use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::predict::{Ctw, Predictor};
use crate::symbols::{BLOCK, Gaps, Sequence, Symbol, for_each_block};

/// The depth at which there are about 2^12 contexts, and at least 2.
fn default_depth(alphabet: usize) -> usize {
    ((12.0 / libm::log2(alphabet.max(2) as f64)).ceil() as usize).max(2)
}

/// A predictor for [`filter`]: context-tree weighting, as deep as suits the alphabet.
pub fn default_model(channel: &Channel) -> Result<Ctw> {
    Ctw::new(channel.alphabet(), default_depth(channel.alphabet()))
}

/// The action of least expected loss at each step, given the noisy symbols up to that step.
///
/// `model` learns the noisy symbols, so another call with it continues the stream.
pub fn filter(
    noisy: &(impl Sequence + ?Sized),
    channel: &Channel,
    model: &mut (impl Predictor + ?Sized),
    runner: &Runner,
) -> Result<Vec<Symbol>> {
    let (m, known) = (channel.alphabet(), model.alphabet());
    ensure!(known == m, "the model has {known} symbols and the channel {m}; they must agree");
    let mut actions = with_room(noisy.len(), "the result")?;
    let stride = BLOCK / m;
    let (mut laws, mut decider) = (vec![0.0; stride * m], channel.decider());
    runner.begin(noisy.len());
    for_each_block(noisy, m, Gaps::Refuse, runner, |block| {
        block.chunks(stride).try_for_each(|symbols| {
            model.reserve(symbols.len())?;
            model.step_all(symbols, &mut laws[..symbols.len() * m]);
            let steps = laws.chunks_exact(m).zip(symbols);
            actions.extend(steps.map(|(law, &seen)| decider.decide(law, seen)));
            runner.advance(0)
        })
    })?;
    Ok(actions)
}
