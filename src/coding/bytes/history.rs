//! What the bytes so far say about the next: its contexts, and what the longest repeat expects.

use std::hint::select_unpredictable;

use super::nodes::NO_NIBBLE;
use super::repeat::RepeatForecast;
use super::table::CONTEXTS;

/// What is known before a nibble, apart from its contexts.
#[derive(Clone, Copy)]
pub struct Clues {
    /// Zero, or 16 plus the byte's high nibble.
    pub prefix: u8,
    /// The repeat's guess, trust and, if it guesses, reach.
    pub guess: u16,
    pub trust: u16,
    pub reach: u16,
    pub rate: i16,
}

impl Clues {
    #[inline(always)]
    pub fn new(repeat: RepeatForecast, prefix: u8, rate: i16) -> Self {
        let guess = repeat.guess(prefix);
        let reach = repeat.reach() * u16::from(guess != NO_NIBBLE as u16);
        Self { prefix, guess, trust: repeat.trust(), reach, rate }
    }
}

/// The mixer's learning rate after so many bytes, which falls towards a floor.
#[inline(always)]
pub fn learning_rate(bytes: usize) -> i16 {
    (150 + 1500 * 7500 / (7500 + bytes as u32)) as i16
}

/// The contexts of a byte, and what the word context is made from.
#[derive(Clone, Copy, Default)]
pub struct ByteContexts {
    pub keys: [u32; CONTEXTS],
    word: u32,
    last_word: u32,
}

impl ByteContexts {
    #[inline(always)]
    pub fn after(self, byte: u8) -> Self {
        let recent = self.keys[3] << 8 | u32::from(byte);
        let longer = self.word.wrapping_add(u32::from(byte | 32)).wrapping_mul(0x2F0B_4C47);
        let last_word = select_unpredictable(self.word == 0, self.last_word, self.word);
        let word = select_unpredictable((byte | 32).wrapping_sub(b'a') < 26, longer, 0);
        let latest = select_unpredictable(word == 0, last_word ^ u32::from(byte), word);
        let keys = [
            recent & 0xFF,
            recent & 0xFFFF,
            recent & 0xFF_FFFF,
            recent,
            latest,
            recent & 0xFF_FF00,
        ];
        Self { keys, word, last_word }
    }
}
