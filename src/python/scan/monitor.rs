//! The monitor and its replay.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::inputs::{Named, Options, TimesArgument};
use super::outputs::columns;
use crate::error::with_room;
use crate::python::call::long_call;
use crate::python::numbers::Numbers;
use crate::python::pickle::{Pickled, unpickled};
use crate::python::shared::Shared;
use crate::scan::{self, LinkChange, LiveLink, Stamp, Trail, Worth};
use crate::{Result, Runner};

type NamedArrays<'py> = PyResult<Bound<'py, PyDict>>;
/// Takes one of a trail's lists.
type List = fn(&mut Trail) -> Vec<f64>;
/// The new rows, the changes, and each revised series with its first and last stamp.
type Updated<'py> = (usize, Bound<'py, PyDict>, Vec<(usize, i64, i64)>);

#[pyclass(name = "Monitor", frozen, module = "prequential._core.scan")]
pub struct PyMonitor(Shared<scan::Monitor>);

#[pymethods]
impl PyMonitor {
    #[new]
    fn new(py: Python<'_>, state: &[u8]) -> PyResult<Self> {
        unpickled(py, state).map(|monitor| Self(Shared::new(monitor)))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        self.0.pickled(py)
    }

    #[staticmethod]
    fn start(
        py: Python<'_>,
        values: Numbers,
        times: Option<TimesArgument>,
        options: Options,
        note: String,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let settings = options.settings()?;
        let (values, times) = (values.view(), times.map(Into::into).unwrap_or_default());
        let start = |runner: &Runner| scan::Monitor::new(&values, &times, settings, runner);
        let mut monitor = long_call(py, threads, start)?;
        monitor.note = note;
        Ok(Self(Shared::new(monitor)))
    }

    fn update<'py>(
        &self,
        py: Python<'py>,
        values: Numbers,
        times: Option<TimesArgument>,
        is_whole: bool,
        threads: Option<usize>,
    ) -> PyResult<Updated<'py>> {
        let (values, times) = (values.view(), times.map(Into::into).unwrap_or_default());
        let read = if is_whole { scan::Monitor::catch_up } else { scan::Monitor::update };
        let update =
            self.0.long_on(py, threads, |own, runner| read(own, &values, &times, runner))?;
        let revisions =
            update.revisions.iter().map(|own| (own.series, own.from.number(), own.to.number()));
        Ok((update.rows, changes(py, &update.changes)?, revisions.collect()))
    }

    fn links<'py>(&self, py: Python<'py>) -> NamedArrays<'py> {
        links(py, &self.0.brief(py, |own| Ok(own.links()))?.iter().collect::<Vec<_>>())
    }

    fn forecast<'py>(&self, py: Python<'py>) -> NamedArrays<'py> {
        let (forecasts, spans) = self.0.brief(py, |own| Ok((own.forecast(), own.spans())))?;
        Ok(columns!(py, forecasts, own;
            arrays: "target" => own.target as u32, "p_up" => own.p_up,
                "p_up_alone" => own.p_up_alone, "expected" => own.expected, "low" => own.low,
                "high" => own.high;
            lists: "sources" => &own.sources, "after" => spans[own.target].map(|span| span.1.number())
        ))
    }

    fn facts<'py>(&self, py: Python<'py>) -> NamedArrays<'py> {
        let (readings, interpolated, in_doubt) = self
            .0
            .brief(py, |own| Ok((own.readings(), own.interpolated(), own.clocks_in_doubt())))?;
        let facts = columns!(py, readings, own; arrays: ; lists: "reading" => own.name());
        facts.set_item("interpolated", interpolated)?;
        facts.set_item("clocks_in_doubt", in_doubt)?;
        Ok(facts)
    }

    #[getter]
    fn note(&self, py: Python<'_>) -> PyResult<String> {
        self.0.brief(py, |own| Ok(own.note.clone()))
    }

    #[getter]
    fn rows(&self, py: Python<'_>) -> PyResult<u64> {
        self.0.brief(py, |own| Ok(own.rows()))
    }

    fn spans(&self, py: Python<'_>) -> PyResult<Vec<Option<(i64, i64)>>> {
        self.0.brief(py, |own| Ok(own.spans().into_iter().map(numbers).collect()))
    }

    #[getter]
    fn span(&self, py: Python<'_>) -> PyResult<Option<(i64, i64)>> {
        self.0.brief(py, |own| Ok(numbers(own.span())))
    }
}

