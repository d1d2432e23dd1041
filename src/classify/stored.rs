//! The model file: the training sequences, their labels and the calibration.
//!
//! The index is some fifty times larger and is rebuilt on loading, so its layout is free to change.

use serde::{Deserialize, Serialize};

use super::classifier::Classifier;
use super::confidence::Confidence;
use super::references::References;
use super::search::FamilyIndex;
use super::sequences::{MAX_BASES, Sequences};
use super::settings::Settings;
use crate::Runner;
use crate::error::{Error, Result, check_room, ensure};
use crate::saved::Saved;

#[derive(Serialize, Deserialize)]
struct StoredReference {
    label: u32,
    bases: u32,
    /// Three codes to a byte, as digits in base 5.
    packed: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct StoredClassifier {
    settings: Settings,
    json_labels: bool,
    labels: Vec<String>,
    records: Vec<StoredReference>,
    confidence: Confidence,
}

impl Saved for StoredClassifier {
    const NAME: &'static str = "sequence classifier";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        let valid = |record: &StoredReference| {
            (record.label as usize) < self.labels.len()
                && record.bases as usize <= MAX_BASES
                && record.bases.div_ceil(3) as usize == record.packed.len()
        };
        ensure!(self.records.iter().all(valid), Format, "a record is damaged");
        self.settings.validate()
    }
}

impl Classifier {
    /// The classifier as bytes, which include its training sequences.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.save(&Runner::default())
    }

    /// [`Classifier::to_bytes`], which `runner` can stop.
    pub fn save(&self, runner: &Runner) -> Result<Vec<u8>> {
        let References { sequences, family_of, .. } = &self.references;
        let record = |(place, &label)| {
            let codes = sequences.get(place);
            let pack = |three: &[u8]| three.iter().rfold(0, |byte, code| 5 * byte + code);
            runner.advance(0)?;
            Ok(StoredReference {
                label,
                bases: codes.len() as u32,
                packed: codes.chunks(3).map(pack).collect(),
            })
        };
        let stored = StoredClassifier {
            settings: self.settings,
            json_labels: self.json_labels,
            labels: self.labels().to_vec(),
            records: family_of.iter().enumerate().map(record).collect::<Result<_>>()?,
            confidence: self.confidence.clone(),
        };
        stored.save(runner)
    }

    /// Restores what [`Classifier::to_bytes`] wrote, or fails with [`Error::Format`].
    pub fn from_bytes(bytes: &[u8], runner: &Runner) -> Result<Self> {
        // Three bases to a byte, and several copies of them before the index is built.
        check_room::<[u8; 8]>(bytes.len(), "the classifier")?;
        let StoredClassifier { settings, json_labels, labels, records, confidence } =
            StoredClassifier::restore(bytes, runner)?;
        let (mut sequences, mut names, mut codes) = (Sequences::default(), Vec::new(), Vec::new());
        for record in records {
            codes.clear();
            codes.extend(
                record.packed.iter().flat_map(|byte| [byte % 5, byte / 5 % 5, byte / 25 % 5]),
            );
            sequences.push_codes(&codes[..record.bases as usize]);
            names.push(&labels[record.label as usize]);
            runner.advance(0)?;
        }
        let references = match References::new(&sequences, &names) {
            Ok(found) if confidence.is_valid(found.taxonomy.greatest_depth()) => found,
            Err(error @ Error::Limit(_)) => return Err(error),
            _ => {
                return Err(Error::Format(format!(
                    "the saved {} is altered",
                    StoredClassifier::NAME
                )));
            }
        };
        drop(sequences);
        let index = FamilyIndex::new(&references, references.members(|_| true), settings, runner)?;
        Ok(Self { settings, references, index, confidence, json_labels })
    }
}
