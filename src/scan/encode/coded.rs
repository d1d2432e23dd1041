//! Series as rows of bytes, ready to be multiplied.

use super::statistic::{Feature, Response};
use crate::linear::arena::{Arena, Piece};
use crate::linear::columns::{clip, map_into};
use crate::linear::matrix::{Matrix, width};
use crate::linear::products::{LARGEST, product};
use crate::simd::Backend;

pub const MOST_FACTORS: usize = 10;
/// Moves persist if they have this autocorrelation, as smoothed prices do.
const PERSISTENT: f32 = 0.3;
const WIDE: usize = 64;
/// A feature is cut off at so many deviations.
pub const FEATURE_RANGE: f32 = 4.0;

/// Every series of a panel. One that is skipped has no rows.
pub struct Encoded {
    pub series: Vec<Coded>,
    /// One for each calendar.
    pub groups: Vec<CalendarGroup>,
    pub rounder: Rounder,
}

/// What the series of one calendar have in common.
#[derive(Default)]
pub struct CalendarGroup {
    /// As in [`Panel::members`](crate::scan::align::panel::Panel::members).
    pub members: Vec<usize>,
    /// Each factor's moves.
    pub factors: Matrix<i8>,
    pub factor_count: usize,
    /// Whether what the members share has been taken out of their news.
    pub has_own_news: bool,
}

impl CalendarGroup {
    /// Whether it has so many series that none leaves much of a trace in the factors.
    pub fn is_wide(&self) -> bool {
        self.members.len() > WIDE && self.factor_count > 0
    }
}

#[derive(Default)]
pub struct Coded {
    /// The features, then a sheet of outcomes, then one for each given series that leaves it out.
    rows: Matrix<i8>,
    /// Each row's sum of squares.
    squares: Vec<f32>,
    /// The mean move, and for each step the reciprocal of the deviation expected.
    pub mean: f32,
    pub precisions: Piece<f32>,
    /// The correlation of its move with each factor.
    pub loadings: [f32; MOST_FACTORS],
    /// Its entry in each factor's unit vector of weights.
    pub weights: [f32; MOST_FACTORS],
    /// The autocorrelation of its moves, in errors: negative if they bounce between bid and ask.
    pub memory: f32,
    /// Whether its news is nothing but bounce.
    pub has_no_news: bool,
    /// The correlation of its news, once cut off at [`FEATURE_RANGE`], with what it was before.
    pub fidelity: f32,
    /// The deviation of what its own past leaves, in the unit of its moves.
    pub noise: f32,
}

impl Coded {
    pub fn new(steps: usize, given: usize) -> Self {
        let mut coded = Self::whole_only(&mut Arena::default(), steps);
        coded.complete(&mut Arena::default(), given);
        coded
    }

    /// One with only its `Whole` row. The other rows would leave the cache before they were written.
    pub fn whole_only(arena: &mut Arena<i8>, steps: usize) -> Self {
        Self {
            rows: Matrix::within(arena, 1, width(steps)),
            squares: vec![0.0],
            fidelity: 1.0,
            ..Self::default()
        }
    }

    /// Makes room for the other rows.
    pub fn complete(&mut self, arena: &mut Arena<i8>, given: usize) {
        let mut rows = Matrix::within(arena, Self::row_count(given), self.rows.width());
        rows.row_mut(Feature::Whole.index()).copy_from_slice(self.row(Feature::Whole));
        self.rows = rows;
        self.squares.resize(Self::row_count(given), 0.0);
    }

    /// The memory that one takes for each step.
    pub fn bytes(given: usize) -> usize {
        Self::row_count(given) + size_of::<f32>()
    }

    pub fn row_count(given: usize) -> usize {
        Feature::COUNT + Response::COUNT * (1 + given)
    }

    /// Sets a row to `values`.
    pub fn copy(&mut self, backend: Backend, row: impl ByteRow, values: &[i8]) {
        self.rows.row_mut(row.index()).copy_from_slice(values);
        self.squares[row.index()] = squares(backend, values);
    }

    /// Whether each of its moves is much like the last.
    pub fn persists(&self) -> bool {
        self.memory > PERSISTENT * self.squares(Feature::Moved).sqrt()
    }

    pub fn rows(&self) -> &Matrix<i8> {
        &self.rows
    }

    pub fn row(&self, row: impl ByteRow) -> &[i8] {
        self.rows.lagged(row.index(), 0)
    }

