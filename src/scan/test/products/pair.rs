//! The exact statistics of one pair.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::context::TestInputs;
use super::sums::SourceFeatures;
use super::trial::Trial;
use crate::linear::columns::{at_least, for_each_block, map_into, sums};
use crate::linear::products::{product, weighted_product};
use crate::scan::align::view::View;
use crate::scan::encode::coded::{ByteRow, Coded};
use crate::scan::encode::standardise::centred;
use crate::scan::encode::statistic::{Feature, Response};
use crate::simd::Backend;

/// A step is wild if a pair's moves add up to so many deviations.
const WILD: f32 = 10.0;

/// What a feature says of an outcome.
#[derive(Clone, Copy, Debug)]
pub struct Score {
    /// The sum of their products, in its own errors.
    pub z: f64,
    pub sum: f64,
    /// The share of the feature's variance that the target's own leaves.
    pub left: f64,
    /// The slope of the feature on the target's own.
    pub slope: f64,
}

/// `z` is Σxy / √(Σx²y²), which shared volatility cannot inflate. With `own`, `x` is first
/// regressed on that.
pub fn score(backend: Backend, x: &[i8], y: &[i8], own: Option<&[i8]>) -> Score {
    let (xy, xyxy) = (product(backend, x, y), weighted_product(backend, x, x, y));
    let Some(own) = own else {
        return Score { z: xy / xyxy.max(1.0).sqrt(), sum: xy, left: 1.0, slope: 0.0 };
    };
    // A source with a shorter history is regressed on that stretch of the target's alone.
    let mut w = vec![0; x.len()];
    map_into(backend, &mut w, [x, own], |[x, own]| if x == 0 { 0 } else { own });
    let [wy, xx, xw, ww] =
        [[&w[..], y], [x, x], [x, &w], [&w, &w]].map(|[a, b]| product(backend, a, b));
    let [xywy, wywy] = [x, &w].map(|a| weighted_product(backend, a, &w, y));
    let slope = xw / ww.max(1.0);
    let (sum, variance) = (xy - slope * wy, xyxy - 2.0 * slope * xywy + slope * slope * wywy);
    let left = (1.0 - slope * xw / xx.max(1.0)).max(1e-3);
    Score { z: sum / variance.max(1e-3 * xyxy).max(1.0).sqrt(), sum, left, slope }
}

pub struct ProductPair<'a> {
    pub context: TestInputs<'a>,
    pub source: &'a SourceFeatures<'a>,
    pub target: usize,
    pub coded: &'a Coded,
    /// The target as the source sees it.
    reverse: OnceCell<Cow<'a, View>>,
    /// How their news, and their whole moves, go together at lag 0.
    together: [OnceCell<Score>; 2],
}

impl<'a> ProductPair<'a> {
    pub fn new(context: TestInputs<'a>, source: &'a SourceFeatures<'a>, target: usize) -> Self {
        let coded = context.coded(target);
        Self {
            context,
            source,
            target,
            coded,
            reverse: OnceCell::new(),
            together: Default::default(),
        }
    }

    /// The steps that both can use at `lag`.
    pub fn steps(&self, lag: usize) -> u32 {
        let moved = self.source.view.read(self.source.coded.rows(), Feature::Moved.index(), lag);
        product(self.context.backend, &moved, self.coded.row((Response::Usable, 0))) as u32
    }

    /// The `index`-th trial against `outcome`, given the target's own feature at that lag.
    pub fn score(&self, index: usize, trial: &Trial, outcome: Response) -> Score {
        let own = trial.is_linear().then(|| self.coded.lagged(trial.feature, trial.lag));
        score(
            self.context.backend,
            &self.source.rows[index],
            self.coded.row((outcome, self.source.sheet)),
            own,
        )
    }

    /// The z of the `index`-th trial with nothing held fixed.
    pub fn unaided(&self, index: usize) -> f64 {
        score(
            self.context.backend,
            &self.source.rows[index],
            self.coded.row((Response::Bare, 0)),
            None,
        )
        .z
    }

    /// The z of the source's whole move at `lag`, with nothing held fixed.
    pub fn plainly(&self, lag: usize) -> f64 {
        let x = self.source.view.read(self.source.coded.rows(), Feature::Whole.index(), lag);
        score(self.context.backend, &x, self.coded.row((Response::Bare, 0)), None).z
    }

