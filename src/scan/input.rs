//! What a scan reads: columns of numbers, and when each row was observed.

use super::stamp::Stamping;
use crate::error::{Result, ensure};

/// Series of equal length, with NaN where one has no value.
pub trait Columns: Sync {
    /// The number of rows and of series.
    ///
    /// # Errors
    /// If the series differ in length.
    fn shape(&self) -> Result<(usize, usize)>;

    /// Copies the series `first..first + columns.len()` into `columns`, which have one place per
    /// row. Neighbours come together so that row-major storage is read a cache line at a time.
    fn read(&self, first: usize, columns: &mut [Vec<f64>]);

    /// The times of a series that does not share the rows. `read` then cuts it to their length.
    #[doc(hidden)]
    fn own_times(&self, _series: usize) -> Option<&[i64]> {
        None
    }
}

impl<C: AsRef<[f64]> + Sync> Columns for Vec<C> {
    fn shape(&self) -> Result<(usize, usize)> {
        let rows = self.first().map_or(0, |column| column.as_ref().len());
        for (index, column) in self.iter().enumerate() {
            let len = column.as_ref().len();
            ensure!(
                len == rows,
                "series {index} has {len} rows and series 0 has {rows}; pad the shorter with NaN"
            );
        }
        Ok((rows, self.len()))
    }

    fn read(&self, first: usize, columns: &mut [Vec<f64>]) {
        for (column, source) in columns.iter_mut().zip(&self[first..]) {
            column.copy_from_slice(source.as_ref());
        }
    }
}

/// When the rows were observed.
///
/// Dates and instants come only from a [`Dataset`](super::Dataset), which takes them typed. A bare
/// number, whose unit could be mistaken, does not compile:
///
/// ```compile_fail,E0603
/// let in_seconds = prequential::scan::Times::Instants(vec![1_700_000_000]);
/// ```
///
/// ```compile_fail,E0639
/// prequential::scan::Times::Dates { days: vec![19_000], clocks: vec![], clock_of: vec![] };
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Times {
    /// Consecutive steps on one clock.
    #[default]
    Rows,
    /// Daily or slower bars.
    #[doc(hidden)]
    #[non_exhaustive]
    Dates {
        /// Each row's local date, in days since 1970, ascending.
        days: Vec<i32>,
        /// The known closing times.
        clocks: Vec<Clock>,
        /// For each series, its place in `clocks`, or `None` to judge by its holidays.
        clock_of: Vec<Option<usize>>,
    },
    /// Ticks or intraday bars: each row's microseconds since 1970 in UTC, ascending.
    #[doc(hidden)]
    #[non_exhaustive]
    Instants(Vec<i64>),
}

/// When some series' daily prices are taken, in microseconds since 1970 in UTC.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Clock {
    /// The closing instant on each row's date.
    Closes(Vec<i64>),
    /// At the same time as each other, whenever that is.
    Together,
    /// The instants that custom suggests, as 24:00 UTC for coins. Some vendors cut the day
    /// elsewhere, so a lead that is most of the target's move counts as an overlap.
    Customary(Vec<i64>),
    /// Unknown, whatever the holidays. Futures keep a stock exchange's, and settle at other times.
    Unknown,
}

pub(crate) const MILLI: i64 = 1000;
pub(crate) const SECOND: i64 = 1000 * MILLI;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;
/// Times within 10,000 years of 1970 can be added and subtracted without overflow.
pub(crate) const MAX_SPAN: i64 = 3_652_500 * DAY;

impl Clock {
    /// Its place among distinct `clocks`, to which it is added if it is new. Series whose closes
    /// are equal on every date thus share a clock, however they were spelt.
    pub fn place_among(self, clocks: &mut Vec<Self>) -> usize {
        clocks.iter().position(|own| *own == self).unwrap_or_else(|| {
            clocks.push(self);
            clocks.len() - 1
        })
    }
}

impl Times {
    /// The times of rows with these `stamps`. Only dates use the clocks.
    pub(crate) fn of(
        stamping: Stamping,
        stamps: &[i64],
        clocks: Vec<Clock>,
        clock_of: Vec<Option<usize>>,
    ) -> Self {
        match stamping {
            Stamping::Rows => Self::Rows,
            Stamping::Instants => Self::Instants(stamps.to_vec()),
            Stamping::Dates => Self::Dates {
                days: stamps.iter().map(|&day| day as i32).collect(),
                clocks,
                clock_of,
            },
        }
    }

