//! The byte model of format version 1. Any change to its arithmetic needs a new version.
//!
//! Each bit position of a byte has a context tree that branches on whole earlier bytes. The nodes
//! on the current path, a word context, a context that skips a byte, and the longest repeat each
//! give log odds, which are added with weights learnt by gradient descent. The 15 decisions of a
//! nibble share one hashed slot and one vector register.

use std::hint::select_unpredictable;

use super::SPREAD;
use super::lanes::{Lanes, Row};
use super::nodes::{NO_NIBBLE, PATHS, opinion, squash, visited};
use super::repeat::Repeat;
use crate::error::{Result, with_room};
use crate::simd::prefetch;

const CONTEXTS: usize = 6;
/// The most slots for each context: the last 1, 2, 3 and 4 bytes, the word, and the skip.
const MOST_SLOTS: [usize; CONTEXTS] = [1 << 13, 1 << 16, 1 << 17, 1 << 18, 1 << 17, 1 << 16];

/// One context's nodes. The spare lane holds 8 bits of the context's hash, the slot's
/// [grade](NEXT_GRADE) and the last nibble that it saw.
type Slot = Row;

/// A grade is 4 times the number of changes of nibble plus the length of the latest run, each
/// stopping at 3; an empty slot has grade 0. This gives the next after a change, and a repeat.
const NEXT_GRADE: [[u8; 16]; 2] = [
    [1, 5, 5, 5, 9, 9, 9, 9, 13, 13, 13, 13, 13, 13, 13, 13],
    [1, 2, 3, 3, 5, 6, 7, 7, 9, 10, 11, 11, 13, 14, 15, 15],
];

/// Weights for one half of a byte.
struct Weights {
    /// For each context and grade: of its opinion, and of its last nibble.
    by_grade: [[[Row; 2]; 16]; CONTEXTS],
    /// Added to the weights of the opinions, by how deep the tree and the repeat reach.
    by_depth: [[Row; CONTEXTS]; 16],
    repeat: [Row; Repeat::TRUSTS],
}

impl Weights {
    fn new() -> Self {
        let repeat = |trust| Row([1500 + 400 * (trust % 16) as i16; 16]);
        Self {
            by_grade: [[[Row([8000; 16]), Row([1000; 16])]; 16]; CONTEXTS],
            by_depth: [[Row::ZERO; CONTEXTS]; 16],
            repeat: std::array::from_fn(repeat),
        }
    }
}

/// Where a context's slot lies, and the 8 bits that tell it from others there.
#[derive(Clone, Copy, Default)]
struct Address {
    index: usize,
    check: u8,
}

/// Predicts a block of bytes, a nibble at a time.
pub struct ByteModel {
    slots: Vec<Slot>,
    /// Each context's first slot, and how many it has.
    regions: [(usize, u64); CONTEXTS],
    hashes: [u64; CONTEXTS],
    addresses: [Address; CONTEXTS],
    weights: Box<[Weights; 2]>,
    /// The log odds with no context, for each prefix of a byte.
    bias: [Row; 32],
    repeat: Repeat,
    recent: u32,
    word: u32,
    last_word: u32,
}

impl ByteModel {
    /// A model for `len` bytes, whose tables are in proportion up to a bound.
    pub fn new(len: usize) -> Result<Self> {
        let mut total = 0;
        let regions = MOST_SLOTS.map(|most| {
            let size = most.min(2 * len + 1).min(4096 + len / 4);
            total += size;
            (total - size, size as u64)
        });
        let mut slots = with_room(total, "the compression model")?;
        slots.resize(total, Slot::ZERO);
        let mut model = Self {
            slots,
            regions,
            hashes: [0; CONTEXTS],
            addresses: Default::default(),
            weights: Box::new([Weights::new(), Weights::new()]),
            bias: [Row::ZERO; 32],
            repeat: Repeat::new(len)?,
            recent: 0,
            word: 0,
            last_word: 0,
        };
        model.locate(0);
        Ok(model)
    }

    /// The bytes so far.
    pub fn text(&self) -> &[u8] {
        self.repeat.text()
    }

    /// Learns one byte. For each half, `code` gets `2p - 1` for each decision in units of 2^-15,
    /// and the half's shift within the byte, and returns the nibble.
    #[inline(always)]
    pub fn learn<V: Lanes>(&mut self, mut code: impl FnMut(&Row, u32) -> u8) {
        // The learning rate falls towards a floor.
        let rate = 150 + 1500 * 7500 / (7500 + self.text().len() as u32);
        let high = self.nibble(0, V::all(rate as i16), &mut code);
        self.nibble(16 | high, V::all(rate as i16), &mut code);
        self.repeat.search();
    }

