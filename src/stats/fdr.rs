//! Benjamini–Hochberg adjustment without sorting every p-value.
//!
//! A q-value is the least `p * tests / rank` at or above its own p. A histogram bounds that ratio
//! in each bucket, and only the buckets that could hold a new minimum are sorted.

use crate::error::{Result, ensure, zeroed};
use crate::runner::Runner;

/// A bucket spans 2^-7 of a power of two; those under 2^-32 are merged.
const SHIFT: u32 = 52 - 7;
const FIRST: u64 = (1.0f64.to_bits() >> SHIFT) - (32 << 7);
/// The bucket of exactly 1. NaN falls in the one after it.
const LAST: usize = 32 << 7;
const CHUNK: usize = 1 << 15;

fn bucket(p: f64) -> usize {
    ((p.abs().to_bits() >> SHIFT).saturating_sub(FIRST) as usize).min(LAST + 1)
}

fn lower_edge(bucket: usize) -> f64 {
    if bucket == 0 { 0.0 } else { f64::from_bits((FIRST + bucket as u64) << SHIFT) }
}

/// Adjusts p-values for the false discovery rate. NaN marks a test not made, and stays NaN.
///
/// ```
/// use prequential::{Runner, stats::benjamini_hochberg};
///
/// let q = benjamini_hochberg(&[0.9, 0.001, 0.5], &Runner::default())?;
/// assert_eq!(q, [0.9, 0.003, 0.75]);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn benjamini_hochberg(p: &[f64], runner: &Runner) -> Result<Vec<f64>> {
    ensure!(p.iter().all(|p| p.is_nan() || (0.0..=1.0).contains(p)), "p-values must be in [0, 1]");
    benjamini_hochberg_among(p, 0, runner)
}

/// The adjustment when `unlisted` more tests were made, each with a larger p than any listed.
pub(crate) fn benjamini_hochberg_among(
    p: &[f64],
    unlisted: usize,
    runner: &Runner,
) -> Result<Vec<f64>> {
    let share = p.len().div_ceil(runner.threads()).clamp(CHUNK, 1 << 24);
    let mut sizes = vec![0; LAST + 2];
    for part in runner.map(p.chunks(share), |chunk| Ok(histogram(chunk)))? {
        sizes.iter_mut().zip(part).for_each(|(size, more)| *size += more as usize);
    }
    let listed = p.len() - sizes[LAST + 1];
    let tests = (listed + unlisted) as f64;

    let mut is_open = vec![false; LAST + 2];
    let (mut rank, mut bound) = (listed, 1.0f64);
    for index in (0..LAST).rev() {
        rank -= sizes[index + 1];
        if sizes[index] > 0 {
            is_open[index] = lower_edge(index) * tests / rank as f64 <= bound;
            bound = bound.min(lower_edge(index + 1) * tests / rank as f64);
        }
    }
    let mut members = vec![Vec::new(); LAST + 2];
    if is_open.contains(&true) {
        for chunk in p.chunks(CHUNK) {
            runner.advance(0)?;
            let open = chunk.iter().filter(|&&p| is_open[bucket(p)]);
            open.for_each(|&p| members[bucket(p)].push((p, 0.0)));
        }
    }
    runner.map(members.iter_mut().filter(|members| members.len() > 1), |members| {
        members.sort_unstable_by_key(|(p, _)| p.abs().to_bits());
        Ok(())
    })?;

    let mut inherited = vec![f64::NAN; LAST + 2];
    let (mut rank, mut least) = (listed, 1.0f64);
    for index in (0..=LAST).rev() {
        inherited[index] = least;
        rank -= sizes[index];
        for (place, (p, q)) in members[index].iter_mut().enumerate().rev() {
            least = least.min(*p * tests / (rank + place + 1) as f64);
            // Rounding can put the ratio of the largest p just under that p.
            *q = least.max(*p);
        }
    }

    let mut q = zeroed(p.len(), "the q-values")?;
    runner.map(q.chunks_mut(CHUNK).zip(p.chunks(CHUNK)), |(q, p)| {
        for (q, &p) in q.iter_mut().zip(p) {
            let index = bucket(p);
            *q = if is_open[index] {
                members[index][members[index].partition_point(|member| member.0 < p)].1
            } else {
                inherited[index]
            };
        }
        Ok(())
    })?;
    Ok(q)
}

fn histogram(p: &[f64]) -> Vec<u32> {
    let mut sizes = vec![0; LAST + 2];
    p.iter().for_each(|&p| sizes[bucket(p)] += 1);
    sizes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn by_definition(all: &[f64], own: f64) -> f64 {
        let tests = all.iter().filter(|p| !p.is_nan()).count() as f64;
        let rank = |p: f64| all.iter().filter(|&&other| other <= p).count() as f64;
        all.iter().filter(|&&p| p >= own).map(|&p| p * tests / rank(p)).fold(1.0, f64::min)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::with_cases(100)
        })]
        #[test]
        fn matches_the_definition(p in prop::collection::vec(
            prop_oneof![
                0.0..1.0, 0.04..0.0401, 0.0..1e-12, Just(0.0), Just(0.5), Just(1.0), Just(f64::NAN)
            ],
            0..80,
        )) {
            let q = benjamini_hochberg(&p, &Runner::default()).unwrap();
            for (&own, q) in p.iter().zip(q) {
                prop_assert_eq!(own.is_nan(), q.is_nan());
                prop_assert!(own.is_nan() || (q - by_definition(&p, own)).abs() <= 1e-15 * q);
            }
        }
    }
}
