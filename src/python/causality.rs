//! `prequential._core.causality`.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::call::long_call;
use super::numbers::Numbers;
use super::symbols::{Symbols, SymbolsView};
use crate::Runner;
use crate::causality::{self, Draws, EventSettings, LeadTarget, Method, with_gaps_before};
use crate::error::Result;
use crate::symbols::{Gaps, Symbol, read_all};

/// A dictionary of the named fields of a result.
macro_rules! fields {
    ($py:expr, $($name:ident: $value:expr),+ $(,)?) => {{
        let fields = PyDict::new($py);
        $(fields.set_item(stringify!($name), $value)?;)+
        Ok(fields)
    }};
}

fn views<'a>(series: &'a [Symbols]) -> Vec<(SymbolsView<'a>, usize)> {
    series.iter().map(|symbols| (symbols.view(), symbols.alphabet)).collect()
}

fn read(views: &[(SymbolsView, usize)], runner: &Runner) -> Result<Vec<Vec<Symbol>>> {
    views.iter().map(|(view, alphabet)| read_all(view, *alphabet, Gaps::Keep, runner)).collect()
}

/// `series` holds the source, the target and any given series; histories restart at `starts`.
#[pyfunction]
fn lead_test<'py>(
    py: Python<'py>,
    series: Vec<Symbols<'py>>,
    starts: Vec<usize>,
    depth: usize,
    seed: u64,
    draws: (usize, bool),
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let views = views(&series);
    let draws = if draws.1 { Draws::Exactly(draws.0) } else { Draws::AtMost(draws.0) };
    let lead = long_call(py, threads, |runner| {
        let [source, target, given @ ..] = &views[..] else {
            return Err(crate::Error::Input("a test needs a source and a target".into()));
        };
        if given.is_empty() && starts.is_empty() {
            let (x, y) = ((&source.0 as _, source.1), (&target.0 as _, target.1));
            if let Some(lead) = causality::streamed_test(x, y, depth, draws, runner)? {
                return Ok(lead);
            }
        }
        let spaced = |(view, alphabet): &(SymbolsView, usize)| {
            let symbols = read_all(view, *alphabet, Gaps::Keep, runner)?;
            if starts.is_empty() { Ok(symbols) } else { with_gaps_before(&symbols, &starts) }
        };
        let target = LeadTarget::new(&spaced(target)?, depth, runner)?;
        let given = given.iter().map(spaced).collect::<Result<Vec<_>>>()?;
        let given: Vec<&[Symbol]> = given.iter().map(Vec::as_slice).collect();
        target.test(&spaced(source)?, &given, seed, draws, runner)
    })?;
    let method = match lead.method {
        Method::ChiSquare => "chi-square",
        Method::Bound => "bound",
        Method::MarkovSurrogates => "Markov surrogates",
        Method::StratifiedSurrogates => "stratified surrogates",
    };
    fields!(py,
        p_value: lead.p,
        bits: lead.bits,
        null_mean: lead.null_bits,
        lag: lead.lag,
        n: lead.n,
        sparse: lead.is_sparse,
        method: method,
        scores: lead.scores.into_pyarray(py),
        draws: lead.draws,
        surrogates: lead.surrogates.into_pyarray(py),
    )
}

#[pyfunction]
fn granger<'py>(
    py: Python<'py>,
    source: Numbers<'py>,
    target: Numbers<'py>,
    lags: usize,
    errors: &str,
) -> PyResult<Bound<'py, PyDict>> {
    let (source, target, errors) = (source.view(), target.view(), errors.parse()?);
    let found = long_call(py, None, |runner| {
        causality::granger(&source.reals(runner)?, &target.reals(runner)?, lags, errors, runner)
    })?;
    fields!(py,
        bits: found.bits,
        null_mean: found.null_bits,
        f: found.f,
        p_value: found.p,
        robust_f: found.robust_f,
        robust_p_value: found.robust_p,
        df: found.freedom,
        lag: found.lag,
        n: found.n,
    )
}

#[pyfunction]
fn event_information<'py>(
    py: Python<'py>,
    source: Numbers<'py>,
    target: Numbers<'py>,
    width: Option<f64>,
    start: Option<f64>,
    end: Option<f64>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let (source, target) = (source.view(), target.view());
    let flow = long_call(py, threads, |runner| {
        let (source, target) = (source.reals(runner)?, target.reals(runner)?);
        causality::event_information(&source, &target, EventSettings { width, start, end }, runner)
    })?;
    fields!(py,
        forward: flow.forward,
        reverse: flow.reverse,
        width: flow.width,
        duration: flow.duration,
        events: (flow.events[0], flow.events[1]),
    )
}

#[pyfunction]
fn lagged_matrix<'py>(
    py: Python<'py>,
    series: Vec<Symbols<'py>>,
    estimator: &str,
    depth: usize,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (views, estimator) = (views(&series), estimator.parse()?);
    let bits = long_call(py, threads, |runner| {
        causality::lagged_matrix(&read(&views, runner)?, estimator, depth, runner)
    })?;
    Ok(bits.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(lead_test, module)?)?;
    module.add_function(wrap_pyfunction!(granger, module)?)?;
    module.add_function(wrap_pyfunction!(event_information, module)?)?;
    module.add_function(wrap_pyfunction!(lagged_matrix, module)?)
}