    pub(crate) fn stamping(&self) -> Stamping {
        match self {
            Self::Rows => Stamping::Rows,
            Self::Dates { .. } => Stamping::Dates,
            Self::Instants(_) => Stamping::Instants,
        }
    }

    /// A series' close on each date, if it is known.
    pub(crate) fn closes(&self, series: usize) -> Option<&[i64]> {
        let Self::Dates { clocks, clock_of, .. } = self else { return None };
        match &clocks[clock_of[series]?] {
            Clock::Closes(closes) | Clock::Customary(closes) => Some(closes),
            Clock::Together | Clock::Unknown => None,
        }
    }

    pub(crate) fn check(&self, rows: usize, series: usize) -> Result<()> {
        match self {
            Self::Rows => Ok(()),
            Self::Instants(instants) => check_instants(instants, rows, "times"),
            Self::Dates { days, clocks, clock_of } => {
                let midnights: Vec<_> =
                    days.iter().map(|&day| i64::from(day).saturating_mul(DAY)).collect();
                check_instants(&midnights, rows, "dates")?;
                ensure!(
                    clock_of.len() == series
                        && clock_of.iter().flatten().all(|&c| c < clocks.len()),
                    "clock_of must give each of the {series} series a place in clocks, or None"
                );
                clocks.iter().try_for_each(|clock| match clock {
                    Clock::Closes(closes) | Clock::Customary(closes) => {
                        check_instants(closes, rows, "closing times")
                    }
                    Clock::Together | Clock::Unknown => Ok(()),
                })
            }
        }
    }
}

fn check_instants(instants: &[i64], rows: usize, what: &str) -> Result<()> {
    ensure!(instants.len() == rows, "there are {} {what} for {rows} rows", instants.len());
    ensure!(instants.is_sorted_by(|a, b| a < b), "the {what} must ascend, with no repeats");
    ensure!(
        instants.iter().all(|instant| (-MAX_SPAN..MAX_SPAN).contains(instant)),
        "the {what} must lie within 10,000 years of 1970"
    );
    Ok(())
}

/// A bit for each of at most 64 `values`, set where the test `holds`.
#[inline(always)]
pub(crate) fn word<T: Copy>(values: &[T], holds: impl Fn(T) -> bool) -> u64 {
    values.iter().zip(0..).fold(0, |word, (&x, bit)| word | u64::from(holds(x)) << bit)
}

/// The day of the week of a date, from 0 for Monday.
pub(crate) fn weekday(day: i32) -> usize {
    (day + 3).rem_euclid(7) as usize
}

/// The time between observations that one gap in `one_in` falls short of.
pub(crate) fn spacing(times: &[i64], one_in: usize) -> i64 {
    let mut gaps: Vec<i64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let place = gaps.len() / one_in;
    if gaps.is_empty() { 1 } else { *gaps.select_nth_unstable(place).1 }
}

/// Calls `work(scratch, index, column)` on every column, in parallel.
pub(crate) fn map_columns<S: Default, T: Send>(
    values: &dyn Columns,
    runner: &crate::Runner,
    work: impl Fn(&mut S, usize, &mut [f64]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (rows, series) = values.shape()?;
    let batch = ((1 << 20) / rows.max(1)).clamp(1, 16);
    runner.begin(series);
    let batches = runner.map_with(
        (0..series).step_by(batch),
        || (S::default(), Vec::new()),
        |(scratch, columns), first| {
            let count = batch.min(series - first);
            while columns.len() < count {
                columns.push(crate::error::zeroed(rows, "a copy of one series")?);
            }
            values.read(first, &mut columns[..count]);
            let each = columns[..count].iter_mut().enumerate();
            let results = each.map(|(offset, column)| work(scratch, first + offset, column));
            let results = results.collect::<Result<Vec<_>>>()?;
            runner.advance(count).map(|()| results)
        },
    )?;
    Ok(batches.into_iter().flatten().collect())
}
