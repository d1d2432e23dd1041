//! One context tree, with a law at each leaf.

use std::fmt;
use std::slice::Iter;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::fold::Choice;
use super::layout::{ContextOrder, Span};
use super::tally::{Kt, Tally, Wide};
use crate::error::{Result, ensure, with_room};
use crate::predict::{TreePrior, after_start};
use crate::saved::Saved;
use crate::symbols::{MISSING, Symbol};

#[derive(Clone, Debug, Serialize, Deserialize)]
enum TreeNode {
    /// The leaf's number.
    Leaf(u32),
    /// The first of its children, which lie together.
    Split(u32),
    /// The same, with what followed in the sequences that start with this context.
    SplitWithStart(u32, Box<Leaf>),
}

impl TreeNode {
    #[inline]
    fn first_child(&self) -> Option<usize> {
        match *self {
            Self::Leaf(_) => None,
            Self::Split(first) | Self::SplitWithStart(first, _) => Some(first as usize),
        }
    }

    fn start(&self) -> Option<&Leaf> {
        if let Self::SplitWithStart(_, start) = self { Some(start) } else { None }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Leaf {
    total: u64,
    /// The symbols that followed, in order, with their counts.
    counts: Vec<(Symbol, u64)>,
}

/// A variable-order Markov model. Its leaves are contexts, most recent symbol first, and each
/// past starts with exactly one of them. [`Counts::best_trees`](super::Counts::best_trees) makes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContextTree {
    prior: TreePrior,
    nodes: Vec<TreeNode>,
    leaves: Vec<Leaf>,
    height: usize,
    log2_prior: f64,
    log2_likelihood: f64,
    log2_evidence: f64,
    ending: Vec<Symbol>,
    /// For each node that splits, all that followed its context.
    #[serde(skip)]
    pooled: OnceLock<Vec<Leaf>>,
}

impl fmt::Display for ContextTree {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (leaves, posterior) = (self.leaves.len(), libm::exp2(self.log2_posterior()));
        write!(out, "{leaves} contexts, height {}, posterior {posterior:.3}", self.height)
    }
}

/// Lays a shape over the counts.
struct Fitter<'a, L> {
    layout: &'a L,
    choices: Iter<'a, Choice>,
    tally: Wide,
    kt: Kt,
    log2_stop: f64,
    tree: ContextTree,
}

impl<L: ContextOrder> Fitter<'_, L> {
    fn fit(&mut self, node: usize, span: Span, depth: usize) {
        let (m, tree) = (self.tree.alphabet(), &mut self.tree);
        if self.choices.next().is_some_and(|choice| choice.splits) {
            let first = tree.nodes.len();
            tree.nodes[node] = TreeNode::Split(first as u32);
            tree.nodes.resize(first + m, TreeNode::Leaf(0));
            tree.log2_prior += tree.prior.log2_split();
            let mut seen = self.layout.children(span, depth).peekable();
            for symbol in 0..m {
                let child = seen.next_if(|child| child.0 as usize == symbol);
                self.fit(first + symbol, child.map_or(0..0, |child| child.1), depth + 1);
            }
            let start = seen.next().map(|(_, span)| self.count(span));
            if let Some(start) = start.filter(|start| start.total > 0) {
                self.tree.nodes[node] = TreeNode::SplitWithStart(first as u32, Box::new(start));
            }
            return;
        }
        let (leaf, tree) = (self.count(span), &mut self.tree);
        tree.log2_prior += if depth < tree.prior.depth() { self.log2_stop } else { 0.0 };
        tree.height = tree.height.max(depth);
        tree.nodes[node] = TreeNode::Leaf(tree.leaves.len() as u32);
        tree.leaves.push(leaf);
    }

    /// The counts of a span, whose likelihood is added to the tree's.
    fn count(&mut self, span: Span) -> Leaf {
        let mut open = self.tally.open();
        self.layout.tally(span, |symbol, count| self.tally.add(&mut open, symbol, count));
        self.tree.log2_likelihood += self.tally.close(&open, &self.kt);
        Leaf::of(self.tally.stack.drain(..).collect())
    }
}

