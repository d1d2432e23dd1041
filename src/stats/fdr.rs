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
const BUCKETS: usize = LAST + 2;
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
    let tests = p.iter().filter(|p| !p.is_nan()).count();
    benjamini_hochberg_within(p, &zeroed(p.len(), "the q-values")?, tests, runner)
}

/// The adjustment within each of a few families, as if each had had all the `tests`,
/// and those that it does not list had larger p-values than any that it does.
pub(crate) fn benjamini_hochberg_within(
    p: &[f64],
    families: &[u8],
    tests: usize,
    runner: &Runner,
) -> Result<Vec<f64>> {
    let share = p.len().div_ceil(runner.threads()).clamp(CHUNK, 1 << 22);
    let cells =
        BUCKETS * (1 + usize::from(families.iter().fold(0, |most, &family| family.max(most))));
    let mut q = runner.filled(0.0, p.len(), "the q-values")?;
    let parts = p.chunks(share).zip(families.chunks(share)).zip(q.chunks_mut(share));
    let parts =
        runner.map(parts, |((p, families), q)| Ok(ThreadShare::new(p, families, q, cells)))?;
    let mut sizes = vec![0; cells];
    for part in &parts {
        sizes.iter_mut().zip(&part.sizes).for_each(|(size, &more)| *size += more as usize);
    }
    let is_open = sizes.chunks(BUCKETS).map(|sizes| open(sizes, tests as f64));
    let is_open = is_open.collect::<Vec<_>>().concat();
    let members = runner.map(&parts, |part| Ok(part.rows_in(&is_open)))?;

    // Each open bucket's p-values lie together, in order, each beside its q-value.
    let mut starts = vec![0; cells + 1];
    (0..cells).for_each(|cell| {
        starts[cell + 1] = starts[cell] + if is_open[cell] { sizes[cell] } else { 0 }
    });
    let (mut sorted, mut next) = (vec![(0.0f64, 0.0); starts[cells]], starts.clone());
    for (part, rows) in parts.iter().zip(&members) {
        for &row in rows {
            let next = &mut next[cell_in(part.q[row as usize])];
            sorted[*next].0 = part.p[row as usize].abs();
            *next += 1;
        }
    }
    let mut rest = &mut sorted[..];
    let buckets = starts.windows(2).filter_map(|ends| rest.split_off_mut(..ends[1] - ends[0]));
    runner.map(buckets.filter(|bucket| bucket.len() > 1).collect::<Vec<_>>(), |bucket| {
        bucket.sort_unstable_by_key(|(p, _)| p.to_bits());
        Ok(())
    })?;

    let mut inherited = vec![f64::NAN; cells];
    for first in (0..cells).step_by(BUCKETS) {
        let (mut rank, mut least) = (sizes[first..=first + LAST].iter().sum::<usize>(), 1.0f64);
        for cell in (first..=first + LAST).rev() {
            inherited[cell] = least;
            rank -= sizes[cell];
            for (place, (p, q)) in
                sorted[starts[cell]..starts[cell + 1]].iter_mut().enumerate().rev()
            {
                least = least.min(*p * tests as f64 / (rank + place + 1) as f64);
                // Rounding can put the ratio of the largest p just under that p.
                *q = least.max(*p);
            }
        }
    }

    runner.map(parts.into_iter().zip(members), |(ThreadShare { p, q, .. }, rows)| {
        let own = |&row: &u32| {
            let cell = cell_in(q[row as usize]);
            let bucket = &sorted[starts[cell]..starts[cell + 1]];
            bucket[bucket.partition_point(|member| member.0 < p[row as usize])].1
        };
        let found: Vec<f64> = rows.iter().map(own).collect();
        q.iter_mut().for_each(|q| *q = inherited[cell_in(*q)]);
        rows.into_iter().zip(found).for_each(|(row, found)| q[row as usize] = found);
        Ok(())
    })?;
    Ok(q)
}

/// One thread's rows. A cell is a bucket of one family.
struct ThreadShare<'a> {
    p: &'a [f64],
    /// Until a q-value is known, its bits hold the row's cell, which saves a column.
    q: &'a mut [f64],
    /// The rows in each cell.
    sizes: Vec<u32>,
}

impl<'a> ThreadShare<'a> {
    fn new(p: &'a [f64], families: &[u8], q: &'a mut [f64], cells: usize) -> Self {
        let mut sizes = vec![0; cells];
        for ((q, &p), &family) in q.iter_mut().zip(p).zip(families) {
            let cell = usize::from(family) * BUCKETS + bucket(p);
            *q = f64::from_bits(cell as u64);
            sizes[cell] += 1;
        }
        Self { p, q, sizes }
    }

    /// The rows whose cells are open.
    fn rows_in(&self, is_open: &[bool]) -> Vec<u32> {
        let rows = (0..).zip(&*self.q).filter(|&(_, &q)| is_open[cell_in(q)]);
        rows.map(|(row, _)| row).collect()
    }
}

fn cell_in(q: f64) -> usize {
    q.to_bits() as usize
}

/// Which of one family's buckets could hold a new minimum.
fn open(sizes: &[usize], tests: f64) -> Vec<bool> {
    let mut is_open = vec![false; BUCKETS];
    let (mut rank, mut bound) = (sizes[..=LAST].iter().sum::<usize>(), 1.0f64);
    for index in (0..LAST).rev() {
        rank -= sizes[index + 1];
        if sizes[index] > 0 {
            is_open[index] = lower_edge(index) * tests / rank as f64 <= bound;
            bound = bound.min(lower_edge(index + 1) * tests / rank as f64);
        }
    }
    is_open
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
