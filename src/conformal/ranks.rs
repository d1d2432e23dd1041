//! A multiset of scores that ranks a new one in logarithmic time: a B-tree with counts.

use std::mem::offset_of;

use serde::ser::SerializeSeq;
use serde::{Deserialize, Serialize, Serializer};

use crate::error::{Error, Result, ensure};
use crate::ocm::reserve;
use crate::simd::prefetch;

const WIDTH: usize = 32;
/// A restored node has this many entries, which leaves it room to grow.
const RESTORED: usize = 24;
/// Prefetching costs more than it saves in a tree of fewer nodes.
const CACHED_NODES: usize = 1 << 14;

/// In a leaf, distinct scores and their copies. Above, each child's least possible score and how
/// many it holds. Unused places hold NaN and 0, so that loops can run over them all.
#[derive(Clone, Debug)]
#[repr(C)]
struct RankNode {
    len: usize,
    keys: [f64; WIDTH],
    counts: [u32; WIDTH],
    /// Last, because a leaf never touches it.
    children: [u32; WIDTH],
}

impl RankNode {
    const EMPTY: Self =
        Self { keys: [f64::NAN; WIDTH], counts: [0; WIDTH], children: [0; WIDTH], len: 0 };

    /// How many keys are at most `score`.
    fn place(&self, score: f64) -> usize {
        // Two rounds of comparisons, with no branch to miss.
        let at_most = |at: usize| usize::from(self.keys[at] <= score);
        let first = 4 * (1..WIDTH / 4).map(|group| at_most(4 * group - 1)).sum::<usize>();
        first + (0..4).map(|at| at_most(first + at)).sum::<usize>()
    }

    /// Inlined into a loop over levels, it is vectorised across them, which is three times slower.
    #[inline(never)]
    fn count_from(&self, place: usize) -> u32 {
        const MASKS: [[u32; WIDTH]; 2] = [[0; WIDTH], [u32::MAX; WIDTH]];
        let masks = &MASKS.as_flattened()[WIDTH - place..][..WIDTH];
        self.counts.iter().zip(masks).map(|(count, mask)| count & mask).sum()
    }

    /// Asks for each cache line that a search reads.
    #[inline(always)]
    fn prefetch(&self, is_leaf: bool) {
        let bytes = if is_leaf { offset_of!(Self, children) } else { size_of::<Self>() };
        let start = std::ptr::from_ref(self).cast::<u8>();
        (0..bytes).step_by(64).chain([bytes - 1]).for_each(|at| prefetch(start.wrapping_add(at)));
    }

    fn insert(&mut self, place: usize, key: f64, count: u32, child: Option<u32>) {
        self.keys.copy_within(place..self.len, place + 1);
        self.counts.copy_within(place..self.len, place + 1);
        (self.keys[place], self.counts[place]) = (key, count);
        if let Some(child) = child {
            self.children.copy_within(place..self.len, place + 1);
            self.children[place] = child;
        }
        self.len += 1;
    }

    /// Moves the upper half of a full node to a new one.
    fn split(&mut self) -> Self {
        const HALF: usize = WIDTH / 2;
        let mut upper = Self { len: HALF, ..Self::EMPTY };
        upper.keys[..HALF].swap_with_slice(&mut self.keys[HALF..]);
        upper.counts[..HALF].swap_with_slice(&mut self.counts[HALF..]);
        upper.children[..HALF].swap_with_slice(&mut self.children[HALF..]);
        self.len = HALF;
        upper
    }
}

/// Fewer than 2^32 scores, none of them NaN. It is stored as a list of scores and their copies.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<(f64, u32)>")]
pub(super) struct Ranks {
    nodes: Vec<RankNode>,
    root: usize,
    height: usize,
    len: usize,
    /// The score ranked last, which is mostly added next, unless the tree has changed since.
    ranked: Option<f64>,
    /// Its node at each level from the root down, and its place there.
    path: Vec<(usize, usize)>,
}

