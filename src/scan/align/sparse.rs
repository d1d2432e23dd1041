//! Ticks that keep their own times, and their grid for the few things that need one.

use super::calendar::Calendar;
use super::instants;
use super::lineup::{line_up, note_duplicates};
use super::panel::{AlignedSeries, Panel};
use crate::error::ensure;
use crate::scan::clean::kind::Kind;
use crate::scan::clean::moves::Moves;
use crate::scan::clean::reading::Reading;
use crate::scan::clean::record::{Cleaned, MIN_STEPS, SeriesInfo, Skipped};
use crate::scan::clean::ticks::Ticks;
use crate::scan::input::Times;
use crate::scan::settings::{Channel, Measure, Settings};
use crate::{Result, Runner};

/// Whether some prices are ticks and not bars, and the test asked for needs no grid.
pub fn applies(records: &[(SeriesInfo, Cleaned)], settings: &Settings) -> bool {
    let has_ticks = records.iter().any(|(info, record)| {
        matches!(record, Cleaned::Ticks(ticks) if ticks.bar == 0 && info.reading != Reading::Signal)
    });
    has_ticks && settings.channel == Channel::Direction && settings.measure != Measure::Granger
}

/// A panel of ticks, with no moves and one empty calendar.
pub fn panel(
    (kind, records): (Kind, Vec<(SeriesInfo, Cleaned)>),
    settings: Settings,
    runner: &Runner,
) -> Result<Panel> {
    let (mut info, records): (Vec<SeriesInfo>, Vec<Cleaned>) = records.into_iter().unzip();
    let every = Some(instants::grid(&records, &info, &settings, runner)?);
    let own = |record| if let Cleaned::Ticks(ticks) = record { ticks } else { Ticks::default() };
    let ticks: Vec<Ticks> = records.into_iter().map(own).collect();
    let moves_of = |ticks: &Ticks| Moves::new(&ticks.changes().1, false);
    let series = runner.map(ticks.iter().zip(&mut info), |(ticks, info)| {
        let moves = moves_of(ticks);
        info.moves = match info.reading {
            Reading::Signal => ticks.times.len(),
            _ => moves.values.iter().filter(|x| !x.is_nan()).count(),
        };
        info.skipped = info.skipped.or((info.moves < MIN_STEPS).then_some(Skipped::TooShort));
        Ok(AlignedSeries { fingerprint: moves.fingerprint(), ..AlignedSeries::default() })
    })?;

    let repeats = |own: usize, first: usize| {
        let [a, b] = [&ticks[first], &ticks[own]];
        a.times == b.times && moves_of(a).repeats(&moves_of(b))
    };
    note_duplicates(&mut info, &series, repeats, runner)?;
    let (lags, calendars) = (settings.lags_on(every), vec![Calendar::default()]);
    Ok(Panel { settings, kind, lags, every, info, series, calendars, ticks })
}

/// A panel of ticks, sampled on its grid.
pub fn on_grid(panel: &Panel, runner: &Runner) -> Result<Panel> {
    let records = runner.map(panel.info.iter().zip(&panel.ticks), |(info, ticks)| {
        let record =
            if info.skipped.is_none() { Cleaned::Ticks(ticks.clone()) } else { Cleaned::Skipped };
        Ok((info.clone(), record))
    })?;
    let times = Times::Instants(Vec::new());
    let grid = line_up((panel.kind, records), &times, 0, panel.settings.clone(), runner)?;
    ensure!(
        grid.settings.given.iter().all(|&given| grid.is_tested(given)),
        "a given series has too few moves on the grid; make every finer"
    );
    Ok(grid)
}
