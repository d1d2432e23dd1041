//! Puts cleaned series on their calendars.

use std::collections::HashMap;

use super::calendar::{Calendar, thinned};
use super::panel::{AlignedSeries, Panel};
use super::{dates, instants};
use crate::error::ensure;
use crate::scan::clean::kind::Kind;
use crate::scan::clean::moves::Moves;
use crate::scan::clean::reading::Reading;
use crate::scan::clean::record::{Cleaned, MIN_STEPS, SeriesInfo, Skipped};
use crate::scan::input::Times;
use crate::scan::settings::{Measure, Settings};
use crate::{Result, Runner};

pub fn line_up(
    (kind, records): (Kind, Vec<(SeriesInfo, Cleaned)>),
    times: &Times,
    rows: usize,
    settings: Settings,
    runner: &Runner,
) -> Result<Panel> {
    let (mut info, records): (Vec<SeriesInfo>, Vec<Cleaned>) = records.into_iter().unzip();
    let times = if kind == Kind::Symbols { &Times::Rows } else { times };
    let every = match times {
        Times::Instants(_) => Some(instants::grid(&records, &info, &settings, runner)?),
        _ => None,
    };
    ensure!(
        every.is_some() || settings.every.is_none(),
        "every needs times of day, and these rows have none"
    );
    let lags = settings.lags_on(every);

    // Where steps are rows and not instants, each calendar also lists the rows that end them.
    let (calendars, ends, places) = match (times, every) {
        (Times::Dates { days, clocks, clock_of }, _) => {
            dates::calendars((&records, &mut info), (days, clocks, clock_of), &settings, runner)?
        }
        (_, Some(every)) => {
            let (calendars, places) = instants::calendars(&records, every, lags, runner)?;
            (calendars, Vec::new(), places)
        }
        _ => {
            let ends = thinned(0..rows as u32, settings.horizon);
            let calendar = Calendar { steps: ends.len(), ..Calendar::default() };
            (vec![calendar], vec![ends], vec![0; records.len()])
        }
    };
    let each = records.into_iter().zip(places).zip(&mut info);
    let series = runner.map(each, |((record, calendar), info)| {
        let is_signal = info.reading == Reading::Signal;
        let moves = match record {
            Cleaned::Skipped => return Ok(AlignedSeries::default()),
            Cleaned::Symbols(symbols) => {
                return Ok(AlignedSeries { symbols, ..AlignedSeries::default() });
            }
            Cleaned::Rows(moves, _) if ends[calendar].len() == rows => moves,
            Cleaned::Rows(moves, _) => moves.over(&ends[calendar], is_signal),
            Cleaned::Ticks(ticks) => {
                let moves = ticks.moves(&calendars[calendar].shared.opens, every.unwrap_or(1));
                let narrow = if is_signal { Moves::of_levels } else { Moves::new };
                narrow(&moves, settings.measure == Measure::Granger)
            }
        };
        Ok(settings.backend.run(
            #[inline(always)]
            || counted(moves, calendar, info),
        ))
    })?;
    let repeats = |own: usize, first: usize| {
        let [a, b] = [own, first].map(|i| &calendars[series[i].calendar].shared.opens);
        a == b && series[own].moves.repeats(&series[first].moves)
    };
    note_duplicates(&mut info, &series, repeats, runner)?;
    Ok(Panel { settings, kind, lags, every, info, series, calendars, ticks: Vec::new() })
}

/// The series, unless it has too few moves.
#[inline(always)]
fn counted(moves: Moves, calendar: usize, info: &mut SeriesInfo) -> AlignedSeries {
    let least = if info.reading == Reading::Signal { -1.0 } else { 0.0 };
    info.moves = moves.values.iter().map(|x| u32::from(x.abs() > least)).sum::<u32>() as usize;
    if info.moves < MIN_STEPS {
        info.skipped = Some(Skipped::TooShort);
        return AlignedSeries::default();
    }
    AlignedSeries { calendar, fingerprint: moves.fingerprint(), moves, symbols: Vec::new() }
}

/// Notes each series that `repeats` the first with its fingerprint.
pub(super) fn note_duplicates(
    info: &mut [SeriesInfo],
    series: &[AlignedSeries],
    repeats: impl Fn(usize, usize) -> bool,
    runner: &Runner,
) -> Result<()> {
    let mut firsts = HashMap::with_capacity(series.len());
    for (index, (own, info)) in series.iter().zip(info).enumerate() {
        if info.skipped.is_none() {
            let first = *firsts.entry((own.fingerprint, &own.symbols)).or_insert(index);
            info.duplicate_of = (first != index && repeats(index, first)).then_some(first);
            runner.advance(0)?;
        }
    }
    Ok(())
}
