//! NASCUP (Kwon, Kim, Lee, Chun, Yoon and Kim): for each family, the tree of depth 6 that gives
//! its sequences the highest KT probability.

use std::sync::LazyLock;

use super::sequences::{CONTEXTS, SHALLOW, Word, count_shallow, pooled};
use super::table::{BaseCosts, cost};
use crate::Runner;
use crate::error::Result;
use crate::predict::Product;
use crate::tree::Kt;

/// A pattern has a digit in base 5 for each position, the nearest first: a base, or this.
const ANY: usize = 4;
const PATTERNS: usize = 5usize.pow(SHALLOW as u32);

/// The value of a pattern's digit at `position`.
fn place(position: usize) -> usize {
    [3125, 625, 125, 25, 5, 1][position]
}

fn base_at(context: usize, position: usize) -> usize {
    context >> (2 * (SHALLOW - 1 - position)) & 3
}

/// The pattern with `base` at a `position` that was free.
fn child(pattern: usize, position: usize, base: usize) -> usize {
    pattern - (ANY - base) * place(position)
}

/// The best tree below a pattern.
#[derive(Clone, Copy, Default)]
struct Best {
    counts: [u32; 4],
    log2_prob: f64,
    split: Option<u8>,
}

/// The leaves of one family's tree.
pub(super) struct Leaves {
    leaf_of: Vec<u16>,
    counts: Vec<[u32; 4]>,
}

impl Leaves {
    /// The model of `members`, and its column of the first pass, in which the query teaches nothing.
    pub fn new(
        members: &[&[u8]],
        any_position: bool,
        runner: &Runner,
    ) -> Result<(Self, BaseCosts)> {
        let best = best_trees(&count_shallow(members, runner)?, any_position);
        let mut model = Self { leaf_of: Vec::with_capacity(CONTEXTS), counts: Vec::new() };
        let mut numbers = vec![None; PATTERNS];
        let mut column = BaseCosts::with_capacity(CONTEXTS);
        for context in 0..CONTEXTS {
            let mut pattern = PATTERNS - 1;
            while let Some(position) = best[pattern].split {
                pattern = child(pattern, position.into(), base_at(context, position.into()));
            }
            let counts = best[pattern].counts;
            model.leaf_of.push(*numbers[pattern].get_or_insert_with(|| {
                model.counts.push(counts);
                model.counts.len() as u16 - 1
            }));
            column.push(std::array::from_fn(|base| cost(kt_chance(counts, base) as f32)));
        }
        Ok((model, column))
    }

    /// log2 of Pe(training + query) / Pe(training), over all leaves, plus two bits a base.
    pub fn score(&self, words: &[Word], counts: &mut Vec<[u32; 4]>) -> f64 {
        counts.clone_from(&self.counts);
        let mut prob = Product::ONE;
        for word in words {
            let counts = &mut counts[usize::from(self.leaf_of[word.context(SHALLOW)])];
            prob.times(kt_chance(*counts, word.base()));
            counts[word.base()] += 1;
        }
        prob.log2() + 2.0 * words.len() as f64
    }
}

fn kt_chance(counts: [u32; 4], base: usize) -> f64 {
    (f64::from(counts[base]) + 0.5) / (f64::from(counts.iter().sum::<u32>()) + 2.0)
}

fn kt_log2_prob(counts: [u32; 4]) -> f64 {
    static KT: LazyLock<Kt> = LazyLock::new(|| Kt::new(4));
    KT.log2_prob(counts.map(u64::from))
}

/// Children have smaller numbers than their pattern, so one pass in order settles them all.
fn best_trees(counts: &[[u32; 4]], any_position: bool) -> Vec<Best> {
    // A split must win by more than rounding, so that ties go to the smaller tree.
    const ROUNDING: f64 = 1e-9;
    let mut best = vec![Best::default(); PATTERNS];
    let mut whole_contexts = counts.iter();
    for pattern in 0..PATTERNS {
        let mut free = (0..SHALLOW).filter(|&at| pattern / place(at) % 5 == ANY).peekable();
        let children = |position| [0, 1, 2, 3].map(|base| &best[child(pattern, position, base)]);
        let counts = match free.peek() {
            Some(&position) => pooled(children(position).map(|child| child.counts)),
            None => whole_contexts.next().copied().unwrap_or_default(),
        };
        let mut choice = Best { counts, log2_prob: kt_log2_prob(counts), split: None };
        for position in free.take(if any_position { SHALLOW } else { 1 }) {
            let log2_prob = children(position).iter().map(|child| child.log2_prob).sum();
            if log2_prob > choice.log2_prob + ROUNDING {
                choice = Best { counts, log2_prob, split: Some(position as u8) };
            }
        }
        best[pattern] = choice;
    }
    best
}
