//! Reads every column, each by itself.

use std::collections::HashSet;

use super::interpolation;
use super::kind::{Guess, Kind, usual_kind};
use super::measurements;
use super::moves::Moves;
use super::reading::Reading;
use super::record::{Cleaned, SeriesInfo};
use super::symbols;
use super::ticks::Ticks;
use super::units::{UnitGuess, usual_unit};
use crate::error::check_room;
use crate::scan::input::{Columns, Times, map_columns, spacing, word};
use crate::scan::settings::{Measure, Settings};
use crate::{Error, Result, Runner};

/// The working memory that a thread takes for each tick of its series.
const TICK_BYTES: usize = 128;

/// The kind of most series, and what was made of each.
pub fn clean(
    values: &dyn Columns,
    times: &Times,
    settings: &Settings,
    runner: &Runner,
) -> Result<(Kind, Vec<(SeriesInfo, Cleaned)>)> {
    let (kind, records) =
        read_each((values, times), settings, runner, |moves, index, column, reading| {
            // The copy is checked, as another thread may write to the original.
            let own = values.own_times(index).map(|own| Times::Instants(own.to_vec()));
            own.iter().try_for_each(|own| own.check(column.len(), 1))?;
            let times = own.as_ref().unwrap_or(times);
            settings.backend.run(
                #[inline(always)]
                || record(moves, column, reading, times, settings, runner),
            )
        })?;
    match kind {
        Kind::Symbols => Ok((kind, symbols::read(values, times, settings, runner)?)),
        Kind::Measurements => Ok((kind, measurements::read(values, times, settings, runner)?)),
        _ => Ok((kind, records)),
    }
}

/// How a scan with these `settings` would read each series.
///
/// # Errors
/// If the kind of the numbers is unclear.
pub fn readings(
    values: &dyn Columns,
    settings: &Settings,
    runner: &Runner,
) -> Result<Vec<Reading>> {
    let series = values.shape()?.1;
    settings.check(series)?;
    let (kind, readings) =
        read_each((values, &Times::Rows), settings, runner, |_, _, _, reading| Ok(reading))?;
    Ok(match kind {
        Kind::Symbols | Kind::Measurements => vec![Reading::of(kind, &[]); series],
        _ => readings,
    })
}

/// Calls `work` on each column with its reading, unless they are symbols or measurements. Most
/// columns show their kind and unit alone; the rest are read again, once the usual ones are known.
fn read_each<T: Send>(
    (values, times): (&dyn Columns, &Times),
    settings: &Settings,
    runner: &Runner,
    work: impl Fn(&mut Vec<f64>, usize, &mut [f64], Reading) -> Result<T> + Sync,
) -> Result<(Kind, Vec<T>)> {
    let stated = settings.kind.or_else(|| settings.readings.as_deref().map(commonest_kind));
    if let Some(kind @ (Kind::Symbols | Kind::Measurements)) = stated {
        return Ok((kind, Vec::new()));
    }
    let may_be_measured = stated.is_none() && measurements::check(times, settings).is_ok();
    let may_be_measured = may_be_measured && measurements::share_a_beat(values, times)?;
    if may_be_measured && measurements::fit_no_market(values, settings, runner)? {
        return Ok((Kind::Measurements, Vec::new()));
    }
    let signals: HashSet<_> = settings.signals.iter().collect();
    let reading_of = |kind, column: &[f64]| {
        settings.backend.run(
            #[inline(always)]
            || Reading::of(kind, column),
        )
    };
    let mut found = map_columns(values, runner, |scratch, index, column| {
        let settled = settings.readings.as_ref().map(|readings| readings[index]);
        let settled = if signals.contains(&index) { Some(Reading::Signal) } else { settled };
        let is_open = stated.is_none() && settled.is_none();
        let guess = if is_open {
            settings.backend.run(
                #[inline(always)]
                || Guess::of(column),
            )
        } else {
            Guess::default()
        };
        let are_returns = settled.is_none() && stated.or(guess.numeric) == Some(Kind::Returns);
        let unit = are_returns.then(|| UnitGuess::of(column));
        let reading = settled.or_else(|| match (stated.or(guess.certain())?, unit) {
            (_, Some(unit)) => unit.is_sure.then_some(unit.likely),
            (kind, None) => Some(reading_of(kind, column)),
        });
        let done = reading.map(|reading| work(scratch, index, column, reading)).transpose()?;
        Ok(((guess, unit), done))
    })?;
    let kind = stated.or_else(|| usual_kind(found.iter().map(|((guess, _), _)| *guess)));
    let kind = kind.or(may_be_measured.then_some(Kind::Measurements)).ok_or_else(|| {
        let remedy = "say which with kind: prices, returns, relatives, symbols or measurements";
        Error::Input(format!("cannot tell what these numbers are; {remedy}"))
    })?;
    if matches!(kind, Kind::Symbols | Kind::Measurements) {
        return Ok((kind, Vec::new()));
    }
    let rows = values.shape()?.0;
    let usual_unit = usual_unit(found.iter().filter_map(|((_, unit), _)| *unit));
    let doubtful: Vec<_> =
        found.iter_mut().enumerate().filter(|(_, found)| found.1.is_none()).collect();
    runner.map_with(doubtful, Vec::new, |scratch, (index, ((guess, _), slot))| {
        let mut column = [vec![0.0; rows]];
        values.read(index, &mut column);
        let reading = match guess.among(kind) {
            Kind::Returns => match UnitGuess::of(&column[0]) {
                unit if unit.is_sure => unit.likely,
                _ => usual_unit,
            },
            kind => reading_of(kind, &column[0]),
        };
        *slot = Some(work(scratch, index, &mut column[0], reading)?);
        Ok(())
    })?;
    Ok((kind, found.into_iter().filter_map(|(_, found)| found).collect()))
}

