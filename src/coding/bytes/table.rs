//! The hashed table of contexts. The 15 decisions of a nibble share one slot.

use std::hint::select_unpredictable;

use super::lanes::{NibbleLanes, NibbleRow};
use super::nodes::{NO_NIBBLE, PATHS, opinion, visited};
use crate::error::{Result, with_room};
use crate::simd::prefetch;

/// Multiplying by this spreads a context over the high bits of a hash.
pub const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;
pub const CONTEXTS: usize = 6;
/// The most slots for each context: the last 1, 2, 3 and 4 bytes, the word, and the skip.
const MOST_SLOTS: [usize; CONTEXTS] = [1 << 13, 1 << 16, 1 << 17, 1 << 18, 1 << 17, 1 << 16];

/// A loop over the contexts that is sure to be unrolled.
#[inline(always)]
pub fn each_context(mut visit: impl FnMut(usize)) {
    const { assert!(CONTEXTS == 6) };
    visit(0);
    visit(1);
    visit(2);
    visit(3);
    visit(4);
    visit(5);
}

/// One context's nodes. The spare lane holds 8 bits of the context's hash, the slot's
/// [grade](NEXT_GRADE) and the last nibble that it saw.
type HashSlot = NibbleRow;

/// A grade is 4 times the number of changes of nibble plus the length of the latest run, each
/// stopping at 3; an empty slot has grade 0. This gives the next after a change, and a repeat.
const NEXT_GRADE: [[u8; 16]; 2] = [
    [1, 5, 5, 5, 9, 9, 9, 9, 13, 13, 13, 13, 13, 13, 13, 13],
    [1, 2, 3, 3, 5, 6, 7, 7, 9, 10, 11, 11, 13, 14, 15, 15],
];

/// A slot's grade and last nibble, as the low byte of its spare lane, or [`SlotHistory::NONE`].
#[derive(Clone, Copy, Default)]
pub struct SlotHistory(u16);

impl SlotHistory {
    /// The slot belongs to another context.
    const NONE: u16 = NO_NIBBLE as u16;

    #[inline(always)]
    pub const fn grade(self) -> usize {
        self.0 as usize >> 4 & 15
    }

    /// The last nibble, or [`NO_NIBBLE`].
    #[inline(always)]
    pub const fn last(self) -> usize {
        self.0 as usize & (NO_NIBBLE | 15)
    }
}

/// For each record and nibble, the next record.
static NEXT_RECORD: [[u8; 16]; SlotHistory::NONE as usize + 1] = {
    let mut next = [[0; 16]; SlotHistory::NONE as usize + 1];
    let mut index = 0;
    while index < 16 * next.len() {
        let (record, nibble) = (SlotHistory(index as u16 / 16), index % 16);
        let grade = NEXT_GRADE[(record.last() == nibble) as usize][record.grade()];
        next[index / 16][nibble] = grade << 4 | nibble as u8;
        index += 1;
    }
    next
};

/// Where a context's slot lies, and in the second byte of `check` what tells it from others there.
#[derive(Clone, Copy, Default)]
pub struct Address {
    pub index: u32,
    pub check: u32,
}

/// What a slot held.
#[derive(Clone, Copy)]
pub struct Found<V> {
    nodes: V,
    pub record: SlotHistory,
}

impl<V: NibbleLanes> Found<V> {
    #[inline(always)]
    pub fn opinion(self) -> V {
        opinion(self.nodes)
    }
}

/// The slots of one kind of context.
#[derive(Clone, Copy)]
pub struct Region {
    start: u32,
    size: u32,
}

impl Region {
    /// `prefix` is zero, or 16 plus the byte's high nibble.
    #[inline(always)]
    pub fn address(self, context: u32, prefix: u8) -> Address {
        let offset = u64::from(prefix).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        let hash = u64::from(context).wrapping_mul(SPREAD).wrapping_add(offset);
        let index = self.start + (((hash >> 32) * u64::from(self.size)) >> 32) as u32;
        Address { index, check: (hash >> 16) as u32 & 0xFF00 }
    }
}

/// The regions for `len` bytes, which are in proportion up to a bound, and their empty slots.
pub fn allocate(len: usize) -> Result<([Region; CONTEXTS], Vec<HashSlot>)> {
    let mut total = 0;
    let regions = MOST_SLOTS.map(|most| {
        let size = most.min(2 * len + 1).min(4096 + len / 4);
        total += size;
        Region { start: (total - size) as u32, size: size as u32 }
    });
    let mut slots = with_room(total, "the compression model")?;
    slots.resize(total, HashSlot::ZERO);
    Ok((regions, slots))
}

impl Address {
    /// Starts to fetch the slot.
    #[inline(always)]
    pub fn fetch(self, slots: &[HashSlot]) {
        prefetch(slots.as_ptr().wrapping_add(self.index as usize));
    }

    #[inline(always)]
    pub fn read<V: NibbleLanes>(self, slots: &[HashSlot]) -> Found<V> {
        let slot = &slots[self.index as usize];
        let record = slot.0[0] as u16 ^ self.check as u16;
        let nodes =
            V::load(select_unpredictable(record < SlotHistory::NONE, slot, &HashSlot::ZERO));
        Found { nodes, record: SlotHistory(record.min(SlotHistory::NONE)) }
    }

    /// Stores what was `found` here, once it has learnt `nibble`.
    #[inline(always)]
    pub fn write<V: NibbleLanes>(self, slots: &mut [HashSlot], found: Found<V>, nibble: u8) {
        let (slot, nibble) = (&mut slots[self.index as usize], usize::from(nibble & 15));
        let record = NEXT_RECORD[usize::from(found.record.0)][nibble];
        *slot = visited(found.nodes, &PATHS[nibble]).row();
        slot.0[0] = self.check as i16 | i16::from(record);
    }
}
