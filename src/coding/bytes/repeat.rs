//! The deepest context: the latest earlier place where the last few bytes occurred.

use std::hint::select_unpredictable;

use super::nodes::NO_NIBBLE;
use super::table::SPREAD;
use crate::error::{Result, with_room};
use crate::simd::prefetch;

/// Zeros ahead of the text, so that 16 bytes precede every place in it.
const MARGIN: usize = 16;
const SHORTEST: usize = 5;
/// Longer matches are trusted no more than this one.
const LONGEST: usize = 64;
const MOST_MISSES: usize = 8;
const MOST_PLACES: usize = 1 << 19;

/// What the repeat expects of the next byte.
#[derive(Clone, Copy)]
pub struct RepeatForecast {
    /// Past 255 if there is no repeat.
    pub byte: u16,
    pub length: u16,
    pub misses: u16,
}

impl RepeatForecast {
    /// How many values [`RepeatForecast::trust`] takes.
    pub const TRUSTS: usize = 64;

    /// The nibble expected after `prefix`: zero, or 16 plus the byte's high nibble.
    #[inline(always)]
    pub fn guess(self, prefix: u8) -> u16 {
        let (high, low) = (self.byte >> 4, self.byte & 15);
        let (agrees, nibble) =
            if prefix == 0 { (high < 16, high) } else { (u16::from(prefix) == 16 + high, low) };
        if agrees { nibble } else { NO_NIBBLE as u16 }
    }

    /// Sixteen grades of length for each count of recent misses.
    #[inline(always)]
    pub fn trust(self) -> u16 {
        16 * self.misses.min(3) + self.length.min(6 + self.length / 4).min(15)
    }

    /// 1, 2 or 3, for a short, middling or long match.
    #[inline(always)]
    pub fn reach(self) -> u16 {
        1 + (self.length / 8).min(2)
    }
}

/// The text so far, and a guess at how it goes on.
pub struct Repeat {
    text: Vec<u8>,
    /// How much of `text` is filled.
    end: usize,
    /// The last 16 bytes, with the latest in the low bits.
    recent: u128,
    /// Where each hash of `SHORTEST` bytes last ended.
    places: Vec<u32>,
    bucket: usize,
    /// The place of the byte that is expected next, or zero.
    place: usize,
    length: usize,
    misses: usize,
}

impl Repeat {
    pub fn new(len: usize) -> Result<Self> {
        let most = (len + 1).min(MOST_PLACES);
        let (mut text, mut places) =
            (with_room(MARGIN + len, "a block")?, with_room(most, "the compression model")?);
        text.resize(MARGIN + len, 0);
        places.resize(most, 0);
        Ok(Self { text, end: MARGIN, recent: 0, places, bucket: 0, place: 0, length: 0, misses: 0 })
    }

    /// The number of bytes so far.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.end - MARGIN
    }

    #[inline(always)]
    pub fn into_text(self) -> Vec<u8> {
        self.text[MARGIN..].to_vec()
    }

    #[inline(always)]
    pub fn forecast(&self) -> RepeatForecast {
        let byte = u16::from(self.text[self.place]) | u16::from(self.place == 0) << 8;
        RepeatForecast { byte, length: self.length as u16, misses: self.misses as u16 }
    }

    #[inline(always)]
    fn bucket_after(&self, recent: u64) -> usize {
        let hash = (recent << (64 - 8 * SHORTEST)).wrapping_mul(SPREAD);
        (((hash >> 32) * self.places.len() as u64) >> 32) as usize
    }

    /// Starts to fetch the places that [`Repeat::search`] will read for the `coming` bytes.
    #[inline(always)]
    pub fn fetch_places(&self, coming: &[u8]) {
        let mut recent = self.recent as u64;
        for &byte in coming {
            recent = recent << 8 | u64::from(byte);
            prefetch(self.places.as_ptr().wrapping_add(self.bucket_after(recent)));
        }
    }

    /// Starts to fetch the text at those places.
    #[inline(always)]
    pub fn fetch_text(&self, coming: &[u8]) {
        let mut recent = self.recent as u64;
        for &byte in coming {
            recent = recent << 8 | u64::from(byte);
            let found = self.places[self.bucket_after(recent)] as usize;
            prefetch(self.text.as_ptr().wrapping_add(found).wrapping_sub(MARGIN / 2));
        }
    }

    /// Appends a byte, and starts to fetch what [`Repeat::search`] reads.
    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.recent = self.recent << 8 | u128::from(byte);
        self.bucket = self.bucket_after(self.recent as u64);
        prefetch(&self.places[self.bucket]);

        let (active, hit) = (self.place != 0, self.text[self.place] == byte);
        self.length = select_unpredictable(active & hit, (self.length + 1).min(LONGEST), 0);
        let misses = self.misses + usize::from(active & !hit);
        self.misses = select_unpredictable(self.length > 16, 0, misses);
        self.place = select_unpredictable(active & (self.misses <= MOST_MISSES), self.place + 1, 0);
        self.text[self.end] = byte;
        self.end += 1;
    }

    /// Moves to the latest occurrence of the last bytes, if it is longer than the current match.
    #[inline(always)]
    pub fn search(&mut self) {
        let found = std::mem::replace(&mut self.places[self.bucket], self.end as u32);
        let found = found as usize;
        let Some(&before) = self.text[..found.max(MARGIN)].last_chunk() else { return };
        let length = (u128::from_be_bytes(before) ^ self.recent).trailing_zeros() as usize / 8;
        let is_longer = (found != 0) & (length > self.length.max(SHORTEST - 1));
        self.place = select_unpredictable(is_longer, found, self.place);
        self.length = select_unpredictable(is_longer, length, self.length);
        self.misses = select_unpredictable(is_longer, 0, self.misses);
    }
}
