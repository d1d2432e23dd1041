//! Moves in deviations, so that calm and wild times count alike.

use crate::linear::columns::{ColumnHandle, Workspace, at_most, clip};

/// How fast the expected size of a move forgets earlier moves, and that of a residual.
const MOVE_DECAY: f32 = 0.94;
const RESIDUAL_DECAY: f32 = 0.97;
/// A move is cut off at so many deviations.
pub const LARGEST: f32 = 8.0;
/// A split or a bad tick counts for this many typical moves in the sizes expected after it.
const OUTLIER: f32 = 40.0;

/// One series' moves, which are zero wherever it did not move.
pub struct Standardised<'w> {
    /// 1 where it moved.
    pub moved: ColumnHandle<'w>,
    /// 1 where it also moved the step before. The move after a gap holds older news.
    pub usable: ColumnHandle<'w>,
    /// In deviations.
    pub z: ColumnHandle<'w>,
    /// In the unit of its moves, centred and cut off.
    pub centred: ColumnHandle<'w>,
    /// The reciprocal of the deviation expected, from earlier moves alone.
    pub precisions: &'w [f32],
}

impl<'w> Standardised<'w> {
    pub fn new(work: &'w Workspace, moves: &[f32], mean: f32, precisions: &'w [f32]) -> Self {
        let (moved, usable) = masks(work, moves);
        let z = deviations(work, moves, mean, precisions);
        Self {
            usable,
            centred: work.map([&z, precisions], |[z, precision]| z / precision),
            moved,
            z,
            precisions,
        }
    }
}

/// [`Standardised::moved`] and [`Standardised::usable`]. A zero or missing move is none.
pub fn masks<'w>(work: &'w Workspace, moves: &[f32]) -> (ColumnHandle<'w>, ColumnHandle<'w>) {
    let moved = work.map([moves], |[x]| f32::from(x.abs() > 0.0));
    let usable = work.map([&moved, moved.lagged(1)], |[now, before]| now * before);
    (moved, usable)
}

pub fn deviations<'w>(
    work: &'w Workspace,
    moves: &[f32],
    mean: f32,
    precisions: &[f32],
) -> ColumnHandle<'w> {
    work.map([moves, precisions], |[x, precision]| clip(centred(x, mean) * precision, LARGEST))
}

#[inline(always)]
pub fn centred(value: f32, mean: f32) -> f32 {
    let centred = value - mean;
    if value.abs() > 0.0 { centred } else { 0.0 }
}

/// The mean move, weighted by precision, and each step's precision.
pub fn mean_and_precisions<'w>(work: &'w Workspace, moves: &[f32]) -> (f32, ColumnHandle<'w>) {
    let has_moved = |x: f32| f32::from(x.abs() > 0.0);
    let [sum, count] = work.sums([moves], |[x]| [clip(centred(x, 0.0), OUTLIER), has_moved(x)]);
    let rough = (sum / count.max(1.0)) as f32;
    let split = move |[x]: [f32; 1]| [clip(centred(x, rough), OUTLIER), has_moved(x)];
    let precisions = precisions(work, [moves], split, MOVE_DECAY);
    let [sum, weight] = work.sums([moves, &precisions], |[x, precision]| {
        let [x, moved] = split([x]);
        [precision * clip(x * precision, LARGEST), moved * precision * precision]
    });
    (rough + (sum / weight.max(1e-30)) as f32, precisions)
}

/// The reciprocal of the deviation to expect of each residual, from earlier ones.
pub fn residual_precisions<'w>(
    work: &'w Workspace,
    residuals: &[f32],
    mask: &[f32],
) -> ColumnHandle<'w> {
    precisions(work, [residuals, mask], |both| both, RESIDUAL_DECAY)
}

/// `split` gives each step's value, and 1 if it has one.
fn precisions<'w, const N: usize>(
    work: &'w Workspace,
    inputs: [&[f32]; N],
    split: impl Fn([f32; N]) -> [f32; 2] + Copy,
    decay: f32,
) -> ColumnHandle<'w> {
    let [sum, count] = work.sums(inputs, move |step| [split(step)[0].abs(), split(step)[1]]);
    let usual = (sum / count.max(1.0)) as f32;
    // A step with no value counts as a usual one.
    let excess = work.map(inputs, move |step| {
        let [x, mask] = split(step);
        at_most(x.abs(), 16.0 * usual) - usual * mask
    });
    let recent = work.smooth(&excess, decay);
    // A deviation is about 1.3 mean sizes. The last 3% keep it above zero after a long calm.
    work.map([recent.lagged(1)], |[recent]| 1.0 / (1.3 * (usual + 0.97 * recent) + 1e-4))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linear::matrix::width;
    use crate::simd::Backend;

    #[test]
    fn calm_and_wild_stretches_come_out_alike_and_gaps_are_left_out() {
        let size = |step: usize| if step < 2000 { 0.5 } else { 2.0 };
        let mut moves: Vec<f32> =
            (0..4000).map(|t| 0.1 + size(t) * (t as f32 * 1.7).sin()).collect();
        (moves[10], moves[20]) = (f32::NAN, 0.0);
        let mut work = Workspace::new(Backend::default());
        let work = work.of_width(width(4000));
        let (mean, precisions) = mean_and_precisions(work, &moves);
        let found = Standardised::new(work, &moves, mean, &precisions);

        let size = |part: &[f32]| part.iter().map(|z| z.abs()).sum::<f32>() / part.len() as f32;
        assert!((mean - 0.1).abs() < 0.01);
        assert!((size(&found.z[500..2000]) / size(&found.z[2500..4000]) - 1.0).abs() < 0.07);
        let left_out: Vec<_> = (0..4000).filter(|&step| found.usable[step] == 0.0).collect();
        assert_eq!(left_out, [0, 10, 11, 20, 21]);
    }
}
