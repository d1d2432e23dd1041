//! The controls that stand for a target's whole past.

use super::standardise::Standardised;
use crate::linear::columns::{Column, Workspace, at_most, clip};
use crate::linear::least_squares::moments;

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
pub struct OwnPast<'w> {
    columns: Vec<Column<'w>>,
    most: usize,
}

impl<'w> OwnPast<'w> {
    pub fn new(work: &'w Workspace, series: &Standardised, steps: usize) -> Self {
        let scaled = |past: &[f32], gain: f32| {
            work.map([past, series.precisions], |[x, precision]| {
                clip(gain * x * precision, LARGEST)
            })
        };
        let mut columns = vec![work.map([&series.usable], |[one]| one)];
        columns.extend((1..=USUAL_LAGS).map(|lag| scaled(series.centred.lagged(lag), 1.0)));
        let last = [series.z.lagged(1)];
        columns.insert(3, work.map(last, |[z]| clip(1e6 * z, 1.0)));
        columns.insert(4, work.map(last, |[z]| at_most(z.abs(), 2.0)));
        columns.extend(DECAYS.map(|decay| {
            scaled(work.smooth(&series.centred, decay).lagged(1), (2.0 / (1.0 - decay)).sqrt())
        }));
        let most = (steps / STEPS_PER_CONTROL).max(1);
        columns.truncate(most);
        Self { columns, most }
    }

    /// The longest further lag on which `residual`, which these controls left, still depends.
    pub fn further(
        &self,
        work: &Workspace,
        series: &Standardised,
        residual: &[f32],
    ) -> Option<usize> {
        let lags: Vec<_> =
            (USUAL_LAGS + 1..=SEARCHED_LAGS).map(|lag| series.z.lagged(lag)).collect();
        let [variance] = work.sums([residual, lags[0]], |[e, z]| [e * e * z * z]);
        let sums = moments(work.backend, residual, &lags);
        let last = sums.iter().rposition(|sum| sum * sum > EVIDENT * EVIDENT * variance)?;
        (self.columns.len() < self.most).then_some(USUAL_LAGS + 1 + last)
    }

    /// Holds fixed a memory that reaches to lag `last`. A moving average's echoes as far again.
    pub fn lengthen(&mut self, work: &'w Workspace, series: &Standardised, last: usize) {
        for lag in (USUAL_LAGS + 1..=2 * last + 2).take(self.most - self.columns.len()) {
            let past = [series.centred.lagged(lag), series.precisions];
            self.columns.push(work.map(past, |[x, precision]| clip(x * precision, LARGEST)));
        }
    }

    pub fn controls(&self) -> Vec<&[f32]> {
        self.columns.iter().map(|column| &column[..]).collect()
    }
}
