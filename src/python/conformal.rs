//! `prequential._core.conformal`. The Python classes that own these objects hold a lock for them.

use numpy::ndarray::{Axis, Ix2};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::call::long_call;
use super::numbers::{Numbers, NumbersView, with_view};
use super::ocm::{
    AnyModel, Blueprint, Hook, KernelParts, SummaryParts, kernel_parts, summary_parts,
};
use super::predict::AnyPredictor;
use super::symbols::Symbols;
use crate::conformal::{
    self, Objects, Predictor, Request, Run, Significance, SimpleJumper, Stream, Ticket,
};
use crate::error::{Result, ensure, with_room};
use crate::ocm::CompressionModel;
use crate::saved::Saved;
use crate::symbols::BLOCK;

type Reals<'py> = Bound<'py, PyArray1<f64>>;
type Line<'py> = PyReadonlyArray1<'py, f64>;

/// An array of two dimensions.
struct Table<'a>(NumbersView<'a>);

impl Objects for Table<'_> {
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
struct Examples<'py> {
    objects: Option<Numbers<'py>>,
    labels: Line<'py>,
    delays: Line<'py>,
    thetas: Option<Line<'py>>,
}

fn levels(rates: &[f64]) -> Result<Vec<Significance>> {
    rates.iter().map(|&rate| Significance::new(rate)).collect()
}

