//! The two parts of a pickled scan result that release 0.1.0 wrote in its own layout.
//!
//! Its series were prepared for tests that are gone, so they cannot become today's types.
//! `_older/leads.py` builds the result from the plain values that are read here.

use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::python::pickle::unpickled;
use crate::saved::Saved;

/// A series' reading, moves, dropped values, reason for being skipped, and earlier copy.
type FirstInfo = (u32, usize, usize, Option<u32>, Option<usize>);

// These are only read past. An enum with no fields is stored as a `u32`.
type FirstSettings =
    (Option<usize>, f64, Option<u32>, u32, Vec<usize>, FirstMeasure, u64, Option<Duration>, bool);
type FirstSeries =
    (Vec<u8>, Vec<u8>, Option<(Vec<u8>, Vec<u32>)>, Vec<f64>, Vec<u32>, usize, [u64; 12]);
type FirstTiming = (Vec<i64>, Vec<i64>, i64);
type FirstSchedule = ([FirstTiming; 2], i64, Option<usize>, [Vec<u64>; 3], [bool; 2]);

#[derive(Serialize, Deserialize)]
enum FirstMeasure {
    Counts,
    Lagged(u32),
    Granger,
}

#[derive(Serialize, Deserialize)]
struct FirstScan {
    settings: FirstSettings,
    kind: u32,
    lags: usize,
    every_micros: Option<i64>,
    info: Vec<FirstInfo>,
    series: Vec<FirstSeries>,
    schedules: Vec<FirstSchedule>,
    one_clock: bool,
}

impl Saved for FirstScan {
    const NAME: &'static str = "prepared scan";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        Ok(())
    }
}

/// The pickle holds the same rows as arrays, so nothing is read but the envelope.
#[derive(Serialize, Deserialize)]
struct FirstTable;

impl Saved for FirstTable {
    const NAME: &'static str = "table of pairs";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        Ok(())
    }
}

/// A first-format scan as a tuple, or else `refusal`, which says why it is not one of today's.
pub fn scan<'py>(py: Python<'py>, state: &[u8], refusal: PyErr) -> PyResult<Bound<'py, PyAny>> {
    let scan: FirstScan = unpickled(py, state).map_err(|_| refusal)?;
    (scan.kind, scan.every_micros, scan.info, scan.one_clock).into_bound_py_any(py)
}

/// A first-format table as `None`, or else `refusal`.
pub fn table<'py>(py: Python<'py>, state: &[u8], refusal: PyErr) -> PyResult<Bound<'py, PyAny>> {
    unpickled::<FirstTable>(py, state).map_err(|_| refusal)?;
    Ok(py.None().into_bound(py))
}
