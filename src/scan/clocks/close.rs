//! The time of day at which a market's daily price is taken.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::hours::Hours;
use crate::error::{ensure, suggestion};
use crate::scan::input::{DAY, MINUTE, SECOND};
use crate::scan::stamp::{day_of, instant_at};
use crate::{Error, Result};

const EXAMPLES: &str =
    r#"an exchange code such as "XHKG", or a time and zone such as "16:00 America/New_York""#;

/// When a market's daily price is taken. It follows daylight saving date by date.
///
/// Without it, New York's close on Monday would seem to lead Tokyo's on Tuesday, though the two
/// returns only share some hours of news.
///
/// ```
/// use prequential::jiff::civil::{date, time};
/// use prequential::scan::Close;
///
/// let usual = Close::at(time(16, 0, 0, 0), "America/New_York")?;
/// assert_eq!(usual, "4:00pm America/New_York".parse()?);
/// assert_eq!(usual.on(date(2024, 7, 3)).to_string(), "2024-07-03T20:00:00Z");
///
/// // An exchange knows its early closes.
/// assert_eq!(Close::of_exchange("NYSE")?.on(date(2024, 7, 3)).to_string(), "2024-07-03T17:00:00Z");
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Close {
    rule: CloseRule,
    zone: TimeZone,
    zone_name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum CloseRule {
    /// Microseconds after local midnight, up to a whole day.
    Fixed(i64),
    Exchange(Arc<Hours>),
}

impl Close {
    /// A `time` of day in a `zone` such as `"Asia/Tokyo"` or `"UTC+5:30"`.
    ///
    /// # Errors
    /// If there is no such zone.
    pub fn at(time: Time, zone: &str) -> Result<Self> {
        Self::new(CloseRule::Fixed(time.duration_since(Time::MIN).as_secs() * SECOND), zone)
    }

    /// The close of the exchange with a `code` such as `"XHKG"` or `"NASDAQ"`.
    ///
    /// # Errors
    /// If there is no such exchange.
    pub fn of_exchange(code: &str) -> Result<Self> {
        let hours = Hours::of(code).ok_or_else(|| unknown("exchange", code, Hours::names()))?;
        let zone = hours.zone;
        Self::new(CloseRule::Exchange(Arc::new(hours)), zone)
    }

    fn new(rule: CloseRule, name: &str) -> Result<Self> {
        ensure!(!name.is_empty(), "it names no zone; give {EXAMPLES}");
        ensure!(
            !["EST", "MST"].iter().any(|zone| zone.eq_ignore_ascii_case(name)),
            r#"that zone never keeps summer time; name one such as "America/New_York""#
        );
        let zone = offset(name).map_or_else(|| TimeZone::get(name), |own| Ok(own.to_time_zone()));
        let zone = zone.map_err(|_| {
            let zones: Vec<_> = jiff::tz::db().available().collect();
            unknown("zone", name, zones.iter().map(|zone| zone.as_str()))
        })?;
        Ok(Self { rule, zone, zone_name: name.into() })
    }

    /// The closing instant on a local `date`. An exchange that was shut has its usual close.
    pub fn on(&self, date: Date) -> Timestamp {
        instant_at(self.on_day(day_of(date)))
    }

    /// The same in microseconds, for a day since 1970. Of two readings of a time that the clocks
    /// skip or repeat, the later is taken, as it fakes no lead.
    pub(crate) fn on_day(&self, day: i32) -> i64 {
        let local = i64::from(day) * DAY
            + match &self.rule {
                CloseRule::Fixed(time) => *time,
                CloseRule::Exchange(hours) => hours.close(day),
            };
        let on_the_wall = Offset::UTC.to_datetime(instant_at(local));
        let instant = self.zone.to_ambiguous_timestamp(on_the_wall).later();
        let ahead = instant.map_or(SignedDuration::ZERO, |at| instant_at(local).duration_since(at));
        local - ahead.as_secs() * SECOND
    }

    #[cfg(feature = "python")]
    pub(crate) fn zone_name(&self) -> &str {
        &self.zone_name
    }

    /// Whether it is an exchange whose week has never had a Sunday.
    pub(crate) fn keeps_weekdays(&self) -> bool {
        matches!(&self.rule, CloseRule::Exchange(hours) if !hours.has_sundays)
    }

    /// The text that it can be parsed from.
    pub(crate) fn spelling(&self) -> String {
        match &self.rule {
            CloseRule::Fixed(_) => self.to_string(),
            CloseRule::Exchange(hours) => hours.code.into(),
        }
    }

    /// In words, with an exchange's usual hour as of `day`.
    pub(crate) fn label(&self, day: i32) -> String {
        let (code, time) = match &self.rule {
            CloseRule::Fixed(time) => (String::new(), *time),
            CloseRule::Exchange(hours) => (format!("{}, ", hours.code), hours.usual_close(day)),
        };
        let (minutes, seconds) = (time / MINUTE, time % MINUTE / SECOND);
        let seconds = if seconds == 0 { String::new() } else { format!(":{seconds:02}") };
        format!("{code}{:02}:{:02}{seconds} {}", minutes / 60, minutes % 60, self.zone_name)
    }
}

impl fmt::Display for Close {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.label(i32::MAX))
    }
}

