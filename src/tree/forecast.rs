//! The exact law of each of the next steps.
//!
//! A leaf does not always tell which leaf comes next: the new symbol may lead to a longer context
//! than the old leaf remembers. So a state holds as much of the past as any later step can need,
//! and the chance of each state is carried forward.

use hashbrown::{HashMap, HashSet};

use super::model::ContextTree;
use super::source::TreeSource;
use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::symbols::Symbol;

/// The most entries, of a state's context or law, that a forecast may hold.
const MOST_CELLS: usize = 1 << 26;

/// The states that a forecast has reached. Contexts have their newest symbol first.
struct ReachedStates<'a> {
    tree: &'a ContextTree,
    /// The contexts that split, now or after some more symbols.
    too_short: HashSet<&'a [Symbol]>,
    numbers: HashMap<Vec<Symbol>, u32>,
    contexts: Vec<Vec<Symbol>>,
    /// A row for each state.
    laws: Vec<f64>,
    /// The state that each symbol leads to: a row for each state that has been left.
    moves: Vec<u32>,
}

impl ReachedStates<'_> {
    /// The number of the state that this past is in.
    fn state(&mut self, past: &[Symbol]) -> Result<u32> {
        let needed = (0..past.len()).find(|&len| !self.too_short.contains(&past[..len]));
        let context = &past[..needed.unwrap_or(past.len())];
        if let Some(&number) = self.numbers.get(context) {
            return Ok(number);
        }
        let (m, number) = (self.tree.alphabet(), self.contexts.len());
        ensure!(
            (number + 1) * (m + self.tree.height() + 16) <= MOST_CELLS,
            Limit,
            "an exact forecast must follow over {number} contexts; take fewer steps, or simulate"
        );
        self.laws.resize((number + 1) * m, 0.0);
        self.tree.law_after(context.iter(), &mut self.laws[number * m..]);
        self.numbers.insert(context.to_vec(), number as u32);
        self.contexts.push(context.to_vec());
        Ok(number as u32)
    }

    /// The chance of each state, a step after they had these `chances`.
    fn step(&mut self, chances: &[f64], runner: &Runner) -> Result<Vec<f64>> {
        let m = self.tree.alphabet();
        for state in self.moves.len() / m..chances.len() {
            let mut past = [&[0], &self.contexts[state][..]].concat();
            for symbol in 0..m as Symbol {
                past[0] = symbol;
                let next = self.state(&past)?;
                self.moves.push(next);
            }
            runner.advance(0)?;
        }
        let mut after = vec![0.0; self.contexts.len()];
        for ((chance, law), moves) in
            chances.iter().zip(self.laws.chunks(m)).zip(self.moves.chunks(m))
        {
            law.iter().zip(moves).for_each(|(prob, &next)| after[next as usize] += chance * prob);
        }
        Ok(after)
    }
}

impl TreeSource<'_> {
    /// The law of each of the next `steps` symbols, row after row, summed over all that may come
    /// before it.
    ///
    /// ```
    /// use prequential::{Runner, predict::TreePrior, tree::Counts};
    ///
    /// let runner = &Runner::default();
    /// let counts = Counts::new(&[[0u8, 0, 1].repeat(500)], TreePrior::new(2, 4, None)?, runner)?;
    /// let tree = &counts.best_trees(1, runner)?[0];
    /// let laws = tree.after(tree.ending())?.forecast(3, runner)?;
    /// assert!(laws[0] > 0.99 && laws[2] > 0.99 && laws[5] > 0.99);
    /// # Ok::<(), prequential::Error>(())
    /// ```
    pub fn forecast(&self, steps: usize, runner: &Runner) -> Result<Vec<f64>> {
        let (tree, m) = (self.tree, self.tree.alphabet());
        let mut laws = with_room(steps.saturating_mul(m), "a law for every step")?;
        let (splits, mut too_short) = (tree.splits(), HashSet::new());
        for split in &splits {
            // A context that is already there came with all of its own older parts.
            (0..=split.len()).find(|&newer| !too_short.insert(&split[newer..]));
            runner.advance(0)?;
        }
        let (numbers, contexts, state_laws, moves) = Default::default();
        let mut chain =
            ReachedStates { tree, too_short, numbers, contexts, laws: state_laws, moves };
        chain.state(&Vec::from(self.recent.clone()))?;
        let mut chances = vec![1.0];
        runner.begin(steps);
        for step in 0..steps {
            if step > 0 {
                chances = chain.step(&chances, runner)?;
            }
            laws.resize((step + 1) * m, 0.0);
            let row = &mut laws[step * m..];
            for (chance, law) in chances.iter().zip(chain.laws.chunks(m)) {
                row.iter_mut().zip(law).for_each(|(sum, prob)| *sum += chance * prob);
            }
            runner.advance(1)?;
        }
        Ok(laws)
    }
}
