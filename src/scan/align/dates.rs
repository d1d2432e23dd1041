//! Calendars for daily and slower bars: series of one clock, or of none that is proven, step
//! together if their days are much the same.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::bits;
use super::calendar::{Basis, Calendar, Dating, Timing, thinned};
use super::exchanges::EXCHANGES;
use super::holidays::IdleEvidence;
use super::proof::{Dated, Proof, prove};
use crate::scan::clean::reading::Reading;
use crate::scan::clean::record::{Cleaned, SeriesInfo};
use crate::scan::input::{Clock, DAY, spacing, weekday};
use crate::scan::settings::Settings;
use crate::{Result, Runner};

/// Bars that are usually at most this many days apart are daily.
const DAILY: i64 = 3;
/// A series with fewer of a calendar's days than this keeps its own steps.
const ALIKE: f64 = 0.6;

/// How often a series has values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cadence {
    /// On these days of the week.
    Daily([bool; 7]),
    /// The logarithm of the days between bars. They may be stamped at either end, so bars of
    /// different lengths never share a clock.
    Slower(u32),
}

impl Cadence {
    fn length(self) -> u32 {
        if let Self::Slower(length) = self { length } else { 0 }
    }
}

/// A calendar in the making.
struct Draft {
    proof: Proof,
    clock: usize,
    present: Vec<u64>,
    keeps_holidays: bool,
}

/// The calendars, the rows on which the steps of each end, and each series' place among them.
type PlacedCalendars = (Vec<Calendar>, Vec<Vec<u32>>, Vec<usize>);

pub fn calendars(
    (records, info): (&[Cleaned], &mut [SeriesInfo]),
    (days, clocks, clock_of): (&[i32], &[Clock], &[Option<usize>]),
    settings: &Settings,
    runner: &Runner,
) -> Result<PlacedCalendars> {
    let rows = RowDates::new(days);
    let dated = records.iter().enumerate().filter_map(|(series, record)| {
        let Cleaned::Rows(moves, present) = record else { return None };
        let is_signal = info[series].reading == Reading::Signal;
        Some((series, Dated { moves, present, is_signal, stated: clock_of[series] }))
    });
    let mut members = runner.map(dated.collect::<Vec<_>>(), |(series, own)| {
        Ok(settings.backend.run(
            #[inline(always)]
            || {
                // Long histories come first, and the order of the columns decides nothing.
                let count = bits::count(own.present, own.present, |row, _| row);
                ((Reverse(count), own.moves.fingerprint()), series, rows.cadence(own.present), own)
            },
        ))
    })?;
    members.sort_by_key(|(order, ..)| *order);
    let dated: Vec<&Dated> = members.iter().map(|(.., own)| own).collect();
    let proofs = prove(&dated, (days, clocks), settings.backend, runner)?;

    let (mut drafts, mut places) = (Vec::<Draft>::new(), vec![0; records.len()]);
    let (mut numbers, mut alike) = (HashMap::new(), HashMap::<_, Vec<usize>>::new());
    for ((_, series, cadence, own), (proof, evidence)) in members.iter().zip(proofs) {
        runner.advance(0)?;
        let IdleEvidence { keeps_holidays, exchange } = evidence;
        let alike = alike.entry((proof, cadence)).or_default();
        let found = alike.iter().copied().find(|&i| resembles(own.present, &drafts[i].present));
        let place = found.unwrap_or_else(|| {
            // A clock is numbered by its first calendar.
            let clock = match proof {
                Proof::Unproven => drafts.len(),
                _ => *numbers.entry((proof, cadence.length())).or_insert(drafts.len()),
            };
            alike.push(drafts.len());
            drafts.push(Draft { proof, clock, present: own.present.to_vec(), keeps_holidays });
            drafts.len() - 1
        });
        bits::add(&mut drafts[place].present, own.present);
        drafts[place].keeps_holidays |= keeps_holidays;
        places[*series] = place;
        info[*series].exchange = exchange.map(|exchange| EXCHANGES[exchange].code.into());
    }
    let finished =
        runner.map(&drafts, |draft| Ok(calendar(draft, &rows, clocks, settings.horizon)))?;
    let (calendars, ends): (Vec<Calendar>, _) = finished.into_iter().unzip();
    for &(_, series, ..) in &members {
        info[series].clock_in_doubt = calendars[places[series]].is_in_doubt();
    }
    Ok((calendars, ends, places))
}

