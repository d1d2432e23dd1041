//! Small trees, with every context laid out in one array.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::starts::Start;
use super::weights::{BranchWeights, reweigh};
use crate::error::{Error, Result, ensure};
use crate::predict::prior::TreePrior;
use crate::predict::product::Product;
use crate::saved::is_count;
use crate::symbols::Symbol;

/// 6 MB: enough for 2 symbols at depth 16, and 4 at depth 8.
const MAX_CELLS: usize = 3 << 18;
const MAX_LEVELS: usize = 18;

// A node is its three `BranchWeights`, a total, and one count per symbol. Counts include the prior.
const STOP: usize = 0;
const SPLIT: usize = 1;
const SCALE: usize = 2;
const TOTAL: usize = 3;
const COUNTS: usize = 4;

/// Nodes are numbered by depth, then by context as a base-`m` number, oldest symbol first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "VisitedNodes", try_from = "VisitedNodes")]
pub(super) struct Dense {
    prior: TreePrior,
    cells: Vec<f64>,
    /// The node of the current context at each depth.
    path: [u32; MAX_LEVELS],
}

/// Calls `$body` with `$m` as a constant for the usual alphabets, so that loops over it unroll.
macro_rules! unrolled {
    ($alphabet:expr, $m:ident => $body:expr) => {
        unrolled!($alphabet, $m => $body; 2 3 4 9)
    };
    ($alphabet:expr, $m:ident => $body:expr; $($usual:literal)+) => {
        match $alphabet {
            $($usual => {
                let $m = $usual;
                $body
            })+
            $m => $body,
        }
    };
}

impl Dense {
    /// An empty tree, if it is small enough.
    pub fn new(prior: TreePrior) -> Option<Self> {
        let (m, depth) = (prior.alphabet(), prior.depth());
        let mut path = [0u32; MAX_LEVELS];
        let mut nodes = 0;
        for level in 0..=depth {
            *path.get_mut(level)? = nodes as u32;
            nodes = nodes * m + 1;
            (nodes * (COUNTS + m) <= MAX_CELLS).then_some(())?;
        }
        let weights = if prior.is_full() {
            BranchWeights::LEAF
        } else {
            BranchWeights::from_log2_odds(prior.log2_stop() - prior.log2_split())
        };
        let mut node = vec![weights.stop, weights.split, weights.scale, m as f64 / 2.0];
        node.resize(COUNTS + m, 0.5);
        Some(Self { prior, cells: node.repeat(nodes), path })
    }

    pub fn push_context(&mut self, symbol: Symbol) {
        let m = self.prior.alphabet();
        for level in (0..self.prior.depth()).rev() {
            self.path[level + 1] = behind(self.path[level], m, symbol);
        }
    }

    pub fn predict(&self, probs: &mut [f64]) {
        unrolled!(self.prior.alphabet(), m => {
            let (probs, depth) = (&mut probs[..m], self.prior.depth());
            let node = |level: usize| &self.cells[cells_of(self.path[level], m)];
            mix(node(depth), true, probs);
            if !self.prior.is_full() {
                (0..depth).rev().for_each(|level| mix(node(level), false, probs));
            }
        });
    }

    /// Learns `symbol`, and returns the probability that it had. `probs` gets the whole law,
    /// unless it is empty.
    #[inline(always)]
    fn learn(&mut self, m: usize, symbol: Symbol, probs: &mut [f64]) -> f64 {
        assert!((symbol as usize) < m, "the symbol is outside the alphabet");
        let (cells, path) = (&mut self.cells[..], &mut self.path[..=self.prior.depth()]);
        let leaf = &mut cells[cells_of(path[path.len() - 1], m)];
        mix(leaf, true, probs);
        let mut chance = count(leaf, symbol);
        if self.prior.is_full() {
            self.push_context(symbol);
            return chance;
        }
        for level in (1..path.len()).rev() {
            let index = path[level - 1];
            path[level] = behind(index, m, symbol);
            let node = &mut cells[cells_of(index, m)];
            mix(node, false, probs);
            let own = count(node, symbol);
            let [stop, split, scale, ..] = node else { unreachable!() };
            chance = reweigh(stop, split, scale, own, chance);
        }
        chance
    }

    /// The law after a context of only `known` symbols, which begins its sequence.
    pub fn predict_short(&self, known: usize, start: &Start, probs: &mut [f64]) {
        let node = |level: usize| &self.cells[cells_of(self.path[level], self.prior.alphabet())];
        mix(node(known), true, probs);
        start.refine(probs);
        if !self.prior.is_full() {
            (0..=known).rev().for_each(|level| mix(node(level), false, probs));
        }
    }

    /// Learns `symbol` in every context up to `known` symbols, and returns the probability that it
    /// had. `beyond` gives what a split of the longest would predict, from what its counts do.
    pub fn learn_up_to(
        &mut self,
        known: usize,
        symbol: Symbol,
        beyond: impl Fn(f64) -> f64,
    ) -> f64 {
        let mut chance = 0.0;
        for level in (0..=known).rev() {
            let node = &mut self.cells[cells_of(self.path[level], self.prior.alphabet())];
            let own = count(node, symbol);
            if level == known {
                chance = beyond(own);
            }
            if !self.prior.is_full() {
                let [stop, split, scale, ..] = node else { unreachable!() };
                chance = reweigh(stop, split, scale, own, chance);
            }
        }
        self.push_context(symbol);
        chance
    }

