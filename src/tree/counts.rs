//! What followed each context.

use std::ops::Range;

use super::fold::{Folded, fold};
use super::sorted::Sorted;
use super::table::Table;
use super::{ContextTree, ranking};
use crate::Runner;
use crate::error::{Result, ensure};
use crate::predict::TreePrior;
use crate::symbols::{Gaps, MISSING, Sequence, Symbol, for_each_block};

/// The part of a layout that holds the steps whose past starts with one context.
pub(super) type Span = Range<usize>;

/// Counts, ordered so that every context is a [`Span`].
pub(super) trait Layout {
    /// The span of the empty context.
    fn root(&self) -> Span;

    /// Calls `add(symbol, count)` for what followed, perhaps more than once for a symbol.
    fn tally(&self, span: Span, add: impl FnMut(Symbol, u64));

    /// The counts of a span that is one whole context, if they lie in order of symbol.
    fn row(&self, _span: &Span) -> Option<&[u32]> {
        None
    }

    /// Splits the first child, which may be empty, off what is left of a context of length `depth`.
    fn next_child(&self, rest: &mut Span, depth: usize, index: usize) -> (Symbol, Span);

    /// Whether the span is known to hold one whole context, so that it need not be split.
    fn is_one_context(&self, span: &Span) -> bool;

    /// The children of a context of length `depth`, in order. Unseen ones may be left out.
    #[inline(always)]
    fn children(&self, mut span: Span, depth: usize) -> impl Iterator<Item = (Symbol, Span)> {
        (0..).map_while(move |i| (!span.is_empty()).then(|| self.next_child(&mut span, depth, i)))
    }
}

/// The counts of one or many sequences in every context up to a prior's depth.
///
/// The first `depth` symbols of each sequence, and after each [`MISSING`] step, are context only.
#[derive(Debug)]
pub struct Counts {
    prior: TreePrior,
    steps: u64,
    /// The last symbols of the last sequence.
    ending: Vec<Symbol>,
    store: Store,
}

#[derive(Debug)]
enum Store {
    Table(Table),
    Sorted(Sorted),
}

macro_rules! with_layout {
    ($store:expr, $layout:ident => $body:expr) => {
        match $store {
            Store::Table($layout) => $body,
            Store::Sorted($layout) => $body,
        }
    };
}

impl Counts {
    /// Fails on a symbol outside the alphabet, or if no symbol has a whole context.
    pub fn new(sequences: &[impl Sequence], prior: TreePrior, runner: &Runner) -> Result<Self> {
        let len = sequences.iter().map(Sequence::len).sum();
        let store = match Table::new(prior, len)? {
            Some(table) => Store::Table(table),
            None => Store::Sorted(Sorted::new(prior, len)),
        };
        runner.begin(len);
        Self::fill(store, sequences, prior, runner)
    }

    fn fill(
        mut store: Store,
        sequences: &[impl Sequence],
        prior: TreePrior,
        runner: &Runner,
    ) -> Result<Self> {
        let (depth, mut steps, mut ending) = (prior.depth(), 0, Vec::new());
        for sequence in sequences {
            let mut unscored = depth;
            for_each_block(sequence, prior.alphabet(), Gaps::Keep, runner, |block| {
                let has_gap = block.contains(&MISSING);
                let mut stretches = block.split(|&symbol| symbol == MISSING);
                let mut next = if has_gap { stretches.next() } else { Some(block) };
                while let Some(stretch) = next {
                    let skip = unscored.min(stretch.len());
                    with_layout!(&mut store, layout => layout.add(stretch, skip, runner))?;
                    steps += (stretch.len() - skip) as u64;
                    next = has_gap.then(|| stretches.next()).flatten();
                    unscored = if next.is_some() { depth } else { unscored - skip };
                    ending.extend(&stretch[stretch.len().saturating_sub(depth)..]);
                    ending.drain(..ending.len().saturating_sub(depth));
                }
                Ok(())
            })?;
            ending.drain(..ending.len().saturating_sub(depth - unscored));
        }
        ensure!(
            steps > 0,
            "too few symbols: the first {depth} are context only, which leaves none to score; \
             bring more or lower the depth"
        );
        if let Store::Sorted(sorted) = &mut store {
            sorted.compact(runner)?;
        }
        Ok(Self { prior, steps, ending, store })
    }

    /// The number of symbols counted.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The log probability of those symbols, averaged over all trees: what
    /// [`Ctw::log2_prob`](crate::predict::Ctw::log2_prob) reaches symbol by symbol.
    pub fn log2_evidence(&self, runner: &Runner) -> Result<f64> {
        let Folded { log2_weighted, .. } = with_layout!(&self.store, layout => fold(layout, self.prior, layout.root(), 0, runner))?;
        Ok(log2_weighted)
    }

