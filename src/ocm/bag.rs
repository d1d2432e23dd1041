//! The summary of the exchangeability model.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{Kernel, Outcome, Statistic, Summary, check_object, check_real, reserve};
use crate::error::{Result, ensure};
use crate::symbols::Symbol;

/// Examples whose objects all have one width.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bag<L> {
    width: usize,
    objects: Vec<f64>,
    labels: Vec<L>,
}

impl<L: Outcome> Bag<L> {
    /// The number of examples.
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Whether there are no examples.
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// The number of features of each object.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The objects, row after row.
    pub fn objects(&self) -> &[f64] {
        &self.objects
    }

    /// One object.
    pub fn object(&self, row: usize) -> &[f64] {
        &self.objects[row * self.width..][..self.width]
    }

    /// The labels.
    pub fn labels(&self) -> &[L] {
        &self.labels
    }

    pub(crate) fn check(&self, object: &[f64]) -> Result<()> {
        check_object(object, (!self.is_empty()).then_some(self.width))
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.len().checked_mul(self.width) == Some(self.objects.len())
            && check_object(&self.objects, None).is_ok()
            && self.labels.iter().all(|label| check_real(label.to_real()).is_ok())
    }

    /// Adds an example whose object has been checked.
    pub(crate) fn push(&mut self, object: &[f64], label: L) -> Result<()> {
        ensure!(self.len() < i32::MAX as usize, Limit, "a bag holds 2^31 examples at most");
        reserve(&mut self.objects, object.len())?;
        reserve(&mut self.labels, 1)?;
        self.width = object.len();
        self.objects.extend_from_slice(object);
        self.labels.push(label);
        Ok(())
    }

    pub(super) fn pop(&mut self) {
        self.labels.pop();
        self.objects.truncate(self.len() * self.width);
    }

    pub(super) fn compare(&self, a: usize, b: usize) -> Ordering {
        let key = |row| (self.object(row), self.labels[row].to_real());
        key(a).partial_cmp(&key(b)).unwrap_or(Ordering::Equal)
    }

    /// The rows in an order that says nothing about when they came.
    pub(super) fn sorted_rows(&self) -> Vec<usize> {
        let mut rows: Vec<usize> = (0..self.len()).collect();
        rows.sort_by(|&a, &b| self.compare(a, b));
        rows
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        let objects = rows.iter().flat_map(|&row| self.object(row)).copied().collect();
        let labels = rows.iter().map(|&row| self.labels[row]).collect();
        Self { width: self.width, objects, labels }
    }

    fn counts(&self) -> Vec<(Vec<f64>, u64)> {
        let rows = self.sorted_rows();
        let example = |row| [self.object(row), &[self.labels[row].to_real()]].concat();
        let copies = rows.chunk_by(|&a, &b| self.compare(a, b).is_eq());
        copies.map(|copies| (example(copies[0]), copies.len() as u64)).collect()
    }

    pub(crate) fn summary(&self) -> Summary {
        let count = Statistic::Count(self.len() as u64);
        vec![("count", count), ("examples", Statistic::Counts(self.counts()))]
    }

    /// Each example is equally likely to be last; if `label_conditional`, each with the last label.
    pub(crate) fn kernel(&self, label_conditional: bool) -> Kernel {
        let last = self.labels.last().map(|label| label.to_real());
        let mut counts = self.counts();
        counts.retain(|(example, _)| !label_conditional || example.last() == last.as_ref());
        Kernel::of_weights(counts.into_iter().map(|(example, count)| (example, count as f64)))
    }
}

impl Bag<Symbol> {
    /// Whether the bag is sound, and `alphabet` is the least that holds its labels.
    #[cfg(feature = "conformal")]
    pub(crate) fn is_sound_over(&self, alphabet: usize) -> bool {
        let least = self.labels.iter().max().map_or(0, |&last| last as usize + 1);
        self.is_sound()
            && (self.width == 0 || !self.is_empty())
            && alphabet == least
            && alphabet <= crate::symbols::MAX_ALPHABET
    }
}
