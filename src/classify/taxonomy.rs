//! Labels as lineages.

use std::collections::BTreeMap;

use crate::error::{Result, ensure};

/// The most ranks that a label may have.
pub(crate) const MAX_RANKS: usize = 64;

/// The names in a label, which semicolons separate. A plain label is a lineage of one rank.
pub(super) fn ranks(label: &str) -> impl Iterator<Item = &str> {
    trimmed(label).split(';').map(str::trim)
}

fn trimmed(label: &str) -> &str {
    label.trim_start().trim_end_matches(|c: char| c == ';' || c.is_whitespace())
}

pub(super) fn check_label(label: &str, place: usize) -> Result<()> {
    ensure!(!trimmed(label).is_empty(), "label {place} is empty; name it or drop its sequence");
    ensure!(ranks(label).count() <= MAX_RANKS, Limit, "label {place} has over {MAX_RANKS} ranks");
    Ok(())
}

/// The first `depth` ranks of a label, spelled as they are in it.
pub(super) fn first_ranks(label: &str, depth: usize) -> &str {
    let label = trimmed(label);
    let cut = label.match_indices(';').nth(depth.saturating_sub(1));
    cut.map_or(label, |(end, _)| label[..end].trim_end())
}

/// The distinct labels, or families, in an order that keeps each taxon together.
pub(super) struct Taxonomy {
    pub labels: Vec<String>,
    depths: Vec<u8>,
    /// How many ranks each family shares with the next.
    shared: Vec<u8>,
}

impl Taxonomy {
    /// The taxonomy of `labels`, and the family of each. A family keeps its first spelling.
    pub fn new<'a>(labels: impl Iterator<Item = &'a str> + Clone) -> (Self, Vec<u32>) {
        let mut families = BTreeMap::new();
        for label in labels.clone() {
            families.entry(ranks(label).collect::<Vec<_>>()).or_insert(label);
        }
        let lineages: Vec<_> = families.keys().collect();
        let family_of = |label| {
            lineages.partition_point(|lineage| lineage.iter().copied().lt(ranks(label))) as u32
        };
        let shared = |a: &[&str], b: &[&str]| a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let taxonomy = Self {
            labels: families.values().map(|&label| label.to_owned()).collect(),
            depths: lineages.iter().map(|lineage| lineage.len() as u8).collect(),
            shared: lineages.windows(2).map(|pair| shared(pair[0], pair[1]) as u8).collect(),
        };
        (taxonomy, labels.map(family_of).collect())
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// The number of ranks in a family's label.
    pub fn depth(&self, family: usize) -> usize {
        self.depths[family].into()
    }

    pub fn greatest_depth(&self) -> usize {
        self.depths.iter().max().map_or(0, |&depth| depth.into())
    }

    /// The number of ranks on which two families agree.
    pub fn agreement(&self, a: usize, b: usize) -> usize {
        self.shared[a.min(b)..a.max(b)].iter().fold(self.depths[a], |x, &y| x.min(y)).into()
    }

    /// For each rank of `family`, the best score of a family in another taxon of that rank.
    pub fn rivals(&self, family: usize, score: impl Fn(usize) -> f64) -> Vec<f64> {
        let depth = self.depth(family);
        let mut rivals = vec![f64::NEG_INFINITY; depth + 1];
        let mut meet = |agreement: usize, shared: u8, other: usize| {
            let agreement = agreement.min(shared.into());
            let score = score(other);
            if score > rivals[agreement] {
                rivals[agreement] = score;
            }
            agreement
        };
        (0..family).rev().fold(depth, |agreed, other| meet(agreed, self.shared[other], other));
        (family + 1..self.len())
            .fold(depth, |agreed, other| meet(agreed, self.shared[other - 1], other));
        rivals.truncate(depth);
        (1..depth).for_each(|rank| rivals[rank] = rivals[rank].max(rivals[rank - 1]));
        rivals
    }
}
