//! State that several Python threads may call on.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use pyo3::prelude::*;

use super::call::long_call;
use crate::{Result, Runner};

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
        self.long_on(py, None, work)
    }

    /// The same on so many `threads`.
    pub fn long_on<R: Send>(
        &self,
        py: Python<'_>,
        threads: Option<usize>,
        work: impl FnOnce(&mut T, &Runner) -> Result<R> + Send,
    ) -> PyResult<R> {
        long_call(py, threads, |runner| {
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
