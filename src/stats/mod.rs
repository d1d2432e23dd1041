//! Tail probabilities and false discovery rates.

pub(crate) mod fast;
mod fdr;

pub use fdr::benjamini_hochberg;
pub(crate) use fdr::benjamini_hochberg_within;

/// Sums in a fixed number of lanes, so that it vectorises and every back end rounds alike.
#[inline(always)]
pub(crate) fn dot<const LANES: usize>(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}
