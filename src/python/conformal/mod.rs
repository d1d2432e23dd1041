//! `prequential._core.conformal`.

mod adaptive;
mod arrays;
mod engine;
mod held_out;
mod martingale;
mod split;

use pyo3::prelude::*;

use super::call::long_call;
use super::predict::AnyPredictor;
use super::symbols::Symbols;
use crate::conformal::{self, Significance};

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
