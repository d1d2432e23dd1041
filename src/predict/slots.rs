//! Counts and children for the nodes of a tree, holding only the symbols in use.

use serde::{Deserialize, Serialize};

use super::growth::grow;
use crate::error::{Result, ensure};
use crate::saved::is_count;
use crate::symbols::Symbol;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Slot {
    pub symbol: Symbol,
    /// Zero, which is the root, for none.
    pub child: u32,
    pub count: f64,
}

/// One node's slots, in order of symbol. Its room is its length rounded up to a power of two.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct SlotRow {
    start: u32,
    len: u32,
}

impl SlotRow {
    pub const EMPTY: Self = Self { start: 0, len: 0 };

    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    fn room(self) -> usize {
        if self.len == 0 { 0 } else { (self.len as usize).next_power_of_two() }
    }
}

/// Every row of a tree, in one allocation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Slots(Vec<Slot>);

impl Slots {
    #[inline]
    pub fn of(&self, row: SlotRow) -> &[Slot] {
        &self.0[row.range()]
    }

    #[inline]
    fn find(&self, row: SlotRow, symbol: Symbol) -> std::result::Result<usize, usize> {
        let slots = self.of(row);
        // Busy nodes have every symbol, each in its own place.
        match slots.get(symbol as usize) {
            Some(slot) if slot.symbol == symbol => Ok(symbol as usize),
            _ => slots.binary_search_by_key(&symbol, |slot| slot.symbol),
        }
    }

    #[inline]
    pub fn child(&self, row: SlotRow, symbol: Symbol) -> Option<usize> {
        let child = self.of(row)[self.find(row, symbol).ok()?].child;
        (child != 0).then_some(child as usize)
    }

    #[inline]
    pub fn count(&self, row: SlotRow, symbol: Symbol) -> f64 {
        self.find(row, symbol).map_or(0.0, |place| self.of(row)[place].count)
    }

    /// The slot of `symbol`, added if it is new.
    #[inline]
    pub fn entry(&mut self, row: &mut SlotRow, symbol: Symbol) -> &mut Slot {
        let place = self.find(*row, symbol).unwrap_or_else(|place| self.insert(row, place, symbol));
        &mut self.0[row.start as usize + place]
    }

    fn insert(&mut self, row: &mut SlotRow, place: usize, symbol: Symbol) -> usize {
        if row.len as usize == row.room() {
            *row = self.copy(*row, (2 * row.room()).max(1));
        }
        row.len += 1;
        let slots = &mut self.0[row.range()][place..];
        slots.copy_within(..slots.len() - 1, 1);
        slots[0] = Slot { symbol, ..Slot::default() };
        place
    }

    fn copy(&mut self, row: SlotRow, room: usize) -> SlotRow {
        let start = self.0.len();
        self.0.extend_from_within(row.range());
        self.0.resize(start + room, Slot::default());
        SlotRow { start: start as u32, len: row.len }
    }

    /// A new row with the same counts and no children.
    pub fn copy_counts(&mut self, row: SlotRow) -> SlotRow {
        let copy = self.copy(row, row.room());
        self.0[copy.range()].iter_mut().for_each(|slot| slot.child = 0);
        copy
    }

    /// Makes room for `slots` more, and for the moves that they cause on average.
    pub fn reserve(&mut self, slots: usize) -> Result<()> {
        grow(&mut self.0, slots.saturating_mul(4))
    }

    pub fn validate(
        &self,
        row: SlotRow,
        alphabet: usize,
        fits: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let is_sound = |slot: &Slot| {
            (slot.symbol as usize) < alphabet
                && is_count(slot.count)
                && (slot.child == 0 || fits(slot.child as usize))
        };
        let has_room = row.start as usize + row.room() <= self.0.len();
        ensure!(has_room && self.of(row).iter().all(is_sound), Format, "wrong counts");
        ensure!(self.of(row).is_sorted_by(|a, b| a.symbol < b.symbol), Format, "wrong order");
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    /// The sum of a row's counts.
    pub fn total(&self, row: SlotRow) -> f64 {
        self.of(row).iter().map(|slot| slot.count).sum()
    }

    /// Whether no two of these valid rows share room.
    pub fn are_apart(&self, rows: impl Iterator<Item = SlotRow>) -> bool {
        let mut is_used = vec![false; self.0.len()];
        let mut places = rows.flat_map(|row| row.start as usize..row.start as usize + row.room());
        places.all(|place| !std::mem::replace(&mut is_used[place], true))
    }
}
