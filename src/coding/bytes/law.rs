//! From a nibble's law, which is `2p - 1` at each node of its tree, to its share of the code space.

use std::hint::select_unpredictable;

use constriction::backends::ReadWords;

use super::lanes::NibbleRow;
use crate::coding::range::{Share, Words};

pub const PRECISION: usize = 24;

/// A walk from the root of a nibble's tree. Every nibble keeps a share of at least 1.
#[derive(Clone, Copy)]
pub struct Descent {
    start: u32,
    /// The width of the share so far, less 1 for each nibble in it.
    spare: u32,
}

impl Descent {
    pub const ROOT: Self = Self { start: 0, spare: (1 << PRECISION) - 16 };

    /// Takes the bit at `place` in the nibble. `is_one` gets the point where the share of a 1 starts.
    #[inline(always)]
    pub fn step(&mut self, place: usize, law: i16, is_one: impl Fn(u32) -> bool) -> bool {
        let chance_of_zero = u64::from(law as u16 ^ 0x7FFF);
        let zeros = ((u64::from(self.spare) * chance_of_zero) >> 16) as u32;
        let middle = self.start + zeros + (1 << place);
        let one = is_one(middle);
        self.start = select_unpredictable(one, middle, self.start);
        self.spare = select_unpredictable(one, self.spare - zeros, zeros);
        one
    }

    /// The nibble's share, after its four steps.
    #[inline(always)]
    pub fn share(self) -> Share<u32> {
        Share { start: self.start, width: self.spare + 1 }
    }
}

/// The nibble whose share holds `quantile`, and that share.
#[inline(always)]
pub fn nibble_at(law: &NibbleRow, quantile: u32) -> (u8, Share<u32>) {
    let (mut descent, mut node, mut here) = (Descent::ROOT, 1, law.0[1]);
    for place in (0..4).rev() {
        // Loading both children now spares a wait for the one that is taken.
        let children = [law.0[2 * node % 16], law.0[(2 * node + 1) % 16]];
        let one = descent.step(place, here, |middle| quantile >= middle);
        here = select_unpredictable(one, children[1], children[0]);
        node = 2 * node + usize::from(one);
    }
    (node as u8 & 15, descent.share())
}

/// Reads what constriction's range encoder wrote. Its own decoder is not inlined, and a call for
/// each nibble would push the whole model out of the registers.
pub struct NibbleReader<'a> {
    words: Words<'a>,
    /// The place of the code within `0..range`.
    point: u64,
    range: u64,
}

impl<'a> NibbleReader<'a> {
    pub fn new(code: &'a [u8]) -> Option<Self> {
        let mut reader = Self { words: Words::new(code), point: 0, range: u64::MAX };
        reader.take_word().and_then(|()| reader.take_word()).map(|()| reader)
    }

    #[inline(always)]
    fn take_word(&mut self) -> Option<()> {
        let word: u32 = self.words.read().ok()??;
        self.point = self.point << 32 | u64::from(word);
        Some(())
    }

    /// The next nibble, unless the code is unsound.
    #[inline(always)]
    pub fn read(&mut self, law: &NibbleRow) -> Option<u8> {
        let scale = self.range >> PRECISION;
        let quantile = Some(self.point / scale).filter(|quantile| quantile >> PRECISION == 0)?;
        let (nibble, share) = nibble_at(law, quantile as u32);
        self.point -= scale * u64::from(share.start);
        self.range = scale * u64::from(share.width);
        if self.range >> 32 == 0 {
            self.range <<= 32;
            self.take_word()?;
        }
        Some(nibble)
    }
}
