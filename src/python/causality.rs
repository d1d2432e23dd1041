//! `prequential._core.causality`.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::call::long_call;
use super::information::parts;
use super::numbers::Numbers;
use super::symbols::{Symbols, SymbolsView};
use crate::Runner;
use crate::causality::{
    self, Alphabetic, Draws, Episode, Lead, LeadTarget, Measured, MeasuredTarget, Method,
};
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

fn alphabetic<'a>(views: &'a [(SymbolsView, usize)]) -> Vec<Alphabetic<'a>> {
    views.iter().map(|(view, alphabet)| (view as _, *alphabet)).collect()
}

/// The source, the target and the given series.
fn roles<T>(series: &[T]) -> Result<(&T, &T, &[T])> {
    match series {
        [source, target, given @ ..] => Ok((source, target, given)),
        _ => Err(crate::Error::Input("a source and a target are needed".into())),
    }
}

/// The sources, the target and the given series, as real values.
type RealSeries<'py> = (Vec<Numbers<'py>>, Numbers<'py>, Vec<Numbers<'py>>);

/// Runs `work` on the real values, with the interpreter released.
fn with_reals<T: Send>(
    py: Python<'_>,
    (sources, target, given): &RealSeries,
    work: impl FnOnce(&[&[f64]], &[f64], &[&[f64]], &Runner) -> Result<T> + Send,
) -> PyResult<T> {
    let views = Vec::from_iter(sources.iter().chain([target]).chain(given).map(Numbers::view));
    let count = sources.len();
    long_call(py, None, |runner| {
        let reals = views.iter().map(|view| view.reals(runner)).collect::<Result<Vec<_>>>()?;
        let reals = Vec::from_iter(reals.iter().map(|values| &values[..]));
        work(&reals[..count], reals[count], &reals[count + 1..], runner)
    })
}

/// Runs `work` on the prepared target and its sources. Also gives what of the target's past was
/// held fixed: its near lags, its far lags, and the lengths of its seasons.
fn with_measured<'py, T: Send>(
    py: Python<'py>,
    series: &RealSeries,
    depth: usize,
    work: impl FnOnce(&MeasuredTarget, &[Measured], &Runner) -> Result<T> + Send,
) -> PyResult<(T, Bound<'py, PyAny>)> {
    let (found, held) = with_reals(py, series, |sources, target, given, runner| {
        let encode = |series: &[&[f64]]| {
            series.iter().map(|values| Measured::new(values, runner)).collect::<Result<Vec<_>>>()
        };
        let own = Measured::new(target, runner)?;
        let target = MeasuredTarget::new(&own, &encode(given)?, depth, runner)?;
        let (near, far) = target.own_lags();
        Ok((
            work(&target, &encode(sources)?, runner)?,
            (near, far.to_vec(), own.seasons().lengths()),
        ))
    })?;
    Ok((found, held.into_pyobject(py)?.into_any()))
}

/// `series` holds the source, the target and any given series.
#[pyfunction]
fn lead_test<'py>(
    py: Python<'py>,
    series: Vec<Symbols<'py>>,
    depth: usize,
    seed: u64,
    draws: (usize, bool),
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let views = views(&series);
    let draws = if draws.1 { Draws::Exactly(draws.0) } else { Draws::AtMost(draws.0) };
    let lead = long_call(py, threads, |runner| {
        let series = alphabetic(&views);
        let (source, target, given) = roles(&series)?;
        if given.is_empty()
            && let Some(lead) = causality::streamed_test(*source, *target, depth, draws, runner)?
        {
            return Ok(lead);
        }
        let target = LeadTarget::new(&read(&views[1..2], runner)?[0], depth, runner)?;
        let given = read(&views[2..], runner)?;
        let given: Vec<&[Symbol]> = given.iter().map(Vec::as_slice).collect();
        target.test(&read(&views[..1], runner)?[0], &given, seed, draws, runner)
    })?;
    lead_fields(py, lead)
}

