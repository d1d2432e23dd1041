//! One pass through time, for many targets against sources that stand side by side in lanes.

use std::array::from_fn;
use std::iter::once;

use super::stamps::Stamps;
use super::stream::{TickStream, count_to};
use super::sums::{BLOCKS, BlockProducts, LANES, TickLanes, TickSums};
use crate::error::with_room;
use crate::simd::Backend;
use crate::{Result, Runner};

/// Series are merged until they hold so many ticks, which keeps each sort short.
const MOST_EVENTS: usize = 1 << 22;
/// So few sources have their levels listed. Each tick of theirs would otherwise cost a misguessed
/// branch at every scale, with few targets' steps to share it.
const FEW: usize = 4;
const EVENTS_PER_CHECK: usize = 1 << 15;

/// A price change, which closes one step of a series and opens the next.
#[derive(Clone, Copy, Default)]
struct PriceChange {
    time: i64,
    member: u16,
    closed: i8,
    opened: i8,
    /// Of the step that it opens.
    surprise: f32,
}

/// The events of some series that are stamped alike, in order of time, and then one that never comes.
pub struct Merged {
    events: Vec<PriceChange>,
    lengths: Vec<usize>,
    stamps: Stamps,
}

impl Merged {
    /// Targets come with their `surprises`, and sources with none.
    pub fn new(streams: &[TickStream], members: &[usize], surprises: &[Vec<f32>]) -> Result<Self> {
        let lengths: Vec<usize> = members.iter().map(|&i| streams[i].times.len()).collect();
        let mut events = with_room(lengths.iter().sum::<usize>() + 1, "the ticks in order")?;
        for (member, &series) in members.iter().enumerate() {
            let TickStream { times, moves, .. } = &streams[series];
            let surprises = surprises.get(member).map_or(&[][..], Vec::as_slice);
            events.extend(times.iter().enumerate().map(|(i, &time)| PriceChange {
                time,
                member: member as u16,
                closed: moves[i],
                opened: moves.get(i + 1).copied().unwrap_or(0),
                surprise: surprises.get(i).copied().unwrap_or(0.0),
            }));
        }
        events.sort_by_key(|event| event.time);
        events.push(PriceChange { time: i64::MAX, ..PriceChange::default() });
        Ok(Self { events, lengths, stamps: streams[members[0]].stamps })
    }
}

/// Cuts `series` into groups of at most `most` that can be merged.
pub fn groups(streams: &[TickStream], mut series: Vec<usize>, most: usize) -> Vec<Vec<usize>> {
    series.sort_by_key(|&i| streams[i].stamps);
    let (mut groups, mut events) = (Vec::<Vec<usize>>::new(), 0);
    for i in series {
        events += streams[i].times.len();
        let fits = |group: &&mut Vec<usize>| {
            group.len() < most
                && events <= MOST_EVENTS
                && streams[group[0]].stamps == streams[i].stamps
        };
        if let Some(group) = groups.last_mut().filter(fits) {
            group.push(i);
        } else {
            groups.push(vec![i]);
            events = streams[i].times.len();
        }
    }
    groups
}

/// The sources' levels at a fixed `offset` from the present.
#[repr(C, align(64))]
struct Cursor {
    levels: TickLanes,
    offset: i64,
    next: usize,
    /// The present at which the next event is passed.
    due: i64,
}

impl Cursor {
    fn new(offset: i64) -> Self {
        Self { levels: [0.0; LANES], offset, next: 0, due: i64::MIN }
    }

    #[inline(always)]
    fn advance(&mut self, now: i64, events: &[PriceChange], step: impl Fn(&PriceChange) -> i8) {
        if self.due <= now {
            let mut next = self.next;
            while events[next].time <= now + self.offset {
                self.levels[usize::from(events[next].member) % LANES] +=
                    f32::from(step(&events[next]));
                next += 1;
            }
            (self.next, self.due) = (next, events[next].time.saturating_sub(self.offset));
        }
    }
}

/// The levels of a few sources after each of their events, as their moves close and as they open.
struct SourceLevels {
    times: Vec<i64>,
    levels: [Vec<[f32; FEW]>; 2],
}

impl SourceLevels {
    fn new(events: &[PriceChange]) -> Self {
        let levels = |step: fn(&PriceChange) -> i8| {
            let mut levels = [0.0; FEW];
            let before = |event: &PriceChange| {
                let (member, step) = (usize::from(event.member), f32::from(step(event)));
                let after = from_fn(|i| levels[i] + step * f32::from(i == member));
                std::mem::replace(&mut levels, after)
            };
            events.iter().map(before).collect()
        };
        let times = events.iter().map(|event| event.time).collect();
        Self { times, levels: [levels(|event| event.closed), levels(|event| event.opened)] }
    }

