//! Matrix products of small integers, where nearly all of a wide scan's time goes.
//!
//! Both sides are lists of rows that are read where they lie, so a lag is a shifted slice and
//! nothing is packed. Integer sums are exact, so every kernel gives the same bits.

mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::array::from_fn;

use crate::simd::{Backend, Level};

/// No value is further than this from zero, so that 16 bits hold the sum of many products.
pub const LARGEST: i8 = 31;
/// The steps that are multiplied together: four rows of them stay in the first cache.
const STRETCH: usize = 4096;

/// Sets `sums[x * ys.len() + y]` to the product of `xs[x]` and `ys[y]`. The rows have one length,
/// a multiple of 64.
pub fn products(backend: Backend, xs: &[&[i8]], ys: &[&[i8]], sums: &mut [f32]) {
    sums.fill(0.0);
    let len = xs.first().map_or(0, |row| row.len());
    for start in (0..len).step_by(STRETCH) {
        let steps = start..len.min(start + STRETCH);
        for left in (0..ys.len()).step_by(4) {
            // A ragged tile repeats its last row.
            let y = from_fn(|j| &ys[(left + j).min(ys.len() - 1)][steps.clone()]);
            let totals = y.map(|row| total(backend, row));
            for top in (0..xs.len()).step_by(6) {
                let x = from_fn(|i| &xs[(top + i).min(xs.len() - 1)][steps.clone()]);
                for (i, found) in (top..xs.len()).zip(tile(backend, x, y, totals)) {
                    let row = &mut sums[i * ys.len() + left..(i + 1) * ys.len()];
                    match row.first_chunk_mut::<4>() {
                        Some(four) => *four = from_fn(|j| four[j] + found[j] as f32),
                        None => row.iter_mut().zip(found).for_each(|(sum, x)| *sum += x as f32),
                    }
                }
            }
        }
    }
}

fn tile(backend: Backend, x: [&[i8]; 6], y: [&[i8]; 4], totals: [i32; 4]) -> [[i32; 4]; 6] {
    match backend.level() {
        Level::Portable => {
            let _ = totals;
            portable::tile(x, y)
        }
        // SAFETY: a back end exists only where its features were detected.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe { x86::tile_avx2(x, y, totals) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe { x86::tile_avx512(x, y, totals) },
    }
}

fn total(backend: Backend, row: &[i8]) -> i32 {
    backend.run(
        #[inline(always)]
        || {
            let mut lanes = [0i16; 64];
            for chunk in row.as_chunks::<64>().0 {
                for lane in 0..64 {
                    lanes[lane] += i16::from(chunk[lane]);
                }
            }
            lanes.iter().fold(0, |sum, &lane| sum + i32::from(lane))
        },
    )
}

/// The product of two rows.
pub fn product(backend: Backend, x: &[i8], y: &[i8]) -> f64 {
    whole_sums(backend, [x, y], |[x, y]| [[x, y]])[0]
}

/// For each pair of factors that `f` makes of the rows' values, the sum of their products. A
/// factor is at most the square of [`LARGEST`].
#[inline(always)]
pub fn whole_sums<const N: usize, const M: usize>(
    backend: Backend,
    rows: [&[i8]; N],
    f: impl Fn([i16; N]) -> [[i16; 2]; M],
) -> [f64; M] {
    // So many fourth powers fit in 31 bits.
    const MOST: usize = 2048;
    backend.run(
        #[inline(always)]
        move || {
            let (len, mut totals) = (rows[0].len(), [0.0; M]);
            for start in (0..len).step_by(MOST) {
                let (count, mut rows) = (MOST.min(len - start), rows);
                rows.iter_mut().for_each(|row| *row = &row[start..][..count]);
                let mut sums = [0i32; M];
                for step in 0..count {
                    let mut values = [0; N];
                    for row in 0..N {
                        values[row] = rows[row][step].into();
                    }
                    let factors = f(values);
                    for sum in 0..M {
                        let [a, b] = factors[sum];
                        sums[sum] = sums[sum].wrapping_add(i32::from(a) * i32::from(b));
                    }
                }
                (0..M).for_each(|sum| totals[sum] += f64::from(sums[sum]));
            }
            totals
        },
    )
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
                    let squares = whole_sums(backend, [x, y], |[x, y]| [[x * y, x * y]]);
                    assert_eq!(squares[0], terms.map(|term| term * term).sum::<f64>());
                }
            }
        }
    }
}
