//! The names of every pair, as columns of text for polars.
//!
//! They take more memory than all of a table's numbers. Polars would gather them on one thread and
//! in small pages, so they are laid out here and handed over through Arrow's C interface.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::{ensure, with_room};
use crate::python::call::long_call;

/// Arrow's string view: a length, and then the text itself if it is short, or where to find it.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct StringView([u8; 16]);

impl StringView {
    /// For a `name` that starts at `offset` in the text of all.
    fn new(name: &[u8], offset: usize) -> Self {
        let mut view = [0; 16];
        view[..4].copy_from_slice(&(name.len() as i32).to_ne_bytes());
        if name.len() <= 12 {
            view[4..4 + name.len()].copy_from_slice(name);
        } else {
            view[4..8].copy_from_slice(&name[..4]);
            view[12..].copy_from_slice(&(offset as i32).to_ne_bytes());
        }
        Self(view)
    }
}

/// A column of names, which can be taken once.
#[pyclass(module = "prequential._core.scan")]
#[derive(Default)]
pub struct Names {
    views: Vec<StringView>,
    text: String,
}

/// The source and the target of each ordered pair of `names`, source by source.
#[pyfunction]
pub fn pair_names(
    py: Python<'_>,
    names: Vec<String>,
    threads: Option<usize>,
) -> PyResult<Vec<Names>> {
    long_call(py, threads, |runner| {
        let (text, mut end) = (names.concat(), 0);
        ensure!(i32::try_from(text.len()).is_ok(), Limit, "the names take over 2 GB");
        let view = |name: &String| {
            end += name.len();
            StringView::new(name.as_bytes(), end - name.len())
        };
        let each: Vec<StringView> = names.iter().map(view).collect();
        let others = each.len().saturating_sub(1);
        runner.map([true, false], |is_source| {
            let mut views = with_room(each.len() * others, "the table of pairs")?;
            for (source, &view) in each.iter().enumerate() {
                if is_source {
                    views.resize(views.len() + others, view);
                } else {
                    views.extend_from_slice(&each[..source]);
                    views.extend_from_slice(&each[source + 1..]);
                }
            }
            Ok(Names { views, text: text.clone() })
        })
    })
}

#[pymethods]
impl Names {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &mut self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The interface lets a producer keep to its own type.
        drop(requested_schema);
        let schema = PyCapsule::new_with_value(py, Schema::of(c"vu"), c"arrow_schema")?;
        let array = ArrowArray::of(std::mem::take(self));
        Ok((schema, PyCapsule::new_with_value(py, array, c"arrow_array")?))
    }
}

/// `ArrowSchema`. This one owns nothing.
#[repr(C)]
struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut *mut Self,
    dictionary: *mut Self,
    release: Option<extern "C" fn(&mut Self)>,
    private_data: *mut c_void,
}

// SAFETY: it points only to constants.
unsafe impl Send for Schema {}

impl Schema {
    fn of(format: &'static CStr) -> Self {
        extern "C" fn release(schema: &mut Schema) {
            schema.release = None;
        }
        Self {
            format: format.as_ptr(),
            name: c"".as_ptr(),
            metadata: null(),
            flags: 0,
            n_children: 0,
            children: null_mut(),
            dictionary: null_mut(),
            release: Some(release),
            private_data: null_mut(),
        }
    }
}

/// `ArrowArray`. A consumer copies it, and sets `release` to `None` in the original.
#[repr(C)]
struct ArrowArray {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const c_void,
    children: *mut *mut Self,
    dictionary: *mut Self,
    release: Option<unsafe extern "C" fn(&mut Self)>,
    private_data: *mut Buffers,
}

// SAFETY: it alone owns what it points to.
unsafe impl Send for ArrowArray {}

struct Buffers {
    names: Names,
    text_len: i64,
    /// No validity, the views, the text, and its length.
    addresses: [*const c_void; 4],
}

impl ArrowArray {
    fn of(names: Names) -> Self {
        unsafe extern "C" fn release(array: &mut ArrowArray) {
            array.release = None;
            // SAFETY: it came from `Box::into_raw`, and an array is released only once.
            drop(unsafe { Box::from_raw(array.private_data) });
        }
        let (length, text_len) = (names.views.len() as i64, names.text.len() as i64);
        let private_data =
            Box::into_raw(Box::new(Buffers { names, text_len, addresses: [null(); 4] }));
        // SAFETY: it is a live box, which nothing else has yet.
        let Buffers { names, text_len, addresses } = unsafe { &mut *private_data };
        let (views, text) = (names.views.as_ptr().cast(), names.text.as_ptr().cast());
        *addresses = [null(), views, text, std::ptr::from_ref(text_len).cast()];
        Self {
            length,
            null_count: 0,
            offset: 0,
            n_buffers: 4,
            n_children: 0,
            buffers: addresses.as_ptr(),
            children: null_mut(),
            dictionary: null_mut(),
            release: Some(release),
            private_data,
        }
    }
}

impl Drop for ArrowArray {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: no consumer took it.
            unsafe { release(self) }
        }
    }
}
