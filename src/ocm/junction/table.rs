//! The counts of one cluster.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::graph::Cluster;
use crate::ocm::checks::are_counts;
use crate::symbols::Symbol;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct CliqueCell {
    pub values: Vec<Symbol>,
    pub count: u64,
    /// The count of the separator's values.
    pub total: u64,
}

impl CliqueCell {
    /// The chance of these values, given the separator's.
    pub fn share(&self) -> f64 {
        self.count as f64 / self.total as f64
    }
}

/// Cells in ascending order. The separator's variables come first, so its cells lie together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct CliqueCounts {
    pub variables: Vec<usize>,
    separator: usize,
    pub cells: Vec<CliqueCell>,
}

impl CliqueCounts {
    pub fn new(cluster: &Cluster, separator: &Cluster) -> Self {
        let variables = separator.iter().chain(cluster.difference(separator)).copied().collect();
        Self { variables, separator: separator.len(), cells: Vec::new() }
    }

    /// Whether this could be a table of `rows` rows, each of this many `variables`.
    pub fn is_sound(&self, variables: usize, rows: u64) -> bool {
        let counts = || self.cells.iter().map(|cell| cell.count);
        let has_total = |group: &[CliqueCell]| {
            let total: u64 = group.iter().map(|cell| cell.count).sum();
            group.iter().all(|cell| cell.total == total)
        };
        self.separator <= self.variables.len()
            && Cluster::from_iter(self.variables.iter().copied()).range(..variables).count()
                == self.variables.len()
            && self
                .cells
                .iter()
                .all(|cell| cell.values.len() == self.variables.len() && cell.count > 0)
            && self.cells.is_sorted_by(|a, b| a.values < b.values)
            && are_counts(counts())
            && counts().sum::<u64>() == rows
            && self.groups().all(has_total)
    }

    /// Whether this table meets the `earlier` ones in just its separator, and agrees with one of
    /// them on that. All must be sound.
    pub fn follows(&self, earlier: &[Self]) -> bool {
        let (separator, rest) = self.variables.split_at(self.separator);
        let own = self.margin(separator);
        earlier.iter().all(|other| !rest.iter().any(|it| other.variables.contains(it)))
            && (separator.is_empty() || earlier.iter().any(|other| other.margin(separator) == own))
    }

    /// The counts of these variables' values, if the table has them all.
    fn margin(&self, variables: &[usize]) -> Option<BTreeMap<Vec<Symbol>, u64>> {
        let place = |variable| self.variables.iter().position(|own| own == variable);
        let places: Vec<usize> = variables.iter().map(place).collect::<Option<_>>()?;
        let mut margin = BTreeMap::new();
        for cell in &self.cells {
            let values = places.iter().map(|&place| cell.values[place]).collect();
            *margin.entry(values).or_default() += cell.count;
        }
        Some(margin)
    }

    /// The runs of cells that agree on the separator.
    fn groups(&self) -> impl Iterator<Item = &[CliqueCell]> {
        self.cells.chunk_by(|a, b| a.values[..self.separator] == b.values[..self.separator])
    }

    fn compare(&self, cell: &CliqueCell, row: &[Symbol], variables: usize) -> Ordering {
        let wanted = self.variables[..variables].iter().map(|&variable| &row[variable]);
        cell.values[..variables].iter().cmp(wanted)
    }

    fn find(&self, row: &[Symbol]) -> Result<usize, usize> {
        self.cells.binary_search_by(|cell| self.compare(cell, row, self.variables.len()))
    }

    /// The cells that agree with `row` on the separator.
    pub fn matching(&self, row: &[Symbol]) -> Range<usize> {
        let order = |cell: &CliqueCell| self.compare(cell, row, self.separator);
        let start = self.cells.partition_point(|cell| order(cell).is_lt());
        start..start + self.cells[start..].partition_point(|cell| order(cell).is_eq())
    }

    pub fn share(&self, row: &[Symbol]) -> f64 {
        self.find(row).map_or(0.0, |place| self.cells[place].share())
    }

    /// The most cells that agree on the separator.
    pub fn branching(&self) -> usize {
        self.groups().map(<[_]>::len).max().unwrap_or(0)
    }

    pub fn write(&self, cell: &CliqueCell, row: &mut [Symbol]) {
        self.variables.iter().zip(&cell.values).for_each(|(&at, &value)| row[at] = value);
    }

    /// Counts `row` once more, or once less.
    pub fn change(&mut self, row: &[Symbol], by: i64) {
        let place = self.find(row).unwrap_or_else(|place| {
            let values = self.variables.iter().map(|&variable| row[variable]).collect();
            self.cells.insert(place, CliqueCell { values, count: 0, total: 0 });
            place
        });
        self.cells[place].count = self.cells[place].count.saturating_add_signed(by);
        if self.cells[place].count == 0 {
            self.cells.remove(place);
        }
        let group = self.matching(row);
        let total = self.cells[group.clone()].iter().map(|cell| cell.count).sum();
        self.cells[group].iter_mut().for_each(|cell| cell.total = total);
    }
}
