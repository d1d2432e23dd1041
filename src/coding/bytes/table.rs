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

/// The model works on two contexts at a time.
pub const PAIRS: usize = CONTEXTS / 2;

/// A loop over the pairs of contexts that is sure to be unrolled.
#[inline(always)]
pub fn each_pair<T>(mut visit: impl FnMut(usize) -> T) -> [T; PAIRS] {
    [visit(0), visit(1), visit(2)]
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
pub struct SlotHistory(u32);

impl SlotHistory {
    /// The slot belongs to another context.
    const NONE: u32 = NO_NIBBLE as u32;

    #[inline(always)]
    pub const fn is_seen(self) -> bool {
        self.grade() != 0
    }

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

/// For each nibble and record, the next record.
static NEXT_RECORD: [[u8; SlotHistory::NONE as usize + 1]; 16] = {
    let mut next = [[0; SlotHistory::NONE as usize + 1]; 16];
    let mut index = 0;
    while index < 16 * next[0].len() {
        let (record, nibble) = (SlotHistory(index as u32 / 16), index % 16);
        let grade = NEXT_GRADE[(record.last() == nibble) as usize][record.grade()];
        next[nibble][index / 16] = grade << 4 | nibble as u8;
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

/// What the slots of two contexts held.
#[derive(Clone, Copy)]
pub struct Found<V> {
    nodes: V,
    pub records: [SlotHistory; 2],
}

impl<V: NibbleLanes> Found<V> {
    #[inline(always)]
    pub fn read(slots: &[HashSlot], addresses: [Address; 2]) -> Self {
        let (first, second) = (addresses[0].read(slots), addresses[1].read(slots));
        Self { nodes: V::pair(first.0, second.0), records: [first.1, second.1] }
    }

    #[inline(always)]
    pub fn opinions(self) -> V {
        opinion(self.nodes)
    }

    /// Stores the slots again, once they have learnt `nibble`.
    #[inline(always)]
    pub fn write(self, slots: &mut [HashSlot], addresses: [Address; 2], nibble: u8) {
        let nibble = usize::from(nibble & 15);
        let rows = visited(self.nodes, &PATHS[nibble]).rows();
        for side in 0..2 {
            let slot = &mut slots[addresses[side].index as usize];
            let record = NEXT_RECORD[nibble][self.records[side].0 as usize];
            *slot = rows[side];
            slot.0[0] = addresses[side].check as i16 | i16::from(record);
        }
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

    /// The slot's nodes and history, which are empty if it belongs to another context.
    #[inline(always)]
    fn read(self, slots: &[HashSlot]) -> (&HashSlot, SlotHistory) {
        let slot = &slots[self.index as usize];
        let record = u32::from(slot.0[0] as u16) ^ self.check;
        let nodes = select_unpredictable(record < SlotHistory::NONE, slot, &HashSlot::ZERO);
        (nodes, SlotHistory(record.min(SlotHistory::NONE)))
    }
}
