//! How large a lead is, with the target's own past held fixed.

use super::market::Past;
use crate::linear::columns::ColumnHandle;
use crate::linear::least_squares::Fit;
use crate::scan::test::link::{ERRORS, Link};

/// Stray quotes would swamp `bp`, so a move counts for at most so many times the median.
const LARGEST: f64 = 20.0;

/// What a target's past leaves of whether it rose, and of its move in basis points.
pub struct Outcomes<'a> {
    past: &'a Past<'a>,
    fit: Fit<'a>,
    controls: usize,
    rises: ColumnHandle<'a>,
    moves: Option<ColumnHandle<'a>>,
}

impl<'a> Outcomes<'a> {
    /// `returns` are the moves at the target's steps, if they are shares of a price.
    pub fn new(past: &'a Past, controls: &'a [&'a [f32]], returns: Option<&[f64]>) -> Self {
        let fit = Fit::new(past.work, controls, &past.usable);
        let left = |values: ColumnHandle| fit.residual(&values, controls.len());
        let rises = left(past.work.map([&past.moves], |[step]| f32::from(step > 0.0)));
        let moves = returns.map(|returns| {
            let sizes = returns.iter().filter(|x| !x.is_nan()).map(|x| x.abs() as f32);
            let most = LARGEST * f64::from(quantile(&mut sizes.collect::<Vec<_>>(), 0.5));
            let points = |x: f64| if x.is_nan() { 0.0 } else { 1e4 * x.max(-most).min(most) };
            left(past.work.map([returns], |[x]| points(x) as f32))
        });
        Self { past, fit, controls: controls.len(), rises, moves }
    }

    /// Fills in `effect` and `bp`, over the steps before which the source's `feature` moved.
    pub fn measure(&self, feature: &[f32], link: &mut Link) {
        let Past { work, usable, .. } = self.past;
        let feature = work.map([feature, usable], |[x, usable]| x * usable);
        let mut moved: Vec<f32> = feature.iter().copied().filter(|&x| x != 0.0).collect();
        let [bottom, top] = [0.2, 0.8].map(|share| quantile(&mut moved, share));
        let side = work.map([&feature], |[x]| {
            f32::from(x != 0.0) * (f32::from(x >= top) - f32::from(x <= bottom))
        });
        let side = self.fit.residual(&side, self.controls);
        let [sum, squares] = work.sums([&side, &self.rises], |[x, rise]| [x * rise, x * x]);
        link.effect = if squares > 1.0 { (2.0 * sum / squares).clamp(-1.0, 1.0) } else { 0.0 };

        let Some(moves) = &self.moves else { return };
        let [variance] = work.sums([&feature], |[x]| [x * x]);
        let deviation = (variance / moved.len().max(1) as f64).sqrt();
        let x = self.fit.residual(&feature, self.controls);
        let [sum, squares] = work.sums([&x, moves], |[x, y]| [x * y, x * x]);
        let slope = (sum / squares.max(1.0)) as f32;
        let [noise] = work.sums([&x, moves], |[x, y]| [(x * (y - slope * x)).powi(2)]);
        let margin = ERRORS * noise.sqrt() / squares.max(1.0) * deviation;
        link.bp = f64::from(slope) * deviation;
        (link.bp_low, link.bp_high) = (link.bp - margin, link.bp + margin);
    }
}

fn quantile(values: &mut [f32], share: f64) -> f32 {
    let place = (share * values.len() as f64) as usize;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(place, f32::total_cmp).1 }
}
