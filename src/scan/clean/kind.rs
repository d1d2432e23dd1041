//! What the numbers are: prices, returns, price relatives, symbols or measurements.

use serde::{Deserialize, Serialize};

use crate::scan::input::{Columns, map_columns};
use crate::{Result, Runner};

/// What a series' numbers mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Levels. Those that cross zero, such as rates and spreads, are differenced.
    Prices,
    /// Signed changes, in any unit.
    Returns,
    /// Each price divided by the one before.
    Relatives,
    /// Labels.
    Symbols,
    /// Any other real values, used as they are.
    Measurements,
}

/// Neighbouring values looked at, evenly spread over the series.
const SAMPLE: usize = 128;
const FEW_VALUES: usize = 8;
const FEW_WHOLE_VALUES: usize = 20;

/// What one series looks like.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Guess {
    /// The reading as numbers, if one fits.
    pub numeric: Option<Kind>,
    sure: bool,
    signed: bool,
    pub few_values: bool,
    /// False if the sample is empty or constant.
    pub varies: bool,
}

impl Guess {
    #[inline(always)]
    pub fn of(column: &[f64]) -> Self {
        let pairs = sample(column);
        let mut values: Vec<f64> = pairs.iter().map(|pair| pair[1]).collect();
        let distinct = distinct(&values);
        if distinct.len() < 2 {
            return Self::default();
        }
        let median = *values.select_nth_unstable_by(pairs.len() / 2, f64::total_cmp).1;
        let count = |holds: &dyn Fn(f64) -> bool| values.iter().filter(|&&x| holds(x)).count();
        let straddles = |centre: f64| {
            let (below, above) = (count(&|x| x < centre), count(&|x| x > centre));
            below > 0 && 10 * below.min(above) >= below + above
        };

        // Independent values cross their median at half of all steps; a random walk hardly ever.
        let clear = pairs.iter().filter(|pair| !pair.contains(&median));
        let crossed = clear.clone().filter(|[a, b]| (*a < median) != (*b < median)).count();
        let steps = clear.count();
        let crossing = (crossed as f64 + 0.5) / (steps as f64 + 1.0);
        let (is_long, is_between) = (steps >= 60, (0.12..0.3).contains(&crossing));
        let sure = is_long && !is_between;

        let signed = straddles(0.0) || median < 0.0;
        let near_one = (0.8..1.25).contains(&median) && straddles(1.0);
        let numeric = match () {
            // Overlapping returns and quickly reverting spreads look alike.
            () if is_long && is_between && (signed || near_one) => None,
            () if crossing < 0.2 => Some(Kind::Prices),
            () if signed => Some(Kind::Returns),
            () if near_one => Some(Kind::Relatives),
            // A short stretch of prices may cross its median often.
            () => (!sure).then_some(Kind::Prices),
        };
        let whole = distinct.iter().all(|x| x.fract() == 0.0);
        let is_coin = distinct.iter().all(|x| x.abs() == 1.0);
        let most = if whole { FEW_WHOLE_VALUES } else { FEW_VALUES };
        // Rounded returns have few values, but as symbols their shared volatility would be a lead.
        let is_rounded = numeric == Some(Kind::Returns) && distinct.len() > 3 && straddles(0.0);
        let few_values = !is_coin && !is_rounded && distinct.len() <= most.min(values.len() / 3);
        let numeric = if is_coin { Some(Kind::Returns) } else { numeric };
        Self { numeric, sure: sure || is_coin, signed, few_values, varies: true }
    }

    /// The series' kind, if it is plain without looking at the others.
    pub fn certain(self) -> Option<Kind> {
        self.numeric.filter(|_| self.sure && !self.few_values)
    }

    /// The series' kind, in a panel that is mostly of kind `usual`.
    pub fn among(self, usual: Kind) -> Kind {
        let fits = match usual {
            Kind::Relatives => !self.signed,
            Kind::Returns => self.signed,
            Kind::Prices => !self.signed || self.numeric == Some(Kind::Prices),
            Kind::Symbols | Kind::Measurements => return usual,
        };
        self.numeric.filter(|_| self.sure || !fits).unwrap_or(usual)
    }
}

/// The commonest kind, or `None` if no series has a clear one.
pub(super) fn usual_kind(guesses: impl Iterator<Item = Guess> + Clone) -> Option<Kind> {
    let varied = guesses.filter(|guess| guess.varies);
    let count = |holds: &dyn Fn(&Guess) -> bool| varied.clone().filter(holds).count();
    let all = count(&|_| true);
    if all == 0 {
        return Some(Kind::Prices);
    }
    if 2 * count(&|guess| guess.few_values) > all {
        return Some(Kind::Symbols);
    }
    let votes = [Kind::Relatives, Kind::Returns, Kind::Prices]
        .map(|kind| (count(&|guess| guess.numeric == Some(kind)), kind));
    let (votes, kind) = votes.into_iter().max_by_key(|(votes, _)| *votes)?;
    (2 * votes > all - count(&|guess| guess.numeric.is_some_and(|other| other != kind)))
        .then_some(kind)
}

/// The kind of most of the series, taken as data from a market, or `None` if it is not clear. For
/// what a scan would make of them, see `readings`.
pub fn detect_kind(values: &dyn Columns, runner: &Runner) -> Result<Option<Kind>> {
    let guesses = map_columns(values, runner, |(), _, column| Ok(Guess::of(column)))?;
    Ok(usual_kind(guesses.into_iter()))
}

/// Pairs of consecutive values. Missing rows are passed over, so other series' rows change nothing.
#[inline(always)]
fn sample(column: &[f64]) -> Vec<[f64; 2]> {
    let compacted: Vec<f64>;
    let present = if column.iter().fold(true, |all, x| all & x.is_finite()) {
        column
    } else {
        compacted = finite(column);
        &compacted
    };
    let spread = |present: &[f64]| {
        let available = present.len().saturating_sub(1);
        let count = available.min(SAMPLE);
        // Dividing by a constant is far quicker, and a shorter series is read whole.
        let place = |i: usize| if count < SAMPLE { i } else { i * available / SAMPLE };
        (0..count).map(place).map(|i| [present[i], present[i + 1]]).collect()
    };
    let pairs: Vec<[f64; 2]> = spread(present);
    if pairs.iter().any(|pair| pair[1] != pairs[0][1]) {
        return pairs;
    }
    // The sample missed every change, as it may with rare events or a periodic series.
    let mut changes = present.to_vec();
    changes.dedup();
    changes.windows(2).take(SAMPLE).map(|pair| [pair[0], pair[1]]).collect()
}

/// The finite values. Gaps come at random, so it does not branch on them.
fn finite(column: &[f64]) -> Vec<f64> {
    let (mut kept, mut count) = (column.to_vec(), 0);
    for &value in column {
        kept[count] = value;
        count += usize::from(value.is_finite());
    }
    kept.truncate(count);
    kept
}

/// The distinct values, up to one more than counts as few.
fn distinct(values: &[f64]) -> Vec<f64> {
    let mut found = Vec::with_capacity(FEW_WHOLE_VALUES + 1);
    for value in values {
        if !found.contains(value) {
            found.push(*value);
            if found.len() > FEW_WHOLE_VALUES {
                break;
            }
        }
    }
    found
}
