//! Quantiles as one byte each, for signals, sizes and the context-tree estimates.

use std::sync::LazyLock;

use statrs::distribution::{ContinuousCDF, Normal};

/// Quantile ranks run from 0 to `RANKS - 1`.
pub const RANKS: usize = 240;
/// The rank of a step that has none.
pub const MISSING: u8 = u8::MAX;

const DECAY: f64 = 0.94;
/// Bins on each side of zero, which has one of its own. None holds over 0.2% of a normal law.
const SIDE: usize = 511;
const NO_BIN: usize = 2 * SIDE + 1;

/// Which of `parts` equal quantile ranges holds `rank`.
#[inline(always)]
pub fn part(rank: u8, parts: u16) -> u16 {
    u16::from(rank) * parts / RANKS as u16
}

/// The standard normal quantile in the middle of a rank, or NaN for [`MISSING`].
pub fn normal_score(rank: u8) -> f64 {
    static SCORES: LazyLock<Vec<f64>> = LazyLock::new(|| {
        let quantile = |rank| Normal::standard().inverse_cdf((rank as f64 + 0.5) / RANKS as f64);
        // Rounding hides the last bits, which vary with the platform's logarithm.
        (0..RANKS).map(|rank| f64::from(quantile(rank) as f32)).collect()
    });
    SCORES.get(usize::from(rank)).copied().unwrap_or(f64::NAN)
}

/// For each move, a weighted mean of the sizes of the earlier ones. Zero and missing moves leave
/// it unchanged, and the first move is its own scale.
#[inline(always)]
pub fn scales(moves: &[f64], scales: &mut Vec<f64>) {
    let counts = |size: f64| size > 0.0 && size < f64::INFINITY;
    let mut scale = moves.iter().map(|x| x.abs()).find(|&size| counts(size)).unwrap_or(1.0);
    scales.resize(moves.len(), 0.0);
    let mut steps = scales.iter_mut().zip(moves.iter().map(|x| x.abs()));
    // A plain mean, until it would give the newest move less weight than the decay does.
    let mut seen = 0.0;
    while seen + 1.0 < 1.0 / (1.0 - DECAY)
        && let Some((earlier, size)) = steps.next()
    {
        *earlier = scale;
        if counts(size) {
            seen += 1.0;
            scale += (size - scale) / seen;
        }
    }
    for (earlier, size) in steps {
        *earlier = scale;
        if counts(size) {
            scale = DECAY * scale + (1.0 - DECAY) * size;
        }
    }
}

/// The rank of each `value / scale` among them all, or [`MISSING`] for NaN.
///
/// A fine histogram stands in for a sort. Values that share a bin, as ties do, share its middle
/// rank.
#[inline(always)]
pub fn ranks(values: &[f64], scales: impl Iterator<Item = f64>) -> Vec<u8> {
    let mut bins = vec![0; values.len()];
    for (found, (&value, scale)) in bins.iter_mut().zip(values.iter().zip(scales)) {
        *found = bin(value, scale);
    }
    let mut sizes = [0u32; NO_BIN + 1];
    bins.iter().for_each(|&bin| sizes[usize::from(bin) & NO_BIN] += 1);
    let ranked = bins.len() - sizes[NO_BIN] as usize;
    let per_half_value = ((RANKS as u64) << 47).div_ceil(ranked.max(1) as u64);
    let mut rank_of = [MISSING; NO_BIN + 1];
    let mut below = 0;
    for (rank, &size) in rank_of[..NO_BIN].iter_mut().zip(&sizes) {
        *rank = ((u64::from(2 * below + size) * per_half_value) >> 48) as u8;
        below += size;
    }
    bins.iter().map(|&bin| rank_of[usize::from(bin) & NO_BIN]).collect()
}

#[inline(always)]
fn bin(value: f64, scale: f64) -> u16 {
    let squashed = value.abs() / (scale + value.abs());
    let from_zero = if value == 0.0 { 0.0 } else { squashed * (SIDE - 1) as f64 + 1.0 };
    let bin = SIDE as f64 + from_zero.copysign(value);
    // Adding this leaves the nearest whole number in the low bits. Unlike `as`, it vectorises.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    (if bin.is_nan() { NO_BIN as f64 } else { bin } + ROUNDER).to_bits() as u16
}

#[cfg(test)]
mod tests {
    use std::iter::repeat;

    use super::*;

    #[test]
    fn ranks_are_within_one_of_those_from_sorting() {
        let values: Vec<f64> =
            (0..5000).map(|i| Normal::standard().inverse_cdf((f64::from(i) + 0.5) / 5e3)).collect();
        for (place, rank) in ranks(&values, repeat(1.0)).into_iter().enumerate() {
            assert!(usize::from(rank).abs_diff(place * RANKS / 5000) <= 1);
        }
    }

    #[test]
    fn ties_share_a_rank_and_zero_stands_apart() {
        let values = [0.0, -1e-300, 0.0, f64::NAN, 1e300, -0.0];
        assert_eq!(ranks(&values, repeat(1.0)), [120, 24, 120, MISSING, 216, 120]);
    }

    #[test]
    fn a_scale_uses_only_earlier_moves() {
        let mut found = Vec::new();
        scales(&[f64::NAN, 2.0, 0.0, -4.0, 100.0], &mut found);
        assert_eq!(found, [2.0, 2.0, 2.0, 2.0, 3.0]);
    }
}
