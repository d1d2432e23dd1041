//! The kernels for any processor.

use wide::{i16x8, i32x4};

use super::tile::Tile;

/// The products of each of `tiles` with the four rows `y`.
pub fn strip(tiles: &[Tile], y: [&[i8]; 4], _next: [&[i8]; 4], sums: &mut [[[i32; 4]; 6]]) {
    let mut wide = vec![[[i16x8::ZERO; 2]; 4]; y[0].len() / 16];
    for (place, row) in y.into_iter().enumerate() {
        wide.iter_mut().zip(row.as_chunks().0).for_each(|(slots, y)| slots[place] = widened(y));
    }
    for (tile, sums) in tiles.iter().zip(sums) {
        *sums = tile.rows.map(|x| row_times(x, &wide));
    }
}

fn row_times(x: &[i8], y: &[[[i16x8; 2]; 4]]) -> [i32; 4] {
    let mut sums = [i32x4::ZERO; 4];
    for (x, y) in x.as_chunks().0.iter().map(widened).zip(y) {
        sums.iter_mut().zip(y).for_each(|(sum, y)| *sum += dot(*y, x));
    }
    sums.map(i32x4::reduce_add)
}

/// Every other byte, and the rest.
#[inline(always)]
fn widened(bytes: &[i8; 16]) -> [i16x8; 2] {
    // SAFETY: any 16 bytes are eight integers of 16 bits.
    let pairs = unsafe { std::mem::transmute::<[i8; 16], i16x8>(*bytes) };
    [(pairs << 8) >> 8, pairs >> 8]
}

#[inline(always)]
fn dot(x: [i16x8; 2], y: [i16x8; 2]) -> i32x4 {
    x[0].dot(y[0]) + x[1].dot(y[1])
}

pub fn total(row: &[i8]) -> i32 {
    let lines = row.as_chunks().0.iter();
    lines.fold(i32x4::ZERO, |sum, x| sum + dot(widened(x), [i16x8::ONE; 2])).reduce_add()
}

pub fn product(x: &[i8], y: &[i8]) -> i32 {
    let each = x.as_chunks().0.iter().zip(y.as_chunks().0);
    each.fold(i32x4::ZERO, |sum, (x, y)| sum + dot(widened(x), widened(y))).reduce_add()
}

pub fn weighted_product(a: &[i8], b: &[i8], y: &[i8]) -> i32 {
    let mut sum = i32x4::ZERO;
    for ((a, b), y) in a.as_chunks().0.iter().zip(b.as_chunks().0).zip(y.as_chunks().0) {
        let (a, b, y) = (widened(a), widened(b), widened(y));
        sum += dot([a[0] * y[0], a[1] * y[1]], [b[0] * y[0], b[1] * y[1]]);
    }
    sum.reduce_add()
}
