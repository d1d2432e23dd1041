//! `prequential._core.scan`.

mod inputs;
mod outputs;

use std::time::Duration;

use numpy::{IntoPyArray, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::call::long_call;
use super::numbers::Numbers;
use super::pickle::{Pickled, pickled, unpickled};
use crate::Runner;
use crate::scan::{self, Settings};
use crate::simd::Backend;
use inputs::{Named, TimesArgument};
use outputs::Table;

/// Series prepared for testing.
#[pyclass(frozen, module = "prequential._core.scan")]
struct Scan(scan::Scan);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    lags: Option<usize>,
    fdr: f64,
    kind: Option<String>,
    channel: String,
    given: Vec<usize>,
    estimator: Option<String>,
    seed: u64,
    every: Option<Duration>,
    links_only: bool,
    backend: Option<String>,
}

#[pymethods]
impl Scan {
    #[new]
    fn new(py: Python<'_>, state: &[u8]) -> PyResult<Self> {
        unpickled(py, state).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, &self.0)
    }

    #[staticmethod]
    fn prepare(
        py: Python<'_>,
        values: Numbers,
        times: Option<TimesArgument>,
        options: Options,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let Options {
            lags,
            fdr,
            kind,
            channel,
            given,
            estimator,
            seed,
            every,
            links_only,
            backend,
        } = options;
        let kind = kind.as_deref().map(Named::parse).transpose()?;
        let backend = backend.as_deref().map(Named::parse).transpose()?.unwrap_or_default();
        let channel = Named::parse(&channel)?;
        let measure = estimator.as_deref().map(Named::parse).transpose()?.unwrap_or_default();
        let settings =
            Settings { lags, fdr, kind, channel, given, measure, seed, every, links_only, backend };
        let (values, times) = (values.view(), times.map(Into::into).unwrap_or_default());
        long_call(py, threads, |runner| scan::Scan::new(&values, &times, settings, runner))
            .map(Self)
    }

    #[getter]
    fn kind(&self) -> &'static str {
        self.0.kind().name()
    }

    #[getter]
    fn lags(&self) -> usize {
        self.0.lags()
    }

    #[getter]
    fn every(&self) -> Option<Duration> {
        self.0.every()
    }

    fn info<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        outputs::info(py, self.0.info(), py.detach(|| self.0.clock_groups()))
    }

    fn table(&self, py: Python<'_>, threads: Option<usize>) -> PyResult<Table> {
        long_call(py, threads, |runner| self.0.table(runner)).map(Table)
    }

    fn test(
        &self,
        py: Python<'_>,
        first: usize,
        end: usize,
        threads: Option<usize>,
    ) -> PyResult<Table> {
        long_call(py, threads, |runner| self.0.test(first..end, runner)).map(Table)
    }

    /// Empties `parts`.
    fn finish(
        &self,
        py: Python<'_>,
        parts: Vec<PyRefMut<Table>>,
        threads: Option<usize>,
    ) -> PyResult<Table> {
        let parts: Vec<_> = parts.into_iter().map(|mut part| std::mem::take(&mut part.0)).collect();
        long_call(py, threads, |runner| self.0.finish(parts, runner)).map(Table)
    }

    fn overlaps<'py>(
        &self,
        py: Python<'py>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyDict>> {
        outputs::links(py, &long_call(py, threads, |runner| self.0.overlaps(runner))?)
    }

    fn links<'py>(
        &self,
        py: Python<'py>,
        table: &Table,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyDict>> {
        outputs::links(py, &long_call(py, threads, |runner| self.0.links(&table.0, runner))?)
    }

    fn profile<'py>(
        &self,
        py: Python<'py>,
        source: usize,
        target: usize,
        lags: usize,
    ) -> PyResult<Bound<'py, PyDict>> {
        let profile = |runner: &Runner| self.0.watched_profile((source, target), lags, runner);
        outputs::profile(py, &long_call(py, None, profile)?)
    }

    fn running(
        &self,
        py: Python<'_>,
        source: usize,
        target: usize,
        estimator: &str,
    ) -> PyResult<(Vec<u64>, Vec<f64>)> {
        let estimator = estimator.parse()?;
        let points =
            long_call(py, None, |runner| self.0.running(source, target, estimator, runner))?;
        Ok(points.into_iter().unzip())
    }
}

#[pyfunction]
fn detect_kind(py: Python<'_>, values: Numbers) -> PyResult<Option<&'static str>> {
    let values = values.view();
    Ok(long_call(py, None, |runner| scan::detect_kind(&values, runner))?.map(Named::name))
}

#[pyfunction]
fn backends() -> Vec<&'static str> {
    Backend::available().map(Backend::name).collect()
}

type PlantedLink = (usize, usize, usize, &'static str);

/// The prices, one row per series, and the planted links.
#[pyfunction]
fn simulate(
    py: Python<'_>,
    series: u16,
    days: u16,
    seed: u64,
) -> PyResult<(Bound<'_, PyArray2<f64>>, Vec<PlantedLink>)> {
    let market = scan::simulate(series.into(), days.into(), seed);
    let prices = market.prices.concat().into_pyarray(py).reshape([series.into(), days.into()])?;
    let links =
        market.links.iter().map(|link| (link.source, link.target, link.lag, link.shape.name()));
    Ok((prices, links.collect()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Scan>()?;
    module.add_class::<Table>()?;
    module.add_function(wrap_pyfunction!(backends, module)?)?;
    module.add_function(wrap_pyfunction!(detect_kind, module)?)?;
    module.add_function(wrap_pyfunction!(simulate, module)?)
}
