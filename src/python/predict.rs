//! `prequential._core.predict`, and the [`AnyPredictor`] argument that other bindings take.

use numpy::{IntoPyArray, PyArray1};
use pyo3::intern;
use pyo3::prelude::*;

use super::call::long_call;
use super::pickle::{Pickled, unpickled};
use super::shared::Shared;
use super::symbols::Symbols;
use crate::error::{Result, ensure};
use crate::information::EntropyRate;
use crate::predict::{self, Ctw, Dirichlet, Lz78, Markov, Model, Ppm, Predictor, TreePrior};
use crate::symbols::Symbol;
use crate::{Error, Runner};

fn cloned(model: &Model) -> Result<Model> {
    model.check_room(1).map(|()| model.clone())
}

/// An argument that is any Python predictor (`CTW`, `KT`, ...), as a copy of its state.
pub struct AnyPredictor(pub Model);

impl<'py> FromPyObject<'_, 'py> for AnyPredictor {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let py = object.py();
        let state = object.getattr(intern!(py, "_state")).ok();
        let Some(state) = state.and_then(|state| state.cast_into::<Learnt>().ok()) else {
            let found = object.get_type().name()?;
            let message = format!("expected a predictor such as CTW(2), not a {found}");
            return Err(Error::Input(message).into());
        };
        state.get().0.brief(py, |model| cloned(model).map(Self))
    }
}

pub type FloatArray<'py, T> = PyResult<Bound<'py, PyArray1<T>>>;

/// What a Python predictor has learnt.
#[pyclass(name = "State", frozen, module = "prequential._core.predict")]
struct Learnt(Shared<Model>);

impl From<Model> for Learnt {
    fn from(model: Model) -> Self {
        Self(Shared::new(model))
    }
}

#[pymethods]
impl Learnt {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        unpickled::<Model>(py, saved).map(Self::from)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        self.0.pickled(py)
    }

    #[staticmethod]
    fn dirichlet(pseudo_counts: Vec<f64>) -> PyResult<Self> {
        Ok(Model::Dirichlet(Dirichlet::new(pseudo_counts)?).into())
    }

    #[staticmethod]
    fn markov(alphabet: usize, order: usize) -> PyResult<Self> {
        Ok(Model::Markov(Markov::new(alphabet, order)?).into())
    }

    #[staticmethod]
    fn lz78(alphabet: usize) -> PyResult<Self> {
        Ok(Model::Lz78(Lz78::new(alphabet)?).into())
    }

    #[staticmethod]
    fn ctw(alphabet: usize, depth: usize, beta: Option<f64>) -> PyResult<Self> {
        Ok(Model::Ctw(Ctw::with_prior(TreePrior::new(alphabet, depth, beta)?)).into())
    }

    #[staticmethod]
    fn ppm(alphabet: usize, depth: usize) -> PyResult<Self> {
        Ok(Model::Ppm(Ppm::new(alphabet, depth)?).into())
    }

    fn copy(&self, py: Python<'_>) -> PyResult<Self> {
        self.0.brief(py, |model| cloned(model).map(Self::from))
    }

    fn log2_prob(&self, py: Python<'_>) -> PyResult<f64> {
        self.0.brief(py, |model| Ok(model.log2_prob()))
    }

    fn predict<'py>(&self, py: Python<'py>) -> FloatArray<'py, f64> {
        let probs = self.0.brief(py, |model| {
            let mut probs = vec![0.0; model.alphabet()];
            model.predict(&mut probs);
            Ok(probs)
        })?;
        Ok(PyArray1::from_slice(py, &probs))
    }

    fn update(&self, py: Python<'_>, symbol: Symbol) -> PyResult<()> {
        self.0.brief(py, |model| {
            ensure!((symbol as usize) < model.alphabet(), "{symbol} is outside the alphabet");
            model.reserve(1)?;
            model.update(symbol);
            Ok(())
        })
    }

    fn restart(&self, py: Python<'_>) -> PyResult<()> {
        self.0.brief(py, |model| {
            model.restart();
            Ok(())
        })
    }

    fn await_context(&self, py: Python<'_>) -> PyResult<()> {
        self.0.brief(py, |model| {
            model.await_context();
            Ok(())
        })
    }

    fn learn(&self, py: Python<'_>, symbols: Symbols<'_>) -> PyResult<()> {
        let symbols = symbols.view();
        self.0.long(py, |model, runner| predict::learn(model, &symbols, runner))
    }

    fn laws<'py>(&self, py: Python<'py>, symbols: Symbols<'py>) -> FloatArray<'py, f64> {
        let symbols = symbols.view();
        let laws = self.0.long(py, |model, runner| predict::laws(model, &symbols, runner))?;
        Ok(laws.into_pyarray(py))
    }

    fn code_lengths<'py>(&self, py: Python<'py>, symbols: Symbols<'py>) -> FloatArray<'py, f64> {
        let symbols = symbols.view();
        let bits =
            self.0.long(py, |model, runner| predict::code_lengths(model, &symbols, runner))?;
        Ok(bits.into_pyarray(py))
    }

    fn sample<'py>(&self, py: Python<'py>, steps: usize, seed: u64) -> FloatArray<'py, Symbol> {
        let draw = |model: &mut Model, runner: &Runner| {
            predict::sample(&mut cloned(model)?, steps, seed, runner)
        };
        Ok(self.0.long(py, draw)?.into_pyarray(py))
    }
}