impl Ranks {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..])
    }

    /// Asks for the nodes that each score leads to in its tree. They go down a level at a time
    /// together, so their cache misses overlap, where one score's must wait for each other.
    pub fn prefetch<'a>(coming: impl Iterator<Item = (&'a Self, f64)>) {
        let start = |(ranks, score): (&'a Self, f64)| {
            let is_worth_it = ranks.nodes.len() >= CACHED_NODES && !score.is_nan();
            is_worth_it.then(|| (ranks, score, &ranks.nodes[ranks.root], ranks.height))
        };
        let mut paths: Vec<_> = coming.filter_map(start).collect();
        while !paths.is_empty() {
            paths.retain_mut(|(ranks, score, node, height)| {
                let Some(below) = height.checked_sub(1) else { return false };
                let child = node.children[node.place(*score) - 1];
                (*node, *height) = (&ranks.nodes[child as usize], below);
                true
            });
            // The levels further up stay in the cache.
            for &(_, _, node, height) in paths.iter().filter(|path| path.3 <= 1) {
                node.prefetch(height == 0);
            }
        }
    }

    /// How many scores are greater than this one, and how many equal it.
    pub fn rank(&mut self, score: f64) -> (usize, usize) {
        if self.nodes.is_empty() {
            return (0, 0);
        }
        self.path.resize(self.height + 1, (0, 0));
        let (mut number, mut greater, mut equal) = (self.root, 0, 0);
        for (level, step) in self.path.iter_mut().enumerate() {
            let node = &self.nodes[number];
            let place = node.place(score);
            *step = (number, place);
            greater += node.count_from(place);
            if level < self.height {
                number = node.children[place - 1] as usize;
            } else if place > 0 && node.keys[place - 1] == score {
                equal = node.counts[place - 1];
            }
        }
        self.ranked = Some(score);
        (greater as usize, equal as usize)
    }

    /// The score with `above` others over it.
    pub fn descending(&self, above: usize) -> Option<f64> {
        let mut below = self.len.checked_sub(above + 1)? as u32;
        let (mut node, mut score) = (self.root, None);
        for _ in 0..=self.height {
            let RankNode { keys, counts, children, .. } = &self.nodes[node];
            let mut place = 0;
            while below >= counts[place] {
                below -= counts[place];
                place += 1;
            }
            (node, score) = (children[place] as usize, Some(keys[place]));
        }
        score
    }

    /// Fails where the next [`add`](Self::add) could run out of memory.
    pub fn make_room(&mut self) -> Result<()> {
        reserve(&mut self.nodes, self.height + 2)
    }

    pub fn add(&mut self, score: f64, copies: u32) {
        let was_ranked = self.ranked.take() == Some(score);
        let (leaf, place) = match self.path.split_last() {
            Some((&(leaf, place), above)) if was_ranked && self.nodes[leaf].len < WIDTH => {
                above
                    .iter()
                    .for_each(|&(node, place)| self.nodes[node].counts[place - 1] += copies);
                (leaf, place)
            }
            _ => self.descend(score, copies),
        };
        let leaf = &mut self.nodes[leaf];
        match place {
            1.. if leaf.keys[place - 1] == score => leaf.counts[place - 1] += copies,
            _ => leaf.insert(place, score, copies, None),
        }
        self.len += copies as usize;
    }

    /// Counts a new score down to its leaf and place, splitting the full nodes on the way.
    fn descend(&mut self, score: f64, copies: u32) -> (usize, usize) {
        if self.nodes.is_empty() {
            self.nodes.push(RankNode::EMPTY);
        }
        if self.nodes[self.root].len == WIDTH {
            let mut root = RankNode::EMPTY;
            root.insert(0, f64::NEG_INFINITY, self.len as u32, Some(self.root as u32));
            (self.root, self.height) = (self.nodes.len(), self.height + 1);
            self.nodes.push(root);
        }
        let mut node = self.root;
        for _ in 0..self.height {
            let mut place = self.nodes[node].place(score) - 1;
            let child = self.nodes[node].children[place] as usize;
            if self.nodes[child].len == WIDTH {
                let (upper, number) = (self.nodes[child].split(), self.nodes.len() as u32);
                let (least, moved) = (upper.keys[0], upper.count_from(0));
                self.nodes.push(upper);
                self.nodes[node].counts[place] -= moved;
                self.nodes[node].insert(place + 1, least, moved, Some(number));
                place += usize::from(least <= score);
            }
            self.nodes[node].counts[place] += copies;
            node = self.nodes[node].children[place] as usize;
        }
        (node, self.nodes[node].place(score))
    }

    /// Removes one copy of a score that is present.
    #[cfg(any(test, feature = "conformal"))]
    pub fn remove(&mut self, score: f64) {
        let mut node = self.root;
        for level in 0..=self.height {
            let at = &mut self.nodes[node];
            let place = at.place(score) - 1;
            at.counts[place] -= 1;
            node = at.children[place] as usize;
            if level == self.height && at.counts[place] == 0 {
                at.keys.copy_within(place + 1.., place);
                at.counts.copy_within(place + 1.., place);
                (at.keys[WIDTH - 1], at.counts[WIDTH - 1], at.len) = (f64::NAN, 0, at.len - 1);
            }
        }
        (self.len, self.ranked) = (self.len - 1, None);
    }

    fn leaves(&self) -> Vec<&RankNode> {
        let mut level = Vec::from_iter(self.nodes.get(self.root));
        for _ in 0..self.height {
            let children = level.iter().flat_map(|node| &node.children[..node.len]);
            level = children.map(|&child| &self.nodes[child as usize]).collect();
        }
        level
    }

    /// The distinct scores in ascending order, with their copies.
    pub fn counts(&self) -> impl Iterator<Item = (f64, u32)> {
        let leaves = self.leaves().into_iter();
        leaves.flat_map(|leaf| (0..leaf.len).map(|at| (leaf.keys[at], leaf.counts[at])))
    }
}

