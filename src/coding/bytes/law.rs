//! A nibble's law as the range coder takes it.

use std::hint::select_unpredictable;
use std::num::NonZeroU32;

use constriction::stream::model::{DecoderModel, EntropyModel};

use super::lanes::NibbleRow;
use crate::coding::range::Share;

pub const PRECISION: usize = 24;

/// The law of a nibble, as `2p - 1` at each node of its tree.
pub struct NibbleLaw<'a>(pub &'a NibbleRow);

impl NibbleLaw<'_> {
    /// Walks from the root to a nibble. `is_one` gets the bit's place in the nibble and the point
    /// where the share of a 1 starts. Every nibble keeps a share of at least 1.
    #[inline(always)]
    pub fn descend(&self, is_one: impl Fn(u32, u32) -> bool) -> (u8, Share<u32>) {
        let (mut node, mut start, mut spare) = (1, 0, (1u32 << PRECISION) - 16);
        for place in (0..4).rev() {
            let chance_of_zero = (32767 - i32::from(self.0.0[node])) as u64;
            let zeros = ((u64::from(spare) * chance_of_zero) >> 16) as u32;
            let middle = start + zeros + (1 << place);
            let one = is_one(place, middle);
            start = select_unpredictable(one, middle, start);
            spare = select_unpredictable(one, spare - zeros, zeros);
            node = 2 * node + usize::from(one);
        }
        (node as u8 & 15, Share { start, width: spare + 1 })
    }
}

impl EntropyModel<PRECISION> for NibbleLaw<'_> {
    type Symbol = u8;
    type Probability = u32;
}

impl DecoderModel<PRECISION> for NibbleLaw<'_> {
    #[inline(always)]
    fn quantile_function(&self, quantile: u32) -> (u8, u32, NonZeroU32) {
        let (nibble, share) = self.descend(|_, middle| quantile >= middle);
        (nibble, share.start, NonZeroU32::new(share.width).unwrap_or(NonZeroU32::MIN))
    }
}
