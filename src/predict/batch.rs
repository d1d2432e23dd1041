//! Any predictor over a whole sequence, with checked symbols, progress and interruption.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::predictor::Predictor;
use crate::Runner;
use crate::error::{Result, with_room};
use crate::symbols::{BLOCK, Sequence, Symbol, for_each_run};

/// Hands `visit` the model, with room to learn, and each block in turn.
fn feed<P: Predictor + ?Sized>(
    model: &mut P,
    symbols: &(impl Sequence + ?Sized),
    runner: &Runner,
    mut visit: impl FnMut(&mut P, &[Symbol]),
) -> Result<()> {
    runner.begin(symbols.len());
    for_each_run(symbols, model.alphabet(), runner, |block, follows_gap| {
        if follows_gap {
            model.restart();
        }
        model.reserve(block.len())?;
        visit(model, block);
        Ok(())
    })
}

/// Learns every symbol. On an error, the blocks before it have been learnt.
///
/// Here, in [`laws`] and in [`code_lengths`], a [`MISSING`](crate::symbols::MISSING) step restarts
/// the model and has no place in the result. So `sequences.join(&MISSING)` passes many at once.
pub fn learn(
    model: &mut (impl Predictor + ?Sized),
    symbols: &(impl Sequence + ?Sized),
    runner: &Runner,
) -> Result<()> {
    let mut chances = vec![0.0; BLOCK.min(symbols.len())];
    feed(model, symbols, runner, |model, block| {
        model.observe_all(block, &mut chances[..block.len()]);
    })
}

/// Learns every symbol, and returns the law that came before each, row after row.
pub fn laws(
    model: &mut (impl Predictor + ?Sized),
    symbols: &(impl Sequence + ?Sized),
    runner: &Runner,
) -> Result<Vec<f64>> {
    let m = model.alphabet();
    let mut laws = with_room(symbols.len().saturating_mul(m), "a law for every step")?;
    feed(model, symbols, runner, |model, block| {
        let start = laws.len();
        laws.resize(start + block.len() * m, 0.0);
        model.step_all(block, &mut laws[start..]);
    })?;
    Ok(laws)
}

/// Learns every symbol, and returns the bits that each cost: zero where it was context only.
pub fn code_lengths(
    model: &mut (impl Predictor + ?Sized),
    symbols: &(impl Sequence + ?Sized),
    runner: &Runner,
) -> Result<Vec<f64>> {
    let mut bits = with_room(symbols.len(), "a code length for every step")?;
    feed(model, symbols, runner, |model, block| {
        let (start, unscored) = (bits.len(), model.unscored().min(block.len()));
        bits.resize(start + block.len(), 0.0);
        model.observe_all(block, &mut bits[start..]);
        bits[start..][..unscored].fill(1.0);
        bits[start..].iter_mut().for_each(|chance| *chance = 0.0 - libm::log2(*chance));
    })?;
    Ok(bits)
}

/// Draws the next `steps` symbols from the model, which learns each in turn.
pub fn sample(
    model: &mut (impl Predictor + ?Sized),
    steps: usize,
    seed: u64,
    runner: &Runner,
) -> Result<Vec<Symbol>> {
    let mut symbols = with_room(steps, "the sample")?;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut probs = vec![0.0; model.alphabet()];
    runner.begin(steps);
    while symbols.len() < steps {
        let block = (BLOCK / 8).min(steps - symbols.len());
        model.reserve(block)?;
        for _ in 0..block {
            model.predict(&mut probs);
            let symbol = quantile(probs.iter().copied(), random.random());
            model.update(symbol);
            symbols.push(symbol);
        }
        runner.advance(block)?;
    }
    Ok(symbols)
}

/// The symbol whose share holds `point`, when the shares are laid end to end.
pub(crate) fn quantile(shares: impl ExactSizeIterator<Item = f64>, mut point: f64) -> Symbol {
    let last = shares.len() - 1;
    let passed = shares.take(last).take_while(|share| {
        point -= share;
        point >= 0.0
    });
    passed.count() as Symbol
}
