//! Named series, lined up by their times.

use std::collections::HashSet;
use std::ops::Range;

use super::series::Series;
use crate::error::{ensure, suggestion};
use crate::scan::clocks::finder::find_clocks;
use crate::scan::input::{Columns, Times};
use crate::scan::observations::Observations;
use crate::scan::pipeline::Scan;
use crate::scan::settings::Settings;
use crate::scan::stamp::{Stamp, Stamping};
use crate::{Error, Result, Runner};

/// Named series, with a row for every time that any of them lists. Nothing is filled in or dropped.
///
/// Start with [`Dataset::scan`]. As [`Columns`], and with [`Dataset::times`], it also suits
/// [`Walk`](crate::scan::Walk).
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(super) series: Vec<Series>,
    /// Each row's stamp.
    pub(super) axis: Vec<i64>,
    pub(super) times: Times,
    pub(super) clocks: Vec<Option<String>>,
}

impl Dataset {
    /// Lines `series` up, and finds when each daily one closes.
    ///
    /// # Errors
    /// If two share a name, one has two values on a date, or they have different kinds of times.
    pub fn new(series: impl IntoIterator<Item = Series>) -> Result<Self> {
        let series: Vec<Series> = series.into_iter().collect();
        if let Some(Series { name, .. }) = series.iter().find(|own| own.has_only_midnights()) {
            let cause = "has only midnights, which do not show when it closed";
            return Err(Error::Input(format!("{name:?} {cause}; give its dates to Series::daily")));
        }
        Self::lined_up(series)?.with_clocks()
    }

    /// The rows alone, with no series' clock known yet.
    pub(super) fn lined_up(mut series: Vec<Series>) -> Result<Self> {
        ensure!(!series.is_empty(), "there are no series");
        series.iter_mut().try_for_each(Series::tidy)?;
        let (first, mut names) = (&series[0], HashSet::new());
        for Series { name, stamping, values, .. } in &series {
            ensure!(names.insert(name), "two series are named {name:?}; rename one");
            ensure!(
                *stamping == first.stamping,
                "{:?} has {} and {name:?} has {}; give all the same kind",
                first.name,
                first.stamping.words(),
                stamping.words()
            );
            ensure!(
                *stamping != Stamping::Rows || values.len() == first.values.len(),
                "{:?} and {name:?} differ in length, and have no dates to line them up; pad with NaN",
                first.name
            );
        }
        let axis = union(&series);
        let times = Times::of(first.stamping, &axis, Vec::new(), vec![None; series.len()]);
        Ok(Self { clocks: vec![None; series.len()], series, axis, times })
    }

    fn with_clocks(self) -> Result<Self> {
        let Times::Dates { days, .. } = &self.times else { return Ok(self) };
        let stated = self.series.iter().map(|own| (own.name.as_str(), own.close.as_deref().into()));
        let stated: Vec<_> = stated.collect();
        let found = find_clocks(&stated, days, Some(&self), &Runner::with_threads(1)?)?;
        let times = Times::of(Stamping::Dates, &self.axis, found.clocks, found.clock_of);
        Ok(Self { times, clocks: found.labels, ..self })
    }

    /// The names, in the order of the series.
    pub fn names(&self) -> Vec<String> {
        self.series.iter().map(|own| own.name.clone()).collect()
    }

    /// The place of the series with this `name`, as the lists in [`Settings`] take it.
    ///
    /// # Errors
    /// If there is none.
    pub fn place(&self, name: &str) -> Result<usize> {
        let names = || self.series.iter().map(|own| own.name.as_str());
        names().position(|own| own == name).ok_or_else(|| {
            let hint = suggestion(name, names()).map(|hint| format!("; {hint}"));
            Error::Input(format!("there is no series {name:?}{}", hint.unwrap_or_default()))
        })
    }

    /// When the rows were observed.
    pub fn times(&self) -> &Times {
        &self.times
    }

    /// When one `row` was, if there is such a row.
    pub fn stamp(&self, row: usize) -> Option<Stamp> {
        self.axis.get(row).map(|&number| self.times.stamping().stamp(number))
    }

    /// The series, prepared for testing. [`Dataset::scan`] does the rest as well.
    ///
    /// # Errors
    /// As for [`Scan::new`].
    pub fn prepare(&self, settings: Settings, runner: &Runner) -> Result<Scan> {
        match self.observations() {
            Some(ticks) => Scan::of_ticks(&ticks, settings, runner),
            None => Scan::new(self, &self.times, settings, runner),
        }
    }

    /// Ticks stay sparse, as a row for every tick would take far more memory.
    pub(super) fn observations(&self) -> Option<Vec<Observations<'_>>> {
        let each = self.series.iter();
        let each = each.map(|own| Observations { times: &own.stamps, values: &own.values });
        (self.times.stamping() == Stamping::Instants).then(|| each.collect())
    }

    /// Some `rows` alone.
    pub(super) fn rows(&self, rows: Range<usize>) -> Result<Self> {
        let (first, last) = (self.axis[rows.start], self.axis[rows.end - 1]);
        Self::lined_up(self.series.iter().map(|own| own.between(first, last)).collect())?
            .with_clocks()
    }
}

/// Every stamp of any series, ascending.
fn union(series: &[Series]) -> Vec<i64> {
    if let [one] = series {
        return one.stamps.clone();
    }
    let (first, second) = series.split_at(series.len() / 2);
    let (mut all, more) = (union(first), union(second));
    if all != more {
        all.extend(more);
        // This sort merges two ascending runs in linear time.
        all.sort();
        all.dedup();
    }
    all
}

impl Columns for Dataset {
    fn shape(&self) -> Result<(usize, usize)> {
        Ok((self.axis.len(), self.series.len()))
    }

    fn read(&self, first: usize, columns: &mut [Vec<f64>]) {
        for (column, Series { stamps, values, .. }) in columns.iter_mut().zip(&self.series[first..])
        {
            if values.len() == column.len() {
                column.copy_from_slice(values);
                continue;
            }
            let mut own = stamps.iter().zip(values).peekable();
            for (slot, row) in column.iter_mut().zip(&self.axis) {
                *slot = own.next_if(|(stamp, _)| *stamp == row).map_or(f64::NAN, |(_, &x)| x);
            }
        }
    }
}
