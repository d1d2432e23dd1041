//! Many rows cut from a few large blocks.
//!
//! The system can back a large block with huge pages, and then hands it over several times as fast
//! as the same memory in small allocations.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

/// A block's first piece starts on a cache line, and so do those after whole lines.
const CACHE_LINE: usize = 64;

/// Some values of a block, which is freed with the last of its pieces.
pub struct Piece<T> {
    values: NonNull<[T]>,
    _block: Option<Arc<Vec<T>>>,
}

// SAFETY: no two pieces overlap, and the block is never read as a vector, so a piece owns its values.
unsafe impl<T: Send + Sync> Send for Piece<T> {}
// SAFETY: as above.
unsafe impl<T: Send + Sync> Sync for Piece<T> {}

impl<T> Default for Piece<T> {
    fn default() -> Self {
        Self { values: NonNull::slice_from_raw_parts(NonNull::dangling(), 0), _block: None }
    }
}

impl<T> From<Vec<T>> for Piece<T> {
    fn from(mut block: Vec<T>) -> Self {
        let values = NonNull::slice_from_raw_parts(start(&mut block), block.len());
        Self { values, _block: Some(Arc::new(block)) }
    }
}

impl<T> Deref for Piece<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the values were written when the piece was made, and it keeps their block.
        unsafe { self.values.as_ref() }
    }
}

impl<T> DerefMut for Piece<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and no other piece has them.
        unsafe { self.values.as_mut() }
    }
}

impl<T: fmt::Debug> fmt::Debug for Piece<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}

/// One thread's supply of pieces. By default each is a block of its own.
pub struct Arena<T> {
    /// An empty vector, of whose room the `left` values from `next` on are not yet taken.
    block: Option<Arc<Vec<T>>>,
    next: NonNull<T>,
    left: usize,
    expected: usize,
}

impl<T: Copy + Default> Default for Arena<T> {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<T: Copy + Default> Arena<T> {
    /// For about so many values in all.
    pub fn new(expected: usize) -> Self {
        Self { block: None, next: NonNull::dangling(), left: 0, expected }
    }

    /// `len` zeros.
    pub fn take(&mut self, len: usize) -> Piece<T> {
        let values = self.room(len);
        // SAFETY: that is room for `len` values, which no piece has yet.
        (0..len).for_each(|place| unsafe { values.add(place).write(T::default()) });
        Piece { values: NonNull::slice_from_raw_parts(values, len), _block: self.block.clone() }
    }

    /// A copy of `source`.
    pub fn copy(&mut self, source: &[T]) -> Piece<T> {
        let (values, len) = (self.room(source.len()), source.len());
        // SAFETY: as above.
        unsafe { values.as_ptr().copy_from_nonoverlapping(source.as_ptr(), len) };
        Piece { values: NonNull::slice_from_raw_parts(values, len), _block: self.block.clone() }
    }

    fn room(&mut self, len: usize) -> NonNull<T> {
        if len > self.left {
            // What goes beyond the expected is seldom much.
            self.left = len.max(self.expected / if self.block.is_some() { 8 } else { 1 });
            let mut block = Vec::with_capacity(self.left + CACHE_LINE);
            let first = start(&mut block);
            // SAFETY: the block has room for that offset.
            self.next = unsafe { first.add(first.align_offset(CACHE_LINE).min(CACHE_LINE)) };
            self.block = Some(Arc::new(block));
        }
        let first = self.next;
        // SAFETY: the block has room for `len` more values.
        (self.next, self.left) = (unsafe { first.add(len) }, self.left - len);
        first
    }
}

fn start<T>(block: &mut Vec<T>) -> NonNull<T> {
    NonNull::new(block.as_mut_ptr()).unwrap_or(NonNull::dangling())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_start_as_zeros_never_overlap_and_outlive_their_arena() {
        let mut arena = Arena::new(100);
        let mut pieces: Vec<Piece<usize>> = (0..40).map(|len| arena.take(len)).collect();
        pieces.push(arena.copy(&[0; 40]));
        drop(arena);
        for (len, piece) in pieces.iter_mut().enumerate() {
            assert_eq!(piece[..], vec![0; len]);
            piece.fill(len);
        }
        pieces.retain(|piece| piece.len() % 3 == 0);
        assert!(pieces.iter().all(|piece| piece.iter().all(|&x| x == piece.len())));
    }
}
