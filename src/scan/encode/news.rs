//! A source's news, the features made from it, and the statistics that read them.

use super::coded::{Coded, FEATURE_RANGE, Rounder};
use super::own_past::STEPS_PER_CONTROL;
use super::standardise::{Standardised, residual_precisions};
use super::statistic::{Feature, PairStatistic, Response, Through};
use crate::linear::columns::{ColumnHandle, Workspace, at_most, clip};
use crate::linear::least_squares::Fit;

pub const SLOW_DECAY: f32 = 0.8;
/// News with a lower autocorrelation is undone by the next step. Pure bounce has -0.5.
const ONLY_BOUNCE: f64 = -0.35;
/// The share of the false discovery rate for own links. The rest is for shared ones.
const OWN: f64 = 0.75;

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

/// The statistics of the direction channel. The shares given to `own` must add up to 1. The least
/// lead that a scan could detect is worked out for the first statistic.
pub fn statistics(has_factors: bool) -> Vec<PairStatistic> {
    // Without factors a series' news is its whole move, and one statistic serves for both.
    let own = |feature, outcome, share: f64, informs| {
        let share = if has_factors { OWN * share } else { share };
        PairStatistic { feature, outcome, through: Through::Own, share, informs }
    };
    let mut statistics = vec![
        own(Feature::News, Response::Sharp, 0.45, !has_factors),
        own(Feature::Size, Response::Sharp, 0.2, true),
        own(Feature::Sign, Response::TurnedSharp, 0.25, true),
        own(Feature::Slow, Response::Sharp, 0.1, false),
    ];
    if has_factors {
        statistics.push(PairStatistic {
            feature: Feature::Whole,
            outcome: Response::Alone,
            through: Through::Shared,
            share: 1.0 - OWN,
            informs: true,
        });
    }
    statistics
}

/// Writes the row of each feature that is made from `news`, which is in deviations.
pub fn write_features(
    work: &Workspace,
    rounder: &Rounder,
    news: &ColumnHandle,
    moved: &[f32],
    coded: &mut Coded,
) {
    rounder.write(coded, Feature::News, [news], FEATURE_RANGE, |[news]| news);
    let size = |news: f32| at_most(news.abs(), 2.0);
    write_centred(work, rounder, coded, Feature::Size, [news, moved], 2.0, size);
    rounder.write(coded, Feature::Sign, [news], 1.0, |[news]| soft_sign(news));
    rounder.write(coded, Feature::Slow, [&work.smooth(news, SLOW_DECAY)], 2.0, |[mean]| mean);
}

/// Writes `f` of the news, less its mean, and cut off at `range`. `f` must be 0 at 0.
///
/// A feature with a mean would pick up any drift in the target's surprises.
#[inline(always)]
fn write_centred(
    work: &Workspace,
    rounder: &Rounder,
    coded: &mut Coded,
    feature: Feature,
    news_and_moved: [&[f32]; 2],
    range: f32,
    f: impl Fn(f32) -> f32,
) {
    let [sum, count] = work.sums(news_and_moved, |[news, moved]| [f(news), moved]);
    let mean = (sum / count.max(1.0)) as f32;
    rounder.write(coded, feature, news_and_moved, range, |[news, moved]| f(news) - mean * moved);
}

/// Like the sign, but small for a move so small that noise may have decided it.
#[inline(always)]
pub fn soft_sign(z: f32) -> f32 {
    clip(2.0 * z, 1.0)
}
