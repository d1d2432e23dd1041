//! The sums of a block of sources with some targets, as matrix products.

use std::borrow::Cow;

use super::context::TestInputs;
use super::targets::{TARGETS, TargetLanes, precision};
use super::trial::Trial;
use crate::linear::arena::{Arena, Piece};
use crate::linear::products::Left;
use crate::scan::align::view::View;
use crate::scan::encode::coded::{ByteRow, Coded};
use crate::scan::encode::statistic::{Feature, Response};

/// A source with no gaps needs no product to count the steps. The first rows hold the counts for
/// one that has no move at its first step, and for one that has.
const COUNTED: usize = 2;
/// Stands for the sample of a target's moves, where one of its rows is named.
const SAMPLE: usize = usize::MAX;

/// A source's features, beside the steps of one calendar's targets.
pub struct SourceFeatures<'a> {
    pub series: usize,
    pub coded: &'a Coded,
    pub view: &'a View,
    pub sheet: usize,
    /// For each trial, the feature at its lag, and the outcome that is fair to it.
    pub rows: Vec<Cow<'a, [i8]>>,
    pub outcomes: Vec<Response>,
    /// For each trial, the reciprocal of the deviation to assume for the feature.
    pub gains: Vec<f32>,
    /// Its move at lag 0, at one step in `thinning`.
    now: Cow<'a, [i8]>,
    pub thinning: f32,
    /// Where it has a move at the first trial's lag, or `None` if it has one at every step.
    moved: Option<Cow<'a, [i8]>>,
}

impl<'a> SourceFeatures<'a> {
    pub fn new(context: TestInputs<'a>, series: usize, view: &'a View, trials: &[Trial]) -> Self {
        let coded = context.coded(series);
        let read = |feature: Feature, lag| view.read(coded.rows(), feature.index(), lag);
        let sample = context.prepared.samples[series].as_deref().filter(|_| view.is_in_step());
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
            gains: trials.iter().map(|trial| precision(coded.variance(trial.feature))).collect(),
            now: sample.map_or_else(|| read(Feature::Whole, 0), Cow::from),
            thinning: sample
                .map_or(1.0, |sample| coded.rows().width() as f32 / sample.len() as f32),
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

/// The products that give a block of sources their sums.
pub struct Multiplier<'a> {
    context: TestInputs<'a>,
    /// The sources' rows that meet the same row of each target, and that row.
    products: Vec<(Left<'a>, usize)>,
    pub sums: ProductSums,
}

/// For each of a block's sources and each of its sums, a value for each target.
pub struct ProductSums {
    /// For each source and each of its sums, the place of its row in `values`.
    places: Vec<usize>,
    pub values: Piece<f32>,
    targets: usize,
    trials: usize,
}

impl<'a> Multiplier<'a> {
    /// For the count of steps, and the sums that are `wanted`. It reuses the room in `values`.
    pub fn new(
        context: TestInputs<'a>,
        sources: &'a [SourceFeatures],
        wanted: &[Sum],
        values: Piece<f32>,
    ) -> Self {
        let trials = sources[0].rows.len();
        let places = vec![0; sources.len() * (trials + 2)];
        let mut sums = ProductSums { places, values, targets: 0, trials };
        let mut factors = Vec::with_capacity(sources.len() * (wanted.len() + 1));
        for (place, source) in sources.iter().enumerate() {
            for &sum in wanted.iter().chain(&[Sum::Steps]) {
                let slot = sums.slot(place, sum);
                let (row, against) = match (sum, &source.moved) {
                    (Sum::Trial(trial), _) => {
                        (&source.rows[trial], (source.outcomes[trial], source.sheet).index())
                    }
                    (Sum::Together, _) if source.thinning > 1.0 => (&source.now, SAMPLE),
                    (Sum::Together, _) => (&source.now, Feature::Whole.index()),
                    (Sum::Steps, Some(moved)) => (moved, (Response::Usable, 0).index()),
                    (Sum::Steps, None) => {
                        sums.places[slot] = source.coded.row(Feature::Moved)[0] as usize;
                        continue;
                    }
                };
                factors.push((against, slot, &row[..]));
            }
        }
        factors.sort_by_key(|(against, ..)| *against);
        (COUNTED..).zip(&factors).for_each(|(row, &(_, slot, _))| sums.places[slot] = row);
        Self { context, products: grouped(context, &factors), sums }
    }

    /// Finds the sums with each of `targets`.
    pub fn multiply(&mut self, targets: &[usize]) {
        let sums = &mut self.sums;
        sums.targets = targets.len();
        let rows = COUNTED + self.products.iter().map(|(left, _)| left.rows()).sum::<usize>();
        if sums.values.len() < rows * targets.len() + TARGETS {
            sums.values = Arena::default().take(rows * targets.len() + TARGETS);
        }
        let (counted, rest) = sums.values.split_at_mut(COUNTED * targets.len());
        for (lane, &target) in targets.iter().enumerate() {
            let (coded, usable) = (self.context.coded(target), (Response::Usable, 0));
            counted[lane] = coded.squares(usable) - f32::from(coded.row(usable)[1]);
            counted[targets.len() + lane] = coded.squares(usable);
        }
        multiply(self.context, &self.products, targets, rest);
    }

    /// The last sums, which no longer borrow the sources.
    pub fn into_sums(self) -> ProductSums {
        self.sums
    }
}

/// A row of the targets, the slot of a sum, and the source's row that meets the former.
type ProductTerm<'a> = (usize, usize, &'a [i8]);

/// `factors`, which are in the order of the targets' rows, with those that meet the same together.
fn grouped<'a>(context: TestInputs, factors: &[ProductTerm<'a>]) -> Vec<(Left<'a>, usize)> {
    let left = |alike: &[ProductTerm<'a>]| {
        let rows: Vec<&[i8]> = alike.iter().map(|(.., row)| *row).collect();
        (Left::new(context.backend, &rows), alike[0].0)
    };
    factors.chunk_by(|a, b| a.0 == b.0).map(left).collect()
}

