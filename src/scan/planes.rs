//! Counting the levels of 256 sources at once.
//!
//! A row holds, for one instant, one bit per source for each level. Adding the rows on which a
//! target was in some state gives that state's counts for every source. Carry-save adders do the
//! sum in about five operations per row and level.

use std::hint::black_box;

use super::ranks::{MISSING, part};

/// The sources in a block.
pub(super) const BLOCK: usize = 256;
/// The quantile levels of a source's move.
pub(super) const LEVELS: usize = 5;
/// How often each source of a block was at each level.
pub(super) type Counts = [[u32; BLOCK]; LEVELS];

/// Rows added before a count could pass 255; a multiple of 8.
const RUN: usize = 248;

/// One bit per source. Source `32 * b + j` is bit `b` of byte `j`, which is the order in which
/// [`sum`] leaves the counts.
type Plane = [[u8; 8]; WORDS];
const WORDS: usize = BLOCK / 64;
type Bits = [u64; WORDS];

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Row([Plane; LEVELS - 1]);

/// The levels of a block of sources at each instant of a timeline.
pub(super) struct Planes {
    /// The top level is whatever is at no other level and not missing.
    rows: Vec<Row>,
    missing: Vec<Plane>,
    any_missing: Vec<bool>,
}

impl Planes {
    pub const ROW_BYTES: usize = size_of::<Row>() + size_of::<Plane>() + 1;

    /// `ranks_of(source, ranks)` gives a source's rank at each of the `instants`.
    #[inline(always)]
    pub fn new(
        sources: usize,
        instants: usize,
        mut ranks_of: impl FnMut(usize, &mut Vec<u8>),
    ) -> Self {
        let mut rows = vec![Row::default(); instants];
        let mut missing = vec![Plane::default(); instants];
        let mut ranks = Vec::new();
        let mut bytes = vec![vec![0u8; instants]; LEVELS];
        for byte in 0..sources.min(32) {
            bytes.iter_mut().for_each(|bytes| bytes.fill(0));
            for (bit, source) in (byte..sources).step_by(32).enumerate() {
                ranks_of(source, &mut ranks);
                ranks.iter_mut().for_each(|rank| *rank = level(*rank));
                for (bytes, wanted) in bytes.iter_mut().zip([0, 1, 2, 3, level(MISSING)]) {
                    for (byte, &level) in bytes.iter_mut().zip(&ranks) {
                        *byte |= if level == wanted { 1 << bit } else { 0 };
                    }
                }
            }
            for (instant, (row, missing)) in rows.iter_mut().zip(&mut missing).enumerate() {
                for (plane, bytes) in row.0.iter_mut().chain([missing]).zip(&bytes) {
                    plane.as_flattened_mut()[byte] = bytes[instant];
                }
            }
        }
        let any_missing = missing.iter().map(|plane| *plane != Plane::default()).collect();
        Self { rows, missing, any_missing }
    }

    /// Counts each source's levels over the rows `instants`.
    #[inline(always)]
    pub fn count(&self, instants: &[u32], counts: &mut Counts) {
        static EMPTY: Row = Row([[[0; 8]; 4]; LEVELS - 1]);
        if instants.is_empty() {
            *counts = [[0; BLOCK]; LEVELS];
        }
        let (mut rows, mut gaps) = ([&EMPTY.0; RUN], [std::array::from_ref(&EMPTY.0[0]); RUN]);
        for (index, run) in instants.chunks(RUN).enumerate() {
            let mut gap_count = 0;
            for (row, &instant) in rows.iter_mut().zip(run) {
                *row = &self.rows[instant as usize].0;
                if self.any_missing[instant as usize] {
                    gaps[gap_count] = std::array::from_ref(&self.missing[instant as usize]);
                    gap_count += 1;
                }
            }
            let (row_end, gap_end) = (run.len().next_multiple_of(8), gap_count.next_multiple_of(8));
            rows[run.len()..row_end].fill(&EMPTY.0);
            gaps[gap_count..gap_end].fill(std::array::from_ref(&EMPTY.0[0]));

            let mut top = [run.len() as u8; BLOCK];
            if gap_count > 0 {
                subtract(&mut top, &sum(&gaps[..gap_end])[0]);
            }
            for (counts, found) in counts.iter_mut().zip(&sum(&rows[..row_end])) {
                subtract(&mut top, found);
                record(counts, found, index == 0);
            }
            record(&mut counts[LEVELS - 1], &top, index == 0);
        }
    }
}

/// A rank's level, or [`LEVELS`] if it is missing.
#[inline(always)]
pub(super) fn level(rank: u8) -> u8 {
    part(rank, LEVELS as u16) as u8
}

#[inline(always)]
fn subtract(from: &mut [u8; BLOCK], counts: &[u8; BLOCK]) {
    from.iter_mut().zip(counts).for_each(|(from, count)| *from -= count);
}

