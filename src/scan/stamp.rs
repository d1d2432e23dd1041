//! Typed dates and instants, and the whole numbers that the stages use for them.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::{Date, date};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

const DAY_SECONDS: i64 = 86_400;

/// When a row was observed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stamp {
    /// A row with no time, counted from 0.
    Row(u64),
    /// A daily or slower bar's local date.
    Date(Date),
    /// The instant of a tick or an intraday bar.
    Instant(Timestamp),
}

#[cfg(feature = "python")]
impl Stamp {
    /// What [`Stamping::stamp`] made it from.
    pub(crate) fn number(self) -> i64 {
        match self {
            Self::Row(row) => row as i64,
            Self::Date(date) => day_of(date).into(),
            Self::Instant(instant) => instant.as_microsecond(),
        }
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Row(row) => write!(f, "row {row}"),
            Self::Date(date) => date.fmt(f),
            Self::Instant(instant) => instant.fmt(f),
        }
    }
}

/// What the rows are stamped with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stamping {
    Rows,
    Dates,
    Instants,
}

impl Stamping {
    pub fn words(self) -> &'static str {
        ["no times", "dates", "times of day"][self as usize]
    }

    /// The stamp that is a row's `number`, or so many days or microseconds since 1970.
    pub fn stamp(self, number: i64) -> Stamp {
        match self {
            Self::Rows => Stamp::Row(number as u64),
            Self::Dates => {
                let midnight = instant_at(number.saturating_mul(DAY_SECONDS * 1_000_000));
                Stamp::Date(Offset::UTC.to_datetime(midnight).date())
            }
            Self::Instants => Stamp::Instant(instant_at(number)),
        }
    }
}

/// The days from 1970 to a date.
pub fn day_of(day: Date) -> i32 {
    (day.duration_since(date(1970, 1, 1)).as_secs() / DAY_SECONDS) as i32
}

/// The instant so many microseconds after 1970, or the nearest that there is.
pub fn instant_at(micros: i64) -> Timestamp {
    let nearest = if micros < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_microsecond(micros).unwrap_or(nearest)
}
