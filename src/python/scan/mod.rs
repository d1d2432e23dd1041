//! `prequential._core.scan`.

mod clocks;
mod first_format;
mod inputs;
mod monitor;
mod names;
mod outputs;

use std::time::Duration;

use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::call::long_call;
use super::numbers::Numbers;
use super::pickle::{Pickled, pickled, unpickled};
use crate::Runner;
use crate::scan::{self, Ragged};
use crate::simd::Backend;
pub(super) use inputs::Named;
use inputs::{LengthArgument, Options, TicksArgument, TimesArgument, observations};
use outputs::{PyPart, PyTable};

/// Series prepared for testing.
#[pyclass(name = "Scan", frozen, module = "prequential._core.scan")]
struct PyScan(scan::Scan);

#[pymethods]
impl PyScan {
    #[new]
    fn unpickle<'py>(py: Python<'py>, state: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        match unpickled(py, state) {
            Ok(scan) => Ok(Bound::new(py, Self(scan))?.into_any()),
            Err(refusal) => first_format::scan(py, state, refusal),
        }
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
        let settings = options.settings()?;
        let (values, times) = (values.view(), times.map(Into::into).unwrap_or_default());
        long_call(py, threads, |runner| scan::Scan::new(&values, &times, settings, runner))
            .map(Self)
    }

    #[staticmethod]
    fn of_ticks(
        py: Python<'_>,
        ticks: TicksArgument,
        options: Options,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let (series, settings) = (observations(&ticks)?, options.settings()?);
        long_call(py, threads, |runner| scan::Scan::of_ticks(&series, settings, runner)).map(Self)
    }

    #[getter]
    fn is_of_ticks(&self) -> bool {
        self.0.is_of_ticks()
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

    #[getter]
    fn sources(&self) -> Vec<usize> {
        self.0.sources()
    }

    #[getter]
    fn targets(&self) -> Vec<usize> {
        self.0.targets()
    }

    fn info<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        outputs::info(py, self.0.info(), py.detach(|| self.0.clock_groups()))
    }

    fn table(&self, py: Python<'_>, threads: Option<usize>) -> PyResult<PyTable> {
        long_call(py, threads, |runner| self.0.table(runner)).map(PyTable)
    }

    fn test(
        &self,
        py: Python<'_>,
        first: usize,
        end: usize,
        threads: Option<usize>,
    ) -> PyResult<PyPart> {
        long_call(py, threads, |runner| self.0.test(first..end, runner)).map(PyPart)
    }

    /// The least lead that `table` would have shown: a correlation, and basis points.
    fn detectable(&self, py: Python<'_>, table: &PyTable) -> PyResult<Option<(f64, f64)>> {
        let found = long_call(py, None, |runner| self.0.detectable(&table.0, runner))?;
        Ok(found.map(|found| (found.correlation, found.bp)))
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
        table: &PyTable,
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

    fn cross_correlation<'py>(
        &self,
        py: Python<'py>,
        source: usize,
        target: usize,
        span: Duration,
    ) -> PyResult<Bound<'py, PyDict>> {
        let curve = |runner: &Runner| self.0.cross_correlation(source, target, span, runner);
        outputs::cross_correlation(py, &long_call(py, None, curve)?)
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

/// Each scan's table, with false discoveries controlled over them all. Empties the parts.
#[pyfunction]
fn finish(
    py: Python<'_>,
    scans: Vec<(Py<PyScan>, Vec<PyRefMut<PyPart>>)>,
    threads: Option<usize>,
) -> PyResult<Vec<PyTable>> {
    let taken = |parts: Vec<PyRefMut<PyPart>>| {
        parts.into_iter().map(|mut part| std::mem::take(&mut part.0)).collect()
    };
    let (scans, parts): (Vec<_>, Vec<Vec<_>>) =
        scans.into_iter().map(|(scan, parts)| (scan, taken(parts))).unzip();
    let scans = scans.iter().map(|scan| &scan.get().0).zip(parts);
    let tables = long_call(py, threads, |runner| scan::Scan::finish_together(scans, runner))?;
    Ok(tables.into_iter().map(PyTable).collect())
}

#[pyfunction]
fn readings(py: Python<'_>, values: Numbers, options: Options) -> PyResult<Vec<&'static str>> {
    let (values, settings) = (values.view(), options.settings()?);
    let found = long_call(py, None, |runner| scan::readings(&values, &settings, runner))?;
    Ok(found.into_iter().map(Named::name).collect())
}

#[pyfunction]
fn tick_readings(
    py: Python<'_>,
    ticks: TicksArgument,
    options: Options,
) -> PyResult<Vec<&'static str>> {
    let (series, settings) = (observations(&ticks)?, options.settings()?);
    let found = long_call(py, None, |runner| scan::readings(&Ragged(&series), &settings, runner))?;
    Ok(found.into_iter().map(Named::name).collect())
}

/// The first row of each window, and the row after its last. `size` is the data's rows, series and
/// values.
#[pyfunction]
fn windows(
    size: (usize, usize, usize),
    times: Option<PyReadonlyArray1<i64>>,
    window: LengthArgument,
    step: Option<LengthArgument>,
    options: Options,
) -> PyResult<Vec<(usize, usize)>> {
    let times = times.map(|times| times.as_array().to_vec());
    let rows = times.as_ref().map_or(size.0, Vec::len);
    let windows = scan::windows(rows, times.as_deref(), window.into(), step.map(Into::into))?;
    scan::check_size(&windows, size, &options.settings()?)?;
    Ok(windows.into_iter().map(|rows| (rows.start, rows.end)).collect())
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
    module.add_class::<PyScan>()?;
    module.add_class::<monitor::PyMonitor>()?;
    module.add("TRADING_EDGE", scan::TRADING_EDGE)?;
    module.add_function(wrap_pyfunction!(monitor::walk, module)?)?;
    module.add_function(wrap_pyfunction!(clocks::find_clocks, module)?)?;
    module.add_function(wrap_pyfunction!(clocks::shown_by, module)?)?;
    module.add_function(wrap_pyfunction!(clocks::zone_of, module)?)?;
    module.add_function(wrap_pyfunction!(windows, module)?)?;
    module.add_class::<PyPart>()?;
    module.add_class::<PyTable>()?;
    module.add_class::<names::Names>()?;
    module.add_function(wrap_pyfunction!(names::pair_names, module)?)?;
    module.add_function(wrap_pyfunction!(finish, module)?)?;
    module.add_function(wrap_pyfunction!(readings, module)?)?;
    module.add_function(wrap_pyfunction!(tick_readings, module)?)?;
    module.add_function(wrap_pyfunction!(backends, module)?)?;
    module.add_function(wrap_pyfunction!(detect_kind, module)?)?;
    module.add_function(wrap_pyfunction!(simulate, module)?)
}
