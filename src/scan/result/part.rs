//! Verdicts that are not yet adjusted for false discoveries.

use serde::{Deserialize, Serialize};

use super::leaders::Flows;
use crate::Result;
use crate::error::ensure;
use crate::saved::Saved;
use crate::scan::align::panel::Panel;
use crate::scan::test::pairs::Pairs;
use crate::scan::test::verdicts::Verdicts;

/// The verdicts on some sources' pairs. [`Scan::finish`](crate::scan::Scan::finish) makes a table
/// of them; until then they have no q-values and no links.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub(crate) verdicts: Verdicts,
    pub(crate) index: PairIndex,
}

/// Which pair each row is, and what is known of the rows that were dropped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PairIndex {
    pub pairs: Pairs,
    /// The row at which each source starts, while every pair has its row.
    starts: Vec<usize>,
    /// The source and target of each row, once some have been dropped.
    listed: Option<Vec<[u32; 2]>>,
    /// Over every pair tested, dropped ones included.
    pub flows: Flows,
}

impl PairIndex {
    /// For a verdict on each of `pairs`, among so many `series`.
    #[inline(always)]
    pub fn new(series: usize, pairs: Pairs, verdicts: &Verdicts) -> Self {
        Self {
            flows: Flows::new(series, &pairs, verdicts),
            starts: pairs.starts(),
            pairs,
            listed: None,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.listed.is_none()
    }

    pub fn pair(&self, row: usize) -> (usize, usize) {
        if let Some(listed) = &self.listed {
            return (listed[row][0] as usize, listed[row][1] as usize);
        }
        let place = self.starts.partition_point(|&start| start <= row) - 1;
        let source = self.pairs.sources[place];
        (source, self.pairs.target(source, row - self.starts[place]))
    }

    /// The rows of one source.
    pub fn rows_of(&self, source: usize) -> std::ops::Range<usize> {
        let first = |source: usize| match &self.listed {
            Some(listed) => listed.partition_point(|pair| (pair[0] as usize) < source),
            None => self.starts[self.pairs.sources.partition_point(|&other| other < source)],
        };
        first(source)..first(source + 1)
    }

    /// The index of some `rows` alone.
    pub fn select(&self, rows: &[usize]) -> Self {
        let pairs =
            rows.iter().map(|&row| <[usize; 2]>::from(self.pair(row)).map(|series| series as u32));
        let flows = self.flows.clone();
        Self { pairs: self.pairs.clone(), starts: Vec::new(), listed: Some(pairs.collect()), flows }
    }

    /// The number of rows of a restored index, if it is in order.
    pub fn validate(&self) -> Result<usize> {
        let (series, Pairs { sources, targets }) = (self.flows.series(), &self.pairs);
        let ascends =
            |list: &[usize]| list.is_sorted_by(|a, b| a < b) && list.iter().all(|&i| i < series);
        ensure!(ascends(sources) && ascends(targets), "unknown series");
        let Some(listed) = &self.listed else {
            ensure!(self.starts == self.pairs.starts(), "wrong rows");
            return Ok(self.pairs.count());
        };
        ensure!(listed.as_flattened().iter().all(|&i| (i as usize) < series), "unknown series");
        Ok(listed.len())
    }
}

impl Part {
    pub(crate) fn new(panel: &Panel, pairs: Pairs, verdicts: Verdicts) -> Self {
        let index = panel.settings.backend.run(
            #[inline(always)]
            || PairIndex::new(panel.series.len(), pairs, &verdicts),
        );
        Self { verdicts, index }
    }

    /// The rows with a p-value of at most `level`.
    pub(crate) fn below(mut self, level: f64) -> Self {
        let rows = rows_at_most(&self.verdicts.p, level);
        self.verdicts.keep(&rows);
        Self { verdicts: self.verdicts, index: self.index.select(&rows) }
    }

    /// Adds the rows of the sources that come next.
    pub(crate) fn append(&mut self, next: Self) -> Result<()> {
        if self.index.pairs.sources.is_empty() {
            *self = next;
            return Ok(());
        }
        let (own, theirs) = (&mut self.index, next.index);
        ensure!(
            own.pairs.targets == theirs.pairs.targets
                && own.is_complete() == theirs.is_complete()
                && theirs
                    .pairs
                    .sources
                    .first()
                    .is_none_or(|first| own.pairs.sources.last() < Some(first)),
            "parts must be of one scan, and joined in the order of their sources"
        );
        self.verdicts.append(next.verdicts)?;
        own.pairs.sources.extend(theirs.pairs.sources);
        match (&mut own.listed, theirs.listed) {
            (Some(listed), Some(more)) => listed.extend(more),
            _ => own.starts = own.pairs.starts(),
        }
        own.flows.add(&theirs.flows);
        Ok(())
    }
}

/// The rows of `column` that hold at most `level`.
pub fn rows_at_most(column: &[f64], level: f64) -> Vec<usize> {
    const RUN: usize = 16;
    let mut rows = Vec::new();
    for (first, run) in (0..).step_by(RUN).zip(column.chunks(RUN)) {
        // Most runs have none, and looking at all of one at once is faster than at each.
        if run.iter().fold(false, |any, &x| any | (x <= level)) {
            rows.extend((first..).zip(run).filter(|&(_, &x)| x <= level).map(|(row, _)| row));
        }
    }
    rows
}

impl Saved for Part {
    const NAME: &'static str = "part of a scan";
    const VERSION: u32 = 1;

    fn validate(&self) -> Result<()> {
        ensure!(self.verdicts.has_rows(self.index.validate()?), "unequal columns");
        Ok(())
    }
}