impl ContextTree {
    pub(super) fn fit(
        layout: &impl ContextOrder,
        prior: TreePrior,
        shape: &[Choice],
        log2_evidence: f64,
        ending: &[Symbol],
    ) -> Self {
        let tree = Self {
            prior,
            nodes: vec![TreeNode::Leaf(0)],
            leaves: Vec::new(),
            height: 0,
            log2_prior: 0.0,
            log2_likelihood: 0.0,
            log2_evidence,
            ending: ending.to_vec(),
            pooled: OnceLock::new(),
        };
        let (tally, kt) = (Wide::new(prior.alphabet()), Kt::new(prior.alphabet()));
        let (choices, log2_stop) = (shape.iter(), prior.log2_stop());
        let mut fitter = Fitter { layout, choices, tally, kt, log2_stop, tree };
        fitter.fit(0, layout.root(), 0);
        fitter.tree
    }

    /// The number of symbols.
    pub fn alphabet(&self) -> usize {
        self.prior.alphabet()
    }

    /// The length of the longest leaf.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The number of symbols that it was fitted to.
    pub fn steps(&self) -> u64 {
        self.leaves.iter().chain(self.starts()).map(|leaf| leaf.total).sum()
    }

    /// The log probability of this tree before the data.
    pub fn log2_prior(&self) -> f64 {
        self.log2_prior
    }

    /// The log probability of this tree given the data.
    pub fn log2_posterior(&self) -> f64 {
        (self.log2_prior + self.log2_likelihood - self.log2_evidence).min(0.0)
    }

    /// The log probability of the data, averaged over all trees.
    pub fn log2_evidence(&self) -> f64 {
        self.log2_evidence
    }

    /// The nodes that pass a test, with their contexts, in dictionary order.
    fn listed(&self, keep: impl Fn(&TreeNode) -> bool) -> Vec<(usize, Vec<Symbol>)> {
        let (mut listed, mut waiting) = (Vec::new(), vec![(0, Vec::new())]);
        while let Some((node, context)) = waiting.pop() {
            if let Some(first) = self.nodes[node].first_child() {
                let symbols = (0..self.alphabet() as Symbol).rev();
                waiting
                    .extend(symbols.map(|s| (first + s as usize, [&context[..], &[s]].concat())));
            }
            if keep(&self.nodes[node]) {
                listed.push((node, context));
            }
        }
        listed
    }

    /// Each leaf's context, in dictionary order.
    pub fn contexts(&self) -> Vec<Vec<Symbol>> {
        self.listed(|node| node.first_child().is_none()).into_iter().map(|leaf| leaf.1).collect()
    }

    /// The contexts that split.
    pub(super) fn splits(&self) -> Vec<Vec<Symbol>> {
        self.listed(|node| node.first_child().is_some()).into_iter().map(|split| split.1).collect()
    }

    fn starts(&self) -> impl Iterator<Item = &Leaf> {
        self.nodes.iter().filter_map(TreeNode::start)
    }

    /// The beginnings of sequences that were too short to reach a leaf, most recent symbol first,
    /// each with the symbols that followed it and their counts.
    pub fn start_counts(&self) -> impl Iterator<Item = (Vec<Symbol>, &[(Symbol, u64)])> {
        let listed = self.listed(|node| node.start().is_some()).into_iter();
        listed.filter_map(|(node, context)| Some((context, &self.nodes[node].start()?.counts[..])))
    }

    /// How often each symbol followed each leaf, one leaf to a row.
    pub fn counts(&self) -> Result<Vec<u64>> {
        self.rows(|leaf, row| leaf.counts.iter().for_each(|&(s, count)| row[s as usize] = count))
    }

    /// The posterior mean law of the next symbol at each leaf, one leaf to a row.
    pub fn laws(&self) -> Result<Vec<f64>> {
        self.rows(Leaf::law)
    }

    fn rows<T: Clone + Default>(&self, fill: impl Fn(&Leaf, &mut [T])) -> Result<Vec<T>> {
        let len = self.leaves.len().saturating_mul(self.alphabet());
        let mut rows = with_room(len, "a row for every leaf")?;
        rows.resize(len, T::default());
        self.leaves.iter().zip(rows.chunks_mut(self.alphabet())).for_each(|(l, row)| fill(l, row));
        Ok(rows)
    }

    /// The number of leaves.
    pub(crate) fn size(&self) -> usize {
        self.leaves.len()
    }