    #[inline(always)]
    fn advance(&self, now: i64, sides: [&mut [Cursor]; 2]) {
        for (cursors, levels) in sides.into_iter().zip(&self.levels) {
            for cursor in cursors {
                cursor.next = count_to(&self.times, cursor.next, now + cursor.offset);
                let levels = levels[cursor.next];
                cursor.levels = from_fn(|lane| levels[lane % FEW]);
            }
        }
    }
}

/// A target's unfinished block.
struct OpenBlock {
    blocks: Vec<BlockProducts>,
    together: TickLanes,
    /// The sources' known levels when its window opened.
    at_open: TickLanes,
    steps_per_block: usize,
    steps: usize,
}

/// Each target's sums, with a lane for each source.
pub fn sweep(
    backend: Backend,
    (sources, targets): (&Merged, &Merged),
    scales: &[i64],
    runner: &Runner,
) -> Result<Vec<TickSums>> {
    // Looking back, a source's move counts once it is surely over. Looking ahead, it counts if its
    // window opens when the target's move is surely over.
    let (before, after) =
        (sources.stamps.wait(targets.stamps), targets.stamps.wait(sources.stamps));
    let reaches = || once(&0).chain(scales);
    let mut behind: Vec<_> = reaches().map(|scale| Cursor::new(-before - scale)).collect();
    let mut ahead: Vec<_> = reaches().map(|scale| Cursor::new(after + scale - 1)).collect();
    let tally = |length: &usize| OpenBlock {
        blocks: vec![BlockProducts::default(); scales.len()],
        together: [0.0; LANES],
        at_open: [0.0; LANES],
        steps_per_block: length.div_ceil(BLOCKS),
        steps: 0,
    };
    let listed = (sources.lengths.len() <= FEW).then(|| SourceLevels::new(&sources.events));
    let mut tallies: Vec<OpenBlock> = targets.lengths.iter().map(tally).collect();
    let mut sums = vec![TickSums::new(scales.len()); tallies.len()];
    for events in targets.events[..targets.events.len() - 1].chunks(EVENTS_PER_CHECK) {
        backend.run(
            #[inline(always)]
            || {
                for event in events {
                    if let Some(listed) = &listed {
                        listed.advance(event.time, [&mut behind, &mut ahead]);
                    } else {
                        for cursor in &mut behind {
                            cursor.advance(event.time, &sources.events, |source| source.closed);
                        }
                        for cursor in &mut ahead {
                            cursor.advance(event.time, &sources.events, |source| source.opened);
                        }
                    }
                    let tally = &mut tallies[usize::from(event.member)];
                    tally.add(event, &behind, &ahead);
                    if tally.steps == tally.steps_per_block {
                        sums[usize::from(event.member)]
                            .close(&mut tally.blocks, &mut tally.together);
                        tally.steps = 0;
                    }
                }
            },
        );
        runner.advance(0)?;
    }
    for (sums, tally) in sums.iter_mut().zip(&mut tallies).filter(|(_, tally)| tally.steps > 0) {
        sums.close(&mut tally.blocks, &mut tally.together);
    }
    Ok(sums)
}

impl OpenBlock {
    #[inline(always)]
    fn add(&mut self, event: &PriceChange, behind: &[Cursor], ahead: &[Cursor]) {
        let (closed, opened) = (f32::from(event.closed), f32::from(event.opened));
        let (known, begun) = (behind[0].levels, ahead[0].levels);
        let plus = |sums: &TickLanes, weight: f32, terms: &TickLanes| -> TickLanes {
            from_fn(|lane| sums[lane] + weight * terms[lane])
        };
        self.together = plus(&self.together, closed, &from_fn(|i| begun[i] - self.at_open[i]));
        (self.at_open, self.steps) = (known, self.steps + 1);
        let scales = self.blocks.iter_mut().zip(behind[1..].iter().zip(&ahead[1..]));
        for (block, (behind, ahead)) in scales {
            let before: TickLanes = from_fn(|lane| known[lane] - behind.levels[lane]);
            let after: TickLanes = from_fn(|lane| ahead.levels[lane] - begun[lane]);
            let terms: TickLanes = from_fn(|lane| event.surprise * before[lane]);
            block.forward = plus(&block.forward, opened, &before);
            block.backward = plus(&block.backward, closed, &after);
            block.surprise = from_fn(|lane| block.surprise[lane] + terms[lane]);
            block.spread = from_fn(|lane| block.spread[lane] + terms[lane] * terms[lane]);
        }
    }
}
