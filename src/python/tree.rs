//! `prequential._core.tree`.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::call::long_call;
use super::pickle::{Pickled, pickled, unpickled};
use super::predict::FloatArray;
use super::symbols::Symbols;
use crate::Result;
use crate::information::{Running, running_entropy_rate};
use crate::predict::{Predictor, TreePrior, sample};
use crate::symbols::Symbol;
use crate::tree::{self, ContextTree, Counts, TreeSource};

/// A context, and the symbols that followed it with their counts.
type StartCounts<'a> = (Vec<Symbol>, &'a [(Symbol, u64)]);

#[pyclass(name = "Tree", frozen, module = "prequential._core.tree")]
struct PyTree(ContextTree);

impl PyTree {
    fn after(&self, past: Option<Symbols<'_>>) -> Result<TreeSource<'_>> {
        past.map_or_else(|| self.0.after(self.0.ending()), |past| self.0.after(&past.view()))
    }
}

#[pymethods]
impl PyTree {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        unpickled(py, saved).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, &self.0)
    }

    /// The steps counted, and the logs of the prior, the posterior and the evidence.
    fn summary(&self) -> (u64, f64, f64, f64) {
        (self.0.steps(), self.0.log2_prior(), self.0.log2_posterior(), self.0.log2_evidence())
    }

    fn contexts(&self) -> Vec<Vec<Symbol>> {
        self.0.contexts()
    }

    fn counts<'py>(&self, py: Python<'py>) -> FloatArray<'py, u64> {
        Ok(self.0.counts()?.into_pyarray(py))
    }

    fn laws<'py>(&self, py: Python<'py>) -> FloatArray<'py, f64> {
        Ok(self.0.laws()?.into_pyarray(py))
    }

    fn start_counts(&self) -> Vec<StartCounts<'_>> {
        self.0.start_counts().collect()
    }

    fn forecast<'py>(
        &self,
        py: Python<'py>,
        steps: usize,
        past: Option<Symbols<'py>>,
    ) -> FloatArray<'py, f64> {
        let source = self.after(past)?;
        Ok(long_call(py, None, |runner| source.forecast(steps, runner))?.into_pyarray(py))
    }

    fn predict<'py>(&self, py: Python<'py>, past: Option<Symbols<'py>>) -> FloatArray<'py, f64> {
        let mut probs = vec![0.0; self.0.alphabet()];
        self.after(past)?.predict(&mut probs);
        Ok(PyArray1::from_vec(py, probs))
    }

    /// `restart` scores every symbol, even of one unbroken sequence.
    fn score(&self, py: Python<'_>, symbols: Symbols<'_>, restart: bool) -> PyResult<f64> {
        let (symbols, mut source) = (symbols.view(), self.0.source());
        if restart {
            source.restart();
        }
        let cost = long_call(py, None, |runner| {
            running_entropy_rate(&mut source, &symbols, Running::Thinned, runner)
        })?;
        Ok(0.0 - cost.total() / cost.steps() as f64)
    }

    fn simulate<'py>(
        &self,
        py: Python<'py>,
        steps: usize,
        seed: u64,
        past: Option<Symbols<'py>>,
    ) -> FloatArray<'py, Symbol> {
        let mut source = self.after(past)?;
        Ok(long_call(py, None, |runner| sample(&mut source, steps, seed, runner))?.into_pyarray(py))
    }
}

#[pyfunction]
fn best_trees(
    py: Python<'_>,
    symbols: Symbols<'_>,
    depth: usize,
    beta: Option<f64>,
    top: usize,
) -> PyResult<Vec<PyTree>> {
    let (prior, symbols) = (TreePrior::new(symbols.alphabet, depth, beta)?, symbols.view());
    let trees = long_call(py, None, |runner| {
        Counts::new(&[&symbols], prior, runner)?.best_trees(top, runner)
    })?;
    Ok(trees.into_iter().map(PyTree).collect())
}

/// Each change's place, interval and bits; the steps; the log evidence; and the curves.
type FoundChanges = (Vec<(usize, usize, usize, f64)>, usize, f64, Vec<Vec<(usize, f64)>>);

#[pyfunction]
fn change_points(
    py: Python<'_>,
    symbols: Symbols<'_>,
    depth: usize,
    beta: Option<f64>,
    threads: Option<usize>,
) -> PyResult<FoundChanges> {
    let (prior, symbols) = (TreePrior::new(symbols.alphabet, depth, beta)?, symbols.view());
    let found = long_call(py, threads, |runner| tree::change_points(&symbols, prior, runner))?;
    let row = |c: &tree::Change| (c.place, *c.interval.start(), *c.interval.end(), c.bits);
    Ok((found.changes.iter().map(row).collect(), found.steps, found.log2_evidence, found.curves))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(change_points, module)?)?;
    module.add_function(wrap_pyfunction!(best_trees, module)?)?;
    module.add_class::<PyTree>()
}
