//! The summary of a Markov chain, and how many sequences share it.

use std::collections::BTreeMap;
use std::f64::consts::LOG2_E;

use libm::{lgamma, log2};
use serde::{Deserialize, Serialize};

use crate::Runner;
use crate::error::{Result, ensure, zeroed};
use crate::ocm::checks::{are_counts, are_symbols, check_symbol};
use crate::ocm::inspect::{Kernel, Statistic, Summary};
use crate::symbols::{Gaps, Sequence, Symbol, for_each_block};

/// The most distinct contexts that a Markov model may meet. Its memory is their square.
pub(crate) const MAX_STATES: usize = 4096;
/// Each context is stored in full.
const MAX_ORDER: usize = 1024;

/// A transition, as the state that it enters lists it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Entrance {
    pub from: usize,
    pub symbol: Symbol,
    pub count: u64,
}

/// A transition, as the state that it leaves lists it. `place` is among the entries of `to`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Exit {
    symbol: Symbol,
    to: usize,
    place: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ChainState {
    pub context: Vec<Symbol>,
    pub entries: Vec<Entrance>,
    exits: Vec<Exit>,
}

/// The first `order` symbols of a sequence and the count of each word of `order + 1` symbols.
///
/// ```
/// use prequential::{Runner, ocm::Transitions};
///
/// let runner = Runner::default();
/// let summary = Transitions::of(&[0u8, 1, 2, 0, 2, 1, 1, 0, 1], 3, 1, &runner)?;
/// assert_eq!(summary.log2_count(&runner)?.exp2().round(), 30.0);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transitions {
    pub(super) order: usize,
    pub(super) steps: u64,
    pub(super) source: Vec<Symbol>,
    /// In order of first visit, so the source is state 0.
    pub(super) states: Vec<ChainState>,
    numbers: BTreeMap<Vec<Symbol>, usize>,
    pub(super) current: usize,
}

impl Transitions {
    /// The summary of no symbols.
    pub fn new(order: usize) -> Self {
        let (source, states, numbers) = Default::default();
        let mut empty = Self { order, steps: 0, source, states, numbers, current: 0 };
        if order == 0 {
            empty.add_state(Vec::new());
        }
        empty
    }

    /// The summary of a whole sequence.
    pub fn of(
        sequence: &(impl Sequence + ?Sized),
        alphabet: usize,
        order: usize,
        runner: &Runner,
    ) -> Result<Self> {
        let mut summary = Self::new(order);
        runner.begin(sequence.len());
        for_each_block(sequence, alphabet, Gaps::Refuse, runner, |block| {
            block.iter().try_for_each(|&symbol| summary.push(symbol))
        })?;
        Ok(summary)
    }

    fn add_state(&mut self, context: Vec<Symbol>) -> usize {
        self.numbers.insert(context.clone(), self.states.len());
        self.states.push(ChainState { context, entries: Vec::new(), exits: Vec::new() });
        self.states.len() - 1
    }

    fn find_exit(&self, symbol: Symbol) -> std::result::Result<Exit, usize> {
        let exits = &self.states[self.current].exits;
        exits.binary_search_by_key(&symbol, |exit| exit.symbol).map(|place| exits[place])
    }

    fn context_after(&self, symbol: Symbol) -> Vec<Symbol> {
        self.states[self.current].context.iter().copied().chain([symbol]).skip(1).collect()
    }

    /// The state that `symbol` would lead to, if it has been visited.
    pub(super) fn destination(&self, symbol: Symbol) -> Option<usize> {
        self.states.first()?;
        let known = self.find_exit(symbol).ok().map(|exit| exit.to);
        known.or_else(|| self.numbers.get(&self.context_after(symbol)).copied())
    }

    /// Adds the next symbol. Fails past 4,096 states, or an order of 1,024.
    pub fn push(&mut self, symbol: Symbol) -> Result<()> {
        check_symbol(symbol)?;
        if self.states.is_empty() {
            ensure!(self.order <= MAX_ORDER, Limit, "the order may be {MAX_ORDER} at most");
            self.source.push(symbol);
            if self.source.len() == self.order {
                self.add_state(self.source.clone());
            }
        } else {
            let exit = self.find_exit(symbol).or_else(|at| self.add_exit(at, symbol))?;
            self.states[exit.to].entries[exit.place].count += 1;
            self.current = exit.to;
        }
        self.steps += 1;
        Ok(())
    }

    fn add_exit(&mut self, at: usize, symbol: Symbol) -> Result<Exit> {
        let visited = self.destination(symbol);
        ensure!(
            visited.is_some() || self.states.len() < MAX_STATES,
            Limit,
            "more than {MAX_STATES} distinct contexts; use a lower order or fewer symbols"
        );
        let to = visited.unwrap_or_else(|| self.add_state(self.context_after(symbol)));
        let exit = Exit { symbol, to, place: self.states[to].entries.len() };
        self.states[to].entries.push(Entrance { from: self.current, symbol, count: 0 });
        self.states[self.current].exits.insert(at, exit);
        Ok(exit)
    }

