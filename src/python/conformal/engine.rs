//! The conformal predictor. The Python class that owns one holds a lock for it.

use numpy::IntoPyArray;
use numpy::ndarray::{Axis, Ix2};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arrays::{Array1d, Reals, delay_of, ends, levels, optional};
use crate::conformal::{
    Flaw, Model, Objects, Predictor, Request, Run, Significance, Stream, Ticket,
};
use crate::error::ensure;
use crate::ocm::{CompressionModel, Inspect, Statistic};
use crate::python::call::long_call;
use crate::python::numbers::{Numbers, NumbersView, with_view};
use crate::python::ocm::{
    AnyModel, Blueprint, Hook, KernelParts, SummaryParts, Weighted, kernel_parts, summary_parts,
    weighted,
};
use crate::python::pickle::{pickled, unpickled};

/// An array of two dimensions.
struct Array2d<'a>(NumbersView<'a>);

impl Objects for Array2d<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.0.shape()[0], self.0.shape()[1])
    }

    fn read(&self, first: usize, block: &mut [f64]) {
        let width = self.shape().1;
        with_view!(&self.0, values => {
            let Ok(values) = values.view().into_dimensionality::<Ix2>() else {
                unreachable!("the shape was checked");
            };
            for (row, object) in (first..).zip(block.chunks_mut(width)) {
                let mut place = 0;
                values.index_axis(Axis(0), row).iter().for_each(|&value| {
                    object[place] = value as f64;
                    place += 1;
                });
            }
        });
    }
}

/// The arrays of a stream. `delays` has one value, or one for each step; infinity means never.
#[derive(FromPyObject)]
struct StreamArrays<'py> {
    objects: Option<Numbers<'py>>,
    labels: Array1d<'py>,
    delays: Array1d<'py>,
    thetas: Option<Array1d<'py>>,
}

/// What a martingale would bet on, why it may not, and whether a conservative one still may.
type Stakes<'py> = (Reals<'py>, Option<&'static str>, bool);

/// A conformal predictor.
#[pyclass(name = "Engine", module = "prequential._core.conformal")]
pub struct PyEngine(Predictor<AnyModel>);

#[pymethods]
impl PyEngine {
    #[new]
    fn new(py: Python<'_>, saved: &[u8], hook: Option<Py<PyAny>>) -> PyResult<Self> {
        let mut predictor: Predictor<AnyModel> = unpickled(py, saved)?;
        if let (Some(place), Some(hook)) = (predictor.model_mut().hook_mut(), hook) {
            *place = Hook::new(hook);
        }
        // What was not saved is rebuilt here, where Ctrl-C can stop it, not in the next step.
        long_call(py, None, |runner| predictor.model_mut().look_ahead(&[], runner))?;
        Ok(Self(predictor))
    }

