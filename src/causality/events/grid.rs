//! How often the target fires at each age of the last events, and the best partition of ages.

use std::array::from_fn;

use super::walk::{AXES, EventWalk};
use crate::Runner;
use crate::error::Result;

/// The bins, and those with a target event, for every box of ages. Along each axis the ranges of
/// classes form a binary tree, stored as a heap: range `i` splits into `2i + 1` and `2i + 2`.
pub(super) struct Grid {
    classes: [usize; AXES],
    strides: [usize; AXES],
    source_axes: usize,
    cells: Vec<[f64; 2]>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct GridFit {
    log_likelihood: f64,
    leaves: f64,
}

impl GridFit {
    /// Each fitted chance flatters the likelihood by half a nat.
    pub fn unbiased(self) -> f64 {
        self.log_likelihood - 0.5 * self.leaves
    }
}

impl Grid {
    pub fn count(walk: &EventWalk, runner: &Runner) -> Result<Self> {
        let classes = walk.classes;
        let sizes = classes.map(|classes| 2 * classes - 1);
        let strides: [usize; AXES] = from_fn(|axis| sizes[axis + 1..].iter().product());
        let mut cells = vec![[0.0; 2]; sizes.iter().product()];
        walk.for_each_run(runner, |class, bins, fires| {
            let cell: usize = (0..AXES).map(|i| (classes[i] - 1 + class[i]) * strides[i]).sum();
            cells[cell] = [cells[cell][0] + bins, cells[cell][1] + f64::from(fires)];
        })?;
        let mut grid = Self { classes, strides, source_axes: walk.source_axes(), cells };
        for cell in (0..grid.cells.len()).rev() {
            if let Some([a, b]) = (0..AXES).rev().find_map(|axis| grid.halves(cell, axis)) {
                grid.cells[cell] = from_fn(|i| grid.cells[a][i] + grid.cells[b][i]);
            }
        }
        Ok(grid)
    }

    /// The bins and the events in each pair of classes on the last two axes, whatever the source did.
    /// With given events, only the bins count in which the one before the last is old.
    pub fn known_past(&self) -> Vec<[f64; 2]> {
        let places = |axis: usize| {
            let classes = self.classes[axis];
            (classes - 1..2 * classes - 1).map(move |range| range * self.strides[axis])
        };
        let first = if self.source_axes == 2 { 2 * self.strides[2] } else { 0 };
        places(AXES - 2)
            .flat_map(|a| places(AXES - 1).map(move |b| self.cells[first + a + b]))
            .collect()
    }

    /// The two halves of a box along an axis, if it can be split there.
    fn halves(&self, cell: usize, axis: usize) -> Option<[usize; 2]> {
        let (stride, classes) = (self.strides[axis], self.classes[axis]);
        let range = (cell as u32 / stride as u32 % (2 * classes as u32 - 1)) as usize;
        (range < classes - 1).then(|| [1, 2].map(|half| cell + (range + half) * stride))
    }

    /// The best partition along all axes, and along those of the known past alone.
    pub fn best_fits(&self, leaf_cost: f64) -> [GridFit; 2] {
        // The boxes that span every age of the source come first.
        let own = self.strides[self.source_axes - 1];
        [(0, self.cells.len()), (self.source_axes, own)].map(|(first_axis, len)| {
            let merit = |fit: GridFit| fit.log_likelihood - leaf_cost * fit.leaves;
            let mut fits = vec![GridFit { log_likelihood: 0.0, leaves: 1.0 }; len];
            for cell in (0..len).rev() {
                let [bins, events] = self.cells[cell];
                if events == 0.0 || events == bins {
                    continue;
                }
                let chance = events / bins;
                fits[cell].log_likelihood =
                    events * libm::log(chance) + (bins - events) * libm::log1p(-chance);
                for [a, b] in (first_axis..AXES).filter_map(|axis| self.halves(cell, axis)) {
                    let split = GridFit {
                        log_likelihood: fits[a].log_likelihood + fits[b].log_likelihood,
                        leaves: fits[a].leaves + fits[b].leaves,
                    };
                    if merit(split) > merit(fits[cell]) {
                        fits[cell] = split;
                    }
                }
            }
            fits[0]
        })
    }
}
