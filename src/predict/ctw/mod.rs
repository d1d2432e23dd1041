//! Context-tree weighting.

mod dense;
mod sparse;
mod starts;
mod weights;

use serde::{Deserialize, Serialize, Serializer};

use self::dense::Dense;
use self::sparse::{AHEAD, Sparse};
use self::starts::Starts;
pub(crate) use self::starts::after_start;
pub(crate) use self::weights::{BranchWeights, reweigh};
use super::predictor::Predictor;
use super::prior::TreePrior;
use super::product::Product;
use crate::error::{Result, ensure};
use crate::symbols::Symbol;

/// The Bayesian mixture of every context tree up to a depth, with a KT estimate at each leaf
/// (Willems, Shtarkov and Tjalkens, 1995).
///
/// The first `depth` symbols are context only, unless it is [restarted](Predictor::restart) first.
/// A step costs time in proportion to the depth, and memory grows with the number of distinct
/// contexts seen.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "(StoredTree<Dense, Sparse, Starts>, usize, Product)")]
pub struct Ctw {
    tree: Nodes,
    /// Present from the first restart on.
    starts: Option<Starts>,
    unscored: usize,
    prob: Product,
}

#[derive(Clone, Debug)]
enum Nodes {
    Dense(Dense),
    Sparse(Sparse),
}

macro_rules! with_tree {
    ($layout:expr, $tree:ident => $body:expr) => {
        match $layout {
            Nodes::Dense($tree) => $body,
            Nodes::Sparse($tree) => $body,
        }
    };
}

/// Starts are stored as further variants, so that models saved without them keep their layout.
#[derive(Serialize, Deserialize)]
enum StoredTree<D, S, T> {
    Dense(D),
    Sparse(S),
    RestartedDense(D, T),
    RestartedSparse(S, T),
}

impl Serialize for Ctw {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let stored = match (&self.tree, &self.starts) {
            (Nodes::Dense(tree), None) => StoredTree::Dense(tree),
            (Nodes::Sparse(tree), None) => StoredTree::Sparse(tree),
            (Nodes::Dense(tree), Some(starts)) => StoredTree::RestartedDense(tree, starts),
            (Nodes::Sparse(tree), Some(starts)) => StoredTree::RestartedSparse(tree, starts),
        };
        (stored, self.unscored, self.prob).serialize(serializer)
    }
}

impl From<(StoredTree<Dense, Sparse, Starts>, usize, Product)> for Ctw {
    fn from((stored, unscored, prob): (StoredTree<Dense, Sparse, Starts>, usize, Product)) -> Self {
        let (tree, starts) = match stored {
            StoredTree::Dense(tree) => (Nodes::Dense(tree), None),
            StoredTree::Sparse(tree) => (Nodes::Sparse(tree), None),
            StoredTree::RestartedDense(tree, starts) => (Nodes::Dense(tree), Some(starts)),
            StoredTree::RestartedSparse(tree, starts) => (Nodes::Sparse(tree), Some(starts)),
        };
        Self { tree, starts, unscored, prob }
    }
}

impl Ctw {
    /// A model with the default prior. Fails if the alphabet or the depth is past its limit.
    pub fn new(alphabet: usize, depth: usize) -> Result<Self> {
        TreePrior::new(alphabet, depth, None).map(Self::with_prior)
    }

    /// A model with any prior.
    pub fn with_prior(prior: TreePrior) -> Self {
        let tree =
            Dense::new(prior).map_or_else(|| Nodes::Sparse(Sparse::new(prior)), Nodes::Dense);
        Self { tree, starts: None, unscored: prior.depth(), prob: Product::ONE }
    }

    /// The prior over trees.
    pub fn prior(&self) -> TreePrior {
        with_tree!(&self.tree, tree => tree.prior())
    }

    /// The log probability of the symbols scored so far.
    pub fn log2_prob(&self) -> f64 {
        self.prob.log2()
    }

    /// How many more symbols a restarted context needs to be whole.
    fn lacking(&self) -> usize {
        self.starts.as_ref().map_or(0, |starts| starts.lacking)
    }

    /// How many of the next `steps` need [`Self::learn_singly`]. A full tree counts only its leaves
    /// until it is restarted, and from then on every context.
    fn irregular(&self, steps: usize) -> usize {
        let counts_all = self.starts.is_some() && self.prior().is_full();
        if counts_all { steps } else { steps.min(self.unscored + self.lacking()) }
    }

    /// Learns an [irregular](Self::irregular) symbol, and returns the probability that it had.
    fn learn_singly(&mut self, symbol: Symbol) -> f64 {
        let (m, known) = (self.alphabet(), self.prior().depth() - self.lacking());
        assert!((symbol as usize) < m, "the symbol is outside the alphabet");
        if self.unscored > 0 {
            with_tree!(&mut self.tree, tree => tree.push_context(symbol));
            self.unscored -= 1;
            return 1.0 / m as f64;
        }
        let start = self.starts.as_mut().filter(|s| s.lacking > 0).map(|s| s.learn(symbol));
        let beyond = |own| start.map_or(own, |(count, total)| after_start(count, total, own, m));
        let chance = with_tree!(&mut self.tree, tree => tree.learn_up_to(known, symbol, beyond));
        self.prob.times(chance);
        chance
    }

