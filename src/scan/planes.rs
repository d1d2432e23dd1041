//! Counting the levels of up to 256 sources at once.
//!
//! A row holds, for one instant, one bit per source for each level. Adding the rows on which a
//! target was in some state gives that state's counts for every source. Carry-save adders do the
//! sum in about five operations per row and level.

use std::hint::black_box;

use super::ranks::{MISSING, part};
use crate::Result;

/// The sources in a block.
pub(super) const BLOCK: usize = 256;
/// The quantile levels of a source's move.
pub(super) const LEVELS: usize = 5;
/// How often each source of a block was at each level.
pub(super) type Counts = [[u32; BLOCK]; LEVELS];

/// Rows added before a count could pass 255; a multiple of 8.
const RUN: usize = 248;

/// A bit for each of 64 sources.
type Word = [u8; 8];
/// A bit for each source of a block. Source `8 * WORDS * b + j` is bit `b` of byte `j`, which is the
/// order in which [`sum`] leaves the counts.
type Plane<const WORDS: usize> = [Word; WORDS];
/// The planes in a row. The top level is whatever is at no other level and not missing.
const PLANES: usize = LEVELS - 1;
const CACHE_LINE: usize = 64;
/// The rows of a tile take this many bytes, which the cache keeps from one target to the next.
const TILE_BYTES: usize = 1 << 21;

/// The levels of a block of sources at each instant of a timeline.
#[derive(Default)]
pub(super) struct Planes {
    /// The words in a plane: 1, 2 or 4. A narrow block costs that much less.
    words: usize,
    /// From `first` on, which starts a cache line, a row for each instant.
    rows: Vec<Word>,
    first: usize,
    missing: Vec<Word>,
    any_missing: Vec<bool>,
}

fn words_for(sources: usize) -> usize {
    sources.div_ceil(64).next_power_of_two()
}

impl Planes {
    /// The memory that an instant takes, in a block of this many sources.
    pub fn row_bytes(sources: usize) -> usize {
        words_for(sources) * LEVELS * size_of::<Word>() + 1
    }

