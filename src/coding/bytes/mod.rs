//! One block of bytes, range-coded a nibble at a time.

mod lanes;
mod model;
mod nodes;
mod repeat;

use std::hint::select_unpredictable;
use std::num::NonZeroU32;

use constriction::stream::model::{DecoderModel, EntropyModel};
use constriction::stream::queue::{DefaultRangeDecoder, DefaultRangeEncoder};
use constriction::stream::{Decode, Encode};

use self::lanes::{Kernel, Lanes, Row, run_fastest};
use self::model::ByteModel;
use super::range::{Share, Words};
use crate::Runner;
use crate::error::Result;

const PRECISION: usize = 24;
/// Bytes between reports of progress.
const STRIDE: usize = 1 << 14;
/// Multiplying by this spreads a context over the high bits of a hash.
const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;

/// The law of a nibble, as `2p - 1` at each node of its tree.
struct NibbleLaw<'a>(&'a Row);

impl NibbleLaw<'_> {
    /// Walks from the root to a nibble. `is_one` gets the bit's place in the nibble and the point
    /// where the share of a 1 starts. Every nibble keeps a share of at least 1.
    #[inline(always)]
    fn descend(&self, is_one: impl Fn(u32, u32) -> bool) -> (u8, Share<u32>) {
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

struct Encoding<'a, 'r> {
    block: &'a [u8],
    runner: &'a Runner<'r>,
}

impl Kernel for Encoding<'_, '_> {
    type Output = Result<Vec<u8>>;

    #[inline(always)]
    fn run<V: Lanes>(self) -> Self::Output {
        let mut model = ByteModel::new(self.block.len())?;
        let mut encoder = DefaultRangeEncoder::new();
        for stride in self.block.chunks(STRIDE) {
            for &byte in stride {
                model.learn::<V>(
                    #[inline(always)]
                    |law, shift| {
                        let is_one = |place, _| byte >> (shift + place) & 1 == 1;
                        let (nibble, share) = NibbleLaw(law).descend(is_one);
                        Encode::<PRECISION>::encode_symbol(&mut encoder, (), share)
                            .expect("no share is empty");
                        nibble
                    },
                );
            }
            self.runner.advance(stride.len())?;
        }
        Ok(Vec::from(encoder).into_iter().flat_map(u32::to_be_bytes).collect())
    }
}

struct Decoding<'a, 'r> {
    code: &'a [u8],
    len: usize,
    runner: &'a Runner<'r>,
}

impl Kernel for Decoding<'_, '_> {
    type Output = Result<Option<Vec<u8>>>;

    #[inline(always)]
    fn run<V: Lanes>(self) -> Self::Output {
        let Ok(mut decoder) = DefaultRangeDecoder::with_backend(Words::new(self.code)) else {
            return Ok(None);
        };
        let mut model = ByteModel::new(self.len)?;
        let mut sound = true;
        for start in (0..self.len).step_by(STRIDE) {
            let stride = STRIDE.min(self.len - start);
            for _ in 0..stride {
                model.learn::<V>(
                    #[inline(always)]
                    |law, _| {
                        decoder.decode_symbol(NibbleLaw(law)).unwrap_or_else(|_| {
                            sound = false;
                            0
                        })
                    },
                );
                if !sound {
                    return Ok(None);
                }
            }
            self.runner.advance(stride)?;
        }
        Ok(Some(model.text().to_vec()))
    }
}

/// The code of `block`, which may be longer than the block.
pub fn encode(block: &[u8], runner: &Runner) -> Result<Vec<u8>> {
    run_fastest(Encoding { block, runner })
}

/// The `len` bytes that `code` stands for, or `None` if it is no code of that many.
pub fn decode(code: &[u8], len: usize, runner: &Runner) -> Result<Option<Vec<u8>>> {
    run_fastest(Decoding { code, len, runner })
}

#[cfg(test)]
mod tests {
    use proptest::{array::uniform16, prelude::*};

    use super::lanes::Portable;
    use super::*;
    use crate::coding::tests::mixed_bytes;

    #[test]
    fn every_instruction_set_gives_the_same_code() {
        let (block, runner) = (&mixed_bytes(60_000), &Runner::default());
        let code = &encode(block, runner).unwrap();
        assert_eq!(&Encoding { block, runner }.run::<Portable>().unwrap(), code);
        let decoded = Decoding { code, len: block.len(), runner }.run::<Portable>();
        assert_eq!(decoded.unwrap().as_ref(), Some(block));
    }

    proptest! {
        #[test]
        fn shares_tile_the_interval(
            law in uniform16(prop_oneof![Just(i16::MIN), Just(i16::MAX), any::<i16>()]),
        ) {
            let (law, mut end) = (NibbleLaw(&Row(law)), 0);
            for nibble in 0..16u8 {
                let (_, Share { start, width }) = law.descend(|place, _| nibble >> place & 1 == 1);
                prop_assert_eq!(start, end);
                end += width;
                prop_assert_eq!(law.quantile_function(start).0, nibble);
                prop_assert_eq!(law.quantile_function(end - 1).0, nibble);
            }
            prop_assert_eq!(end, 1 << PRECISION);
        }
    }
}
