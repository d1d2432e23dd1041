//! The controls that stand for a target's whole past.

use std::array::from_fn;

use super::coded::{ByteRow, Coded, FEATURE_RANGE, Rounder};
use super::standardise::Standardised;
use super::statistic::{Feature, Response};
use crate::linear::columns::{ColumnHandle, Workspace, at_most, clip};
use crate::linear::least_squares::{Fit, moments};
use crate::linear::matrix::Matrix;
use crate::linear::products::{products, weighted_product};

/// The lags that are always held fixed, and the longest that is looked for.
const USUAL_LAGS: usize = 5;
const SEARCHED_LAGS: usize = 24;
/// A longer lag is held fixed too if its autocorrelation is so many errors from zero.
const EVIDENT: f64 = 3.75;
/// Slow drifts are held fixed through moving averages with these decays.
const DECAYS: [f32; 3] = [0.8, 0.95, 0.99];
/// A regression has at least so many steps for each control.
pub const STEPS_PER_CONTROL: usize = 8;
/// An earlier move counts for at most so many of today's deviations. A tighter bound would break
/// the differences between lags that undo a moving average.
const LARGEST: f32 = 40.0;

/// The controls, in the target's deviations. With few steps, only the first are kept.
pub struct OwnPast<'w>(Vec<ColumnHandle<'w>>);

impl<'w> OwnPast<'w> {
    /// For the `steps` that are `usable`.
    pub fn new(work: &'w Workspace, series: &Standardised, usable: &[f32], steps: usize) -> Self {
        let scaled = |past: &[f32], gain: f32| {
            work.map([past, series.precisions], |[x, precision]| {
                clip(gain * x * precision, LARGEST)
            })
        };
        let lag = |lag| scaled(series.centred.lagged(lag), 1.0);
        let last = [series.z.lagged(1)];
        let mut past = Self(in_order(
            [
                work.map([usable], |[one]| one),
                work.map(last, |[z]| clip(1e6 * z, 1.0)),
                work.map(last, |[z]| at_most(z.abs(), 2.0)),
            ],
            lag,
            |decay| scaled(work.smooth(&series.centred, decay).lagged(1), gain(decay)),
            steps,
        ));

        let (controls, z) =
            (past.controls(), work.map([&series.z, usable], |[z, usable]| z * usable));
        let left = Fit::new(work, &controls, usable).residual(&z, controls.len());
        let lags: Vec<_> = further_lags().map(|lag| series.z.lagged(lag)).collect();
        let [variance] = work.sums([&left, lags[0]], |[e, z]| [e * e * z * z]);
        let last = last_evident(moments(work.backend, &left, &lags), variance);
        drop(left);
        // Memory that reaches so far, as a moving average's does, echoes as far again.
        let room = (steps / STEPS_PER_CONTROL).saturating_sub(past.0.len());
        past.0.extend((USUAL_LAGS + 1..=last.map_or(0, |last| 2 * last + 2)).take(room).map(lag));
        past
    }

    pub fn controls(&self) -> Vec<&[f32]> {
        self.0.iter().map(|column| &column[..]).collect()
    }
}

/// The usual controls as bytes, which are zero but at the `steps` that are `usable`.
pub fn bytes<'w>(
    work: &'w Workspace,
    rounder: &Rounder,
    series: &Standardised,
    rows: &Matrix<i8>,
    usable: &[i8],
    steps: usize,
) -> Vec<ColumnHandle<'w, i8>> {
    let whole = |lag| rows.lagged(Feature::Whole.index(), lag);
    let slow = |decay| {
        let (mut row, gain, mean) =
            (work.bytes(), gain(decay), work.smooth(&series.centred, decay));
        let len = series.precisions.len();
        rounder.round(
            &mut row[..len],
            [mean.lagged(1), series.precisions],
            FEATURE_RANGE,
            |[x, precision]| gain * x * precision,
        );
        work.masked(&row, usable, |x| x)
    };
    let first = [
        work.masked(usable, usable, |_| 16),
        work.masked(whole(1), usable, |x| 8 * x.signum()),
        work.masked(whole(1), usable, |x| x.abs().min(16)),
    ];
    in_order(first, |lag| work.masked(whole(lag), usable, |x| x), slow, steps)
}

/// The longest lag past the usual ones on which a series' bare scores evidently depend.
pub fn further(work: &Workspace, coded: &Coded) -> Option<usize> {
    // Six lags of the moves and four leads of the scores meet at 24 lags in one small product.
    let moves: [_; 6] = from_fn(|more| coded.lagged(Feature::Whole, USUAL_LAGS + 1 + more));
    let scores: [_; 4] = from_fn(|lead| coded.rows().ahead((Response::Bare, 0).index(), 6 * lead));
    let mut sums = [0.0; 24];
    products(work.backend, &moves, &scores, &mut sums);
    let sums =
        (0..further_lags().count()).map(|more| sums[more % 6 * 4 + more / 6].into()).collect();
    let variance = weighted_product(work.backend, moves[0], moves[0], scores[0]);
    last_evident(sums, variance)
}

/// A constant, the last move's sign and size, the lags and the moving averages, with the most
/// needed first, and no more than `steps` can bear.
fn in_order<T>(
    [one, sign, size]: [T; 3],
    lag: impl Fn(usize) -> T,
    slow: impl Fn(f32) -> T,
    steps: usize,
) -> Vec<T> {
    // Callers add more.
    let mut controls = Vec::with_capacity(40);
    controls.extend([one, lag(1), lag(2), sign, size]);
    controls.extend((3..=USUAL_LAGS).map(lag).chain(DECAYS.map(slow)));
    controls.truncate((steps / STEPS_PER_CONTROL).max(1));
    controls
}

/// What gives a moving average of independent moves their deviation.
fn gain(decay: f32) -> f32 {
    (2.0 / (1.0 - decay)).sqrt()
}

fn further_lags() -> impl Iterator<Item = usize> {
    USUAL_LAGS + 1..=SEARCHED_LAGS
}

fn last_evident(sums: Vec<f64>, variance: f64) -> Option<usize> {
    let evident =
        further_lags().zip(sums).filter(|(_, sum)| sum * sum > EVIDENT * EVIDENT * variance);
    evident.last().map(|(lag, _)| lag)
}
