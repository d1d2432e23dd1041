//! A multiset of scores that ranks a new one in logarithmic time: a B-tree with counts.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, ensure};
use crate::ocm::reserve;

const WIDTH: usize = 32;

/// In a leaf, distinct scores and their copies. Above, each child's least possible score and how
/// many it holds. Unused places hold NaN and 0, so that loops can run over them all.
#[derive(Clone, Debug)]
#[repr(C)]
struct Node {
    len: usize,
    keys: [f64; WIDTH],
    counts: [u32; WIDTH],
    /// Last, because a leaf never touches it.
    children: [u32; WIDTH],
}

impl Node {
    const EMPTY: Self =
        Self { keys: [f64::NAN; WIDTH], counts: [0; WIDTH], children: [0; WIDTH], len: 0 };

    /// How many keys are at most `score`.
    fn place(&self, score: f64) -> usize {
        // Comparing them all has no branch to miss, and fetches every cache line at once.
        let at_most = (0..WIDTH).fold(0, |bits, at| bits | u32::from(self.keys[at] <= score) << at);
        at_most.trailing_ones() as usize
    }

    /// Inlined into a loop over levels, it is vectorised across them, which is three times slower.
    #[inline(never)]
    fn count_from(&self, place: usize) -> u32 {
        const MASKS: [[u32; WIDTH]; 2] = [[0; WIDTH], [u32::MAX; WIDTH]];
        let masks = &MASKS.as_flattened()[WIDTH - place..][..WIDTH];
        self.counts.iter().zip(masks).map(|(count, mask)| count & mask).sum()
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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<(f64, u32)>", into = "Vec<(f64, u32)>")]
pub(super) struct Ranks {
    nodes: Vec<Node>,
    root: usize,
    height: usize,
    len: usize,
}

impl Ranks {
    pub fn len(&self) -> usize {
        self.len
    }

    /// How many scores are greater than this one, and how many equal it.
    pub fn rank(&self, score: f64) -> (usize, usize) {
        let Some(mut node) = self.nodes.get(self.root) else { return (0, 0) };
        let mut greater = 0;
        for _ in 0..self.height {
            let place = node.place(score);
            greater += node.count_from(place);
            node = &self.nodes[node.children[place - 1] as usize];
        }
        let place = node.place(score);
        let equal =
            if place > 0 && node.keys[place - 1] == score { node.counts[place - 1] } else { 0 };
        ((greater + node.count_from(place)) as usize, equal as usize)
    }

    /// The score with `above` others over it.
    pub fn descending(&self, above: usize) -> Option<f64> {
        let mut below = self.len.checked_sub(above + 1)? as u32;
        let (mut node, mut score) = (self.root, None);
        for _ in 0..=self.height {
            let Node { keys, counts, children, .. } = &self.nodes[node];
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
        if self.nodes.is_empty() {
            self.nodes.push(Node::EMPTY);
        }
        if self.nodes[self.root].len == WIDTH {
            let mut root = Node::EMPTY;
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
        let leaf = &mut self.nodes[node];
        match leaf.place(score) {
            place @ 1.. if leaf.keys[place - 1] == score => leaf.counts[place - 1] += copies,
            place => leaf.insert(place, score, copies, None),
        }
        self.len += copies as usize;
    }

    /// Removes one copy of a score that is present.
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
        self.len -= 1;
    }

    /// The distinct scores in ascending order, with their copies.
    pub fn counts(&self) -> Vec<(f64, u32)> {
        let mut level = Vec::from_iter(self.nodes.get(self.root));
        for _ in 0..self.height {
            let children = level.iter().flat_map(|node| &node.children[..node.len]);
            level = children.map(|&child| &self.nodes[child as usize]).collect();
        }
        level
            .iter()
            .flat_map(|leaf| leaf.keys.into_iter().zip(leaf.counts).take(leaf.len))
            .collect()
    }
}

impl TryFrom<Vec<(f64, u32)>> for Ranks {
    type Error = Error;

    fn try_from(counts: Vec<(f64, u32)>) -> Result<Self> {
        let mut ranks = Self::default();
        for (score, copies) in counts {
            let fits = copies > 0 && ranks.len + copies as usize <= i32::MAX as usize;
            ensure!(fits && !score.is_nan(), Format, "these are not counts of scores");
            ranks.make_room()?;
            ranks.add(score, copies);
        }
        Ok(ranks)
    }
}

impl From<Ranks> for Vec<(f64, u32)> {
    fn from(ranks: Ranks) -> Self {
        ranks.counts()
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
        let restored = Ranks::try_from(ranks.counts()).unwrap();
        assert!(list.iter().rev().enumerate().all(|(i, &s)| restored.descending(i) == Some(s)));
    }
}
