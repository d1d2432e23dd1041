//! Matrix products of small integers, where nearly all of a wide scan's time goes.
//!
//! Both sides are lists of rows that are read where they lie, so a lag is a shifted slice and
//! nothing is packed. Integer sums are exact, so every kernel gives the same bits.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;

use std::array::from_fn;
use std::ops::Range;

use crate::simd::{Backend, Level};

/// No value is further than this from zero, so that 16 bits hold the sum of many products.
pub const LARGEST: i8 = 31;
/// The steps that are multiplied together: four rows of them stay in the first cache.
const STRETCH: usize = 4096;

/// Sets `sums[x * ys.len() + y]` to the product of `xs[x]` and `ys[y]`. The rows have one length,
/// a multiple of 64.
pub fn products(backend: Backend, xs: &[&[i8]], ys: &[&[i8]], sums: &mut [f32]) {
    let len = xs.first().map_or(0, |row| row.len());
    assert!(xs.iter().chain(ys).all(|row| row.len() == len) && len.is_multiple_of(64));
    let mut strip = vec![[[0; 4]; 6]; xs.len().div_ceil(6)];
    for start in (0..len).step_by(STRETCH) {
        let steps = start..len.min(start + STRETCH);
        let tiles: Vec<[&[i8]; 6]> =
            (0..xs.len()).step_by(6).map(|top| tile(xs, top, &steps)).collect();
        for left in (0..ys.len()).step_by(4) {
            let (y, next) = (tile(ys, left, &steps), tile(ys, left + 4, &steps));
            match backend.level() {
                Level::Portable => portable::strip(&tiles, y, next, &mut strip),
                // SAFETY: a back end exists only where its features were detected, and the rows
                // are equally long.
                #[cfg(target_arch = "x86_64")]
                Level::Avx2 => unsafe { avx2::strip(&tiles, y, next, &mut strip) },
                // SAFETY: as above.
                #[cfg(target_arch = "x86_64")]
                Level::Avx512 => unsafe { avx512::strip(&tiles, y, next, &mut strip) },
            }
            let found = &strip.as_flattened()[..xs.len()];
            for (row, found) in sums[left..].chunks_mut(ys.len()).zip(found) {
                let found = found.map(|sum| sum as f32);
                match &mut row[..4.min(ys.len() - left)] {
                    [a, b, c, d] if start == 0 => [*a, *b, *c, *d] = found,
                    row if start == 0 => {
                        row.iter_mut().zip(found).for_each(|(sum, more)| *sum = more)
                    }
                    row => row.iter_mut().zip(found).for_each(|(sum, more)| *sum += more),
                }
            }
        }
    }
}

/// Some `steps` of the rows from `first` on. A ragged tile repeats its last row.
fn tile<'a, const N: usize>(
    rows: &[&'a [i8]],
    first: usize,
    steps: &Range<usize>,
) -> [&'a [i8]; N] {
    from_fn(|place| &rows[(first + place).min(rows.len() - 1)][steps.clone()])
}

/// Calls the function of this name that suits the back end.
macro_rules! kernel {
    ($backend:expr, $name:ident($($row:expr),+)) => {
        match $backend.level() {
            Level::Portable => portable::$name($($row),+),
            // SAFETY: a back end exists only where its features were detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { avx2::$name($($row),+) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { avx512::$name($($row),+) },
        }
    };
}

/// Σxy.
pub fn product(backend: Backend, x: &[i8], y: &[i8]) -> f64 {
    let stretches = x.chunks(STRETCH).zip(y.chunks(STRETCH));
    stretches.map(|(x, y)| f64::from(kernel!(backend, product(x, y)))).sum()
}

/// Σ(ay)(by), from which the variance of a product comes.
pub fn weighted_product(backend: Backend, a: &[i8], b: &[i8], y: &[i8]) -> f64 {
    // So many fourth powers fit in 31 bits.
    const MOST: usize = 2048;
    let stretches = a.chunks(MOST).zip(b.chunks(MOST)).zip(y.chunks(MOST));
    stretches.map(|((a, b), y)| f64::from(kernel!(backend, weighted_product(a, b, y)))).sum()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn every_kernel_matches_a_plain_loop() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
        for (count, len) in [(1, 64), (7, 640), (13, 9024)] {
            let mut row = || (0..len).map(|_| rng.random_range(-LARGEST..=LARGEST)).collect();
            let mut rows: Vec<Vec<i8>> = (0..count).map(|_| row()).collect();
            rows.extend([vec![LARGEST; len], vec![-LARGEST; len]]);
            let rows: Vec<&[i8]> = rows.iter().map(Vec::as_slice).collect();
            for backend in Backend::available() {
                let mut sums = vec![f32::NAN; rows.len() * (rows.len() - 1)];
                products(backend, &rows, &rows[1..], &mut sums);
                let pairs = rows.iter().flat_map(|x| rows[1..].iter().map(move |y| (x, y)));
                for ((x, y), found) in pairs.zip(sums) {
                    let terms = x.iter().zip(*y).map(|(&x, &y)| f64::from(x) * f64::from(y));
                    assert_eq!(f64::from(found), terms.clone().sum::<f64>());
                    assert_eq!(f64::from(found), product(backend, x, y));
                    assert_eq!(
                        weighted_product(backend, x, y, rows[rows.len() - 1]),
                        961.0 * f64::from(found)
                    );
                    let squares = weighted_product(backend, x, x, y);
                    assert_eq!(squares, terms.map(|term| term * term).sum::<f64>());
                }
            }
        }
    }
}
