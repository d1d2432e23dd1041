//! Saved state as Python's `bytes`, and back.

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::call::long_call;
use super::shared::Shared;
use crate::error::check_room;
use crate::saved::Saved;

/// Restored state takes up to about this many times its bytes, while it is read.
const GROWTH: usize = 4;

/// What `__getnewargs__` returns for a class whose constructor takes its saved state.
pub type Pickled<'py> = PyResult<(Bound<'py, PyBytes>,)>;

pub fn pickled<'py>(py: Python<'py>, state: &(impl Saved + Sync)) -> Pickled<'py> {
    Ok((py_bytes(py, &long_call(py, None, |runner| state.save(runner))?)?,))
}

pub fn unpickled<T: Saved + Send>(py: Python<'_>, saved: &[u8]) -> PyResult<T> {
    check_room::<u8>(saved.len().saturating_mul(GROWTH), &format!("the saved {}", T::NAME))?;
    long_call(py, None, |runner| T::restore(saved, runner))
}

/// A copy as `bytes`, or `MemoryError`.
pub fn py_bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    py.check_signals()?;
    PyBytes::new_with(py, bytes.len(), |buffer| {
        buffer.copy_from_slice(bytes);
        Ok(())
    })
}

impl<T: Saved + Send> Shared<T> {
    pub fn pickled<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        Ok((py_bytes(py, &self.long(py, |state, runner| state.save(runner))?)?,))
    }
}