    /// The same as [`ProductPair::score`], with the errors of sums over blocks of steps. Where the outcome
    /// and the feature both drift for a while, their products are far from independent.
    pub fn in_blocks(&self, index: usize, trial: &Trial, slope: f64) -> f64 {
        let (x, own) = (&self.source.rows[index][..], self.coded.lagged(trial.feature, trial.lag));
        let y = self.coded.row((self.source.outcomes[index], self.source.sheet));
        let slope = slope as f32;
        z_in_blocks(
            self.context.backend,
            [x, own, y],
            #[inline(always)]
            move |[x, own, y]| {
                (f32::from(x) - slope * f32::from(if x == 0 { 0 } else { own })) * f32::from(y)
            },
        )
    }

    /// The z of a trial from the target to the source. `outcome` is as for [`ProductPair::score`].
    pub fn reversed(&self, feature: Feature, lag: usize, outcome: Response) -> f64 {
        let view = self.reverse.get_or_init(|| self.context.view(self.target, self.source.series));
        let (x, coded) = (view.read(self.coded.rows(), feature.index(), lag), self.source.coded);
        let own = (outcome != Response::Bare).then(|| coded.lagged(feature, lag));
        score(self.context.backend, &x, coded.row((outcome, self.context.sheet(self.target))), own)
            .z
    }

    /// How the two series' news, or their whole moves, go together at lag 0.
    pub fn together(&self, feature: Feature) -> Score {
        *self.together[usize::from(feature == Feature::Whole)].get_or_init(|| {
            let now = self.source.view.read(self.source.coded.rows(), feature.index(), 0);
            score(self.context.backend, &now, self.coded.row(feature), None)
        })
    }

    /// Whether the same factors were taken out of both.
    pub fn has_own_news(&self) -> bool {
        self.source.view.is_in_step() && self.context.group(self.target).has_own_news
    }

    /// The correlation of their news.
    pub fn news_correlation(&self) -> f64 {
        let squares =
            [self.source.coded, self.coded].map(|coded| f64::from(coded.squares(Feature::News)));
        self.together(Feature::News).sum / (squares[0] * squares[1]).max(1.0).sqrt()
    }

    /// The z of how far the source's move goes with the target's later one, less the reverse.
    /// Momentum or bounce in the news that they share works alike in both directions, and cancels.
    pub fn lopsided(&self, lag: usize) -> f64 {
        if !self.source.view.is_in_step() {
            return (self.plainly(lag) - self.reversed(Feature::Whole, lag, Response::Bare))
                / 2f64.sqrt();
        }
        let (a, b) = (self.source.coded, self.coded);
        let [x, y] = [self.source.series, self.target]
            .map(|i| &self.context.panel.series[i].moves.values[..]);
        let (lag, means) = (lag.min(x.len()), (a.mean, b.mean));
        let series = [&x[lag..], x, &a.precisions, &y[lag..], y, &b.precisions];
        let gap = move |steps: [f32; 6]| lopsided_term(steps, means);
        let [sum, variance] = sums(
            self.context.backend,
            series,
            #[inline(always)]
            move |steps| {
                let gap = gap(steps);
                [gap, gap * gap]
            },
        );
        let z = sum / variance.max(1e-6).sqrt();
        if !a.persists() {
            return z;
        }
        z.signum() * z.abs().min(z_in_blocks(self.context.backend, series, gap).abs())
    }
}

/// One step of [`ProductPair::lopsided`], for series with these mean moves.
#[inline(always)]
fn lopsided_term([x, x_past, x_scale, y, y_past, y_scale]: [f32; 6], means: (f32, f32)) -> f32 {
    // One scale for both of a series' moves, or series with unequal noise would differ.
    let (x_now, x_then) = (centred(x, means.0) * x_scale, centred(x_past, means.0) * x_scale);
    let (y_now, y_then) = (centred(y, means.1) * y_scale, centred(y_past, means.1) * y_scale);
    // A wild step counts for less in both terms alike, so that they still cancel.
    let excess = |x: f32, y: f32| at_least(x.abs() + y.abs(), WILD);
    let weight = WILD * WILD / (excess(x_now, y_now) * excess(x_then, y_then));
    let all_moved = (x.abs() > 0.0) & (x_past.abs() > 0.0) & (y.abs() > 0.0) & (y_past.abs() > 0.0);
    if all_moved { (x_then * y_now - y_then * x_now) * weight } else { 0.0 }
}

/// The total of each step's `term`, in the errors that the scatter of its sums over blocks gives.
#[inline(always)]
fn z_in_blocks<T: Copy, const N: usize>(
    backend: Backend,
    inputs: [&[T]; N],
    term: impl Fn([T; N]) -> f32,
) -> f64 {
    let (mut sum, mut squares, mut count) = (0.0, 0.0, 0.0f64);
    for_each_block(backend, inputs, term, |block| {
        (sum, squares, count) =
            (sum + block, squares + block * block, count + f64::from(block != 0.0));
    });
    sum / (squares - sum * sum / count.max(1.0)).max(1e-6).sqrt()
}
