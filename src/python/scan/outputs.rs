//! A scan's results, as columns for polars.

use std::mem::take;
use std::time::Duration;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::inputs::Named;
use crate::error::with_room;
use crate::python::pickle::{Pickled, pickled, unpickled};
use crate::scan::{self, Delay, LagTest, Link, SeriesInfo, Shifted};

/// A dictionary with one column per `name => value`, each value computed from `$row`.
macro_rules! columns {
    ($py:expr, $rows:expr, $row:ident; arrays: $($name:literal => $value:expr),*;
     lists: $($list_name:literal => $list_value:expr),*) => {{
        let columns = PyDict::new($py);
        $(columns.set_item($name, $rows.iter().map(|$row| $value).collect::<Vec<_>>().into_pyarray($py))?;)*
        $(columns.set_item($list_name, $rows.iter().map(|$row| $list_value).collect::<Vec<_>>())?;)*
        columns
    }};
}
pub(super) use columns;

/// The verdicts on some sources' pairs.
#[pyclass(name = "Part", module = "prequential._core.scan")]
pub struct PyPart(pub scan::Part);

#[pymethods]
impl PyPart {
    #[new]
    fn new(py: Python<'_>, state: &[u8]) -> PyResult<Self> {
        unpickled(py, state).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, &self.0)
    }
}

/// Rows of pairs.
#[pyclass(name = "Table", module = "prequential._core.scan")]
pub struct PyTable(pub scan::Table);

#[pymethods]
impl PyTable {
    #[new]
    fn unpickle<'py>(py: Python<'py>, state: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        match unpickled(py, state) {
            Ok(table) => Ok(Bound::new(py, Self(table))?.into_any()),
            Err(refusal) => super::first_format::table(py, state, refusal),
        }
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, &self.0)
    }

    #[getter]
    fn tests(&self) -> usize {
        self.0.tests()
    }

    fn significant(&self, fdr: f64) -> Self {
        Self(self.0.significant(fdr))
    }

    fn leaders<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let leaders = self.0.leaders();
        Ok(columns!(py, leaders, leader;
            arrays: "series" => leader.series as u32, "net_lead" => leader.net_lead;
            lists:
        ))
    }

    /// Hands the columns over, and leaves the table empty. With `is_square`, every series is
    /// a source and a target, so a complete table's pairs are implied.
    fn take_columns<'py>(
        &mut self,
        py: Python<'py>,
        is_square: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (table, columns) = (take(&mut self.0), PyDict::new(py));
        if !(is_square && table.is_complete()) {
            for (side, name) in ["source", "target"].into_iter().enumerate() {
                let mut series = with_room(table.len(), "the table of pairs")?;
                let pairs = (0..table.len()).map(|row| <[usize; 2]>::from(table.pair(row)));
                series.extend(pairs.map(|pair| pair[side] as u32));
                columns.set_item(name, series.into_pyarray(py))?;
            }
        }
        columns.set_item("lag", table.lag.into_pyarray(py))?;
        columns.set_item("bits", table.bits.into_pyarray(py))?;
        columns.set_item("p", table.p.into_pyarray(py))?;
        columns.set_item("q", table.q.into_pyarray(py))?;
        columns.set_item("n", table.n.into_pyarray(py))?;
        Ok(columns)
    }
}

pub fn links<'py>(py: Python<'py>, links: &[Link]) -> PyResult<Bound<'py, PyDict>> {
    let micros = |link: &Link, part: fn(Delay) -> Duration| {
        link.delay.map_or(0, |delay| part(delay).as_micros() as i64)
    };
    Ok(columns!(py, links, link;
        arrays: "source" => link.source as u32, "target" => link.target as u32, "lag" => link.lag,
            "bits" => link.bits, "p" => link.p, "q" => link.q, "n" => link.n, "effect" => link.effect,
            "shape" => link.shape as u8, "direct" => link.direct,
            "explained_by" => link.explained_by.map_or(u32::MAX, |rival| rival as u32),
            "through" => link.through as u8, "bp" => link.bp, "bp_low" => link.bp_low,
            "bp_high" => link.bp_high, "faded" => link.faded.map_or(2, u8::from),
            "delay" => micros(link, |delay| delay.estimate),
            "delay_low" => micros(link, |delay| delay.low),
            "delay_high" => micros(link, |delay| delay.high);
        lists:
    ))
}

pub fn profile<'py>(py: Python<'py>, tests: &[LagTest]) -> PyResult<Bound<'py, PyDict>> {
    Ok(columns!(py, tests, test;
        arrays: "lag" => test.lag as i16, "bits" => test.bits, "p" => test.p, "n" => test.n,
            "effect" => test.effect;
        lists:
    ))
}

pub fn cross_correlation<'py>(py: Python<'py>, curve: &[Shifted]) -> PyResult<Bound<'py, PyDict>> {
    Ok(columns!(py, curve, point;
        arrays: "shift" => point.shift, "correlation" => point.correlation, "error" => point.error;
        lists:
    ))
}

pub fn info<'py>(
    py: Python<'py>,
    info: &[SeriesInfo],
    groups: Vec<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let columns = columns!(py, info, series;
        arrays: ;
        lists: "reading" => series.reading.name(), "moves" => series.moves, "dropped" => series.dropped,
            "interpolated" => series.interpolated, "exchange" => series.exchange.as_deref(),
            "clock_in_doubt" => series.clock_in_doubt,
            "skipped" => series.skipped.map(Named::name), "duplicate_of" => series.duplicate_of
    );
    columns.set_item("shares_clock_with", groups)?;
    Ok(columns)
}