#[pyfunction]
fn best_action(law: Vec<f64>, loss: Vec<f64>) -> PyResult<usize> {
    Ok(predict::best_action(&law, &loss)?)
}

#[pyfunction]
fn backward_estimate(py: Python<'_>, symbols: Symbols<'_>) -> PyResult<(Vec<f64>, usize)> {
    let (alphabet, symbols) = (symbols.alphabet, symbols.view());
    let estimate = long_call(py, None, |run| predict::backward_estimate(&symbols, alphabet, run))?;
    Ok((estimate.law, estimate.recurrences))
}

/// Bits per step, the steps scored, and whether PPM gave them.
#[pyfunction]
fn least_entropy_rate(
    py: Python<'_>,
    symbols: Symbols<'_>,
    depth: usize,
) -> PyResult<(f64, u64, bool)> {
    let (prior, symbols) = (TreePrior::new(symbols.alphabet, depth, None)?, symbols.view());
    let (rate, model) = long_call(py, None, |runner| EntropyRate::least(&symbols, prior, runner))?;
    Ok((rate.bits, rate.steps, matches!(model, Model::Ppm(_))))
}

#[pyfunction]
fn nml_regret(alphabet: usize, horizon: u64) -> PyResult<f64> {
    Ok(predict::nml_regret(alphabet, horizon)?)
}

#[pyfunction]
fn nml_log2_prob(py: Python<'_>, symbols: Symbols<'_>) -> PyResult<f64> {
    let (alphabet, symbols) = (symbols.alphabet, symbols.view());
    long_call(py, None, |runner| predict::nml_log2_prob(&symbols, alphabet, runner))
}

/// The upper and lower bounds, the prior and the mixture.
#[pyfunction]
fn minimax_redundancy(
    py: Python<'_>,
    laws: Vec<f64>,
    outcomes: usize,
) -> PyResult<(f64, f64, Vec<f64>, Vec<f64>)> {
    let best = long_call(py, None, |runner| predict::minimax_redundancy(&laws, outcomes, runner))?;
    Ok((best.bits, best.lower_bits, best.prior, best.mixture))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(backward_estimate, module)?)?;
    module.add_function(wrap_pyfunction!(best_action, module)?)?;
    module.add_function(wrap_pyfunction!(least_entropy_rate, module)?)?;
    module.add_function(wrap_pyfunction!(minimax_redundancy, module)?)?;
    module.add_function(wrap_pyfunction!(nml_log2_prob, module)?)?;
    module.add_function(wrap_pyfunction!(nml_regret, module)?)?;
    module.add_class::<Learnt>()
}
