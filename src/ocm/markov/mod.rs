//! The Markov model: sequences with the same transition counts are equally likely.

mod horizons;
mod shuffler;
mod transitions;

use serde::{Deserialize, Serialize};

use horizons::Horizons;
pub use shuffler::Shuffler;
use transitions::Entrance;
use transitions::MAX_STATES;
pub use transitions::Transitions;

use super::checks::check_symbol;
use super::inspect::{Inspect, Kernel, Summary};
use super::model::{CompressionModel, Outcome, Storable};
use super::tail::Tail;
use crate::Runner;
use crate::error::{Result, ensure, zeroed};
use crate::symbols::{BLOCK, Symbol};

/// A Markov chain of any order, with unknown transition probabilities. A transition is stranger
/// the less likely it is to have been the last. A step costs the square of the number of contexts.
///
/// The backward kernel needs an unbroken sequence. From the first late or missing label on, a
/// symbol is judged among those that came as far after the same context, which keeps the error rate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Markov {
    transitions: Transitions,
    /// The inverse of the Laplacian without the current state, whose row and column hold zeros.
    green: Vec<f64>,
    stride: usize,
    horizons: Option<Horizons>,
    #[serde(skip)]
    scratch: Vec<f64>,
}

impl Markov {
    /// The model in which each symbol depends on the `order` before it.
    pub fn new(order: usize) -> Self {
        let transitions = Transitions::new(order);
        Self { transitions, green: vec![0.0], stride: 1, horizons: None, scratch: Vec::new() }
    }

    /// In proportion to the spanning trees towards `state`, once the chain has moved to `next`.
    fn trees(&self, state: usize, next: usize) -> f64 {
        1.0 - self.green[state] + self.green[next * self.stride + state]
    }

    fn make_room(&mut self) -> Result<()> {
        if self.transitions.states.len() >= self.stride && self.stride < MAX_STATES {
            let stride = 2 * self.stride;
            let mut green: Vec<f64> = zeroed(stride * stride, "the Markov model")?;
            for (new, old) in green.chunks_mut(stride).zip(self.green.chunks(self.stride)) {
                new[..self.stride].copy_from_slice(old);
            }
            (self.green, self.stride) = (green, stride);
        }
        Ok(())
    }

    /// A rank-one update for a move to another state, out of `visited` so far.
    fn move_to(&mut self, next: usize, visited: usize) {
        let mut scratch = std::mem::take(&mut self.scratch);
        scratch.clear();
        if next == visited {
            scratch.extend(self.green[..visited].iter().map(|from_source| 1.0 - from_source));
            for row in self.green.chunks_mut(self.stride).take(visited) {
                row.iter_mut().zip(&scratch).for_each(|(value, gain)| *value += gain);
            }
        } else {
            let scale = 1.0 / self.trees(next, next);
            scratch.extend((0..visited).map(|state| self.trees(state, next) * scale));
            scratch.extend_from_slice(&self.green[next * self.stride..][..visited]);
            let (shares, from_next) = scratch.split_at(visited);
            for row in self.green.chunks_mut(self.stride).take(visited) {
                let excess = row[next] - from_next[next];
                for ((value, share), base) in row.iter_mut().zip(shares).zip(from_next) {
                    *value -= base + excess * share;
                }
                row[next] = 0.0;
            }
        }
        self.scratch = scratch;
    }
}

impl CompressionModel for Markov {
    type Label = Symbol;

    fn update(&mut self, _: &[f64], label: Symbol) -> Result<()> {
        if let Some(horizons) = &mut self.horizons {
            check_symbol(label)?;
            horizons.pass();
            return horizons.reveal(0, label);
        }
        self.make_room()?;
        let (last, visited) = (self.transitions.current, self.transitions.states.len());
        self.transitions.push(label)?;
        if self.transitions.current != last {
            self.move_to(self.transitions.current, visited);
        }
        Ok(())
    }

