//! The AVX-512 kernel for large products.
//!
//! It first interleaves the rows `y`, four steps at a time, so that each lane of a vector belongs
//! to one of them. That costs a pass, but the sums then need no adding across lanes. The rows `x`
//! are raised by 128 to make them unsigned, and the sums start that many times the total of `y` low.

use std::arch::x86_64::*;
use std::cell::RefCell;
use std::ops::Range;

use super::avx512::vector;
use super::three_lags::{self, MIXES};

/// The rows `y` in a vector, and the most that are multiplied at once.
const GROUP: usize = 16;
const MOST_GROUPS: usize = 4;
/// The rows `x` that are multiplied at once.
const TILE: usize = 6;

/// 64 steps of one row, four steps of a group of rows, or a sum for each of a group.
type Vector = __m512i;

/// The places of the rows `x`: where three lags of one series start, and the rest.
pub struct Plan {
    threes: Vec<usize>,
    singles: Vec<usize>,
}

impl Plan {
    pub fn new(xs: &[&[i8]]) -> Self {
        let (mut threes, mut singles, mut place) = (Vec::new(), Vec::new(), 0);
        while place < xs.len() {
            let is_three = xs[place..].first_chunk().is_some_and(three_lags::are_lags);
            if is_three { &mut threes } else { &mut singles }.push(place);
            place += if is_three { 3 } else { 1 };
        }
        Self { threes, singles }
    }

    /// Puts the products over some `steps` in `sums`, or past the first step adds them.
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    pub fn multiply(&self, xs: &[&[i8]], ys: &[&[i8]], steps: Range<usize>, sums: &mut [f32]) {
        thread_local!(static ROOM: RefCell<Room> = RefCell::default());
        let mut room = ROOM.take();
        for (place, some) in ys.chunks(MOST_GROUPS * GROUP).enumerate() {
            let sums = &mut sums[place * MOST_GROUPS * GROUP..];
            let mut block =
                PackedBlock { xs, ys: some, steps: steps.clone(), sums, stride: ys.len() };
            match some.len().div_ceil(GROUP) {
                1 => block.multiply::<1>(self, &mut room),
                2 => block.multiply::<2>(self, &mut room),
                3 => block.multiply::<3>(self, &mut room),
                _ => block.multiply::<4>(self, &mut room),
            }
        }
        ROOM.set(room);
    }
}

/// Room for the interleaved rows `y`, for their mixes, and for a tile of raised rows `x`.
#[derive(Default)]
struct Room {
    panel: Vec<Vector>,
    mixes: Vec<Vector>,
    tile: Vec<Vector>,
}

/// The first `len` arrays in `room`, which hold whatever was last left there.
#[target_feature(enable = "avx512f")]
fn arrays<const N: usize>(room: &mut Vec<Vector>, len: usize) -> &mut [[Vector; N]] {
    room.resize(room.len().max(N * len), _mm512_setzero_si512());
    &mut room.as_chunks_mut().0[..len]
}

/// Some steps of every row `x` and of a few groups of rows `y`.
struct PackedBlock<'a> {
    xs: &'a [&'a [i8]],
    ys: &'a [&'a [i8]],
    steps: Range<usize>,
    /// Those of each row `x` start `stride` after the last one's.
    sums: &'a mut [f32],
    stride: usize,
}

