//! The kernels for AVX-512 VNNI, which raise `y` as those for AVX2 do.

use std::arch::x86_64::*;

use super::avx2::{BIAS, unbiased};
use super::tile::Tile;

/// The products of each of `tiles` with the four rows `y`, while the `next` four are fetched.
///
/// # Safety
/// The rows must be equally long.
#[target_feature(enable = "avx2,avx512f,avx512bw,avx512vnni")]
pub unsafe fn strip(tiles: &[Tile], y: [&[i8]; 4], next: [&[i8]; 4], sums: &mut [[[i32; 4]; 6]]) {
    for (place, (x, sums)) in tiles.iter().zip(sums).enumerate() {
        // SAFETY: the rows are equally long.
        *sums = unsafe { tile(x, y, next[place.min(3)].as_ptr()) };
    }
}

#[inline]
#[target_feature(enable = "avx2,avx512f,avx512bw,avx512vnni")]
unsafe fn tile(&Tile { rows: x, totals }: &Tile, y: [&[i8]; 4], next: *const i8) -> [[i32; 4]; 6] {
    let len = x[0].len();
    let mut sums = [[_mm512_setzero_si512(); 4]; 6];
    for step in 0..len / 64 {
        // SAFETY: every row has `len` bytes.
        let load = |row: &[i8]| unsafe { _mm512_loadu_si512(row.as_ptr().add(64 * step).cast()) };
        _mm_prefetch::<_MM_HINT_T1>(next.wrapping_add(64 * step));
        let raise = |row| _mm512_add_epi8(load(row), _mm512_set1_epi8(BIAS));
        let raised = [raise(y[0]), raise(y[1]), raise(y[2]), raise(y[3])];
        for i in 0..6 {
            let x = load(x[i]);
            for j in 0..4 {
                sums[i][j] = _mm512_dpbusd_epi32(sums[i][j], raised[j], x);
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
        found[i] = unbiased(half, totals[i]);
    }
    found
}

#[target_feature(enable = "avx2,avx512f,avx512bw,avx512vnni")]
pub fn total(row: &[i8]) -> i32 {
    let mut sum = _mm512_setzero_si512();
    for line in row.as_chunks().0 {
        sum = _mm512_add_epi16(sum, _mm512_maddubs_epi16(_mm512_set1_epi8(1), vector(line)));
    }
    _mm512_reduce_add_epi32(_mm512_madd_epi16(sum, _mm512_set1_epi16(1)))
}

#[target_feature(enable = "avx2,avx512f,avx512bw,avx512vnni")]
pub fn product(x: &[i8], y: &[i8]) -> i32 {
    let bias = _mm512_set1_epi8(BIAS);
    let add = |sum, x, y| _mm512_dpbusd_epi32(sum, _mm512_add_epi8(vector(x), bias), vector(y));
    let (x, y) = (x.as_chunks().0, y.as_chunks().0);
    let ((x_fours, x_rest), (y_fours, y_rest)) =
        (x.as_chunks::<4>(), y[..x.len()].as_chunks::<4>());
    let (mut sums, mut excess) = ([_mm512_setzero_si512(); 4], _mm512_setzero_si512());
    for (x, y) in x_fours.iter().zip(y_fours) {
        for i in 0..4 {
            sums[i] = add(sums[i], &x[i], &y[i]);
        }
        let two = |i: usize| _mm512_add_epi8(vector(&y[i]), vector(&y[i + 1]));
        excess = _mm512_dpbusd_epi32(excess, bias, _mm512_add_epi8(two(0), two(2)));
    }
    for (x, y) in x_rest.iter().zip(y_rest) {
        (sums[0], excess) = (add(sums[0], x, y), _mm512_dpbusd_epi32(excess, bias, vector(y)));
    }
    let [a, b, c, d] = sums;
    let sum = _mm512_add_epi32(_mm512_add_epi32(a, b), _mm512_add_epi32(c, d));
    _mm512_reduce_add_epi32(_mm512_sub_epi32(sum, excess))
}

#[target_feature(enable = "avx2,avx512f,avx512bw,avx512vnni")]
pub fn weighted_product(a: &[i8], b: &[i8], y: &[i8]) -> i32 {
    let (mut sums, evens) = ([_mm512_setzero_si512(); 2], _mm512_set1_epi16(0xff));
    let is_square = std::ptr::eq(a, b);
    for ((a, b), y) in a.as_chunks().0.iter().zip(b.as_chunks().0).zip(y.as_chunks().0) {
        let size = _mm512_abs_epi8(vector(y));
        let halves = [_mm512_and_si512(evens, size), _mm512_andnot_si512(evens, size)];
        for (sum, y) in sums.iter_mut().zip(halves) {
            let ay = _mm512_maddubs_epi16(y, vector(a));
            let by = if is_square { ay } else { _mm512_maddubs_epi16(y, vector(b)) };
            *sum = _mm512_add_epi32(*sum, _mm512_madd_epi16(ay, by));
        }
    }
    let sum = _mm512_add_epi32(sums[0], sums[1]);
    _mm512_reduce_add_epi32(sum)
}

#[inline(always)]
pub fn vector(line: &[i8; 64]) -> __m512i {
    // SAFETY: any 64 bytes are a vector.
    unsafe { std::mem::transmute(*line) }
}
