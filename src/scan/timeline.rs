//! The instants at which targets' windows open, and every source's planes at those instants.

use std::ops::Range;

use super::Scan;
use super::planes::Planes;
use super::schedule::Alignment;
use super::tester::Reader;
use crate::error::check_room;
use crate::{Result, Runner};

/// Planes pay for themselves from about this many sources.
const FEWEST_SOURCES: usize = 6;
const MOST_BYTES: usize = 1 << 30;

pub(super) struct Timeline {
    alignment: Alignment,
    instants: Vec<i64>,
    /// One for each block of sources.
    pub planes: Vec<Planes>,
}

impl Timeline {
    /// `None` where counting pair by pair is cheaper: with few sources, or with targets, such as
    /// ticks, that share few instants. Also `None` if planes would not leave `spare` bytes free.
    pub fn new(
        scan: &Scan,
        targets: Range<usize>,
        alignment: Alignment,
        spare: usize,
    ) -> Option<Self> {
        let sources = scan.series.len();
        let targets = &scan.series[targets];
        let steps: usize = targets.iter().map(|series| series.ranks.len()).sum();
        let row_bytes = scan.blocks().map(|block| Planes::row_bytes(block.len())).sum::<usize>();
        let most =
            if sources < FEWEST_SOURCES { 0 } else { (steps / 3).min(MOST_BYTES / row_bytes) };

        let mut schedules: Vec<usize> = targets.iter().map(|series| series.schedule).collect();
        schedules.sort_unstable();
        schedules.dedup();
        let mut instants = Vec::new();
        for schedule in schedules {
            let opens = &scan.schedules[schedule].timing(alignment).opens;
            if opens.len() > most {
                return None;
            }
            check_room::<[i64; 3]>(instants.len() + opens.len(), "the timeline").ok()?;
            instants.extend(opens);
            // The stable sort merges two runs in linear time.
            instants.sort();
            instants.dedup();
            if instants.len() > most {
                return None;
            }
        }
        check_room::<u8>(2 * instants.len() * row_bytes + spare, "the planes").ok()?;
        Some(Self { alignment, instants, planes: Vec::new() })
    }

    /// Makes the planes for `lag`.
    pub fn paint(&mut self, scan: &Scan, lag: usize, runner: &Runner) -> Result<()> {
        self.planes.resize_with(scan.blocks().count(), Planes::default);
        runner.map(scan.blocks().zip(&mut self.planes), |(block, planes)| {
            let mut reader = Reader::default();
            scan.settings.backend.run(
                #[inline(always)]
                || {
                    planes.paint(
                        block.len(),
                        self.instants.len(),
                        #[inline(always)]
                        |place, ranks| {
                            let source = (block.start + place, self.alignment, lag);
                            reader.read(scan, source, (&self.instants, None), ranks);
                            runner.advance(0)
                        },
                    )
                },
            )
        })?;
        Ok(())
    }

    /// Appends the place of each of `opens`, which ascend and are all on the timeline.
    pub fn locate(&self, opens: &[i64], rows: &mut Vec<u32>) {
        let mut row = 0;
        rows.extend(opens.iter().map(|&open| {
            while self.instants[row] < open {
                row += 1;
            }
            row as u32
        }));
    }
}