fn lead_fields(py: Python<'_>, lead: Lead) -> PyResult<Bound<'_, PyDict>> {
    let method = match lead.method {
        Method::ChiSquare => "chi-square",
        Method::Bound => "bound",
        Method::MarkovSurrogates => "Markov surrogates",
        Method::StratifiedSurrogates => "stratified surrogates",
        Method::Regression => "regression",
        Method::SignSurrogates => "sign surrogates",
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

/// `surrogates` holds their number and the seed.
#[pyfunction]
fn measured_lead_test<'py>(
    py: Python<'py>,
    series: RealSeries<'py>,
    depth: usize,
    surrogates: Option<(usize, u64)>,
) -> PyResult<Bound<'py, PyDict>> {
    let (found, held) =
        with_measured(py, &series, depth, |target, sources, runner| match surrogates {
            Some(surrogates) => target.test_by_surrogates(sources, surrogates, runner),
            None => target.test(sources, runner),
        })?;
    let fields = lead_fields(py, found.lead)?;
    fields.set_item("echo", found.is_echo)?;
    fields.set_item("held", held).map(|()| fields)
}

/// `series` is as for `lead_test`.
#[pyfunction]
fn adjusted_flow<'py>(
    py: Python<'py>,
    series: Vec<Symbols<'py>>,
    depth: usize,
) -> PyResult<Bound<'py, PyDict>> {
    let views = views(&series);
    let flow = long_call(py, None, |runner| {
        let series = alphabetic(&views);
        let (source, target, given) = roles(&series)?;
        causality::adjusted_flow(*source, *target, given, depth, runner)
    })?;
    fields!(py, rates: parts(flow.rates), bias: parts(flow.bias), n: flow.steps, background: flow.has_background, duplicate: flow.is_duplicate)
}

#[pyfunction]
fn measured_flow<'py>(
    py: Python<'py>,
    series: RealSeries<'py>,
    depth: usize,
) -> PyResult<Bound<'py, PyDict>> {
    let ((rates, bias, steps), held) =
        with_measured(py, &series, depth, |target, sources, runner| target.flow(sources, runner))?;
    fields!(py, rates: parts(rates), bias: parts(bias), n: steps, held: held)
}

#[pyfunction]
fn granger<'py>(
    py: Python<'py>,
    series: RealSeries<'py>,
    lags: usize,
    errors: &str,
    guarded: bool,
) -> PyResult<Bound<'py, PyDict>> {
    let errors = errors.parse()?;
    let (found, guards) = with_reals(py, &series, |sources, target, given, runner| {
        causality::guarded_granger((sources, target, given), lags, errors, guarded, runner)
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
        augmented: guards.is_augmented,
        seasons: guards.seasons,
        trend: guards.has_trend,
        own_lags: guards.own_lags,
        further_lags: guards.further_lags,
        uneven: guards.is_uneven,
    )
}

/// Each episode has the source's, the target's and the given times, its start and its end.
#[pyfunction]
fn event_information<'py>(
    py: Python<'py>,
    episodes: Vec<([Numbers<'py>; 3], f64, f64)>,
    width: Option<f64>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let views = Vec::from_iter(episodes.iter().flat_map(|(times, ..)| times).map(Numbers::view));
    let spans = Vec::from_iter(episodes.iter().map(|&(_, start, end)| (start, end)));
    let flow = long_call(py, threads, |runner| {
        let times = views.iter().map(|view| view.reals(runner)).collect::<Result<Vec<_>>>()?;
        let episodes = times.as_chunks().0.iter().zip(spans);
        let episodes = episodes.map(|([source, target, given], (start, end))| Episode {
            source,
            target,
            given,
            start,
            end,
        });
        causality::episode_information(&Vec::from_iter(episodes), width, runner)
    })?;
    fields!(py,
        forward: flow.forward,
        reverse: flow.reverse,
        p_value: flow.p,
        reverse_p_value: flow.reverse_p,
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
    module.add_function(wrap_pyfunction!(measured_lead_test, module)?)?;
    module.add_function(wrap_pyfunction!(adjusted_flow, module)?)?;
    module.add_function(wrap_pyfunction!(measured_flow, module)?)?;
    module.add_function(wrap_pyfunction!(granger, module)?)?;
    module.add_function(wrap_pyfunction!(event_information, module)?)?;
    module.add_function(wrap_pyfunction!(lagged_matrix, module)?)
}
