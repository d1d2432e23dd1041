//! `prequential._core.conformal`.

mod adaptive;
mod engine;
mod held_out;
mod martingale;
mod split;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::call::long_call;
use super::predict::AnyPredictor;
use super::symbols::Symbols;
use crate::conformal::{self, Interval, Significance};
use crate::error::{Result, ensure};

type Reals<'py> = Bound<'py, PyArray1<f64>>;
type Array1d<'py> = PyReadonlyArray1<'py, f64>;

fn levels(rates: &[f64]) -> Result<Vec<Significance>> {
    rates.iter().map(|&rate| Significance::new(rate)).collect()
}

fn optional<'a>(line: &'a Option<Array1d<'_>>) -> PyResult<Option<&'a [f64]>> {
    Ok(line.as_ref().map(|line| line.as_slice()).transpose()?)
}

/// Each row's delay, from one value or one for each step. Infinity means never.
fn delay_of(delays: &[f64], steps: usize) -> Result<impl Fn(usize) -> Option<u64> + Sync> {
    ensure!([1, steps].contains(&delays.len()), "give one delay, or one for each step");
    Ok(|row: usize| {
        let delay = delays[row.min(delays.len() - 1)];
        delay.is_finite().then_some(delay as u64)
    })
}

/// The lower and upper end of each interval, in one line.
fn ends(py: Python<'_>, intervals: Vec<Interval>) -> Reals<'_> {
    let ends: Vec<[f64; 2]> = intervals.into_iter().map(|it| [it.lower, it.upper]).collect();
    ends.into_flattened().into_pyarray(py)
}

/// The largest p-value that this error rate rejects.
#[pyfunction]
fn threshold(rate: f64) -> PyResult<f64> {
    Ok(Significance::new(rate)?.threshold())
}

/// The deficiency, its p-value, the summary's bits, the log size of its class and the code length.
#[pyfunction]
fn deficiency(
    py: Python<'_>,
    symbols: Symbols<'_>,
    order: usize,
    mut predictor: AnyPredictor,
) -> PyResult<(f64, f64, f64, f64, f64)> {
    let symbols = symbols.view();
    let found = long_call(py, None, |runner| {
        conformal::deficiency(&symbols, order, &mut predictor.0, runner)
    })?;
    Ok((found.bits(), found.p_value(), found.summary_bits, found.log2_count, found.code_length))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<adaptive::Tracker>()?;
    module.add_class::<engine::PyEngine>()?;
    module.add_class::<held_out::HeldOut>()?;
    module.add_class::<martingale::Jumper>()?;
    module.add_class::<martingale::Shifts>()?;
    module.add_class::<split::Isotonic>()?;
    module.add_function(wrap_pyfunction!(held_out::p_values, module)?)?;
    module.add_function(wrap_pyfunction!(split::cdf, module)?)?;
    module.add_function(wrap_pyfunction!(split::crps, module)?)?;
    module.add_function(wrap_pyfunction!(split::intervals, module)?)?;
    module.add_function(wrap_pyfunction!(split::quantile, module)?)?;
    module.add_function(wrap_pyfunction!(split::residuals, module)?)?;
    module.add_function(wrap_pyfunction!(split::set_scores, module)?)?;
    module.add_function(wrap_pyfunction!(split::venn_abers, module)?)?;
    module.add_function(wrap_pyfunction!(martingale::martingale_alarm, module)?)?;
    module.add_function(wrap_pyfunction!(martingale::martingale_p_value, module)?)?;
    module.add_function(wrap_pyfunction!(martingale::martingale_rise, module)?)?;
    module.add_function(wrap_pyfunction!(threshold, module)?)?;
    module.add_function(wrap_pyfunction!(deficiency, module)?)
}
