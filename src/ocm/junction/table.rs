//! The counts of one cluster.

use std::cmp::Ordering;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::graph::Cluster;
use crate::symbols::Symbol;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Cell {
    pub values: Vec<Symbol>,
    pub count: u64,
    /// The count of the separator's values.
    pub total: u64,
}

impl Cell {
    /// The chance of these values, given the separator's.
    pub fn share(&self) -> f64 {
        self.count as f64 / self.total as f64
    }
}

/// Cells in ascending order. The separator's variables come first, so its cells lie together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Table {
    pub variables: Vec<usize>,
    separator: usize,
    pub cells: Vec<Cell>,
}

impl Table {
    pub fn new(cluster: &Cluster, separator: &Cluster) -> Self {
        let variables = separator.iter().chain(cluster.difference(separator)).copied().collect();
        Self { variables, separator: separator.len(), cells: Vec::new() }
    }

    fn compare(&self, cell: &Cell, row: &[Symbol], variables: usize) -> Ordering {
        let wanted = self.variables[..variables].iter().map(|&variable| &row[variable]);
        cell.values[..variables].iter().cmp(wanted)
    }

    fn find(&self, row: &[Symbol]) -> Result<usize, usize> {
        self.cells.binary_search_by(|cell| self.compare(cell, row, self.variables.len()))
    }

    /// The cells that agree with `row` on the separator.
    pub fn matching(&self, row: &[Symbol]) -> Range<usize> {
        let order = |cell: &Cell| self.compare(cell, row, self.separator);
        let start = self.cells.partition_point(|cell| order(cell).is_lt());
        start..start + self.cells[start..].partition_point(|cell| order(cell).is_eq())
    }

    pub fn share(&self, row: &[Symbol]) -> f64 {
        self.find(row).map_or(0.0, |place| self.cells[place].share())
    }

    /// The most cells that agree on the separator.
    pub fn branching(&self) -> usize {
        let agree = |a: &Cell, b: &Cell| a.values[..self.separator] == b.values[..self.separator];
        self.cells.chunk_by(agree).map(<[_]>::len).max().unwrap_or(0)
    }

    pub fn write(&self, cell: &Cell, row: &mut [Symbol]) {
        self.variables.iter().zip(&cell.values).for_each(|(&at, &value)| row[at] = value);
    }

    /// Counts `row` once more, or once less.
    pub fn change(&mut self, row: &[Symbol], by: i64) {
        let place = self.find(row).unwrap_or_else(|place| {
            let values = self.variables.iter().map(|&variable| row[variable]).collect();
            self.cells.insert(place, Cell { values, count: 0, total: 0 });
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
