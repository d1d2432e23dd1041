//! The seasons and the trend that Granger's test holds fixed, and the columns that stand for them.

use crate::Runner;
use crate::causality::columns::{late, standardise};
use crate::causality::seasons::{Seasons, growing, pattern_of, remove_pattern, wave};
use crate::error::{Result, check_room};
use crate::linear::weighted_fit::Covariates;

/// A year in quarters, months, weeks and days, a week in days, and a day in hours. They are so likely
/// that they pay for no search.
pub(super) const CUSTOMARY: [f64; 6] = [4.0, 12.0, 365.25 / 7.0, 365.25, 7.0, 24.0];

/// A season whose length need not be a whole number of steps, as a sum of waves.
#[derive(Clone, Copy)]
pub(super) struct Harmonics {
    pub length: f64,
    pub count: usize,
    /// Whether its first wave may change slowly in size and phase.
    pub drifts: bool,
}

impl Harmonics {
    /// The columns beyond those of the first `skipped` harmonics.
    pub fn columns(self, skipped: usize, steps: usize) -> Vec<Vec<f64>> {
        let waves = (skipped + 1..=self.count).map(|j| wave(j as f64 / self.length, steps));
        let mut columns = Vec::from_iter(waves.flatten());
        if self.drifts && skipped == 0 {
            columns.extend([growing(&columns[0]), growing(&columns[1])]);
        }
        columns
    }
}

/// What series do by the calendar: their seasons and their trend.
#[derive(Clone)]
pub(super) struct Almanac {
    /// Each place in this period has its own mean.
    pub period: usize,
    pub seasons: Vec<Harmonics>,
    /// Whether the target's whole season may change slowly in size and phase, as that of sales does.
    pub swells: bool,
    pub has_trend: bool,
    /// Whether chance alone could well have made all of it.
    pub is_faint: bool,
}

impl Almanac {
    /// Of the `seasons` found in series of so many `steps`.
    pub fn of(seasons: &Seasons, steps: usize) -> Self {
        let harmonics = |cycles: &f64| Harmonics { length: 1.0 / cycles, count: 1, drifts: true };
        Self {
            period: seasons.period.unwrap_or(1),
            seasons: seasons.waves.iter().take(steps / 32).map(harmonics).collect(),
            swells: false,
            has_trend: false,
            is_faint: seasons.is_empty(),
        }
    }

    /// The length of each season in steps.
    pub fn lengths(&self) -> Vec<f64> {
        let period = (self.period > 1).then_some(self.period as f64);
        period.into_iter().chain(self.seasons.iter().map(|season| season.length)).collect()
    }

    /// The degrees of freedom that it takes.
    pub fn size(&self) -> usize {
        self.period - 1 + self.width()
    }

    fn width(&self) -> usize {
        let pairs = self.seasons.iter().map(|season| season.count + usize::from(season.drifts));
        2 * (pairs.sum::<usize>() + usize::from(self.swells)) + usize::from(self.has_trend)
    }

    /// The controls for all but the period's means.
    pub fn columns(&self, target: &[f64], runner: &Runner) -> Result<Vec<Vec<f64>>> {
        let steps = target.len();
        check_room::<f64>(self.width() * steps, "the seasons")?;
        let mut columns = Vec::from_iter(self.seasons.iter().flat_map(|s| s.columns(0, steps)));
        if self.swells {
            columns.extend(swelling(target, self.period, &columns, runner)?);
        }
        columns.extend(self.has_trend.then(|| line(steps)));
        Ok(columns)
    }
}

/// Takes out the pattern that `values` have in the steps that all series share. The pattern of the
/// other steps may differ, and the difference would stay in every series.
pub(super) fn remove_shared_pattern(values: &mut [f64], period: usize, shared: &[bool]) {
    // This serves for a place that is never shared, as a weekend may not be.
    remove_pattern(values, period);
    if shared.contains(&false) {
        let kept = values.iter().zip(shared).map(|(&x, &shared)| if shared { x } else { f64::NAN });
        let means = pattern_of(&Vec::from_iter(kept), period);
        let each = values.iter_mut().zip(means.iter().cycle());
        each.filter(|(_, mean)| !mean.is_nan()).for_each(|(value, mean)| *value -= mean);
    }
}

pub(super) fn line(steps: usize) -> Vec<f64> {
    growing(&vec![1.0; steps])
}

/// The target's fitted season and its slope, both growing with time.
fn swelling(
    target: &[f64],
    period: usize,
    waves: &[Vec<f64>],
    runner: &Runner,
) -> Result<[Vec<f64>; 2]> {
    let (steps, mut values) = (target.len(), target.to_vec());
    standardise(&mut values);
    let present = Vec::from_iter(values.iter().map(|value| f64::from(!value.is_nan())));
    values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
    let rest = |period: usize, waves: &[Vec<f64>]| {
        let mut controls = Covariates::new(late(&present, 0), period);
        controls.add(waves.iter().chain([&line(steps)]).map(|c| late(c, 0)).collect(), runner)?;
        controls.residual(&late(&values, 0), runner)
    };
    let (with, without) = (rest(1, &[])?, rest(period, waves)?);
    let season = Vec::from_iter((0..steps).map(|t| with[t] - without[t]));
    let slope = (0..steps).map(|t| season[(t + 1).min(steps - 1)] - season[t.saturating_sub(1)]);
    Ok([growing(&season), growing(&Vec::from_iter(slope))])
}
