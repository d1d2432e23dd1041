//! Matrix products of small integers, where nearly all of a wide scan's time goes.
//!
//! Both sides are lists of rows that are read where they lie, so a lag is a shifted slice. Only
//! large products on AVX-512 are packed, and they share work between the lags of a series. Integer sums
//! are exact, so every kernel gives the same bits.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod packed;
mod portable;
#[cfg(target_arch = "x86_64")]
mod three_lags;
mod tile;

use std::array::from_fn;
use std::cell::OnceCell;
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
    rows: Vec<&'a [i8]>,
    len: usize,
    /// For each stretch of steps, the rows six at a time. Packed products do without.
    stretches: OnceCell<Vec<Vec<Tile<'a>>>>,
    #[cfg(target_arch = "x86_64")]
    plan: OnceCell<packed::Plan>,
}

impl<'a> Left<'a> {
    /// Rows are multiplied fastest if the lags of a series follow each other, shortest first.
    pub fn new(backend: Backend, xs: &[&'a [i8]]) -> Self {
        let len = xs.first().map_or(0, |row| row.len());
        assert!(xs.iter().all(|row| row.len() == len) && len.is_multiple_of(64));
        Self {
            backend,
            rows: xs.to_vec(),
            len,
            stretches: OnceCell::new(),
            #[cfg(target_arch = "x86_64")]
            plan: OnceCell::new(),
        }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// Sets `sums[x * ys.len() + y]` to the product of row `x` and `ys[y]`.
    pub fn times(&self, ys: &[&[i8]], sums: &mut [f32]) {
        assert!(self.rows.is_empty() || ys.iter().all(|row| row.len() == self.len));
        // With fewer rows on either side, packing does not pay.
        #[cfg(target_arch = "x86_64")]
        if self.backend.level() == Level::Avx512 && self.rows() >= 36 && ys.len() > 12 {
            let plan = self.plan.get_or_init(|| packed::Plan::new(&self.rows));
            for steps in stretches(self.len) {
                // SAFETY: a back end exists only where its features were detected.
                unsafe { plan.multiply(&self.rows, ys, steps, sums) };
            }
            return;
        }
        let mut strip = vec![[[0; 4]; 6]; self.rows().div_ceil(6)];
        let tiles = |steps: Range<usize>| {
            let tops = (0..self.rows()).step_by(6);
            tops.map(|top| tile(self.backend, some(&self.rows, top, &steps))).collect()
        };
        let tiles = self.stretches.get_or_init(|| stretches(self.len).map(tiles).collect());
        for (steps, tiles) in stretches(self.len).zip(tiles) {
            in_strips(self.backend, (tiles, self.rows()), ys, steps, &mut strip, sums);
        }
    }
}

fn tile(backend: Backend, rows: [&[i8]; 6]) -> Tile<'_> {
    Tile { rows, totals: rows.map(|row| kernel!(backend, total(row))) }
}

/// Multiplies so many `rows` in `tiles` by some `steps` of `ys`, four at a time. The products pass
/// through `strip` to `sums`, to which they are added past the first step.
fn in_strips(
    backend: Backend,
    (tiles, rows): (&[Tile], usize),
    ys: &[&[i8]],
    steps: Range<usize>,
    strip: &mut [[[i32; 4]; 6]],
    sums: &mut [f32],
) {
    for left in (0..ys.len()).step_by(4) {
        let (y, next) = (some(ys, left, &steps), some(ys, left + 4, &steps));
        match backend.level() {
            Level::Portable => portable::strip(tiles, y, next, strip),
            // SAFETY: the rows are equally long.
            #[cfg(target_arch = "aarch64")]
            Level::Neon => unsafe { neon::strip(tiles, y, strip) },
            // SAFETY: a back end exists only where its features were detected, and the
            // rows are equally long.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { avx2::strip(tiles, y, next, strip) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { avx512::strip(tiles, y, next, strip) },
        }
        let found = strip.as_flattened()[..rows].iter().map(|four| four.map(|sum| sum as f32));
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

/// As [`Left::times`], for rows `xs` that are multiplied only once.
pub fn products(backend: Backend, xs: &[&[i8]], ys: &[&[i8]], sums: &mut [f32]) {
    if !(1..=6).contains(&xs.len()) {
        return Left::new(backend, xs).times(ys, sums);
    }
    // One tile needs nothing allocated.
    let len = xs[0].len();
    assert!(xs.iter().chain(ys).all(|row| row.len() == len) && len.is_multiple_of(64));
    for steps in stretches(len) {
        let tiles = [tile(backend, some(xs, 0, &steps))];
        in_strips(backend, (&tiles, xs.len()), ys, steps, &mut [[[0; 4]; 6]], sums);
    }
}

/// The steps whose products are exact, and are then added in single precision.
pub fn stretches(len: usize) -> impl Iterator<Item = Range<usize>> {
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
    // So many products fit in 31 bits.
    const MOST: usize = 1 << 20;
    in_parts(x.len().min(y.len()), MOST, |part| {
        kernel!(backend, product(&x[part.clone()], &y[part]))
    })
}

/// Σ(ay)(by), from which the variance of a product comes.
pub fn weighted_product(backend: Backend, a: &[i8], b: &[i8], y: &[i8]) -> f64 {
    // So many fourth powers fit in 31 bits.
    const MOST: usize = 2048;
    in_parts(a.len().min(b.len()).min(y.len()), MOST, |part| {
        kernel!(backend, weighted_product(&a[part.clone()], &b[part.clone()], &y[part]))
    })
}

#[inline(always)]
fn in_parts(len: usize, most: usize, sum: impl Fn(Range<usize>) -> i32) -> f64 {
    let (mut total, mut start) = (0, 0);
    while start < len {
        total += i64::from(sum(start..len.min(start + most)));
        start += most;
    }
    total as f64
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

    #[test]
    fn lags_of_one_series_give_the_sums_that_each_gives_alone() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
        for (lags, count, len) in [(3, 13, 64), (4, 40, 448), (7, 81, 256), (3, 17, 4224)] {
            // Rows of extremes take the mixes to the ends of their range.
            let mut row = |place: usize| -> Vec<i8> {
                let values = (0..len + lags).map(|_| rng.random_range(-LARGEST..=LARGEST));
                values
                    .map(|x| if place.is_multiple_of(2) { x } else { x.signum() * LARGEST })
                    .collect()
            };
            let series: Vec<Vec<i8>> = (0..count).map(&mut row).collect();
            let ys: Vec<&[i8]> = series.iter().map(|row| &row[lags..]).collect();
            let lagged = |series| (1..=lags).map(move |lag| (series, lags - lag));
            let xs = series.iter().flat_map(lagged).map(|(row, start)| &row[start..][..len]);
            let xs: Vec<&[i8]> = xs.collect();
            let mut sums = vec![f32::NAN; xs.len() * count];
            products(Backend::default(), &xs, &ys, &mut sums);
            let alone = xs.iter().flat_map(|x| ys.iter().map(|y| portable::product(x, y) as f32));
            assert!(alone.eq(sums));
        }
    }
}
