//! A target's surprises: scores of what its controls leave unexplained.

use super::standardise::residual_precisions;
use crate::linear::columns::{Column, Workspace};
use crate::linear::least_squares::Fit;

/// Scores are those of Student's t with so many degrees of freedom.
const FREEDOM: f32 = 5.0;

/// A surprise, and the size at which to cut it off: 0 if nothing was left to explain.
pub struct Surprise<'w> {
    pub scores: Column<'w>,
    pub range: f32,
}

impl<'w> Surprise<'w> {
    /// The surprise in a `residual` of the `first` controls of `fit`.
    pub fn new(
        work: &'w Workspace,
        fit: &Fit,
        first: usize,
        residual: &[f32],
        usable: &[f32],
    ) -> Self {
        let precisions = residual_precisions(work, residual, usable);
        let scores =
            scores(work, &work.map([residual, &precisions], |[e, precision]| e * precision));
        // Scoring bends the residual, which brings a little of the controls back.
        let scores =
            work.map([&fit.residual(&scores, first), &precisions], |[y, precision]| y * precision);
        let [left, squares, steps] =
            work.sums([residual, &scores, usable], |[e, y, usable]| [e * e, y * y, usable]);
        let range = if left > 1e-6 * steps { 3.0 * (squares / steps).sqrt() as f32 } else { 0.0 };
        Self { scores, range }
    }
}

/// The location score of each of `z`, less the multiple of its scale score that makes the mean
/// blind to a wrong volatility. Otherwise, under skew, whatever predicts size would seem to lead.
pub fn scores<'w>(work: &'w Workspace, z: &[f32]) -> Column<'w> {
    let weights = work.map([z], |[z]| FREEDOM / (FREEDOM + z * z));
    let [location, scale] =
        work.sums([z, &weights], |[z, w]| [z * w * (2.0 * w - 1.0), 2.0 * w * (1.0 - w)]);
    let skew = (location / scale.max(1e-30)) as f32;
    work.map([z, &weights], |[z, w]| z * w - skew * (1.0 - w))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::Backend;

    #[test]
    fn a_skewed_score_hardly_moves_with_the_volatility() {
        // The quantiles of an exponential law, less its mean.
        let z: Vec<f32> = (0..6400).map(|i| -((i as f32 + 0.5) / 6400.0).ln() - 1.0).collect();
        let both: Vec<f32> =
            [0.9, 1.1].iter().flat_map(|size| z.iter().map(move |z| size * z)).collect();
        let mut work = Workspace::new(Backend::default());
        let found = scores(work.of_width(both.len()), &both);
        let gap =
            |all: &[f32]| (all[..6400].iter().sum::<f32>() - all[6400..].iter().sum::<f32>()).abs();
        let uncorrected: Vec<f32> = both.iter().map(|z| z / (1.0 + z * z / FREEDOM)).collect();
        assert!(gap(&found) < gap(&uncorrected) / 20.0);
    }
}
