//! `prequential._core.portfolio`.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::call::long_call;
use super::numbers::{Numbers, with_view};
use super::predict::AnyPredictor;
use crate::error::{ensure, with_room};
use crate::portfolio::{self, Prior, Relatives, Settings};

type Array<'py> = Bound<'py, PyArray1<f64>>;
/// The weights, the log wealth, and the relative error or the gap.
type Run<'py> = PyResult<(Array<'py>, Array<'py>, f64)>;

/// Checked price relatives.
#[pyclass(frozen, module = "prequential._core.portfolio")]
struct Market(Relatives);

#[pymethods]
impl Market {
    /// `values` is (days, assets), and `kind` "prices", "returns" or "relatives".
    #[new]
    fn new(py: Python<'_>, values: Numbers<'_>, kind: &str) -> PyResult<Self> {
        let values = values.view();
        let market = long_call(py, None, |_| {
            let shape = values.shape();
            ensure!(shape.len() == 2, "expected an array of shape (days, assets), not {shape:?}");
            let mut cells = with_room(shape[0] * shape[1], "a copy of the data")?;
            with_view!(&values, values => values.iter().for_each(|&x| cells.push(x as f64)));
            match kind {
                "prices" => Relatives::from_prices(shape[1], cells),
                "returns" => Relatives::from_returns(shape[1], cells),
                _ => Relatives::new(shape[1], cells),
            }
        });
        market.map(Self)
    }

    /// The fund of funds of `model`, or else Cover's portfolio. `settings` is whether the prior is
    /// Dirichlet(1/2), the cost, the samples and the seed.
    fn run<'py>(
        &self,
        py: Python<'py>,
        model: Option<AnyPredictor>,
        settings: (bool, f64, usize, u64),
        threads: Option<usize>,
    ) -> Run<'py> {
        let (half, cost, samples, seed) = settings;
        let prior = if half { Prior::DirichletHalf } else { Prior::Uniform };
        let settings = Settings { prior, cost, samples, seed };
        let run = long_call(py, threads, |runner| match model {
            Some(model) => portfolio::fund_of_funds(&self.0, &model.0, &settings, runner),
            None => portfolio::universal(&self.0, &settings, runner),
        })?;
        Ok((run.weights.into_pyarray(py), run.log2_wealth.into_pyarray(py), run.relative_error))
    }

    fn best_constant<'py>(&self, py: Python<'py>) -> Run<'py> {
        let best = long_call(py, None, |runner| portfolio::best_constant(&self.0, runner))?;
        Ok((best.weights.into_pyarray(py), best.log2_wealth.into_pyarray(py), best.log2_gap))
    }

    fn log2_holdings<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        Ok(long_call(py, None, |runner| self.0.log2_holdings(runner))?.into_pyarray(py))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Market>()
}
