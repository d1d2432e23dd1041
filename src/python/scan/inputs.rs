//! A scan's arguments.

use std::time::Duration;

use numpy::PyReadonlyArray1;
use numpy::ndarray::{Ix2, s};
use pyo3::prelude::*;

use crate::error::ensure;
use crate::information::Estimator::{E1, E2, E3, E4};
use crate::python::numbers::{NumbersView, with_view};
use crate::scan::{
    Channel, Clock, Columns, Kind, Length, Measure, Observations, Reading, Settings, Shape,
    Skipped, Times,
};
use crate::simd::{Backend, prefetch};
use crate::{Error, Result};

/// Rows copied at a time from a row-major array; their cache lines stay loaded between columns.
const TILE: usize = 128;

impl Columns for NumbersView<'_> {
    fn shape(&self) -> Result<(usize, usize)> {
        let shape = self.shape();
        ensure!(shape.len() == 2, "expected an array of shape (steps, series), not {shape:?}");
        Ok((shape[0], shape[1]))
    }

    fn read(&self, first: usize, columns: &mut [Vec<f64>]) {
        with_view!(self, array => {
            let Ok(array) = array.view().into_dimensionality::<Ix2>() else { return };
            if let Some(rows) = array.as_slice() {
                return transpose(rows, array.ncols(), first, columns, |x| x as f64);
            }
            let is_row_major = array.strides()[1].abs() < array.strides()[0].abs();
            let tile = if is_row_major { TILE } else { array.nrows().max(1) };
            for start in (0..array.nrows()).step_by(tile) {
                let rows = start..array.nrows().min(start + tile);
                let part = array.slice(s![rows.clone(), first..]);
                for (column, source) in columns.iter_mut().zip(part.columns()) {
                    let mut column = numpy::ndarray::aview_mut1(&mut column[rows.clone()]);
                    column.zip_mut_with(&source, |value, &x| *value = x as f64);
                }
            }
        })
    }
}

/// Copies columns from `first` on out of `values`, whose rows have `width` values each.
fn transpose<T: Copy>(
    values: &[T],
    width: usize,
    first: usize,
    columns: &mut [Vec<f64>],
    wide: impl Fn(T) -> f64,
) {
    const ROWS: usize = 8;
    let count = columns.len();
    for (start, block) in (0..).step_by(ROWS).zip(values.chunks(ROWS * width)) {
        // The processor does not see a pattern in reads so far apart.
        for row in 4 * ROWS..5 * ROWS {
            let ahead = block.as_ptr().wrapping_add(row * width + first);
            (0..count / 8 + 1).for_each(|line| prefetch(ahead.wrapping_add(8 * line)));
        }
        if block.len() == ROWS * width {
            let rows: [&[T]; ROWS] =
                std::array::from_fn(|row| &block[row * width + first..][..count]);
            for (place, column) in columns.iter_mut().enumerate() {
                column[start..start + ROWS].copy_from_slice(&rows.map(|row| wide(row[place])));
            }
        } else {
            for (row, values) in (start..).zip(block.chunks(width)) {
                columns
                    .iter_mut()
                    .zip(&values[first..])
                    .for_each(|(column, &x)| column[row] = wide(x));
            }
        }
    }
}

/// Each series' own times and values.
pub type TicksArgument<'py> = Vec<(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, f64>)>;

pub fn observations<'a>(ticks: &'a TicksArgument) -> PyResult<Vec<Observations<'a>>> {
    let each = ticks.iter().map(|(times, values)| {
        Ok(Observations { times: times.as_slice()?, values: values.as_slice()? })
    });
    each.collect()
}

#[derive(FromPyObject)]
pub enum TimesArgument<'py> {
    Instants(PyReadonlyArray1<'py, i64>),
    /// Days, the clocks, and each series' place among them.
    Dates(PyReadonlyArray1<'py, i32>, Vec<ClockArgument<'py>>, Vec<Option<usize>>),
}

/// A clock's closes, if it has any, and whether it is certain.
#[derive(FromPyObject)]
pub struct ClockArgument<'py>(Option<PyReadonlyArray1<'py, i64>>, bool);

