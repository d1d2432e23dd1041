//! Intervals, distributions, sets and probabilities from a fitted model's outputs.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::arrays::{Array1d, Reals, ends, optional};
use super::held_out::HeldOut;
use crate::Runner;
use crate::conformal::{
    self, AdaptiveSets, Distributions, Fold, Forecasts, Significance, VennAbers,
};
use crate::error::{Error, Result, ensure, with_room};
use crate::python::call::long_call;
use crate::python::pickle::{Pickled, pickled, unpickled};
use crate::python::symbols::Symbols;
use crate::symbols::{BLOCK, Gaps, MAX_ALPHABET, Symbol, read_all};

/// One model's predictions. `upper` is there only for bands.
#[derive(FromPyObject)]
pub struct Predictions<'py> {
    lower: Array1d<'py>,
    upper: Option<Array1d<'py>>,
    scales: Option<Array1d<'py>>,
}

impl Predictions<'_> {
    fn forecasts<'a>(&'a self, categories: Option<&'a [Symbol]>) -> PyResult<Forecasts<'a>> {
        let lower = self.lower.as_slice()?;
        let mut forecasts = match optional(&self.upper)? {
            Some(upper) => Forecasts::bands(lower, upper)?,
            None => Forecasts::points(lower)?,
        };
        if let Some(scales) = optional(&self.scales)? {
            forecasts = forecasts.scaled(scales)?;
        }
        Ok(categories.map_or(Ok(forecasts), |categories| forecasts.in_categories(categories))?)
    }
}

fn read(py: Python<'_>, categories: Option<Symbols<'_>>) -> PyResult<Option<Vec<Symbol>>> {
    let read =
        |view| long_call(py, None, |runner| read_all(&view, MAX_ALPHABET, Gaps::Refuse, runner));
    categories.as_ref().map(Symbols::view).map(read).transpose()
}

/// The labels' scores, in one array if `symmetric` and else in two; and their signed residuals.
#[pyfunction]
pub fn residuals<'py>(
    py: Python<'py>,
    predictions: Predictions<'py>,
    y: Array1d<'py>,
    symmetric: bool,
) -> PyResult<(Vec<Reals<'py>>, Reals<'py>)> {
    let (forecasts, y) = (predictions.forecasts(None)?, y.as_slice()?);
    let (sides, signed) = long_call(py, None, |_| {
        let sides =
            if symmetric { vec![forecasts.scores(y)?] } else { forecasts.side_scores(y)?.into() };
        Ok((sides, forecasts.residuals(y)?))
    })?;
    Ok((sides.into_iter().map(|it| it.into_pyarray(py)).collect(), signed.into_pyarray(py)))
}

/// Each fold has its held-out scores, as `residuals` gave them, and its predictions.
#[pyfunction]
pub fn intervals<'py>(
    py: Python<'py>,
    folds: Vec<(Vec<Bound<'py, HeldOut>>, Predictions<'py>)>,
    categories: Option<Symbols<'py>>,
    rate: f64,
    thetas: Option<Array1d<'py>>,
) -> PyResult<Reals<'py>> {
    let (categories, thetas) = (read(py, categories)?, optional(&thetas)?);
    let folds = folds.iter().map(|(sides, predictions)| {
        let forecasts = predictions.forecasts(categories.as_deref())?;
        match &sides[..] {
            [both] => Ok(Fold::symmetric(&both.get().0, forecasts)),
            [below, above] => Ok(Fold::each_side([&below.get().0, &above.get().0], forecasts)),
            _ => Err(Error::Input("a fold has scores for one side or two".into()).into()),
        }
    });
    let (folds, level) = (folds.collect::<PyResult<Vec<_>>>()?, Significance::new(rate)?);
    Ok(ends(py, long_call(py, None, |runner| conformal::intervals(&folds, level, thetas, runner))?))
}

/// Held-out residuals, and the predictions and categories of new examples.
#[derive(FromPyObject)]
pub struct Placed<'py>(Bound<'py, HeldOut>, Predictions<'py>, Option<Symbols<'py>>);

