//! `prequential._core.portfolio`.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::call::long_call;
use super::numbers::Numbers;
use super::predict::AnyPredictor;
use super::scan::Named;
use crate::error::{check_room, ensure};
use crate::portfolio::{self, Jumps, Prior, Quotes, Settings, Tradable};
use crate::scan::Kind;

type WeightsArray<'py> = Bound<'py, PyArray1<f64>>;
/// The weights, the log wealth, and the relative error or the gap.
type Invested<'py> = PyResult<(WeightsArray<'py>, WeightsArray<'py>, f64)>;

/// Checked price relatives, and what was assumed to make them.
#[pyclass(name = "Market", frozen, module = "prequential._core.portfolio")]
struct PyMarket(Tradable);

#[pymethods]
impl PyMarket {
    /// `values` is (days, assets). `panel` has the names, the times and the stated kind of a table
    /// that is no bare array.
    #[new]
    fn new(
        py: Python<'_>,
        values: Numbers<'_>,
        kind: Option<&str>,
        jumps: &str,
        panel: Option<(Vec<String>, Py<PyAny>, Option<String>)>,
    ) -> PyResult<Self> {
        let jumps = match jumps {
            "skip" => Jumps::Skip,
            "keep" => Jumps::Keep,
            _ => Jumps::Refuse,
        };
        let values = values.view();
        let market = long_call(py, None, |runner| {
            let shape = values.shape();
            ensure!(shape.len() == 2, "expected an array of shape (days, assets), not {shape:?}");
            let mut quotes = Quotes::of_rows(shape[1], values.to_reals(runner)?)?.with_jumps(jumps);
            if let Some(kind) = kind {
                quotes = quotes.of_kind(Kind::parse(kind)?);
            }
            quotes.is_bare = panel.is_none();
            if let Some((names, times, stated)) = &panel {
                quotes.claimed = stated.as_deref().map(Kind::parse).transpose()?;
                quotes = quotes.named(names).dated(|row| {
                    let time =
                        Python::attach(|py| times.bind(py).get_item(row).map(|it| it.to_string()));
                    time.unwrap_or_else(|_| format!("row {row}"))
                });
            }
            quotes.read(runner)
        });
        market.map(Self)
    }

    /// The kind, the first row, the asset that starts last, the gaps and the jumps skipped.
    fn assumed(&self) -> (&'static str, usize, usize, usize, usize) {
        let Tradable { kind, first_row, last_to_start, gaps, skipped_jumps, .. } = self.0;
        (kind.name(), first_row, last_to_start, gaps, skipped_jumps)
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
                portfolio::fund_of_funds(&self.0.relatives, &model, &settings, runner)
            }
            None => portfolio::universal(&self.0.relatives, &settings, runner),
        })?;
        Ok((run.weights.into_pyarray(py), run.log2_wealth.into_pyarray(py), run.relative_error))
    }

    fn best_constant<'py>(&self, py: Python<'py>) -> Invested<'py> {
        let best =
            long_call(py, None, |runner| portfolio::best_constant(&self.0.relatives, runner))?;
        Ok((best.weights.into_pyarray(py), best.log2_wealth.into_pyarray(py), best.log2_gap))
    }

    fn log2_holdings<'py>(&self, py: Python<'py>) -> PyResult<WeightsArray<'py>> {
        Ok(long_call(py, None, |runner| self.0.relatives.log2_holdings(runner))?.into_pyarray(py))
    }
}

/// The column and row of each price that jumps, and its ratio to the last one known.
#[pyfunction]
fn find_jumps(
    py: Python<'_>,
    prices: PyReadonlyArray2<'_, f64>,
) -> PyResult<Vec<(usize, usize, f64)>> {
    let mut found = Vec::new();
    for (column, prices) in prices.as_array().columns().into_iter().enumerate() {
        let jumps = portfolio::find_jumps(&prices.to_vec());
        found.extend(jumps.into_iter().map(|(row, ratio)| (column, row, ratio)));
        py.check_signals()?;
    }
    Ok(found)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(find_jumps, module)?)?;
    module.add_class::<PyMarket>()
}
