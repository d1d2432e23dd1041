//! The trained classifier and its answers.

use super::confidence::Confidence;
use super::references::References;
use super::search::{FamilyIndex, SearchScratch};
use super::sequences::Sequences;
use super::settings::Settings;
use super::taxonomy::first_ranks;
use crate::Runner;
use crate::error::{Result, ensure};

/// A query is unassigned unless its [`Answer::p_value`] is at most this.
pub(crate) const ASSIGNED_AT: f64 = 0.02;

/// The best label for one query.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// The label's place in [`Classifier::labels`].
    pub label: usize,
    /// Whether the query matched as its reverse complement.
    pub reversed: bool,
    /// The chance that a shuffled sequence of this length fits some label as well.
    pub p_value: f64,
    /// The chance that the label is right down to each of its ranks. It never rises.
    pub confidence: Vec<f64>,
}

impl Answer {
    /// Whether the query fits better than shuffled sequences do: its p-value is at most 0.02.
    pub fn is_assigned(&self) -> bool {
        self.p_value <= ASSIGNED_AT
    }

    /// How many ranks have at least this confidence: none if the query is unassigned.
    pub fn depth(&self, confidence: f64) -> usize {
        let sure = self.confidence.iter().take_while(|&&found| found >= confidence).count();
        if self.is_assigned() { sure } else { 0 }
    }
}

/// Assigns DNA and RNA sequences to the families that it was trained on.
pub struct Classifier {
    pub(super) settings: Settings,
    pub(super) references: References,
    pub(super) index: FamilyIndex,
    pub(super) confidence: Confidence,
    /// Whether the labels stand for numbers or booleans, written as JSON. It is saved with the
    /// classifier, for callers whose labels are not text.
    pub(crate) json_labels: bool,
}

impl Classifier {
    /// Learns one family for each distinct label. A label with semicolons is a lineage.
    ///
    /// Sequences without 7 known bases in a row are left out. Fails if that leaves none, or if a
    /// label is empty.
    pub fn train(
        sequences: &Sequences,
        labels: &[impl AsRef<str>],
        settings: Settings,
        runner: &Runner,
    ) -> Result<Self> {
        settings.validate()?;
        let references = References::new(sequences, labels)?;
        let (confidence, index) = Confidence::new(&references, settings, runner)?;
        Ok(Self { settings, references, index, confidence, json_labels: false })
    }

    /// The distinct labels, in order of lineage.
    pub fn labels(&self) -> &[String] {
        &self.references.taxonomy.labels
    }

    /// The number of sequences that it learnt from.
    pub fn sequences(&self) -> usize {
        self.references.sequences.len()
    }

    /// What it was trained with.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// An answer for each query, on either strand, or `None` for one that is too short: fewer than
    /// 10 of its bases follow 6 known bases.
    pub fn classify(&self, queries: &Sequences, runner: &Runner) -> Result<Vec<Option<Answer>>> {
        runner.begin(queries.len());
        self.answer(queries, 1, runner)
    }

    /// Like [`Classifier::classify`], within a stage in which each query is `units` of work.
    pub(super) fn answer(
        &self,
        queries: &Sequences,
        units: usize,
        runner: &Runner,
    ) -> Result<Vec<Option<Answer>>> {
        runner.map_with(0..queries.len(), SearchScratch::default, |scratch, place| {
            let found = self.index.search(&self.references, queries.get(place), scratch, runner)?;
            runner.advance(units)?;
            Ok(found.map(|found| {
                let (p_value, confidence) = self.confidence.judge(&found);
                Answer { label: found.family, reversed: found.reversed, p_value, confidence }
            }))
        })
    }

    /// The ranks of the answer's label that have at least this confidence, if any do, and the
    /// confidence of the last of them.
    pub fn taxon(&self, answer: &Answer, confidence: f64) -> Option<(&str, f64)> {
        let last = answer.depth(confidence).checked_sub(1)?;
        Some((first_ranks(self.labels().get(answer.label)?, last + 1), answer.confidence[last]))
    }
}

impl std::fmt::Debug for Classifier {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (labels, sequences) = (self.labels().len(), self.sequences());
        write!(formatter, "Classifier({labels} labels, {sequences} sequences, {:?})", self.settings)
    }
}

pub(crate) fn check_confidence(confidence: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&confidence), "confidence must be from 0 to 1, not {confidence}");
    Ok(())
}

/// The label that [`Classifier::train`] and [`Classifier::classify`] would give each query, without
/// the work of calibration. It serves to compare settings.
#[cfg(feature = "python")]
pub(crate) fn best_labels(
    sequences: &Sequences,
    labels: &[impl AsRef<str>],
    queries: &Sequences,
    settings: Settings,
    runner: &Runner,
) -> Result<Vec<Option<String>>> {
    settings.validate()?;
    let references = References::new(sequences, labels)?;
    let index = FamilyIndex::new(&references, references.members(|_| true), settings, runner)?;
    runner.map_with(0..queries.len(), SearchScratch::default, |scratch, place| {
        let found = index.search(&references, queries.get(place), scratch, runner)?;
        Ok(found.map(|found| references.taxonomy.labels[found.family].clone()))
    })
}