/// The dates of a table's rows.
struct RowDates<'a> {
    days: &'a [i32],
    /// The rows that come soon enough after the one before for daily bars.
    close_behind: Vec<u64>,
    by_weekday: [Vec<u64>; 7],
}

impl<'a> RowDates<'a> {
    fn new(days: &'a [i32]) -> Self {
        let is_close = |row: usize| row > 0 && i64::from(days[row] - days[row - 1]) <= DAILY;
        let on = |day| bits::of(days.len(), |row| weekday(days[row]) == day);
        Self {
            days,
            close_behind: bits::of(days.len(), is_close),
            by_weekday: std::array::from_fn(on),
        }
    }

    /// The usual days between the rows that are `present`.
    #[inline(always)]
    fn spacing(&self, present: &[u64]) -> i64 {
        let running = bits::count(present, &self.close_behind, |own, close| own & own << 1 & close);
        if 3 * running > bits::count(present, present, |own, _| own) {
            return 1;
        }
        let own: Vec<i64> =
            bits::places(present).map(|row| self.days[row as usize].into()).collect();
        spacing(&own, 4)
    }

    #[inline(always)]
    fn cadence(&self, present: &[u64]) -> Cadence {
        let spacing = self.spacing(present);
        if spacing > DAILY {
            return Cadence::Slower(spacing.ilog2());
        }
        let counts =
            self.by_weekday.each_ref().map(|rows| bits::count(present, rows, |a, b| a & b));
        let most = counts.into_iter().max().unwrap_or(0);
        Cadence::Daily(counts.map(|count| 3 * count > most))
    }
}

/// Whether both have most of the rows that either has, over the stretches in which both have any.
fn resembles(a: &[u64], b: &[u64]) -> bool {
    let either = bits::count(a, b, |a, b| if a == 0 || b == 0 { 0 } else { a | b });
    bits::count(a, b, |a, b| a & b) as f64 >= ALIKE * either.max(1) as f64
}

fn calendar(
    draft: &Draft,
    rows: &RowDates,
    clocks: &[Clock],
    horizon: usize,
) -> (Calendar, Vec<u32>) {
    let spacing = rows.spacing(&draft.present);
    let ends = thinned(bits::places(&draft.present), horizon);
    let midnight = |row: u32| i64::from(rows.days[row as usize]) * DAY;
    let after = |time: i64| ends.iter().map(|&row| midnight(row) + time).collect::<Vec<_>>();
    let stated = if let Proof::Stated(clock) = draft.proof { Some(&clocks[clock]) } else { None };
    let mut days_late = 0;
    let (opens, known) = match (stated, draft.proof) {
        // The stamp may be the period's first day, or a weekend after its last.
        _ if spacing > DAILY => (after(-3 * DAY), after((spacing + spacing / 8) * DAY)),
        (Some(Clock::Closes(closes) | Clock::Customary(closes)), _) => {
            let middle = ends[ends.len() / 2];
            days_late = (closes[middle as usize] - midnight(middle) - 1).div_euclid(DAY);
            let closes: Vec<i64> = ends.iter().map(|&row| closes[row as usize]).collect();
            (closes.clone(), closes)
        }
        (_, Proof::Exchange(exchange)) => EXCHANGES[exchange].closes.map(after).into(),
        // Every market closes between the start and the end of its date in UTC.
        _ => (after(0), after(DAY)),
    };
    let basis = match (stated, draft.proof) {
        (Some(Clock::Together), _) => Basis::Together,
        (Some(Clock::Customary(_)), _) => Basis::Custom,
        (_, Proof::Unproven) => Basis::Nothing,
        _ => Basis::Proof,
    };
    // Longer steps of two calendars seldom end on the same day.
    let slack = (2 * spacing * (horizon as i64 - 1)).min(100_000) * DAY;
    let dates = after(days_late * DAY);
    let calendar = Calendar {
        steps: ends.len(),
        clock: draft.clock,
        shared: Timing { known: dates.clone(), opens: dates, shelf_life: slack },
        apart: Timing { known, opens, shelf_life: slack + (spacing + 4) * DAY },
        dating: Dating {
            basis,
            is_daily: spacing <= DAILY,
            sessions: horizon as f32 * if spacing <= DAILY { 1.0 } else { spacing as f32 / 1.4 },
            keeps_holidays: draft.keeps_holidays,
        },
    };
    (calendar, ends)
}