    /// `prefix` is zero, or 16 plus the byte's high nibble.
    #[inline(always)]
    fn nibble<V: Lanes>(
        &mut self,
        prefix: usize,
        rate: V,
        code: &mut impl FnMut(&Row, u32) -> u8,
    ) -> usize {
        let (half, addresses) = (prefix >> 4, self.addresses);
        let mut nodes = [V::all(0); CONTEXTS];
        let (mut grades, mut lasts) = ([0; CONTEXTS], [0; CONTEXTS]);
        for i in 0..CONTEXTS {
            let slot = &self.slots[addresses[i].index];
            let found = (slot.0[0] >> 8) as u8 == addresses[i].check;
            let slot = select_unpredictable(found, slot, &Slot::ZERO);
            nodes[i] = V::load(slot);
            grades[i] = slot.0[0] as usize >> 4 & 15;
            lasts[i] = select_unpredictable(found, slot.0[0] as usize & 15, NO_NIBBLE);
        }
        let (guess, trust) = (self.repeat.guess(prefix), self.repeat.trust());
        let reach = self.repeat.reach() * usize::from(guess != NO_NIBBLE);
        let depth = 4 * grades[1..4].iter().filter(|&&grade| grade != 0).count() + reach;

        let (weights, guess) = (&self.weights[half], V::load(&PATHS[guess].bits));
        let mut opinions = nodes;
        let mut sum = V::load(&self.bias[prefix]).shifted::<2>();
        sum = sum.plus(guess.scaled(V::load(&weights.repeat[trust])));
        for i in 0..CONTEXTS {
            let [own, last] = &weights.by_grade[i][grades[i]];
            opinions[i] = opinion(nodes[i]);
            let own = opinions[i].scaled(V::load(own).plus(V::load(&weights.by_depth[depth][i])));
            let last = V::load(&PATHS[lasts[i]].bits).scaled(V::load(last));
            sum = sum.plus(own.plus(last).shifted::<2>());
        }
        let law = squash(sum);
        let nibble = usize::from(code(&law.row(), 4 - 4 * half as u32) & 15);

        // Fetching the next slots overlaps with learning.
        if half == 0 {
            self.locate(16 | nibble);
        } else {
            self.push((prefix << 4 | nibble) as u8);
        }

        let (path, weights) = (&PATHS[nibble], &mut self.weights[half]);
        let error = V::load(&path.bits).minus(law.shifted::<1>()).and(V::load(&path.mask));
        let error = error.scaled(rate);
        error.scaled(V::all(22_400)).add_to(&mut self.bias[prefix]);
        error.scaled(guess).add_to(&mut weights.repeat[trust]);
        for i in 0..CONTEXTS {
            let [own, last] = &mut weights.by_grade[i][grades[i]];
            error.scaled(opinions[i]).add_to(own);
            error.scaled(opinions[i]).add_to(&mut weights.by_depth[depth][i]);
            error.scaled(V::load(&PATHS[lasts[i]].bits)).add_to(last);

            let grade = NEXT_GRADE[usize::from(lasts[i] == nibble)][grades[i]];
            let slot = &mut self.slots[addresses[i].index];
            *slot = visited(nodes[i], path).row();
            slot.0[0] = i16::from_be_bytes([addresses[i].check, grade << 4 | nibble as u8]);
        }
        nibble
    }

    #[inline(always)]
    fn push(&mut self, byte: u8) {
        self.repeat.push(byte);
        self.recent = self.recent << 8 | u32::from(byte);
        let longer = self.word.wrapping_add(u32::from(byte | 32)).wrapping_mul(0x2F0B_4C47);
        self.last_word = if self.word == 0 { self.last_word } else { self.word };
        self.word = if byte.is_ascii_alphabetic() { longer } else { 0 };
        let between_words = self.last_word ^ u32::from(byte);
        let word = if self.word == 0 { between_words } else { self.word };
        let recent = self.recent;
        let contexts =
            [recent & 0xFF, recent & 0xFFFF, recent & 0xFF_FFFF, recent, word, recent & 0xFF_FF00];
        for (hash, context) in self.hashes.iter_mut().zip(contexts) {
            *hash = u64::from(context).wrapping_mul(SPREAD);
        }
        self.locate(0);
    }

    #[inline(always)]
    fn locate(&mut self, prefix: usize) {
        let offset = (prefix as u64).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        for i in 0..CONTEXTS {
            let (hash, (start, size)) = (self.hashes[i].wrapping_add(offset), self.regions[i]);
            let index = start + (((hash >> 32) * size) >> 32) as usize;
            self.addresses[i] = Address { index, check: (hash >> 24) as u8 };
            prefetch(self.slots.as_ptr().wrapping_add(index));
        }
    }
}
