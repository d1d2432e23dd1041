//! `prequential._core.denoise`.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::call::long_call;
use super::predict::AnyPredictor;
use super::symbols::Symbols;
use crate::Result;
use crate::denoise::{self, Channel, MAX_SYMBOLS};
use crate::symbols::Symbol;

type Actions<'py> = PyResult<Bound<'py, PyArray1<Symbol>>>;
/// The channel's matrix and the loss, row after row.
type Matrices = (Vec<f64>, Option<Vec<f64>>);

fn channel(alphabet: usize, (matrix, loss): Matrices) -> Result<Channel> {
    let channel = Channel::new(alphabet, matrix)?;
    match loss {
        Some(loss) => channel.with_loss(&loss),
        None => Ok(channel),
    }
}

#[pyfunction]
fn two_sided<'py>(
    py: Python<'py>,
    noisy: Symbols<'py>,
    matrices: Matrices,
    depth: Option<usize>,
    threads: Option<usize>,
) -> Actions<'py> {
    let (m, noisy) = (noisy.alphabet, noisy.view());
    long_call(py, threads, |runner| denoise::denoise(&noisy, &channel(m, matrices)?, depth, runner))
        .map(|actions| actions.into_pyarray(py))
}

#[pyfunction]
fn causal<'py>(
    py: Python<'py>,
    noisy: Symbols<'py>,
    matrices: Matrices,
    model: Option<AnyPredictor>,
) -> Actions<'py> {
    let (m, noisy) = (noisy.alphabet, noisy.view());
    let actions = long_call(py, None, |runner| {
        let channel = channel(m, matrices)?;
        match model {
            Some(mut model) => denoise::filter(&noisy, &channel, &mut model.0, runner),
            None => {
                denoise::filter(&noisy, &channel, &mut denoise::default_model(&channel)?, runner)
            }
        }
    })?;
    Ok(actions.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_SYMBOLS", MAX_SYMBOLS)?;
    module.add_function(wrap_pyfunction!(two_sided, module)?)?;
    module.add_function(wrap_pyfunction!(causal, module)?)
}
