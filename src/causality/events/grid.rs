//! How often the target fires at each age of the last events, and the best partition of ages.

use std::array::from_fn;

use crate::Runner;
use crate::error::Result;

/// The most classes along each axis: whether the source fired last, then the ages of the source's
/// last two events, then of the target's.
const CLASSES: [usize; AXES] = [2, 128, 2, 32, 4];
const AXES: usize = 5;
const SOURCE_AXES: usize = 3;

/// The age of one of a stream's last events, cut into classes.
struct Axis<'a> {
    events: &'a [i64],
    /// 1 for the last event, 2 for the one before.
    back: usize,
    /// The age at which each class but the last ends.
    edges: Vec<i64>,
}

impl<'a> Axis<'a> {
    /// Classes that widen in proportion to age, up to an age that is seldom reached.
    fn new(events: &'a [i64], back: usize, classes: usize) -> Self {
        let mut spans: Vec<i64> = events.windows(back + 1).map(|w| w[back] - w[0]).collect();
        let len = spans.len();
        let mut quantile = |share: f64| *spans.select_nth_unstable((share * len as f64) as usize).1;
        let mut edges = vec![1];
        let oldest = 2.0 * quantile(0.99) as f64;
        for class in 1..classes {
            let last = edges[class - 1];
            let edge = if back == 1 {
                (last as f64 * libm::pow(oldest / last as f64, 1.0 / (classes - class) as f64))
                    as i64
            } else {
                quantile(class as f64 / classes as f64) / 2
            };
            edges.push(edge.max(last + 1));
        }
        Self { events, back, edges: edges.split_off(1) }
    }

    /// The class at `bin`, after `seen` events, given that it is at least `class`; and the bin at
    /// which the class ends.
    #[inline(always)]
    fn locate(&self, seen: usize, bin: i64, mut class: usize) -> (usize, i64) {
        let Some(event) = seen.checked_sub(self.back).map(|place| self.events[place]) else {
            return (self.edges.len(), i64::MAX);
        };
        while self.edges.get(class).is_some_and(|edge| event + edge <= bin) {
            class += 1;
        }
        (class, self.edges.get(class).map_or(i64::MAX, |edge| event + edge))
    }
}

/// The bins, and those with a target event, for every box of ages. Along each axis the ranges of
/// classes form a binary tree, stored as a heap: range `i` splits into `2i + 1` and `2i + 2`.
pub(super) struct Grid {
    classes: [usize; AXES],
    strides: [usize; AXES],
    cells: Vec<[f64; 2]>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Fit {
    log_likelihood: f64,
    leaves: f64,
}

impl Fit {
    /// Each fitted chance flatters the likelihood by half a nat.
    pub fn unbiased(self) -> f64 {
        self.log_likelihood - 0.5 * self.leaves
    }
}

impl Grid {
    pub fn count(source: &[i64], target: &[i64], bins: i64, runner: &Runner) -> Result<Self> {
        let classes = CLASSES.map(|most| most.min((4 * target.len().isqrt()).next_power_of_two()));
        let sizes = classes.map(|classes| 2 * classes - 1);
        let strides: [usize; AXES] = from_fn(|axis| sizes[axis + 1..].iter().product());
        let streams = [source, target];
        let axes: [Axis; 4] = from_fn(|i| Axis::new(streams[i / 2], 1 + i % 2, classes[i + 1]));
        let mut cells = vec![[0.0; 2]; sizes.iter().product()];

        let mut seen = streams.map(|events| events.partition_point(|&bin| bin < 0));
        let mut at: [(usize, i64); 4] = from_fn(|i| axes[i].locate(seen[i / 2], 0, 0));
        let (mut bin, mut passed) = (0, 0usize);
        while bin < bins {
            // An event changes the ages from the next bin on.
            let next = [0, 1].map(|i| streams[i].get(seen[i]).map_or(i64::MAX, |event| event + 1));
            let until = at.iter().fold(bins.min(next[0]).min(next[1]), |end, at| end.min(at.1));
            let last = [0, 1].map(|i| streams[i][..seen[i]].last());
            let class = [usize::from(last[0] > last[1]), at[0].0, at[1].0, at[2].0, at[3].0];
            let cell: usize = (0..AXES).map(|i| (classes[i] - 1 + class[i]) * strides[i]).sum();
            cells[cell][0] += (until - bin) as f64;
            cells[cell][1] += f64::from(until == next[1]);
            bin = until;
            let fired = next.map(|next| next == bin);
            for stream in (0..2).filter(|&stream| fired[stream]) {
                seen[stream] += 1;
                passed += 1;
                if passed.is_multiple_of(4096) {
                    runner.advance(4096)?;
                }
            }
            for (i, at) in at.iter_mut().enumerate() {
                if fired[i / 2] || at.1 == bin {
                    *at = axes[i].locate(seen[i / 2], bin, if fired[i / 2] { 0 } else { at.0 });
                }
            }
        }
        Ok(Self { classes, strides, cells })
    }

