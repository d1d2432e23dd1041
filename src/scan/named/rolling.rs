//! Who leads over time.

use std::fmt;

use super::dataset::Dataset;
use super::findings::Findings;
use crate::scan::clean::columns::readings;
use crate::scan::input::DAY;
use crate::scan::observations::Ragged;
use crate::scan::pipeline::Scan;
use crate::scan::settings::Settings;
use crate::scan::stamp::{Stamp, Stamping};
use crate::scan::windows::{Length, check_size, windows};
use crate::{Error, Result, Runner};

/// One window of a rolling scan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Window {
    /// The time of its last row.
    pub end: Stamp,
    /// What it shows.
    pub findings: Findings,
}

impl Dataset {
    /// Scans each `window` alone, and controls false discoveries over all of them.
    ///
    /// Windows end a `step` apart, or by default a quarter of a window, and a last one ends on the
    /// last row. No p-value uses anything after its window's end. What the numbers are is settled
    /// once for all. A window that holds too little to scan is left out.
    ///
    /// # Errors
    /// If no window can be scanned, or there are too many for the memory.
    pub fn rolling(
        &self,
        window: Length,
        step: Option<Length>,
        mut settings: Settings,
        runner: &Runner,
    ) -> Result<Vec<Window>> {
        let stamping = self.times.stamping();
        let unit = if stamping == Stamping::Dates { DAY } else { 1 };
        let times: Vec<i64> = self.axis.iter().map(|stamp| stamp * unit).collect();
        let times = (stamping != Stamping::Rows).then_some(&times[..]);
        let windows = windows(self.axis.len(), times, window, step)?;
        let values = self.series.iter().map(|own| own.values.len()).sum::<usize>();
        check_size(&windows, (self.axis.len(), self.series.len(), values), &settings)?;
        settings.readings = Some(match self.observations() {
            Some(ticks) => readings(&Ragged(&ticks), &settings, runner)?,
            None => readings(self, &settings, runner)?,
        });

        let (mut scans, mut parts, mut refusal) = (Vec::new(), Vec::new(), None);
        for rows in windows {
            let (end, own) = (stamping.stamp(self.axis[rows.end - 1]), self.rows(rows)?);
            match own.prepare(settings.clone(), runner) {
                Err(error @ Error::Input(_)) => refusal = Some(error),
                scan => {
                    let scan = scan?;
                    parts.push([scan.test(0..scan.sources().len(), runner)?]);
                    scans.push((scan, end, own.clocks));
                }
            }
        }
        if let Some(refusal) = refusal.filter(|_| scans.is_empty()) {
            return Err(refusal);
        }
        let tables = Scan::finish_together(scans.iter().map(|own| &own.0).zip(parts), runner)?;
        let each = scans.into_iter().zip(tables).map(|((scan, end, clocks), table)| {
            Ok(Window {
                end,
                findings: Findings::new((self.names(), clocks), scan, table, runner)?,
            })
        });
        each.collect()
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Up to {}\n{}", self.end, self.findings)
    }
}