    /// The memory that has grown with the data.
    pub(super) fn grown_bytes(&self) -> usize {
        let starts = self.starts.as_ref().map_or(0, Starts::bytes);
        match &self.tree {
            Nodes::Dense(_) => starts,
            Nodes::Sparse(tree) => starts + tree.bytes(),
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        let prior = self.prior().checked()?;
        let has_one_state = self.unscored == 0 || self.lacking() == 0;
        ensure!(self.unscored <= prior.depth() && has_one_state, Format, "wrong context");
        ensure!(self.prob.is_sound(), Format, "wrong probability");
        if let Some(starts) = &self.starts {
            starts.validate(prior.alphabet(), prior.depth())?;
        }
        match &self.tree {
            Nodes::Dense(_) => Ok(()),
            Nodes::Sparse(tree) => tree.validate(),
        }
    }
}

impl Predictor for Ctw {
    fn alphabet(&self) -> usize {
        self.prior().alphabet()
    }

    fn predict(&self, probs: &mut [f64]) {
        match &self.starts {
            _ if self.unscored > 0 => probs.fill(1.0 / self.alphabet() as f64),
            Some(starts) if starts.lacking > 0 => {
                let known = self.prior().depth() - starts.lacking;
                with_tree!(&self.tree, tree => tree.predict_short(known, &starts.current(), probs));
            }
            _ => with_tree!(&self.tree, tree => tree.predict(probs)),
        }
    }

    fn update(&mut self, symbol: Symbol) {
        self.observe_all(&[symbol], &mut [0.0]);
    }

    fn step_all(&mut self, symbols: &[Symbol], laws: &mut [f64]) {
        let (m, irregular) = (self.alphabet(), self.irregular(symbols.len()));
        for (&symbol, probs) in symbols[..irregular].iter().zip(laws.chunks_exact_mut(m)) {
            self.predict(probs);
            self.learn_singly(symbol);
        }
        let (symbols, laws) = (&symbols[irregular..], &mut laws[irregular * m..]);
        match &mut self.tree {
            Nodes::Dense(tree) => tree.step_all(symbols, laws, &mut self.prob),
            Nodes::Sparse(tree) => {
                for (few, laws) in symbols.chunks(AHEAD).zip(laws.chunks_mut(AHEAD * m)) {
                    tree.fetch_for(few);
                    for (&symbol, probs) in few.iter().zip(laws.chunks_exact_mut(m)) {
                        tree.predict(probs);
                        self.prob.times(tree.learn(symbol));
                    }
                }
            }
        }
    }

    fn observe_all(&mut self, symbols: &[Symbol], chances: &mut [f64]) {
        let irregular = self.irregular(symbols.len());
        for (&symbol, chance) in symbols[..irregular].iter().zip(&mut *chances) {
            *chance = self.learn_singly(symbol);
        }
        let (symbols, chances) = (&symbols[irregular..], &mut chances[irregular..]);
        match &mut self.tree {
            Nodes::Dense(tree) => tree.observe_all(symbols, chances, &mut self.prob),
            Nodes::Sparse(tree) => {
                for (few, chances) in symbols.chunks(AHEAD).zip(chances.chunks_mut(AHEAD)) {
                    tree.fetch_for(few);
                    for (&symbol, chance) in few.iter().zip(chances) {
                        *chance = tree.learn(symbol);
                        self.prob.times(*chance);
                    }
                }
            }
        }
    }

    fn unscored(&self) -> usize {
        self.unscored
    }

    fn restart(&mut self) {
        let prior = self.prior();
        if self.starts.is_none() && prior.is_full() {
            with_tree!(&mut self.tree, tree => tree.count_shorter());
        }
        self.starts.get_or_insert_with(Starts::new).restart(prior.depth());
        self.unscored = 0;
    }

    fn await_context(&mut self) {
        self.starts.iter_mut().for_each(|starts| starts.lacking = 0);
        self.unscored = self.prior().depth();
    }

    fn has_short_context(&self) -> bool {
        self.lacking() > 0
    }

