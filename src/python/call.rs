//! Long calls from Python, and their errors.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::saved::Saved;
use crate::{Error, Result, Runner};

pyo3::import_exception!(prequential.errors, InputError);
pyo3::import_exception!(prequential.errors, LimitError);
pyo3::import_exception!(prequential.errors, FormatError);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(message) => InputError::new_err(message),
            Error::Limit(message) => LimitError::new_err(message),
            Error::Format(message) => FormatError::new_err(message),
            Error::Io(error) => error.into(),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        }
    }
}

const SHOW_PROGRESS_AFTER: Duration = Duration::from_secs(1);

/// Runs `work` with the interpreter released, Ctrl-C alive, and progress shown on a terminal.
pub fn long_call<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    work: impl FnOnce(&Runner) -> Result<T> + Send,
) -> PyResult<T> {
    let start = Instant::now();
    let mut signal = None;
    let mut bar = None;
    let runner = threads.map_or_else(|| Ok(Runner::default()), Runner::with_threads)?;
    let runner = runner.watched(|done, total| {
        if total > 0 && start.elapsed() > SHOW_PROGRESS_AFTER {
            let bar = bar.get_or_insert_with(progress_bar);
            bar.set_length(total);
            bar.set_position(done);
        }
        if let Err(error) = Python::attach(|py| py.check_signals()) {
            signal = Some(error);
        }
        signal.is_none()
    });
    let result = py.detach(move || work(&runner));
    signal.map_or_else(|| Ok(result?), Err)
}

/// What `__getnewargs__` returns for a class whose constructor takes its saved state.
pub type Pickled<'py> = PyResult<(Bound<'py, PyBytes>,)>;

pub fn pickled<'py>(py: Python<'py>, state: &(impl Saved + Sync)) -> Pickled<'py> {
    Ok((py_bytes(py, &long_call(py, None, |runner| state.save(runner))?)?,))
}

pub fn unpickled<T: Saved + Send>(py: Python<'_>, saved: &[u8]) -> PyResult<T> {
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

/// Draws only on a terminal, and clears itself when dropped.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {percent}%, {eta} left");
    ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// State that Python threads share, one call at a time.
pub struct Shared<T>(Mutex<T>);

impl<T: Send> Shared<T> {
    pub fn new(state: T) -> Self {
        Self(Mutex::new(state))
    }

    fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            Err(TryLockError::Poisoned(poisoned)) => Some(PoisonError::into_inner(poisoned)),
            Ok(state) => Some(state),
        }
    }

    /// Runs `work` as a [`long_call`]. Waiting for another thread can be interrupted too.
    pub fn long<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut T, &Runner) -> Result<R> + Send,
    ) -> PyResult<R> {
        long_call(py, None, |runner| {
            loop {
                if let Some(mut state) = self.try_lock() {
                    return work(&mut state, runner);
                }
                std::thread::sleep(Duration::from_micros(50));
                runner.advance(0)?;
            }
        })
    }

    /// Runs brief `work`, releasing the interpreter only if it has to wait.
    pub fn brief<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut T) -> Result<R> + Send,
    ) -> PyResult<R> {
        match self.try_lock() {
            Some(mut state) => Ok(work(&mut state)?),
            None => self.long(py, |state, _| work(state)),
        }
    }
}

impl<T: Saved + Send> Shared<T> {
    pub fn pickled<'py>(&self, py: Python<'py>) -> Pickled<'py> {
        Ok((py_bytes(py, &self.long(py, |state, runner| state.save(runner))?)?,))
    }
}
