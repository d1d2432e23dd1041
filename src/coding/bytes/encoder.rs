//! The encoder knows the bytes ahead, so it takes a batch through one stage of the model at a time.
//! Most stages are then vectorised, and no slot is read before it has been fetched.

use constriction::stream::Encode;
use constriction::stream::queue::DefaultRangeEncoder;

use super::history::{ByteContexts, Clues, learning_rate};
use super::lanes::{LaneWork, NibbleLanes, NibbleRow};
use super::law::{Descent, PRECISION};
use super::mixer::Mixer;
use super::repeat::{Repeat, RepeatForecast};
use super::table::{Address, CONTEXTS, Found, Region, allocate, each_pair};
use crate::Runner;
use crate::error::Result;
use crate::symbols::BLOCK;

/// The nibbles in a batch, which stays in the fastest cache.
const BATCH: usize = 256;
/// How many nibbles ahead slots are fetched.
const AHEAD: usize = 8;

/// Gives `value` to both nibbles of a byte.
#[inline(always)]
fn set_both<T: Copy>(row: &mut [T], byte: usize, value: T) {
    (row[2 * byte], row[2 * byte + 1]) = (value, value);
}

/// What each stage hands to the next, for each nibble.
struct Batch {
    len: usize,
    nibbles: [u8; BATCH],
    prefixes: [u8; BATCH],
    guesses: [u16; BATCH],
    trusts: [u16; BATCH],
    reaches: [u16; BATCH],
    /// One for each byte.
    rates: [i16; BATCH / 2],
    /// The parts of each context's [`Address`] lie in rows, so that hashing is vectorised. Until
    /// then `indices` holds the contexts themselves.
    indices: [[u32; BATCH + AHEAD]; CONTEXTS],
    checks: [[u32; BATCH + AHEAD]; CONTEXTS],
    laws: [NibbleRow; BATCH],
}

impl Batch {
    fn new() -> Box<Self> {
        Box::new(Self {
            len: 0,
            nibbles: [0; BATCH],
            prefixes: [0; BATCH],
            guesses: [0; BATCH],
            trusts: [0; BATCH],
            reaches: [0; BATCH],
            rates: [0; BATCH / 2],
            indices: [[0; BATCH + AHEAD]; CONTEXTS],
            checks: [[0; BATCH + AHEAD]; CONTEXTS],
            laws: [NibbleRow::ZERO; BATCH],
        })
    }

    /// The bound spares the checks of bounds.
    #[inline(always)]
    fn places(&self) -> std::ops::Range<usize> {
        0..self.len.min(BATCH)
    }

    #[inline(always)]
    fn address(&self, kind: usize, i: usize) -> Address {
        Address { index: self.indices[kind][i], check: self.checks[kind][i] }
    }

    /// Finds each nibble's slots.
    #[inline(always)]
    fn locate(&mut self, bytes: &[u8], contexts: &mut ByteContexts, regions: &[Region; CONTEXTS]) {
        self.len = 2 * bytes.len();
        for (&byte, i) in bytes.iter().zip(0..BATCH / 2) {
            (self.nibbles[2 * i], self.nibbles[2 * i + 1]) = (byte >> 4, byte & 15);
            self.prefixes[2 * i + 1] = 16 | byte >> 4;
            for kind in 0..CONTEXTS {
                set_both(&mut self.indices[kind], i, contexts.keys[kind]);
            }
            *contexts = contexts.after(byte);
        }
        for (kind, region) in regions.iter().enumerate() {
            for i in self.places() {
                let address = region.address(self.indices[kind][i], self.prefixes[i]);
                (self.indices[kind][i], self.checks[kind][i]) = (address.index, address.check);
            }
        }
    }

    /// Finds what the longest repeat expects of each nibble.
    #[inline(always)]
    fn follow(&mut self, bytes: &[u8], repeat: &mut Repeat) {
        let [mut expected, mut lengths, mut misses] = [[0; BATCH]; 3];
        for (&byte, i) in bytes.iter().zip(0..BATCH / 2) {
            let forecast = repeat.forecast();
            set_both(&mut expected, i, forecast.byte);
            set_both(&mut lengths, i, forecast.length);
            set_both(&mut misses, i, forecast.misses);
            self.rates[i] = learning_rate(repeat.len());
            repeat.push(byte);
            repeat.search();
        }
        for i in self.places() {
            let forecast =
                RepeatForecast { byte: expected[i], length: lengths[i], misses: misses[i] };
            let Clues { guess, trust, reach, .. } = Clues::new(forecast, self.prefixes[i], 0);
            (self.guesses[i], self.trusts[i], self.reaches[i]) = (guess, trust, reach);
        }
    }

    #[inline(always)]
    fn fetch(&self, i: usize, slots: &[NibbleRow]) {
        for kind in 0..CONTEXTS {
            self.address(kind, i).fetch(slots);
        }
    }

    /// Finds each nibble's law, and teaches the nibble to its slots and to the mixer.
    #[inline(always)]
    fn predict<V: NibbleLanes>(&mut self, slots: &mut [NibbleRow], mixer: &mut Mixer) {
        for i in self.places() {
            self.fetch(i + AHEAD, slots);
            let nibble = self.nibbles[i];
            let found = each_pair(
                #[inline(always)]
                |pair| {
                    let addresses = [self.address(2 * pair, i), self.address(2 * pair + 1, i)];
                    let found = Found::<V>::read(slots, addresses);
                    found.write(slots, addresses, nibble);
                    found
                },
            );
            let (guess, trust, reach) = (self.guesses[i], self.trusts[i], self.reaches[i]);
            let clues =
                Clues { prefix: self.prefixes[i], guess, trust, reach, rate: self.rates[i / 2] };
            mixer.learn(
                found,
                clues,
                #[inline(always)]
                |law| {
                    self.laws[i] = law;
                    nibble
                },
            );
        }
    }

    #[inline(always)]
    fn code(&self, encoder: &mut DefaultRangeEncoder) {
        // With the laws on each nibble's path in rows, the descents are vectorised.
        let mut on_path = [[0; BATCH]; 4];
        for i in self.places() {
            let leaf = usize::from(16 | self.nibbles[i] & 15);
            for (place, row) in on_path.iter_mut().enumerate() {
                row[i] = self.laws[i].0[leaf >> (place + 1)];
            }
        }
        let mut shares = [Descent::ROOT.share(); BATCH];
        for i in self.places() {
            let mut descent = Descent::ROOT;
            for place in (0..4).rev() {
                descent.step(place, on_path[place][i], |_| self.nibbles[i] >> place & 1 == 1);
            }
            shares[i] = descent.share();
        }
        for &share in &shares[self.places()] {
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
        let (mut repeat, mut mixer) = (Repeat::new(self.block.len())?, Mixer::new());
        let mut contexts = ByteContexts::default();
        let (regions, mut slots) = allocate(self.block.len())?;
        let (mut batch, mut encoder) = (Batch::new(), DefaultRangeEncoder::new());
        for stride in self.block.chunks(BLOCK) {
            for bytes in stride.chunks(BATCH / 2) {
                repeat.fetch_places(bytes);
                batch.locate(bytes, &mut contexts, &regions);
                repeat.fetch_text(bytes);
                (0..AHEAD).for_each(|i| batch.fetch(i, &slots));
                batch.follow(bytes, &mut repeat);
                batch.predict::<V>(&mut slots, &mut mixer);
                batch.code(&mut encoder);
            }
            self.runner.advance(stride.len())?;
        }
        Ok(Vec::from(encoder).into_iter().flat_map(u32::to_be_bytes).collect())
    }
}
