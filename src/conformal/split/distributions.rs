//! Conformal predictive distributions (Vovk and others, 2019).

use super::forecasts::Forecasts;
use crate::Runner;
use crate::conformal::calibration::{Calibration, Calibrations};
use crate::error::{Result, ensure, with_room, zeroed};
use crate::ocm::Significance;
use crate::symbols::{BLOCK, Symbol};

/// A distribution for the label of each new example: the held-out
/// [residuals](Forecasts::residuals), stretched by its scale and moved to its forecast.
///
/// ```
/// use prequential::Runner;
/// use prequential::conformal::{Calibration, Distributions, Forecasts};
///
/// let residuals = Calibration::new((-4..=4).map(f64::from).collect())?.into();
/// let distributions = Distributions::new(&residuals, Forecasts::points(&[100.0])?);
/// assert_eq!(distributions.quantile(0.8, &Runner::default())?, [103.0]);
/// assert_eq!(distributions.cdf(&[100.5], None, &Runner::default())?, [0.6]);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Distributions<'a> {
    residuals: &'a Calibrations,
    forecasts: Forecasts<'a>,
}

impl<'a> Distributions<'a> {
    /// Takes held-out residuals, and the forecasts of new examples.
    pub fn new(residuals: &'a Calibrations, forecasts: Forecasts<'a>) -> Self {
        Self { residuals, forecasts }
    }

    /// The chance of a label at most each of `y`. With `thetas` uniform, that of the true label is
    /// uniform; without, it is rounded up.
    pub fn cdf(&self, y: &[f64], thetas: Option<&[f64]>, runner: &Runner) -> Result<Vec<f64>> {
        thetas.map_or(Ok(()), |thetas| self.forecasts.check_count(thetas.len(), "thetas"))?;
        let (own, zeros) =
            (self.forecasts.residuals(y)?, zeroed::<Symbol>(y.len(), "the chances")?);
        let theta = |row: usize| thetas.map_or(0.0, |thetas| 1.0 - thetas[row]);
        let categories = self.forecasts.categories.unwrap_or(&zeros);
        let mut chances = self.residuals.p_values(&own, categories, theta, runner)?;
        chances.iter_mut().for_each(|above| *above = 1.0 - *above);
        Ok(chances)
    }

    /// Each label's quantile, rounded away from the median, so that the label lies beyond it no
    /// more often than it should. It is infinite where there are too few residuals for that.
    pub fn quantile(&self, share: f64, runner: &Runner) -> Result<Vec<f64>> {
        ensure!(share > 0.0 && share < 1.0, "a quantile must be between 0 and 1, not {share}");
        let beyond = Significance::new(share.min(1.0 - share))?;
        let of = |held: &Calibration| match share < 0.5 {
            true => held.lower_bound(beyond),
            false => held.bound(beyond),
        };
        let quantiles: Vec<f64> = self.residuals.each().map(of).collect();
        let (forecasts, unseen) = (&self.forecasts, of(&Calibration::default()));
        self.map_rows(runner, |row| {
            let residual = quantiles.get(forecasts.category(row) as usize).unwrap_or(&unseen);
            forecasts.centre(row) + forecasts.scale(row) * residual
        })
    }

    /// The continuous ranked probability score of each true label. Less is better. It is NaN in
    /// a category that has no residuals.
    pub fn crps(&self, y: &[f64], runner: &Runner) -> Result<Vec<f64>> {
        let own = self.forecasts.residuals(y)?;
        let spreads = self.residuals.each().map(Spread::of).collect::<Result<Vec<_>>>()?;
        self.map_rows(runner, |row| {
            let spread = spreads.get(self.forecasts.category(row) as usize);
            self.forecasts.scale(row) * spread.map_or(f64::NAN, |spread| spread.crps(own[row]))
        })
    }

    fn map_rows(&self, runner: &Runner, value: impl Fn(usize) -> f64) -> Result<Vec<f64>> {
        let rows = self.forecasts.rows();
        let mut values = with_room(rows, "a value for every example")?;
        for start in (0..rows).step_by(BLOCK) {
            values.extend((start..rows.min(start + BLOCK)).map(&value));
            runner.advance(0)?;
        }
        Ok(values)
    }
}

/// Sums over sorted residuals, from which a mean distance takes one binary search.
struct Spread<'a> {
    sorted: &'a [f64],
    /// The sum of the first 0, 1, 2 and so on.
    sums: Vec<f64>,
    /// Half the mean distance between two of them.
    half_gap: f64,
}

impl<'a> Spread<'a> {
    fn of(held: &'a Calibration) -> Result<Self> {
        let (sorted, count) = (held.scores(), held.scores().len() as f64);
        let (mut sums, mut gaps) = (with_room(sorted.len() + 1, "the sums of residuals")?, 0.0);
        sums.push(0.0);
        for (below, residual) in sorted.iter().enumerate() {
            gaps += below as f64 * residual - sums[below];
            sums.push(sums[below] + residual);
        }
        Ok(Self { sorted, sums, half_gap: gaps / (count * count) })
    }

    fn crps(&self, own: f64) -> f64 {
        let (count, below) = (self.sorted.len(), self.sorted.partition_point(|&it| it < own));
        let excess = (2.0 * below as f64 - count as f64) * own;
        (excess + self.sums[count] - 2.0 * self.sums[below]) / count as f64 - self.half_gap
    }
}
