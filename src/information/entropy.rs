//! The entropy rate, as the code length per symbol of a universal predictor.

use std::fmt;

use super::curve::{Curve, Running};
use crate::Runner;
use crate::error::{Result, ensure};
use crate::predict::{Ctw, Model, Ppm, Predictor, TreePrior};
use crate::symbols::{BLOCK, Gaps, MISSING, Sequence, for_each_run, is_broken, read_checked};
use crate::tree::Counts;

/// On up to this many symbols a context tree learns about as fast as anything.
const SMALL_ALPHABET: usize = 4;
/// PPM is the slower, so it reads on past this many steps only if it is not clearly behind.
const TRIAL: usize = 1 << 18;
const CLEARLY_BEHIND: f64 = 1.02;

/// An estimate of the entropy rate. It includes the cost of learning, so it errs upwards.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EntropyRate {
    /// Bits per scored symbol.
    pub bits: f64,
    /// The number of symbols scored.
    pub steps: u64,
}

impl fmt::Display for EntropyRate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.4} bits per symbol, n = {}", self.bits, self.steps)
    }
}

impl EntropyRate {
    /// The lesser of [`entropy_rate`] and, on more than four symbols, the code length of [`Ppm`] at
    /// the same depth. Both err upwards, so the lesser is the nearer. Also returns the model that
    /// gave it, before learning.
    pub fn least(
        symbols: &(impl Sequence + ?Sized),
        prior: TreePrior,
        runner: &Runner,
    ) -> Result<(Self, Model)> {
        let by_tree = (entropy_rate(symbols, prior, runner)?, Model::Ctw(Ctw::with_prior(prior)));
        if prior.alphabet() <= SMALL_ALPHABET {
            return Ok(by_tree);
        }
        let ppm = Ppm::new(prior.alphabet(), prior.depth())?;
        if symbols.len() > 2 * TRIAL {
            // The middle is more often typical than the start.
            let mut trial = vec![0; TRIAL];
            read_checked(symbols, symbols.len() / 2, &mut trial, prior.alphabet(), Gaps::Keep)?;
            if trial.iter().filter(|&&symbol| symbol != MISSING).count() > TRIAL / 8 {
                let bound = CLEARLY_BEHIND * entropy_rate(&trial, prior, runner)?.bits;
                if Self::predicted(ppm.clone(), &trial, runner)?.bits > bound {
                    return Ok(by_tree);
                }
            }
        }
        let rate = Self::predicted(ppm.clone(), symbols, runner)?;
        Ok(if rate.bits < by_tree.0.bits { (rate, Model::Ppm(ppm)) } else { by_tree })
    }

    /// The code length per symbol of any predictor. Gaps are treated as in [`entropy_rate`].
    pub fn predicted(
        mut model: impl Predictor,
        symbols: &(impl Sequence + ?Sized),
        runner: &Runner,
    ) -> Result<Self> {
        let curve = running_entropy_rate(&mut model, symbols, Running::Thinned, runner)?;
        Ok(Self { bits: curve.total() / curve.steps() as f64, steps: curve.steps() })
    }
}

/// The code length per symbol of context-tree weighting. Fails if no step is left to score.
///
/// The first `depth` symbols of an unbroken sequence are context only, and counts alone give its
/// code length. A [`MISSING`](crate::symbols::MISSING) step between symbols starts a new sequence,
/// and every symbol is then scored.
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
    if is_broken(&[symbols], prior.alphabet(), runner)? {
        return EntropyRate::predicted(Ctw::with_prior(prior), symbols, runner);
    }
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
    let broken = is_broken(&[symbols], model.alphabet(), runner)?;
    if broken {
        model.restart();
    }
    runner.begin(symbols.len());
    for_each_run(symbols, model.alphabet(), runner, |piece, follows_gap| {
        match follows_gap {
            true if broken => model.restart(),
            true => model.await_context(),
            false => {}
        }
        model.reserve(piece.len())?;
        let skip = model.unscored().min(piece.len());
        model.observe_all(piece, &mut costs[..piece.len()]);
        let costs = &mut costs[skip..piece.len()];
        costs.iter_mut().for_each(|chance| *chance = -libm::log2(*chance));
        curve.extend(costs)
    })?;
    ensure!(curve.steps() > 0, "too few symbols: none has a whole context; lower the depth");
    Ok(curve)
}
