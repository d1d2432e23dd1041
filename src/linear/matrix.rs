//! Series stored so that a lag is a shifted slice, and kernels meet no ragged ends.

use super::arena::{Arena, Piece};

/// The zeros before each row, and so the longest lag.
pub const PAD: usize = 128;
/// Rows start on a cache line, and their length is a multiple of this.
pub const LINE: usize = 64;

/// The length of a row that holds `steps`, and at least one zero after them.
pub fn width(steps: usize) -> usize {
    (steps + 1).next_multiple_of(LINE)
}

/// Rows of one width, zero until written.
#[derive(Debug, Default)]
pub struct Matrix<T> {
    values: Piece<T>,
    start: usize,
    width: usize,
}

impl<T: Copy + Default> Matrix<T> {
    pub fn new(rows: usize, width: usize) -> Self {
        Self::of(vec![T::default(); Self::size(rows, width)].into(), width)
    }

    pub fn within(arena: &mut Arena<T>, rows: usize, width: usize) -> Self {
        Self::of(arena.take(Self::size(rows, width)), width)
    }

    /// The values that one takes up.
    pub fn size(rows: usize, width: usize) -> usize {
        rows * (PAD + width) + LINE
    }

    fn of(values: Piece<T>, width: usize) -> Self {
        Self { start: values.as_ptr().align_offset(LINE).min(LINE), values, width }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// A row as it stood `lag` steps before each step.
    #[inline]
    pub fn lagged(&self, row: usize, lag: usize) -> &[T] {
        &self.values[self.start + row * (PAD + self.width)..][PAD - lag..][..self.width]
    }

    /// A row as it will stand `lead` steps after each step. Another row must follow it, whose
    /// zeros allow a lead of up to [`PAD`].
    #[inline]
    pub fn ahead(&self, row: usize, lead: usize) -> &[T] {
        &self.values[self.start + row * (PAD + self.width)..][PAD + lead..][..self.width]
    }

    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.values[self.start + row * (PAD + self.width)..][PAD..][..self.width]
    }
}
