//! A series as a list of timed moves, one byte each.

use super::stamps::Stamps;
use crate::linear::columns::{ColumnHandle, Workspace};
use crate::linear::matrix::width;
use crate::scan::align::panel::Panel;
use crate::scan::clean::moves::Moves;
use crate::scan::clean::ticks::Ticks;
use crate::scan::encode::signal::scores;
use crate::simd::Backend;

/// The byte for a move of median size. Moves of over about four times that are cut off.
const MEDIAN: f64 = 30.0;
/// So many moves share a median. A trailing scale would treat past and future differently, and the
/// test of lopsidedness rests on their being alike.
const STRETCH: usize = 256;

#[derive(Debug, Default)]
pub struct TickStream {
    pub times: Vec<i64>,
    /// The move that ends at each time, or 0 where a session opens. For a signal, its score.
    pub moves: Vec<i8>,
    pub stamps: Stamps,
}

impl TickStream {
    /// NaN in `moves` opens a session.
    pub fn of_moves((times, moves): (Vec<i64>, Vec<f64>), stamps: Stamps) -> Self {
        let (mut bytes, mut sizes) = (Vec::with_capacity(moves.len()), Vec::new());
        let stretches = moves.len().div_ceil(STRETCH).max(1);
        for stretch in moves.chunks(moves.len().div_ceil(stretches).max(1)) {
            // Positive numbers are in the order of their bits.
            sizes.clear();
            sizes.extend(stretch.iter().map(|x| x.abs()).filter(|&x| x > 0.0).map(f64::to_bits));
            let middle = sizes.len() / 2;
            let median = if sizes.is_empty() { 0 } else { *sizes.select_nth_unstable(middle).1 };
            let per_unit = MEDIAN / f64::from_bits(median);
            bytes.extend(stretch.iter().map(|&x| match x.abs() > 0.0 {
                true => (x.abs() * per_unit + 0.5).clamp(1.0, 127.0).copysign(x) as i8,
                false => 0,
            }));
        }
        Self { times, moves: bytes, stamps }
    }

    /// The stream of one of a sparse panel's series. One that is skipped has an empty one.
    pub fn of_ticks(panel: &Panel, series: usize, stamps: Stamps) -> Self {
        let ticks = &panel.ticks[series];
        match (panel.is_tested(series), panel.is_signal(series)) {
            (false, _) => Self::default(),
            (_, true) => Self::of_signal(ticks, stamps, panel.settings.backend),
            _ => Self::of_moves(ticks.changes(), stamps),
        }
    }

    fn of_signal(ticks: &Ticks, stamps: Stamps, backend: Backend) -> Self {
        let (levels, mut work) = (Moves::of_levels(&ticks.levels, false), Workspace::new(backend));
        let (scores, _) = scores(work.of_width(width(ticks.times.len())), &levels.values);
        let bytes = scores.iter().map(|&score| (f64::from(score) * MEDIAN).round() as i8);
        Self { times: ticks.times.clone(), moves: bytes.take(ticks.times.len()).collect(), stamps }
    }

    /// When each step's window opens. Step `i` holds the move that ends at time `i + 1`.
    pub fn opens(&self) -> &[i64] {
        &self.times[..self.times.len().saturating_sub(1)]
    }

    /// How many of its steps open while `other` is being observed.
    pub fn steps_beside(&self, other: &Self) -> usize {
        let before = |end: Option<&i64>| self.opens().partition_point(|open| Some(open) < end);
        before(other.times.last()) - before(other.times.first())
    }

    /// For each of `scales`, the sum of the moves that were stamped within it of `wait` before
    /// each of `opens`.
    pub fn recent<'w>(
        &self,
        work: &'w Workspace,
        (opens, wait): (&[i64], i64),
        scales: &[i64],
    ) -> Vec<ColumnHandle<'w>> {
        let levels = self.levels();
        let mut columns: Vec<ColumnHandle> = scales.iter().map(|_| work.column()).collect();
        let mut rows: Vec<(&mut [f32], usize)> =
            columns.iter_mut().map(|column| (&mut column[..], 0)).collect();
        // The scales take turns, so that none waits for its own last search.
        for (step, (open, count)) in opens.iter().zip(self.counts(opens, wait)).enumerate() {
            for ((sums, earlier), scale) in rows.iter_mut().zip(scales) {
                *earlier = count_to(&self.times, *earlier, open - wait - scale);
                sums[step] = levels[count].wrapping_sub(levels[*earlier]) as f32;
            }
        }
        columns.iter_mut().for_each(|column| column[opens.len()..].fill(0.0));
        columns
    }

    /// The sum of the moves that overlap each window of `target` once they are put off by `delay`,
    /// and of those that end in it.
    pub fn beside<'w>(
        &self,
        work: &'w Workspace,
        target: &Self,
        delay: i64,
    ) -> [ColumnHandle<'w>; 2] {
        let (levels, counts) =
            (self.levels(), self.counts(&target.times, delay).collect::<Vec<_>>());
        [1, 0].map(|unfinished| {
            work.map([&counts[1..], &counts[..counts.len() - 1]], |[close, open]| {
                levels[(close + unfinished).min(self.times.len())].wrapping_sub(levels[open]) as f32
            })
        })
    }

    /// The sum of the first so many moves, from none to all.
    fn levels(&self) -> Vec<i32> {
        let mut level = 0i32;
        let levels = [&0].into_iter().chain(&self.moves).map(|&step| {
            level = level.wrapping_add(step.into());
            level
        });
        levels.collect()
    }

    /// The number of stamps up to `wait` before each of `opens`.
    pub fn counts(&self, opens: &[i64], wait: i64) -> impl Iterator<Item = usize> {
        let mut count = 0;
        opens.iter().map(move |open| {
            count = count_to(&self.times, count, open - wait);
            count
        })
    }
}

/// The number of `times` up to `end`, of which there are at least `count`. Ticks come at random, so
/// comparing a few at once is faster than guessing at each.
#[inline(always)]
pub fn count_to(times: &[i64], mut count: usize, end: i64) -> usize {
    while let Some(next) = times[count..].first_chunk::<4>() {
        if next[3] > end {
            return count + next[..3].iter().map(|&time| usize::from(time <= end)).sum::<usize>();
        }
        count += 4;
    }
    count + times[count..].iter().filter(|&&time| time <= end).count()
}
