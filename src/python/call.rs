//! Long calls from Python, and their errors.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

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

/// Draws only on a terminal, and clears itself when dropped.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {percent}%, {eta} left");
    ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
