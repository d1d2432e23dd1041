//! Closing times.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::Runner;
use crate::python::call::long_call;
use crate::python::numbers::Numbers;
use crate::scan::{self, Clock, Close, Columns, Shown, Stated};

/// A close as text, or a customary one for each date.
#[derive(FromPyObject)]
pub enum StatedArgument {
    Close(String),
    Customary(Vec<i64>),
}

/// Each clock's closes and whether it is certain; each series' clock; and each series' label.
type ClockLists<'py> =
    (Vec<(Option<Bound<'py, PyArray1<i64>>>, bool)>, Vec<Option<usize>>, Vec<Option<String>>);

#[pyfunction]
pub fn find_clocks<'py>(
    py: Python<'py>,
    series: Vec<(String, Option<StatedArgument>)>,
    days: PyReadonlyArray1<i32>,
    values: Option<Numbers>,
) -> PyResult<ClockLists<'py>> {
    let series = series.iter().map(|(name, stated)| match stated {
        None => (name.as_str(), Stated::Nothing),
        Some(StatedArgument::Close(text)) => (name.as_str(), Stated::Close(text)),
        Some(StatedArgument::Customary(closes)) => (name.as_str(), Stated::Customary(closes)),
    });
    let (series, days) = (series.collect::<Vec<_>>(), days.as_array().to_vec());
    let values = values.as_ref().map(Numbers::view);
    let values = values.as_ref().map(|values| values as &dyn Columns);
    let find = |runner: &Runner| scan::find_clocks(&series, &days, values, runner);
    let found = long_call(py, Some(1), find)?;
    let clocks = found.clocks.into_iter().map(|clock| match clock {
        Clock::Closes(closes) => (Some(closes.into_pyarray(py)), true),
        Clock::Customary(closes) => (Some(closes.into_pyarray(py)), false),
        Clock::Together => (None, true),
        Clock::Unknown => (None, false),
    });
    Ok((clocks.collect(), found.clock_of, found.labels))
}

/// The kind of market that a name shows, and its close if it has one.
#[pyfunction]
pub fn shown_by(name: &str) -> (Option<&'static str>, Option<&'static str>) {
    let shown = Shown::by(name);
    let kind = shown.map(|shown| match shown {
        Shown::Exchange(_) => "exchange",
        Shown::Settlement(_) => "settlement",
        Shown::Coin => "coin",
        Shown::Currency => "currency",
        Shown::Snapshot => "snapshot",
        Shown::Unknown => "unknown",
    });
    (kind, shown.and_then(Shown::close))
}

#[pyfunction]
pub fn zone_of(close: &str) -> PyResult<String> {
    Ok(close.parse::<Close>()?.zone_name().into())
}
