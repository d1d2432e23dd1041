//! Scores that are efficient under heavy tails, and fair under skew.

use crate::linear::columns::{ColumnHandle, Workspace};

/// Scores are those of Student's t with so many degrees of freedom.
pub const FREEDOM: f32 = 5.0;

/// The location score of each of `z` where `mask` is 1, centred, and less the multiple of its scale
/// score that makes the mean blind to a wrong volatility. Otherwise, under skew, whatever predicts
/// size would seem to lead.
pub fn scores<'w>(work: &'w Workspace, z: &[f32], mask: &[f32]) -> ColumnHandle<'w> {
    let weight = |z: f32| FREEDOM / (FREEDOM + z * z);
    let [location, scale, locations, scales, count] = work.sums([z, mask], |[z, mask]| {
        let (z, w) = (z * mask, weight(z * mask));
        [z * w * (2.0 * w - 1.0), 2.0 * w * (1.0 - w), z * w, 1.0 - w, mask]
    });
    let skew = location / scale.max(1e-30);
    let (skew, mean) = (skew as f32, ((locations - skew * scales) / count.max(1.0)) as f32);
    work.map([z, mask], |[z, mask]| (z * weight(z) - skew * (1.0 - weight(z)) - mean) * mask)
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
        let found = scores(work.of_width(both.len()), &both, &[1.0; 12_800]);
        let gap =
            |all: &[f32]| (all[..6400].iter().sum::<f32>() - all[6400..].iter().sum::<f32>()).abs();
        let uncorrected: Vec<f32> = both.iter().map(|z| z / (1.0 + z * z / FREEDOM)).collect();
        assert!(gap(&found) < gap(&uncorrected) / 20.0);
    }
}
