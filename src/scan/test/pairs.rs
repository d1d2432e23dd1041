//! Which pairs are tested, and the row of each.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::scan::align::panel::Panel;

/// Each source with each target but itself, by source and then by target. Both lists ascend.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pairs {
    pub sources: Vec<usize>,
    pub targets: Vec<usize>,
}

impl Pairs {
    /// The pairs that the panel's settings ask for.
    pub fn of(panel: &Panel) -> Self {
        let listed = |list: &Option<Vec<usize>>| {
            let mut list = list.clone().unwrap_or_else(|| (0..panel.series.len()).collect());
            list.sort_unstable();
            list
        };
        let mut targets = listed(&panel.settings.targets);
        targets.retain(|&target| !panel.is_signal(target));
        Self { sources: listed(&panel.settings.sources), targets }
    }

    /// The pairs of the sources at these `places` in the list.
    pub fn part(&self, places: Range<usize>) -> Self {
        Self { sources: self.sources[places].to_vec(), targets: self.targets.clone() }
    }

    /// The place of `source` among the targets, which its rows leave out.
    pub fn own_place(&self, source: usize) -> Option<usize> {
        self.targets.binary_search(&source).ok()
    }

    /// The number of rows of one source.
    pub fn rows_of(&self, source: usize) -> usize {
        self.targets.len() - usize::from(self.own_place(source).is_some())
    }

    /// The row at which each source's rows start, and then the number of rows.
    pub fn starts(&self) -> Vec<usize> {
        let mut starts = vec![0];
        self.sources
            .iter()
            .for_each(|&source| starts.push(starts[starts.len() - 1] + self.rows_of(source)));
        starts
    }

    pub fn count(&self) -> usize {
        self.sources.iter().map(|&source| self.rows_of(source)).sum()
    }

    /// The target in the `row`-th of a source's rows.
    pub fn target(&self, source: usize, row: usize) -> usize {
        self.targets[row + usize::from(self.own_place(source).is_some_and(|own| own <= row))]
    }
}