impl<'py> Placed<'py> {
    fn ask(
        self,
        question: impl FnOnce(Distributions, &Runner) -> Result<Vec<f64>> + Send,
    ) -> PyResult<Reals<'py>> {
        let Self(residuals, predictions, categories) = self;
        let py = residuals.py();
        let categories = read(py, categories)?;
        let placed =
            Distributions::new(&residuals.get().0, predictions.forecasts(categories.as_deref())?);
        Ok(long_call(py, None, |runner| question(placed, runner))?.into_pyarray(py))
    }
}

#[pyfunction]
pub fn cdf<'py>(
    placed: Placed<'py>,
    y: Array1d<'py>,
    thetas: Option<Array1d<'py>>,
) -> PyResult<Reals<'py>> {
    let (y, thetas) = (y.as_slice()?, optional(&thetas)?);
    placed.ask(|distributions, runner| distributions.cdf(y, thetas, runner))
}

#[pyfunction]
pub fn quantile(placed: Placed<'_>, share: f64) -> PyResult<Reals<'_>> {
    placed.ask(|distributions, runner| distributions.quantile(share, runner))
}

#[pyfunction]
pub fn crps<'py>(placed: Placed<'py>, y: Array1d<'py>) -> PyResult<Reals<'py>> {
    let y = y.as_slice()?;
    placed.ask(|distributions, runner| distributions.crps(y, runner))
}

#[pyfunction]
pub fn set_scores<'py>(
    py: Python<'py>,
    probabilities: Array1d<'py>,
    classes: usize,
    thetas: Option<Array1d<'py>>,
    penalty: (f64, usize),
    never_empty: bool,
) -> PyResult<Reals<'py>> {
    let (probabilities, thetas) = (probabilities.as_slice()?, optional(&thetas)?);
    let sets = AdaptiveSets::regularised(penalty.0, penalty.1)?;
    let sets = if never_empty { sets.never_empty() } else { sets };
    let scores = long_call(py, None, |runner| sets.scores(probabilities, classes, thetas, runner))?;
    Ok(scores.into_pyarray(py))
}

/// A Venn-Abers calibration. It never changes, so threads share it freely.
#[pyclass(frozen, module = "prequential._core.conformal")]
pub struct Isotonic(VennAbers);

#[pymethods]
impl Isotonic {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        unpickled(py, saved).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, &self.0)
    }

    #[staticmethod]
    fn of(
        py: Python<'_>,
        scores: Array1d<'_>,
        outcomes: PyReadonlyArray1<'_, bool>,
    ) -> PyResult<Self> {
        let (scores, outcomes) = (scores.as_slice()?, outcomes.as_slice()?);
        long_call(py, None, |runner| VennAbers::new(scores, outcomes, runner)).map(Self)
    }
}

/// For each new example: the folds' mean lower and upper probabilities, and their merger.
#[pyfunction]
pub fn venn_abers<'py>(
    py: Python<'py>,
    folds: Vec<(Bound<'py, Isotonic>, Array1d<'py>)>,
) -> PyResult<Reals<'py>> {
    let folds = folds.iter().map(|(held, scores)| Ok((&held.get().0, scores.as_slice()?)));
    let folds = folds.collect::<PyResult<Vec<_>>>()?;
    let (rows, share) = (folds.first().map_or(0, |fold| fold.1.len()), 1.0 / folds.len() as f64);
    ensure!(folds.iter().all(|fold| fold.1.len() == rows), "each fold must score every example");
    let found = long_call(py, None, |runner| {
        let (mut found, mut pairs) = (with_room(3 * rows, "the probabilities")?, Vec::new());
        let mut each: Vec<_> = folds.iter().map(|(held, scores)| held.intervals(scores)).collect();
        for row in 0..rows {
            ensure!(!folds.iter().any(|fold| fold.1[row].is_nan()), "score {row} is NaN");
            pairs.clear();
            pairs.extend(each.iter_mut().filter_map(Iterator::next));
            let sums =
                pairs.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.lower, sum.1 + it.upper));
            found.extend([sums.0 * share, sums.1 * share, VennAbers::merge(&pairs)]);
            if row % BLOCK == 0 {
                runner.advance(0)?;
            }
        }
        Ok(found)
    })?;
    Ok(found.into_pyarray(py))
}
