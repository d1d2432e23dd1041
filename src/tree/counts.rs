//! What followed each context.

use super::fold::{Folded, fold};
use super::layout::ContextOrder;
use super::model::ContextTree;
use super::ranking;
use super::sorted::Sorted;
use super::table::DenseCounts;
use crate::Runner;
use crate::error::{Result, ensure};
use crate::predict::TreePrior;
use crate::symbols::{Sequence, Symbol, for_each_run, is_broken};

/// The counts of one or many sequences in every context up to a prior's depth.
///
/// The first `depth` symbols of one unbroken sequence are context only. With several sequences, or
/// with [`MISSING`](crate::symbols::MISSING) steps between symbols, every symbol is counted: each
/// split has one more branch, for the pasts that start there.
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
    Table(DenseCounts),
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

/// Refuses data of which no symbol is scored.
pub(super) fn check_steps(steps: u64, prior: TreePrior) -> Result<()> {
    ensure!(
        steps > 0,
        "too few symbols: the first {} are context only, which leaves none to score; \
         bring more or lower the depth",
        prior.depth()
    );
    Ok(())
}

impl Counts {
    /// Fails on a symbol outside the alphabet, or if no symbol is counted.
    pub fn new(sequences: &[impl Sequence], prior: TreePrior, runner: &Runner) -> Result<Self> {
        let len = sequences.iter().map(Sequence::len).sum();
        let broken = is_broken(sequences, prior.alphabet(), runner)?;
        let store = match DenseCounts::new(prior, broken, len)? {
            Some(table) => Store::Table(table),
            None => Store::Sorted(Sorted::new(prior, broken, len)?),
        };
        runner.begin(len);
        Self::fill(store, sequences, broken, prior, runner)
    }

    fn fill(
        mut store: Store,
        sequences: &[impl Sequence],
        broken: bool,
        prior: TreePrior,
        runner: &Runner,
    ) -> Result<Self> {
        let (depth, mut steps, mut ending) = (prior.depth(), 0, Vec::new());
        let (mut unscored, start) =
            if broken { (0, vec![prior.alphabet() as Symbol; depth]) } else { (depth, Vec::new()) };
        for sequence in sequences {
            ending.clear();
            for_each_run(sequence, prior.alphabet(), runner, |piece, follows_gap| {
                if follows_gap {
                    ending.clear();
                }
                if ending.is_empty() && !piece.is_empty() {
                    with_layout!(&mut store, layout => layout.add(&start, start.len(), runner))?;
                }
                let skip = unscored.min(piece.len());
                with_layout!(&mut store, layout => layout.add(piece, skip, runner))?;
                steps += (piece.len() - skip) as u64;
                unscored -= skip;
                ending.extend(&piece[piece.len().saturating_sub(depth)..]);
                ending.drain(..ending.len().saturating_sub(depth));
                Ok(())
            })?;
        }
        check_steps(steps, prior)?;
        if let Store::Sorted(sorted) = &mut store {
            sorted.compact(runner)?;
        }
        Ok(Self { prior, steps, ending, store })
    }

    /// The number of symbols counted.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The log probability of those symbols, averaged over all trees. For one unbroken sequence it
    /// is what [`Ctw::log2_prob`](crate::predict::Ctw::log2_prob) reaches symbol by symbol.
    pub fn log2_evidence(&self, runner: &Runner) -> Result<f64> {
        let Folded { log2_weighted, .. } = with_layout!(&self.store, layout => fold(layout, self.prior, layout.root(), 0, runner))?;
        Ok(log2_weighted)
    }

    /// The `top` most probable trees, best first, or all of them if there are fewer.
    ///
    /// Where a context is as probable a leaf as split, the best tree has the leaf.
    /// Fails past 1,000 trees, or 2^22 nodes.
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
    use crate::symbols::MISSING;

    /// The log of prior times likelihood of every tree below a context, by listing them all.
    fn every_tree(symbols: &[Symbol], steps: &[usize], level: usize, prior: TreePrior) -> Vec<f64> {
        let m = prior.alphabet();
        let kt = |steps: &[usize]| {
            let (mut counts, mut log2) = (vec![0.5; m], 0.0);
            for (seen, &step) in steps.iter().enumerate() {
                log2 += f64::log2(counts[symbols[step] as usize] / (seen as f64 + m as f64 / 2.0));
                counts[symbols[step] as usize] += 1.0;
            }
            log2
        };
        if level == prior.depth() {
            return vec![kt(steps)];
        }
        let after = |symbol| -> Vec<usize> {
            steps.iter().copied().filter(|step| symbols[step - 1 - level] == symbol).collect()
        };
        let mut trees = vec![prior.log2_split() + kt(&after(MISSING))];
        for symbol in 0..m as Symbol {
            let child = every_tree(symbols, &after(symbol), level + 1, prior);
            trees = trees.iter().flat_map(|tree| child.iter().map(move |c| tree + c)).collect();
        }
        trees.push(prior.log2_stop() + kt(steps));
        trees
    }

    fn sorted(symbols: &[Symbol], prior: TreePrior) -> Counts {
        let broken = symbols.contains(&MISSING);
        let store = Store::Sorted(Sorted::new(prior, broken, 0).unwrap());
        Counts::fill(store, &[symbols], broken, prior, &Runner::default()).unwrap()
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
        fn many_sequences_match_the_list_of_all_trees(
            (m, depth) in prop_oneof![(1usize..3, 0usize..5), (3usize..5, 0usize..3)],
            beta in proptest::option::of(0.01..0.99),
            draws in vec(vec(prop_oneof![Just(0u32), 0u32..60], 1..9), 2..20),
        ) {
            let sequences: Vec<Vec<Symbol>> =
                draws.iter().map(|one| one.iter().map(|draw| draw % m as u32).collect()).collect();
            let symbols = [vec![MISSING], sequences.join(&MISSING)].concat();
            let (prior, runner) = (TreePrior::new(m, depth, beta).unwrap(), Runner::default());
            let steps: Vec<usize> = (0..symbols.len()).filter(|&i| symbols[i] != MISSING).collect();
            let mut trees = every_tree(&symbols, &steps, 0, prior);
            trees.sort_by(|a, b| b.total_cmp(a));
            let evidence = trees.iter().map(|tree| tree.exp2()).sum::<f64>().log2();
            for counts in [Counts::new(&sequences, prior, &runner).unwrap(), sorted(&symbols, prior)] {
                prop_assert!((counts.log2_evidence(&runner).unwrap() - evidence).abs() < 1e-9);
                for (tree, joint) in counts.best_trees(12, &runner).unwrap().iter().zip(&trees) {
                    prop_assert!((tree.log2_posterior() - (joint - evidence)).abs() < 1e-9);
                    prop_assert_eq!(tree.steps(), steps.len() as u64);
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
