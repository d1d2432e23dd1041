//! A source's news, and the features made from it.

use super::coded::{Coded, FEATURE_RANGE, Rounder};
use super::own_past::STEPS_PER_CONTROL;
use super::standardise::{Standardised, residual_precisions};
use super::statistic::Feature;
use crate::linear::columns::{ColumnHandle, Workspace, at_most, clip};
use crate::linear::least_squares::Fit;

pub const SLOW_DECAY: f32 = 0.8;
/// News with a lower autocorrelation is undone by the next step. Pure bounce has -0.5.
const ONLY_BOUNCE: f64 = -0.35;

/// What some controls leave of a series' moves.
pub struct Residual<'w> {
    /// In its own deviations.
    pub z: ColumnHandle<'w>,
    /// Its deviations in one of the whole move.
    pub precisions: ColumnHandle<'w>,
}

impl<'w> Residual<'w> {
    pub fn new(work: &'w Workspace, left: &[f32], mask: &[f32]) -> Self {
        let precisions = residual_precisions(work, left, mask);
        Self { z: work.map([left, &precisions], |[x, precision]| x * precision), precisions }
    }
}

/// Writes a series' features, and returns what `today`'s factors leave of its moves, if any apply.
pub fn encode<'w>(
    work: &'w Workspace,
    rounder: &Rounder,
    own: &Standardised,
    today: &[&[f32]],
    coded: &mut Coded,
) -> Option<Residual<'w>> {
    let controls = [&[&own.moved[..]], today].concat();
    let is_long = coded.squares(Feature::Moved) as usize >= STEPS_PER_CONTROL * controls.len();
    let residual = (is_long && !today.is_empty()).then(|| {
        let left = Fit::new(work, &controls, &own.moved).residual(&own.z, controls.len());
        Residual::new(work, &left, &own.moved)
    });
    let uncut = residual.as_ref().map_or(&own.z, |residual| &residual.z);
    let cut = |x: f32| clip(x, FEATURE_RANGE);
    let news = work.map([uncut], |[x]| cut(x));
    let [undone, squares, both, uncut] = work.sums([uncut, uncut.lagged(1)], |[x, last]| {
        [cut(x) * cut(last), cut(x) * cut(x), cut(x) * x, x * x]
    });
    coded.has_no_news = residual.is_some() && undone < ONLY_BOUNCE * squares;
    coded.fidelity = (both / (squares * uncut).max(1e-30).sqrt()) as f32;
    write_features(work, rounder, &news, &own.moved, coded);
    residual
}

pub fn write_features(
    work: &Workspace,
    rounder: &Rounder,
    news: &ColumnHandle,
    moved: &[f32],
    coded: &mut Coded,
) {
    let size = |news: f32| at_most(news.abs(), 2.0);
    let [sizes, count] = work.sums([news, moved], |[news, moved]| [size(news), moved]);
    let usual = (sizes / count.max(1.0)) as f32;
    rounder.write(coded, Feature::News, [news], FEATURE_RANGE, |[news]| news);
    rounder.write(coded, Feature::Size, [news, moved], 2.0, |[news, moved]| {
        size(news) - usual * moved
    });
    rounder.write(coded, Feature::Sign, [news], 1.0, |[news]| soft_sign(news));
    rounder.write(coded, Feature::Slow, [&work.smooth(news, SLOW_DECAY)], 2.0, |[mean]| mean);
}

/// Like the sign, but small for a move so small that noise may have decided it.
#[inline(always)]
pub fn soft_sign(z: f32) -> f32 {
    clip(2.0 * z, 1.0)
}
