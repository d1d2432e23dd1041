//! The sums of a block of sources with some targets, as matrix products.

use std::borrow::Cow;

use super::context::Context;
use super::trial::Trial;
use crate::linear::products::products;
use crate::scan::align::view::View;
use crate::scan::encode::coded::{Coded, Row};
use crate::scan::encode::statistic::{Feature, Outcome};

/// The values kept after the last row, so that it can be read in whole vectors.
const PADDING: usize = 16;

/// A source's features, beside the steps of one calendar's targets.
pub struct Source<'a> {
    pub series: usize,
    pub coded: &'a Coded,
    pub view: &'a View,
    pub sheet: usize,
    /// For each trial, the feature at its lag, and the outcome that is fair to it.
    pub rows: Vec<Cow<'a, [i8]>>,
    pub outcomes: Vec<Outcome>,
    /// Its move at lag 0.
    now: Cow<'a, [i8]>,
    /// Where it has a move at the first trial's lag, or `None` if it has one at every step.
    moved: Option<Cow<'a, [i8]>>,
}

impl<'a> Source<'a> {
    pub fn new(context: Context<'a>, series: usize, view: &'a View, trials: &[Trial]) -> Self {
        let coded = context.coded(series);
        let read = |feature: Feature, lag| view.read(coded.rows(), feature.index(), lag);
        let gaps = context.panel.calendar(series).steps - context.panel.info[series].moves;
        // Prices have no move at their first step.
        let is_full = gaps + usize::from(coded.row(Feature::Moved)[0] == 1) == 1;
        Self {
            series,
            coded,
            view,
            sheet: context.sheet(series),
            rows: trials.iter().map(|trial| read(trial.feature, trial.lag)).collect(),
            outcomes: trials.iter().map(|trial| trial.outcome).collect(),
            now: read(Feature::Whole, 0),
            moved: (!(is_full && view.is_in_step() && trials[0].lag == 1))
                .then(|| read(Feature::Moved, trials[0].lag)),
        }
    }
}

/// Which of a source's sums is wanted.
#[derive(Clone, Copy)]
pub enum Sum {
    Trial(usize),
    /// Its move with the target's, at lag 0.
    Together,
    /// The steps that both can use.
    Steps,
}

/// For each of a block's sources and each of its sums, a value for each target.
#[derive(Default)]
pub struct Sums {
    values: Vec<f32>,
    /// The place of each source's each sum among the rows of `values`.
    places: Vec<usize>,
    targets: usize,
    trials: usize,
}

impl Sums {
    /// Finds the count of steps, and the sums that are `wanted`.
    pub fn multiply(
        &mut self,
        context: Context,
        sources: &[Source],
        targets: &[usize],
        wanted: &[Sum],
    ) {
        (self.targets, self.trials) = (targets.len(), sources[0].rows.len());
        // The rows that meet the same row of each target make one product.
        let mut factors = Vec::with_capacity(sources.len() * (wanted.len() + 1));
        let mut full = Vec::new();
        for (place, source) in sources.iter().enumerate() {
            for &sum in wanted.iter().chain(&[Sum::Steps]) {
                let (row, against) = match (sum, &source.moved) {
                    (Sum::Trial(trial), _) => {
                        (&source.rows[trial], (source.outcomes[trial], source.sheet).index())
                    }
                    (Sum::Together, _) => (&source.now, Feature::Whole.index()),
                    (Sum::Steps, Some(moved)) => (moved, (Outcome::Usable, 0).index()),
                    (Sum::Steps, None) => {
                        full.push(place);
                        continue;
                    }
                };
                factors.push((against, self.slot(place, sum), &row[..]));
            }
        }
        factors.sort_by_key(|(against, ..)| *against);
        self.places.resize(sources.len() * (self.trials + 2), 0);
        self.values
            .resize(self.values.len().max((factors.len() + 2) * targets.len() + PADDING), 0.0);
        let mut done = 0;
        for alike in factors.chunk_by(|a, b| a.0 == b.0) {
            let xs: Vec<&[i8]> = alike.iter().map(|(.., row)| *row).collect();
            let ys: Vec<&[i8]> =
                targets.iter().map(|&t| context.coded(t).rows().lagged(alike[0].0, 0)).collect();
            let values = &mut self.values[done * targets.len()..][..xs.len() * targets.len()];
            products(context.backend, &xs, &ys, values);
            for &(_, slot, _) in alike {
                self.places[slot] = done;
                done += 1;
            }
        }
        // A source with no gaps needs no product to count the steps, and all such count alike.
        let mut counted = [None; 2];
        for place in full {
            let starts_late = sources[place].coded.row(Feature::Moved)[0] == 0;
            let row = *counted[usize::from(starts_late)].get_or_insert_with(|| {
                for (steps, &target) in self.values[done * targets.len()..].iter_mut().zip(targets)
                {
                    let (coded, usable) = (context.coded(target), (Outcome::Usable, 0));
                    *steps =
                        coded.squares(usable) - f32::from(starts_late && coded.row(usable)[1] == 1);
                }
                done += 1;
                done - 1
            });
            let slot = self.slot(place, Sum::Steps);
            self.places[slot] = row;
        }
    }

    fn slot(&self, source: usize, sum: Sum) -> usize {
        source * (self.trials + 2)
            + match sum {
                Sum::Trial(trial) => trial,
                Sum::Together => self.trials,
                Sum::Steps => self.trials + 1,
            }
    }

    /// One sum of the `source`-th of the block, for each target.
    #[inline(always)]
    pub fn get(&self, source: usize, sum: Sum) -> &[f32] {
        self.padded(source, sum, self.targets)
    }

    /// The same, followed by meaningless values up to `len`.
    #[inline(always)]
    pub fn padded(&self, source: usize, sum: Sum, len: usize) -> &[f32] {
        &self.values[self.places[self.slot(source, sum)] * self.targets..][..len]
    }
}