    /// The two halves of a box along an axis, if it can be split there.
    fn halves(&self, cell: usize, axis: usize) -> Option<[usize; 2]> {
        let (stride, classes) = (self.strides[axis], self.classes[axis]);
        let range = (cell as u32 / stride as u32 % (2 * classes as u32 - 1)) as usize;
        (range < classes - 1).then(|| [1, 2].map(|half| cell + (range + half) * stride))
    }

    /// The best partition along all axes, and along the target's alone.
    pub fn best_fits(mut self, leaf_cost: f64) -> [Fit; 2] {
        for cell in (0..self.cells.len()).rev() {
            if let Some([a, b]) = (0..AXES).rev().find_map(|axis| self.halves(cell, axis)) {
                self.cells[cell] = from_fn(|i| self.cells[a][i] + self.cells[b][i]);
            }
        }
        // The boxes that span every age of the source come first.
        let own = self.strides[SOURCE_AXES - 1];
        [(0, self.cells.len()), (SOURCE_AXES, own)].map(|(first_axis, len)| {
            let merit = |fit: Fit| fit.log_likelihood - leaf_cost * fit.leaves;
            let mut fits = vec![Fit { log_likelihood: 0.0, leaves: 1.0 }; len];
            for cell in (0..len).rev() {
                let [bins, events] = self.cells[cell];
                if events == 0.0 || events == bins {
                    continue;
                }
                let chance = events / bins;
                fits[cell].log_likelihood =
                    events * libm::log(chance) + (bins - events) * libm::log1p(-chance);
                for [a, b] in (first_axis..AXES).filter_map(|axis| self.halves(cell, axis)) {
                    let split = Fit {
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

#[cfg(test)]
mod tests {
    use proptest::{collection::btree_set, prelude::*};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(12))]
        #[test]
        fn counting_in_bulk_equals_counting_each_bin(
            source in btree_set(-50i64..900, 10..200),
            target in btree_set(-50i64..900, 10..200),
        ) {
            let streams = [source, target].map(Vec::from_iter);
            let grid = Grid::count(&streams[0], &streams[1], 900, &Runner::default()).unwrap();
            let axes: [Axis; 4] = from_fn(|i| Axis::new(&streams[i / 2], 1 + i % 2, grid.classes[i + 1]));
            let mut cells = vec![[0.0; 2]; grid.cells.len()];
            for bin in 0..900 {
                let place = |i: usize| {
                    let Axis { events, back, edges } = &axes[i];
                    let event = events.iter().rev().filter(|&&event| event < bin).nth(back - 1);
                    let age = event.map_or(i64::MAX, |event| bin - event);
                    edges.len() + edges.iter().filter(|&&edge| edge <= age).count()
                };
                let last = |i: usize| streams[i].iter().filter(|&&event| event < bin).max();
                let first = (1 + usize::from(last(0) > last(1))) * grid.strides[0];
                let cell = &mut cells[first + (0..4).map(|i| place(i) * grid.strides[i + 1]).sum::<usize>()];
                *cell = [cell[0] + 1.0, cell[1] + f64::from(streams[1].contains(&bin))];
            }
            prop_assert!(cells == grid.cells);
        }
    }
}