    fn tail(&mut self, _: &[f64], label: Symbol) -> Result<Tail> {
        check_symbol(label)?;
        if let Some(horizons) = &mut self.horizons {
            return horizons.peers().map_or(Ok(Tail::TIED), |peers| peers.tail(&[], label));
        }
        let Some(next) = self.transitions.destination(label) else { return Ok(Tail::TIED) };
        let (last, entries) = (self.transitions.current, &self.transitions.states[next].entries);
        let is_own = |entry: &&Entrance| entry.from == last && entry.symbol == label;
        let weigh = |from, count: u64| count as f64 * self.trees(from, next).max(0.0);
        let own = weigh(last, entries.iter().find(is_own).map_or(1, |entry| entry.count + 1));
        let others = entries.iter().filter(|entry| !is_own(entry));
        let weights = others.map(|entry| weigh(entry.from, entry.count)).chain([own]);
        Ok(Tail::of_law(weights.map(|weight| (weight, -weight)), -own))
    }

    fn tails(&mut self, _: &[f64], tails: &mut [Tail], runner: &Runner) -> Result<()> {
        if let Some(peers) = self.horizons.as_mut().and_then(Horizons::peers) {
            return peers.tails(&[], tails, runner);
        }
        for (tail, label) in tails.iter_mut().zip(0..) {
            *tail = self.tail(&[], label)?;
        }
        Ok(())
    }

    fn pass(&mut self) {
        if self.transitions.order > 0 {
            self.horizons.get_or_insert_with(|| Horizons::after(&self.transitions)).pass();
        }
    }

    fn has_gaps(&self) -> bool {
        self.horizons.is_some()
    }

    fn update_late(&mut self, ago: u64, object: &[f64], label: Symbol) -> Result<()> {
        check_symbol(label)?;
        match &mut self.horizons {
            Some(horizons) => horizons.reveal(ago, label),
            None => self.update(object, label),
        }
    }

    /// Counting the contexts is quick, where the steps that lead up to the limit take minutes.
    fn check_limits(
        &self,
        _: usize,
        labels: &[impl Outcome],
        delay: &dyn Fn(usize) -> Option<u64>,
        runner: &Runner,
    ) -> Result<()> {
        let (order, met) = (self.transitions.order as f64, self.transitions.states.len() as f64);
        let alphabet = 1.0 + labels.iter().fold(0.0, |most: f64, label| most.max(label.to_real()));
        let most_new = (order + libm::pow(alphabet, order)).min(labels.len() as f64);
        if self.horizons.is_some() || met + most_new <= MAX_STATES as f64 {
            return Ok(());
        }
        let mut transitions = self.transitions.clone();
        for (row, label) in labels.iter().enumerate().take_while(|&(row, _)| delay(row) == Some(0))
        {
            let symbol = Symbol::from_real(label.to_real());
            let Some(symbol) = symbol.ok().filter(|&it| check_symbol(it).is_ok()) else { break };
            transitions.push(symbol)?;
            if row % BLOCK == 0 {
                runner.advance(0)?;
            }
        }
        Ok(())
    }
}

impl Inspect for Markov {
    /// The summary of the symbols before the first late or missing label.
    fn summary(&self) -> Summary {
        self.transitions.summary()
    }

    fn kernel(&self, runner: &Runner) -> Result<Kernel> {
        ensure!(self.horizons.is_none(), "a sequence with gaps has no Markov backward kernel");
        self.transitions.kernel(runner)
    }
}

impl Storable for Markov {
    fn is_sound(&self) -> bool {
        self.transitions.is_sound()
            && self.stride.is_power_of_two()
            && (self.transitions.states.len()..=MAX_STATES).contains(&self.stride)
            && self.green.len() == self.stride * self.stride
            && self.green.iter().all(|value| value.is_finite())
            && self
                .horizons
                .as_ref()
                .is_none_or(|horizons| horizons.is_sound(self.transitions.order))
    }

