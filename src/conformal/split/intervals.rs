//! Split conformal intervals, and CV+ (Barber and others, 2021).

use std::ops::Range;

use super::forecasts::Forecasts;
use crate::Runner;
use crate::conformal::calibration::{Calibrations, upper_bound};
use crate::error::{Error, Result, ensure, with_room};
use crate::ocm::{Interval, Significance};
use crate::simd::Backend;
use crate::sort::near_partition_point;
use crate::symbols::{BLOCK, Symbol};

/// A model's held-out scores, and its forecasts of new examples.
#[derive(Clone, Copy, Debug)]
pub struct Fold<'a> {
    /// The scores that move the lower end, and those that move the upper.
    sides: [&'a Calibrations; 2],
    /// The share of the error rate at which each is cut.
    share: f64,
    forecasts: Forecasts<'a>,
}

impl<'a> Fold<'a> {
    /// Both ends move alike, by the held-out [`scores`](Forecasts::scores).
    pub fn symmetric(scores: &'a Calibrations, forecasts: Forecasts<'a>) -> Self {
        Self { sides: [scores; 2], share: 1.0, forecasts }
    }

    /// Each end moves by its own [`side_scores`](Forecasts::side_scores), to miss at half the rate.
    pub fn each_side(sides: [&'a Calibrations; 2], forecasts: Forecasts<'a>) -> Self {
        Self { sides, share: 0.5, forecasts }
    }
}

/// An interval for each new example. Ties are broken by its number in `thetas`, or else by 1.
///
/// One fold gives split conformal intervals, which miss at the chosen rate or less. Several give
/// CV+, which misses near that rate in practice, and at worst about twice as often. The first
/// fold's categories serve them all.
///
/// ```
/// use prequential::Runner;
/// use prequential::conformal::{Calibration, Fold, Forecasts, Interval, Significance, intervals};
///
/// let labels: Vec<f64> = (1..=19).map(f64::from).collect();
/// let held_out = Calibration::new(Forecasts::points(&[0.0; 19])?.scores(&labels)?)?.into();
/// let fold = Fold::symmetric(&held_out, Forecasts::points(&[100.0])?);
/// let found = intervals(&[fold], Significance::new(0.1)?, None, &Runner::default())?;
/// assert_eq!(found, [Interval { lower: 82.0, upper: 118.0 }]);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn intervals(
    folds: &[Fold],
    level: Significance,
    thetas: Option<&[f64]>,
    runner: &Runner,
) -> Result<Vec<Interval>> {
    let &Fold { sides, share, forecasts } =
        folds.first().ok_or_else(|| Error::Input("there are no folds".into()))?;
    for fold in folds {
        forecasts.check_count(fold.forecasts.rows(), "in another fold")?;
        ensure!(fold.share == share, "every fold must be symmetric, or none");
    }
    thetas.map_or(Ok(()), |thetas| forecasts.check_count(thetas.len(), "thetas"))?;
    let level = Significance::new(share * level.rate())?;
    let bounds_in = |category, theta| sides.map(|it| it.of(category).smoothed_bound(level, theta));
    let known: Vec<_> =
        (0..sides[0].each().count() as Symbol).map(|it| bounds_in(it, 1.0)).collect();
    let (mut found, mut lists) = (with_room(forecasts.rows(), "the intervals")?, Vec::new());
    let stride = BLOCK.div_ceil(folds.len());
    runner.begin(forecasts.rows());
    for start in (0..forecasts.rows()).step_by(stride) {
        let rows = start..forecasts.rows().min(start + stride);
        match (folds.len(), thetas, forecasts.categories) {
            (1, None, None) => widen_alike(&forecasts, rows.clone(), bounds_in(0, 1.0), &mut found),
            (1, None, Some(categories)) => found.extend(rows.clone().map(|row| {
                let bounds = known.get(categories[row] as usize).unwrap_or(&[f64::INFINITY; 2]);
                forecasts.widened(row, *bounds)
            })),
            (1, Some(thetas), _) => found.extend(rows.clone().map(|row| {
                forecasts.widened(row, bounds_in(forecasts.category(row), thetas[row]))
            })),
            _ => {
                for row in rows.clone() {
                    let theta = thetas.map_or(1.0, |thetas| thetas[row]);
                    found.push(cross_interval(folds, row, level, theta, &mut lists)?);
                }
            }
        }
        runner.advance(rows.len())?;
    }
    Ok(found)
}

