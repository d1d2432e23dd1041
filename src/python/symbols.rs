//! `prequential._core.symbols`, and the [`Symbols`] argument that other bindings take.

use numpy::ndarray::{ArrayView1, ArrayViewD, Axis, Ix1, Slice};
use numpy::{Element, IntoPyArray, PyArray1};
use pyo3::intern;
use pyo3::prelude::*;

use super::call::long_call;
use super::numbers::{Numbers, NumbersView, with_view};
use crate::Error;
use crate::error::{Result, ensure};
use crate::symbols::{BLOCK, Distinct, Label, Lookup, MISSING, Quantiser, Sequence, Symbol};

/// What `prequential._symbols.encode` returns: an array, where it lies, and its labels' symbols.
///
/// Take it as an argument, and pass [`Symbols::view`] to the core.
pub struct Symbols<'py> {
    values: Numbers<'py>,
    lookup: Lookup,
    /// The number of labels.
    pub alphabet: usize,
}

/// A [`Sequence`] that can be read with the interpreter released.
pub struct SymbolsView<'a> {
    values: NumbersView<'a>,
    lookup: &'a Lookup,
}

impl<'py> FromPyObject<'_, 'py> for Symbols<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let py = object.py();
        let values: Numbers = object.getattr(intern!(py, "values"))?.extract()?;
        ensure!(values.view().shape().len() == 1, "symbols must have one dimension");
        let found: Numbers = object.getattr(intern!(py, "found"))?.extract()?;
        let codes: Vec<Symbol> = object.getattr(intern!(py, "codes"))?.extract()?;
        let lookup =
            with_view!(found.view(), found => Lookup::new(found.iter().copied().zip(codes)));
        Ok(Self { values, lookup, alphabet: object.getattr(intern!(py, "labels"))?.len()? })
    }
}

impl Symbols<'_> {
    pub fn view(&self) -> SymbolsView<'_> {
        SymbolsView { values: self.values.view(), lookup: &self.lookup }
    }
}

impl Sequence for SymbolsView<'_> {
    fn len(&self) -> usize {
        self.values.shape()[0]
    }

    fn read(&self, start: usize, block: &mut [Symbol]) {
        with_view!(&self.values, values => match (values.as_slice(), line(values)) {
            (Some(values), _) => self.lookup.read(&values[start..], block),
            (None, Ok(values)) => {
                self.lookup.read(values.slice_axis(Axis(0), Slice::from(start..)), block);
            }
            (None, Err(_)) => unreachable!("the shape was checked on extraction"),
        });
    }
}

fn line<'a, T>(values: &ArrayViewD<'a, T>) -> Result<ArrayView1<'a, T>> {
    let line = values.clone().into_dimensionality::<Ix1>();
    line.map_err(|_| Error::Input("expected an array of one dimension".into()))
}

fn distinct_of<'py, T: Label + Element>(
    py: Python<'py>,
    values: ArrayView1<'_, T>,
) -> PyResult<(Bound<'py, PyAny>, usize)> {
    let distinct = long_call(py, None, |runner| {
        let mut distinct = Distinct::default();
        for block in values.axis_chunks_iter(Axis(0), 16 * BLOCK) {
            distinct.add(block)?;
            runner.advance(0)?;
        }
        Ok(distinct)
    })?;
    Ok((distinct.sorted().into_pyarray(py).into_any(), distinct.missing()))
}

/// The distinct values in ascending order, and how many values were NaN.
#[pyfunction]
fn distinct<'py>(py: Python<'py>, values: Numbers<'py>) -> PyResult<(Bound<'py, PyAny>, usize)> {
    with_view!(values.view(), values => distinct_of(py, line(&values)?))
}

/// Each value's level, or NaN: cut at `thresholds`, or else into `levels` quantiles.
#[pyfunction]
fn quantise<'py>(
    py: Python<'py>,
    values: Numbers<'py>,
    levels: usize,
    thresholds: Option<Vec<f64>>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let values = values.view();
    ensure!(values.shape().len() == 1, "expected an array of one dimension");
    let levels = long_call(py, None, |runner| {
        let quantiser = match thresholds {
            Some(thresholds) => Quantiser::with_thresholds(&thresholds)?,
            None => Quantiser::with_quantiles(values.to_reals(runner)?, levels, runner)?,
        };
        let mut levels = values.to_reals(runner)?;
        for block in levels.chunks_mut(BLOCK) {
            for value in block.iter_mut().filter(|value| !value.is_nan()) {
                *value = quantiser.level(*value).into();
            }
            runner.advance(0)?;
        }
        Ok(levels)
    })?;
    Ok(levels.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MISSING", MISSING)?;
    module.add("MAX_ALPHABET", crate::symbols::MAX_ALPHABET)?;
    module.add_function(wrap_pyfunction!(distinct, module)?)?;
    module.add_function(wrap_pyfunction!(quantise, module)?)
}
