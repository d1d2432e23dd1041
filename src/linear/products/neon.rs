//! The kernel for NEON, which every AArch64 processor has.

use std::arch::aarch64::*;

use super::tile::Tile;

/// The products of each of `tiles` with the four rows `y`.
///
/// # Safety
/// The rows must be equally long.
pub unsafe fn strip(tiles: &[Tile], y: [&[i8]; 4], sums: &mut [[[i32; 4]; 6]]) {
    // A lane of 16 bits holds 32 products, and takes two at each step.
    const RUN: usize = 16;
    let steps = y[0].len() / 16;
    for (Tile { rows: x, .. }, found) in tiles.iter().zip(sums) {
        // SAFETY: NEON is always there, and every row has 16 bytes for each step.
        unsafe {
            let mut sums = [[vdupq_n_s32(0); 4]; 6];
            for start in (0..steps).step_by(RUN) {
                let mut narrow = [[vdupq_n_s16(0); 4]; 6];
                for step in start..steps.min(start + RUN) {
                    let load = |row: &[i8]| vld1q_s8(row.as_ptr().add(16 * step));
                    let y = y.map(load);
                    for i in 0..6 {
                        let x = load(x[i]);
                        for j in 0..4 {
                            let low = vmlal_s8(narrow[i][j], vget_low_s8(x), vget_low_s8(y[j]));
                            narrow[i][j] = vmlal_high_s8(low, x, y[j]);
                        }
                    }
                }
                for (sum, narrow) in sums.as_flattened_mut().iter_mut().zip(narrow.as_flattened()) {
                    *sum = vpadalq_s16(*sum, *narrow);
                }
            }
            *found = sums.map(|row| row.map(|sum| vaddvq_s32(sum)));
        }
    }
}
