//! Context-tree weighting.

mod dense;
mod sparse;
mod weights;

use serde::{Deserialize, Serialize};

use self::dense::Dense;
use self::sparse::{AHEAD, Sparse};
use super::{Predictor, Product, TreePrior};
use crate::error::{Result, ensure};
use crate::symbols::Symbol;

/// The Bayesian mixture of every context tree up to a depth, with a KT estimate at each leaf
/// (Willems, Shtarkov and Tjalkens, 1995).
///
/// The first `depth` symbols are context only. A step costs time in proportion to the depth, and
/// memory grows with the number of distinct contexts seen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ctw {
    tree: Tree,
    unscored: usize,
    prob: Product,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Tree {
    Dense(Dense),
    Sparse(Sparse),
}

impl Ctw {
    /// A model with the default prior. Fails if the alphabet or the depth is past its limit.
    pub fn new(alphabet: usize, depth: usize) -> Result<Self> {
        TreePrior::new(alphabet, depth, None).map(Self::with_prior)
    }

    /// A model with any prior.
    pub fn with_prior(prior: TreePrior) -> Self {
        let tree = Dense::new(prior).map_or_else(|| Tree::Sparse(Sparse::new(prior)), Tree::Dense);
        Self { tree, unscored: prior.depth(), prob: Product::ONE }
    }

    /// The prior over trees.
    pub fn prior(&self) -> TreePrior {
        match &self.tree {
            Tree::Dense(tree) => tree.prior(),
            Tree::Sparse(tree) => tree.prior(),
        }
    }

    /// The log probability of the symbols scored so far.
    pub fn log2_prob(&self) -> f64 {
        self.prob.log2()
    }

    /// Takes the leading symbols that are context only, and returns how many there were.
    fn take_context(&mut self, symbols: &[Symbol]) -> usize {
        let taken = self.unscored.min(symbols.len());
        for &symbol in &symbols[..taken] {
            assert!((symbol as usize) < self.alphabet(), "the symbol is outside the alphabet");
            match &mut self.tree {
                Tree::Dense(tree) => tree.push_context(symbol),
                Tree::Sparse(tree) => tree.push_context(symbol),
            }
        }
        self.unscored -= taken;
        taken
    }

    /// The memory that has grown with the data.
    pub(super) fn grown_bytes(&self) -> usize {
        match &self.tree {
            Tree::Dense(_) => 0,
            Tree::Sparse(tree) => tree.bytes(),
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        ensure!(self.unscored <= self.prior().depth(), Format, "wrong context");
        ensure!(self.prob.is_sound(), Format, "wrong probability");
        match &self.tree {
            Tree::Dense(_) => Ok(()),
            Tree::Sparse(tree) => tree.validate(),
        }
    }
}

impl Predictor for Ctw {
    fn alphabet(&self) -> usize {
        self.prior().alphabet()
    }

    fn predict(&self, probs: &mut [f64]) {
        match &self.tree {
            _ if self.unscored > 0 => probs.fill(1.0 / self.alphabet() as f64),
            Tree::Dense(tree) => tree.predict(probs),
            Tree::Sparse(tree) => tree.predict(probs),
        }
    }

    fn update(&mut self, symbol: Symbol) {
        self.observe_all(&[symbol], &mut [0.0]);
    }

    fn step_all(&mut self, symbols: &[Symbol], laws: &mut [f64]) {
        let (m, taken) = (self.alphabet(), self.take_context(symbols));
        let (symbols, (uniform, laws)) = (&symbols[taken..], laws.split_at_mut(taken * m));
        uniform.fill(1.0 / m as f64);
        match &mut self.tree {
            Tree::Dense(tree) => tree.step_all(symbols, laws, &mut self.prob),
            Tree::Sparse(tree) => {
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
        let taken = self.take_context(symbols);
        let (symbols, (uniform, chances)) = (&symbols[taken..], chances.split_at_mut(taken));
        uniform.fill(1.0 / self.alphabet() as f64);
        match &mut self.tree {
            Tree::Dense(tree) => tree.observe_all(symbols, chances, &mut self.prob),
            Tree::Sparse(tree) => {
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
        self.unscored = self.prior().depth();
    }

    fn reserve(&mut self, steps: usize) -> Result<()> {
        match &mut self.tree {
            Tree::Dense(_) => Ok(()),
            Tree::Sparse(tree) => tree.reserve(steps),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    fn sparse(prior: TreePrior) -> Ctw {
        Ctw { tree: Tree::Sparse(Sparse::new(prior)), ..Ctw::with_prior(prior) }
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

    proptest! {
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
