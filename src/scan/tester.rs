//! Runs the test of a block of sources against one target at one lag.

use super::Scan;
use super::cmh::{Tally, Verdicts, verdicts};
use super::lanes::LANES;
use super::pairs::FEW;
use super::planes::{Counts, Planes, count_singly, level};
use super::schedule::Alignment;
use super::strata::{Strata, Tallies};
use super::timeline::Timeline;

/// With fewer of a cell's windows in a tile, adding up the tiles costs more than the cache saves.
const FEWEST_IN_TILE: usize = 64;

/// A series to condition on, and the lag at which to read it.
pub(super) type Given = (usize, usize);

/// Working memory for one thread.
#[derive(Default)]
pub(super) struct Tester {
    strata: Strata,
    tallies: Tallies,
    /// For each cell, how many of its windows the tiles so far held, and the counts over them.
    counted: Vec<(usize, Counts)>,
    reader: Reader,
    /// The schedule whose windows `rows` locates on the timeline, if any.
    located: Option<(usize, Alignment)>,
    rows: Vec<u32>,
    given: Vec<Vec<u8>>,
    levels: Vec<Vec<u8>>,
    pub verdicts: Vec<Verdicts>,
}

/// Reads sources at a list of instants, and finds their moves only once for a run of sources on
/// one schedule.
#[derive(Default)]
pub(super) struct Reader {
    found: Option<(usize, Alignment, Option<usize>)>,
    latest: Vec<u32>,
}

impl Reader {
    /// `owner` is the schedule whose windows open at `instants`, or `None` for a timeline.
    #[inline(always)]
    pub fn read(
        &mut self,
        scan: &Scan,
        (source, alignment, lag): (usize, Alignment, usize),
        (instants, owner): (&[i64], Option<usize>),
        ranks: &mut Vec<u8>,
    ) {
        let source = &scan.series[source];
        let key = Some((source.schedule, alignment, owner));
        if std::mem::replace(&mut self.found, key) != key {
            scan.schedules[source.schedule].timing(alignment).latest(instants, &mut self.latest);
        }
        source.ranks_at(&self.latest, lag, ranks);
    }

    /// Reads a source when each of the target's windows opens.
    pub fn read_for(
        &mut self,
        scan: &Scan,
        target: usize,
        source: (usize, Alignment, usize),
        ranks: &mut Vec<u8>,
    ) {
        let schedule = scan.series[target].schedule;
        let opens = &scan.schedules[schedule].timing(source.1).opens;
        self.read(scan, source, (opens, Some(schedule)), ranks);
    }
}

impl Tester {
    /// The most memory that one takes for a target of so many `steps`, and `given` series.
    pub fn bytes(steps: usize, given: usize) -> usize {
        steps * (3 * size_of::<u32>() + size_of::<u16>() + FEW + 2 * given)
    }

    /// Groups the target's windows, for [`Tester::test_planes`] if there is a timeline and for
    /// [`Tester::test_singly`] if not. Lag 0, the overlap, is judged against the target's last move.
    pub fn aim(
        &mut self,
        scan: &Scan,
        (target, alignment, lag): (usize, Alignment, usize),
        given: &[Given],
        timeline: Option<&Timeline>,
    ) {
        let series = &scan.series[target];
        let key = timeline.map(|_| (series.schedule, alignment));
        if key.is_none() || self.located != key {
            let opens = &scan.schedules[series.schedule].timing(alignment).opens;
            self.rows.clear();
            match timeline {
                Some(timeline) => timeline.locate(opens, &mut self.rows),
                None => self.rows.extend(0..opens.len() as u32),
            }
            self.located = key;
        }
        self.given.resize_with(given.len(), Vec::new);
        for (ranks, &(source, lag)) in self.given.iter_mut().zip(given) {
            self.reader.read_for(
                scan,
                target,
                (source, scan.alignment(source, target), lag),
                ranks,
            );
        }
        scan.settings.backend.run(
            #[inline(always)]
            || self.strata.group(series, (alignment, lag.max(1)), &self.given, &self.rows),
        );
    }

    /// Whether each of so many `tiles` would hold enough of a cell's windows to be counted alone.
    pub fn fills(&self, tiles: usize) -> bool {
        tiles > 1 && self.rows.len() >= FEWEST_IN_TILE * tiles * self.strata.cells().len()
    }

    /// Counts the rows from where the last call ended up to `end`, for [`Tester::test_planes`].
    pub fn count_tile(&mut self, scan: &Scan, planes: &Planes, end: u32) {
        self.counted.resize(self.strata.cells().len(), (0, [[0; _]; _]));
        scan.settings.backend.run(
            #[inline(always)]
            || {
                for ((done, counts), rows) in self.counted.iter_mut().zip(self.strata.cells()) {
                    let rest = &rows[*done..];
                    let in_tile = rest.partition_point(|&row| row < end);
                    planes.count(&rest[..in_tile], counts, false);
                    *done += in_tile;
                }
            },
        );
    }

    /// Tests a block of `sources`, counting them now unless that was done tile by tile.
    pub fn test_planes(&mut self, scan: &Scan, planes: &Planes, sources: usize) {
        scan.settings.backend.run(
            #[inline(always)]
            || {
                self.strata.tally(
                    sources,
                    #[inline(always)]
                    |cell, rows, counts| match self.counted.get(cell) {
                        Some((_, counted)) => *counts = *counted,
                        None => planes.count(rows, counts, true),
                    },
                    &mut self.tallies,
                );
            },
        );
        self.counted.clear();
        self.judge(scan);
    }

    /// Tests up to a block of `sources` against the target aimed at, with no planes.
    pub fn test_singly(
        &mut self,
        scan: &Scan,
        (target, alignment, lag): (usize, Alignment, usize),
        sources: &[usize],
    ) {
        self.levels.resize_with(sources.len().max(self.levels.len()), Vec::new);
        let levels = &mut self.levels[..sources.len()];
        scan.settings.backend.run(
            #[inline(always)]
            || {
                for (levels, &source) in levels.iter_mut().zip(sources) {
                    self.reader.read_for(scan, target, (source, alignment, lag), levels);
                    levels.iter_mut().for_each(|rank| *rank = level(*rank));
                }
                let count = |_, steps: &[u32], counts: &mut _| count_singly(levels, steps, counts);
                self.strata.tally(sources.len(), count, &mut self.tallies);
            },
        );
        self.judge(scan);
    }

    fn judge(&mut self, scan: &Scan) {
        let with_bounce = scan.every.is_some();
        self.verdicts.resize(self.tallies.groups.len(), Verdicts::default());
        scan.settings.backend.run(
            #[inline(always)]
            || {
                for (found, tallies) in self.verdicts.iter_mut().zip(&self.tallies.groups) {
                    *found = verdicts(tallies, with_bounce);
                }
            },
        );
    }

    /// The verdicts that hold the `place`-th source just tested, and its lane in them.
    pub fn verdict(&self, place: usize) -> (&Verdicts, usize) {
        (&self.verdicts[place / LANES], place % LANES)
    }

    pub fn effect(&self, place: usize) -> f64 {
        Tally::effect(&self.tallies.groups[place / LANES], place % LANES)
    }
}
