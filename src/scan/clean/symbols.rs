//! Reads series of symbols, which are taken in row order.

use super::reading::Reading;
use super::record::{Cleaned, SeriesInfo};
use crate::error::ensure;
use crate::scan::input::{Columns, Times, map_columns};
use crate::scan::settings::{Channel, Measure, Settings};
use crate::symbols::{Gaps, Labelled, MISSING, read_all};
use crate::{Error, Result, Runner};

/// With fewer steps than this for each of over twenty values, they are measurements.
const LEAST_REPEATS: usize = 4;

/// Refuses what cannot be done with series that are taken in row order, and are called `what`.
pub fn check_in_rows(what: &str, times: &Times, settings: &Settings) -> Result<()> {
    let remedy = format!("these values are {what}; if they are not, say so with kind");
    ensure!(settings.channel == Channel::Direction, "the size channel needs moves, and {remedy}");
    ensure!(settings.measure != Measure::Granger, "Granger's test needs moves, and {remedy}");
    ensure!(settings.every.is_none(), "every needs prices, and {remedy}");
    ensure!(settings.horizon == 1, "horizon needs moves, and {remedy}");
    if let Times::Dates { clock_of, .. } = times {
        let known: Vec<_> = clock_of.iter().flatten().collect();
        ensure!(
            known.windows(2).all(|pair| pair[0] == pair[1]),
            "{what} are taken in row order, but these series close at different times; pass \
             their prices or returns, or set closes to \"same\""
        );
    }
    Ok(())
}

pub fn read(
    values: &dyn Columns,
    times: &Times,
    settings: &Settings,
    runner: &Runner,
) -> Result<Vec<(SeriesInfo, Cleaned)>> {
    let remedy = "these values are symbols; if they are not, say so with kind";
    ensure!(settings.signals.is_empty(), "signals need targets that move, and {remedy}");
    check_in_rows("symbols", times, settings)?;
    map_columns(values, runner, |(), index, column| {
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
        let info = SeriesInfo { moves, ..SeriesInfo::of(column, Reading::Symbols, dropped, 0) };
        Ok((info, Cleaned::Symbols(symbols)))
    })
}
