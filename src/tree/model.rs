//! One context tree, with a law at each leaf.

use std::collections::VecDeque;
use std::slice::Iter;

use serde::{Deserialize, Serialize};

use super::counts::{Layout, Span};
use super::fold::Choice;
use super::tally::{Kt, Tally, Wide};
use crate::error::{Error, Result, ensure, with_room};
use crate::predict::{Predictor, TreePrior};
use crate::saved::Saved;
use crate::symbols::{Gaps, MISSING, Sequence, Symbol, read_checked};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Node {
    /// The leaf's number.
    Leaf(u32),
    /// The first of its children, which lie together.
    Split(u32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    nodes: Vec<Node>,
    leaves: Vec<Leaf>,
    height: usize,
    log2_prior: f64,
    log2_likelihood: f64,
    log2_evidence: f64,
    ending: Vec<Symbol>,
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

impl<L: Layout> Fitter<'_, L> {
    fn fit(&mut self, node: usize, span: Span, depth: usize) {
        let (m, tree) = (self.tree.alphabet(), &mut self.tree);
        if self.choices.next().is_some_and(|choice| choice.splits) {
            let first = tree.nodes.len();
            tree.nodes[node] = Node::Split(first as u32);
            tree.nodes.resize(first + m, Node::Leaf(0));
            tree.log2_prior += tree.prior.log2_split();
            let mut seen = self.layout.children(span, depth).peekable();
            for symbol in 0..m {
                let child = seen.next_if(|child| child.0 as usize == symbol);
                self.fit(first + symbol, child.map_or(0..0, |child| child.1), depth + 1);
            }
            return;
        }
        let mut start = self.tally.open();
        self.layout.tally(span, |symbol, count| self.tally.add(&mut start, symbol, count));
        tree.log2_likelihood += self.tally.close(&start, &self.kt);
        tree.log2_prior += if depth < tree.prior.depth() { self.log2_stop } else { 0.0 };
        tree.height = tree.height.max(depth);
        tree.nodes[node] = Node::Leaf(tree.leaves.len() as u32);
        let mut counts: Vec<_> = self.tally.stack.drain(..).collect();
        counts.sort_unstable();
        tree.leaves.push(Leaf { total: counts.iter().map(|&(_, count)| count).sum(), counts });
    }
}

impl ContextTree {
    pub(super) fn fit(
        layout: &impl Layout,
        prior: TreePrior,
        shape: &[Choice],
        log2_evidence: f64,
        ending: &[Symbol],
    ) -> Self {
        let tree = Self {
            prior,
            nodes: vec![Node::Leaf(0)],
            leaves: Vec::new(),
            height: 0,
            log2_prior: 0.0,
            log2_likelihood: 0.0,
            log2_evidence,
            ending: ending.to_vec(),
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
        self.leaves.iter().map(|leaf| leaf.total).sum()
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

    /// Each leaf's context, in dictionary order.
    pub fn contexts(&self) -> Vec<Vec<Symbol>> {
        let (mut contexts, mut waiting) = (Vec::new(), vec![(0, Vec::new())]);
        while let Some((node, context)) = waiting.pop() {
            let Node::Split(first) = self.nodes[node as usize] else {
                contexts.push(context);
                continue;
            };
            let symbols = (0..self.alphabet() as Symbol).rev();
            waiting.extend(symbols.map(|s| (first + s, [&context[..], &[s]].concat())));
        }
        contexts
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

    /// The number of the leaf that a past starts with, unless it is too short or broken to tell.
    #[inline]
    pub(crate) fn leaf<'a>(&self, newest_first: impl Iterator<Item = &'a Symbol>) -> Option<usize> {
        let (mut node, mut past) = (self.nodes[0], newest_first.take_while(|&&s| s != MISSING));
        loop {
            match node {
                Node::Leaf(leaf) => return Some(leaf as usize),
                Node::Split(first) => node = self.nodes[(first + past.next()?) as usize],
            }
        }
    }

    /// The end of the data that it was fitted to, oldest symbol first.
    pub fn ending(&self) -> &[Symbol] {
        &self.ending
    }

    /// The tree as a predictor whose context is the end of `past`, oldest symbol first.
    /// Fails if `past` is too short to reach a leaf.
    pub fn after(&self, past: &(impl Sequence + ?Sized)) -> Result<TreeSource<'_>> {
        let mut end = vec![0; self.height.min(past.len())];
        read_checked(past, past.len() - end.len(), &mut end, self.alphabet(), Gaps::Keep)?;
        let recent = end.into_iter().rev().take_while(|&symbol| symbol != MISSING).collect();
        let source = TreeSource { tree: self, recent };
        source.leaf().map(|_| source.clone()).ok_or_else(|| {
            Error::Input(format!("the past is too short; pass its last {} symbols", self.height))
        })
    }

    /// The tree as a predictor with no context yet.
    pub fn source(&self) -> TreeSource<'_> {
        TreeSource { tree: self, recent: VecDeque::new() }
    }
}

impl Leaf {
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
        let is_sound = |(place, node): (usize, &Node)| match *node {
            Node::Leaf(leaf) => (leaf as usize) < self.leaves.len(),
            Node::Split(first) => place < first as usize && first as usize + m <= self.nodes.len(),
        };
        let is_tree = !self.nodes.is_empty() && self.nodes.iter().enumerate().all(is_sound);
        let mut counts = self.leaves.iter().flat_map(|leaf| &leaf.counts);
        ensure!(is_tree && counts.all(|&(symbol, _)| (symbol as usize) < m), Format, "wrong tree");
        let adds_up = |leaf: &Leaf| {
            let total = leaf.counts.iter().try_fold(0u64, |sum, item| sum.checked_add(item.1));
            total == Some(leaf.total) && leaf.counts.is_sorted_by(|a, b| a.0 < b.0)
        };
        let logs = [self.log2_prior, self.log2_likelihood, self.log2_evidence];
        let are_finite = logs.iter().all(|log| log.is_finite());
        ensure!(self.leaves.iter().all(adds_up) && are_finite, Format, "wrong counts");
        Ok(())
    }
}

/// A [`ContextTree`] as a [`Predictor`] that follows the context and keeps its laws fixed. Sample
/// from it to simulate, and take its code lengths to score.
#[derive(Clone, Debug)]
pub struct TreeSource<'a> {
    tree: &'a ContextTree,
    /// Newest first.
    recent: VecDeque<Symbol>,
}

impl TreeSource<'_> {
    fn leaf(&self) -> Option<&Leaf> {
        self.tree.leaf(self.recent.iter()).map(|leaf| &self.tree.leaves[leaf])
    }
}

impl Predictor for TreeSource<'_> {
    fn alphabet(&self) -> usize {
        self.tree.alphabet()
    }

    fn predict(&self, probs: &mut [f64]) {
        match self.leaf() {
            Some(leaf) => leaf.law(probs),
            None => probs.fill(1.0 / probs.len() as f64),
        }
    }

    fn update(&mut self, symbol: Symbol) {
        self.recent.push_front(symbol);
        self.recent.truncate(self.tree.height);
    }

    fn unscored(&self) -> usize {
        self.tree.height - self.recent.len()
    }

    fn restart(&mut self) {
        self.recent.clear();
    }
}
