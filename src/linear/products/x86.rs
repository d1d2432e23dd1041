//! The kernels for AVX2 and for AVX-512 VNNI.
//!
//! Both multiply an unsigned byte by a signed one. So `x` is raised by [`BIAS`], and that many
//! times the total of `y` is taken off again.

use std::arch::x86_64::*;

const BIAS: i8 = 32;

/// The products of six rows with four, whose own totals are given.
#[target_feature(enable = "avx2,avx512f,avx512bw,avx512vnni")]
pub fn tile_avx512(x: [&[i8]; 6], y: [&[i8]; 4], totals: [i32; 4]) -> [[i32; 4]; 6] {
    let len = common_length(x, y);
    let mut sums = [[_mm512_setzero_si512(); 4]; 6];
    for step in 0..len / 64 {
        // SAFETY: every row has `len` bytes.
        let load = |row: &[i8]| unsafe { _mm512_loadu_si512(row.as_ptr().add(64 * step).cast()) };
        let y = [load(y[0]), load(y[1]), load(y[2]), load(y[3])];
        for i in 0..6 {
            let raised = _mm512_add_epi8(load(x[i]), _mm512_set1_epi8(BIAS));
            for j in 0..4 {
                sums[i][j] = _mm512_dpbusd_epi32(sums[i][j], raised, y[j]);
            }
        }
    }
    let mut found = [[0; 4]; 6];
    for i in 0..6 {
        let [a, b, c, d] = sums[i];
        let ab = _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
        let cd = _mm512_add_epi32(_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
        let all = _mm512_add_epi32(_mm512_unpacklo_epi64(ab, cd), _mm512_unpackhi_epi64(ab, cd));
        let half =
            _mm256_add_epi32(_mm512_castsi512_si256(all), _mm512_extracti64x4_epi64::<1>(all));
        found[i] = unbiased(half, totals);
    }
    found
}

/// The same, two rows of `x` at a time.
#[target_feature(enable = "avx2")]
pub fn tile_avx2(x: [&[i8]; 6], y: [&[i8]; 4], totals: [i32; 4]) -> [[i32; 4]; 6] {
    // A lane of 16 bits holds 8 pairs of products.
    const RUN: usize = 8;
    let steps = common_length(x, y) / 32;
    let mut found = [[0; 4]; 6];
    for top in [0, 2, 4] {
        let mut sums = [[_mm256_setzero_si256(); 4]; 2];
        for start in (0..steps).step_by(RUN) {
            let mut narrow = [[_mm256_setzero_si256(); 4]; 2];
            for step in start..steps.min(start + RUN) {
                // SAFETY: every row has 32 bytes for each step.
                let load =
                    |row: &[i8]| unsafe { _mm256_loadu_si256(row.as_ptr().add(32 * step).cast()) };
                let raise = |row| _mm256_add_epi8(load(row), _mm256_set1_epi8(BIAS));
                let raised = [raise(x[top]), raise(x[top + 1])];
                for j in 0..4 {
                    let y = load(y[j]);
                    for i in 0..2 {
                        narrow[i][j] =
                            _mm256_add_epi16(narrow[i][j], _mm256_maddubs_epi16(raised[i], y));
                    }
                }
            }
            for (sum, narrow) in sums.as_flattened_mut().iter_mut().zip(narrow.as_flattened()) {
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(*narrow, _mm256_set1_epi16(1)));
            }
        }
        for (i, [a, b, c, d]) in sums.into_iter().enumerate() {
            let half = _mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d));
            found[top + i] = unbiased(half, totals);
        }
    }
    found
}

#[inline(always)]
fn common_length(x: [&[i8]; 6], y: [&[i8]; 4]) -> usize {
    assert!(x.iter().chain(&y).all(|row| row.len() == x[0].len()));
    x[0].len()
}

/// Adds the two halves of four sums, and takes off the bias.
#[inline]
#[target_feature(enable = "avx2")]
fn unbiased(halves: __m256i, [a, b, c, d]: [i32; 4]) -> [i32; 4] {
    let sums = _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256::<1>(halves));
    let bias = _mm_mullo_epi32(_mm_setr_epi32(a, b, c, d), _mm_set1_epi32(BIAS.into()));
    // SAFETY: both types are four integers of 32 bits.
    unsafe { std::mem::transmute(_mm_sub_epi32(sums, bias)) }
}