#[inline(always)]
fn record(totals: &mut [u32; BLOCK], counts: &[u8; BLOCK], is_first: bool) {
    if is_first {
        totals.iter_mut().zip(counts).for_each(|(total, &count)| *total = count.into());
    } else {
        totals.iter_mut().zip(counts).for_each(|(total, &count)| *total += u32::from(count));
    }
}

/// Adds `a` and `b` to the binary digit `digit`, and returns the carry.
#[inline(always)]
fn add(digit: &mut u64, a: u64, b: u64) -> u64 {
    let carry = (a & b) | ((a ^ b) & *digit);
    *digit ^= a ^ b;
    carry
}

/// Each source's number of set bits in each of `N` planes, over rows that come in eights.
#[inline(always)]
fn sum<const N: usize>(rows: &[&[Plane; N]]) -> [[u8; BLOCK]; N] {
    let mut totals = [[[0u64; WORDS]; N]; 8];
    for eight in rows.as_chunks::<8>().0 {
        // Hiding the length keeps this a loop, which the compiler vectorises at any width.
        for word in 0..black_box(N * WORDS).min(N * WORDS) {
            let bits = |row: usize| u64::from_le_bytes(eight[row].as_flattened()[word]);
            let [ones, twos, fours, higher @ ..] =
                totals.each_mut().map(|digit| &mut digit.as_flattened_mut()[word]);
            let mut carries = [0; 2];
            for (half, carry) in carries.iter_mut().enumerate() {
                let two = add(ones, bits(4 * half), bits(4 * half + 1));
                let other_two = add(ones, bits(4 * half + 2), bits(4 * half + 3));
                *carry = add(twos, two, other_two);
            }
            let mut carry = add(fours, carries[0], carries[1]);
            for digit in higher {
                carry = add(digit, carry, 0);
            }
        }
    }
    let mut counts = [[0; BLOCK]; N];
    for (plane, counts) in counts.iter_mut().enumerate() {
        let mut digits: [Bits; 8] = totals.each_ref().map(|digit| digit[plane]);
        // Transpose the 8 x 8 bits at each byte position, so that a byte holds one source's count.
        swap_bits::<1>(&mut digits, 0x5555_5555_5555_5555);
        swap_bits::<2>(&mut digits, 0x3333_3333_3333_3333);
        swap_bits::<4>(&mut digits, 0x0f0f_0f0f_0f0f_0f0f);
        for (bytes, word) in counts.as_chunks_mut().0.iter_mut().zip(digits.as_flattened()) {
            *bytes = word.to_le_bytes();
        }
    }
    counts
}

#[inline(always)]
fn swap_bits<const SHIFT: usize>(digits: &mut [Bits; 8], mask: u64) {
    for pair in 0..4 {
        let low = pair / SHIFT * 2 * SHIFT + pair % SHIFT;
        let (mut a, mut b) = (digits[low], digits[low + SHIFT]);
        for i in 0..WORDS {
            let difference = ((a[i] >> SHIFT) ^ b[i]) & mask;
            b[i] ^= difference;
            a[i] ^= difference << SHIFT;
        }
        (digits[low], digits[low + SHIFT]) = (a, b);
    }
}

/// The same counts, one source at a time: `levels[source][step]`.
pub(super) fn count_singly(levels: &[Vec<u8>], steps: &[u32], counts: &mut Counts) {
    for (source, levels) in levels.iter().enumerate() {
        let mut found = [0; LEVELS + 1];
        steps.iter().for_each(|&step| found[usize::from(levels[step as usize])] += 1);
        counts.iter_mut().zip(found).for_each(|(counts, found)| counts[source] = found);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::simd::Backend;

    #[test]
    fn planes_count_as_a_histogram_does() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for (sources, steps) in [(1, 0), (3, 7), (33, 248), (200, 249), (256, 1000)] {
            let mut rank = |source| match rng.random_range(0..250) {
                _ if source == 1 => 0,
                rank @ ..240 => rank,
                _ => MISSING,
            };
            let ranks: Vec<Vec<u8>> =
                (0..sources).map(|source| (0..400).map(|_| rank(source)).collect()).collect();
            let levels: Vec<Vec<u8>> =
                ranks.iter().map(|ranks| ranks.iter().map(|&rank| level(rank)).collect()).collect();
            let steps: Vec<u32> = (0..steps).map(|_| rng.random_range(0..400)).collect();
            let (mut slow, mut fast) = ([[0; BLOCK]; LEVELS], [[9; BLOCK]; LEVELS]);
            count_singly(&levels, &steps, &mut slow);
            let planes = Planes::new(sources, 400, |source, out| out.clone_from(&ranks[source]));
            for backend in Backend::available() {
                backend.run(
                    #[inline(always)]
                    || planes.count(&steps, &mut fast),
                );
                assert!(slow.iter().zip(&fast).all(|(a, b)| a[..sources] == b[..sources]));
            }
        }
    }
}
