//! Quick looks at whether a series repeats after a year, a week or a day.

use super::almanac::CUSTOMARY;
use super::textbook::f_tail;
use crate::causality::seasons::mean;
use crate::error::{Result, ensure};

/// Below this p-value, a series repeats after a period that it is too short to hold fixed.
const REPEATED: f64 = 0.01;
/// Its changes over that period must also have so many times less variance than those of a step.
const CLOSER: f64 = 3.0;
const FEWEST_PAIRS: usize = 5;

/// Whether the opening values are much nearer to those a customary season before than to the last.
pub(super) fn repeats(values: &[f64]) -> bool {
    let distance =
        |lag| mean(values.iter().skip(lag).zip(values).take(128).map(|(a, b)| (a - b).abs()));
    let near = 0.7 * distance(1);
    let mut lags = CUSTOMARY.into_iter().map(|length| length as usize);
    lags.any(|lag| 2 * lag <= values.len() && distance(lag) < near)
}

/// Refuses a `target` that repeats after a customary period whose pattern cannot be held fixed, for want
/// of two cycles or of `room`. The pattern of the period `held` is out of it already.
pub(super) fn check_cycles(target: &[f64], held: usize, room: usize) -> Result<()> {
    for period in CUSTOMARY.map(|length| length as usize) {
        let fits = 2 * period <= target.len() && period <= room;
        ensure!(
            fits || held.is_multiple_of(period) || !repeats_after(target, period),
            "the target repeats every {period} steps, and {} steps are too few to tell such a \
             season from a lead: use a longer series or fewer lags",
            target.len()
        );
    }
    Ok(())
}

/// Whether values a `period` apart are far more alike than neighbours are.
fn repeats_after(values: &[f64], period: usize) -> bool {
    let (far, pairs) = spread(values, period);
    if pairs < FEWEST_PAIRS {
        return false;
    }
    // The last value alone would not do, as a series that zigzags is far from it.
    let near = |values: &[f64]| spread(values, 1).0.min(spread(values, 2).0);
    // Only the two ends are a period apart, and they may simply be calmer than the middle.
    let ends = near(&values[..values.len() - period]).midpoint(near(&values[period..]));
    ends > CLOSER * far && f_tail(near(values) / far, (spread(values, 1).1, pairs)) < REPEATED
}

/// The variance of the changes over `lag` steps, and its degrees of freedom.
fn spread(values: &[f64], lag: usize) -> (f64, usize) {
    let changes =
        || values.iter().skip(lag).zip(values).map(|(a, b)| a - b).filter(|x| !x.is_nan());
    let (centre, freedom) = (mean(changes()), changes().count().saturating_sub(1));
    (changes().map(|change| (change - centre).powi(2)).sum::<f64>() / freedom as f64, freedom)
}
