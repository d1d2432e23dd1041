//! `prequential._core.symbols`, and the [`Symbols`] argument that other bindings take.

use hashbrown::HashMap;
use numpy::ndarray::{ArrayView1, ArrayViewD, Axis, Ix1, Slice};
use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray2};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::call::long_call;
use super::numbers::{Numbers, NumbersView, with_view};
use crate::Error;
use crate::error::{Result, ensure, with_room};
use crate::symbols::{
    BLOCK, Distinct, Label, Lookup, MAX_ALPHABET, MISSING, Quantiser, Sequence, Symbol,
};

/// What `prequential._symbols.encode` returns: an array, where it lies, and its labels' symbols.
///
/// Take it as an argument, and pass [`Symbols::view`] to the core.
pub struct Symbols<'py> {
    values: Numbers<'py>,
    lookup: Lookup,
    has_gaps: bool,
    /// The number of labels.
    pub alphabet: usize,
}

/// A [`Sequence`] that can be read with the interpreter released.
pub struct SymbolsView<'a> {
    values: NumbersView<'a>,
    lookup: &'a Lookup,
    has_gaps: bool,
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
        let has_gaps = object.getattr(intern!(py, "missing"))?.is_truthy()?;
        Ok(Self {
            values,
            lookup,
            has_gaps,
            alphabet: object.getattr(intern!(py, "labels"))?.len()?,
        })
    }
}

impl Symbols<'_> {
    pub fn view(&self) -> SymbolsView<'_> {
        SymbolsView { values: self.values.view(), lookup: &self.lookup, has_gaps: self.has_gaps }
    }
}

impl Sequence for SymbolsView<'_> {
    fn len(&self) -> usize {
        self.values.shape()[0]
    }

    fn may_have_gaps(&self) -> bool {
        self.has_gaps
    }

    fn read(&self, start: usize, block: &mut [Symbol]) {
        with_view!(&self.values, values => match (values.as_slice(), line(values)) {
            (Some(values), _) => self.lookup.read_slice(&values[start..], block),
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
            match block.as_slice() {
                Some(block) => distinct.add_slice(block)?,
                None => distinct.add(block)?,
            }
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

type Numbered<'py, T> = PyResult<(Bound<'py, PyArray1<Symbol>>, Vec<T>)>;

/// Each item's place among the distinct ones, and those in order of appearance. The first is
/// `None`, for every item that `is_missing`. It stops once there are too many for an alphabet.
#[pyfunction]
fn number_objects<'py>(
    items: Bound<'py, PyAny>,
    is_missing: Bound<'py, PyAny>,
) -> Numbered<'py, Bound<'py, PyAny>> {
    let py = items.py();
    let (mut codes, mut labels) =
        (with_room(items.len()?, "the symbols")?, vec![py.None().into_bound(py)]);
    // Lists mostly repeat a few objects, whose addresses spare Python's hashing.
    let (by_value, mut by_address) = (PyDict::new(py), HashMap::new());
    for item in items.try_iter()? {
        let item = item?;
        codes.push(match by_address.get(&item.as_ptr()) {
            Some(&code) => code,
            None => match by_value.get_item(&item)? {
                Some(code) => code.extract()?,
                None if is_missing.call1((&item,))?.is_truthy()? => 0,
                None if labels.len() > MAX_ALPHABET + 1 => break,
                None => {
                    let code = labels.len() as Symbol;
                    by_value.set_item(&item, code)?;
                    by_address.insert(item.as_ptr(), code);
                    labels.push(item);
                    code
                }
            },
        });
        if codes.len() % BLOCK == 0 {
            py.check_signals()?;
        }
    }
    Ok((codes.into_pyarray(py), labels))
}

/// Each row's place among the distinct ones, and where each of those first appears. It stops
/// once there are too many for an alphabet.
#[pyfunction]
fn number_rows<'py>(py: Python<'py>, rows: PyReadonlyArray2<'py, u8>) -> Numbered<'py, usize> {
    let (bytes, width) = (rows.as_slice()?, rows.as_array().ncols().max(1));
    let (codes, firsts) = long_call(py, None, |runner| {
        let mut codes = with_room(bytes.len() / width, "the symbols")?;
        let (mut places, mut firsts) = (HashMap::new(), Vec::new());
        for block in bytes.chunks(BLOCK * width) {
            for row in block.chunks_exact(width) {
                let code = *places.entry(row).or_insert_with(|| {
                    firsts.push(codes.len());
                    firsts.len() as Symbol - 1
                });
                codes.push(code);
            }
            if firsts.len() > MAX_ALPHABET {
                break;
            }
            runner.advance(0)?;
        }
        Ok((codes, firsts))
    })?;
    Ok((codes.into_pyarray(py), firsts))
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
    module.add("MAX_ALPHABET", MAX_ALPHABET)?;
    module.add_function(wrap_pyfunction!(distinct, module)?)?;
    module.add_function(wrap_pyfunction!(number_objects, module)?)?;
    module.add_function(wrap_pyfunction!(number_rows, module)?)?;
    module.add_function(wrap_pyfunction!(quantise, module)?)
}
