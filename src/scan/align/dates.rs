//! Calendars for daily and slower bars: which series share a clock, and which their days as well.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::calendar::{Calendar, Timing, thinned};
use super::holidays::{FilledHolidays, Holidays};
use crate::scan::clean::record::Record;
use crate::scan::input::{Clock, DAY, spacing};
use crate::scan::settings::Settings;
use crate::{Result, Runner};

/// Bars that are usually at most this many days apart are daily.
const DAILY: i64 = 3;

/// The days on which some series have values, and their clock if it is known.
struct Pattern<'a> {
    present: &'a [u64],
    known: Option<usize>,
    holidays: Holidays,
    /// Differs between bars of different lengths. They may be stamped at either end, so they never
    /// share a clock.
    cadence: u32,
}

/// A series with values.
struct Member<'a> {
    series: usize,
    pattern: &'a Pattern<'a>,
    filled: FilledHolidays,
}

impl Member<'_> {
    fn shares_clock_with(&self, other: &Self) -> bool {
        let (a, b) = (self.pattern, other.pattern);
        let keep_holidays = || {
            (std::ptr::eq(a, b) || a.holidays.agree(&b.holidays))
                && self.filled.agree(&other.filled)
        };
        match (a.known, b.known) {
            _ if a.cadence != b.cadence => false,
            (Some(first), Some(second)) => first == second,
            (None, None) => !(a.holidays.merged || b.holidays.merged) && keep_holidays(),
            (Some(_), None) => a.holidays.telling && keep_holidays(),
            (None, Some(_)) => b.holidays.telling && keep_holidays(),
        }
    }
}

/// A calendar in the making.
struct Draft<'a> {
    first: &'a Pattern<'a>,
    clock: usize,
    known: Option<usize>,
    present: Vec<u64>,
}

/// The calendars, the rows on which the steps of each end, and each series' place among them.
type Placed = (Vec<Calendar>, Vec<Vec<u32>>, Vec<usize>);

pub fn calendars(
    records: &[Record],
    (days, clocks, clock_of): (&[i32], &[Clock], &[Option<usize>]),
    settings: &Settings,
    runner: &Runner,
) -> Result<Placed> {
    let dated = records.iter().enumerate().filter_map(|(series, record)| match record {
        Record::Rows(moves, present) => Some((series, moves, (&present[..], clock_of[series]))),
        _ => None,
    });
    let dated: Vec<_> = dated.collect();
    let patterns = patterns(dated.iter().map(|(.., key)| *key), days, runner)?;
    let has_unknown = clock_of.contains(&None);
    let mut members = runner.map(&dated, |&(series, moves, key)| {
        let moves_if_needed = if has_unknown { &moves.values[..] } else { &[] };
        let filled = FilledHolidays::of(days, moves_if_needed);
        // Known clocks and long histories come first, and the order of the columns decides nothing.
        let count: u32 = key.0.iter().map(|word| word.count_ones()).sum();
        let order = (key.1.is_none(), Reverse(count), moves.fingerprint());
        Ok((order, Member { series, pattern: &patterns[&key], filled }))
    })?;
    members.sort_by_key(|(order, _)| *order);

    // Each clock is numbered by its first series. Any series of a known clock may name another's.
    let (mut heads, mut drafts) = (Vec::<(&Member, usize)>::new(), Vec::<Draft>::new());
    let mut places = vec![0; records.len()];
    for (_, member) in &members {
        runner.advance(0)?;
        let pattern = member.pattern;
        let head = heads.iter().find(|(head, _)| head.shares_clock_with(member)).copied();
        let (known, clock) =
            head.map_or((pattern.known, heads.len()), |(head, clock)| (head.pattern.known, clock));
        let is_new = || !heads.iter().any(|(head, _)| std::ptr::eq(head.pattern, pattern));
        if head.is_none() || (has_unknown && pattern.known.is_some() && is_new()) {
            heads.push((member, clock));
        }
        let fits = |draft: &Draft| {
            draft.clock == clock && draft.first.holidays.resembles(&pattern.holidays)
        };
        let place = drafts.iter().position(fits).unwrap_or_else(|| {
            drafts.push(Draft { first: pattern, clock, known, present: pattern.present.to_vec() });
            drafts.len() - 1
        });
        drafts[place].present.iter_mut().zip(pattern.present).for_each(|(all, own)| *all |= own);
        places[member.series] = place;
    }
    let finished = runner.map(&drafts, |draft| {
        Ok(calendar(draft, days, draft.known.map(|known| &clocks[known]), settings.horizon))
    })?;
    let (calendars, ends) = finished.into_iter().unzip();
    Ok((calendars, ends, places))
}

type Key<'a> = (&'a [u64], Option<usize>);

fn patterns<'a>(
    keys: impl Iterator<Item = Key<'a>>,
    days: &[i32],
    runner: &Runner,
) -> Result<HashMap<Key<'a>, Pattern<'a>>> {
    let distinct: std::collections::HashSet<Key> = keys.collect();
    let mut patterns = runner.map(distinct, |(present, known)| {
        let own: Vec<i64> = rows(present).map(|row| days[row as usize].into()).collect();
        let spacing = spacing(&own, 4);
        let cadence = if spacing <= DAILY { 0 } else { spacing.ilog2() };
        Ok(Pattern { present, known, holidays: Holidays::of(&own, days), cadence })
    })?;
    // Holidays that two known clocks both keep, as after an inner join, name no market.
    if patterns.iter().any(|pattern| pattern.known.is_none()) {
        for index in 0..patterns.len() {
            let own = &patterns[index];
            let contests = |other: &Pattern| {
                other.known.is_some()
                    && other.known != own.known
                    && other.holidays.agree(&own.holidays)
            };
            if own.known.is_some() && patterns.iter().any(contests) {
                patterns[index].holidays.telling = false;
            }
        }
    }
    Ok(patterns.into_iter().map(|pattern| ((pattern.present, pattern.known), pattern)).collect())
}

fn rows(present: &[u64]) -> impl DoubleEndedIterator<Item = u32> {
    (0..64 * present.len() as u32).filter(|row| present[*row as usize / 64] >> (row % 64) & 1 == 1)
}

fn calendar(
    draft: &Draft,
    days: &[i32],
    clock: Option<&Clock>,
    horizon: usize,
) -> (Calendar, Vec<u32>) {
    let day = |row: u32| i64::from(days[row as usize]);
    let spacing = spacing(&rows(&draft.present).map(day).collect::<Vec<_>>(), 4);
    let ends = thinned(rows(&draft.present), horizon);
    let around =
        |offset: i64| ends.iter().map(|&row| (day(row) + offset) * DAY).collect::<Vec<_>>();
    let (opens, known) = match clock {
        Some(Clock::Closes(closes)) if spacing <= DAILY => {
            let closes: Vec<i64> = ends.iter().map(|&row| closes[row as usize]).collect();
            (closes.clone(), closes)
        }
        // Every market closes between the start and the end of its date in UTC.
        _ if spacing <= DAILY => (around(0), around(1)),
        // The stamp may be the period's first day, or a weekend after its last.
        _ => (around(-3), around(spacing + spacing / 8)),
    };
    // Longer steps of two calendars seldom end on the same day.
    let slack = (2 * spacing * (horizon as i64 - 1)).min(100_000) * DAY;
    let calendar = Calendar {
        steps: ends.len(),
        clock: draft.clock,
        shared: Timing { known: around(0), opens: around(0), shelf_life: slack },
        apart: Timing { known, opens, shelf_life: slack + (spacing + 4) * DAY },
    };
    (calendar, ends)
}