    /// Starts afresh. `ranks_of(source, ranks)` gives a source's rank at each of the `instants`.
    #[inline(always)]
    pub fn paint(
        &mut self,
        sources: usize,
        instants: usize,
        mut ranks_of: impl FnMut(usize, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let (words, spare) = (words_for(sources), CACHE_LINE / size_of::<Word>());
        let Self { rows, missing, .. } = self;
        for (planes, len) in [(&mut *rows, PLANES * instants + spare), (&mut *missing, instants)] {
            planes.clear();
            planes.resize(len * words, Word::default());
        }
        let first = rows.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<Word>();
        let (width, mut ranks) = (words * size_of::<Word>(), Vec::new());
        let mut bytes = vec![vec![0u8; instants]; LEVELS];
        for byte in 0..sources.min(width) {
            bytes.iter_mut().for_each(|bytes| bytes.fill(0));
            for (bit, source) in (byte..sources).step_by(width).enumerate() {
                ranks_of(source, &mut ranks)?;
                ranks.iter_mut().for_each(|rank| *rank = level(*rank));
                for (bytes, wanted) in bytes.iter_mut().zip([0, 1, 2, 3, level(MISSING)]) {
                    for (byte, &level) in bytes.iter_mut().zip(&ranks) {
                        *byte |= if level == wanted { 1 << bit } else { 0 };
                    }
                }
            }
            let levels = bytes[0].iter().zip(&bytes[1]).zip(&bytes[2]).zip(&bytes[3]);
            let rows = rows[first..].as_flattened_mut().chunks_exact_mut(PLANES * width);
            for (row, (((&a, &b), &c), &d)) in rows.zip(levels) {
                (0..).zip([a, b, c, d]).for_each(|(plane, bits)| row[plane * width + byte] = bits);
            }
            if bytes[PLANES].iter().fold(0, |any, bits| any | bits) != 0 {
                let planes = missing.as_flattened_mut().chunks_exact_mut(width);
                planes.zip(&bytes[PLANES]).for_each(|(plane, &bits)| plane[byte] = bits);
            }
        }
        let is_set = |plane: &[Word]| plane.iter().any(|&word| word != Word::default());
        self.any_missing = missing.chunks_exact(words).map(is_set).collect();
        (self.words, self.first) = (words, first);
        Ok(())
    }

    /// Where each tile of rows ends.
    pub fn tiles(&self) -> impl ExactSizeIterator<Item = u32> + use<> {
        let instants = self.any_missing.len();
        let tiles = size_of_val(&self.rows[..]).div_ceil(TILE_BYTES);
        (1..tiles + 1).map(move |tile| (instants as u64 * tile as u64 / tiles as u64) as u32)
    }

    /// Counts each source's levels over the rows `instants`, on top of `counts` unless `afresh`.
    #[inline(always)]
    pub fn count(&self, instants: &[u32], counts: &mut Counts, afresh: bool) {
        match self.words {
            1 => self.count_in::<1>(instants, counts, afresh),
            2 => self.count_in::<2>(instants, counts, afresh),
            _ => self.count_in::<4>(instants, counts, afresh),
        }
    }

    #[inline(always)]
    fn count_in<const WORDS: usize>(&self, instants: &[u32], counts: &mut Counts, afresh: bool) {
        let all_rows = self.rows[self.first..].as_chunks::<WORDS>().0.as_chunks::<PLANES>().0;
        let missing = self.missing.as_chunks::<WORDS>().0.as_chunks::<1>().0;
        if afresh && instants.is_empty() {
            *counts = [[0; BLOCK]; LEVELS];
        }
        let (no_row, no_gap) = (&[[[0; 8]; WORDS]; PLANES], &[[[0; 8]; WORDS]]);
        let (mut rows, mut gaps) = ([no_row; RUN], [no_gap; RUN]);
        for (index, run) in instants.chunks(RUN).enumerate() {
            let mut gap_count = 0;
            for (row, &instant) in rows.iter_mut().zip(run) {
                *row = &all_rows[instant as usize];
                if self.any_missing[instant as usize] {
                    gaps[gap_count] = &missing[instant as usize];
                    gap_count += 1;
                }
            }
            let (row_end, gap_end) = (run.len().next_multiple_of(8), gap_count.next_multiple_of(8));
            rows[run.len()..row_end].fill(no_row);
            gaps[gap_count..gap_end].fill(no_gap);

            let mut top = [[run.len() as u8; 64]; WORDS];
            let top = top.as_flattened_mut();
            if gap_count > 0 {
                subtract(top, sum(&gaps[..gap_end]).as_flattened().as_flattened());
            }
            for (counts, found) in counts.iter_mut().zip(&sum(&rows[..row_end])) {
                subtract(top, found.as_flattened());
                record(counts, found.as_flattened(), afresh && index == 0);
            }
            record(&mut counts[LEVELS - 1], top, afresh && index == 0);
        }
    }
}

/// A rank's level, or [`LEVELS`] if it is missing.
#[inline(always)]
pub(super) fn level(rank: u8) -> u8 {
    part(rank, LEVELS as u16) as u8
}

#[inline(always)]
fn subtract(from: &mut [u8], counts: &[u8]) {
    from.iter_mut().zip(counts).for_each(|(from, count)| *from -= count);
}

#[inline(always)]
fn record(totals: &mut [u32; BLOCK], counts: &[u8], is_first: bool) {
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
fn sum<const N: usize, const WORDS: usize>(rows: &[&[Plane<WORDS>; N]]) -> [[[u8; 64]; WORDS]; N] {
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
    let mut counts = [[[0; 64]; WORDS]; N];
    for (plane, counts) in counts.iter_mut().enumerate() {
        let mut digits: [[u64; WORDS]; 8] = totals.each_ref().map(|digit| digit[plane]);
        // Transpose the 8 x 8 bits at each byte position, so that a byte holds one source's count.
        swap_bits::<1, WORDS>(&mut digits, 0x5555_5555_5555_5555);
        swap_bits::<2, WORDS>(&mut digits, 0x3333_3333_3333_3333);
        swap_bits::<4, WORDS>(&mut digits, 0x0f0f_0f0f_0f0f_0f0f);
        for (bytes, word) in
            counts.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(digits.as_flattened())
        {
            *bytes = word.to_le_bytes();
        }
    }
    counts
}

#[inline(always)]
fn swap_bits<const SHIFT: usize, const WORDS: usize>(digits: &mut [[u64; WORDS]; 8], mask: u64) {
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
        let (mut rng, mut planes) = (Xoshiro256PlusPlus::seed_from_u64(0), Planes::default());
        for (sources, steps) in
            [(1, 0), (3, 7), (33, 248), (64, 300), (65, 300), (128, 9), (129, 249), (256, 1000)]
        {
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
            let ranks_of = |source: usize, out: &mut Vec<u8>| {
                out.clone_from(&ranks[source]);
                Ok(())
            };
            planes.paint(sources, 400, ranks_of).unwrap();
            for backend in Backend::available() {
                backend.run(
                    #[inline(always)]
                    || planes.count(&steps, &mut fast, true),
                );
                assert!(slow.iter().zip(&fast).all(|(a, b)| a[..sources] == b[..sources]));
            }
        }
    }
}
