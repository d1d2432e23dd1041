//! `prequential._core.portfolio`.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::call::long_call;
use super::numbers::Numbers;
use super::predict::AnyPredictor;
use crate::error::{check_room, ensure};
use crate::portfolio::{self, Prior, Relatives, Settings};

type WeightsArray<'py> = Bound<'py, PyArray1<f64>>;
/// The weights, the log wealth, and the relative error or the gap.
type Invested<'py> = PyResult<(WeightsArray<'py>, WeightsArray<'py>, f64)>;

/// Checked price relatives.
#[pyclass(name = "Market", frozen, module = "prequential._core.portfolio")]
struct PyMarket(Relatives);

#[pymethods]
impl PyMarket {
    /// `values` is (days, assets), and `kind` "prices", "returns" or "relatives".
    #[new]
    fn new(py: Python<'_>, values: Numbers<'_>, kind: &str) -> PyResult<Self> {
        let values = values.view();
        let market = long_call(py, None, |runner| {
            let shape = values.shape();
            ensure!(shape.len() == 2, "expected an array of shape (days, assets), not {shape:?}");
            let cells = values.to_reals(runner)?;
            match kind {
                "prices" => Relatives::from_prices(shape[1], cells),
                "returns" => Relatives::from_returns(shape[1], cells),
                _ => Relatives::new(shape[1], cells),
            }
        });
        market.map(Self)
    }

    /// Refuses a market that is too large, before any pass over its values.
    #[staticmethod]
    fn check_size(days: usize, assets: usize) -> PyResult<()> {
        let cells = days.saturating_mul(assets);
        portfolio::check_shape(assets, cells)?;
        Ok(check_room::<[f64; 2]>(cells, "the market with its weights")?)
    }

    /// The fund of funds of `model`, or else Cover's portfolio. `settings` is whether the prior is
    /// Dirichlet(1/2), the cost, the samples and the seed.
    fn run<'py>(
        &self,
        py: Python<'py>,
        model: Option<AnyPredictor>,
        settings: (bool, f64, usize, u64),
        threads: Option<usize>,
    ) -> Invested<'py> {
        let (half, cost, samples, seed) = settings;
        let prior = if half { Prior::DirichletHalf } else { Prior::Uniform };
        let settings = Settings { prior, cost, samples, seed };
        let run = long_call(py, threads, |runner| match model {
            Some(AnyPredictor(model)) => {
                model.check_room(runner.threads().min(portfolio::BATCHES))?;
                portfolio::fund_of_funds(&self.0, &model, &settings, runner)
            }
            None => portfolio::universal(&self.0, &settings, runner),
        })?;
        Ok((run.weights.into_pyarray(py), run.log2_wealth.into_pyarray(py), run.relative_error))
    }

    fn best_constant<'py>(&self, py: Python<'py>) -> Invested<'py> {
        let best = long_call(py, None, |runner| portfolio::best_constant(&self.0, runner))?;
        Ok((best.weights.into_pyarray(py), best.log2_wealth.into_pyarray(py), best.log2_gap))
    }

    fn log2_holdings<'py>(&self, py: Python<'py>) -> PyResult<WeightsArray<'py>> {
        Ok(long_call(py, None, |runner| self.0.log2_holdings(runner))?.into_pyarray(py))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyMarket>()
}
