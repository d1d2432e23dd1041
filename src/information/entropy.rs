//! The entropy rate, as the code length per symbol of a universal predictor.

use super::{Curve, Running};
use crate::Runner;
use crate::error::{Result, ensure};
use crate::predict::{Predictor, TreePrior};
use crate::symbols::{BLOCK, Gaps, MISSING, Sequence, for_each_block};
use crate::tree::Counts;

/// An estimate of the entropy rate. It includes the cost of learning, so it errs upwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EntropyRate {
    /// Bits per scored symbol.
    pub bits: f64,
    /// The number of symbols scored: those with a whole context.
    pub steps: u64,
}

/// The code length per symbol of context-tree weighting, found from counts alone.
///
/// [`MISSING`] steps are left out, and no context spans them. Fails if no step is left to score.
///
/// ```
/// use prequential::{Runner, information::entropy_rate, predict::TreePrior};
///
/// let cycle: Vec<u8> = (0..30_000).map(|step| (step % 3 / 2) as u8).collect();
/// assert!(entropy_rate(&cycle, TreePrior::new(2, 8, None)?, &Runner::default())?.bits < 0.01);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn entropy_rate(
    symbols: &(impl Sequence + ?Sized),
    prior: TreePrior,
    runner: &Runner,
) -> Result<EntropyRate> {
    let counts = Counts::new(&[symbols], prior, runner)?;
    let steps = counts.steps();
    Ok(EntropyRate { bits: 0.0 - counts.log2_evidence(runner)? / steps as f64, steps })
}

/// The running code length of any predictor, in bits. Gaps are treated as in [`entropy_rate`].
pub fn running_entropy_rate(
    model: &mut (impl Predictor + ?Sized),
    symbols: &(impl Sequence + ?Sized),
    running: Running,
    runner: &Runner,
) -> Result<Curve<f64>> {
    let mut curve = Curve::new(running);
    let mut costs = vec![0.0; BLOCK.min(symbols.len())];
    runner.begin(symbols.len());
    for_each_block(symbols, model.alphabet(), Gaps::Keep, runner, |block| {
        model.reserve(block.len())?;
        for (gaps, stretch) in block.split(|&symbol| symbol == MISSING).enumerate() {
            if gaps > 0 {
                model.restart();
            }
            let skip = model.unscored().min(stretch.len());
            model.observe_all(stretch, &mut costs[..stretch.len()]);
            let costs = &mut costs[skip..stretch.len()];
            costs.iter_mut().for_each(|chance| *chance = -libm::log2(*chance));
            curve.extend(costs)?;
        }
        Ok(())
    })?;
    ensure!(curve.steps() > 0, "too few symbols: none has a whole context; lower the depth");
    Ok(curve)
}