    /// The `top` most probable trees, best first, or all of them if there are fewer.
    ///
    /// Where a context is as probable a leaf as split, the best tree has the leaf.
    /// Fails past [`MAX_TREES`](super::MAX_TREES) or [`MAX_NODES`](super::MAX_NODES).
    pub fn best_trees(&self, top: usize, runner: &Runner) -> Result<Vec<ContextTree>> {
        with_layout!(&self.store, layout => {
            let (log2_evidence, shapes) = ranking::best(layout, self.prior, top, runner)?;
            let fit = |shape: &Vec<_>| {
                runner.advance(0)?;
                Ok(ContextTree::fit(layout, self.prior, shape, log2_evidence, &self.ending))
            };
            shapes.iter().map(fit).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;
    use crate::predict::{Ctw, learn};

    /// The log of prior times likelihood of every tree below a context, by listing them all.
    fn every_tree(symbols: &[Symbol], steps: &[usize], level: usize, prior: TreePrior) -> Vec<f64> {
        let m = prior.alphabet();
        let (mut counts, mut own) = (vec![0.5; m], 0.0);
        for (seen, &step) in steps.iter().enumerate() {
            own += f64::log2(counts[symbols[step] as usize] / (seen as f64 + m as f64 / 2.0));
            counts[symbols[step] as usize] += 1.0;
        }
        if level == prior.depth() {
            return vec![own];
        }
        let mut trees = vec![prior.log2_split()];
        for symbol in 0..m as Symbol {
            let steps = steps.iter().copied().filter(|step| symbols[step - 1 - level] == symbol);
            let child = every_tree(symbols, &steps.collect::<Vec<_>>(), level + 1, prior);
            trees = trees.iter().flat_map(|tree| child.iter().map(move |c| tree + c)).collect();
        }
        trees.push(prior.log2_stop() + own);
        trees
    }

    fn sorted(symbols: &[Symbol], prior: TreePrior) -> Counts {
        Counts::fill(Store::Sorted(Sorted::new(prior, 0)), &[symbols], prior, &Runner::default())
            .unwrap()
    }

    proptest! {
        #[test]
        fn both_layouts_and_ctw_match_the_list_of_all_trees(
            (m, depth) in prop_oneof![(1usize..3, 0usize..5), (3usize..4, 0usize..4), (4usize..7, 0usize..3)],
            beta in proptest::option::of(0.01..0.99),
            draws in vec(prop_oneof![Just(0u32), 0u32..60], 5..80),
        ) {
            let symbols: Vec<Symbol> = draws.iter().map(|draw| draw % m as u32).collect();
            let (prior, runner) = (TreePrior::new(m, depth, beta).unwrap(), Runner::default());
            let steps: Vec<usize> = (depth..symbols.len()).collect();
            let mut trees = every_tree(&symbols, &steps, 0, prior);
            trees.sort_by(|a, b| b.total_cmp(a));
            let evidence = trees.iter().map(|tree| tree.exp2()).sum::<f64>().log2();
            let mut model = Ctw::with_prior(prior);
            learn(&mut model, &symbols, &runner).unwrap();
            prop_assert!((model.log2_prob() - evidence).abs() < 1e-9);
            for counts in [Counts::new(&[&symbols], prior, &runner).unwrap(), sorted(&symbols, prior)] {
                let best = counts.best_trees(12, &runner).unwrap();
                prop_assert_eq!(best.len(), trees.len().min(12));
                for (rank, (tree, joint)) in best.iter().zip(&trees).enumerate() {
                    prop_assert!((tree.log2_posterior() - (joint - evidence)).abs() < 1e-9);
                    prop_assert!(best[..rank].iter().all(|other| other.contexts() != tree.contexts()));
                }
            }
        }

        #[test]
        fn contexts_longer_than_a_key_match_ctw(
            m in prop_oneof![Just(2usize), Just(5), Just(300)],
            depth in 1usize..90,
            draws in vec(prop_oneof![30 => Just(0u32), 1 => 0u32..300], 100..400),
        ) {
            let symbols: Vec<Symbol> = draws.iter().map(|draw| draw % m as u32).collect();
            let prior = TreePrior::new(m, depth, Some(0.3)).unwrap();
            let mut model = Ctw::with_prior(prior);
            learn(&mut model, &symbols, &Runner::default()).unwrap();
            let evidence = sorted(&symbols, prior).log2_evidence(&Runner::default()).unwrap();
            prop_assert!((model.log2_prob() - evidence).abs() < 1e-9);
        }
    }
}
