//! One named series, with its own times.

use jiff::Timestamp;
use jiff::civil::Date;

use crate::Result;
use crate::error::ensure;
use crate::scan::clocks::close::Close;
use crate::scan::input::DAY;
use crate::scan::stamp::{Stamping, day_of};

/// A name, and values with the times at which they were observed. A [`Dataset`](crate::scan::Dataset)
/// lines several up.
///
/// The values may be prices, returns or measurements. They may come in any order, and NaN is missing.
#[derive(Clone, Debug)]
pub struct Series {
    pub(super) name: String,
    pub(super) stamping: Stamping,
    /// Row numbers, or days or microseconds since 1970.
    pub(super) stamps: Vec<i64>,
    pub(super) values: Vec<f64>,
    /// Text that a [`Close`] reads.
    pub(super) close: Option<String>,
}

impl Series {
    /// Daily or slower bars, each with its local date.
    ///
    /// They close as [`Series::closing`] says; or else as a ticker such as `^HSI` or `VOD.L` shows;
    /// or else with the exchange whose holidays they keep. Failing all three, a lead that a later
    /// close could explain counts as an overlap.
    pub fn daily(name: impl Into<String>, bars: impl IntoIterator<Item = (Date, f64)>) -> Self {
        let bars = bars.into_iter().map(|(date, value)| (day_of(date).into(), value));
        Self::new(name, Stamping::Dates, bars)
    }

    /// Ticks or intraday bars, each with the instant at which its value was known. Of several in
    /// one microsecond, the last counts.
    pub fn ticks(
        name: impl Into<String>,
        ticks: impl IntoIterator<Item = (Timestamp, f64)>,
    ) -> Self {
        let ticks = ticks.into_iter().map(|(instant, value)| (instant.as_microsecond(), value));
        Self::new(name, Stamping::Instants, ticks)
    }

    /// Consecutive steps, on one clock with all the other series.
    pub fn undated(name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(name, Stamping::Rows, (0..).zip(values))
    }

    fn new(
        name: impl Into<String>,
        stamping: Stamping,
        values: impl Iterator<Item = (i64, f64)>,
    ) -> Self {
        let (stamps, values) = values.unzip();
        Self { name: name.into(), stamping, stamps, values, close: None }
    }

    /// Says when its daily values are taken.
    #[must_use]
    pub fn closing(self, close: Close) -> Self {
        Self { close: Some(close.spelling()), ..self }
    }

    /// Leaves one value for each time, in order.
    pub(super) fn tidy(&mut self) -> Result<()> {
        let Self { name, stamping, stamps, values, close } = self;
        ensure!(
            close.is_none() || *stamping == Stamping::Dates,
            "{name:?} has {}, and a close is for daily bars; use Series::daily, or leave it out",
            stamping.words()
        );
        if stamps.is_sorted_by(|a, b| a < b) {
            return Ok(());
        }
        let mut all: Vec<_> = stamps.drain(..).zip(values.drain(..)).collect();
        // A missing value comes first, so that it never replaces one that is there.
        all.sort_by_key(|&(stamp, value)| (stamp, !value.is_nan()));
        for repeats in all.chunk_by(|a, b| a.0 == b.0) {
            let (stamp, value) = repeats[repeats.len() - 1];
            ensure!(
                *stamping == Stamping::Instants
                    || repeats.iter().all(|own| own.1 == value || own.1.is_nan()),
                "{name:?} has different values on {}; keep one",
                stamping.stamp(stamp)
            );
            stamps.push(stamp);
            values.push(value);
        }
        Ok(())
    }

    /// Whether it has instants that are really dates, which would put every close at one time.
    pub(super) fn has_only_midnights(&self) -> bool {
        self.stamping == Stamping::Instants
            && self.stamps.len() > 1
            && self.stamps.iter().all(|stamp| stamp % DAY == 0)
    }

    /// The values from one stamp to another, both included.
    pub(super) fn between(&self, first: i64, last: i64) -> Self {
        let own = self.stamps.partition_point(|&stamp| stamp < first)
            ..self.stamps.partition_point(|&stamp| stamp <= last);
        Self {
            name: self.name.clone(),
            stamping: self.stamping,
            stamps: self.stamps[own.clone()].to_vec(),
            values: self.values[own].to_vec(),
            close: self.close.clone(),
        }
    }
}
