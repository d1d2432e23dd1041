//! The evidence of any stretch of one sequence, and of a change at each of its steps.
//!
//! Every step's contexts are found once. A context tree can then learn any steps in any order, and
//! as its evidence depends on counts alone, a pass backwards gives that of every ending.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use hashbrown::HashMap;

use crate::Runner;
use crate::error::{Result, with_room, zeroed};
use crate::predict::{BranchWeights, Product, TreePrior, reweigh};
use crate::symbols::{BLOCK, MISSING, Symbol};

/// Contexts are split, the most frequent first, until there are this many. They then fit in a
/// core's cache, so a step costs the same however long the sequence is.
const MOST_CONTEXTS: usize = 1 << 13;
const NONE: u32 = u32::MAX;
/// Up to this many symbols, leaves have the published pseudo-count of a half.
const SMALL_ALPHABET: usize = 4;

/// A context, as the part of an ordering of the steps that have it.
struct ContextSteps {
    steps: Range<usize>,
    length: usize,
    parent: u32,
    splits: bool,
}

/// Lists contexts, the root first, and reorders `steps` so that each has a range of them.
fn frequent_contexts(
    symbols: &[Symbol],
    steps: &mut [u32],
    prior: TreePrior,
    runner: &Runner,
) -> Result<Vec<ContextSteps>> {
    let mut contexts =
        vec![ContextSteps { steps: 0..steps.len(), length: 0, parent: NONE, splits: false }];
    let mut waiting = BinaryHeap::from([(steps.len(), Reverse(0))]);
    let mut copy: Vec<u32> = with_room(steps.len(), "the search for changes")?;
    // The start of a sequence is one more symbol, behind which there is nothing.
    let start = prior.alphabet();
    while let Some((count, Reverse(parent))) = waiting.pop()
        && contexts.len() < MOST_CONTEXTS
    {
        let ContextSteps { steps: ref range, length, .. } = contexts[parent];
        if count < 2 || length == prior.depth() {
            continue;
        }
        let behind = |step: u32| match (step as usize).checked_sub(length + 1) {
            Some(place) if symbols[place] != MISSING => symbols[place] as usize,
            _ => start,
        };
        let (mut places, mut next) = (vec![0; start + 1], range.start);
        copy.clear();
        copy.extend(&steps[range.clone()]);
        copy.iter().for_each(|&step| places[behind(step)] += 1);
        contexts[parent].splits = true;
        for (symbol, place) in places.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
            let count = std::mem::replace(place, next);
            if symbol != start {
                waiting.push((count, Reverse(contexts.len())));
            }
            let (steps, parent) = (next..next + count, parent as u32);
            contexts.push(ContextSteps { steps, length: length + 1, parent, splits: false });
            next += count;
        }
        for block in copy.chunks(16 * BLOCK) {
            for &step in block {
                let place = &mut places[behind(step)];
                steps[*place] = step;
                *place += 1;
            }
            runner.advance(0)?;
        }
    }
    Ok(contexts)
}

/// One symbol after one context.
#[derive(Clone, Copy)]
struct ContextCell {
    context: u32,
    /// The cell of the same symbol after the next shorter context.
    shorter: u32,
    count: u32,
}

/// The steps of a sequence, each as the cell of its longest context.
pub(super) struct StepCells {
    prior: TreePrior,
    /// What each count starts from.
    pseudo_count: f64,
    cell_of_step: Vec<u32>,
    cells: Vec<ContextCell>,
    /// The length of each context.
    lengths: Vec<usize>,
}