impl From<ClockArgument<'_>> for Clock {
    fn from(ClockArgument(closes, is_certain): ClockArgument) -> Self {
        match (closes.map(|closes| closes.as_array().to_vec()), is_certain) {
            (Some(closes), true) => Self::Closes(closes),
            (Some(closes), false) => Self::Customary(closes),
            (None, true) => Self::Together,
            (None, false) => Self::Unknown,
        }
    }
}

impl From<TimesArgument<'_>> for Times {
    fn from(times: TimesArgument) -> Self {
        match times {
            TimesArgument::Instants(instants) => Self::Instants(instants.as_array().to_vec()),
            TimesArgument::Dates(days, clocks, clock_of) => Self::Dates {
                days: days.as_array().to_vec(),
                clocks: clocks.into_iter().map(Clock::from).collect(),
                clock_of,
            },
        }
    }
}

#[derive(FromPyObject)]
pub enum LengthArgument {
    Rows(usize),
    Time(Duration),
}

impl From<LengthArgument> for Length {
    fn from(length: LengthArgument) -> Self {
        match length {
            LengthArgument::Rows(rows) => Self::Rows(rows),
            LengthArgument::Time(time) => Self::Time(time),
        }
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    lags: Option<usize>,
    fdr: f64,
    kind: Option<String>,
    channel: String,
    given: Vec<usize>,
    sources: Option<Vec<usize>>,
    targets: Option<Vec<usize>>,
    signals: Vec<usize>,
    horizon: usize,
    readings: Option<Vec<String>>,
    estimator: Option<String>,
    seed: u64,
    every: Option<Duration>,
    links_only: bool,
    backend: Option<String>,
}

impl Options {
    pub fn settings(self) -> Result<Settings> {
        fn parse<T: Named>(name: Option<String>) -> Result<Option<T>> {
            name.as_deref().map(T::parse).transpose()
        }
        let readings = self.readings.map(|all| all.iter().map(|name| Named::parse(name)).collect());
        Ok(Settings {
            lags: self.lags,
            fdr: self.fdr,
            kind: parse(self.kind)?,
            channel: Named::parse(&self.channel)?,
            given: self.given,
            sources: self.sources,
            targets: self.targets,
            signals: self.signals,
            horizon: self.horizon,
            readings: readings.transpose()?,
            measure: parse(self.estimator)?.unwrap_or_default(),
            seed: self.seed,
            every: self.every,
            links_only: self.links_only,
            backend: parse(self.backend)?.unwrap_or_default(),
        })
    }
}

/// An enum that Python spells as a string.
pub trait Named: Copy {
    const WHAT: &'static str;

    fn all() -> Vec<Self>;

    fn name(self) -> &'static str;

    fn parse(name: &str) -> Result<Self> {
        Self::all().into_iter().find(|value| value.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::all().into_iter().map(Self::name).collect();
            Error::Input(format!(
                "{} must be one of {}, not {name:?}",
                Self::WHAT,
                names.join(", ")
            ))
        })
    }
}

macro_rules! named {
    ($type:ident $what:literal: $($variant:ident $name:literal),+) => {
        impl Named for $type {
            const WHAT: &'static str = $what;

            fn all() -> Vec<Self> {
                vec![$(Self::$variant),+]
            }

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }
        }
    };
}
named!(Kind "kind": Prices "prices", Returns "returns", Relatives "relatives", Symbols "symbols", Measurements "measurements");
named!(Reading "reading": Prices "prices", Levels "levels", Returns "returns", Relatives "relatives", Symbols "symbols", Signal "signal", Measurements "measurements", Percent "percent", Changes "changes");
named!(Channel "channel": Direction "direction", Size "size");
named!(Shape "shape": Trend "trend", General "general", Interaction "interaction");
named!(Skipped "reason": Constant "constant", TooShort "too short");

impl Named for Measure {
    const WHAT: &'static str = "estimator";

    fn all() -> Vec<Self> {
        [E1, E2, E3, E4].map(Self::Lagged).into_iter().chain([Self::Granger]).collect()
    }

    fn name(self) -> &'static str {
        match self {
            Self::Counts => "counts",
            Self::Lagged(estimator) => ["E1", "E2", "E3", "E4"][estimator as usize],
            Self::Granger => "granger",
        }
    }
}

impl Named for Backend {
    const WHAT: &'static str = "PREQUENTIAL_SIMD";

    fn all() -> Vec<Self> {
        Self::available().collect()
    }

    fn name(self) -> &'static str {
        self.name()
    }
}
