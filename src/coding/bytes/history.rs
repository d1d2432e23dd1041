//! What the bytes so far say about the next: its contexts, and what the longest repeat expects.

use std::hint::select_unpredictable;

use super::nodes::NO_NIBBLE;
use super::repeat::Repeat;
use super::table::CONTEXTS;
use crate::error::Result;

/// What is known before a nibble, apart from its contexts.
#[derive(Clone, Copy, Default)]
pub struct Clues {
    /// Zero, or 16 plus the byte's high nibble.
    pub prefix: u8,
    /// The repeat's [guess](Repeat::guess), [trust](Repeat::trust) and, if it guesses, reach.
    pub guess: u16,
    pub trust: u8,
    pub reach: u8,
    /// The learning rate, which falls towards a floor.
    pub rate: i16,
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
        let word = select_unpredictable(byte.is_ascii_alphabetic(), longer, 0);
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

pub struct History {
    pub contexts: ByteContexts,
    pub repeat: Repeat,
}

impl History {
    pub fn new(len: usize) -> Result<Self> {
        Ok(Self { contexts: ByteContexts::default(), repeat: Repeat::new(len)? })
    }

    /// Appends a byte. Call [`Repeat::search`] before asking for the next clues.
    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.repeat.push(byte);
        self.contexts = self.contexts.after(byte);
    }

    #[inline(always)]
    pub fn clues(&self, prefix: u8) -> Clues {
        let (repeat, guess) = (&self.repeat, self.repeat.guess(prefix.into()));
        let reach = repeat.reach() * usize::from(guess != NO_NIBBLE);
        let rate = 150 + 1500 * 7500 / (7500 + repeat.text().len() as u32);
        let (guess, trust, reach) = (guess as u16, repeat.trust() as u8, reach as u8);
        Clues { prefix, guess, trust, reach, rate: rate as i16 }
    }
}
