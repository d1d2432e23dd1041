//! The encoder knows the bytes ahead, so it takes a batch through one stage of the model at a time.
//! Each stage is then a short loop, and no slot is read before it has been fetched.

use constriction::stream::Encode;
use constriction::stream::queue::DefaultRangeEncoder;

use super::history::{Clues, History};
use super::lanes::{LaneWork, NibbleLanes, NibbleRow};
use super::law::{NibbleLaw, PRECISION};
use super::mixer::Mixer;
use super::table::{Address, CONTEXTS, Region, SlotHistory, allocate, each_context};
use crate::Runner;
use crate::error::Result;
use crate::symbols::BLOCK;

/// The nibbles in a batch, which stays in the fastest cache.
const BATCH: usize = 128;
/// How many nibbles ahead slots are fetched.
const AHEAD: usize = 8;

/// What each stage hands to the next, for each nibble.
struct Batch {
    len: usize,
    nibbles: [u8; BATCH],
    clues: [Clues; BATCH],
    addresses: [[Address; CONTEXTS]; BATCH + AHEAD],
    opinions: [[NibbleRow; CONTEXTS]; BATCH],
    records: [[SlotHistory; CONTEXTS]; BATCH],
    laws: [NibbleRow; BATCH],
}

impl Batch {
    fn new() -> Box<Self> {
        Box::new(Self {
            len: 0,
            nibbles: [0; BATCH],
            clues: [Clues::default(); BATCH],
            addresses: [Default::default(); BATCH + AHEAD],
            opinions: [[NibbleRow::ZERO; CONTEXTS]; BATCH],
            records: [Default::default(); BATCH],
            laws: [NibbleRow::ZERO; BATCH],
        })
    }

    /// The bound spares the checks of bounds.
    #[inline(always)]
    fn places(&self) -> std::ops::Range<usize> {
        0..self.len.min(BATCH)
    }

    /// Finds each nibble's clues and slots.
    #[inline(always)]
    fn locate(&mut self, bytes: &[u8], history: &mut History, regions: &[Region; CONTEXTS]) {
        self.len = 2 * bytes.len();
        history.repeat.fetch_for(bytes);
        for (&byte, pair) in bytes.iter().zip(0..BATCH / 2) {
            for (half, prefix, nibble) in [(0, 0, byte >> 4), (1, 16 | byte >> 4, byte & 15)] {
                let i = 2 * pair + half;
                (self.nibbles[i], self.clues[i]) = (nibble, history.clues(prefix));
                for (kind, address) in self.addresses[i].iter_mut().enumerate() {
                    *address = regions[kind].address(history.contexts.keys[kind], prefix);
                }
            }
            history.push(byte);
            history.repeat.search();
        }
    }

    /// Takes each slot's opinion, and teaches it the nibble.
    #[inline(always)]
    fn visit<V: NibbleLanes>(&mut self, slots: &mut [NibbleRow]) {
        self.addresses[..AHEAD].as_flattened().iter().for_each(|address| address.fetch(slots));
        for i in self.places() {
            let nibble = self.nibbles[i];
            each_context(
                #[inline(always)]
                |kind| {
                    self.addresses[i + AHEAD][kind].fetch(slots);
                    let address = self.addresses[i][kind];
                    let found = address.read::<V>(slots);
                    address.write(slots, found, nibble);
                    self.opinions[i][kind] = found.opinion().row();
                    self.records[i][kind] = found.record;
                },
            );
        }
    }

    #[inline(always)]
    fn mix<V: NibbleLanes>(&mut self, mixer: &mut Mixer) {
        for i in self.places() {
            mixer.learn::<V>(
                &self.opinions[i],
                self.records[i],
                self.clues[i],
                #[inline(always)]
                |law| {
                    self.laws[i] = law;
                    self.nibbles[i]
                },
            );
        }
    }

    #[inline(always)]
    fn code(&self, encoder: &mut DefaultRangeEncoder) {
        for i in self.places() {
            let is_one = |place, _| self.nibbles[i] >> place & 1 == 1;
            let (_, share) = NibbleLaw(&self.laws[i]).descend(is_one);
            Encode::<PRECISION>::encode_symbol(encoder, (), share).expect("no share is empty");
        }
    }
}

pub struct Encoding<'a, 'r> {
    pub block: &'a [u8],
    pub runner: &'a Runner<'r>,
}

impl LaneWork for Encoding<'_, '_> {
    type Output = Result<Vec<u8>>;

    #[inline(always)]
    fn run<V: NibbleLanes>(self) -> Self::Output {
        let (mut history, mut mixer) = (History::new(self.block.len())?, Mixer::new());
        let (regions, mut slots) = allocate(self.block.len())?;
        let (mut batch, mut encoder) = (Batch::new(), DefaultRangeEncoder::new());
        for stride in self.block.chunks(BLOCK) {
            for bytes in stride.chunks(BATCH / 2) {
                batch.locate(bytes, &mut history, &regions);
                batch.visit::<V>(&mut slots);
                batch.mix::<V>(&mut mixer);
                batch.code(&mut encoder);
            }
            self.runner.advance(stride.len())?;
        }
        Ok(Vec::from(encoder).into_iter().flat_map(u32::to_be_bytes).collect())
    }
}
