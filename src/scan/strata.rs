//! A target's steps, grouped by stratum and outcome.

use super::cmh::Tally;
use super::lanes::{LANES, Lanes};
use super::planes::{BLOCK, Counts, LEVELS};
use super::ranks::{MISSING, part};
use super::schedule::Alignment;
use super::series::Series;

/// Strata should hold at least about this many steps.
const STEPS_PER_STRATUM: usize = 12;
const MOST_STRATA: usize = 2000;
const LEFT_OUT: u16 = u16::MAX;

/// The windows in which a target went down or up, in each stratum. Window `i` is step `i + 1`.
#[derive(Default)]
pub(super) struct Strata {
    /// For each cell, where its windows end in `members`. A cell is `2 * stratum + outcome`.
    ends: Vec<u32>,
    members: Vec<u32>,
    cells: Vec<u16>,
    /// The strata from this one on follow the target's higher moves.
    first_upper: usize,
}

/// The tallies of a block of sources: `[lane group][lower or upper strata]`.
pub(super) struct Tallies {
    counts: Box<[Counts; 2]>,
    pub groups: Vec<[Tally; 2]>,
}

impl Default for Tallies {
    fn default() -> Self {
        Self { counts: Box::new([[[0; BLOCK]; LEVELS]; 2]), groups: Vec::new() }
    }
}

impl Strata {
    /// Stratifies by the target's own rank at `lag`, and by each of `given`, a rank per window.
    /// A window is recorded as its entry in `rows`.
    #[inline(always)]
    pub fn group(
        &mut self,
        target: &Series,
        (alignment, lag): (Alignment, usize),
        given: &[Vec<u8>],
        rows: &[u32],
    ) {
        let usable = target.outcomes.iter().filter(|&&outcome| outcome != MISSING).count();
        let (own_parts, given_parts) = parts(usable, given.len());
        let blended = (alignment == Alignment::Apart).then(|| target.blended_ranks(lag)).flatten();
        let own = blended.as_ref().unwrap_or(&target.ranks);
        let outcomes = target.outcomes.get(lag..).unwrap_or_default();
        let windows = (lag - 1).min(rows.len())..;

        self.cells.clear();
        self.cells.extend(own.iter().zip(outcomes).map(|(&rank, &outcome)| {
            if (rank == MISSING) | (outcome == MISSING) { LEFT_OUT } else { part(rank, own_parts) }
        }));
        let mut strata = usize::from(own_parts);
        for ranks in given {
            strata *= usize::from(given_parts);
            for (cell, &rank) in self.cells.iter_mut().zip(&ranks[windows.clone()]) {
                let finer = cell.wrapping_mul(given_parts).wrapping_add(part(rank, given_parts));
                *cell = if (*cell == LEFT_OUT) | (rank == MISSING) { LEFT_OUT } else { finer };
            }
        }
        self.first_upper = strata / usize::from(own_parts) * usize::from(own_parts / 2);
        for (cell, &outcome) in self.cells.iter_mut().zip(outcomes) {
            *cell =
                if *cell == LEFT_OUT { 2 * strata as u16 } else { 2 * *cell + u16::from(outcome) };
        }

        // A counting sort, with the windows left out in one more cell at the end.
        self.ends.clear();
        self.ends.resize(2 * strata + 1, 0);
        self.members.resize(self.cells.len(), 0);
        let (ends, members) = (&mut self.ends[..], &mut self.members[..]);
        self.cells.iter().for_each(|&cell| ends[usize::from(cell)] += 1);
        let mut start = 0;
        for end in ends.iter_mut() {
            start += std::mem::replace(end, start);
        }
        for (&cell, &row) in self.cells.iter().zip(&rows[windows]) {
            let end = &mut ends[usize::from(cell)];
            members[*end as usize] = row;
            *end += 1;
        }
    }

    /// The windows in each cell, which ascend.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        let start = |cell: usize| cell.checked_sub(1).map_or(0, |before| self.ends[before]);
        (0..self.ends.len() - 1)
            .map(move |cell| &self.members[start(cell) as usize..self.ends[cell] as usize])
    }

    /// Tallies a block of `sources`. `count` supplies their levels in a cell, given its number and
    /// its windows.
    #[inline(always)]
    pub fn tally(
        &self,
        sources: usize,
        count: impl Fn(usize, &[u32], &mut Counts),
        into: &mut Tallies,
    ) {
        into.groups.clear();
        into.groups.resize(sources.div_ceil(LANES), Default::default());
        let mut start = 0;
        for (stratum, ends) in self.ends.as_chunks::<2>().0.iter().enumerate() {
            if ends[1] == start {
                continue;
            }
            for (outcome, (counts, &end)) in into.counts.iter_mut().zip(ends).enumerate() {
                count(2 * stratum + outcome, &self.members[start as usize..end as usize], counts);
                start = end;
            }
            let half = usize::from(stratum >= self.first_upper);
            for (group, tallies) in into.groups.iter_mut().enumerate().take(BLOCK / LANES) {
                let mut lanes = [[Lanes::ZERO; LEVELS]; 2];
                for (lanes, counts) in
                    lanes.as_flattened_mut().iter_mut().zip(into.counts.as_flattened())
                {
                    *lanes = Lanes::of_counts(&counts.as_chunks().0[group]);
                }
                tallies[half].add_stratum(&lanes[0], &lanes[1]);
            }
        }
    }
}

/// How finely to cut the target's own move, and each given series' move.
///
/// With too few strata the target's own memory leaks through a correlated source, and the leak
/// matters more as the series lengthens.
fn parts(steps: usize, given: usize) -> (u16, u16) {
    let alone = (steps.isqrt() / 4).clamp(3, 25);
    let own = if given > 1 { (alone / given).max(3) } else { alone };
    let room = (steps / STEPS_PER_STRATUM).min(MOST_STRATA) / own;
    let fits = |parts: &usize| parts.pow(given as u32) <= room;
    (own as u16, (3..=alone.max(9)).rev().find(fits).unwrap_or(2) as u16)
}