/// A conformal predictor.
#[pyclass(module = "prequential._core.conformal")]
struct Engine(Predictor<AnyModel>);

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python<'_>, saved: &[u8], hook: Option<Py<PyAny>>) -> PyResult<Self> {
        let mut predictor = Predictor::<AnyModel>::from_bytes(saved)?;
        if let (Some(place), Some(hook)) = (predictor.model_mut().hook(), hook) {
            *place = Hook::new(hook);
        }
        // What was not saved is rebuilt here, where Ctrl-C can stop it, not in the next step.
        long_call(py, None, |runner| predictor.model_mut().look_ahead(&[], runner))?;
        Ok(Self(predictor))
    }

    fn __getnewargs__(&mut self, py: Python<'_>) -> PyResult<(Vec<u8>, Option<Py<PyAny>>)> {
        Ok((self.0.to_bytes()?, self.hook(py)))
    }

    #[staticmethod]
    fn start(blueprint: &Blueprint, smoothed: bool, seed: u64) -> Self {
        let model = blueprint.0.clone();
        Self(if smoothed { Predictor::new(model, seed) } else { Predictor::deterministic(model) })
    }

    fn hook(&mut self, py: Python<'_>) -> Option<Py<PyAny>> {
        Some(self.0.model_mut().hook()?.object.as_ref()?.clone_ref(py))
    }

    fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    fn steps(&self) -> u64 {
        self.0.steps()
    }

    fn is_degenerate(&self) -> bool {
        self.0.model().is_degenerate()
    }

    fn summary(&self, py: Python<'_>) -> PyResult<SummaryParts> {
        summary_parts(py, py.detach(|| self.0.model().summary()))
    }

    /// The summary, but for ridge regression only its fit, without the examples.
    fn fit(&self, py: Python<'_>) -> PyResult<SummaryParts> {
        match self.0.model() {
            AnyModel::BuiltIn(conformal::Model::Ridge(ridge)) => summary_parts(py, ridge.fit()),
            _ => self.summary(py),
        }
    }

    fn kernel(&self, py: Python<'_>) -> PyResult<KernelParts> {
        long_call(py, None, |runner| self.0.model().kernel(runner)).map(kernel_parts)
    }

    fn p_value(&mut self, object: Line<'_>, label: f64) -> PyResult<f64> {
        Ok(self.0.p_value(object.as_slice()?, label)?)
    }

    fn p_values(&mut self, py: Python<'_>, object: Line<'_>, labels: usize) -> PyResult<Vec<f64>> {
        let object = object.as_slice()?;
        long_call(py, None, |runner| self.0.watched_p_values(object, labels, runner))
    }

    fn interval(&mut self, object: Line<'_>, rate: f64) -> PyResult<(f64, f64)> {
        let interval = self.0.interval(object.as_slice()?, Significance::new(rate)?)?;
        Ok((interval.lower, interval.upper))
    }

    fn observe(&mut self, object: Line<'_>, label: f64) -> PyResult<f64> {
        Ok(self.0.observe(object.as_slice()?, label)?)
    }

    fn skip(&mut self) -> PyResult<()> {
        Ok(self.0.skip()?)
    }

    fn postpone(&mut self, object: Line<'_>) -> PyResult<u64> {
        Ok(self.0.postpone(object.as_slice()?)?.0)
    }

    fn reveal(&mut self, step: u64, label: f64) -> PyResult<()> {
        Ok(self.0.reveal(Ticket(step), label)?)
    }

    /// The true labels' p-values, every label's, and the intervals' ends. With no `request`, which
    /// is a number of labels and some error rates, it only learns.
    fn run<'py>(
        &mut self,
        py: Python<'py>,
        examples: Examples<'py>,
        request: Option<(usize, Vec<f64>)>,
        threads: Option<usize>,
    ) -> PyResult<(Reals<'py>, Reals<'py>, Reals<'py>)> {
        let table = examples.objects.as_ref().map(|objects| Table(objects.view()));
        ensure!(table.iter().all(|table| table.0.shape().len() == 2), "x must have two dimensions");
        let (labels, delays) = (examples.labels.as_slice()?, examples.delays.as_slice()?);
        ensure!([1, labels.len()].contains(&delays.len()), "give one delay, or one for each step");
        let thetas = examples.thetas.as_ref().map(|thetas| thetas.as_slice()).transpose()?;
        let run = long_call(py, threads, |runner| {
            let delay = |row: usize| {
                let delay = delays[row.min(delays.len() - 1)];
                delay.is_finite().then_some(delay as u64)
            };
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
        let ends: Vec<[f64; 2]> =
            run.intervals.into_iter().map(|it| [it.lower, it.upper]).collect();
        let ends = ends.into_flattened().into_pyarray(py);
        Ok((run.p_values.into_pyarray(py), run.label_p_values.into_pyarray(py), ends))
    }
}

/// A Simple Jumper martingale.
#[pyclass(module = "prequential._core.conformal")]
struct Jumper(SimpleJumper);

#[pymethods]
impl Jumper {
    #[new]
    fn new(saved: &[u8]) -> PyResult<Self> {
        Ok(Self(SimpleJumper::from_bytes(saved)?))
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        Ok((self.0.to_bytes()?,))
    }

    #[staticmethod]
    fn start(jump: f64, bets: Vec<f64>) -> PyResult<Self> {
        Ok(Self(SimpleJumper::new(jump, &bets)?))
    }

    fn log10(&self) -> f64 {
        self.0.log10()
    }

    fn update(&mut self, p_value: f64) -> PyResult<f64> {
        Ok(self.0.update(p_value)?)
    }

    /// The logarithm after each p-value. On an error, none has been bet on.
    fn path<'py>(&mut self, py: Python<'py>, p_values: Line<'py>) -> PyResult<Reals<'py>> {
        let (p_values, mut jumper) = (p_values.as_slice()?, self.0.clone());
        let path = long_call(py, None, |runner| {
            let mut path = with_room(p_values.len(), "the martingale")?;
            for block in p_values.chunks(BLOCK) {
                for &p_value in block {
                    path.push(jumper.update(p_value)?);
                }
                runner.advance(0)?;
            }
            Ok(path)
        })?;
        self.0 = jumper;
        Ok(path.into_pyarray(py))
    }
}

/// The largest p-value that this error rate rejects.
#[pyfunction]
fn threshold(rate: f64) -> PyResult<f64> {
    Ok(Significance::new(rate)?.threshold())
}

/// The deficiency, its p-value, the summary's bits, the log size of its class and the code length.
#[pyfunction]
fn deficiency(
    py: Python<'_>,
    symbols: Symbols<'_>,
    order: usize,
    mut predictor: AnyPredictor,
) -> PyResult<(f64, f64, f64, f64, f64)> {
    let symbols = symbols.view();
    let found = long_call(py, None, |runner| {
        conformal::deficiency(&symbols, order, &mut predictor.0, runner)
    })?;
    Ok((found.bits(), found.p_value(), found.summary_bits, found.log2_count, found.code_length))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Engine>()?;
    module.add_class::<Jumper>()?;
    module.add_function(wrap_pyfunction!(threshold, module)?)?;
    module.add_function(wrap_pyfunction!(deficiency, module)?)
}