    fn __getnewargs__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyBytes>, Option<Py<PyAny>>)> {
        // The bytes take about as much as a copy, so refuse now what would fail after writing most.
        self.0.check_room(1)?;
        Ok((pickled(py, &self.0)?.0, self.hook(py)))
    }

    #[staticmethod]
    fn start(blueprint: &Blueprint, smoothed: bool, seed: u64) -> Self {
        let model = blueprint.0.clone();
        Self(if smoothed { Predictor::new(model, seed) } else { Predictor::deterministic(model) })
    }

    fn hook(&self, py: Python<'_>) -> Option<Py<PyAny>> {
        Some(self.0.model().hook()?.object.as_ref()?.clone_ref(py))
    }

    fn copy(&self) -> PyResult<Self> {
        self.0.check_room(1)?;
        Ok(Self(self.0.clone()))
    }

    fn steps(&self) -> u64 {
        self.0.steps()
    }

    fn is_degenerate(&self) -> bool {
        self.0.model().is_degenerate()
    }

    /// A bag's examples are left for `examples` to list, since there may be millions.
    fn summary(&self, py: Python<'_>) -> PyResult<SummaryParts> {
        let model = self.0.model();
        let Some(listed) = model.listed() else {
            return summary_parts(py, py.detach(|| model.summary()));
        };
        let mut summary = match model {
            AnyModel::BuiltIn(Model::Ridge(ridge)) => ridge.fit(),
            _ => Vec::new(),
        };
        summary.push(("count", Statistic::Count(listed.count() as u64)));
        let mut parts = summary_parts(py, summary)?;
        parts.push(("examples", "listed", py.None()));
        Ok(parts)
    }

    /// The first `most` distinct examples of a bag, and their copies.
    fn examples(&self, py: Python<'_>, most: usize) -> PyResult<Weighted<u64>> {
        let listed = self.0.model().listed();
        weighted(py, |runner| {
            let examples = listed.map(|listed| listed.examples(runner)).transpose()?;
            Ok(examples.into_iter().flatten().take(most))
        })
    }

    fn kernel(&self, py: Python<'_>) -> PyResult<KernelParts> {
        kernel_parts(py, long_call(py, None, |runner| self.0.model().kernel(runner))?)
    }

    fn p_value(&mut self, object: Array1d<'_>, label: f64) -> PyResult<f64> {
        Ok(self.0.p_value(object.as_slice()?, label)?)
    }

    fn one_sided_p_value(&mut self, object: Array1d<'_>, label: f64) -> PyResult<f64> {
        Ok(self.0.one_sided_p_value(object.as_slice()?, label)?)
    }

    fn p_values(
        &mut self,
        py: Python<'_>,
        object: Array1d<'_>,
        labels: usize,
    ) -> PyResult<Vec<f64>> {
        let object = object.as_slice()?;
        long_call(py, None, |runner| self.0.watched_p_values(object, labels, runner))
    }

    fn interval(&mut self, object: Array1d<'_>, rate: f64) -> PyResult<(f64, f64)> {
        let interval = self.0.interval(object.as_slice()?, Significance::new(rate)?)?;
        Ok((interval.lower, interval.upper))
    }

    fn observe(&mut self, object: Array1d<'_>, label: f64) -> PyResult<f64> {
        Ok(self.0.observe(object.as_slice()?, label)?)
    }

    fn skip(&mut self) -> PyResult<()> {
        Ok(self.0.skip()?)
    }

    fn postpone(&mut self, object: Array1d<'_>) -> PyResult<u64> {
        Ok(self.0.postpone(object.as_slice()?)?.0)
    }

    fn reveal(&mut self, step: u64, label: f64) -> PyResult<()> {
        Ok(self.0.reveal(Ticket(step), label)?)
    }

    /// The true labels' p-values, every label's, the intervals' ends, and the stakes. With no
    /// `request`, which is a number of labels and some error rates, it only learns.
    fn run<'py>(
        &mut self,
        py: Python<'py>,
        examples: StreamArrays<'py>,
        request: Option<(usize, Vec<f64>)>,
        threads: Option<usize>,
    ) -> PyResult<(Reals<'py>, Reals<'py>, Reals<'py>, Stakes<'py>)> {
        let table = examples.objects.as_ref().map(|objects| Array2d(objects.view()));
        ensure!(table.iter().all(|table| table.0.shape().len() == 2), "x must have two dimensions");
        let labels = examples.labels.as_slice()?;
        let delay = delay_of(examples.delays.as_slice()?, labels.len())?;
        let thetas = optional(&examples.thetas)?;
        let run = long_call(py, threads, |runner| {
            let stream =
                table.as_ref().map_or(Stream::of_labels(labels), |x| Stream::new(x, labels));
            let stream = thetas.map_or(stream, |thetas| stream.with_thetas(thetas)).delayed(&delay);
            match request {
                Some((labels, rates)) => {
                    self.0.run(&stream, Request { labels, levels: &levels(&rates)? }, runner)
                }
                None => self.0.learn(&stream, runner).map(|()| Run::default()),
            }
        })?;
        let is_conservative = run.flaw == Some(Flaw::Deterministic);
        let stakes = (run.stakes.into_pyarray(py), run.flaw.map(Flaw::cause), is_conservative);
        let ends = ends(py, run.intervals);
        Ok((run.p_values.into_pyarray(py), run.label_p_values.into_pyarray(py), ends, stakes))
    }
}
