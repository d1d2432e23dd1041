//! Arguments and results that the conformal bindings share.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::conformal::{Interval, Significance};
use crate::error::{Result, ensure};

pub(super) type Reals<'py> = Bound<'py, PyArray1<f64>>;
pub(super) type Array1d<'py> = PyReadonlyArray1<'py, f64>;

pub(super) fn levels(rates: &[f64]) -> Result<Vec<Significance>> {
    rates.iter().map(|&rate| Significance::new(rate)).collect()
}

pub(super) fn optional<'a>(line: &'a Option<Array1d<'_>>) -> PyResult<Option<&'a [f64]>> {
    Ok(line.as_ref().map(|line| line.as_slice()).transpose()?)
}

/// Each row's delay, from one value or one for each step. Infinity means never.
pub(super) fn delay_of(
    delays: &[f64],
    steps: usize,
) -> Result<impl Fn(usize) -> Option<u64> + Sync> {
    ensure!([1, steps].contains(&delays.len()), "give one delay, or one for each step");
    Ok(|row: usize| {
        let delay = delays[row.min(delays.len() - 1)];
        delay.is_finite().then_some(delay as u64)
    })
}

/// The lower and upper end of each interval, in one line.
pub(super) fn ends(py: Python<'_>, intervals: Vec<Interval>) -> Reals<'_> {
    let ends: Vec<[f64; 2]> = intervals.into_iter().map(|it| [it.lower, it.upper]).collect();
    ends.into_flattened().into_pyarray(py)
}
