//! Squared Euclidean distances, with the same bits on every instruction set.

const LANES: usize = 16;

/// Call it inside [`Backend::run`](crate::simd::Backend::run) for wide instructions.
#[inline(always)]
pub(super) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut total = 0.0;
    if !a_blocks.is_empty() {
        let mut sums = [0.0; LANES];
        for (a, b) in a_blocks.iter().zip(b_blocks) {
            for lane in 0..LANES {
                sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
            }
        }
        total = add_lanes(&sums);
    }
    a_rest.iter().zip(b_rest).fold(total, |total, (a, b)| total + (a - b) * (a - b))
}

/// Kept apart, or the compiler shapes the loop above around this sum's order.
#[inline(never)]
fn add_lanes(sums: &[f64; LANES]) -> f64 {
    let quarter = |lane: usize| (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]);
    (quarter(0) + quarter(2)) + (quarter(1) + quarter(3))
}
