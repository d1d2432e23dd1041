//! One pass up the contexts, for the sum over trees and the best of them.

use super::layout::{ContextOrder, Span};
use super::tally::{Kt, Narrow, Tally, Wide};
use crate::Runner;
use crate::error::Result;
use crate::predict::{TreePrior, grow};
use crate::symbols::Symbol;

/// A context in a tree that is listed parent first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Choice {
    /// The oldest symbol of the context.
    pub symbol: Symbol,
    pub depth: u16,
    pub splits: bool,
    /// The bits lost by choosing the other way here, and as well as possible below.
    pub regret: f64,
}

/// The best choice in a context where all trees fit alike, and the log prior of the best subtree.
/// Such contexts are unseen, or continue in only one way.
#[derive(Clone, Copy)]
pub(super) struct Bare {
    pub choice: Choice,
    log2_best: f64,
}

/// The better of stopping and splitting. Rounding must not break a tie, which goes to the leaf.
#[inline(always)]
fn choose(symbol: Symbol, depth: usize, stop: f64, split: f64) -> (Choice, f64) {
    let splits = split - stop > 1e-12 - 1e-14 * stop;
    let choice = Choice { symbol, depth: depth as u16, splits, regret: (stop - split).abs() };
    (choice, if splits { split } else { stop })
}

/// One [`Bare`] for each depth.
pub(super) fn bare_contexts(prior: TreePrior) -> Vec<Bare> {
    let (choice, log2_best) = choose(0, prior.depth(), 0.0, f64::NEG_INFINITY);
    let mut bare = vec![Bare { choice, log2_best }; prior.depth() + 1];
    for depth in (0..prior.depth()).rev() {
        let split = prior.log2_split() + prior.alphabet() as f64 * bare[depth + 1].log2_best;
        let (choice, log2_best) = choose(0, depth, prior.log2_stop(), split);
        bare[depth] = Bare { choice, log2_best };
    }
    bare
}

pub(super) struct Folded {
    /// The log probability of the counts, averaged over subtrees.
    pub log2_weighted: f64,
    /// The context's choice, then its children's best subtrees even if it is better as a leaf.
    /// Bare contexts are left out.
    pub choices: Vec<Choice>,
}

/// Folds the context of length `depth` that `span` holds.
pub(super) fn fold(
    layout: &impl ContextOrder,
    prior: TreePrior,
    span: Span,
    depth: usize,
    runner: &Runner,
) -> Result<Folded> {
    match prior.alphabet() {
        ..=2 => Folder::new(layout, Narrow::<2>, prior, depth, runner).run(span),
        3..=4 => Folder::new(layout, Narrow::<4>, prior, depth, runner).run(span),
        m => Folder::new(layout, Wide::new(m), prior, depth, runner).run(span),
    }
}

/// What a context hands to its parent.
struct Subtree<C> {
    counts: C,
    weighted: BinaryScaled,
    /// The best subtree's log prior and likelihood, less the log prior of the best bare one.
    log2_best: f64,
    /// How many distinct whole contexts it holds.
    contexts: usize,
}

struct Folder<'a, 'r, L, T> {
    layout: &'a L,
    tally: T,
    kt: Kt,
    alphabet: f64,
    log2_stop: f64,
    log2_split: f64,
    bare: Vec<Bare>,
    top: usize,
    choices: Vec<Choice>,
    runner: &'a Runner<'r>,
}

/// Contexts that span at least this much look at the runner.
const WATCHED_SPAN: usize = 1 << 11;

impl<'a, 'r, L: ContextOrder, T: Tally> Folder<'a, 'r, L, T> {
    fn new(layout: &'a L, tally: T, prior: TreePrior, top: usize, runner: &'a Runner<'r>) -> Self {
        Self {
            layout,
            tally,
            kt: Kt::new(prior.alphabet()),
            alphabet: prior.alphabet() as f64,
            log2_stop: prior.log2_stop(),
            log2_split: prior.log2_split(),
            bare: bare_contexts(prior),
            top,
            choices: Vec::new(),
            runner,
        }
    }

    fn run(mut self, span: Span) -> Result<Folded> {
        let log2_weighted = self.visit(0, span, self.top)?.weighted.log2();
        Ok(Folded { log2_weighted, choices: self.choices })
    }

    #[inline(always)]
    fn visit(&mut self, symbol: Symbol, span: Span, depth: usize) -> Result<Subtree<T::Open>> {
        if !self.layout.is_one_context(&span) {
            return self.descend(symbol, span, depth);
        }
        let counts = match self.layout.row(&span) {
            Some(row) => self.tally.open_with(row),
            None => {
                let mut counts = self.tally.open();
                self.layout.tally(span, |symbol, count| self.tally.add(&mut counts, symbol, count));
                counts
            }
        };
        let contexts = usize::from(!self.tally.is_empty(&counts));
        let own = self.tally.close(&counts, &self.kt);
        Ok(Subtree { counts, weighted: BinaryScaled::exp2(own), log2_best: own, contexts })
    }

    fn descend(&mut self, symbol: Symbol, span: Span, depth: usize) -> Result<Subtree<T::Open>> {
        if span.len() >= WATCHED_SPAN {
            self.runner.advance(0)?;
        }
        let place = self.choices.len();
        if place == self.choices.capacity() {
            grow(&mut self.choices, 1)?;
        }
        self.choices.push(self.bare[depth].choice);
        let (mut counts, mut contexts) = (self.tally.open(), 0);
        let mut weighted = BinaryScaled::exp2(self.log2_split);
        let mut best = self.log2_split + self.alphabet * self.bare[depth + 1].log2_best;
        for (symbol, span) in self.layout.children(span, depth) {
            let child = self.visit(symbol, span, depth + 1)?;
            self.tally.absorb(&mut counts, child.counts);
            weighted = weighted.times(child.weighted);
            best += child.log2_best;
            contexts += child.contexts;
        }
        let own = self.tally.close(&counts, &self.kt);
        if contexts <= 1 {
            self.choices.truncate(place);
            return Ok(Subtree {
                counts,
                weighted: BinaryScaled::exp2(own),
                log2_best: own,
                contexts,
            });
        }
        let stop = self.log2_stop + own;
        let (choice, best) = choose(symbol, depth, stop, best);
        self.choices[place] = choice;
        if !choice.splits && depth > self.top {
            self.choices.truncate(place + 1);
        }
        let log2_best = best - self.bare[depth].log2_best;
        Ok(Subtree { counts, weighted: weighted.plus_exp2(stop), log2_best, contexts })
    }
}

/// The number `factor * 2^exponent`, with a factor of at least 1. Sums in this form need no logarithm.
#[derive(Clone, Copy)]
struct BinaryScaled {
    factor: f64,
    exponent: f64,
}

impl BinaryScaled {
    #[inline(always)]
    fn exp2(exponent: f64) -> Self {
        Self { factor: 1.0, exponent }
    }

    fn log2(self) -> f64 {
        self.exponent + libm::log2(self.factor)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        let product =
            Self { factor: self.factor * other.factor, exponent: self.exponent + other.exponent };
        if product.factor > 1e9 { Self::exp2(product.log2()) } else { product }
    }

    #[inline(always)]
    fn plus_exp2(self, exponent: f64) -> Self {
        let gap = (self.exponent - exponent).abs();
        let ratio = if gap < 90.0 { libm::exp2(-gap) } else { 0.0 };
        let (mine, theirs) = if self.exponent < exponent { (ratio, 1.0) } else { (1.0, ratio) };
        Self { factor: self.factor * mine + theirs, exponent: self.exponent.max(exponent) }
    }
}
