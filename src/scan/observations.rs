//! Series that each have their own times, which take memory only for what was observed.

use super::input::Columns;
use crate::error::{check_room, ensure};
use crate::{Result, Runner};

/// One series' ticks or intraday bars.
#[derive(Clone, Copy, Debug)]
pub struct Observations<'a> {
    /// Microseconds since 1970, ascending with no repeats.
    pub times: &'a [i64],
    /// The value at each time.
    pub values: &'a [f64],
}

/// Such series as columns, each as long as its own times.
pub struct Ragged<'a>(pub &'a [Observations<'a>]);

impl Columns for Ragged<'_> {
    fn shape(&self) -> Result<(usize, usize)> {
        for (index, Observations { times, values }) in self.0.iter().enumerate() {
            let (times, values) = (times.len(), values.len());
            ensure!(times == values, "series {index} has {times} times for {values} values");
        }
        Ok((self.0.iter().map(|own| own.times.len()).max().unwrap_or(0), self.0.len()))
    }

    fn read(&self, first: usize, columns: &mut [Vec<f64>]) {
        for (column, own) in columns.iter_mut().zip(&self.0[first..]) {
            own.values.clone_into(column);
        }
    }

    fn own_times(&self, series: usize) -> Option<&[i64]> {
        Some(self.0[series].times)
    }
}

impl Ragged<'_> {
    /// The series with a row for every time at which any has a value.
    pub fn in_rows(&self, runner: &Runner) -> Result<Vec<Vec<f64>>> {
        let mut rows: Vec<i64> = self.0.iter().flat_map(|own| own.times).copied().collect();
        crate::sort::sort_by(&mut rows, i64::cmp, runner)?;
        rows.dedup();
        check_room::<f64>(rows.len().saturating_mul(self.0.len()), "these symbols")?;
        runner.map(self.0, |own| {
            let mut column = vec![f64::NAN; rows.len()];
            for (time, &value) in own.times.iter().zip(own.values) {
                column[rows.partition_point(|row| row < time).min(rows.len() - 1)] = value;
            }
            Ok(column)
        })
    }
}
