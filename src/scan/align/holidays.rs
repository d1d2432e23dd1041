//! Which exchange, if any, the days that a series does not trade point to.
//!
//! Having no holidays shows nothing, and nor do gaps that an inner join made equal. So a series must
//! be shut on one exchange's holidays and not on another's as well, and its table must have all
//! that exchange's sessions.

use super::bits;
use super::exchanges::{DAYS, EXCHANGES, Exchange, FIRST_DAY};
use crate::scan::input::weekday;

/// A series keeps some holidays if it is shut on this share of them,
const MOST: f64 = 0.8;
/// and the logarithm of the chance of that, given how often it is idle, is under this.
const UNLIKELY: f64 = -11.0;
/// An exchange's own series trade on at most one of so many of its holidays,
const HOLIDAYS_PER_STRAY: usize = 50;
/// and between them lack at most one session, and one more in so many.
const SESSIONS_PER_STRAY: usize = 1000;

/// What one series' idle days show.
#[derive(Clone, Copy, Debug, Default)]
pub struct IdleEvidence {
    /// Whether it keeps some exchange's holidays, and maybe others too.
    pub keeps_holidays: bool,
    /// The exchange whose holidays alone it keeps.
    pub exchange: Option<usize>,
}

/// The exchanges' holidays, beside the rows of a table.
pub struct Holidays {
    /// Each row's day, as an [`Exchange`] counts it.
    days: Vec<usize>,
    weekday_rows: Vec<u64>,
    holiday_rows: Vec<Vec<u64>>,
}

impl Holidays {
    pub fn new(dates: &[i32]) -> Self {
        let day = |date: &i32| (date - FIRST_DAY).clamp(0, DAYS as i32 - 1) as usize;
        let days: Vec<usize> = dates.iter().map(day).collect();
        let rows = |exchange: &Exchange| {
            bits::of(days.len(), |row| bits::contains(&exchange.holidays, days[row]))
        };
        let holiday_rows = EXCHANGES.iter().map(rows).collect();
        Self {
            weekday_rows: bits::of(days.len(), |row| weekday(dates[row]) < 5),
            holiday_rows,
            days,
        }
    }

    /// `traded` has the rows on which a series moved, since a holiday may repeat the last price.
    #[inline(always)]
    pub fn evidence(&self, traded: &[u64]) -> IdleEvidence {
        let span = bits::ends(traded).map(|row| self.days[row]);
        let on_weekdays = bits::count(traded, &self.weekday_rows, |a, b| a & b);
        let on_weekends = bits::count(traded, &self.weekday_rows, |a, b| a & !b);
        let mut found = IdleEvidence::default();
        if 5 * on_weekends > on_weekdays {
            return found;
        }
        let idle = libm::log((1.0 - on_weekdays as f64 / weekdays(span).max(1) as f64).max(0.02));
        let keeps = |holidays: usize, open: usize| {
            let shut = holidays.saturating_sub(open) as f64;
            shut >= MOST * holidays as f64 && shut * idle < UNLIKELY
        };
        let mut most = 0;
        for (place, (own, own_rows)) in EXCHANGES.iter().zip(&self.holiday_rows).enumerate() {
            let listed = own.within(span);
            let holidays = bits::count_between((&own.holidays, &own.holidays), listed, |a, _| a);
            let open = bits::count(traded, own_rows, |a, b| a & b);
            if !keeps(holidays, open) {
                continue;
            }
            found.keeps_holidays = true;
            let mut fits = holidays > most
                && open <= holidays / HOLIDAYS_PER_STRAY
                && 2 * weekdays(listed) >= weekdays(span);
            for (other, rows) in EXCHANGES.iter().zip(&self.holiday_rows) {
                if fits {
                    let (both, listed) =
                        ((&other.holidays[..], &own.holidays[..]), other.within(listed));
                    let further = bits::count_between(both, listed, |a, b| a & !b);
                    let open = bits::count_between((traded, rows), self.rows(listed), |a, b| a & b);
                    fits = !keeps(further, open);
                }
            }
            if fits {
                (most, found.exchange) = (holidays, Some(place));
            }
        }
        found
    }

    /// Whether the rows that are `present` for an exchange's series hold all its sessions. An inner
    /// join with anything else loses some.
    pub fn has_every_session(&self, exchange: usize, present: &[u64]) -> bool {
        let own = &EXCHANGES[exchange];
        let listed = own.within(bits::ends(present).map(|row| self.days[row]));
        let holidays = bits::count_between((&own.holidays, &own.holidays), listed, |a, _| a);
        let held = |rows| bits::count_between((present, rows), self.rows(listed), |a, b| a & b);
        let sessions = weekdays(listed) - holidays;
        let found = held(&self.weekday_rows) - held(&self.holiday_rows[exchange]);
        sessions <= found + 1 + sessions / SESSIONS_PER_STRAY
    }

    /// The first and last row in a span of days.
    fn rows(&self, [first, last]: [usize; 2]) -> [usize; 2] {
        let start = self.days.partition_point(|&day| day < first);
        let end = self.days.partition_point(|&day| day <= last);
        if start < end { [start, end - 1] } else { [1, 0] }
    }
}

fn weekdays([first, last]: [usize; 2]) -> usize {
    let before = |day: usize| {
        let since_monday = day + weekday(FIRST_DAY);
        since_monday / 7 * 5 + (since_monday % 7).min(5)
    };
    before(last + 1).saturating_sub(before(first))
}
