//! Three lags of a product for the price of 1.75, by Winograd's minimal filtering.
//!
//! Four steps of `y` meet six of `x` at three lags, in twelve products. Seven products of their sums
//! and differences hold the same information: they are the product of two polynomials at 0, ∞, 1, -1
//! and i, the last of which takes three. A mix has at most four terms, so it still fits in a byte,
//! and the sums are exact.

use std::arch::x86_64::*;

/// The products that stand for twelve.
pub const MIXES: usize = 7;

/// Whether the rows are one series, each a step earlier than the last.
pub fn are_lags(rows: &[&[i8]; 3]) -> bool {
    rows.windows(2).all(|pair| pair[0].as_ptr() == pair[1].as_ptr().wrapping_add(1))
}

/// The mixes of `x`, from four lines of it at the shortest lag and at the longest.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
pub fn mix_x(shortest: [__m512i; 4], longest: [__m512i; 4]) -> [__m512i; MIXES] {
    let (add, sub) = (|a, b| _mm512_add_epi8(a, b), |a, b| _mm512_sub_epi8(a, b));
    let ([x0, x1, x2, x3], [_, _, x4, x5]) = (phases(longest), phases(shortest));
    let (even, odd, real, imaginary) = (add(x4, x2), add(x1, x3), sub(x4, x2), sub(x1, x3));
    let both = sub(imaginary, real);
    [sub(x0, x4), sub(x5, x1), add(even, odd), sub(even, odd), real, imaginary, both]
}

/// The mixes of four lines of `y`.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
pub fn mix_y(lines: [__m512i; 4]) -> [__m512i; MIXES] {
    let (add, sub) = (|a, b| _mm512_add_epi8(a, b), |a, b| _mm512_sub_epi8(a, b));
    let [y0, y1, y2, y3] = phases(lines);
    let (even, odd, real, imaginary) = (add(y0, y2), add(y1, y3), sub(y0, y2), sub(y1, y3));
    [y0, y3, add(even, odd), sub(even, odd), real, imaginary, add(real, imaginary)]
}

/// The sums at each lag, shortest first, from those of the mixes.
#[inline]
#[target_feature(enable = "avx512f")]
pub fn unmix(sums: [__m512i; MIXES]) -> [__m512i; 3] {
    let (add, sub) = (|a, b| _mm512_add_epi32(a, b), |a, b| _mm512_sub_epi32(a, b));
    let half = |a| _mm512_srai_epi32::<1>(a);
    let [first, last, plus, minus, reals, imaginaries, both] = sums;
    let (even, odd) = (half(add(plus, minus)), half(sub(plus, minus)));
    let (straight, crossed) = (add(reals, imaginaries), add(both, sub(reals, imaginaries)));
    [
        add(last, half(sub(even, straight))),
        half(add(odd, crossed)),
        add(first, half(add(even, straight))),
    ]
}

/// The first of every four steps, the second, the third and the fourth. Byte `k` of each lane of
/// 32 bits comes from that lane of line `k`.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn phases([a, b, c, d]: [__m512i; 4]) -> [__m512i; 4] {
    let bytes = |a, b| {
        let blend = |a, b| _mm512_mask_blend_epi8(0xaaaa_aaaa_aaaa_aaaa, a, b);
        [blend(a, _mm512_slli_epi16::<8>(b)), blend(_mm512_srli_epi16::<8>(a), b)]
    };
    let pairs = |a, b| {
        let blend = |a, b| _mm512_mask_blend_epi16(0xaaaa_aaaa, a, b);
        [blend(a, _mm512_slli_epi32::<16>(b)), blend(_mm512_srli_epi32::<16>(a), b)]
    };
    let ([ab_even, ab_odd], [cd_even, cd_odd]) = (bytes(a, b), bytes(c, d));
    let ([first, third], [second, fourth]) = (pairs(ab_even, cd_even), pairs(ab_odd, cd_odd));
    [first, second, third, fourth]
}
