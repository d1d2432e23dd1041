//! Turns series into columns for a weighted fit.

use super::seasons::{mean, variance};
use crate::linear::weighted_fit::{Regressor, SPAN};

/// Puts `values` in deviations from their mean. A constant becomes zero, and NaN stays.
pub(super) fn standardise(values: &mut [f64]) {
    // Scaling first keeps the squares of huge and tiny values in range.
    let largest = values.iter().fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
    values.iter_mut().for_each(|value| *value /= largest);
    let centre = mean(values.iter().copied());
    let deviation = variance(values).sqrt();
    let first = values.iter().copied().find(|value| !value.is_nan());
    let varies = values.iter().any(|&value| !value.is_nan() && Some(value) != first);
    let scale = if varies { 1.0 / deviation } else { 0.0 };
    values.iter_mut().for_each(|value| *value = (*value - centre) * scale);
}

/// `values`, `lag` steps late, as a padded column.
pub(super) fn late(values: &[f64], lag: usize) -> Regressor {
    let mut column = Vec::with_capacity(values.len().next_multiple_of(SPAN));
    column.resize(lag.min(values.len()), 0.0);
    column.extend_from_slice(&values[..values.len().saturating_sub(lag)]);
    column.resize(values.len().next_multiple_of(SPAN), 0.0);
    column
}

/// The change in `values` over the step that ended `lag` steps ago.
pub(super) fn change(values: &[f64], lag: usize) -> Regressor {
    let mut column = late(values, lag);
    column.iter_mut().skip(lag + 1).zip(values).for_each(|(value, before)| *value -= before);
    column.get_mut(lag).into_iter().for_each(|first| *first = 0.0);
    column
}

/// The product of two series, each at its own lag.
pub(super) fn times((a, a_lag): (&[f64], usize), (b, b_lag): (&[f64], usize)) -> Regressor {
    let mut column = late(a, a_lag);
    column.iter_mut().take(b_lag).for_each(|value| *value = 0.0);
    column.iter_mut().skip(b_lag).zip(b).for_each(|(value, b)| *value *= b);
    column
}
