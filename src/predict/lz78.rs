//! The predictor behind Lempel–Ziv incremental parsing.

use serde::{Deserialize, Serialize};

use super::growth::grow;
use super::predictor::Predictor;
use super::product::Product;
use super::slots::{SlotRow, Slots};
use crate::error::{Result, ensure};
use crate::symbols::{Symbol, check_alphabet};

/// Parses the past into phrases, each an earlier phrase plus one symbol, and holds every leaf of
/// the parse tree equally likely. It is universal for every stationary ergodic source, but slowly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lz78 {
    alphabet: usize,
    /// For each phrase, how many later phrases continued it with each symbol.
    rows: Vec<SlotRow>,
    slots: Slots,
    /// The phrase matched so far.
    phrase: usize,
    /// The phrases that it extends, each with the symbol that followed.
    trail: Vec<(usize, Symbol)>,
    /// The number of leaves below `phrase`.
    leaves: f64,
    prob: Product,
}

impl Lz78 {
    /// Fails if the alphabet is past its limit.
    pub fn new(alphabet: usize) -> Result<Self> {
        check_alphabet(alphabet)?;
        let (rows, slots, leaves) = (vec![SlotRow::EMPTY], Slots::default(), alphabet as f64);
        Ok(Self { alphabet, rows, slots, phrase: 0, trail: Vec::new(), leaves, prob: Product::ONE })
    }

    /// The log probability of the symbols so far.
    pub fn log2_prob(&self) -> f64 {
        self.prob.log2()
    }

    /// Each phrase turns one leaf into `alphabet` leaves.
    fn leaves_after(&self, phrases: f64) -> f64 {
        1.0 + phrases * (self.alphabet - 1) as f64
    }

    pub(super) fn grown_bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + self.slots.bytes()
    }

    pub(super) fn validate(&self) -> Result<()> {
        check_alphabet(self.alphabet)?;
        let is_phrase = |phrase: usize| phrase < self.rows.len();
        for &row in &self.rows {
            self.slots.validate(row, self.alphabet, is_phrase)?;
        }
        let follow = |at: usize, &(phrase, symbol): &(usize, Symbol)| {
            self.slots.child(*self.rows.get(at).filter(|_| at == phrase)?, symbol)
        };
        let end = self.trail.iter().try_fold(0, follow);
        ensure!(is_phrase(self.phrase) && end == Some(self.phrase), Format, "wrong phrase");
        let phrases = |phrase: usize| 1.0 + self.slots.total(self.rows[phrase]);
        let mut slots = self.rows.iter().flat_map(|&row| self.slots.of(row));
        let adds_up = slots.all(|slot| slot.count == phrases(slot.child as usize))
            && phrases(0) == self.rows.len() as f64
            && self.leaves == self.leaves_after(phrases(self.phrase));
        let are_apart = self.slots.are_apart(self.rows.iter().copied());
        ensure!(adds_up && are_apart && self.prob.is_sound(), Format, "wrong counts");
        Ok(())
    }
}

impl Predictor for Lz78 {
    fn alphabet(&self) -> usize {
        self.alphabet
    }

    fn predict(&self, probs: &mut [f64]) {
        probs.fill(1.0 / self.leaves);
        for slot in self.slots.of(self.rows[self.phrase]) {
            probs[slot.symbol as usize] = self.leaves_after(slot.count) / self.leaves;
        }
    }

    fn update(&mut self, symbol: Symbol) {
        self.observe_all(&[symbol], &mut [0.0]);
    }

    fn observe_all(&mut self, symbols: &[Symbol], chances: &mut [f64]) {
        for (&symbol, chance) in symbols.iter().zip(chances) {
            assert!((symbol as usize) < self.alphabet, "the symbol is outside the alphabet");
            let slot = self.slots.entry(&mut self.rows[self.phrase], symbol);
            let (child, phrases) = (slot.child as usize, slot.count);
            if child == 0 {
                slot.child = self.rows.len() as u32;
            }
            let leaves = self.leaves_after(phrases);
            *chance = leaves / self.leaves;
            self.prob.times(*chance);
            self.trail.push((self.phrase, symbol));
            (self.phrase, self.leaves) = (child, leaves);
            if child == 0 {
                self.rows.push(SlotRow::EMPTY);
                for &(phrase, symbol) in &self.trail {
                    self.slots.entry(&mut self.rows[phrase], symbol).count += 1.0;
                }
                self.restart();
            }
        }
    }

    fn restart(&mut self) {
        self.trail.clear();
        (self.phrase, self.leaves) = (0, self.leaves_after(self.rows.len() as f64));
    }

    fn reserve(&mut self, steps: usize) -> Result<()> {
        grow(&mut self.rows, steps)?;
        self.slots.reserve(steps)
    }
}
