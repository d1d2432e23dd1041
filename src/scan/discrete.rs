//! Prepares series of symbols, which are taken in row order.

use std::collections::HashMap;

use super::panel::{Columns, Times, map_columns};
use super::schedule::Schedule;
use super::series::{MIN_STEPS, Series};
use super::{Channel, Kind, Measure, Reading, Scan, SeriesInfo, Settings, Skipped};
use crate::error::ensure;
use crate::symbols::{Gaps, Labelled, MISSING, read_all};
use crate::{Error, Result, Runner};

/// With fewer steps than this for each of over twenty values, they are measurements.
const LEAST_REPEATS: usize = 4;

pub(super) fn prepare(
    values: &dyn Columns,
    times: &Times,
    settings: &Settings,
    runner: &Runner,
) -> Result<Scan> {
    let remedy = "these values are symbols; if they are not, say so with kind";
    ensure!(settings.channel == Channel::Direction, "the size channel needs moves, and {remedy}");
    ensure!(settings.measure != Measure::Granger, "Granger's test needs moves, and {remedy}");
    ensure!(settings.every.is_none(), "every needs prices, and {remedy}");
    if let Times::Dates { clock_of, .. } = times {
        let known: Vec<_> = clock_of.iter().flatten().collect();
        ensure!(
            known.windows(2).all(|pair| pair[0] == pair[1]),
            "symbols are taken in row order, but these series close at different times; pass \
             their prices or returns, or closes=\"same\""
        );
    }

    let columns = map_columns(values, runner, |(), index, column| {
        let dropped = column.iter_mut().filter(|x| x.is_infinite()).map(|x| *x = f64::NAN).count();
        let too_many = || {
            Error::Input(format!(
                "column {index} has too many distinct values to be symbols; cut it into levels \
                 first, or name another kind"
            ))
        };
        let labelled = Labelled::new(&*column).map_err(|_| too_many())?;
        let (alphabet, symbols) = (
            labelled.labels().len(),
            read_all(&labelled, labelled.labels().len().max(1), Gaps::Keep, &Runner::default())?,
        );
        let moves = symbols.iter().filter(|&&symbol| symbol != MISSING).count();
        if alphabet > (moves / LEAST_REPEATS).max(20) {
            return Err(too_many());
        }
        let skipped = match () {
            () if moves <= MIN_STEPS => Some(Skipped::TooShort),
            () => (alphabet == 1).then_some(Skipped::Constant),
        };
        let info =
            SeriesInfo { reading: Reading::Symbols, moves, dropped, skipped, duplicate_of: None };
        Ok((Series { symbols, ..Series::default() }, info))
    })?;
    let (series, mut info): (Vec<Series>, Vec<SeriesInfo>) = columns.into_iter().unzip();
    let mut firsts = HashMap::new();
    for (index, (series, info)) in series.iter().zip(&mut info).enumerate() {
        let first = *firsts.entry(&series.symbols).or_insert(index);
        info.duplicate_of = (first != index && info.skipped.is_none()).then_some(first);
    }
    let (lags, schedules) = (settings.depth(), vec![Schedule::default()]);
    Ok(Scan {
        settings: settings.clone(),
        lags,
        kind: Kind::Symbols,
        every: None,
        info,
        series,
        schedules,
        one_clock: true,
    })
}
