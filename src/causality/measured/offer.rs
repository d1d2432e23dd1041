//! What sources offer a target: columns, and the groups in which they are tested.

use super::series::Measured;
use crate::causality::columns::{change, late, times};
use crate::linear::weighted_fit::Regressor;

/// Where a source wanders, the statistic of its level has up to this much more spread, for
/// each difference that it needs.
const WANDERING_SPREAD: f64 = 2.5;

/// Columns that are tested together.
pub(super) struct ColumnGroup {
    pub columns: Vec<usize>,
    /// Its share of the error rate, before scaling.
    pub weight: f64,
    /// `None` if it spans all the lags.
    pub lag: Option<usize>,
    pub is_straight: bool,
    /// What its statistic is divided by.
    pub spread: f64,
}

#[derive(Default)]
pub(super) struct Offer {
    pub columns: Vec<Regressor>,
    pub groups: Vec<ColumnGroup>,
}

impl Offer {
    /// At each lag: a line alone, and with curves and products. Then all the lines, and everything.
    /// Only lines are offered where `steps` are too few for the rest.
    pub fn new(sources: &[Measured], target: &Measured, depth: usize, steps: usize) -> Self {
        let (mut offer, mut all_lines) = (Self::default(), Vec::new());
        let has_curves = steps >= 4 * Self::most_columns(sources, depth);
        let curves = Vec::from_iter(sources.iter().map(|source| &source.0.curves));
        let share = 0.35 / (depth * sources.len()) as f64;
        for lag in 1..=depth {
            for (place, (source, own)) in sources.iter().zip(&curves).enumerate() {
                // Two wandering levels seem related whether they are or not, but their changes do not.
                let read = |values: &[f64], lag: usize| match source.0.differences {
                    0 => late(values, lag),
                    1 => change(values, lag),
                    _ => change(&change(values, 0)[..values.len()], lag),
                };
                let line = offer.push([read(&own[0], lag)]);
                offer.group(line.clone(), share, Some(lag), true);
                all_lines.extend(&line);
                if has_curves {
                    let (first, line) = (line[0], read(&own[0], lag));
                    let line = (&line[..target.len()], 0);
                    offer.push(own[1..].iter().map(|curve| read(curve, lag)));
                    offer.push([times(line, (&target.0.curves[0], 1))]);
                    offer.push((lag > 1).then(|| times(line, (&own[0], lag - 1))));
                    let others = curves[..place].iter().flat_map(|other| {
                        (1..=depth).map(move |other_lag| times(line, (&other[0], other_lag)))
                    });
                    offer.push(others);
                    offer.group((first..offer.columns.len()).collect(), share, Some(lag), false);
                }
            }
        }
        if all_lines.len() > 1 {
            offer.group(all_lines, 0.1, None, true);
            offer.group((0..offer.columns.len()).collect(), 0.2, None, false);
        }
        for (source, own) in
            sources.iter().zip(&curves).filter(|(source, _)| source.0.differences > 0)
        {
            let columns = offer.push([late(&own[0], 1)]);
            let (weight, spread) = (share, WANDERING_SPREAD * source.0.differences as f64);
            offer.groups.push(ColumnGroup {
                columns,
                weight,
                lag: Some(1),
                is_straight: true,
                spread,
            });
        }
        offer
    }

    /// Adds each line once more, as it would count if steps had no `weights`. A lead that comes in
    /// bursts makes its own steps look noisy, and the weights would then hide it.
    pub fn with_unweighted_lines(mut self, weights: &[f64]) -> Self {
        if weights.iter().all(|&weight| weight == 0.0 || weight == 1.0) {
            return self;
        }
        for place in 0..self.groups.len() {
            let ColumnGroup { ref columns, weight, lag, is_straight, spread } = self.groups[place];
            if is_straight && lag.is_some() && spread == 1.0 {
                let undone = |(x, &w): (&f64, &f64)| if w > 0.0 { x / (w * w) } else { 0.0 };
                let column = self.columns[columns[0]].iter().zip(weights).map(undone).collect();
                let columns = self.push([column]);
                self.group(columns, weight / 3.0, lag, true);
            }
        }
        self
    }

    /// A bound on the number of columns.
    pub fn most_columns(sources: &[Measured], depth: usize) -> usize {
        let own: usize = sources.iter().map(|source| source.0.curves.len() + 3).sum();
        depth * own + depth * depth * (sources.len() * sources.len().saturating_sub(1) / 2)
    }

    /// Adds columns, and gives their places.
    fn push(&mut self, columns: impl IntoIterator<Item = Regressor>) -> Vec<usize> {
        let first = self.columns.len();
        self.columns.extend(columns);
        (first..self.columns.len()).collect()
    }

    fn group(&mut self, columns: Vec<usize>, weight: f64, lag: Option<usize>, is_straight: bool) {
        self.groups.push(ColumnGroup { columns, weight, lag, is_straight, spread: 1.0 });
    }
}
