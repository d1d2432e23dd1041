//! Small trees, with every context laid out in one array.

use serde::{Deserialize, Serialize};

use super::weights::Weights;
use crate::error::{Error, Result, ensure};
use crate::predict::{Product, TreePrior};
use crate::symbols::Symbol;

/// 6 MB: enough for 2 symbols at depth 16, and 4 at depth 8.
const MAX_CELLS: usize = 3 << 18;
const MAX_LEVELS: usize = 18;

// A node is these four cells, then one count per symbol. Counts and totals include the prior.
const STOP: usize = 0;
const SPLIT: usize = 1;
const SCALE: usize = 2;
const TOTAL: usize = 3;
const COUNTS: usize = 4;

/// Nodes are numbered by depth, then by context as a base-`m` number, oldest symbol first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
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
            Weights::LEAF
        } else {
            Weights::from_log2_odds(prior.log2_stop() - prior.log2_split())
        };
        let mut node = vec![weights.stop, weights.split, weights.scale, m as f64 / 2.0];
        node.resize(COUNTS + m, 0.5);
        Some(Self { prior, cells: node.repeat(nodes), path })
    }

    /// The depths whose contexts are mixed with longer ones.
    #[inline(always)]
    fn inner_levels(&self) -> usize {
        if self.prior.is_full() { 0 } else { self.prior.depth() }
    }

    #[inline(always)]
    pub fn push_context(&mut self, symbol: Symbol) {
        // The new context of depth d + 1 is the old one of depth d behind this symbol.
        let m = self.prior.alphabet() as u32;
        let old = self.path;
        for level in 1..MAX_LEVELS {
            self.path[level] = old[level - 1].wrapping_mul(m).wrapping_add(1 + symbol);
        }
    }

    #[inline(always)]
    fn node(&self, m: usize, level: usize) -> &[f64] {
        &self.cells[self.path[level] as usize * (COUNTS + m)..][..COUNTS + m]
    }

    #[inline(always)]
    fn node_mut(&mut self, m: usize, level: usize) -> &mut [f64] {
        &mut self.cells[self.path[level] as usize * (COUNTS + m)..][..COUNTS + m]
    }

    #[inline(always)]
    fn law(&self, m: usize, probs: &mut [f64]) {
        let probs = &mut probs[..m];
        let leaf = self.node(m, self.prior.depth());
        let share = 1.0 / leaf[TOTAL];
        for symbol in 0..m {
            probs[symbol] = share * leaf[COUNTS + symbol];
        }
        for level in (0..self.inner_levels()).rev() {
            let node = self.node(m, level);
            let (share, split) = (node[STOP] / node[TOTAL], node[SPLIT]);
            for symbol in 0..m {
                probs[symbol] = share * node[COUNTS + symbol] + split * probs[symbol];
            }
        }
    }

    #[inline(always)]
    fn learn(&mut self, m: usize, symbol: Symbol) -> f64 {
        assert!((symbol as usize) < m, "the symbol is outside the alphabet");
        let count = |node: &mut [f64]| {
            let own = node[COUNTS + symbol as usize] / node[TOTAL];
            node[COUNTS + symbol as usize] += 1.0;
            node[TOTAL] += 1.0;
            own
        };
        let mut chance = count(self.node_mut(m, self.prior.depth()));
        for level in (0..self.inner_levels()).rev() {
            let node = self.node_mut(m, level);
            let mut weights = Weights { stop: node[STOP], split: node[SPLIT], scale: node[SCALE] };
            chance = weights.learn(count(node), chance);
            (node[STOP], node[SPLIT], node[SCALE]) = (weights.stop, weights.split, weights.scale);
        }
        self.push_context(symbol);
        chance
    }

    pub fn predict(&self, probs: &mut [f64]) {
        unrolled!(self.prior.alphabet(), m => self.law(m, probs));
    }

    pub fn observe_all(&mut self, symbols: &[Symbol], chances: &mut [f64], product: &mut Product) {
        unrolled!(self.prior.alphabet(), m => for (&symbol, chance) in symbols.iter().zip(chances) {
            *chance = self.learn(m, symbol);
            product.times(*chance);
        });
    }

    pub fn step_all(&mut self, symbols: &[Symbol], laws: &mut [f64], product: &mut Product) {
        unrolled!(self.prior.alphabet(), m => {
            for (&symbol, probs) in symbols.iter().zip(laws.chunks_exact_mut(m)) {
                self.law(m, probs);
                product.times(self.learn(m, symbol));
            }
        });
    }

    pub fn prior(&self) -> TreePrior {
        self.prior
    }
}

/// Only the nodes that were visited.
#[derive(Serialize, Deserialize)]
struct Stored {
    prior: TreePrior,
    path: Vec<u32>,
    nodes: Vec<(usize, Vec<f64>)>,
}

impl From<Dense> for Stored {
    fn from(Dense { prior, cells, path }: Dense) -> Self {
        let m = prior.alphabet();
        let nodes = cells.chunks_exact(COUNTS + m).enumerate();
        let visited = nodes.filter(|(_, node)| node[TOTAL] > m as f64 / 2.0);
        let nodes = visited.map(|(index, node)| (index, node.to_vec())).collect();
        Self { prior, path: path[..=prior.depth()].to_vec(), nodes }
    }
}

impl TryFrom<Stored> for Dense {
    type Error = Error;

    fn try_from(Stored { prior, path, nodes }: Stored) -> Result<Self> {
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
            tree.cells[index * width..][..width].copy_from_slice(&node);
        }
        Ok(tree)
    }
}