    /// The node at which a past reaches a leaf, or runs out.
    #[inline]
    fn node<'a>(&self, newest_first: impl Iterator<Item = &'a Symbol>) -> usize {
        let (mut node, mut past) = (0, newest_first.take_while(|&&s| s != MISSING));
        while let Some(first) = self.nodes[node].first_child()
            && let Some(&symbol) = past.next()
        {
            node = first + symbol as usize;
        }
        node
    }

    /// The number of the leaf that a past starts with, unless it is too short or broken to tell.
    #[inline]
    pub(crate) fn leaf<'a>(&self, newest_first: impl Iterator<Item = &'a Symbol>) -> Option<usize> {
        let TreeNode::Leaf(leaf) = self.nodes[self.node(newest_first)] else { return None };
        Some(leaf as usize)
    }

    /// Writes the law after a past. One that is too short to reach a leaf is a sequence's start.
    pub(super) fn law_after<'a>(
        &self,
        newest_first: impl Iterator<Item = &'a Symbol>,
        probs: &mut [f64],
    ) {
        let node = self.node(newest_first);
        self.followers(node, || self.pooled.get_or_init(|| self.pool())).law(probs);
        if let Some(start) = self.nodes[node].start() {
            let (m, mut counts) = (probs.len(), start.counts.iter().peekable());
            for (symbol, prob) in (0..).zip(probs) {
                let count = counts.next_if(|item| item.0 == symbol).map_or(0, |item| item.1);
                *prob = after_start(count as f64, start.total as f64, *prob, m);
            }
        }
    }

    /// All that followed a node's context.
    fn followers<'a>(&'a self, node: usize, pooled: impl FnOnce() -> &'a Vec<Leaf>) -> &'a Leaf {
        match self.nodes[node] {
            TreeNode::Leaf(leaf) => &self.leaves[leaf as usize],
            _ => &pooled()[node],
        }
    }

    fn pool(&self) -> Vec<Leaf> {
        let mut pooled = vec![Leaf::default(); self.nodes.len()];
        // Children come after their parents.
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let Some(first) = node.first_child() else { continue };
            let children = (first..first + self.alphabet()).map(|c| self.followers(c, || &pooled));
            let counts = children.chain(node.start()).flat_map(|leaf| &leaf.counts);
            pooled[index] = Leaf::of(counts.copied().collect());
        }
        pooled
    }

    /// The end of the data that it was fitted to, oldest symbol first.
    pub fn ending(&self) -> &[Symbol] {
        &self.ending
    }
}

impl Leaf {
    /// From counts in any order, in which a symbol may occur more than once.
    fn of(mut counts: Vec<(Symbol, u64)>) -> Self {
        counts.sort_unstable();
        counts.dedup_by(|item, kept| {
            if item.0 == kept.0 {
                kept.1 = kept.1.saturating_add(item.1);
            }
            item.0 == kept.0
        });
        Self { total: counts.iter().fold(0, |sum, item| item.1.saturating_add(sum)), counts }
    }

    fn law(&self, probs: &mut [f64]) {
        let total = self.total as f64 + probs.len() as f64 / 2.0;
        probs.fill(0.5 / total);
        for &(symbol, count) in &self.counts {
            probs[symbol as usize] = (count as f64 + 0.5) / total;
        }
    }
}

impl Saved for ContextTree {
    const NAME: &'static str = "context tree";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        let m = self.prior.checked()?.alphabet();
        let is_sound = |(place, node): (usize, &TreeNode)| match *node {
            TreeNode::Leaf(leaf) => (leaf as usize) < self.leaves.len(),
            TreeNode::Split(first) | TreeNode::SplitWithStart(first, _) => {
                place < first as usize && first as usize + m <= self.nodes.len()
            }
        };
        let is_tree = !self.nodes.is_empty() && self.nodes.iter().enumerate().all(is_sound);
        let leaves = || self.leaves.iter().chain(self.starts());
        let mut counts = leaves().flat_map(|leaf| &leaf.counts);
        ensure!(is_tree && counts.all(|&(symbol, _)| (symbol as usize) < m), Format, "wrong tree");
        let adds_up = |leaf: &Leaf| {
            let total = leaf.counts.iter().try_fold(0u64, |sum, item| sum.checked_add(item.1));
            total == Some(leaf.total) && leaf.counts.is_sorted_by(|a, b| a.0 < b.0)
        };
        let logs = [self.log2_prior, self.log2_likelihood, self.log2_evidence];
        let are_finite = logs.iter().all(|log| log.is_finite());
        ensure!(leaves().all(adds_up) && are_finite, Format, "wrong counts");
        Ok(())
    }
}