    fn grown_bytes(&self) -> usize {
        let horizons = self.horizons.as_ref().map_or(0, Horizons::bytes);
        size_of_val(&self.green[..]) + self.transitions.bytes() + horizons
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    /// Checks the count, the kernel and the running tail of every sequence against its class.
    fn check_by_enumeration(alphabet: u32, order: usize, steps: u32) -> usize {
        let runner = Runner::default();
        let mut classes: BTreeMap<_, Vec<Vec<Symbol>>> = BTreeMap::new();
        for code in 0..alphabet.pow(steps) {
            let sequence: Vec<_> = (0..steps).map(|i| code / alphabet.pow(i) % alphabet).collect();
            let mut words: Vec<_> = sequence.windows(order + 1).map(<[_]>::to_vec).collect();
            words.sort();
            classes.entry((sequence[..order].to_vec(), words)).or_default().push(sequence);
        }
        let ending = |sequence: &[Symbol]| sequence[steps as usize - order - 1..].to_vec();
        for class in classes.values() {
            let mut endings: BTreeMap<Vec<Symbol>, usize> = BTreeMap::new();
            class.iter().for_each(|sequence| *endings.entry(ending(sequence)).or_default() += 1);
            let summary = Transitions::of(&class[0], alphabet as usize, order, &runner).unwrap();
            let count = summary.log2_count(&runner).unwrap().exp2();
            assert!((count - class.len() as f64).abs() < 1e-8);
            let atoms = summary.kernel(&runner).unwrap().atoms;
            assert_eq!(atoms.len(), endings.len());
            for (word, chance) in atoms {
                let word: Vec<_> = word.iter().map(|&symbol| symbol as Symbol).collect();
                assert!((chance * count - endings[&word] as f64).abs() < 1e-8);
            }
            for sequence in class {
                let (&last, earlier) = sequence.split_last().unwrap();
                let mut model = Markov::new(order);
                earlier.iter().for_each(|&symbol| model.update(&[], symbol).unwrap());
                let (tail, own) = (model.tail(&[], last).unwrap(), endings[&ending(sequence)]);
                let greater: usize = endings.values().filter(|&&other| other < own).sum();
                let equal: usize = endings.values().filter(|&&other| other == own).sum();
                assert!((tail.greater * count - greater as f64).abs() < 1e-8);
                assert!((tail.equal * count - equal as f64).abs() < 1e-8);
            }
        }
        classes.len()
    }

    #[test]
    fn first_order_chains_agree_with_enumeration() {
        let mut summaries = 0;
        for (alphabet, longest) in [(2, 12), (3, 8), (4, 7)] {
            summaries +=
                (2..=longest).map(|steps| check_by_enumeration(alphabet, 1, steps)).sum::<usize>();
        }
        assert_eq!(summaries, 15_523);
    }

    #[test]
    fn other_orders_agree_with_enumeration() {
        for (alphabet, order, steps) in [(3, 0, 6), (2, 2, 11), (3, 2, 7), (2, 3, 12)] {
            check_by_enumeration(alphabet, order, steps);
        }
    }

    #[test]
    fn the_running_inverse_does_not_drift() {
        let (mut model, mut rng) = (Markov::new(1), Xoshiro256PlusPlus::seed_from_u64(0));
        (0..50_000).for_each(|_| model.update(&[], rng.random_range(0..30)).unwrap());
        let (next, before) = (model.transitions.destination(7).unwrap(), model.clone());
        model.update(&[], 7).unwrap();
        let weigh = |entry: &Entrance| entry.count as f64 * before.trees(entry.from, next);
        let weights: Vec<f64> = model.transitions.states[next].entries.iter().map(weigh).collect();
        let total: f64 = weights.iter().sum();
        let fresh = model.kernel(&Runner::default()).unwrap().atoms;
        assert_eq!(fresh.len(), 30);
        assert!(
            fresh
                .iter()
                .zip(weights)
                .all(|(atom, weight)| (atom.1 * total / weight - 1.0).abs() < 1e-13)
        );
    }
}
