//! Tells measurements from the prices and returns of a market, and reads them.
//!
//! A price wanders, and neither it nor a return can be predicted well. A measurement keeps coming
//! back to its level, follows its own past, or has a season.

use super::interpolation;
use super::kind::{Guess, Kind};
use super::moves::Moves;
use super::reading::Reading;
use super::record::{Cleaned, SeriesInfo};
use super::symbols::check_in_rows;
use crate::causality::Seasons;
use crate::error::zeroed;
use crate::scan::input::{Columns, Times, map_columns, spacing};
use crate::scan::settings::Settings;
use crate::stats::dot;
use crate::{Result, Runner};

/// So many series, evenly spread, speak for all, each by so many of its last values.
const SAMPLE: (usize, usize) = (5, 4096);
/// With fewer values, a price can do anything by chance, except keep to a season.
const FEWEST_VALUES: usize = 100;
/// A level that swings from low to high, or back, so many times and once in so many steps, is no price.
const SWINGS: (usize, usize) = (20, 80);
/// No return has this share of its variance explained by the one before.
const PREDICTABLE: f64 = 0.4;
/// The correlations of the last so many moves are found at lags up to this.
const CORRELATED: (usize, usize) = (1024, 64);
/// Their squares from lag 2 on add up to less than this, beyond chance, for returns; and for the
/// changes of prices, the negative ones do. Bounce shows at lag 1, and filled gaps are positive.
const MEMORY: (f64, f64) = (0.3, 0.1);
/// Seasons are sought only where one of them is this large.
const ECHO: f64 = 0.14;

/// Refuses the options that need a market.
pub fn check(times: &Times, settings: &Settings) -> Result<()> {
    check_in_rows("measurements", times, settings)
}

pub fn read(
    values: &dyn Columns,
    times: &Times,
    settings: &Settings,
    runner: &Runner,
) -> Result<Vec<(SeriesInfo, Cleaned)>> {
    check(times, settings)?;
    map_columns(values, runner, |(), index, column| {
        let is_signal = settings.signals.contains(&index);
        let reading = if is_signal { Reading::Signal } else { Reading::Measurements };
        let dropped = reading.blank(column);
        let interpolated = interpolation::blank(column, Reading::Levels, &Times::Rows);
        let info = SeriesInfo::of(column, reading, dropped, interpolated);
        let levels = || Cleaned::Rows(Moves::of_levels(column, false), Vec::new());
        let record = if info.skipped.is_some() { Cleaned::Skipped } else { levels() };
        Ok((info, record))
    })
}

/// Whether the series are sampled together at a steady pace, as ticks are not.
pub fn share_a_beat(values: &dyn Columns, times: &Times) -> Result<bool> {
    let is_steady = |times: &[i64]| {
        let last = &times[times.len().saturating_sub(SAMPLE.1)..];
        // A little slack allows for a logger's jitter, and for months.
        let usual = spacing(last, 2);
        let on_time =
            last.windows(2).filter(|pair| (pair[1] - pair[0]).abs_diff(usual) <= usual as u64 / 8);
        10 * on_time.count() >= 8 * last.len()
    };
    let own = (0..values.shape()?.1).map_while(|series| values.own_times(series));
    let own = Vec::from_iter(own.take(SAMPLE.0));
    let Some(longest) = own.iter().max_by_key(|times| times.len()) else {
        return Ok(if let Times::Instants(times) = times { is_steady(times) } else { true });
    };
    let is_among =
        |times: &&[i64]| times.iter().rev().take(64).all(|t| longest.binary_search(t).is_ok());
    Ok(longest.is_sorted()
        && longest.iter().all(|time| time.unsigned_abs() < 1 << 61)
        && is_steady(longest)
        && own.iter().all(is_among))
}