impl TryFrom<Vec<(f64, u32)>> for Ranks {
    type Error = Error;

    /// Builds the tree a level at a time, from the leaves up.
    fn try_from(mut entries: Vec<(f64, u32)>) -> Result<Self> {
        let len: u64 = entries.iter().map(|&(_, copies)| u64::from(copies)).sum();
        let are_counts = entries.iter().all(|(score, copies)| !score.is_nan() && *copies > 0);
        let ascends = entries.is_sorted_by(|a, b| a.0 < b.0);
        ensure!(are_counts && ascends && len <= i32::MAX as u64, Format, "these are not scores");
        let mut ranks = Self { len: len as usize, ..Self::default() };
        loop {
            let mut children = ranks.root as u32..;
            ranks.root = ranks.nodes.len();
            reserve(&mut ranks.nodes, entries.len().div_ceil(RESTORED))?;
            for entries in entries.chunks(RESTORED) {
                let mut node = RankNode { len: entries.len(), ..RankNode::EMPTY };
                for (at, (&(key, count), child)) in entries.iter().zip(&mut children).enumerate() {
                    (node.keys[at], node.counts[at], node.children[at]) = (key, count, child);
                }
                ranks.nodes.push(node);
            }
            if entries.len() <= RESTORED {
                return Ok(ranks);
            }
            let level = &ranks.nodes[ranks.root..];
            entries = level.iter().map(|node| (node.keys[0], node.count_from(0))).collect();
            entries[0].0 = f64::NEG_INFINITY;
            ranks.height += 1;
        }
    }
}

impl Serialize for Ranks {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let distinct = self.leaves().iter().map(|leaf| leaf.len).sum();
        let mut list = serializer.serialize_seq(Some(distinct))?;
        self.counts().try_for_each(|entry| list.serialize_element(&entry))?;
        list.end()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn ranks_equal_those_in_a_sorted_list() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let (mut ranks, mut list) = (Ranks::default(), Vec::<f64>::new());
        for step in 0..40_000 {
            let score = match rng.random_range(0..5000) {
                0..10 => f64::INFINITY,
                10..20 => f64::NEG_INFINITY,
                other => f64::from(other),
            };
            let (below, up_to) =
                (list.partition_point(|&s| s < score), list.partition_point(|&s| s <= score));
            assert_eq!(ranks.rank(score), (list.len() - up_to, up_to - below));
            assert_eq!(ranks.descending(below), list.iter().rev().nth(below).copied());
            // The list grows, drains and grows again.
            if below < list.len() && rng.random_bool(if step / 14_000 == 1 { 0.9 } else { 0.2 }) {
                ranks.remove(list.remove(below));
            } else {
                ranks.add(score, 1);
                list.insert(below, score);
            }
        }
        assert!(ranks.height >= 2);
        let mut restored = Ranks::try_from(Vec::from_iter(ranks.counts())).unwrap();
        assert!(list.iter().rev().enumerate().all(|(i, &s)| restored.descending(i) == Some(s)));
        for score in [f64::NEG_INFINITY, -1.0, f64::INFINITY].into_iter().chain(list) {
            assert_eq!(restored.rank(score), ranks.rank(score));
            [&mut restored, &mut ranks].into_iter().for_each(|ranks| ranks.add(score - 0.5, 1));
        }
    }
}
