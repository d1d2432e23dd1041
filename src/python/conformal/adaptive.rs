//! Adaptive intervals. The Python class that owns a `Tracker` holds a lock for it.

use pyo3::prelude::*;

use super::arrays::{Array1d, Reals, delay_of, ends};
use crate::conformal::{Adaptive, Significance, Ticket};
use crate::python::call::long_call;
use crate::python::pickle::{Pickled, pickled, unpickled};

/// The state of adaptive intervals.
#[pyclass(module = "prequential._core.conformal")]
pub struct Tracker(Adaptive);

#[pymethods]
impl Tracker {
    #[new]
    fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
        unpickled(py, saved).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        pickled(py, &self.0)
    }

    #[staticmethod]
    fn start(rate: f64) -> PyResult<Self> {
        Ok(Self(Adaptive::new(Significance::new(rate)?)?))
    }

    fn rate(&self) -> f64 {
        self.0.significance().rate()
    }

    fn steps(&self) -> u64 {
        self.0.steps()
    }

    fn interval(&self, forecast: f64) -> (f64, f64) {
        let interval = self.0.interval(forecast);
        (interval.lower, interval.upper)
    }

    fn update(&mut self, forecast: f64, y: f64) -> PyResult<()> {
        Ok(self.0.update(forecast, y)?)
    }

    fn postpone(&mut self, forecast: f64) -> PyResult<u64> {
        Ok(self.0.postpone(forecast)?.0)
    }

    fn reveal(&mut self, step: u64, y: f64) -> PyResult<()> {
        Ok(self.0.reveal(Ticket(step), y)?)
    }

    fn run<'py>(
        &mut self,
        py: Python<'py>,
        y: Array1d<'py>,
        forecasts: Array1d<'py>,
        delays: Array1d<'py>,
    ) -> PyResult<Reals<'py>> {
        let (y, forecasts) = (y.as_slice()?, forecasts.as_slice()?);
        let delay = delay_of(delays.as_slice()?, y.len())?;
        Ok(ends(py, long_call(py, None, |runner| self.0.run(y, forecasts, delay, runner))?))
    }
}