    /// Whether the states, their numbers, their entries and their exits all tell one story.
    pub(super) fn is_sound(&self) -> bool {
        let enters = |from: usize, exit: &Exit| {
            let Some(to) = self.states.get(exit.to) else { return false };
            let entry = to.entries.get(exit.place);
            entry.is_some_and(|it| (it.from, it.symbol) == (from, exit.symbol) && it.count > 0)
                && self.states[from].context.iter().chain([&exit.symbol]).skip(1).eq(&to.context)
        };
        let is_linked = |(number, state): (usize, &ChainState)| {
            self.numbers.get(&state.context) == Some(&number)
                && state.context.len() == self.order
                && state.exits.is_sorted_by(|a, b| a.symbol < b.symbol)
                && state.exits.iter().all(|exit| enters(number, exit))
        };
        let counts = || self.entries().map(|entry| entry.count);
        let has_source = match self.states.first() {
            Some(first) => first.context == self.source,
            None => self.source.len() < self.order,
        };
        has_source
            && self.current < self.states.len().max(1)
            && self.numbers.len() == self.states.len()
            && self.states.iter().enumerate().all(is_linked)
            && self.states.iter().map(|state| state.exits.len()).sum::<usize>() == counts().count()
            && are_symbols(self.entries().map(|entry| &entry.symbol).chain(&self.source))
            && are_counts(counts())
            && self.steps == counts().sum::<u64>() + self.source.len() as u64
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entrance> {
        self.states.iter().flat_map(|state| &state.entries)
    }

    pub(super) fn bytes(&self) -> usize {
        let entries: usize = self.states.iter().map(|state| state.entries.len()).sum();
        entries * size_of::<(Entrance, Exit)>() + self.states.len() * (256 + 8 * self.order)
    }

    fn word(&self, entry: &Entrance) -> Vec<f64> {
        let context = &self.states[entry.from].context;
        context.iter().chain([&entry.symbol]).map(|&symbol| symbol.into()).collect()
    }

    /// The length, the first and last contexts, and the counts.
    pub fn summary(&self) -> Summary {
        let last = self.states.get(self.current).map_or(&self.source, |state| &state.context);
        let counts = self.entries().map(|entry| (self.word(entry), entry.count)).collect();
        vec![
            ("count", Statistic::Count(self.steps)),
            ("first", Statistic::Word(self.source.clone())),
            ("last", Statistic::Word(last.clone())),
            ("transitions", Statistic::Counts(counts)),
        ]
    }

    /// The law of the last transition, which is the time reversal of the empirical chain.
    pub fn kernel(&self, runner: &Runner) -> Result<Kernel> {
        let Some(last) = self.states.get(self.current) else { return Ok(Kernel::default()) };
        if let [only] = &last.entries[..] {
            return Ok(Kernel::of_weights([(self.word(only), 1.0)]));
        }
        let (_, trees) = self.spanning_trees(runner)?;
        let weigh = |entry: &Entrance| (self.word(entry), entry.count as f64 * trees[entry.from]);
        Ok(Kernel::of_weights(last.entries.iter().map(weigh)))
    }

    /// The logarithm of the number of sequences with this summary, by the BEST theorem.
    pub fn log2_count(&self, runner: &Runner) -> Result<f64> {
        let mut exits = vec![0; self.states.len()];
        self.entries().for_each(|entry| exits[entry.from] += entry.count);
        // Every state but the last keeps one exit for last.
        let free = |(state, &exits): (usize, &u64)| exits + u64::from(state == self.current);
        let orders: f64 = exits.iter().enumerate().map(|state| lgamma(free(state) as f64)).sum();
        let repeats: f64 = self.entries().map(|entry| lgamma(entry.count as f64 + 1.0)).sum();
        Ok((self.spanning_trees(runner)?.0 + (orders - repeats) * LOG2_E).max(0.0))
    }

    /// The log number of spanning trees towards the current state, and the number towards each
    /// state as a share of it. States are eliminated as Grassmann, Taksar and Heyman do, which
    /// never subtracts.
    fn spanning_trees(&self, runner: &Runner) -> Result<(f64, Vec<f64>)> {
        let size = self.states.len();
        // Swapping the root with state 0 leaves it to the last.
        let swapped = |state| match state {
            0 => self.current,
            _ if state == self.current => 0,
            _ => state,
        };
        let mut flows: Vec<f64> = zeroed(size * size, "the transition matrix")?;
        for (to, state) in self.states.iter().enumerate() {
            for entry in &state.entries {
                flows[swapped(entry.from) * size + swapped(to)] += entry.count as f64;
            }
        }
        let mut log2_trees = 0.0;
        for gone in (1..size).rev() {
            let (kept, onward) = flows.split_at_mut(gone * size);
            let outflow: f64 = onward[..gone].iter().sum();
            log2_trees += log2(outflow);
            for row in kept.chunks_exact_mut(size).filter(|row| row[gone] > 0.0) {
                row[gone] /= outflow;
                let share = row[gone];
                row.iter_mut().zip(&onward[..gone]).for_each(|(flow, by)| *flow += share * by);
            }
            runner.advance(0)?;
        }
        let mut trees = vec![1.0; size];
        for state in 1..size {
            trees[state] = (0..state).map(|from| trees[from] * flows[from * size + state]).sum();
        }
        Ok((log2_trees, (0..size).map(|state| trees[swapped(state)]).collect()))
    }
}
