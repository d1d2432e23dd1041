//! Calendars for ticks and intraday bars.

use std::collections::HashMap;
use std::iter::repeat_n;

use super::calendar::{Calendar, Timing};
use crate::error::ensure;
use crate::scan::clean::reading::Reading;
use crate::scan::clean::record::{Cleaned, SeriesInfo};
use crate::scan::clean::ticks::{Ticks, cell};
use crate::scan::input::{DAY, HOUR};
use crate::scan::settings::Settings;
use crate::{Result, Runner};

/// The length of a step: `horizon` times the grid, which is as asked or else the upper median of
/// the series' own choices.
pub fn grid(
    records: &[Cleaned],
    info: &[SeriesInfo],
    settings: &Settings,
    runner: &Runner,
) -> Result<i64> {
    let choices = || {
        let choices = runner.map(records.iter().zip(info), |(record, info)| match record {
            Cleaned::Ticks(ticks) if info.reading != Reading::Signal => ticks.grid(runner),
            _ => Ok(None),
        })?;
        let mut choices: Vec<i64> = choices.into_iter().flatten().collect();
        choices.sort_unstable();
        Result::Ok(choices.get(choices.len() / 2).copied().unwrap_or(DAY) as u128)
    };
    let grid = settings.every.map_or_else(choices, |every| Ok(every.as_micros()))?;
    let step = grid * settings.horizon as u128;
    ensure!(
        (1..=366 * DAY as u128).contains(&step),
        "every, times horizon, must be from a microsecond to a year"
    );
    Ok(step as i64)
}

/// The calendars, and each series' place among them. Bars of one length and phase share one, and
/// ticks keep their own.
pub fn calendars<'a>(
    records: &'a [Cleaned],
    every: i64,
    lags: usize,
    runner: &Runner,
) -> Result<(Vec<Calendar>, Vec<usize>)> {
    let (mut groups, mut of_bars) = (Vec::<Vec<&Ticks>>::new(), HashMap::new());
    let place = |record: &'a Cleaned| {
        let Cleaned::Ticks(ticks) = record else { return 0 };
        let place = match ticks.is_regular {
            true => {
                let phase = ticks.times[ticks.times.len() / 2].rem_euclid(ticks.bar);
                *of_bars.entry((ticks.bar, phase)).or_insert(groups.len())
            }
            false => groups.len(),
        };
        groups.resize(groups.len().max(place + 1), Vec::new());
        groups[place].push(ticks);
        place
    };
    let places = records.iter().map(place).collect();
    let calendars = runner.map(groups, |group| {
        let Ticks { bar, is_regular, .. } = *group[0];
        let ends =
            if is_regular { bar_ends(&group, every, lags) } else { group[0].ends(every, lags) };
        // A bar may be stamped at either end, so bars of different lengths never share a clock.
        let known = ends.iter().map(|end| end + bar).collect();
        let shared =
            Timing { known: ends.clone(), opens: ends, shelf_life: (3 * every).max(4 * HOUR) };
        let apart = Timing { known, ..shared.clone() };
        Ok(Calendar {
            steps: shared.opens.len(),
            clock: bar as usize,
            shared,
            apart,
            ..Calendar::default()
        })
    })?;
    Ok((calendars, places))
}

/// The last stamp of any series in each cell of the grid. As for ticks, a session starts with
/// `lags` empty steps.
fn bar_ends(group: &[&Ticks], every: i64, lags: usize) -> Vec<i64> {
    let mut stamps = group[0].times.clone();
    for ticks in &group[1..] {
        if ticks.times != stamps {
            // The stable sort merges two runs in linear time.
            stamps.extend(&ticks.times);
            stamps.sort();
            stamps.dedup();
        }
    }
    let pause = group.iter().map(|ticks| ticks.longest_pause(every)).max().unwrap_or(every);
    let mut ends = Vec::new();
    for session in stamps.chunk_by(|a, b| b - a <= pause) {
        let cells = session.chunk_by(|&a, &b| cell(a, every) == cell(b, every));
        for (step, stamps) in cells.enumerate() {
            ends.extend(repeat_n(stamps[stamps.len() - 1], if step == 0 { lags } else { 1 }));
        }
    }
    ends
}
