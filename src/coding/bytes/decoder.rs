//! The decoder takes each nibble through the whole model, as it needs one to predict the next.

use std::hint::select_unpredictable;

use super::history::{ByteContexts, Clues, learning_rate};
use super::lanes::{LaneWork, NibbleLanes, NibbleRow};
use super::law::NibbleReader;
use super::mixer::Mixer;
use super::repeat::Repeat;
use super::table::{Address, CONTEXTS, Found, Region, SlotHistory, allocate, each_pair};
use crate::Runner;
use crate::error::Result;
use crate::symbols::BLOCK;

/// The contexts with the most slots, which are the least often in the cache.
const LARGEST: std::ops::Range<usize> = 2..5;

struct DecoderState {
    contexts: ByteContexts,
    repeat: Repeat,
    mixer: Box<Mixer>,
    regions: [Region; CONTEXTS],
    slots: Vec<NibbleRow>,
    /// The slots of the coming nibble.
    addresses: [Address; CONTEXTS],
}

impl DecoderState {
    #[inline(always)]
    fn new(len: usize) -> Result<Self> {
        let (regions, slots) = allocate(len)?;
        let addresses = regions.map(|region| region.address(0, 0));
        let (contexts, repeat) = (ByteContexts::default(), Repeat::new(len)?);
        Ok(Self { contexts, repeat, mixer: Mixer::new(), regions, slots, addresses })
    }

    /// Decodes and learns a nibble, unless the code is unsound. `prefix` is zero, or 16 plus the
    /// byte's high nibble.
    #[inline(always)]
    fn nibble<V: NibbleLanes>(&mut self, prefix: u8, reader: &mut NibbleReader) -> Option<u8> {
        let ([a, b, c, d, e, f], clues) = (
            self.addresses,
            Clues::new(self.repeat.forecast(), prefix, learning_rate(self.repeat.len())),
        );
        let addresses = [[a, b], [c, d], [e, f]];
        let (slots, contexts) = (&mut self.slots[..], self.contexts);
        let found = each_pair(
            #[inline(always)]
            |pair| Found::<V>::read(slots, addresses[pair]),
        );

        // Most often the longest context is followed by what it last saw. If so, this fetches the
        // next slots while the nibble is still being decoded.
        let longest = |shorter, record: &SlotHistory| {
            select_unpredictable(record.is_seen(), record.last(), shorter)
        };
        let likely =
            [found[0].records, found[1].records].as_flattened().iter().fold(0, longest) as u8 & 15;
        let (keys, next_prefix) = match prefix {
            0 => (contexts.keys, 16 | likely),
            _ => (contexts.after(prefix << 4 | likely).keys, 0),
        };
        for kind in LARGEST {
            self.regions[kind].address(keys[kind], next_prefix).fetch(slots);
        }

        if prefix != 0 {
            self.repeat.fetch_places(&[prefix << 4 | likely]);
        }

        let mut decoded = None;
        let nibble = self.mixer.learn::<V>(
            found,
            clues,
            #[inline(always)]
            |law| {
                decoded = reader.read(&law);
                let nibble = decoded.unwrap_or(0);
                if prefix != 0 {
                    self.repeat.push(prefix << 4 | nibble);
                    self.contexts = contexts.after(prefix << 4 | nibble);
                }
                // Fetching the next slots overlaps with learning.
                let next_prefix = if prefix == 0 { 16 | nibble } else { 0 };
                for (kind, next) in self.addresses.iter_mut().enumerate() {
                    *next = self.regions[kind].address(self.contexts.keys[kind], next_prefix);
                    next.fetch(slots);
                }
                nibble
            },
        );
        each_pair(
            #[inline(always)]
            |pair| found[pair].write(slots, addresses[pair], nibble),
        );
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
        let Some(mut reader) = NibbleReader::new(self.code) else {
            return Ok(None);
        };
        let mut model = DecoderState::new(self.len)?;
        for start in (0..self.len).step_by(BLOCK) {
            let stride = BLOCK.min(self.len - start);
            for _ in 0..stride {
                let high = model.nibble::<V>(0, &mut reader);
                let low = model.nibble::<V>(16 | high.unwrap_or(0), &mut reader);
                model.repeat.search();
                if high.and(low).is_none() {
                    return Ok(None);
                }
            }
            self.runner.advance(stride)?;
        }
        Ok(Some(model.repeat.into_text()))
    }
}