/// Reads an exchange's code, or a time and a zone such as `"16:00 America/New_York"`.
impl FromStr for Close {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (time, rest) =
            text.split_at(text.find(|c: char| !matches!(c, '0'..='9' | ':')).unwrap_or(text.len()));
        if !time.contains(':') {
            return Self::of_exchange(text);
        }
        let (word, after) =
            rest.trim().split_once(char::is_whitespace).unwrap_or((rest.trim(), ""));
        let half = ["am", "pm"].iter().position(|half| half.eq_ignore_ascii_case(word));
        let time = time_of_day(time, half);
        let time = time.ok_or_else(|| Error::Input("that is not a time of day".into()))?;
        Self::new(CloseRule::Fixed(time), if half.is_some() { after.trim() } else { rest.trim() })
    }
}

/// Microseconds after midnight. Unlike a [`Time`], it may be 24:00. `half` is 0 for am and 1 for pm.
fn time_of_day(text: &str, half: Option<usize>) -> Option<i64> {
    let mut parts = text.split(':');
    let mut hour = i64::from(parts.next()?.parse::<u8>().ok()?);
    if let Some(half) = half.filter(|_| hour <= 12) {
        hour = hour % 12 + 12 * half as i64;
    }
    let (minute, second) = (sixtieths(parts.next()?)?, parts.next().map_or(Some(0), sixtieths)?);
    let time = (hour * 60 + minute) * MINUTE + second * SECOND;
    (parts.next().is_none() && time <= DAY).then_some(time)
}

fn sixtieths(text: &str) -> Option<i64> {
    text.parse::<u8>().ok().filter(|&count| text.len() == 2 && count < 60).map(i64::from)
}

/// A fixed offset as people write it, such as `UTC-5`, `+05:30` or `GMT+0800`.
fn offset(zone: &str) -> Option<Offset> {
    let zone = zone.to_ascii_uppercase();
    let rest = ["UTC", "GMT", "Z", ""].iter().find_map(|name| zone.strip_prefix(name))?;
    if rest.is_empty() {
        return Some(Offset::UTC);
    }
    let digits = rest.strip_prefix(['+', '-'])?.replacen(':', "", 1);
    let (hours, minutes) = match digits.len() {
        0..=2 => (digits.as_str(), "00"),
        len => digits.split_at_checked(len - 2)?,
    };
    let hours = hours.parse::<u8>().ok().filter(|&hours| hours <= 14)?;
    let seconds = 60 * (60 * i32::from(hours) + sixtieths(minutes)? as i32);
    Offset::from_seconds(if rest.starts_with('-') { -seconds } else { seconds }).ok()
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let remedy = suggestion(name, known).unwrap_or(format!("give {EXAMPLES}"));
    Error::Input(format!("there is no such {what}; {remedy}"))
}