/// The monitor at the end of a history, and the forecasts on the way.
#[pyfunction]
pub fn walk<'py>(
    py: Python<'py>,
    values: Numbers,
    times: Option<TimesArgument>,
    options: Options,
    note: String,
    cost_bp: f64,
    threads: Option<usize>,
) -> PyResult<(PyMonitor, Bound<'py, PyDict>)> {
    let settings = options.settings()?;
    let (values, times) = (values.view(), times.map(Into::into).unwrap_or_default());
    let (mut walk, worths, deciles, saved, evidence) = long_call(py, threads, |runner| {
        let walk = scan::Walk::new(&values, &times, settings, cost_bp, runner)?;
        let mut worths = runner.map(&walk.trails, |trail| Ok(walk.worth_of(trail)))?;
        worths.push(walk.worth());
        let (deciles, saved) = (walk.calibration(), walk.saved_so_far());
        let evidence = [0, saved.len() * 3 / 4].map(|first| walk.evidence(first));
        Ok((walk, worths, deciles, saved, evidence))
    })?;
    let found = PyDict::new(py);
    let series = walk.monitor.readings().len();
    let lists: [(_, List); 5] = [
        ("saved", |own| own.saved_so_far().collect()),
        ("p_up", |own| std::mem::take(&mut own.p_up)),
        ("p_up_alone", |own| std::mem::take(&mut own.p_up_alone)),
        ("expected", |own| std::mem::take(&mut own.expected)),
        ("moves", |own| std::mem::take(&mut own.moves)),
    ];
    for (name, list) in lists {
        let all = py.detach(|| by_series(&mut walk.trails, [series, saved.len()], list))?;
        let all: Bound<PyArray2<f64>> = all.into_pyarray(py).reshape([series, saved.len()])?;
        found.set_item(name, all)?;
        py.check_signals()?;
    }
    let deciles = columns!(py, deciles, own;
        arrays: "forecast" => own.forecast, "observed" => own.observed, "steps" => own.steps as i64;
        lists:
    );
    found.set_item("calibration", deciles)?;
    found.set_item("targets", walk.monitor.targets())?;
    found.set_item("worth", worth(py, &worths)?)?;
    found.set_item("saved_in_all", saved.into_pyarray(py))?;
    found.set_item("evidence", evidence)?;
    found.set_item("changes", changes(py, &walk.changes)?)?;
    walk.monitor.note = note;
    Ok((PyMonitor(Shared::new(walk.monitor)), found))
}

fn numbers(span: Option<(Stamp, Stamp)>) -> Option<(i64, i64)> {
    span.map(|(first, last)| (first.number(), last.number()))
}

/// One `list` for each series in turn, with NaN for those that are no target.
fn by_series(trails: &mut [Trail], [series, rows]: [usize; 2], list: List) -> Result<Vec<f64>> {
    let mut all = with_room(series * rows, "these forecasts")?;
    for trail in trails {
        all.resize(trail.target * rows, f64::NAN);
        all.extend(list(trail));
    }
    all.resize(series * rows, f64::NAN);
    Ok(all)
}

fn worth<'py>(py: Python<'py>, worths: &[Worth]) -> NamedArrays<'py> {
    Ok(columns!(py, worths, own;
        arrays: "steps" => own.steps as i64, "bits" => own.bits, "loss" => own.loss,
            "loss_alone" => own.loss_alone, "hit_rate" => own.hit_rate,
            "hit_rate_alone" => own.hit_rate_alone, "invested" => own.invested,
            "gain_bp" => own.gain_bp, "turnover" => own.turnover,
            "break_even_bp" => own.break_even_bp;
        lists:
    ))
}

fn links<'py>(py: Python<'py>, links: &[&LiveLink]) -> NamedArrays<'py> {
    Ok(columns!(py, links, link;
        arrays: "source" => link.source as u32, "target" => link.target as u32,
            "lag" => link.lag as i16, "evidence" => link.evidence, "since" => link.since.number(),
            "through" => link.through as u8, "shape" => link.shape as u8,
            "strength" => link.strength;
        lists:
    ))
}

fn changes<'py>(py: Python<'py>, changes: &[LinkChange]) -> NamedArrays<'py> {
    let columns = links(py, &changes.iter().map(|change| &change.link).collect::<Vec<_>>())?;
    columns.set_item("at", PyArray1::from_iter(py, changes.iter().map(|own| own.at.number())))?;
    columns.set_item("is_born", PyArray1::from_iter(py, changes.iter().map(|own| own.is_born)))?;
    Ok(columns)
}
