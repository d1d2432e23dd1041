//! A signal's levels as features.

use std::iter::repeat;

use super::coded::{Coded, FEATURE_RANGE, Rounder};
use super::ranks::{normal_score, ranks};
use super::statistic::Feature;
use crate::linear::columns::{ColumnHandle, Workspace};

/// Writes the signal's `Whole` and `Moved` rows, and returns its scores and where it has them.
pub fn encode<'w>(
    work: &'w Workspace,
    rounder: &Rounder,
    levels: &[f32],
    coded: &mut Coded,
) -> (ColumnHandle<'w>, ColumnHandle<'w>) {
    let (scores, known) = scores(work, levels);
    rounder.write_mask(coded, Feature::Moved, &known);
    rounder.write(coded, Feature::Whole, [&scores], FEATURE_RANGE, |[x]| x);
    (scores, known)
}

/// The normal scores of `values`, which are near 1 in size, and where there is one. Volumes are
/// too skewed to be used as they are.
pub fn scores<'w>(work: &'w Workspace, values: &[f32]) -> (ColumnHandle<'w>, ColumnHandle<'w>) {
    let wide: Vec<f64> = values.iter().map(|&value| value.into()).collect();
    let scores: Vec<f32> =
        ranks(&wide, repeat(1.0)).into_iter().map(|rank| normal_score(rank) as f32).collect();
    let known = work.map([&scores], |[score]| f32::from(!score.is_nan()));
    let scores = work.map([&scores], |[score]| if score.is_nan() { 0.0 } else { score });
    // Ties leave the scores off centre.
    let [sum, count] = work.sums([&scores, &known], |both| both);
    let mean = (sum / count.max(1.0)) as f32;
    (work.map([&scores, &known], |[score, known]| score - mean * known), known)
}
