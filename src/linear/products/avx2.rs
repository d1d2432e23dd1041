//! The kernels for AVX2.
//!
//! Its products are of an unsigned byte and a signed one. So `y` is raised by [`BIAS`], and that
//! many times the total of `x` is taken off again.

use std::arch::x86_64::*;

use super::tile::Tile;

pub const BIAS: i8 = 32;

/// The products of each of `tiles` with the four rows `y`, while the `next` four are fetched.
///
/// # Safety
/// The rows must be equally long.
#[target_feature(enable = "avx2")]
pub unsafe fn strip(tiles: &[Tile], y: [&[i8]; 4], next: [&[i8]; 4], sums: &mut [[[i32; 4]; 6]]) {
    for (place, (x, sums)) in tiles.iter().zip(sums).enumerate() {
        // SAFETY: the rows are equally long.
        *sums = unsafe { tile(x, y, next[place.min(3)].as_ptr()) };
    }
}

#[inline]
#[target_feature(enable = "avx2")]
unsafe fn tile(&Tile { rows: x, totals }: &Tile, y: [&[i8]; 4], next: *const i8) -> [[i32; 4]; 6] {
    // A lane of 16 bits holds 8 pairs of products.
    const RUN: usize = 8;
    let steps = x[0].len() / 32;
    let mut found = [[0; 4]; 6];
    for top in [0, 2, 4] {
        let mut sums = [[_mm256_setzero_si256(); 4]; 2];
        for start in (0..steps).step_by(RUN) {
            if top == 0 {
                (0..RUN / 2).for_each(|line| {
                    _mm_prefetch::<_MM_HINT_T1>(next.wrapping_add(32 * start + 64 * line))
                });
            }
            let mut narrow = [[_mm256_setzero_si256(); 4]; 2];
            for step in start..steps.min(start + RUN) {
                // SAFETY: every row has 32 bytes for each step.
                let load =
                    |row: &[i8]| unsafe { _mm256_loadu_si256(row.as_ptr().add(32 * step).cast()) };
                let x = [load(x[top]), load(x[top + 1])];
                for j in 0..4 {
                    let raised = _mm256_add_epi8(load(y[j]), _mm256_set1_epi8(BIAS));
                    for i in 0..2 {
                        narrow[i][j] =
                            _mm256_add_epi16(narrow[i][j], _mm256_maddubs_epi16(raised, x[i]));
                    }
                }
            }
            for (sum, narrow) in sums.as_flattened_mut().iter_mut().zip(narrow.as_flattened()) {
                *sum = _mm256_add_epi32(*sum, widened(*narrow));
            }
        }
        for (i, [a, b, c, d]) in sums.into_iter().enumerate() {
            let half = _mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d));
            found[top + i] = unbiased(half, totals[top + i]);
        }
    }
    found
}

#[target_feature(enable = "avx2")]
pub fn total(row: &[i8]) -> i32 {
    let (mut sums, ones) = ([_mm256_setzero_si256(); 2], _mm256_set1_epi8(1));
    for line in row.as_chunks().0 {
        for (sum, half) in sums.iter_mut().zip(halves(line)) {
            *sum = _mm256_add_epi16(*sum, _mm256_maddubs_epi16(ones, half));
        }
    }
    across(widened(_mm256_add_epi16(sums[0], sums[1])))
}

#[target_feature(enable = "avx2")]
pub fn product(x: &[i8], y: &[i8]) -> i32 {
    let mut sum = _mm256_setzero_si256();
    for (x, y) in x.as_chunks().0.iter().zip(y.as_chunks().0) {
        let ([a, b], [c, d]) = (halves(x), halves(y));
        let pairs = |x, y| _mm256_maddubs_epi16(_mm256_abs_epi8(x), _mm256_sign_epi8(y, x));
        sum = _mm256_add_epi32(sum, widened(_mm256_add_epi16(pairs(a, c), pairs(b, d))));
    }
    across(sum)
}

#[target_feature(enable = "avx2")]
pub fn weighted_product(a: &[i8], b: &[i8], y: &[i8]) -> i32 {
    let (mut sum, evens) = (_mm256_setzero_si256(), _mm256_set1_epi16(0xff));
    for ((a, b), y) in a.as_chunks().0.iter().zip(b.as_chunks().0).zip(y.as_chunks().0) {
        for ((a, b), y) in halves(a).into_iter().zip(halves(b)).zip(halves(y)) {
            // The sign of y cancels. With every other byte zero, a sum of pairs is one product.
            let size = _mm256_abs_epi8(y);
            let term =
                |y| _mm256_madd_epi16(_mm256_maddubs_epi16(y, a), _mm256_maddubs_epi16(y, b));
            let terms =
                [term(_mm256_and_si256(evens, size)), term(_mm256_andnot_si256(evens, size))];
            sum = _mm256_add_epi32(sum, _mm256_add_epi32(terms[0], terms[1]));
        }
    }
    across(sum)
}

#[inline(always)]
fn halves(line: &[i8; 64]) -> [__m256i; 2] {
    // SAFETY: any 64 bytes are two vectors.
    unsafe { std::mem::transmute(*line) }
}

#[inline]
#[target_feature(enable = "avx2")]
fn widened(narrow: __m256i) -> __m256i {
    _mm256_madd_epi16(narrow, _mm256_set1_epi16(1))
}

#[inline(always)]
fn across(sums: __m256i) -> i32 {
    // SAFETY: both types are eight integers of 32 bits.
    unsafe { std::mem::transmute::<__m256i, [i32; 8]>(sums) }.into_iter().sum()
}

/// Adds the two halves of four sums, and takes off the bias.
#[inline]
#[target_feature(enable = "avx2")]
pub fn unbiased(halves: __m256i, total: i32) -> [i32; 4] {
    let sums = _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256::<1>(halves));
    let bias = _mm_set1_epi32(total * i32::from(BIAS));
    // SAFETY: both types are four integers of 32 bits.
    unsafe { std::mem::transmute(_mm_sub_epi32(sums, bias)) }
}
