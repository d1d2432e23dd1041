//! What both coders hand to the range coder: shares of the unit interval, and words.

use std::borrow::Borrow;

use constriction::backends::ReadWords;
use constriction::stream::model::{EncoderModel, EntropyModel};
use constriction::{BitArray, Queue};

/// The part of `0..2^PRECISION` that belongs to the symbol being encoded.
#[derive(Clone, Copy)]
pub struct Share<W> {
    pub start: W,
    pub width: W,
}

impl<W: BitArray, const PRECISION: usize> EntropyModel<PRECISION> for Share<W> {
    type Symbol = ();
    type Probability = W;
}

impl<W: BitArray, const PRECISION: usize> EncoderModel<PRECISION> for Share<W> {
    #[inline(always)]
    fn left_cumulative_and_probability(&self, _: impl Borrow<()>) -> Option<(W, W::NonZero)> {
        Some((self.start, self.width.into_nonzero()?))
    }
}

/// Bytes as big-endian words. A decoder reads a little way past the end of a sound code; reading
/// further is an error, which ends the work on a code that claims too many symbols.
pub struct Words<'a> {
    rest: &'a [u8],
    spare: u8,
}

impl<'a> Words<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, spare: 2 }
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Result<[u8; N], ()> {
        if let Some((word, rest)) = self.rest.split_first_chunk() {
            self.rest = rest;
            return Ok(*word);
        }
        self.spare = self.spare.checked_sub(1).ok_or(())?;
        let (mut word, rest) = ([0; N], std::mem::take(&mut self.rest));
        word[..rest.len()].copy_from_slice(rest);
        Ok(word)
    }
}

macro_rules! read_words {
    ($($word:ty),+) => {$(
        impl ReadWords<$word, Queue> for Words<'_> {
            type ReadError = ();

            #[inline(always)]
            fn read(&mut self) -> Result<Option<$word>, ()> {
                Ok(Some(<$word>::from_be_bytes(self.take()?)))
            }
        }
    )+};
}
read_words!(u32, u64);
