//! Targets with strong memory of their own, such as smoothed prices.
//!
//! Strata hold one of a target's moves. If its signs resemble their neighbours even so, the
//! statistics vary more than their tails allow, and any source with memory seems to lead. Such a
//! target's outcome is therefore the sign of what its own past left unexplained.

use super::ranks::MISSING;
use crate::error::check_room;
use crate::stats::dot;
use crate::{Result, Runner};

/// Memory is strong past this correlation of consecutive signs, and this many standard errors.
const STRONG: f64 = 0.2;
const EVIDENT: f64 = 4.0;
const LONGEST_MEMORY: usize = 32;
/// Moves are cut off at this many medians, or one split or bad tick would decide the fit.
const LARGEST: f64 = 8.0;

/// If `outcomes`, the signs of `moves`, have strong memory, replaces them by signs with none.
#[inline(always)]
pub(super) fn remove_memory(outcomes: &mut [u8], moves: &[f64], runner: &Runner) -> Result<()> {
    if is_strong(outcomes) {
        for (outcome, surprise) in outcomes.iter_mut().zip(surprises(moves, runner)?) {
            if *outcome != MISSING {
                *outcome = u8::from(surprise > 0.0);
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn is_strong(outcomes: &[u8]) -> bool {
    let (mut steps, mut ups, mut changes) = (0u32, 0u32, 0u32);
    for (&before, &after) in outcomes.iter().zip(outcomes.iter().skip(1)) {
        let is_known = u8::from((before | after) != MISSING);
        steps += u32::from(is_known);
        ups += u32::from(is_known & after);
        changes += u32::from(is_known & (before ^ after));
    }
    let [steps, ups, changes] = [steps, ups, changes].map(f64::from);
    let correlation = 1.0 - changes * steps / (2.0 * ups * (steps - ups));
    correlation > STRONG.max(EVIDENT / steps.sqrt())
}

/// The errors of an autoregression, by Burg's method. A missing move counts as the mean.
fn surprises(moves: &[f64], runner: &Runner) -> Result<Vec<f64>> {
    check_room::<[f64; 3]>(moves.len(), "this scan")?;
    let mut sizes: Vec<f64> = moves.iter().map(|x| x.abs()).filter(|&size| size > 0.0).collect();
    let middle = sizes.len() / 2;
    let usual = *sizes.select_nth_unstable_by(middle, f64::total_cmp).1;
    let scaled = moves.iter().map(|x| (x / usual).clamp(-LARGEST, LARGEST));
    let known = scaled.clone().filter(|x| !x.is_nan());
    let mean = known.clone().sum::<f64>() / known.count() as f64;
    let mut forward: Vec<f64> = scaled.map(|x| if x.is_nan() { 0.0 } else { x - mean }).collect();
    let mut backward = forward.clone();
    for order in 1..=(moves.len().isqrt() / 2).min(LONGEST_MEMORY) {
        let (ahead, behind) = (&mut forward[order..], &mut backward[..moves.len() - order]);
        let energy = dot::<8>(ahead, ahead) + dot::<8>(behind, behind);
        let share = 2.0 * dot::<8>(ahead, behind) / energy.max(f64::MIN_POSITIVE);
        for (a, b) in ahead.iter_mut().zip(behind) {
            (*a, *b) = (*a - share * *b, *b - share * *a);
        }
        runner.advance(0)?;
    }
    Ok(forward)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::scan::series::directions;

    #[test]
    fn outcomes_become_the_signs_of_the_shocks_only_under_strong_memory() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let shocks: Vec<f64> = (0..20_000).map(|_| rng.random_range(-1.0..1.0)).collect();
        for (memory, is_removed) in [([1.2, -0.4], true), ([0.1, 0.0], false), ([-0.6, 0.0], false)]
        {
            let mut moves = shocks.clone();
            (2..moves.len())
                .for_each(|t| moves[t] += memory[0] * moves[t - 1] + memory[1] * moves[t - 2]);
            let mut outcomes = directions(&moves);
            remove_memory(&mut outcomes, &moves, &Runner::default()).unwrap();
            let expected = directions(if is_removed { &shocks } else { &moves });
            let differing = outcomes.iter().zip(expected).filter(|(a, b)| *a != b).count();
            assert!(differing <= if is_removed { 400 } else { 0 }, "{differing}");
        }
    }
}