fn commonest_kind(readings: &[Reading]) -> Kind {
    let votes = |of: &[Reading]| readings.iter().filter(|reading| of.contains(reading)).count();
    let kinds = [
        (votes(&[Reading::Measurements]), Kind::Measurements),
        (votes(&[Reading::Symbols]), Kind::Symbols),
        (votes(&[Reading::Relatives]), Kind::Relatives),
        (votes(&[Reading::Returns, Reading::Percent, Reading::Changes]), Kind::Returns),
        (votes(&[Reading::Prices, Reading::Levels]), Kind::Prices),
    ];
    kinds.into_iter().max_by_key(|(votes, _)| *votes).map_or(Kind::Prices, |(_, kind)| kind)
}

#[inline(always)]
fn record(
    moves: &mut Vec<f64>,
    column: &mut [f64],
    reading: Reading,
    times: &Times,
    settings: &Settings,
    runner: &Runner,
) -> Result<(SeriesInfo, Cleaned)> {
    runner.advance(0)?;
    let dropped = reading.blank(column);
    let interpolated = interpolation::blank(column, reading, times);
    let info = SeriesInfo::of(column, reading, dropped, interpolated);
    if info.skipped.is_some() {
        return Ok((info, Cleaned::Skipped));
    }
    if let Times::Instants(instants) = times {
        let observed = column.iter().filter(|value| !value.is_nan()).count();
        // Another thread may be about to take as much.
        check_room::<[u8; TICK_BYTES]>(observed * runner.threads().min(2), "this scan")?;
        return Ok((info, Cleaned::Ticks(Ticks::new(instants, column, reading))));
    }
    if reading == Reading::Signal {
        hold_if_slow(column);
    }
    let mut present = Vec::new();
    if matches!(times, Times::Dates { .. }) {
        column.chunks(64).for_each(|chunk| present.push(word(chunk, |x| !x.is_nan())));
    }
    let keep_exact = settings.measure == Measure::Granger;
    if reading == Reading::Signal {
        return Ok((info, Cleaned::Rows(Moves::of_levels(column, keep_exact), present)));
    }
    reading.moves(column, moves);
    runner.advance(0)?;
    Ok((info, Cleaned::Rows(Moves::new(moves, keep_exact), present)))
}

/// A signal that is stamped on few of the rows, such as a weekly one, stands until its next stamp.
fn hold_if_slow(levels: &mut [f64]) {
    let stamps: Vec<i64> =
        (0..).zip(&*levels).filter(|(_, x)| !x.is_nan()).map(|(row, _)| row).collect();
    let usual = spacing(&stamps, 2) as usize;
    for &row in stamps.iter().filter(|_| usual > 2) {
        let (level, later) = (levels[row as usize], &mut levels[row as usize + 1..]);
        later
            .iter_mut()
            .take(usual + usual / 2)
            .take_while(|x| x.is_nan())
            .for_each(|x| *x = level);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::clean::record::Skipped;
    use crate::scan::simulate::simulate;

    #[test]
    fn each_column_is_read_as_what_it_is() {
        let prices = simulate(1, 500, 0).prices.remove(0);
        let returns: Vec<f64> = prices.windows(2).map(|pair| (pair[1] / pair[0]).ln()).collect();
        let columns = vec![&prices[1..], &returns, &prices[1..], &[3.0; 499]];
        let settings = Settings { signals: vec![2], ..Settings::default() };
        let (_, records) = clean(&columns, &Times::Rows, &settings, &Runner::default()).unwrap();

        let readings: Vec<_> = records[..3].iter().map(|(info, _)| info.reading).collect();
        assert_eq!(readings, [Reading::Prices, Reading::Returns, Reading::Signal]);
        assert_eq!(records[3].0.skipped, Some(Skipped::Constant));
        let Cleaned::Rows(moves, _) = &records[0].1 else { panic!("prices have moves") };
        for (&found, exact) in moves.values.iter().zip(&returns).skip(1) {
            assert!((f64::from(found) * moves.unit - exact).abs() < 1e-8);
        }
    }
}