impl StepCells {
    /// `scored` lists the places in `symbols` that are steps, in ascending order.
    pub fn new(
        symbols: &[Symbol],
        scored: &[u32],
        prior: TreePrior,
        runner: &Runner,
    ) -> Result<Self> {
        let mut order = with_room(scored.len(), "the search for changes")?;
        order.extend(scored);
        let contexts = frequent_contexts(symbols, &mut order, prior, runner)?;
        let mut cell_at: Vec<u32> = zeroed(symbols.len(), "the search for changes")?;
        let (mut cells, mut numbers) = (Vec::new(), HashMap::new());
        for (leaf, context) in (0..).zip(&contexts).filter(|(_, context)| !context.splits) {
            for block in order[context.steps.clone()].chunks(16 * BLOCK) {
                for &place in block {
                    let key = (leaf, symbols[place as usize]);
                    cell_at[place as usize] = cell(key, &contexts, &mut cells, &mut numbers);
                }
                runner.advance(0)?;
            }
        }
        order.iter_mut().zip(scored).for_each(|(cell, &place)| *cell = cell_at[place as usize]);
        let lengths = contexts.iter().map(|context| context.length).collect();
        let mut steps = Self { prior, pseudo_count: 0.5, cell_of_step: order, cells, lengths };
        steps.fit_pseudo_count(runner)?;
        Ok(steps)
    }

    /// Moves the pseudo-count by factors of 4 while the evidence for no change rises.
    ///
    /// On a wide alphabet a half misleads both ways. Text has sparse laws, which then cost so much
    /// to learn twice that plain changes are missed. Noise is then overfitted, and gains by forgetting.
    fn fit_pseudo_count(&mut self, runner: &Runner) -> Result<()> {
        let m = self.prior.alphabet();
        // With more steps than m^1.5, what a long segment has learnt outweighs the overfitting. The
        // pseudo-count must then stay low, or a change between laws that average to uniform is lost.
        let is_short = (self.len() as u64).pow(2) < (m as u64).pow(3);
        let factors: &[f64] = match m {
            ..=SMALL_ALPHABET => return Ok(()),
            _ if is_short => &[0.25, 4.0],
            _ => &[0.25],
        };
        let evidence = |steps: &Self| steps.learner().evidence(0, &[steps.len()], runner);
        let mut best = evidence(self)?[0];
        for factor in factors {
            loop {
                self.pseudo_count *= factor;
                let tried = evidence(self)?[0];
                // A bit must be gained, so that the walk ends.
                if tried < best + 1.0 {
                    self.pseudo_count /= factor;
                    break;
                }
                best = tried;
            }
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.cell_of_step.len()
    }

    /// The length of the longest context.
    pub fn height(&self) -> usize {
        self.lengths.iter().copied().max().unwrap_or(0)
    }

    /// Numbers each step by its symbol and up to `length` before it.
    pub fn words(&self, length: usize) -> impl Fn(usize) -> usize {
        let mut words = Vec::with_capacity(self.cells.len());
        // A cell comes after its shorter one.
        for (number, cell) in self.cells.iter().enumerate() {
            let is_short = self.lengths[cell.context as usize] <= length;
            words.push(if is_short { number } else { words[cell.shorter as usize] });
        }
        move |step| words[self.cell_of_step[step] as usize]
    }

    /// The numbers of [words](Self::words) are less than this.
    pub fn most_words(&self) -> usize {
        self.cells.len()
    }

    /// Working memory for one thread.
    pub fn learner(&self) -> Learner<'_> {
        let weights =
            BranchWeights::from_log2_odds(self.prior.log2_stop() - self.prior.log2_split());
        let empty =
            EvidenceNode { weights, total: self.prior.alphabet() as f64 * self.pseudo_count };
        Learner {
            steps: self,
            cells: self.cells.clone(),
            nodes: vec![empty; self.lengths.len()],
            empty,
        }
    }
}

