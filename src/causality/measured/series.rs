//! The encoder: one series of real values, made ready to be a source, a target or a given series.

use std::sync::Arc;

use super::growth::logarithms;
use crate::Runner;
use crate::causality::columns::standardise;
use crate::causality::seasons::{Seasons, mean, wanders};
use crate::error::{Result, check_room, ensure};

/// The most steps that a series of measurements may have.
pub(crate) const MAX_MEASURED_STEPS: usize = 1 << 24;
/// Curves are flat beyond so many deviations, so that an outlier cannot bend them.
const REACH: f64 = 4.0;
/// A series with up to so many values is a set of states, in no order.
const MOST_STATES: usize = 12;

/// A series of real values, prepared once for any number of tests. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Measured(pub(super) Arc<ScoredSeries>);

#[derive(Debug)]
pub(super) struct ScoredSeries {
    /// At each step, how many steps up to it have had no gap.
    pub unbroken: Vec<u32>,
    /// The series, or its logarithm if it grows by factors, in deviations from its mean. A missing
    /// value is the next one that is present.
    pub values: Vec<f64>,
    /// The functions of a value through which it may act: first a line, then curves.
    pub curves: Vec<Vec<f64>>,
    pub seasons: Seasons,
    /// How often it must be differenced to stop wandering: 0, 1 or 2.
    pub differences: usize,
}

impl Measured {
    /// NaN marks a missing step. Fails on an infinity.
    pub fn new(values: &[f64], runner: &Runner) -> Result<Self> {
        let len = values.len();
        ensure!(
            len <= MAX_MEASURED_STEPS,
            Limit,
            "a test of real values takes at most {MAX_MEASURED_STEPS} steps, not {len}"
        );
        check_room::<f64>(32 * len, "these measurements")?;
        let mut values = values.to_vec();
        ensure!(
            !values.iter().any(|value| value.is_infinite()),
            "a series holds an infinity; mark it missing with NaN"
        );
        let mut run = 0;
        let unbroken = Vec::from_iter(values.iter().map(|value| {
            run = if value.is_nan() { 0 } else { run + 1 };
            run
        }));
        standardise(&mut values);
        if let Some(logarithms) = logarithms(&values) {
            values = logarithms;
            standardise(&mut values);
        }
        let (seasons, states) = (Seasons::find(&values, runner)?, states(&values));
        let changes = || Vec::from_iter(values.windows(2).map(|pair| pair[1] - pair[0]));
        let differences = if wanders(&values) { 1 + usize::from(wanders(&changes())) } else { 0 };
        let values = filled(values);
        let curves = curves(&values, states);
        Ok(Self(Arc::new(ScoredSeries { unbroken, values, curves, seasons, differences })))
    }

    /// The seasons found in it.
    pub(crate) fn seasons(&self) -> &Seasons {
        &self.0.seasons
    }

    pub(super) fn len(&self) -> usize {
        self.0.values.len()
    }

    /// Whether the `lags` values before `step` are all present.
    pub(super) fn has_past(&self, step: usize, lags: usize) -> bool {
        step > 0 && self.0.unbroken[step - 1] as usize >= lags
    }
}

/// A step is only predicted if the one before it is present, so this never shows its future.
fn filled(mut values: Vec<f64>) -> Vec<f64> {
    let mut next = 0.0;
    for value in values.iter_mut().rev() {
        next = if value.is_nan() { next } else { *value };
        *value = next;
    }
    values
}

/// The distinct values, if they are few.
fn states(values: &[f64]) -> Option<Vec<f64>> {
    let mut states = Vec::new();
    for value in values.iter().filter(|value| !value.is_nan()) {
        if !states.contains(value) {
            states.push(*value);
        }
        if states.len() > MOST_STATES {
            return None;
        }
    }
    Some(states).filter(|states| states.len() > 4 && 10 * states.len() < values.len())
}

/// A line, a parabola and a cubic, which can fit up to four states; or a line and a mark for each
/// of more states.
fn curves(values: &[f64], states: Option<Vec<f64>>) -> Vec<Vec<f64>> {
    // Outliers inflate the deviation, so it is found again without them.
    let (mut centre, mut reach) = (0.0, REACH);
    for _ in 0..2 {
        let clipped = || values.iter().map(|value| value.clamp(centre - reach, centre + reach));
        let middle = mean(clipped());
        let deviation = mean(clipped().map(|value| (value - middle).powi(2))).sqrt();
        (centre, reach) = (middle, REACH * deviation);
        if reach.is_nan() || reach == 0.0 {
            return vec![vec![0.0; values.len()]; 3];
        }
    }
    let line = values.iter().map(|value| ((value - centre) / reach).clamp(-1.0, 1.0) * REACH);
    let line = Vec::from_iter(line);
    let bent = |curve: fn(f64) -> f64| Vec::from_iter(line.iter().map(|&x| curve(x)));
    let mut curves = match states {
        None => vec![bent(|x| x * x - 1.0), bent(|x| x * (x * x - 3.0))],
        Some(states) => {
            let mark = |&state: &f64| Vec::from_iter(values.iter().map(|&x| f64::from(x == state)));
            states[1..].iter().map(mark).collect()
        }
    };
    curves.insert(0, line);
    curves
}
