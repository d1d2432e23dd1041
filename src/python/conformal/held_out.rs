//! Split conformal prediction.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::{Line, Reals, levels};
use crate::conformal::{Calibration, Calibrations};
use crate::error::{ensure, with_room, zeroed};
use crate::python::call::long_call;
use crate::python::numbers::Numbers;
use crate::python::pickle::{Pickled, pickled, unpickled};
use crate::python::symbols::Symbols;
use crate::symbols::Symbol;

/// Held-out scores, by category. They never change, so threads share them freely.
#[pyclass(frozen, module = "prequential._core.conformal")]
pub struct HeldOut(Calibrations);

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

    /// The p-value of each score, with its ties broken by its theta.
    fn p_values<'py>(
        &self,
        py: Python<'py>,
        scores: Line<'py>,
        categories: Option<Symbols<'py>>,
        thetas: Line<'py>,
    ) -> PyResult<Reals<'py>> {
        let (scores, thetas) = (scores.as_slice()?, thetas.as_slice()?);
        ensure!(scores.len() == thetas.len(), "each score needs a theta");
        let (categories, theta) = (categories.as_ref().map(Symbols::view), |row| thetas[row]);
        let p_values = long_call(py, None, |runner| match categories {
            Some(categories) => self.0.p_values(scores, &categories, theta, runner),
            None => {
                self.0.p_values(scores, &zeroed::<u8>(scores.len(), "the p-values")?, theta, runner)
            }
        })?;
        Ok(p_values.into_pyarray(py))
    }

    /// A row for each error rate, with its bound for each theta.
    fn bounds<'py>(
        &self,
        py: Python<'py>,
        rates: Vec<f64>,
        category: Symbol,
        thetas: Line<'py>,
    ) -> PyResult<Reals<'py>> {
        let (held, thetas) = (self.0.of(category), thetas.as_slice()?);
        let mut bounds = with_room(rates.len().saturating_mul(thetas.len()), "the bounds")?;
        for level in levels(&rates)? {
            bounds.extend(thetas.iter().map(|&theta| held.smoothed_bound(level, theta)));
            py.check_signals()?;
        }
        Ok(bounds.into_pyarray(py))
    }
}
