//! The inner loops that the fits share, in single or double precision.

use std::ops::{AddAssign, Mul, MulAssign, SubAssign};

pub trait Real: Copy + Default + AddAssign + SubAssign + MulAssign + Mul<Output = Self> {}

impl Real for f32 {}
impl Real for f64 {}

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    crate::stats::dot::<16>(a, b)
}

#[inline(always)]
pub fn subtract_multiple<T: Real>(values: &mut [T], times: T, other: &[T]) {
    values.iter_mut().zip(other).for_each(|(value, &other)| *value -= times * other);
}

/// The products of each of `a` with each of `b`, lane by lane, over as many steps as `mask` has.
/// With `MASKED` it weights them. With `LOWER`, the sums above the diagonal are left at zero.
#[inline(always)]
pub fn tile<
    T: Real,
    const LANES: usize,
    const ROWS: usize,
    const MASKED: bool,
    const LOWER: bool,
>(
    mut a: [&[[T; LANES]]; ROWS],
    mut b: [&[[T; LANES]]; 4],
    mask: &[[T; LANES]],
) -> [[[T; LANES]; 4]; ROWS] {
    for i in 0..ROWS {
        a[i] = &a[i][..mask.len()];
    }
    b = [&b[0][..mask.len()], &b[1][..mask.len()], &b[2][..mask.len()], &b[3][..mask.len()]];
    let mut sums = [[[T::default(); LANES]; 4]; ROWS];
    for step in 0..mask.len() {
        for i in 0..ROWS {
            let row = if MASKED { multiply(a[i][step], mask[step]) } else { a[i][step] };
            for j in 0..4 {
                if !LOWER || j <= i {
                    sums[i][j] = add(sums[i][j], multiply(row, b[j][step]));
                }
            }
        }
    }
    // Otherwise the sums live where they are returned, and are stored at every step.
    std::hint::black_box(sums)
}

#[inline(always)]
fn multiply<T: Real, const LANES: usize>(mut a: [T; LANES], b: [T; LANES]) -> [T; LANES] {
    for lane in 0..LANES {
        a[lane] *= b[lane];
    }
    a
}

#[inline(always)]
fn add<T: Real, const LANES: usize>(mut a: [T; LANES], b: [T; LANES]) -> [T; LANES] {
    for lane in 0..LANES {
        a[lane] += b[lane];
    }
    a
}
