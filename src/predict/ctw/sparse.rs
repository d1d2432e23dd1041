//! Large trees, holding only the contexts seen.
//!
//! A chain of contexts that never branched has one set of counts, so it is one node. Each symbol
//! therefore adds at most two nodes, whatever the depth.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::starts::Start;
use super::weights::{BranchWeights, reweigh};
use crate::error::{Result, ensure};
use crate::predict::growth::grow;
use crate::predict::prior::TreePrior;
use crate::predict::slots::{SlotRow, Slots};
use crate::simd::prefetch;
use crate::symbols::Symbol;

/// The steps whose nodes are fetched together, once a tree has more bytes than a core's cache.
pub(super) const AHEAD: usize = 16;
const CACHED: usize = 1 << 19;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct SparseNode {
    weights: BranchWeights,
    total: f64,
    /// For each symbol: how often it came next, and the child that has it one step further back.
    row: SlotRow,
    /// The length of the chain's longest context.
    depth: u32,
    /// Where that context ends in the archive.
    end: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sparse {
    prior: TreePrior,
    /// The root, if any, is first.
    nodes: Vec<SparseNode>,
    slots: Slots,
    /// The stretches of the past that some node spells.
    archive: Vec<u16>,
    /// Ends with the current context.
    recent: Vec<u16>,
    /// How many symbols of the current context the archive does not end with.
    unarchived: usize,
    #[serde(skip)]
    path: Vec<usize>,
    /// [`TreePrior::log2_stop_within`] for each number of levels.
    #[serde(skip)]
    stops: OnceLock<Vec<f64>>,
}

/// Where the current context leaves the tree.
enum Departure {
    /// It ends where the last node does.
    Leaf,
    /// The last node has no child for it.
    Below,
    /// It follows the last node's chain, which starts at depth `top`, only down to `depth`.
    Within { top: usize, depth: usize },
}

impl Sparse {
    pub fn new(prior: TreePrior) -> Self {
        let (recent, unarchived) = (vec![0; prior.depth()], prior.depth());
        let (nodes, slots, archive, path, stops) = Default::default();
        Self { prior, nodes, slots, archive, recent, unarchived, path, stops }
    }

    pub fn prior(&self) -> TreePrior {
        self.prior
    }

    pub fn push_context(&mut self, symbol: Symbol) {
        let depth = self.prior.depth();
        if self.recent.len() > 2 * depth + 64 {
            self.recent.drain(..self.recent.len() - depth);
        }
        self.recent.push(symbol as u16);
        self.unarchived = depth.min(self.unarchived + 1);
    }

    /// The symbol that extends the current context of length `depth`.
    fn behind(&self, depth: usize) -> Symbol {
        self.recent[self.recent.len() - 1 - depth].into()
    }

    fn archived_behind(&self, node: &SparseNode, depth: usize) -> Symbol {
        self.archive[node.end as usize - 1 - depth].into()
    }

    /// Visits the nodes whose whole chain the last `known` symbols follow. Returns the last node met.
    #[inline]
    fn walk(&self, known: usize, mut visit: impl FnMut(usize)) -> (usize, Departure) {
        let (mut index, mut top) = (0, 0);
        loop {
            let node = &self.nodes[index];
            let bottom = node.depth as usize;
            let differs = |&depth: &usize| self.behind(depth) != self.archived_behind(node, depth);
            if let Some(depth) = (top..bottom.min(known)).find(differs) {
                return (index, Departure::Within { top, depth });
            }
            if known < bottom {
                return (index, Departure::Within { top, depth: known });
            }
            visit(index);
            if bottom == known {
                return (index, Departure::Leaf);
            }
            match self.slots.child(node.row, self.behind(bottom)) {
                Some(child) => (index, top) = (child, bottom + 1),
                None => return (index, Departure::Below),
            }
        }
    }

    /// Asks for the nodes that the next few `symbols` will visit. One walk waits for memory at every
    /// node, but these take turns, and so wait together.
    pub fn fetch_for(&self, symbols: &[Symbol]) {
        if symbols.len() < 2 || size_of_val(&self.nodes[..]) < CACHED {
            return;
        }
        let behind = |step: usize, depth: usize| match depth.checked_sub(step) {
            Some(depth) => self.behind(depth),
            None => symbols[step - 1 - depth],
        };
        let mut walks: [(usize, usize); AHEAD] = std::array::from_fn(|step| (step, 0));
        let mut walking = symbols.len().min(AHEAD);
        while walking > 0 {
            for &(_, index) in &walks[..walking] {
                let node = &self.nodes[index];
                prefetch(self.slots.of(node.row).as_ptr());
                prefetch(self.archive[..node.end as usize].as_ptr_range().end.wrapping_sub(1));
            }
            for walk in 0..std::mem::take(&mut walking) {
                let (step, index) = walks[walk];
                let SparseNode { row, depth, .. } = self.nodes[index];
                if (depth as usize) < self.prior.depth()
                    && let Some(child) = self.slots.child(row, behind(step, depth as usize))
                {
                    prefetch(&self.nodes[child].weights);
                    prefetch(&self.nodes[child].end);
                    walks[walking] = (step, child);
                    walking += 1;
                }
            }
        }
    }

    /// The weights of the two parts of a chain from depth `top`, cut below `depth`.
    fn cut(&self, node: &SparseNode, top: usize, depth: usize) -> (BranchWeights, BranchWeights) {
        if self.prior.is_full() {
            return (BranchWeights::LEAF, BranchWeights::LEAF);
        }
        let stops = self.stops.get_or_init(|| {
            (0..=self.prior.depth() + 1).map(|levels| self.prior.log2_stop_within(levels)).collect()
        });
        let stop = |levels: usize| stops[levels];
        let (above, below) = (depth + 1 - top, node.depth as usize - depth);
        let pass = above as f64 * self.prior.log2_split();
        if node.depth as usize == self.prior.depth() {
            return (BranchWeights::from_log2_odds(stop(above) - pass), BranchWeights::LEAF);
        }
        let lower = node.weights.log2_odds() + pass + stop(below) - stop(above + below);
        let lower_stops = lower.min(0.0) - libm::log2(1.0 + libm::exp2(-lower.abs()));
        let upper = stop(above) - pass - stop(below) + lower_stops;
        (BranchWeights::from_log2_odds(upper), BranchWeights::from_log2_odds(lower))
    }

    fn is_mixed(&self, depth: usize) -> bool {
        !self.prior.is_full() || depth == self.prior.depth()
    }

    pub fn predict(&self, probs: &mut [f64]) {
        let (floor, left, _) = self.mix_up_to(self.prior.depth(), probs);
        let m = self.prior.alphabet() as f64;
        probs.iter_mut().for_each(|prob| *prob += floor + left / m);
    }

    /// The law after a context of only `known` symbols, which begins its sequence.
    pub fn predict_short(&self, known: usize, start: &Start, probs: &mut [f64]) {
        let (floor, left, node) = self.mix_up_to(known, probs);
        let (row, total) = node.map_or((SlotRow::EMPTY, 0.0), |node| (node.row, node.total));
        let total = total + probs.len() as f64 / 2.0;
        let mut beyond = vec![0.5 / total; probs.len()];
        self.slots
            .of(row)
            .iter()
            .for_each(|slot| beyond[slot.symbol as usize] += slot.count / total);
        start.refine(&mut beyond);
        probs.iter_mut().zip(beyond).for_each(|(prob, beyond)| *prob += floor + left * beyond);
    }

    /// Writes what the counts of the contexts up to `known` symbols add to the law. Returns what
    /// their priors add to every symbol, the weight that is left, and the longest's node if any.
    #[inline]
    fn mix_up_to(&self, known: usize, probs: &mut [f64]) -> (f64, f64, Option<&SparseNode>) {
        let m = self.prior.alphabet() as f64;
        probs.fill(0.0);
        let (mut left, mut floor, mut longest) = (1.0, 0.0, None);
        let mut mix = |node: &SparseNode, depth: usize, weights: BranchWeights| {
            if self.is_mixed(depth) {
                let share = left * weights.stop / (node.total + m / 2.0);
                for slot in self.slots.of(node.row) {
                    probs[slot.symbol as usize] += share * slot.count;
                }
                floor += share / 2.0;
                // Products of negligible weights would turn subnormal, and slow.
                left = if left * weights.split < 1e-60 { 0.0 } else { left * weights.split };
            }
        };
        if !self.nodes.is_empty() {
            let (last, exit) = self.walk(known, |index| {
                let node = &self.nodes[index];
                mix(node, node.depth as usize, node.weights);
            });
            let reached = match exit {
                Departure::Within { top, depth } => {
                    mix(&self.nodes[last], depth, self.cut(&self.nodes[last], top, depth).0);
                    depth
                }
                Departure::Leaf | Departure::Below => self.nodes[last].depth as usize,
            };
            longest = (reached == known).then(|| &self.nodes[last]);
        }
        (floor, left, longest)
    }

    /// Adds an empty chain for the current contexts of lengths `top` to `known`.
    fn add_leaf(&mut self, top: usize, known: usize) -> usize {
        self.archive.extend(&self.recent[self.recent.len() - self.unarchived..]);
        self.unarchived = 0;
        let weights = if known == self.prior.depth() || self.prior.is_full() {
            BranchWeights::LEAF
        } else {
            let levels = known + 1 - top;
            let pass = levels as f64 * self.prior.log2_split();
            BranchWeights::from_log2_odds(self.prior.log2_stop_within(levels) - pass)
        };
        let (depth, end) = (known as u32, self.archive.len() as u32);
        self.nodes.push(SparseNode { weights, total: 0.0, row: SlotRow::EMPTY, depth, end });
        self.nodes.len() - 1
    }

    /// Moves the part of a chain below `depth`, with its children, into a new node.
    fn branch(&mut self, index: usize, top: usize, depth: usize) {
        let node = self.nodes[index];
        let (weights, lower) = self.cut(&node, top, depth);
        let mut row = self.slots.copy_counts(node.row);
        let symbol = self.archived_behind(&node, depth);
        self.slots.entry(&mut row, symbol).child = self.nodes.len() as u32;
        self.nodes.push(SparseNode { weights: lower, ..node });
        self.nodes[index] = SparseNode { weights, row, depth: depth as u32, ..node };
    }

    /// The nodes of the last `known` symbols, with those added that were lacking.
    fn take_path(&mut self, known: usize) -> Vec<usize> {
        let mut path = std::mem::take(&mut self.path);
        path.clear();
        if self.nodes.is_empty() {
            path.push(self.add_leaf(0, known));
            return path;
        }
        let (last, exit) = self.walk(known, |index| path.push(index));
        if let Departure::Within { top, depth } = exit {
            self.branch(last, top, depth);
            path.push(last);
        }
        let reached = self.nodes[last].depth as usize;
        if reached < known {
            let (leaf, symbol) = (self.add_leaf(reached + 1, known), self.behind(reached));
            self.slots.entry(&mut self.nodes[last].row, symbol).child = leaf as u32;
            path.push(leaf);
        }
        path
    }

    /// Counts `symbol`, and returns the probability that the node's counts had given it.
    #[inline(always)]
    fn count(&mut self, index: usize, symbol: Symbol) -> f64 {
        let node = &mut self.nodes[index];
        let slot = self.slots.entry(&mut node.row, symbol);
        let own = (slot.count + 0.5) / (node.total + self.prior.alphabet() as f64 / 2.0);
        slot.count += 1.0;
        node.total += 1.0;
        own
    }

    /// Learns `symbol`, and returns the probability that it had.
    pub fn learn(&mut self, symbol: Symbol) -> f64 {
        assert!((symbol as usize) < self.prior.alphabet(), "the symbol is outside the alphabet");
        let path = self.take_path(self.prior.depth());
        let levels = if self.prior.is_full() { 1 } else { path.len() };
        let mut chance = 0.0;
        for (height, &index) in path.iter().rev().take(levels).enumerate() {
            let own = self.count(index, symbol);
            let BranchWeights { stop, split, scale } = &mut self.nodes[index].weights;
            chance = if height == 0 { own } else { reweigh(stop, split, scale, own, chance) };
        }
        self.path = path;
        self.push_context(symbol);
        chance
    }

    /// Learns `symbol` in every context up to `known` symbols, and returns the probability that it
    /// had. `beyond` gives what a split of the longest would predict, from what its counts do.
    pub fn learn_up_to(
        &mut self,
        known: usize,
        symbol: Symbol,
        beyond: impl Fn(f64) -> f64,
    ) -> f64 {
        let (path, mut chance) = (self.take_path(known), 0.0);
        for (height, &index) in path.iter().rev().enumerate() {
            let own = self.count(index, symbol);
            if height == 0 {
                chance = beyond(own);
            }
            if !self.prior.is_full() {
                let BranchWeights { stop, split, scale } = &mut self.nodes[index].weights;
                chance = reweigh(stop, split, scale, own, chance);
            }
        }
        self.path = path;
        self.push_context(symbol);
        chance
    }

    /// Gives each shorter context of a full tree the sum of its children's counts.
    pub fn count_shorter(&mut self) {
        let is_shorter = |&index: &usize| (self.nodes[index].depth as usize) < self.prior.depth();
        let mut shorter: Vec<usize> = (0..self.nodes.len()).filter(is_shorter).collect();
        shorter.sort_unstable_by_key(|&index| std::cmp::Reverse(self.nodes[index].depth));
        for index in shorter {
            let mut row = self.nodes[index].row;
            let own = self.slots.of(row).to_vec();
            own.iter().for_each(|slot| self.slots.entry(&mut row, slot.symbol).count = 0.0);
            for child in own.iter().filter(|slot| slot.child != 0) {
                for slot in self.slots.of(self.nodes[child.child as usize].row).to_vec() {
                    self.slots.entry(&mut row, slot.symbol).count += slot.count;
                }
            }
            (self.nodes[index].row, self.nodes[index].total) = (row, self.slots.total(row));
        }
    }

    pub fn reserve(&mut self, steps: usize) -> Result<()> {
        let depth = self.prior.depth();
        grow(&mut self.nodes, steps.saturating_mul(2))?;
        grow(&mut self.archive, steps.saturating_add(depth))?;
        self.slots.reserve(steps.saturating_mul(depth.min(64) + 4))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..]) + size_of_val(&self.archive[..]) + self.slots.bytes()
    }

    pub fn validate(&self) -> Result<()> {
        let (m, depth) = (self.prior.checked()?.alphabet(), self.prior.depth());
        let in_alphabet = self.archive.iter().chain(&self.recent).all(|&s| usize::from(s) < m);
        let has_context = self.recent.len() >= depth && self.unarchived <= depth;
        let is_archived = self.archive.len() + self.unarchived >= depth;
        ensure!(in_alphabet && has_context && is_archived, Format, "wrong context");
        for node in &self.nodes {
            let is_deeper =
                |child: usize| self.nodes.get(child).is_some_and(|c| c.depth > node.depth);
            self.slots.validate(node.row, m, is_deeper)?;
            let is_spelt = (depth..=self.archive.len()).contains(&(node.end as usize));
            ensure!(is_spelt && node.depth as usize <= depth, Format, "wrong node");
            let may_split = !self.prior.is_full() && (node.depth as usize) < depth;
            let adds_up = node.total == self.slots.total(node.row);
            ensure!(adds_up && node.weights.is_sound(may_split), Format, "wrong counts");
        }
        ensure!(self.slots.are_apart(self.nodes.iter().map(|node| node.row)), Format, "wrong rows");
        Ok(())
    }
}