/// The number of a context and symbol's cell, which is added if it is new.
fn cell(
    (context, symbol): (u32, Symbol),
    contexts: &[ContextSteps],
    cells: &mut Vec<ContextCell>,
    numbers: &mut HashMap<(u32, Symbol), u32>,
) -> u32 {
    if let Some(&number) = numbers.get(&(context, symbol)) {
        return number;
    }
    let shorter = match contexts[context as usize].parent {
        NONE => NONE,
        parent => cell((parent, symbol), contexts, cells, numbers),
    };
    let number = cells.len() as u32;
    numbers.insert((context, symbol), number);
    cells.push(ContextCell { context, shorter, count: 0 });
    number
}

#[derive(Clone, Copy)]
struct EvidenceNode {
    weights: BranchWeights,
    /// With a pseudo-count for each symbol.
    total: f64,
}

/// Context-tree weighting over [`StepCells`]. It has learnt nothing between calls.
pub(super) struct Learner<'a> {
    steps: &'a StepCells,
    cells: Vec<ContextCell>,
    nodes: Vec<EvidenceNode>,
    empty: EvidenceNode,
}

impl Learner<'_> {
    /// Learns a step, and returns the probability that it had.
    #[inline(always)]
    fn learn(&mut self, step: usize) -> f64 {
        let (mut number, mut chance) = (self.steps.cell_of_step[step], None);
        while let Some(cell) = self.cells.get_mut(number as usize) {
            let EvidenceNode { weights: BranchWeights { stop, split, scale }, total } =
                &mut self.nodes[cell.context as usize];
            let own = (f64::from(cell.count) + self.steps.pseudo_count) / *total;
            cell.count += 1;
            *total += 1.0;
            chance = Some(chance.map_or(own, |deeper| reweigh(stop, split, scale, own, deeper)));
            number = cell.shorter;
        }
        chance.unwrap_or(1.0)
    }

    /// Forgets `steps`, which are all that it has learnt, in time proportional to them.
    fn forget(&mut self, steps: Range<usize>) {
        if steps.len() > self.cells.len() / 8 {
            self.cells.copy_from_slice(&self.steps.cells);
            return self.nodes.fill(self.empty);
        }
        for &(mut number) in &self.steps.cell_of_step[steps] {
            while let Some(cell) = self.cells.get_mut(number as usize).filter(|cell| cell.count > 0)
            {
                (cell.count, number) = (0, cell.shorter);
                self.nodes[cell.context as usize] = self.empty;
            }
        }
    }

    /// Learns `steps` in turn, and hands `visit` each with its probability.
    fn pass(
        &mut self,
        steps: impl Iterator<Item = usize>,
        runner: &Runner,
        mut visit: impl FnMut(usize, f64),
    ) -> Result<()> {
        for step in steps {
            visit(step, self.learn(step));
            if step % BLOCK == 0 {
                runner.advance(0)?;
            }
        }
        Ok(())
    }

    /// The log evidence of the steps from `start` to each of the ascending `ends`.
    pub fn evidence(&mut self, start: usize, ends: &[usize], runner: &Runner) -> Result<Vec<f64>> {
        let (mut product, mut from, mut logs) = (Product::ONE, start, Vec::new());
        for &end in ends {
            self.pass(from..end, runner, |_, chance| product.times(chance))?;
            logs.push(product.log2());
            from = end;
        }
        self.forget(start..from);
        Ok(logs)
    }

    /// For each of the `steps` but the first, the bits saved by starting a new tree there.
    pub fn gains(&mut self, steps: Range<usize>, runner: &Runner) -> Result<Vec<f64>> {
        let mut gains = with_room(steps.len(), "the search for changes")?;
        self.pass(steps.clone(), runner, |_, chance| gains.push(chance))?;
        self.forget(steps.clone());
        // The evidence of an ending, over the probability that the forward pass gave to it.
        let mut gain = 0.0;
        self.pass(steps.clone().rev(), runner, |step, chance| {
            let slot = &mut gains[step - steps.start];
            gain += libm::log2(chance / *slot);
            *slot = gain;
        })?;
        self.forget(steps);
        gains.drain(..gains.len().min(1));
        Ok(gains)
    }
}