    fn reserve(&mut self, steps: usize) -> Result<()> {
        self.starts.iter_mut().try_for_each(|starts| starts.reserve(steps))?;
        match &mut self.tree {
            Nodes::Dense(_) => Ok(()),
            Nodes::Sparse(tree) => tree.reserve(steps),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    fn sparse(prior: TreePrior) -> Ctw {
        Ctw { tree: Nodes::Sparse(Sparse::new(prior)), ..Ctw::with_prior(prior) }
    }

    /// The defining recursion, over the steps whose past starts with one context.
    fn weighted(symbols: &[Symbol], steps: &[usize], level: usize, prior: &TreePrior) -> f64 {
        let m = prior.alphabet();
        let mut counts = vec![0.5; m];
        let mut own = 1.0;
        for (seen, &step) in steps.iter().enumerate() {
            own *= counts[symbols[step] as usize] / (seen as f64 + m as f64 / 2.0);
            counts[symbols[step] as usize] += 1.0;
        }
        if level == prior.depth() || steps.is_empty() {
            return own;
        }
        let child = |symbol| {
            let steps = steps.iter().copied().filter(|step| symbols[step - 1 - level] == symbol);
            weighted(symbols, &steps.collect::<Vec<_>>(), level + 1, prior)
        };
        let split = prior.log2_split().exp2();
        (1.0 - split) * own + split * (0..m as Symbol).map(child).product::<f64>()
    }

    /// The same recursion for steps that are each a past, newest symbol first, and what followed.
    fn weighted_with_starts(
        steps: &[&(Vec<Symbol>, Symbol)],
        level: usize,
        prior: &TreePrior,
    ) -> f64 {
        let m = prior.alphabet();
        let (mut anywhere, mut at_start) = (vec![0.0; m], vec![0.0; m]);
        let (mut own, mut started, half) = (1.0, 1.0, m as f64 / 2.0);
        for &&(ref past, symbol) in steps {
            let kt = (anywhere[symbol as usize] + 0.5) / (anywhere.iter().sum::<f64>() + half);
            own *= kt;
            anywhere[symbol as usize] += 1.0;
            if past.len() == level {
                started *=
                    (at_start[symbol as usize] + half * kt) / (at_start.iter().sum::<f64>() + half);
                at_start[symbol as usize] += 1.0;
            }
        }
        if level == prior.depth() || steps.is_empty() {
            return own;
        }
        let child = |symbol| {
            let steps = steps.iter().copied().filter(|step| step.0.get(level) == Some(&symbol));
            weighted_with_starts(&steps.collect::<Vec<_>>(), level + 1, prior)
        };
        let split = prior.log2_split().exp2();
        (1.0 - split) * own + split * started * (0..m as Symbol).map(child).product::<f64>()
    }

    proptest! {
        #[test]
        fn restarted_layouts_follow_the_definition(
            m in 1usize..5,
            depth in 0usize..7,
            beta in proptest::option::of(0.01..0.99),
            draws in vec(vec(prop_oneof![2 => Just(0u32), 1 => 0u32..60], 0..16), 1..9),
        ) {
            let sequences: Vec<Vec<Symbol>> =
                draws.iter().map(|one| one.iter().map(|draw| draw % m as u32).collect()).collect();
            let mut steps = Vec::new();
            for (index, one) in sequences.iter().enumerate() {
                let scored = if index == 0 { depth } else { 0 }..one.len();
                steps.extend(scored.map(|i| (one[..i].iter().rev().copied().collect(), one[i])));
            }
            for prior in [TreePrior::new(m, depth, beta).unwrap(), TreePrior::full(m, depth).unwrap()] {
                let expected = weighted_with_starts(&Vec::from_iter(&steps), 0, &prior).log2();
                for mut model in [Ctw::with_prior(prior), sparse(prior)] {
                    let mut from_laws = 0.0;
                    for one in &sequences {
                        let (mut laws, skip) = (vec![0.0; one.len() * m], model.unscored());
                        model.step_all(one, &mut laws);
                        let scored = laws.chunks(m).zip(one).skip(skip);
                        from_laws += scored.map(|(law, &s)| law[s as usize].log2()).sum::<f64>();
                        model.restart();
                    }
                    prop_assert!((model.log2_prob() - expected).abs() < 1e-9);
                    prop_assert!((from_laws - expected).abs() < 1e-9);
                    prop_assert!(model.validate().is_ok());
                }
            }
        }

        #[test]
        fn both_layouts_follow_the_definition(
            m in 1usize..6,
            depth in 0usize..9,
            beta in proptest::option::of(0.01..0.99),
            draws in vec(prop_oneof![3 => Just(0u32), 1 => 0u32..60], 0..120),
        ) {
            let symbols: Vec<Symbol> = draws.iter().map(|draw| draw % m as u32).collect();
            let steps: Vec<usize> = (depth..symbols.len()).collect();
            let priors = [TreePrior::new(m, depth, beta).unwrap(), TreePrior::full(m, depth).unwrap()];
            for prior in priors {
                let expected = weighted(&symbols, &steps, 0, &prior).log2();
                for mut model in [Ctw::with_prior(prior), sparse(prior)] {
                    let mut laws = vec![0.0; symbols.len() * m];
                    model.step_all(&symbols, &mut laws);
                    let from_laws: f64 =
                        steps.iter().map(|&i| laws[i * m + symbols[i] as usize].log2()).sum();
                    prop_assert!((model.log2_prob() - expected).abs() < 1e-9);
                    prop_assert!((from_laws - expected).abs() < 1e-9);
                    prop_assert!(model.validate().is_ok());
                }
            }
        }
    }
}
