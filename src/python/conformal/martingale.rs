//! Test martingales. The Python class that owns a `Jumper` or `Shifts` holds a lock for it.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::arrays::{Array1d, Reals};
use crate::conformal::{Martingale, ShiftJumper, SimpleJumper};
use crate::error::with_room;
use crate::python::call::long_call;
use crate::python::pickle::{Pickled, pickled, unpickled};

macro_rules! bettor {
    ($(#[$doc:meta])* $class:ident($bettor:ty), $($start:tt)+) => {
        $(#[$doc])*
        #[pyclass(module = "prequential._core.conformal")]
        pub struct $class($bettor);

        #[pymethods]
        impl $class {
            #[new]
            fn new(py: Python<'_>, saved: &[u8]) -> PyResult<Self> {
                unpickled(py, saved).map(Self)
            }

            fn __getnewargs__<'py>(&self, py: Python<'py>) -> Pickled<'py> {
                pickled(py, &self.0)
            }

            #[staticmethod]
            $($start)+

            fn log10(&self) -> f64 {
                self.0.log10()
            }

            fn update(&mut self, p_value: f64) -> PyResult<f64> {
                Ok(self.0.update(p_value)?)
            }

            /// The logarithm after each p-value. On an error, none has been bet on.
            fn path<'py>(&mut self, py: Python<'py>, p_values: Array1d<'py>) -> PyResult<Reals<'py>> {
                let p_values = p_values.as_slice()?;
                let path = long_call(py, None, |runner| self.0.run(p_values, runner))?;
                Ok(path.log10.into_pyarray(py))
            }
        }
    };
}

bettor!(
    /// A Simple Jumper martingale.
    Jumper(SimpleJumper),
    fn start(jump: f64, bets: Vec<f64>) -> PyResult<Self> {
        Ok(Self(SimpleJumper::new(jump, &bets)?))
    }
);

bettor!(
    /// A martingale that bets on shifts of level and of spread.
    Shifts(ShiftJumper),
    fn start(conservative: bool) -> Self {
        Self(if conservative { ShiftJumper::conservative() } else { ShiftJumper::default() })
    }
);

#[pyfunction]
pub fn martingale_p_value(log10: Array1d<'_>) -> PyResult<f64> {
    Ok(Martingale { log10: log10.as_slice()? }.p_value())
}

#[pyfunction]
pub fn martingale_rise<'py>(py: Python<'py>, log10: Array1d<'py>) -> PyResult<Reals<'py>> {
    let path = Martingale { log10: log10.as_slice()? };
    let mut rise = with_room(path.log10.len(), "the rise")?;
    rise.extend(path.log10_rise());
    Ok(rise.into_pyarray(py))
}

#[pyfunction]
pub fn martingale_alarm(
    log10: Array1d<'_>,
    threshold: f64,
    cusum: bool,
) -> PyResult<Option<usize>> {
    let path = Martingale { log10: log10.as_slice()? };
    Ok(if cusum { path.cusum_alarm(threshold) } else { path.alarm(threshold) }?)
}