    /// Gives each shorter context of a full tree the sum of its children's counts.
    pub fn count_shorter(&mut self) {
        let m = self.prior.alphabet();
        let mut end = self.cells.len() / (COUNTS + m);
        for level in (1..=self.prior.depth() as u32).rev() {
            let (first, parents) = (end - m.pow(level), m.pow(level - 1));
            let (shorter, longer) = self.cells.split_at_mut(first * (COUNTS + m));
            for (place, child) in longer.chunks(COUNTS + m).take(end - first).enumerate() {
                let parent = &mut shorter[cells_of((first - parents + place % parents) as u32, m)];
                parent[TOTAL] += child[TOTAL] - m as f64 / 2.0;
                let counts = parent[COUNTS..].iter_mut().zip(&child[COUNTS..]);
                counts.for_each(|(sum, count)| *sum += count - 0.5);
            }
            end = first;
        }
    }

    pub fn observe_all(&mut self, symbols: &[Symbol], chances: &mut [f64], product: &mut Product) {
        unrolled!(self.prior.alphabet(), m => for (&symbol, chance) in symbols.iter().zip(chances) {
            *chance = self.learn(m, symbol, &mut []);
            product.times(*chance);
        });
    }

    pub fn step_all(&mut self, symbols: &[Symbol], laws: &mut [f64], product: &mut Product) {
        unrolled!(self.prior.alphabet(), m => {
            for (&symbol, probs) in symbols.iter().zip(laws.chunks_exact_mut(m)) {
                // A local law stays in registers.
                if let Some(local) = [0.0; 9].get_mut(..m) {
                    product.times(self.learn(m, symbol, local));
                    probs.copy_from_slice(local);
                } else {
                    product.times(self.learn(m, symbol, probs));
                }
            }
        });
    }

    pub fn prior(&self) -> TreePrior {
        self.prior
    }
}

/// The node for `symbol` followed, further back, by the context of the node `index`.
#[inline(always)]
fn behind(index: u32, m: usize, symbol: Symbol) -> u32 {
    index * m as u32 + 1 + symbol
}

#[inline(always)]
fn cells_of(index: u32, m: usize) -> Range<usize> {
    let start = index as usize * (COUNTS + m);
    start..start + COUNTS + m
}

/// Turns the law of the longer contexts into this node's.
#[inline(always)]
fn mix(node: &[f64], is_leaf: bool, probs: &mut [f64]) {
    let share = if is_leaf { 1.0 } else { node[STOP] } * (1.0 / node[TOTAL]);
    for (prob, count) in probs.iter_mut().zip(&node[COUNTS..]) {
        *prob = if is_leaf { share * count } else { share * count + node[SPLIT] * *prob };
    }
}

/// Counts `symbol`, and returns the probability that the node's counts had given it.
#[inline(always)]
fn count(node: &mut [f64], symbol: Symbol) -> f64 {
    let own = node[COUNTS + symbol as usize] * (1.0 / node[TOTAL]);
    node[COUNTS + symbol as usize] += 1.0;
    node[TOTAL] += 1.0;
    own
}

/// Only the nodes that were visited.
#[derive(Serialize, Deserialize)]
struct VisitedNodes {
    prior: TreePrior,
    path: Vec<u32>,
    nodes: Vec<(usize, Vec<f64>)>,
}

impl From<Dense> for VisitedNodes {
    fn from(Dense { prior, cells, path }: Dense) -> Self {
        let m = prior.alphabet();
        let nodes = cells.chunks_exact(COUNTS + m).enumerate();
        let visited = nodes.filter(|(_, node)| node[TOTAL] > m as f64 / 2.0);
        let nodes = visited.map(|(index, node)| (index, node.to_vec())).collect();
        Self { prior, path: path[..=prior.depth()].to_vec(), nodes }
    }
}

impl TryFrom<VisitedNodes> for Dense {
    type Error = Error;

    fn try_from(VisitedNodes { prior, path, nodes }: VisitedNodes) -> Result<Self> {
        let mut tree = Self::new(prior.checked()?).ok_or(Error::Format("too large".into()))?;
        let width = COUNTS + prior.alphabet();
        let len = tree.cells.len() / width;
        ensure!(path.len() == prior.depth() + 1, Format, "wrong depth");
        for (level, &index) in path.iter().enumerate() {
            let place = index.wrapping_sub(tree.path[level]) as usize;
            ensure!(place < prior.alphabet().pow(level as u32), Format, "wrong context");
            tree.path[level] = index;
        }
        for (index, node) in nodes {
            ensure!(index < len && node.len() == width, Format, "wrong node");
            let weights =
                BranchWeights { stop: node[STOP], split: node[SPLIT], scale: node[SCALE] };
            let counts = &node[COUNTS..];
            let adds_up = counts.iter().all(|count| is_count(count - 0.5))
                && counts.iter().sum::<f64>() == node[TOTAL];
            ensure!(adds_up && weights.is_sound(!prior.is_full()), Format, "wrong counts");
            tree.cells[index * width..][..width].copy_from_slice(&node);
        }
        Ok(tree)
    }
}
