//! The training sequences and their families.

use super::sequences::{Sequences, words};
use super::taxonomy::{Taxonomy, check_label};
use crate::error::{Result, check_room, ensure};

/// The most bases that a training set may have.
pub(crate) const MAX_TRAINING_BASES: usize = 2_000_000_000;

pub(super) struct References {
    pub sequences: Sequences,
    pub family_of: Vec<u32>,
    pub taxonomy: Taxonomy,
}

impl References {
    /// Leaves out the sequences in which no base has a whole context.
    pub fn new(all: &Sequences, labels: &[impl AsRef<str>]) -> Result<Self> {
        ensure!(
            all.len() == labels.len(),
            "there are {} sequences and {} labels; give one label for each sequence",
            all.len(),
            labels.len()
        );
        check_size(all)?;
        labels
            .iter()
            .enumerate()
            .try_for_each(|(place, label)| check_label(label.as_ref(), place))?;
        check_room::<u8>(8 * all.bases(), "the classifier")?;
        let usable = |&place: &usize| words(all.get(place)).next().is_some();
        let kept: Vec<usize> = (0..all.len()).filter(usable).collect();
        ensure!(
            !kept.is_empty(),
            "there is nothing to train on: no sequence has 7 known bases in a row"
        );
        let mut sequences = Sequences::default();
        kept.iter().for_each(|&place| sequences.push_codes(all.get(place)));
        let (taxonomy, family_of) = Taxonomy::new(kept.iter().map(|&place| labels[place].as_ref()));
        Ok(Self { sequences, family_of, taxonomy })
    }

    /// The sequences of each family, among those that `keep` allows.
    pub fn members(&self, keep: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.taxonomy.len()];
        for (place, &family) in self.family_of.iter().enumerate().filter(|&(place, _)| keep(place))
        {
            members[family as usize].push(place);
        }
        members
    }
}

pub(super) fn check_size(sequences: &Sequences) -> Result<()> {
    ensure!(
        sequences.bases() <= MAX_TRAINING_BASES,
        Limit,
        "the training set has more than {MAX_TRAINING_BASES} bases; drop near-duplicates"
    );
    Ok(())
}
