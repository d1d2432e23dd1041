//! The windows of a rolling scan.

use std::ops::Range;
use std::time::Duration;

use super::input::{MAX_SPAN, spacing};
use super::settings::Settings;
use crate::error::{check_room, ensure};
use crate::{Error, Result};

const MAX_WINDOWS: i64 = 100_000;
/// A window needs more rows than this. One that ends soon after a long break may have fewer.
const FEWEST_ROWS: usize = 8;
/// The memory that a window keeps for each pair and each value, and the most that all may keep.
const PAIR_BYTES: f64 = 50.0;
const VALUE_BYTES: f64 = 25.0;
const MAX_BYTES: f64 = 1e10;

/// How long a window is, or how far apart windows end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// So many rows.
    Rows(usize),
    /// So much time, however many rows it holds.
    Time(Duration),
}

impl Length {
    /// Each row's place, and this length, in rows or in microseconds.
    fn along(self, rows: usize, times: Option<&[i64]>, role: &str) -> Result<(Vec<i64>, i64)> {
        let (places, length) = match (self, times) {
            (Self::Rows(count), _) => ((0..rows as i64).collect(), count as u128),
            (Self::Time(time), Some(times)) => (times.to_vec(), time.as_micros()),
            (Self::Time(_), None) => {
                let cause = "is a length of time, but the rows have no times";
                return Err(Error::Input(format!("{role} {cause}; give a number of rows")));
            }
        };
        ensure!(length > 0, "{role} must be above zero");
        Ok((places, length.min(4 * MAX_SPAN as u128) as i64))
    }
}

/// The rows of each window, which end a `step` apart and on the last row. `times` are the rows'
/// microseconds since 1970, ascending.
pub fn windows(
    rows: usize,
    times: Option<&[i64]>,
    window: Length,
    step: Option<Length>,
) -> Result<Vec<Range<usize>>> {
    let up_to = |places: &[i64], last: i64| places.partition_point(|&place| place <= last);
    let (places, length) = window.along(rows, times, "window")?;
    // A window that is as long as the data holds them all, though its first row is a step in.
    let first_end = places.first().map_or(0, |first| first - spacing(&places, 2) + length);
    ensure!(
        places.last().is_some_and(|&last| first_end <= last),
        "window is more than the data's {rows} rows; shorten it"
    );
    let (marks, stride) = match step {
        Some(step) => step.along(rows, times, "step")?,
        None => (places.clone(), (length / 4).max(1)),
    };
    // A window that is shorter than the usual gap has no first end, and is refused below.
    let first_row = up_to(&places, first_end).checked_sub(1).unwrap_or(rows - 1);
    let (first, last) = (marks[first_row], marks[rows - 1]);
    let count = (last - first) / stride + 1;
    ensure!(count <= MAX_WINDOWS, Limit, "{count} windows are too many; raise step");

    let ends = (0..count).map(|place| first + place * stride).chain([last]);
    let mut stops: Vec<usize> = ends.map(|end| up_to(&marks, end)).collect();
    stops.dedup();
    let all = stops.into_iter().map(|stop| up_to(&places, places[stop - 1] - length)..stop);
    let filled: Vec<_> = all.filter(|rows| rows.len() > FEWEST_ROWS).collect();
    ensure!(
        !filled.is_empty(),
        "too few rows: no window has more than {FEWEST_ROWS}; lengthen it. As text, months are '6mo'"
    );
    Ok(filled)
}

/// Refuses `windows` whose scans would not fit in memory together, on data of this size.
pub fn check_size(
    windows: &[Range<usize>],
    (rows, series, values): (usize, usize, usize),
    settings: &Settings,
) -> Result<()> {
    let [sources, targets] = [&settings.sources, &settings.targets]
        .map(|list| list.as_ref().map_or(series, Vec::len) as f64);
    let kept = if settings.links_only { 0.05 } else { 1.0 };
    let pairs = windows.len() as f64 * sources * targets * kept;
    let copies = windows.iter().map(Range::len).sum::<usize>() as f64 / rows as f64;
    let bytes = pairs * PAIR_BYTES + copies * values as f64 * VALUE_BYTES;
    let too_many = format!("{} windows of {series} series are too many", windows.len());
    ensure!(bytes <= MAX_BYTES, Limit, "{too_many}; raise step");
    let fits = check_room::<u8>(bytes as usize, "").is_ok();
    ensure!(fits, Limit, "{too_many} for the memory available; raise step");
    Ok(())
}
