//! The least regret and redundancy that any predictor can promise.

use crate::Runner;
use crate::error::{Result, ensure};
use crate::symbols::{Sequence, check_alphabet, for_each_run};

const MAX_HORIZON: u64 = 10_000_000_000_000;
const TOLERANCE: f64 = 1e-10;
const MAX_ROUNDS: usize = 100_000;

/// The regret in bits of normalised maximum likelihood over `horizon` independent symbols: the
/// least that any predictor can promise. Fails past 10^13 symbols.
///
/// ```
/// assert!((prequential::predict::nml_regret(2, 2)? - 2.5f64.log2()).abs() < 1e-15);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn nml_regret(alphabet: usize, horizon: u64) -> Result<f64> {
    check_alphabet(alphabet)?;
    ensure!(horizon <= MAX_HORIZON, Limit, "the horizon may be at most 10^13, not {horizon}");
    // For two symbols the normaliser is the sum over k of n! / ((n - k)! n^k).
    let n = horizon as f64;
    let (mut binary, mut term) = (1.0, 1.0);
    for k in 0..horizon {
        term *= (n - k as f64) / n;
        binary += term;
        if term < 1e-17 {
            break;
        }
    }
    // C(m + 2) = C(m + 1) + (n / m) C(m), as ratios, which cannot overflow.
    let (mut regret, mut ratio) = (0.0, binary);
    for m in 1..alphabet {
        regret += libm::log2(ratio);
        ratio = 1.0 + n / m as f64 / ratio;
    }
    Ok(regret)
}

/// The log probability that normalised maximum likelihood gives to a whole sequence, less its
/// missing steps.
pub fn nml_log2_prob(
    symbols: &(impl Sequence + ?Sized),
    alphabet: usize,
    runner: &Runner,
) -> Result<f64> {
    check_alphabet(alphabet)?;
    let mut counts = vec![0u64; alphabet];
    for_each_run(symbols, alphabet, runner, |piece, _| {
        piece.iter().for_each(|&symbol| counts[symbol as usize] += 1);
        Ok(())
    })?;
    let steps: u64 = counts.iter().sum();
    let seen = counts.iter().filter(|&&count| count > 0).map(|&count| count as f64);
    let best: f64 = seen.map(|count| count * libm::log2(count / steps as f64)).sum();
    Ok(best - nml_regret(alphabet, steps)?)
}

/// The mixture that is closest to the farthest law of a family.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Minimax {
    /// The greatest divergence from a law to `mixture`.
    pub bits: f64,
    /// No mixture does better than this.
    pub lower_bits: f64,
    /// The weight of each law.
    pub prior: Vec<f64>,
    /// The probability of each outcome.
    pub mixture: Vec<f64>,
}

/// Refuses what is not a law, and returns its sum, which rounding may have moved from 1.
pub(super) fn check_law(law: &[f64]) -> Result<f64> {
    let sum: f64 = law.iter().sum();
    ensure!(
        law.iter().all(|&prob| prob >= 0.0) && (sum - 1.0).abs() < 1e-6,
        "a law must have probabilities that are not negative and sum to 1, but one sums to {sum}"
    );
    Ok(sum)
}

/// The minimax redundancy of a finite family of laws, given row after row over `outcomes` outcomes.
///
/// It is the capacity of the channel from law to outcome, found by the Blahut–Arimoto iteration,
/// which ends when the two bounds are within 1e-10 bits or after 100,000 rounds.
pub fn minimax_redundancy(laws: &[f64], outcomes: usize, runner: &Runner) -> Result<Minimax> {
    ensure!(
        !laws.is_empty() && laws.len().is_multiple_of(outcomes),
        "the family needs at least one law, and one probability for each outcome in each"
    );
    let mut family = Vec::new();
    for law in laws.chunks(outcomes) {
        let sum = check_law(law)?;
        let law: Vec<f64> = law.iter().map(|prob| prob / sum).collect();
        family.push((law.iter().map(|&prob| prob * log2_or_floor(prob)).sum(), law));
    }
    let (mut best, mut divergences) = mix(&family, vec![1.0; family.len()]);
    // A stride of 1 always gains; longer ones are kept while they do.
    let mut stride = 1.0;
    for _ in 0..MAX_ROUNDS {
        if best.bits - best.lower_bits < TOLERANCE {
            break;
        }
        let tilt = |(weight, bits): (&f64, &f64)| weight * libm::exp2(stride * (bits - best.bits));
        let (next, theirs) = mix(&family, best.prior.iter().zip(&divergences).map(tilt).collect());
        if next.lower_bits > best.lower_bits || stride == 1.0 {
            (best, divergences, stride) = (next, theirs, stride * 1.5);
        } else {
            stride = f64::max(1.0, stride / 4.0);
        }
        runner.advance(0)?;
    }
    Ok(best)
}

fn log2_or_floor(prob: f64) -> f64 {
    libm::log2(prob.max(f64::MIN_POSITIVE))
}

/// The mixture with these weights, and each law's divergence from it. A law follows minus its entropy.
fn mix(family: &[(f64, Vec<f64>)], mut prior: Vec<f64>) -> (Minimax, Vec<f64>) {
    let total: f64 = prior.iter().sum();
    // A weight of zero could never return.
    prior.iter_mut().for_each(|weight| *weight = (*weight / total).max(1e-30));
    let mut mixture = vec![0.0; family[0].1.len()];
    for (weight, (_, law)) in prior.iter().zip(family) {
        mixture.iter_mut().zip(law).for_each(|(sum, prob)| *sum += weight * prob);
    }
    let logs: Vec<f64> = mixture.iter().copied().map(log2_or_floor).collect();
    let dot = crate::stats::dot::<1>;
    let divergences: Vec<f64> = family.iter().map(|(own, law)| own - dot(law, &logs)).collect();
    let bits = divergences.iter().copied().fold(0.0, f64::max);
    (Minimax { bits, lower_bits: dot(&prior, &divergences), prior, mixture }, divergences)
}
