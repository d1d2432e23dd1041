//! The AVX-512 kernel for large products.
//!
//! It first interleaves the rows `y`, four steps at a time, so that each lane of a vector belongs
//! to one of them. That costs a pass, but the sums then need no adding across lanes.

use std::arch::x86_64::*;

use super::avx2::BIAS;
use super::tile::Tile;

/// The rows in a vector, and the most that are multiplied at once.
pub const GROUP: usize = 16;
pub const MOST_ROWS: usize = 4 * GROUP;

/// Room for the interleaved rows.
#[derive(Default)]
pub struct Panel(Vec<__m512i>);

impl Panel {
    /// Calls `found(x, sums)` with the products of each row of `tiles` and all of `y`.
    ///
    /// # Safety
    /// The rows must be equally long, and `y` must be one to four whole groups.
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    pub unsafe fn multiply(
        &mut self,
        tiles: &[Tile],
        y: &[&[i8]],
        found: impl FnMut(usize, &[i32]),
    ) {
        self.pack(y);
        // SAFETY: the rows are equally long.
        unsafe {
            match y.len() / GROUP {
                1 => self.each::<1>(tiles, found),
                2 => self.each::<2>(tiles, found),
                3 => self.each::<3>(tiles, found),
                _ => self.each::<4>(tiles, found),
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    fn pack(&mut self, y: &[&[i8]]) {
        let (groups, lines) = (y.len() / GROUP, y[0].len() / 64);
        self.0.resize(self.0.len().max(y.len() * lines), _mm512_setzero_si512());
        let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
        for (group, rows) in y.as_chunks::<GROUP>().0.iter().enumerate() {
            for line in 0..lines {
                let mut square = [_mm512_setzero_si512(); GROUP];
                for (vector, row) in square.iter_mut().zip(rows) {
                    let bytes = &row[64 * line..][..64];
                    _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(256));
                    // SAFETY: those are 64 bytes.
                    let bytes = unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) };
                    *vector = _mm512_add_epi8(bytes, _mm512_set1_epi8(BIAS));
                }
                // Four perfect shuffles transpose a square of 16.
                for _ in 0..4 {
                    let before = square;
                    for i in 0..8 {
                        square[2 * i] = _mm512_permutex2var_epi32(before[i], low, before[i + 8]);
                        square[2 * i + 1] =
                            _mm512_permutex2var_epi32(before[i], high, before[i + 8]);
                    }
                }
                let slots =
                    &mut self.0[line * GROUP * groups + group..][..(GROUP - 1) * groups + 1];
                for (step, vector) in square.into_iter().enumerate() {
                    slots[step * groups] = vector;
                }
            }
        }
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    unsafe fn each<const GROUPS: usize>(
        &self,
        tiles: &[Tile],
        mut found: impl FnMut(usize, &[i32]),
    ) {
        for (place, Tile { rows, totals }) in tiles.iter().enumerate() {
            let next = &tiles[(place + 1).min(tiles.len() - 1)].rows;
            // SAFETY: the rows are as long as those that were packed.
            let sums =
                unsafe { tile(rows, &self.0.as_chunks::<GROUPS>().0[..rows[0].len() / 4], next) };
            for (row, (sums, total)) in sums.into_iter().zip(totals).enumerate() {
                let mut values = [[0; GROUP]; GROUPS];
                for (values, sum) in values.iter_mut().zip(sums) {
                    let sum = _mm512_sub_epi32(sum, _mm512_set1_epi32(total * i32::from(BIAS)));
                    // SAFETY: both types are 16 integers of 32 bits.
                    *values = unsafe { std::mem::transmute::<__m512i, [i32; GROUP]>(sum) };
                }
                found(6 * place + row, values.as_flattened());
            }
        }
    }
}

/// The rows `x` must have four bytes for each of `y`. The `next` rows are fetched meanwhile.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
unsafe fn tile<const GROUPS: usize>(
    x: &[&[i8]; 6],
    y: &[[__m512i; GROUPS]],
    next: &[&[i8]; 6],
) -> [[__m512i; GROUPS]; 6] {
    let mut sums = [[_mm512_setzero_si512(); GROUPS]; 6];
    for (line, y) in y.as_chunks::<16>().0.iter().enumerate() {
        next.iter()
            .for_each(|row| _mm_prefetch::<_MM_HINT_T1>(row.as_ptr().wrapping_add(64 * line)));
        for (step, y) in (16 * line..).zip(y) {
            for i in 0..6 {
                // SAFETY: the row has four bytes for this step.
                let four = _mm512_set1_epi32(unsafe {
                    x[i].as_ptr().add(4 * step).cast::<i32>().read_unaligned()
                });
                for j in 0..GROUPS {
                    sums[i][j] = _mm512_dpbusd_epi32(sums[i][j], y[j], four);
                }
            }
        }
    }
    sums
}