/// The commonest case, as loops that are vectorised.
fn widen_alike(
    forecasts: &Forecasts,
    rows: Range<usize>,
    [down, up]: [f64; 2],
    found: &mut Vec<Interval>,
) {
    let bands = forecasts.lower[rows.clone()].iter().zip(&forecasts.upper[rows.clone()]);
    let widen = |(lower, upper): (&f64, &f64), scale: f64| {
        Interval::between(lower - down * scale, upper + up * scale)
    };
    Backend::default().run(
        #[inline(always)]
        || {
            let start = found.len();
            found.resize(start + rows.len(), Interval::EMPTY);
            let places = found[start..].iter_mut().zip(bands);
            match forecasts.scales {
                None => places.for_each(|(place, band)| *place = widen(band, 1.0)),
                Some(scales) => {
                    places
                        .zip(&scales[rows])
                        .for_each(|((place, band), &it)| *place = widen(band, it));
                }
            }
        },
    );
}

/// Each held-out score proposes an end, from the model that did not see it.
fn cross_interval<'a>(
    folds: &[Fold<'a>],
    row: usize,
    level: Significance,
    theta: f64,
    lists: &mut Vec<Ends<'a>>,
) -> Result<Interval> {
    let category = folds[0].forecasts.category(row);
    // The lower end is found as an upper end, with every sign reversed.
    let mut reach = |side: usize| {
        lists.clear();
        for Fold { sides, forecasts, .. } in folds {
            let shift = [-forecasts.lower[row], forecasts.upper[row]][side];
            let scale = forecasts.scale(row);
            // Another thread may have written to the forecasts, and NaN would stall the search.
            ensure!(shift.is_finite() && scale.is_finite() && scale > 0.0, "a prediction changed");
            lists.push(Ends { scores: sides[side].of(category).scores(), shift, scale, cut: 0 });
        }
        let held = lists.iter().map(|list| list.scores.len()).sum();
        let bound = upper_bound(held, level, theta, |above| descending(lists, above));
        Ok::<_, Error>(bound.unwrap_or(f64::NEG_INFINITY))
    };
    Ok(Interval::between(-reach(0)?, reach(1)?))
}

/// The ends that one fold proposes, in ascending order.
struct Ends<'a> {
    scores: &'a [f64],
    shift: f64,
    scale: f64,
    /// How many are below the search's pivot.
    cut: usize,
}

impl Ends<'_> {
    fn end(&self, score: f64) -> f64 {
        self.shift + self.scale * score
    }
}

/// The end with `above` others over it. It is quickselect, with each list cut by a binary search,
/// so that a new example costs far less than a pass over the held-out scores.
fn descending(lists: &mut Vec<Ends>, above: usize) -> Option<f64> {
    let total: usize = lists.iter().map(|list| list.scores.len()).sum();
    let (mut below, mut left) = (total.checked_sub(above + 1)?, total);
    for round in 0_usize.. {
        lists.retain(|list| !list.scores.is_empty());
        // The lists are much alike, so the answer is about as far along each. Every third pivot is
        // a median, in case they are not.
        let list = lists.get(round.wrapping_mul(0x9e37_79b9) % lists.len().max(1))?;
        let share = if round % 3 == 2 { 0.5 } else { below as f64 / left as f64 };
        let pivot = list.end(list.scores[(share * list.scores.len() as f64) as usize]);
        for list in lists.iter_mut() {
            list.cut = list.scores.partition_point(|&score| list.end(score) < pivot);
        }
        let under = lists.iter().map(|list| list.cut).sum();
        if below < under {
            lists.iter_mut().for_each(|list| list.scores = &list.scores[..list.cut]);
            left = under;
            continue;
        }
        let mut passed = under;
        for list in lists.iter_mut() {
            let rest = &list.scores[list.cut..];
            let tied = near_partition_point(rest, |&score| list.end(score) == pivot);
            (list.scores, passed) = (&rest[tied..], passed + tied);
        }
        if below < passed {
            return Some(pivot);
        }
        (below, left) = (below - passed, left - passed);
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_search_equals_a_sort_of_every_end(
            folds in prop::collection::vec((prop::collection::vec(0..30u8, 0..40), -40..40, 1..4), 1..7),
        ) {
            let scores: Vec<Vec<f64>> = folds.iter().map(|(scores, ..)| {
                let mut scores: Vec<f64> = scores.iter().map(|&score| score.into()).collect();
                scores.sort_by(f64::total_cmp);
                scores
            }).collect();
            let lists = || folds.iter().zip(&scores).map(|(&(_, shift, scale), scores)| {
                Ends { scores, shift: f64::from(shift), scale: f64::from(scale), cut: 0 }
            });
            let mut all: Vec<f64> =
                lists().flat_map(|list| list.scores.iter().map(move |&it| list.end(it))).collect();
            all.sort_by(|a, b| b.total_cmp(a));
            for above in 0..=all.len() {
                prop_assert_eq!(descending(&mut lists().collect(), above), all.get(above).copied());
            }
        }
    }
}
