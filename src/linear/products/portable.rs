//! The kernels for any processor.

use super::tile::Tile;

/// The products of each of `tiles` with the four rows `y`.
pub fn strip(tiles: &[Tile], y: [&[i8]; 4], _next: [&[i8]; 4], sums: &mut [[[i32; 4]; 6]]) {
    tiles.iter().zip(sums).for_each(|(x, sums)| *sums = tile(x.rows, y));
}

fn tile(x: [&[i8]; 6], y: [&[i8]; 4]) -> [[i32; 4]; 6] {
    // A lane of 16 bits holds 32 products.
    const RUN: usize = 32 * 16;
    x.map(|x| {
        let mut sums = [0; 4];
        for (start, run) in (0..).step_by(RUN).zip(x.chunks(RUN)) {
            let y = y.map(|y| y[start..][..run.len()].as_chunks::<16>().0);
            let mut lanes = [[0i16; 16]; 4];
            for (step, x) in run.as_chunks::<16>().0.iter().enumerate() {
                for (lanes, y) in lanes.iter_mut().zip(y) {
                    for lane in 0..16 {
                        lanes[lane] += i16::from(x[lane]) * i16::from(y[step][lane]);
                    }
                }
            }
            for (sum, lanes) in sums.iter_mut().zip(lanes) {
                *sum += lanes.into_iter().map(i32::from).sum::<i32>();
            }
        }
        sums
    })
}

pub fn total(row: &[i8]) -> i32 {
    row.iter().map(|&x| i32::from(x)).sum()
}

pub fn product(x: &[i8], y: &[i8]) -> i32 {
    x.iter().zip(y).map(|(&x, &y)| i32::from(x) * i32::from(y)).sum()
}

pub fn weighted_product(a: &[i8], b: &[i8], y: &[i8]) -> i32 {
    let times = |x: i8, y: i8| i32::from(i16::from(x) * i16::from(y));
    a.iter().zip(b).zip(y).map(|((&a, &b), &y)| times(a, y) * times(b, y)).sum()
}