/// Writes a row of `out` for each row of `products`.
fn multiply(
    context: TestInputs,
    products: &[(Left, usize)],
    targets: &[usize],
    mut out: &mut [f32],
) {
    for (left, against) in products {
        let row = |&target: &usize| match *against {
            SAMPLE => context.prepared.samples[target].as_deref().unwrap_or_default(),
            row => context.coded(target).rows().lagged(row, 0),
        };
        let ys: Vec<&[i8]> = targets.iter().map(row).collect();
        left.times(&ys, out.split_off_mut(..left.rows() * targets.len()).unwrap_or_default());
    }
}

impl ProductSums {
    /// Finds some sums with the same `targets` again, for sources and trials whose outcome `changed`.
    pub fn redo(
        &mut self,
        context: TestInputs,
        sources: &[SourceFeatures],
        changed: &[(usize, usize)],
        targets: &[usize],
    ) {
        let factor = |&(place, trial): &(usize, usize)| {
            let (source, slot) = (&sources[place], self.slot(place, Sum::Trial(trial)));
            ((source.outcomes[trial], source.sheet).index(), slot, &source.rows[trial][..])
        };
        let mut factors: Vec<ProductTerm> = changed.iter().map(factor).collect();
        factors.sort_by_key(|(against, ..)| *against);
        let mut found = vec![0.0; factors.len() * targets.len()];
        multiply(context, &grouped(context, &factors), targets, &mut found);
        for (&(_, slot, _), found) in factors.iter().zip(found.chunks(targets.len())) {
            self.values[self.places[slot] * targets.len()..][..found.len()].copy_from_slice(found);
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
        &self.values[self.places[self.slot(source, sum)] * self.targets..][..self.targets]
    }

    /// The same from the `first` target on, followed by meaningless values.
    #[inline(always)]
    pub fn lanes(&self, source: usize, sum: Sum, first: usize) -> &TargetLanes {
        let values = &self.values[self.places[self.slot(source, sum)] * self.targets + first..];
        values.first_chunk().unwrap_or(&[0.0; TARGETS])
    }
}
