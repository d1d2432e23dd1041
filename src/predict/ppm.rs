//! Prediction by partial matching, for text and other large alphabets.

use serde::{Deserialize, Serialize};

use super::growth::grow;
use super::predictor::Predictor;
use super::prior::TreePrior;
use super::product::Product;
use super::slots::{SlotRow, Slots};
use crate::error::{Result, ensure};
use crate::symbols::Symbol;

/// A step adds at most this many contexts, so memory does not grow with the depth.
const MOST_NEW: usize = 2;

/// What a context of this length takes from each count, to pass on to the next shorter context.
fn discount(length: usize) -> f64 {
    (0.7 + 0.025 * length as f64).min(0.95)
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct PpmNode {
    /// For each symbol: its count, and the child that has it one step further back.
    row: SlotRow,
    total: f64,
    /// How many symbols have a count.
    kinds: f64,
}

impl PpmNode {
    const EMPTY: Self = Self { row: SlotRow::EMPTY, total: 0.0, kinds: 0.0 };
}

/// Blends the contexts up to a depth by interpolated Kneser–Ney smoothing.
///
/// A context tree learns each context's law from nothing, which is costly on a large alphabet.
/// Here a context starts from the law of the next shorter one. Every symbol is scored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ppm {
    alphabet: usize,
    depth: usize,
    /// The root is first.
    nodes: Vec<PpmNode>,
    slots: Slots,
    /// Up to `depth` symbols, newest first.
    context: Vec<Symbol>,
    prob: Product,
    #[serde(skip)]
    path: Vec<usize>,
}

impl Ppm {
    /// Fails if the alphabet or the depth is past its limit.
    pub fn new(alphabet: usize, depth: usize) -> Result<Self> {
        TreePrior::full(alphabet, depth)?;
        let (slots, context, path) = Default::default();
        let nodes = vec![PpmNode::EMPTY];
        Ok(Self { alphabet, depth, nodes, slots, context, prob: Product::ONE, path })
    }

    /// The log probability of the symbols so far.
    pub fn log2_prob(&self) -> f64 {
        self.prob.log2()
    }

    /// The nodes of the current context that exist, shortest first.
    fn matches(&self) -> impl Iterator<Item = usize> {
        let mut behind = self.context.iter();
        std::iter::successors(Some(0), move |&index| {
            self.slots.child(self.nodes[index].row, *behind.next()?)
        })
    }

    /// Learns `symbol`, and returns the probability that it had.
    fn learn(&mut self, symbol: Symbol) -> f64 {
        assert!((symbol as usize) < self.alphabet, "the symbol is outside the alphabet");
        let mut path = std::mem::take(&mut self.path);
        path.clear();
        path.extend(self.matches());
        for &behind in self.context[path.len() - 1..].iter().take(MOST_NEW) {
            let child = self.nodes.len();
            self.slots.entry(&mut self.nodes[path[path.len() - 1]].row, behind).child =
                child as u32;
            self.nodes.push(PpmNode::EMPTY);
            path.push(child);
        }
        // `left` is the weight that the longer contexts have passed on. A context counts the
        // symbol only if it was new to the next longer one.
        let (mut chance, mut left, mut is_new) = (0.0, 1.0, true);
        for (length, &index) in path.iter().enumerate().rev() {
            let node = &mut self.nodes[index];
            let count = self.slots.count(node.row, symbol);
            if node.total > 0.0 {
                let share = left / node.total;
                chance += share * (count - discount(length)).max(0.0);
                left = (share * discount(length) * node.kinds).max(LEAST_LEFT);
            }
            if is_new {
                is_new = count == 0.0;
                self.slots.entry(&mut node.row, symbol).count += 1.0;
                node.total += 1.0;
                node.kinds += f64::from(is_new);
            }
        }
        self.path = path;
        self.context.insert(0, symbol);
        self.context.truncate(self.depth);
        chance + left / self.alphabet as f64
    }

    pub(super) fn grown_bytes(&self) -> usize {
        size_of_val(&self.nodes[..]) + self.slots.bytes()
    }

    pub(super) fn validate(&self) -> Result<()> {
        TreePrior::full(self.alphabet, self.depth)?;
        let in_alphabet = self.context.iter().all(|&symbol| (symbol as usize) < self.alphabet);
        ensure!(in_alphabet && self.context.len() <= self.depth, Format, "wrong context");
        ensure!(!self.nodes.is_empty() && self.prob.is_sound(), Format, "wrong counts");
        for (index, node) in self.nodes.iter().enumerate() {
            let is_later = |child| index < child && child < self.nodes.len();
            self.slots.validate(node.row, self.alphabet, is_later)?;
            let kinds = self.slots.of(node.row).iter().filter(|slot| slot.count > 0.0).count();
            let adds_up = node.total == self.slots.total(node.row) && node.kinds == kinds as f64;
            ensure!(adds_up, Format, "wrong counts");
        }
        ensure!(self.slots.are_apart(self.nodes.iter().map(|node| node.row)), Format, "wrong rows");
        Ok(())
    }
}

/// Keeps every symbol possible, however many contexts agree against it.
const LEAST_LEFT: f64 = 1e-60;

impl Predictor for Ppm {
    fn alphabet(&self) -> usize {
        self.alphabet
    }

    fn predict(&self, probs: &mut [f64]) {
        let path: Vec<&PpmNode> = self.matches().map(|index| &self.nodes[index]).collect();
        let mut left = 1.0;
        probs.fill(0.0);
        for (length, node) in path.iter().enumerate().rev().filter(|(_, node)| node.total > 0.0) {
            let share = left / node.total;
            for slot in self.slots.of(node.row) {
                probs[slot.symbol as usize] += share * (slot.count - discount(length)).max(0.0);
            }
            left = (share * discount(length) * node.kinds).max(LEAST_LEFT);
        }
        probs.iter_mut().for_each(|prob| *prob += left / self.alphabet as f64);
    }

    fn update(&mut self, symbol: Symbol) {
        self.observe_all(&[symbol], &mut [0.0]);
    }

    fn observe_all(&mut self, symbols: &[Symbol], chances: &mut [f64]) {
        for (&symbol, chance) in symbols.iter().zip(chances) {
            *chance = self.learn(symbol);
            self.prob.times(*chance);
        }
    }

    fn restart(&mut self) {
        self.context.clear();
    }

    fn reserve(&mut self, steps: usize) -> Result<()> {
        grow(&mut self.nodes, steps.saturating_mul(MOST_NEW))?;
        self.slots.reserve(steps.saturating_mul(self.depth.min(64) + 4))
    }
}