impl<'a> PackedBlock<'a> {
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    fn multiply<const GROUPS: usize>(&mut self, plan: &Plan, room: &mut Room) {
        let lines = self.steps.len() / 64;
        let panel = arrays::<GROUPS>(&mut room.panel, GROUP * lines.next_multiple_of(4));
        let starts = self.interleave(panel);

        for (place, rows) in plan.singles.chunks(TILE).enumerate() {
            let tile = arrays::<TILE>(&mut room.tile, lines);
            for (row, &x) in rows.iter().enumerate() {
                for (slots, line) in tile.iter_mut().zip(self.lines(self.xs[x])) {
                    slots[row] = raised(vector(line));
                }
            }
            let next = self.tile_after(&plan.singles, place);
            let sums = products(tile, panel, starts, next);
            rows.iter().zip(sums).for_each(|(&x, sums)| self.record(x, sums));
        }
        if plan.threes.is_empty() {
            return;
        }

        let fours = lines.div_ceil(4);
        let mixes = arrays::<GROUPS>(&mut room.mixes, MIXES * GROUP * fours);
        let starts = mix_panel(panel, mixes);
        for (place, rows) in plan.threes.chunks(TILE).enumerate() {
            let tile = arrays::<TILE>(&mut room.tile, MIXES * fours);
            for (row, &x) in rows.iter().enumerate() {
                let (shortest, longest) = (self.lines(self.xs[x]), self.lines(self.xs[x + 2]));
                for four in 0..fours {
                    let mixed =
                        three_lags::mix_x(four_lines(shortest, four), four_lines(longest, four));
                    for mix in 0..MIXES {
                        tile[mix * fours + four][row] = raised(mixed[mix]);
                    }
                }
            }
            let next = self.tile_after(&plan.threes, place);
            let mut sums = [[[_mm512_setzero_si512(); GROUPS]; TILE]; MIXES];
            for mix in 0..MIXES {
                // The first four mixes each fetch a quarter of the next tile.
                let next = next.map(|row| row.wrapping_add(64 * fours * mix.min(3)));
                let (x, y) = (&tile[mix * fours..][..fours], &mixes[mix * GROUP * fours..]);
                sums[mix] = products(x, y, starts[mix], next);
            }
            for (row, &x) in rows.iter().enumerate() {
                let mut by_lag = [[_mm512_setzero_si512(); GROUPS]; 3];
                for group in 0..GROUPS {
                    [by_lag[0][group], by_lag[1][group], by_lag[2][group]] =
                        three_lags::unmix(std::array::from_fn(|mix| sums[mix][row][group]));
                }
                (x..).zip(by_lag).for_each(|(x, sums)| self.record(x, sums));
            }
        }
    }