/// Whether most of the series are neither prices nor returns. Half will do, if none is a price.
pub fn fit_no_market(values: &dyn Columns, settings: &Settings, runner: &Runner) -> Result<bool> {
    let (rows, series) = values.shape()?;
    let series = Vec::from_iter((0..series).filter(|index| !settings.signals.contains(index)));
    let sampled = series.len().min(SAMPLE.0);
    let (mut misfits, mut fits, mut has_price) = (0, 0, false);
    let mut column = [zeroed(rows, "a copy of one series")?];
    for place in 0..sampled {
        values.read(series[place * series.len() / sampled], &mut column);
        let present = column[0].iter().rev().copied().filter(|value| value.is_finite());
        let mut last = Vec::from_iter(present.take(SAMPLE.1));
        last.reverse();
        let guess = Guess::of(&last);
        if guess.varies && !guess.few_values && is_misfit(&last, guess, runner)? {
            misfits += 1;
        } else if guess.varies {
            fits += 1;
            has_price |= guess.few_values || guess.numeric == Some(Kind::Prices);
        }
        if 2 * fits.max(misfits) > sampled {
            break;
        }
    }
    Ok(misfits > fits || (misfits > 0 && misfits == fits && !has_price))
}

fn is_misfit(values: &[f64], guess: Guess, runner: &Runner) -> Result<bool> {
    if values.len() < FEWEST_VALUES {
        return Ok(Seasons::find(values, runner)?.is_plain());
    }
    let (is_evident, moves) = match guess.numeric {
        None => return Ok(true),
        Some(Kind::Prices) => {
            let changes = values.windows(2).map(|pair| pair[1] - pair[0]);
            (swings(values) >= SWINGS.0.max(values.len() / SWINGS.1), tamed(changes.collect()))
        }
        Some(_) => {
            let moves = tamed(values.to_vec());
            (predictable_share(&moves) > PREDICTABLE, moves)
        }
    };
    let last = &moves[moves.len().saturating_sub(CORRELATED.0)..];
    let product = |lag: usize| dot::<16>(&last[lag..], &last[..last.len() - lag]);
    let squares = product(0);
    let correlations = Vec::from_iter((1..=CORRELATED.1).map(|lag| product(lag) / squares));
    let is_level = guess.numeric == Some(Kind::Prices);
    let counted = correlations[1..].iter().filter(|&&correlation| !is_level || correlation < 0.0);
    let chance = CORRELATED.1 as f64 / last.len() as f64;
    // Smoothed prices have positive correlations, which make the others scatter more.
    let smoothing = 1.0 + 2.0 * correlations.iter().map(|x| x.max(0.0).powi(2)).sum::<f64>();
    let bar = if is_level { MEMORY.1 + smoothing * chance } else { MEMORY.0 + 3.0 * chance };
    let remembers = counted.map(|correlation| correlation * correlation).sum::<f64>() > bar;
    let echoes = correlations.iter().any(|correlation| correlation.abs() > ECHO);
    Ok(is_evident || remembers || (echoes && Seasons::find(&moves, runner)?.is_plain()))
}

/// Less their mean, in units of their mean size, and cut off at 3.
fn tamed(mut moves: Vec<f64>) -> Vec<f64> {
    let len = moves.len() as f64;
    let mean = moves.iter().sum::<f64>() / len;
    let size = moves.iter().map(|x| (x - mean).abs()).sum::<f64>() / len;
    moves.iter_mut().for_each(|x| *x = ((*x - mean) / size).clamp(-3.0, 3.0));
    moves
}

/// How often the values pass from well below their trend to well above it, or back.
fn swings(values: &[f64]) -> usize {
    let middle = (values.len() - 1) as f64 / 2.0;
    let time = Vec::from_iter((0..values.len()).map(|step| step as f64 - middle));
    let slope = dot::<16>(&time, values) / dot::<16>(&time, &time);
    let levels = tamed(values.iter().zip(&time).map(|(value, t)| value - slope * t).collect());
    let mut sides = Vec::from_iter(levels.iter().filter(|x| x.abs() > 0.8).map(|&x| x > 0.0));
    sides.dedup();
    sides.len().saturating_sub(1)
}

/// The share of the variance of `moves` that the size and sign of the one before explain.
fn predictable_share(moves: &[f64]) -> f64 {
    let mut classes = [(0.0, 0.0f64); 13];
    for pair in moves.windows(2) {
        let (sum, count) = &mut classes[(2.0 * (pair[0] + 3.0)) as usize];
        (*sum, *count) = (*sum + pair[1], *count + 1.0);
    }
    classes.iter().map(|(sum, count)| sum * sum / count.max(1.0)).sum::<f64>()
        / dot::<16>(moves, moves)
}
