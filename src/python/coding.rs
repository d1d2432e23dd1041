//! `prequential._core.coding`.

use std::io::{self, Read, Write};

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::call::long_call;
use super::pickle::py_bytes;
use super::predict::AnyPredictor;
use super::symbols::Symbols;
use crate::coding;
use crate::symbols::Symbol;

/// A binary Python file. Going through Python lets Ctrl-C end a wait on a pipe, and keeps the
/// exceptions that the file raises.
pub struct File(pub Py<PyAny>);

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = Python::attach(|py| {
            let bytes = self.0.bind(py).call_method1("read", (buffer.len(),))?;
            Ok::<_, PyErr>(bytes.cast::<PyBytes>()?.as_bytes().read(buffer))
        });
        read.map_err(io::Error::other)?
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = Python::attach(|py| {
            // An unbuffered file answers Ctrl-C with a short write, and would wait again here.
            py.check_signals()?;
            self.0.bind(py).call_method1("write", (bytes,))?.extract()
        });
        // Many a hand-made writer returns nothing, and cannot flush.
        written
            .map(|len: Option<usize>| len.unwrap_or(bytes.len()))
            .map_err(io::Error::other::<PyErr>)
    }

    fn flush(&mut self) -> io::Result<()> {
        let flush = |py: Python| {
            self.0.bind(py).getattr_opt("flush")?.map_or(Ok(()), |flush| flush.call0().map(drop))
        };
        Python::attach(flush).map_err(io::Error::other)
    }
}

#[pyfunction]
fn compress<'py>(
    py: Python<'py>,
    data: &[u8],
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyBytes>> {
    py_bytes(py, &long_call(py, threads, |runner| coding::compress(data, runner))?)
}

#[pyfunction]
fn decompress<'py>(
    py: Python<'py>,
    packed: &[u8],
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyBytes>> {
    py_bytes(py, &long_call(py, threads, |runner| coding::decompress(packed, runner))?)
}

/// Compresses or restores one file into another. `len` is the original's, or 0 if unknown.
#[pyfunction]
fn convert(
    py: Python<'_>,
    files: (Py<PyAny>, Py<PyAny>),
    restore: bool,
    len: usize,
    threads: Option<usize>,
) -> PyResult<()> {
    let (input, output) = (&mut File(files.0), &mut File(files.1));
    let convert = if restore { coding::decompress_stream } else { coding::compress_stream };
    long_call(py, threads, |runner| {
        runner.begin(len);
        convert(input, output, runner)
    })
}

#[pyfunction]
fn verify(py: Python<'_>, file: Py<PyAny>) -> PyResult<u64> {
    let input = &mut File(file);
    long_call(py, None, |runner| coding::verify(input, runner))
}

#[pyfunction]
fn encode(py: Python<'_>, mut model: AnyPredictor, symbols: Symbols<'_>) -> PyResult<Vec<u8>> {
    let symbols = symbols.view();
    long_call(py, None, |runner| coding::encode(&mut model.0, &symbols, runner))
}

#[pyfunction]
fn decode<'py>(
    py: Python<'py>,
    mut model: AnyPredictor,
    code: &[u8],
) -> PyResult<Bound<'py, PyArray1<Symbol>>> {
    Ok(long_call(py, None, |runner| coding::decode(&mut model.0, code, runner))?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(compress, module)?)?;
    module.add_function(wrap_pyfunction!(decompress, module)?)?;
    module.add_function(wrap_pyfunction!(convert, module)?)?;
    module.add_function(wrap_pyfunction!(verify, module)?)?;
    module.add_function(wrap_pyfunction!(encode, module)?)?;
    module.add_function(wrap_pyfunction!(decode, module)?)
}