    #[inline(always)]
    fn lines(&self, row: &'a [i8]) -> &'a [[i8; 64]] {
        row[self.steps.clone()].as_chunks().0
    }

    /// Where the steps of the next tile of `rows` start.
    #[inline(always)]
    fn tile_after(&self, rows: &[usize], place: usize) -> [*const i8; TILE] {
        let row = |row: usize| rows[(TILE * (place + 1) + row).min(rows.len() - 1)];
        std::array::from_fn(|i| self.xs[row(i)].as_ptr().wrapping_add(self.steps.start))
    }

    /// Fills `panel` with the rows `y` and then with zeros, and returns what the sums start from.
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
    fn interleave<const GROUPS: usize>(&self, panel: &mut [[Vector; GROUPS]]) -> [Vector; GROUPS] {
        let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
        let (squares, rest) = panel.split_at_mut(self.steps.len() / 4);
        let mut starts = [_mm512_setzero_si512(); GROUPS];
        rest.fill(starts);
        for (group, rows) in self.ys.chunks(GROUP).enumerate() {
            // A ragged group repeats its last row.
            let rows: [_; GROUP] = std::array::from_fn(|i| self.lines(rows[i.min(rows.len() - 1)]));
            let mut total = _mm512_setzero_si512();
            for (line, slots) in squares.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
                let mut square = [_mm512_setzero_si512(); GROUP];
                for i in 0..GROUP {
                    _mm_prefetch::<_MM_HINT_T0>(rows[i].as_ptr().wrapping_add(line + 4).cast());
                    square[i] = vector(&rows[i][line]);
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
                for i in 0..GROUP {
                    slots[i][group] = square[i];
                }
                for &[a, b, c, d] in square.as_chunks().0 {
                    let four = _mm512_add_epi8(_mm512_add_epi8(a, b), _mm512_add_epi8(c, d));
                    total = with_bias(total, four);
                }
            }
            starts[group] = _mm512_sub_epi32(starts[group], total);
        }
        starts
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn record<const GROUPS: usize>(&mut self, x: usize, sums: [Vector; GROUPS]) {
        let row = &mut self.sums[x * self.stride..][..self.ys.len()];
        for (slots, sums) in row.chunks_mut(GROUP).zip(sums) {
            let all = (u32::MAX >> (32 - slots.len())) as u16;
            let earlier = if self.steps.start == 0 { 0 } else { all };
            // SAFETY: the masks have a bit for each of `slots`, and no others.
            unsafe {
                let earlier = _mm512_maskz_loadu_ps(earlier, slots.as_ptr());
                let sums = _mm512_add_ps(earlier, _mm512_cvtepi32_ps(sums));
                _mm512_mask_storeu_ps(slots.as_mut_ptr(), all, sums);
            }
        }
    }
}

/// Writes each mix of the whole `panel` in turn, and returns what the sums of each start from.
#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
fn mix_panel<const GROUPS: usize>(
    panel: &[[Vector; GROUPS]],
    mixes: &mut [[Vector; GROUPS]],
) -> [[Vector; GROUPS]; MIXES] {
    let (len, zero) = (mixes.len() / MIXES, _mm512_setzero_si512());
    let mut totals = [[zero; GROUPS]; MIXES];
    for (four, lines) in panel.as_chunks::<{ 4 * GROUP }>().0.iter().enumerate() {
        for step in 0..GROUP {
            for group in 0..GROUPS {
                let line = |line: usize| lines[line * GROUP + step][group];
                let mixed = three_lags::mix_y([line(0), line(1), line(2), line(3)]);
                for mix in 0..MIXES {
                    mixes[mix * len + four * GROUP + step][group] = mixed[mix];
                    totals[mix][group] = with_bias(totals[mix][group], mixed[mix]);
                }
            }
        }
    }
    totals.as_flattened_mut().iter_mut().for_each(|total| *total = _mm512_sub_epi32(zero, *total));
    totals
}

/// The products of a tile of raised rows with a panel. As many lines of the `next` rows are fetched.
#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
fn products<const GROUPS: usize>(
    tile: &[[Vector; TILE]],
    panel: &[[Vector; GROUPS]],
    starts: [Vector; GROUPS],
    next: [*const i8; TILE],
) -> [[Vector; GROUPS]; TILE] {
    let mut sums = [starts; TILE];
    for (line, (x, y)) in tile.iter().zip(panel.as_chunks::<GROUP>().0).enumerate() {
        next.iter().for_each(|row| _mm_prefetch::<_MM_HINT_T1>(row.wrapping_add(64 * line)));
        // SAFETY: a vector is 16 integers of 32 bits.
        let x = unsafe { &*x.as_ptr().cast::<[[i32; GROUP]; TILE]>() };
        for (step, y) in y.iter().enumerate() {
            for i in 0..TILE {
                let four = _mm512_set1_epi32(x[i][step]);
                for j in 0..GROUPS {
                    sums[i][j] = _mm512_dpbusd_epi32(sums[i][j], four, y[j]);
                }
            }
        }
    }
    sums
}

/// The `four`-th four of `lines`, with zeros past their end.
#[inline]
#[target_feature(enable = "avx512f")]
fn four_lines(lines: &[[i8; 64]], four: usize) -> [Vector; 4] {
    let line = |line: usize| vector(lines.get(4 * four + line).unwrap_or(&[0; 64]));
    [line(0), line(1), line(2), line(3)]
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn raised(x: Vector) -> Vector {
    _mm512_xor_si512(x, _mm512_set1_epi8(i8::MIN))
}

/// `total`, and what raising `x` adds to its products with `y`.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
fn with_bias(total: Vector, y: Vector) -> Vector {
    _mm512_dpbusd_epi32(total, raised(_mm512_setzero_si512()), y)
}
