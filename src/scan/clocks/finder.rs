//! Each series' clock on a table's dates: as it was stated, or else as its name shows.

use std::collections::HashMap;

use super::close::Close;
use super::misdated::{SATURDAY, Slip};
use super::tickers::Shown;
use crate::scan::input::{Clock, Columns, map_columns, weekday};
use crate::{Error, Result, Runner};

/// What the caller says of one series' clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stated<'a> {
    Nothing,
    /// Text that a [`Close`] reads.
    Close(&'a str),
    /// A close for each date, which rests only on custom.
    #[cfg_attr(not(feature = "python"), expect(dead_code))]
    Customary(&'a [i64]),
}

impl<'a> From<Option<&'a str>> for Stated<'a> {
    fn from(close: Option<&'a str>) -> Self {
        close.map_or(Self::Nothing, Self::Close)
    }
}

/// The clocks of a table's series.
#[derive(Debug, Default)]
pub struct FoundClocks {
    /// Each distinct one.
    pub clocks: Vec<Clock>,
    /// Each series' place among them, or `None` where its holidays must tell.
    pub clock_of: Vec<Option<usize>>,
    /// Each series' clock in words, such as "XHKG, 16:00 Asia/Hong_Kong".
    pub labels: Vec<Option<String>>,
}

/// All that a clock depends on, besides the dates.
type Recipe<'a> = (Stated<'a>, Option<Shown>, Option<Slip>);

/// The clocks of named `series` on ascending `days`. Their `values` show dates that slipped.
///
/// # Errors
/// If a stated close cannot be read.
pub fn find_clocks(
    series: &[(&str, Stated)],
    days: &[i32],
    values: Option<&dyn Columns>,
    runner: &Runner,
) -> Result<FoundClocks> {
    let shown = |&(name, stated): &(&str, Stated)| match stated {
        Stated::Nothing => Shown::by(name),
        _ => None,
    };
    let shown: Vec<_> = series.iter().map(shown).collect();
    let may_slip = |own: usize| match series[own].1 {
        Stated::Nothing => matches!(shown[own], Some(Shown::Exchange(_))),
        stated => matches!(stated, Stated::Close(_)),
    };
    let has_weekends = days.iter().any(|&day| weekday(day) >= SATURDAY);
    let slips = match values.filter(|_| has_weekends && (0..series.len()).any(may_slip)) {
        Some(values) => map_columns(values, runner, |dated: &mut Vec<i32>, own, column| {
            dated.clear();
            dated
                .extend(days.iter().zip(column).filter(|(_, x)| x.is_finite()).map(|(day, _)| day));
            Ok(may_slip(own).then(|| Slip::of(dated)).flatten())
        })?,
        None => vec![None; series.len()],
    };

    let mut found = FoundClocks::default();
    let mut made = HashMap::<Recipe, (Option<usize>, Option<String>)>::new();
    for ((&(name, stated), shown), slip) in series.iter().zip(shown).zip(slips) {
        let recipe = (stated, shown, slip);
        if !made.contains_key(&recipe) {
            let (clock, label) = clock(name, &recipe, days)?;
            made.insert(
                recipe.clone(),
                (clock.map(|clock| clock.place_among(&mut found.clocks)), label),
            );
            runner.advance(0)?;
        }
        let (place, label) = made[&recipe].clone();
        found.clock_of.push(place);
        found.labels.push(label);
    }
    Ok(found)
}

fn clock(
    name: &str,
    (stated, shown, slip): &Recipe,
    days: &[i32],
) -> Result<(Option<Clock>, Option<String>)> {
    let text = match (*stated, shown.map(|shown| (shown, shown.close()))) {
        (Stated::Close(text), _) | (Stated::Nothing, Some((_, Some(text)))) => text,
        (Stated::Customary(closes), _) => {
            return Ok((Some(Clock::Customary(ascending(closes.iter().copied()))), None));
        }
        (Stated::Nothing, Some((Shown::Snapshot, _))) => {
            let label = "Yahoo's snapshot, at any hour of its date";
            return Ok((Some(Clock::Together), Some(label.into())));
        }
        (Stated::Nothing, shown) => return Ok((shown.map(|_| Clock::Unknown), None)),
    };
    let close: Close = text.parse().map_err(|error| {
        Error::Input(format!("the close of {name:?} is {:?}, but {error}", text.trim()))
    })?;
    let slip = slip.as_ref().filter(|_| close.keeps_weekdays());
    let meant = |day: i32| slip.map_or(day, |slip| slip.meant(day));
    let closes = ascending(days.iter().map(|&day| close.on_day(meant(day))));
    let mut label = close.label(days.last().copied().unwrap_or(i32::MAX));
    if let Some(slip) = slip {
        let how = if slip.days > 0 { "early, on Sundays" } else { "late, on Saturdays" };
        label += &format!(", for bars dated a day {how}");
    }
    let is_custom = matches!(shown, Some(Shown::Coin | Shown::Currency));
    Ok((
        Some(if is_custom { Clock::Customary(closes) } else { Clock::Closes(closes) }),
        Some(label),
    ))
}

/// Where two dates mean one day, the second closes a microsecond later.
fn ascending(closes: impl Iterator<Item = i64>) -> Vec<i64> {
    let each = closes.scan(i64::MIN, |last, close| {
        *last = close.max(last.saturating_add(1));
        Some(*last)
    });
    each.collect()
}