    pub fn lagged(&self, feature: Feature, lag: usize) -> &[i8] {
        self.rows.lagged(feature.index(), lag)
    }

    pub fn squares(&self, row: impl ByteRow) -> f32 {
        self.squares[row.index()]
    }

    /// The mean square of a row, over the steps that count for it.
    pub fn variance<R: ByteRow>(&self, row: R) -> f32 {
        self.squares(row) / self.squares[R::MASK].max(1.0)
    }
}

/// A feature, or an outcome on one of the sheets.
pub trait ByteRow: Copy {
    /// The row that marks the steps which count.
    const MASK: usize;

    fn index(self) -> usize;
}

impl ByteRow for Feature {
    const MASK: usize = Self::Moved as usize;

    fn index(self) -> usize {
        self as usize
    }
}

impl ByteRow for (Response, usize) {
    const MASK: usize = Feature::COUNT + Response::Usable as usize;

    fn index(self) -> usize {
        let (outcome, sheet) = self;
        let is_on_every_sheet = matches!(outcome, Response::Usable | Response::Bare);
        Feature::COUNT
            + outcome as usize
            + if is_on_every_sheet { 0 } else { sheet * Response::COUNT }
    }
}

/// Rounds series to bytes.
///
/// Each value goes up or down with the chance that keeps its mean. Plain rounding would erase a
/// small correction for the target's own past from series that take few values.
pub struct Rounder {
    backend: Backend,
    offsets: Piece<f32>,
}

impl Rounder {
    pub fn new(backend: Backend, steps: usize) -> Self {
        let offset = |step: usize| (scatter(step as u64) >> 52) as f32 / 4100.0 - 0.4995;
        // An arena puts them on whole cache lines.
        let mut offsets = Arena::default().take(width(steps));
        offsets.iter_mut().enumerate().for_each(|(step, slot)| *slot = offset(step));
        Self { backend, offsets }
    }

    /// Writes `f` of the inputs, cut off at `range`, to `out`.
    #[inline(always)]
    pub fn round<const N: usize>(
        &self,
        out: &mut [i8],
        inputs: [&[f32]; N],
        range: f32,
        f: impl Fn([f32; N]) -> f32,
    ) {
        // Adding this leaves the nearest whole number in the low bits. Unlike `as`, it vectorises.
        const ROUNDER: f32 = (3 << 22) as f32;
        let gain = if range > 0.0 { f32::from(LARGEST) / range } else { 0.0 };
        let mut all = [&self.offsets[..]; 3];
        all[1..=N].copy_from_slice(&inputs);
        map_into(self.backend, out, all, |all| {
            let value = f(std::array::from_fn(|input| all[input + 1]));
            (clip(value * gain, LARGEST.into()) + all[0] + ROUNDER).to_bits() as i8
        });
    }

    /// The same, into a row of `coded`.
    #[inline(always)]
    pub fn write<const N: usize>(
        &self,
        coded: &mut Coded,
        row: impl ByteRow,
        inputs: [&[f32]; N],
        range: f32,
        f: impl Fn([f32; N]) -> f32,
    ) {
        self.round(coded.rows.row_mut(row.index()), inputs, range, f);
        coded.squares[row.index()] = squares(self.backend, coded.row(row));
    }

    /// Writes a row of ones and zeros.
    pub fn write_mask(&self, coded: &mut Coded, row: impl ByteRow, mask: &[f32]) {
        map_into(self.backend, coded.rows.row_mut(row.index()), [mask], |[x]| i8::from(x > 0.0));
        coded.squares[row.index()] = squares(self.backend, coded.row(row));
    }
}

fn squares(backend: Backend, row: &[i8]) -> f32 {
    product(backend, row, row) as f32
}

/// Bits that look random, and are the same for the same `seed`: the output step of SplitMix64.
pub fn scatter(seed: u64) -> u64 {
    let bits = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_keeps_means_zeros_and_bounds() {
        let (rounder, mut out) = (Rounder::new(Backend::default(), 64_000), vec![0; 64_000]);
        for (value, mean, tolerance) in [(0.3, 0.3, 0.01), (0.0, 0.0, 0.0), (-90.0, -31.0, 0.0)] {
            rounder.round(&mut out, [&vec![value; 64_000]], 31.0, |[x]| x);
            let found = out.iter().map(|&x| f64::from(x)).sum::<f64>() / 64_000.0;
            assert!((found - mean).abs() <= tolerance);
        }
    }
}
