//! How sequences begin.
//!
//! Soon after a restart the context is shorter than the tree is deep. Where a tree would split such
//! a context, it uses one more branch, "the sequence starts here". That branch has its own counts,
//! since first symbols often differ from the rest. Until it has many, it leans on everything that
//! followed the same context anywhere.

use serde::{Deserialize, Serialize};

use crate::error::{Result, ensure};
use crate::predict::growth::grow;
use crate::predict::slots::{Slot, SlotRow, Slots};
use crate::symbols::Symbol;

/// The probability of a symbol that followed a start `count` times in `total`, and that has the
/// probability `anywhere` after the same context. With a uniform `anywhere` it is the KT estimate.
#[inline]
pub(crate) fn after_start(count: f64, total: f64, anywhere: f64, alphabet: usize) -> f64 {
    let strength = alphabet as f64 / 2.0;
    (count + strength * anywhere) / (total + strength)
}

/// The beginnings of all sequences so far, as a tree whose root is the empty one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Starts {
    /// For each beginning: what followed it, and the sum of those counts.
    nodes: Vec<(SlotRow, f64)>,
    slots: Slots,
    /// The node of the current sequence.
    current: usize,
    /// How many more symbols the context needs to be whole.
    pub lacking: usize,
}

/// What followed one beginning.
pub(super) struct Start<'a> {
    counts: &'a [Slot],
    total: f64,
}

impl Start<'_> {
    /// Turns the law after the same context anywhere into the law after this start.
    pub fn refine(&self, probs: &mut [f64]) {
        let (m, mut counts) = (probs.len(), self.counts.iter().peekable());
        for (symbol, prob) in (0..).zip(probs) {
            let count = counts.next_if(|slot| slot.symbol == symbol).map_or(0.0, |slot| slot.count);
            *prob = after_start(count, self.total, *prob, m);
        }
    }
}

impl Starts {
    pub fn new() -> Self {
        Self { nodes: vec![(SlotRow::EMPTY, 0.0)], slots: Slots::default(), current: 0, lacking: 0 }
    }

    pub fn restart(&mut self, depth: usize) {
        (self.current, self.lacking) = (0, depth);
    }

    pub fn current(&self) -> Start<'_> {
        let (row, total) = self.nodes[self.current];
        Start { counts: self.slots.of(row), total }
    }

    /// Counts `symbol` while the context is short, and returns its count and the total before.
    pub fn learn(&mut self, symbol: Symbol) -> (f64, f64) {
        let unused = self.nodes.len();
        let (row, total) = &mut self.nodes[self.current];
        let slot = self.slots.entry(row, symbol);
        let before = (slot.count, *total);
        slot.count += 1.0;
        *total += 1.0;
        self.lacking -= 1;
        if self.lacking > 0 && slot.child == 0 {
            slot.child = unused as u32;
            self.nodes.push((SlotRow::EMPTY, 0.0));
        }
        self.current = slot.child as usize;
        before
    }

    pub fn reserve(&mut self, steps: usize) -> Result<()> {
        let steps = steps.min(self.lacking);
        grow(&mut self.nodes, steps)?;
        self.slots.reserve(steps)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..]) + self.slots.bytes()
    }

    pub fn validate(&self, alphabet: usize, depth: usize) -> Result<()> {
        ensure!(self.current < self.nodes.len() && self.lacking <= depth, Format, "wrong start");
        for &(row, total) in &self.nodes {
            self.slots.validate(row, alphabet, |child| child < self.nodes.len())?;
            ensure!(total == self.slots.total(row), Format, "wrong counts");
        }
        ensure!(self.slots.are_apart(self.nodes.iter().map(|node| node.0)), Format, "wrong rows");
        Ok(())
    }
}
