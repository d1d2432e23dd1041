//! Denoising a stream, from its past alone.

use super::channel::Channel;
use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::predict::{Ctw, Predictor};
use crate::symbols::{BLOCK, Gaps, Sequence, Symbol, for_each_block};

/// The depth at which there are about 2^12 contexts, and at least 2.
pub(super) fn default_depth(alphabet: usize) -> usize {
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
