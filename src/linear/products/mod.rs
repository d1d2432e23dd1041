//! Matrix products of small integers, where nearly all of a wide scan's time goes.
//!
//! Both sides are lists of rows that are read where they lie, so a lag is a shifted slice. Only
//! large products on AVX-512 pack one side. Integer sums are exact, so every kernel gives the same bits.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod packed;
mod portable;
mod tile;

use std::array::from_fn;
use std::ops::Range;

use crate::simd::{Backend, Level};
use tile::Tile;

/// No value is further than this from zero, so that 16 bits hold the sum of many products.
pub const LARGEST: i8 = 31;
/// The steps that are multiplied together: four rows of them stay in the first cache.
const STRETCH: usize = 4096;

/// Calls the function of this name that suits the back end.
macro_rules! kernel {
    ($backend:expr, $name:ident($($row:expr),+)) => {
        match $backend.level() {
            Level::Portable => portable::$name($($row),+),
            #[cfg(target_arch = "aarch64")]
            Level::Neon => portable::$name($($row),+),
            // SAFETY: a back end exists only where its features were detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { avx2::$name($($row),+) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { avx512::$name($($row),+) },
        }
    };
}

/// Rows that are ready to be multiplied by others. All have one length, a multiple of 64.
pub struct Left<'a> {
    backend: Backend,
    rows: usize,
    len: usize,
    /// For each stretch of steps, the rows six at a time.
    stretches: Vec<Vec<Tile<'a>>>,
}

impl<'a> Left<'a> {
    pub fn new(backend: Backend, xs: &[&'a [i8]]) -> Self {
        let len = xs.first().map_or(0, |row| row.len());
        assert!(xs.iter().all(|row| row.len() == len) && len.is_multiple_of(64));
        let tiles = |steps: Range<usize>| {
            let rows = (0..xs.len()).step_by(6).map(|top| some(xs, top, &steps));
            rows.map(|rows| Tile { rows, totals: rows.map(|row| kernel!(backend, total(row))) })
                .collect()
        };
        Self { backend, rows: xs.len(), len, stretches: stretches(len).map(tiles).collect() }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Does the part of [`Left::times`] that pays for packing, and returns how many `ys` that was.
    #[cfg(target_arch = "x86_64")]
    fn times_packed(&self, ys: &[&[i8]], sums: &mut [f32]) -> usize {
        const FEWEST_ROWS: usize = 48;
        thread_local!(static PANEL: std::cell::RefCell<packed::Panel> = Default::default());
        if self.backend.level() != Level::Avx512 || self.rows < FEWEST_ROWS {
            return 0;
        }
        let count = ys.len() - ys.len() % packed::GROUP;
        for (steps, tiles) in stretches(self.len).zip(&self.stretches) {
            for (left, rows) in
                (0..).step_by(packed::MOST_ROWS).zip(ys[..count].chunks(packed::MOST_ROWS))
            {
                let rows: Vec<&[i8]> = rows.iter().map(|row| &row[steps.clone()]).collect();
                let found = |x: usize, found: &[i32]| {
                    let row = if x < self.rows {
                        &mut sums[x * ys.len() + left..][..found.len()]
                    } else {
                        &mut []
                    };
                    match steps.start {
                        0 => row.iter_mut().zip(found).for_each(|(sum, &x)| *sum = x as f32),
                        _ => row.iter_mut().zip(found).for_each(|(sum, &x)| *sum += x as f32),
                    }
                };
                // SAFETY: the features were detected, and `times` has checked the lengths.
                PANEL.with_borrow_mut(|panel| unsafe { panel.multiply(tiles, &rows, found) });
            }
        }
        count
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn times_packed(&self, _: &[&[i8]], _: &mut [f32]) -> usize {
        0
    }

    /// Sets `sums[x * ys.len() + y]` to the product of row `x` and `ys[y]`.
    pub fn times(&self, ys: &[&[i8]], sums: &mut [f32]) {
        assert!(self.rows == 0 || ys.iter().all(|row| row.len() == self.len));
        let mut strip = vec![[[0; 4]; 6]; self.rows.div_ceil(6)];
        let packed = self.times_packed(ys, sums);
        for (steps, tiles) in stretches(self.len).zip(&self.stretches) {
            for left in (packed..ys.len()).step_by(4) {
                let (y, next) = (some(ys, left, &steps), some(ys, left + 4, &steps));
                match self.backend.level() {
                    Level::Portable => portable::strip(tiles, y, next, &mut strip),
                    // SAFETY: the rows are equally long.
                    #[cfg(target_arch = "aarch64")]
                    Level::Neon => unsafe { neon::strip(tiles, y, &mut strip) },
                    // SAFETY: a back end exists only where its features were detected, and the
                    // rows are equally long.
                    #[cfg(target_arch = "x86_64")]
                    Level::Avx2 => unsafe { avx2::strip(tiles, y, next, &mut strip) },
                    // SAFETY: as above.
                    #[cfg(target_arch = "x86_64")]
                    Level::Avx512 => unsafe { avx512::strip(tiles, y, next, &mut strip) },
                }
                let found =
                    strip.as_flattened()[..self.rows].iter().map(|four| four.map(|sum| sum as f32));
                let rows = sums[left..].chunks_mut(ys.len()).zip(found);
                let count = 4.min(ys.len() - left);
                match (steps.start, count) {
                    (0, 4) => rows.for_each(|(row, found)| row[..4].copy_from_slice(&found)),
                    (0, _) => rows.for_each(|(row, found)| {
                        row[..count].iter_mut().zip(found).for_each(|(sum, x)| *sum = x)
                    }),
                    _ => rows.for_each(|(row, found)| {
                        row[..count].iter_mut().zip(found).for_each(|(sum, x)| *sum += x)
                    }),
                }
            }
        }
    }
}

/// As [`Left::times`], for rows `xs` that are multiplied only once.
pub fn products(backend: Backend, xs: &[&[i8]], ys: &[&[i8]], sums: &mut [f32]) {
    Left::new(backend, xs).times(ys, sums);
}

fn stretches(len: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(STRETCH).map(move |start| start..len.min(start + STRETCH))
}

/// Some `steps` of the rows from `first` on. A ragged tile repeats its last row.
fn some<'a, const N: usize>(
    rows: &[&'a [i8]],
    first: usize,
    steps: &Range<usize>,
) -> [&'a [i8]; N] {
    from_fn(|place| &rows[(first + place).min(rows.len() - 1)][steps.clone()])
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
        for (count, len) in [(1, 64), (7, 640), (13, 9024), (49, 4160), (100, 128)] {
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
