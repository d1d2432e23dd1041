//! The decoder takes each nibble through the whole model, as it needs one to predict the next.

use std::hint::select_unpredictable;

use constriction::stream::Decode;
use constriction::stream::queue::RangeDecoder;

use super::history::History;
use super::lanes::{LaneWork, NibbleLanes, NibbleRow};
use super::law::NibbleLaw;
use super::mixer::Mixer;
use super::table::{Address, CONTEXTS, Region, SlotHistory, allocate};
use crate::Runner;
use crate::coding::range::Words;
use crate::error::Result;
use crate::symbols::BLOCK;

/// The contexts with the most slots, which are the least often in the cache.
const LARGEST: std::ops::Range<usize> = 2..5;

struct DecoderState {
    history: History,
    mixer: Box<Mixer>,
    regions: [Region; CONTEXTS],
    slots: Vec<NibbleRow>,
    /// The slots of the coming nibble.
    addresses: [Address; CONTEXTS],
}

impl DecoderState {
    fn new(len: usize) -> Result<Self> {
        let (regions, slots) = allocate(len)?;
        let addresses = regions.map(|region| region.address(0, 0));
        Ok(Self { history: History::new(len)?, mixer: Mixer::new(), regions, slots, addresses })
    }

    /// Decodes and learns a nibble, unless the code is unsound. `prefix` is zero, or 16 plus the
    /// byte's high nibble.
    #[inline(always)]
    fn nibble<V: NibbleLanes>(
        &mut self,
        prefix: u8,
        decoder: &mut RangeDecoder<u32, u64, Words>,
    ) -> Option<u8> {
        let (addresses, clues) = (self.addresses, self.history.clues(prefix));
        let (slots, contexts) = (&mut self.slots[..], self.history.contexts);
        let mut found = [addresses[0].read::<V>(slots); CONTEXTS];
        let (mut opinions, mut records) =
            ([NibbleRow::ZERO; CONTEXTS], [SlotHistory::default(); CONTEXTS]);
        for kind in 0..CONTEXTS {
            found[kind] = addresses[kind].read(slots);
            (opinions[kind], records[kind]) = (found[kind].opinion().row(), found[kind].record);
        }

        // Most often the longest context is followed by what it last saw. If so, this fetches the
        // next slots while the nibble is still being decoded.
        let longest = |shorter, record: &SlotHistory| {
            select_unpredictable(record.grade() != 0, record.last(), shorter)
        };
        let likely = records[..4].iter().fold(0, longest) as u8 & 15;
        let (keys, next_prefix) = match prefix {
            0 => (contexts.keys, 16 | likely),
            _ => (contexts.after(prefix << 4 | likely).keys, 0),
        };
        for kind in LARGEST {
            self.regions[kind].address(keys[kind], next_prefix).fetch(slots);
        }

        let mut decoded = None;
        let nibble = self.mixer.learn::<V>(
            &opinions,
            records,
            clues,
            #[inline(always)]
            |law| {
                decoded = decoder.decode_symbol(NibbleLaw(&law)).ok();
                let nibble = decoded.unwrap_or(0);
                if prefix != 0 {
                    self.history.push(prefix << 4 | nibble);
                }
                // Fetching the next slots overlaps with learning.
                let next_prefix = if prefix == 0 { 16 | nibble } else { 0 };
                for (kind, next) in self.addresses.iter_mut().enumerate() {
                    *next =
                        self.regions[kind].address(self.history.contexts.keys[kind], next_prefix);
                    next.fetch(slots);
                }
                nibble
            },
        );
        for kind in 0..CONTEXTS {
            addresses[kind].write(slots, found[kind], nibble);
        }
        decoded
    }
}

pub struct Decoding<'a, 'r> {
    pub code: &'a [u8],
    pub len: usize,
    pub runner: &'a Runner<'r>,
}

impl LaneWork for Decoding<'_, '_> {
    type Output = Result<Option<Vec<u8>>>;

    #[inline(always)]
    fn run<V: NibbleLanes>(self) -> Self::Output {
        let Ok(mut decoder) = RangeDecoder::with_backend(Words::new(self.code)) else {
            return Ok(None);
        };
        let mut model = DecoderState::new(self.len)?;
        for start in (0..self.len).step_by(BLOCK) {
            let stride = BLOCK.min(self.len - start);
            for _ in 0..stride {
                let high = model.nibble::<V>(0, &mut decoder);
                let low = model.nibble::<V>(16 | high.unwrap_or(0), &mut decoder);
                model.history.repeat.search();
                if high.and(low).is_none() {
                    return Ok(None);
                }
            }
            self.runner.advance(stride)?;
        }
        Ok(Some(model.history.repeat.text().to_vec()))
    }
}
