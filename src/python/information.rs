//! `prequential._core.information`.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::call::long_call;
use super::pickle::{Pickled, unpickled};
use super::predict::{AnyPredictor, FloatArray};
use super::shared::Shared;
use super::symbols::Symbols;
use crate::Runner;
use crate::error::{Result, with_room};
use crate::information::{self, DirectedInformation, Flow, Running};
use crate::predict::TreePrior;
use crate::symbols::{Sequence, Symbol};

/// Forward, reverse, mutual, lagged and instantaneous.
pub(super) fn parts(flow: Flow) -> [f64; 5] {
    [flow.forward, flow.reverse, flow.mutual(), flow.lagged, flow.instantaneous()]
}

fn kept(all: bool) -> Running {
    if all { Running::All } else { Running::Thinned }
}

/// The rows of running values, laid end to end.
fn flatten<const N: usize>(rows: impl Iterator<Item = [f64; N]>) -> Result<Vec<f64>> {
    let mut cells = with_room(rows.size_hint().0 * N, "the running values")?;
    cells.extend(rows.flatten());
    Ok(cells)
}

#[pyclass(name = "Stream", frozen, module = "prequential._core.information")]
struct PyStream(Shared<DirectedInformation>);

#[pymethods]
impl PyStream {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        unpickled(py, saved).map(Shared::new).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        self.0.pickled(py)
    }

    /// On context trees of this depth, or on what `predictor(alphabet)` makes.
    #[staticmethod]
    fn start(
        estimator: &str,
        alphabets: (usize, usize),
        depth: usize,
        predictor: Option<Bound<'_, PyAny>>,
        running: bool,
    ) -> PyResult<Self> {
        let (estimator, (source, target)) = (estimator.parse()?, alphabets);
        let stream = match predictor {
            None => DirectedInformation::with_ctw(estimator, source, target, depth)?,
            Some(predictor) => DirectedInformation::new(estimator, source, target, |alphabet| {
                PyResult::Ok(predictor.call1((alphabet,))?.extract::<AnyPredictor>()?.0)
            })?,
        };
        Ok(Self(Shared::new(stream.keeping(kept(running)))))
    }

    fn copy(&self, py: Python<'_>) -> PyResult<Self> {
        self.0.brief(py, |stream| {
            stream.check_room(1)?;
            Ok(Self(Shared::new(stream.clone())))
        })
    }

    fn update(&self, py: Python<'_>, source: Symbols<'_>, target: Symbols<'_>) -> PyResult<()> {
        let (source, target) = (source.view(), target.view());
        self.0.long(py, |stream, runner| stream.update(&source, &target, runner))
    }

    fn step(&self, py: Python<'_>, source: Symbol, target: Symbol) -> PyResult<()> {
        self.0.brief(py, |stream| stream.update(&[source], &[target], &Runner::default()))
    }

    fn steps(&self, py: Python<'_>) -> PyResult<u64> {
        self.0.brief(py, |stream| Ok(stream.steps()))
    }

    fn rate(&self, py: Python<'_>) -> PyResult<[f64; 5]> {
        self.0.brief(py, |stream| stream.rate().map(parts))
    }

    fn corrected(&self, py: Python<'_>, null_mean: [f64; 5]) -> PyResult<[f64; 5]> {
        let [forward, reverse, _, lagged, _] = null_mean;
        self.0.brief(py, |stream| stream.corrected(Flow { forward, reverse, lagged }).map(parts))
    }

    /// The distinct symbols of the source and of the target, and whether they are one series.
    fn seen(&self, py: Python<'_>) -> PyResult<(usize, usize, bool)> {
        self.0.brief(py, |stream| {
            let [source, target, _] = stream.symbols_seen();
            Ok((source, target, stream.is_duplicate()))
        })
    }

    fn running<'py>(&self, py: Python<'py>) -> FloatArray<'py, f64> {
        let row = |(steps, flow): (u64, Flow)| {
            let [forward, reverse, mutual, lagged, instantaneous] = parts(flow);
            [steps as f64, forward, reverse, mutual, lagged, instantaneous]
        };
        Ok(self.0.long(py, |stream, _| flatten(stream.running().map(row)))?.into_pyarray(py))
    }

    fn null_mean(
        &self,
        py: Python<'_>,
        source: Symbols<'_>,
        target: Symbols<'_>,
    ) -> PyResult<[f64; 5]> {
        let (source, target) = (source.view(), target.view());
        self.0.long(py, |stream, runner| {
            let shifts = information::null_shifts(source.len());
            stream.null_mean(&source, &target, shifts, runner).map(parts)
        })
    }
}

/// Bits per step, and the steps scored.
#[pyfunction]
fn entropy_rate(
    py: Python<'_>,
    symbols: Symbols<'_>,
    depth: usize,
    beta: Option<f64>,
) -> PyResult<(f64, u64)> {
    let (prior, symbols) = (TreePrior::new(symbols.alphabet, depth, beta)?, symbols.view());
    let rate = long_call(py, None, |runner| information::entropy_rate(&symbols, prior, runner))?;
    Ok((rate.bits, rate.steps))
}

/// Rows of the steps scored and the bits per step, laid end to end.
#[pyfunction]
fn running_entropy_rate<'py>(
    py: Python<'py>,
    symbols: Symbols<'py>,
    mut predictor: AnyPredictor,
    all: bool,
) -> FloatArray<'py, f64> {
    let symbols = symbols.view();
    let rows = long_call(py, None, |runner| {
        let curve =
            information::running_entropy_rate(&mut predictor.0, &symbols, kept(all), runner)?;
        flatten(curve.points().map(|(steps, bits)| [steps as f64, bits / steps as f64]))
    })?;
    Ok(rows.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(entropy_rate, module)?)?;
    module.add_function(wrap_pyfunction!(running_entropy_rate, module)?)?;
    module.add_class::<PyStream>()
}
