//! `prequential._core.ocm`.

mod blueprint;
mod hook;

use numpy::{Element, IntoPyArray, PyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

pub use blueprint::Blueprint;
pub use hook::{AnyModel, Hook};

use super::call::long_call;
use super::symbols::Symbols;
use crate::Runner;
use crate::error::{Result, with_room};
use crate::ocm::{
    JunctionTree, Kernel, Outcome, Shuffler, Statistic, Summary, Transitions, reserve,
};
use crate::symbols::{Gaps, Sequence, Symbol, for_each_block, read_all};

/// The name, the kind and the value of each part of a summary.
pub type SummaryParts = Vec<(&'static str, &'static str, Py<PyAny>)>;
/// Examples, row after row, and the count or the chance of each.
pub type Weighted<T> = (Py<PyArray1<f64>>, Py<PyArray1<T>>);
/// The atoms, then the ends and the shape of the rest.
pub type KernelParts = (Weighted<f64>, Option<(f64, f64, [f64; 2])>);

/// Two arrays, since millions of Python lists would take seconds that Ctrl-C cannot cut short.
pub fn weighted<T: Element, I: IntoIterator<Item = (Vec<f64>, T)>>(
    py: Python<'_>,
    list: impl FnOnce(&Runner) -> Result<I> + Send,
) -> PyResult<Weighted<T>> {
    let (rows, weights) = long_call(py, None, |runner| {
        let (mut rows, mut weights) = (Vec::new(), Vec::new());
        for (row, weight) in list(runner)? {
            reserve(&mut rows, row.len()).map(|()| rows.extend(row))?;
            reserve(&mut weights, 1).map(|()| weights.push(weight))?;
            if weights.len() % 1024 == 0 {
                runner.advance(0)?;
            }
        }
        Ok((rows, weights))
    })?;
    Ok((rows.into_pyarray(py).unbind(), weights.into_pyarray(py).unbind()))
}

pub fn summary_parts(py: Python<'_>, summary: Summary) -> PyResult<SummaryParts> {
    let convert = |(name, statistic)| {
        Ok(match statistic {
            Statistic::Count(count) => (name, "plain", count.into_py_any(py)?),
            Statistic::Real(real) => (name, "plain", real.into_py_any(py)?),
            Statistic::Reals(reals) => (name, "plain", reals.into_pyarray(py).into_py_any(py)?),
            Statistic::Word(word) => (name, "word", word.into_py_any(py)?),
            Statistic::Counts(counts) => {
                (name, "counts", weighted(py, |_| Ok(counts))?.into_py_any(py)?)
            }
            Statistic::Tables(tables) => (name, "tables", tables.into_py_any(py)?),
        })
    };
    summary.into_iter().map(convert).collect()
}

pub fn kernel_parts(py: Python<'_>, Kernel { atoms, spread }: Kernel) -> PyResult<KernelParts> {
    Ok((weighted(py, |_| Ok(atoms))?, spread.map(|beta| (beta.lower, beta.upper, beta.shape))))
}

/// A sequence under the Markov model of some order.
#[pyclass(name = "Chain", frozen, module = "prequential._core.ocm")]
struct PyChain {
    symbols: Vec<Symbol>,
    alphabet: usize,
    order: usize,
}

impl PyChain {
    fn ask<T: Send>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(Transitions, &Runner) -> Result<T> + Send,
    ) -> PyResult<T> {
        long_call(py, None, |runner| {
            question(Transitions::of(&self.symbols, self.alphabet, self.order, runner)?, runner)
        })
    }
}

#[pymethods]
impl PyChain {
    #[new]
    fn new(py: Python<'_>, symbols: Symbols<'_>, order: usize) -> PyResult<Self> {
        let (alphabet, view) = (symbols.alphabet, symbols.view());
        let symbols =
            long_call(py, None, |runner| read_all(&view, alphabet, Gaps::Refuse, runner))?;
        Ok(Self { symbols, alphabet, order })
    }

    /// The symbols, the size of their alphabet and the order, which is what a pickle keeps.
    fn parts<'py>(&self, py: Python<'py>) -> (Bound<'py, PyArray1<Symbol>>, usize, usize) {
        (PyArray1::from_slice(py, &self.symbols), self.alphabet, self.order)
    }

    fn summary(&self, py: Python<'_>) -> PyResult<SummaryParts> {
        summary_parts(py, self.ask(py, |transitions, _| Ok(transitions.summary()))?)
    }

    fn kernel(&self, py: Python<'_>) -> PyResult<KernelParts> {
        kernel_parts(py, self.ask(py, |transitions, runner| transitions.kernel(runner))?)
    }

    fn log2_count(&self, py: Python<'_>) -> PyResult<f64> {
        self.ask(py, |transitions, runner| transitions.log2_count(runner))
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        draws: usize,
        seed: u64,
    ) -> PyResult<Bound<'py, PyArray1<Symbol>>> {
        let drawn = long_call(py, None, |runner| {
            let len = draws.saturating_mul(self.symbols.len());
            let mut drawn = with_room(len, "the sample")?;
            let mut shuffler = Shuffler::new(&self.symbols, self.alphabet, self.order, runner)?;
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
            runner.begin(len);
            while drawn.len() < len {
                let start = drawn.len();
                drawn.resize(len.min(start + Shuffler::BATCH * self.symbols.len()), 0);
                shuffler.draw(&mut rng, &mut drawn[start..], runner)?;
                runner.advance(drawn.len() - start)?;
            }
            Ok(drawn)
        })?;
        Ok(drawn.into_pyarray(py))
    }
}

/// Each symbol as a number, or NaN where it is missing.
#[pyfunction]
fn codes<'py>(py: Python<'py>, symbols: Symbols<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (alphabet, view) = (symbols.alphabet, symbols.view());
    let codes = long_call(py, None, |runner| {
        let mut codes = with_room(view.len(), "the labels")?;
        for_each_block(&view, alphabet, Gaps::Keep, runner, |block| {
            codes.extend(block.iter().map(|symbol| symbol.to_real()));
            Ok(())
        })?;
        Ok(codes)
    })?;
    Ok(codes.into_pyarray(py))
}

#[pyfunction]
fn clusters_of_network(parents: Vec<Vec<usize>>) -> PyResult<Vec<Vec<usize>>> {
    Ok(JunctionTree::clusters_of_network(&parents)?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Blueprint>()?;
    module.add_class::<PyChain>()?;
    module.add_function(wrap_pyfunction!(codes, module)?)?;
    module.add_function(wrap_pyfunction!(clusters_of_network, module)?)
}
