//! Split conformal prediction.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::arrays::{Array1d, Reals, levels, optional};
use crate::conformal::{Calibration, Calibrations};
use crate::error::{Result, ensure, with_room, zeroed};
use crate::python::call::long_call;
use crate::python::numbers::Numbers;
use crate::python::pickle::{Pickled, pickled, unpickled};
use crate::python::symbols::Symbols;
use crate::symbols::{Gaps, MAX_ALPHABET, Symbol, read_all};

/// Held-out scores, by category. They never change, so threads share them freely.
#[pyclass(frozen, module = "prequential._core.conformal")]
pub struct HeldOut(pub(super) Calibrations);

#[pymethods]
impl HeldOut {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        unpickled(py, saved).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, &self.0)
    }

    #[staticmethod]
    fn of(py: Python<'_>, scores: Numbers<'_>, categories: Option<Symbols<'_>>) -> PyResult<Self> {
        let (scores, categories) = (scores.view(), categories.as_ref().map(Symbols::view));
        let held_out = long_call(py, None, |runner| match categories {
            Some(categories) => Calibrations::new(&scores.reals(runner)?, &categories, runner),
            None => Calibration::watched(scores.to_reals(runner)?, runner).map(Into::into),
        });
        held_out.map(Self)
    }

    fn count(&self) -> usize {
        self.0.count()
    }

    /// A row for each error rate, with its bound in each category. Ties are broken by `thetas`.
    fn bounds<'py>(
        &self,
        py: Python<'py>,
        rates: Vec<f64>,
        categories: Option<Symbols<'py>>,
        thetas: Option<Array1d<'py>>,
    ) -> PyResult<Reals<'py>> {
        let (categories, thetas) = (categories.as_ref().map(Symbols::view), optional(&thetas)?);
        let bounds = long_call(py, None, |runner| {
            let read = |view| read_all(&view, MAX_ALPHABET, Gaps::Refuse, runner);
            let categories: Vec<Symbol> = categories.map_or(Ok(vec![0]), read)?;
            let theta = tie_breaker(thetas, categories.len())?;
            let mut bounds = with_room(rates.len().saturating_mul(categories.len()), "the bounds")?;
            for level in levels(&rates)? {
                let rows = categories.iter().enumerate();
                bounds
                    .extend(rows.map(|(row, &it)| self.0.of(it).smoothed_bound(level, theta(row))));
                runner.advance(0)?;
            }
            Ok(bounds)
        })?;
        Ok(bounds.into_pyarray(py))
    }
}

fn tie_breaker(thetas: Option<&[f64]>, rows: usize) -> Result<impl Fn(usize) -> f64 + Send> {
    ensure!(thetas.is_none_or(|thetas| thetas.len() == rows), "each score needs a theta");
    Ok(move |row: usize| thetas.map_or(1.0, |thetas| thetas[row]))
}

/// The p-value of each new example, from its score in each fold.
#[pyfunction]
pub fn p_values<'py>(
    py: Python<'py>,
    folds: Vec<(Bound<'py, HeldOut>, Array1d<'py>)>,
    categories: Option<Symbols<'py>>,
    thetas: Option<Array1d<'py>>,
) -> PyResult<Reals<'py>> {
    let folds = folds.iter().map(|(held, scores)| Ok((&held.get().0, scores.as_slice()?)));
    let folds = folds.collect::<PyResult<Vec<_>>>()?;
    let rows = folds.first().map_or(0, |fold| fold.1.len());
    let (categories, theta) =
        (categories.as_ref().map(Symbols::view), tie_breaker(optional(&thetas)?, rows)?);
    let p_values = long_call(py, None, |runner| match categories {
        Some(categories) => Calibrations::cross_p_values(&folds, &categories, theta, runner),
        None => Calibrations::cross_p_values(
            &folds,
            &zeroed::<u8>(rows, "the p-values")?,
            theta,
            runner,
        ),
    })?;
    Ok(p_values.into_pyarray(py))
}
