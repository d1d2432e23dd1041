//! One block of bytes, range-coded a nibble at a time. This is the model of format version 1, and
//! any change to its arithmetic needs a new version.
//!
//! Each bit position of a byte has a context tree that branches on whole earlier bytes. The nodes
//! on the current path, a word context, a context that skips a byte, and the longest repeat each
//! give log odds, which a mixer adds. The 15 decisions of a nibble share half a vector
//! register, or a whole one.

mod decoder;
mod encoder;
mod history;
mod lanes;
mod law;
mod mixer;
mod nodes;
mod repeat;
mod table;

use self::decoder::Decoding;
use self::encoder::Encoding;
use self::lanes::LaneWork;
use crate::Runner;
use crate::error::Result;
use crate::simd::Backend;

/// The code of `block`, which may be longer than the block.
pub fn encode(block: &[u8], runner: &Runner) -> Result<Vec<u8>> {
    Encoding { block, runner }.run_on(Backend::default())
}

/// The `len` bytes that `code` stands for, or `None` if it is no code of that many.
pub fn decode(code: &[u8], len: usize, runner: &Runner) -> Result<Option<Vec<u8>>> {
    Decoding { code, len, runner }.run_on(Backend::default())
}

#[cfg(test)]
mod tests {
    use proptest::{array::uniform16, prelude::*};

    use super::lanes::NibbleRow;
    use super::law::{Descent, PRECISION, nibble_at};
    use super::*;
    use crate::coding::range::Share;
    use crate::coding::tests::mixed_bytes;

    #[test]
    fn every_instruction_set_gives_the_same_code() {
        let (block, runner) = (&mixed_bytes(60_000), &Runner::default());
        let code = &encode(block, runner).unwrap();
        for backend in Backend::available() {
            assert_eq!(&Encoding { block, runner }.run_on(backend).unwrap(), code);
            let decoded = Decoding { code, len: block.len(), runner }.run_on(backend);
            assert_eq!(decoded.unwrap().as_ref(), Some(block));
        }
    }

    proptest! {
        #[test]
        fn shares_tile_the_interval(
            law in uniform16(prop_oneof![Just(i16::MIN), Just(i16::MAX), any::<i16>()]),
        ) {
            let (law, mut end) = (&NibbleRow(law), 0);
            for nibble in 0..16u8 {
                let mut descent = Descent::ROOT;
                for place in (0..4).rev() {
                    let node = usize::from(16 | nibble) >> (place + 1);
                    descent.step(place, law.0[node], |_| nibble >> place & 1 == 1);
                }
                let Share { start, width } = descent.share();
                prop_assert_eq!(start, end);
                end += width;
                prop_assert_eq!(nibble_at(law, start).0, nibble);
                prop_assert_eq!(nibble_at(law, end - 1).0, nibble);
            }
            prop_assert_eq!(end, 1 << PRECISION);
        }
    }
}
