//! What a scan of named series found.

use std::fmt;

use super::dataset::Dataset;
use crate::error::printable;
use crate::scan::clean::record::{SeriesInfo, Skipped};
use crate::scan::pipeline::Scan;
use crate::scan::result::leaders::Leader;
use crate::scan::result::table::Table;
use crate::scan::settings::Settings;
use crate::scan::test::link::Link;
use crate::{Result, Runner};

/// The links, overlaps and series that are printed.
const SHOWN: usize = 20;

/// Who leads whom, by name. Printing it gives a summary.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Findings {
    /// The leads, smallest p first.
    pub links: Vec<Link<String>>,
    /// The pairs that only share hours of news, as [`Scan::overlaps`] explains.
    pub overlaps: Vec<Link<String>>,
    /// The series, from leaders to followers.
    pub leaders: Vec<Leader<String>>,
    /// The series' names. `table` and `scan` know each by its place here.
    pub names: Vec<String>,
    /// Each daily series' close in words, where it was stated or its name shows it.
    pub clocks: Vec<Option<String>>,
    /// Every pair's test.
    pub table: Table,
    /// The prepared series, for further questions such as [`Scan::profile`].
    pub scan: Scan,
}

impl Dataset {
    /// Finds who leads whom, over all pairs.
    ///
    /// # Errors
    /// As for [`Scan::new`].
    pub fn scan(&self, settings: Settings, runner: &Runner) -> Result<Findings> {
        let scan = self.prepare(settings, runner)?;
        let table = scan.table(runner)?;
        Findings::new((self.names(), self.clocks.clone()), scan, table, runner)
    }
}

impl Findings {
    pub(super) fn new(
        (names, clocks): (Vec<String>, Vec<Option<String>>),
        scan: Scan,
        table: Table,
        runner: &Runner,
    ) -> Result<Self> {
        let named = |links: Vec<Link>| links.iter().map(|link| link.named(&names)).collect();
        Ok(Self {
            links: named(scan.links(&table, runner)?),
            overlaps: named(scan.overlaps(runner)?),
            leaders: table.leaders().iter().map(|leader| leader.named(&names)).collect(),
            names,
            clocks,
            table,
            scan,
        })
    }

    fn names_where(&self, holds: impl Fn(&SeriesInfo) -> bool) -> Vec<&str> {
        let each = self.names.iter().zip(self.scan.info());
        each.filter(|(_, info)| holds(info)).map(|(name, _)| name.as_str()).collect()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (series, tests, fdr) = (self.names.len(), self.table.tests(), self.scan.settings().fdr);
        write!(f, "Links: {} ", self.links.len())?;
        write!(f, "among {series} series ({tests} pairs tested, false discovery rate {fdr})")?;
        list(f, &self.links)?;
        if !self.overlaps.is_empty() {
            let meaning = "the source's move may not have been over when the target's began";
            write!(f, "\nOverlaps: {} (no leads, as {meaning})", self.overlaps.len())?;
            list(f, &self.overlaps)?;
        }
        for (heading, names) in [
            ("No known close", self.names_where(|info| info.clock_in_doubt)),
            ("Constant, so left out", self.names_where(|i| i.skipped == Some(Skipped::Constant))),
            ("Too short, so left out", self.names_where(|i| i.skipped == Some(Skipped::TooShort))),
        ] {
            if !names.is_empty() {
                write!(f, "\n{heading}: {}", names.len())?;
                list(f, &names)?;
            }
        }
        Ok(())
    }
}

fn list(f: &mut fmt::Formatter<'_>, items: &[impl fmt::Display]) -> fmt::Result {
    items.iter().take(SHOWN).try_for_each(|item| write!(f, "\n  {}", printable(item)))?;
    match items.len().saturating_sub(SHOWN) {
        0 => Ok(()),
        rest => write!(f, "\n  ... and {rest} more"),
    }
}
