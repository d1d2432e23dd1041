//! NumPy arrays of any ordinary dtype, stride and order, read where they lie.

use std::borrow::Cow;

use numpy::ndarray::Axis;
use numpy::{PyReadonlyArrayDyn, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::error::{Result, with_room};
use crate::symbols::BLOCK;
use crate::{Error, Runner};

macro_rules! numbers {
    ($($variant:ident($element:ty)),+) => {
        /// A borrowed array, as `prequential._arrays.numbers` prepares it.
        pub enum Numbers<'py> {
            $($variant(PyReadonlyArrayDyn<'py, $element>)),+
        }

        /// A view of [`Numbers`] that can be read with the interpreter released. Another thread may
        /// write to it, so check values after copying them out, not before.
        #[derive(Clone)]
        pub enum NumbersView<'a> {
            $($variant(numpy::ndarray::ArrayViewD<'a, $element>)),+
        }

        impl<'py> FromPyObject<'_, 'py> for Numbers<'py> {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                $(if let Ok(array) = object.extract() {
                    return Ok(Self::$variant(array));
                })+
                let dtype = object.cast::<PyUntypedArray>()?.dtype();
                Err(Error::Input(format!("expected numbers, not an array of {dtype}")).into())
            }
        }

        impl Numbers<'_> {
            pub fn view(&self) -> NumbersView<'_> {
                match self {
                    $(Self::$variant(array) => NumbersView::$variant(array.as_array())),+
                }
            }
        }
    };
}
numbers!(
    F64(f64),
    U8(u8),
    I64(i64),
    F32(f32),
    I32(i32),
    I8(i8),
    I16(i16),
    U16(u16),
    U32(u32),
    U64(u64)
);

/// Evaluates `$body` with `$array` bound to the typed view inside a [`NumbersView`].
macro_rules! with_view {
    ($view:expr, $array:ident => $body:expr) => {
        $crate::python::numbers::with_view!($view, $array => $body; F64 U8 I64 F32 I32 I8 I16 U16 U32 U64)
    };
    ($view:expr, $array:ident => $body:expr; $($variant:ident)+) => {
        match $view {
            $(
                #[allow(clippy::unnecessary_cast, reason = "one body serves every dtype")]
                $crate::python::numbers::NumbersView::$variant($array) => $body,
            )+
        }
    };
}
pub(crate) use with_view;

impl NumbersView<'_> {
    pub fn shape(&self) -> &[usize] {
        with_view!(self, array => array.shape())
    }

    /// The values in row order: contiguous doubles where they lie, and a copy of anything else.
    pub fn reals(&self, runner: &Runner) -> Result<Cow<'_, [f64]>> {
        if let Self::F64(values) = self
            && let Some(values) = values.as_slice()
        {
            return Ok(values.into());
        }
        self.to_reals(runner).map(Cow::Owned)
    }

    /// A copy of the values in row order.
    pub fn to_reals(&self, runner: &Runner) -> Result<Vec<f64>> {
        let mut reals = with_room(self.shape().iter().product(), "a copy of the values")?;
        with_view!(self, values => for row in values.rows() {
            for block in row.axis_chunks_iter(Axis(0), BLOCK) {
                block.iter().for_each(|&value| reals.push(value as f64));
                runner.advance(0)?;
            }
        });
        Ok(reals)
    }
}
