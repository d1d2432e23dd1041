//! What each series' numbers are, decided so that later values do not change it.

use crate::error::ensure;
use crate::scan::clean::columns::readings;
use crate::scan::clean::kind::Kind;
use crate::scan::clean::reading::Reading;
use crate::scan::clean::record::MIN_STEPS;
use crate::scan::input::Columns;
use crate::scan::settings::Settings;
use crate::{Result, Runner};

/// The first values of each series, which are usually enough.
const HEAD: usize = 256;

pub fn settle(
    columns: &Vec<Vec<f64>>,
    settings: &Settings,
    runner: &Runner,
) -> Result<Vec<Reading>> {
    let rows = columns.shape()?.0;
    ensure!(
        rows > MIN_STEPS || settings.kind.is_some() || settings.readings.is_some(),
        "too few rows to tell what the numbers are: give more than {MIN_STEPS}, or say with kind"
    );
    let head = |column: &Vec<f64>| {
        let mut head: Vec<f64> =
            column.iter().copied().filter(|x| !x.is_nan()).take(HEAD).collect();
        head.resize(HEAD, f64::NAN);
        head
    };
    let has_moves = |reading: &Reading| !reading.is_in_rows() && *reading != Reading::Signal;
    // A quiet start may take so few values that it passes for something else.
    let found = match readings(&columns.iter().map(head).collect::<Vec<_>>(), settings, runner) {
        Ok(found) if found.iter().all(has_moves) => with_units(found, columns, runner)?,
        _ => readings(columns, settings, runner)?,
    };
    // Noisy prices pass for measurements, but whatever is positive rises and falls as a price does.
    let as_price = |(reading, column): (Reading, &Vec<f64>)| match reading {
        Reading::Measurements if !column.iter().any(|&x| x < 0.0) => Reading::Prices,
        other => other,
    };
    let found: Vec<_> = found.into_iter().zip(columns).map(as_price).collect();
    ensure!(
        found.iter().all(has_moves),
        "forecasts are of rises and falls, and these values do not look like prices or returns; \
         if they are, say so with kind"
    );
    Ok(found)
}

/// The unit of returns changes no forecast, only what it was worth, so every value may show it.
fn with_units(
    mut found: Vec<Reading>,
    columns: &[Vec<f64>],
    runner: &Runner,
) -> Result<Vec<Reading>> {
    let each = found.iter_mut().zip(columns).filter(|(reading, _)| reading.is_returns());
    let (returns, columns): (Vec<_>, Vec<_>) = each.unzip();
    let settings = Settings { kind: Some(Kind::Returns), ..Settings::default() };
    let units = readings(&columns, &settings, runner)?;
    returns.into_iter().zip(units).for_each(|(reading, unit)| *reading = unit);
    Ok(found)
}
