//! The summary of the exchangeability model.

use std::cmp::Ordering;
use std::iter::from_fn;

use serde::{Deserialize, Serialize};

use super::checks::{check_object, check_real, reserve};
use super::inspect::{Kernel, Statistic, Summary};
use super::model::Outcome;
use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::sort::sort_by;
use crate::symbols::Symbol;

/// Distinct examples in ascending order, each an object followed by its label, and their copies.
pub(crate) type DistinctExamples<'a> = Box<dyn Iterator<Item = (Vec<f64>, u64)> + 'a>;

/// A summary that is all the examples, without their order.
pub(crate) trait Listed: Sync {
    fn count(&self) -> usize;

    fn examples(&self, runner: &Runner) -> Result<DistinctExamples<'_>>;

    fn listing(&self) -> Summary {
        let examples = self.examples(&Runner::default()).expect("the listing fits in memory");
        let count = Statistic::Count(self.count() as u64);
        vec![("count", count), ("examples", Statistic::Counts(examples.collect()))]
    }
}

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

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.objects[..]) + size_of_val(&self.labels[..])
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
    pub(super) fn sorted_rows(&self, runner: &Runner) -> Result<Vec<usize>> {
        let mut rows = with_room(self.len(), "sorting the examples")?;
        rows.extend(0..self.len());
        sort_by(&mut rows, |&a, &b| self.compare(a, b), runner).map(|()| rows)
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        let objects = rows.iter().flat_map(|&row| self.object(row)).copied().collect();
        let labels = rows.iter().map(|&row| self.labels[row]).collect();
        Self { width: self.width, objects, labels }
    }

    /// Each example is equally likely to be last; if `label_conditional`, each with the last label.
    pub(crate) fn kernel(&self, label_conditional: bool, runner: &Runner) -> Result<Kernel> {
        let last = self.labels.last().map(|label| label.to_real());
        let examples = self.examples(runner)?;
        let peers = examples.filter(|(it, _)| !label_conditional || it.last() == last.as_ref());
        Kernel::of_counts(peers, runner)
    }
}

impl<L: Outcome> Listed for Bag<L> {
    fn count(&self) -> usize {
        self.len()
    }

    fn examples(&self, runner: &Runner) -> Result<DistinctExamples<'_>> {
        let mut rows = self.sorted_rows(runner)?.into_iter().peekable();
        Ok(Box::new(from_fn(move || {
            let row = rows.next()?;
            let copies = from_fn(|| rows.next_if(|&next| self.compare(row, next).is_eq())).count();
            Some(([self.object(row), &[self.labels[row].to_real()]].concat(), 1 + copies as u64))
        })))
    }
}

impl Bag<Symbol> {
    /// Whether the bag is sound, and `alphabet` is the least that holds its labels.
    pub(crate) fn is_sound_over(&self, alphabet: usize) -> bool {
        let least = self.labels.iter().max().map_or(0, |&last| last as usize + 1);
        self.is_sound()
            && (self.width == 0 || !self.is_empty())
            && alphabet == least
            && alphabet <= crate::symbols::MAX_ALPHABET
    }
}
