//! Directed information between streams of event times.
//!
//! Time is cut into narrow bins. The chance of an event in a bin is modelled from the ages of the
//! last two events of the target, and then of both streams, each time by the partition of ages
//! with the shortest description. Empty bins are counted in bulk, so the cost follows the number
//! of events and not the number of bins.

use std::array::from_fn;
use std::f64::consts::LN_2;

use crate::Runner;
use crate::error::{Result, ensure, with_room};

const MIN_EVENTS: usize = 10;
/// The default width is the busier stream's median gap divided by this.
const BINS_PER_GAP: f64 = 500.0;
/// Bins are numbered exactly up to here.
const MAX_BINS: f64 = (1u64 << 52) as f64;
/// The most classes of age for the source's last two events, then the target's.
const CLASSES: [usize; 4] = [128, 2, 32, 4];
const SOURCE_AXES: usize = 2;

/// Options of [`event_information`], in the unit of the times.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct EventSettings {
    /// The width of a bin. Events in one bin are simultaneous, and count once.
    pub width: Option<f64>,
    /// When both streams were first watched; by default the later of their first events.
    pub start: Option<f64>,
    /// When they were last watched; by default the earlier of their last events.
    pub end: Option<f64>,
}

/// Information passing between two event streams, in bits per unit of time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EventInformation {
    /// From the source's past to the target.
    pub forward: f64,
    /// From the target's past to the source.
    pub reverse: f64,
    /// The width used, which is never finer than the clock that stamped the events.
    pub width: f64,
    /// The time watched.
    pub duration: f64,
    /// The bins with an event in that time, for the source and the target.
    pub events: [usize; 2],
}

/// Estimates the directed-information rates between two streams of times, in any order.
///
/// A direction in which the other stream does not shorten the description gets exactly zero.
/// Fails if a time is not finite, or a stream has fewer than 10 events while both are watched.
///
/// ```
/// use prequential::{Runner, causality::{EventSettings, event_information}};
///
/// let calls: Vec<f64> = (0..500).map(|i| f64::from(i) + f64::from(i * i).sin()).collect();
/// let echoes: Vec<f64> = calls.iter().map(|t| t + 0.02 + 0.01 * (1e4 * t).sin()).collect();
/// let flow = event_information(&calls, &echoes, EventSettings::default(), &Runner::default())?;
/// assert!(flow.forward > 3.0 && flow.reverse < 0.3);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn event_information(
    source: &[f64],
    target: &[f64],
    settings: EventSettings,
    runner: &Runner,
) -> Result<EventInformation> {
    let (x, y) = (ordered(source, "the source", runner)?, ordered(target, "the target", runner)?);
    let start = settings.start.unwrap_or(x[0].max(y[0]));
    let end = settings.end.unwrap_or(x[x.len() - 1].min(y[y.len() - 1]));
    ensure!(
        start < end && (end - start).is_finite(),
        "the streams must be watched together, but that time would run from {start} to {end}"
    );
    let (width, tick) = choose_width(&x, &y, settings.width)?;
    ensure!(
        (end - start) / width < MAX_BINS,
        "a width of {width:e} is finer than these times can resolve; pass a larger one"
    );
    // Half a tick keeps times on a clock away from the edges of bins, where rounding would decide.
    let origin = tick.map_or(start, |tick| x[0] + (((start - x[0]) / tick).round() - 0.5) * tick);
    let bin = |time: f64| ((time - origin) / width).floor().clamp(-MAX_BINS, MAX_BINS) as i64;
    let bins = bin(end) + 1;
    let [x, y] = [x, y].map(|times| {
        let mut events: Vec<i64> = times.into_iter().map(bin).take_while(|&b| b < bins).collect();
        events.dedup();
        events
    });
    let events = [&x, &y].map(|events| events.len() - events.partition_point(|&bin| bin < 0));
    ensure!(
        events[0].min(events[1]) >= MIN_EVENTS,
        "too few events: while both streams are watched, {} bins have one of the source and {} of \
         the target, and each needs {MIN_EVENTS}",
        events[0],
        events[1]
    );
    runner.begin(2 * (events[0] + events[1]));
    let nats = runner.map([(&x, &y), (&y, &x)], |(source, target)| {
        let grid = Grid::count(source, target, bins, runner)?;
        let leaf_cost = 0.5 * libm::log(target.len() as f64) + 3.0;
        let [informed, alone] = grid.best_fits(leaf_cost);
        Ok((informed.unbiased() - alone.unbiased()).max(0.0))
    })?;
    let duration = bins as f64 * width;
    let [forward, reverse] = from_fn(|i| nats[i] / LN_2 / duration);
    Ok(EventInformation { forward, reverse, width, duration, events })
}

fn ordered(times: &[f64], name: &str, runner: &Runner) -> Result<Vec<f64>> {
    ensure!(times.iter().all(|t| t.is_finite()), "{name} has a missing or infinite time; drop it");
    let mut sorted = with_room(times.len(), "a copy of the times")?;
    sorted.extend_from_slice(times);
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.dedup();
    ensure!(
        sorted.len() >= MIN_EVENTS,
        "too few events: {name} has {} distinct times, and needs {MIN_EVENTS}",
        sorted.len()
    );
    runner.advance(0).map(|()| sorted)
}

/// The width, and the tick of the clock if the times lie on one. A bin holds whole ticks: with
/// finer bins, one stream would seem to predict the other by showing when the clock ticks.
fn choose_width(x: &[f64], y: &[f64], asked: Option<f64>) -> Result<(f64, Option<f64>)> {
    let gaps = |times: &[f64]| times.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>();
    let [(x_gap, x_tick), (y_gap, y_tick)] = [x, y].map(|times| {
        let mut gaps = gaps(times);
        let middle = gaps.len() / 2;
        (*gaps.select_nth_unstable_by(middle, f64::total_cmp).1, tick_of(&gaps))
    });
    let width = asked.unwrap_or(x_gap.min(y_gap) / BINS_PER_GAP);
    ensure!(width > 0.0 && width.is_finite(), "the width must be positive, not {width}");
    Ok(match x_tick.zip(y_tick).map(|(x, y)| x.min(y)) {
        Some(tick) => ((width / tick).round().max(1.0) * tick, Some(tick)),
        None => (width, None),
    })
}

/// The longest time of which the gaps are all multiples, if it is near the shortest gap.
fn tick_of(gaps: &[f64]) -> Option<f64> {
    let shortest = gaps.iter().copied().fold(f64::INFINITY, f64::min);
    // Rounding in the shortest gap grows with the multiple, so only short gaps can confirm it.
    let short: Vec<f64> = gaps.iter().copied().filter(|&gap| gap < 50.0 * shortest).collect();
    let fits =
        |tick: &f64| short.iter().all(|gap| (gap / tick - (gap / tick).round()).abs() < 0.02);
    let tick = (1..=16).map(|parts| shortest / f64::from(parts)).find(fits)?;
    let ticks: f64 = short.iter().map(|gap| (gap / tick).round()).sum();
    (short.len() >= MIN_EVENTS - 1).then(|| short.iter().sum::<f64>() / ticks)
}

/// The age of one of a stream's last events, cut into classes.
struct Axis<'a> {
    events: &'a [i64],
    /// 1 for the last event, 2 for the one before.
    back: usize,
    /// The age at which each class but the last ends.
    edges: Vec<i64>,
}

impl<'a> Axis<'a> {
    /// Classes that widen in proportion to age, up to an age that is seldom reached.
    fn new(events: &'a [i64], back: usize, classes: usize) -> Self {
        let mut spans: Vec<i64> = events.windows(back + 1).map(|w| w[back] - w[0]).collect();
        let len = spans.len();
        let mut quantile = |share: f64| *spans.select_nth_unstable((share * len as f64) as usize).1;
        let mut edges = vec![1];
        let oldest = 2.0 * quantile(0.99) as f64;
        for class in 1..classes {
            let last = edges[class - 1];
            let edge = if back == 1 {
                (last as f64 * libm::pow(oldest / last as f64, 1.0 / (classes - class) as f64))
                    as i64
            } else {
                quantile(class as f64 / classes as f64) / 2
            };
            edges.push(edge.max(last + 1));
        }
        Self { events, back, edges: edges.split_off(1) }
    }

    /// The class at `bin`, after `seen` events, given that it is at least `class`; and the bin at
    /// which the class ends.
    #[inline(always)]
    fn locate(&self, seen: usize, bin: i64, mut class: usize) -> (usize, i64) {
        let Some(event) = seen.checked_sub(self.back).map(|place| self.events[place]) else {
            return (self.edges.len(), i64::MAX);
        };
        while self.edges.get(class).is_some_and(|edge| event + edge <= bin) {
            class += 1;
        }
        (class, self.edges.get(class).map_or(i64::MAX, |edge| event + edge))
    }
}

/// The bins, and those with a target event, for every box of ages. Along each axis the ranges of
/// classes form a binary tree, stored as a heap: range `i` splits into `2i + 1` and `2i + 2`.
struct Grid {
    classes: [usize; 4],
    strides: [usize; 4],
    cells: Vec<[f64; 2]>,
}

#[derive(Clone, Copy, Default)]
struct Fit {
    log_likelihood: f64,
    leaves: f64,
}

impl Fit {
    /// Each fitted chance flatters the likelihood by half a nat.
    fn unbiased(self) -> f64 {
        self.log_likelihood - 0.5 * self.leaves
    }
}

impl Grid {
    fn count(source: &[i64], target: &[i64], bins: i64, runner: &Runner) -> Result<Self> {
        let classes = CLASSES.map(|most| most.min((4 * target.len().isqrt()).next_power_of_two()));
        let sizes = classes.map(|classes| 2 * classes - 1);
        let strides: [usize; 4] = from_fn(|axis| sizes[axis + 1..].iter().product());
        let streams = [source, target];
        let axes: [Axis; 4] = from_fn(|i| Axis::new(streams[i / 2], 1 + i % 2, classes[i]));
        let mut cells = vec![[0.0; 2]; sizes.iter().product()];

        let mut seen = streams.map(|events| events.partition_point(|&bin| bin < 0));
        let mut at: [(usize, i64); 4] = from_fn(|i| axes[i].locate(seen[i / 2], 0, 0));
        let (mut bin, mut passed) = (0, 0usize);
        while bin < bins {
            // An event changes the ages from the next bin on.
            let next = [0, 1].map(|i| streams[i].get(seen[i]).map_or(i64::MAX, |event| event + 1));
            let until = at.iter().fold(bins.min(next[0]).min(next[1]), |end, at| end.min(at.1));
            let cell: usize = (0..4).map(|i| (classes[i] - 1 + at[i].0) * strides[i]).sum();
            cells[cell][0] += (until - bin) as f64;
            cells[cell][1] += f64::from(until == next[1]);
            bin = until;
            let fired = next.map(|next| next == bin);
            for stream in (0..2).filter(|&stream| fired[stream]) {
                seen[stream] += 1;
                passed += 1;
                if passed.is_multiple_of(4096) {
                    runner.advance(4096)?;
                }
            }
            for (i, at) in at.iter_mut().enumerate() {
                if fired[i / 2] || at.1 == bin {
                    *at = axes[i].locate(seen[i / 2], bin, if fired[i / 2] { 0 } else { at.0 });
                }
            }
        }
        Ok(Self { classes, strides, cells })
    }

    /// The two halves of a box along an axis, if it can be split there.
    fn halves(&self, cell: usize, axis: usize) -> Option<[usize; 2]> {
        let (stride, classes) = (self.strides[axis], self.classes[axis]);
        let range = (cell as u32 / stride as u32 % (2 * classes as u32 - 1)) as usize;
        (range < classes - 1).then(|| [1, 2].map(|half| cell + (range + half) * stride))
    }

    /// The best partition along all axes, and along the target's alone.
    fn best_fits(mut self, leaf_cost: f64) -> [Fit; 2] {
        for cell in (0..self.cells.len()).rev() {
            if let Some([a, b]) = (0..4).find_map(|axis| self.halves(cell, axis)) {
                self.cells[cell] = from_fn(|i| self.cells[a][i] + self.cells[b][i]);
            }
        }
        // The boxes that span every age of the source come first.
        let own = self.strides[SOURCE_AXES - 1];
        [(0, self.cells.len()), (SOURCE_AXES, own)].map(|(first_axis, len)| {
            let merit = |fit: Fit| fit.log_likelihood - leaf_cost * fit.leaves;
            let mut fits = vec![Fit { log_likelihood: 0.0, leaves: 1.0 }; len];
            for cell in (0..len).rev() {
                let [bins, events] = self.cells[cell];
                if events == 0.0 || events == bins {
                    continue;
                }
                let chance = events / bins;
                fits[cell].log_likelihood =
                    events * libm::log(chance) + (bins - events) * libm::log1p(-chance);
                for [a, b] in (first_axis..4).filter_map(|axis| self.halves(cell, axis)) {
                    let split = Fit {
                        log_likelihood: fits[a].log_likelihood + fits[b].log_likelihood,
                        leaves: fits[a].leaves + fits[b].leaves,
                    };
                    if merit(split) > merit(fits[cell]) {
                        fits[cell] = split;
                    }
                }
            }
            fits[0]
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::btree_set, prelude::*};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(30))]
        #[test]
        fn counting_in_bulk_equals_counting_each_bin(
            source in btree_set(-50i64..900, 10..200),
            target in btree_set(-50i64..900, 10..200),
        ) {
            let streams = [source, target].map(Vec::from_iter);
            let grid = Grid::count(&streams[0], &streams[1], 900, &Runner::default()).unwrap();
            let axes: [Axis; 4] = from_fn(|i| Axis::new(&streams[i / 2], 1 + i % 2, grid.classes[i]));
            let mut cells = vec![[0.0; 2]; grid.cells.len()];
            for bin in 0..900 {
                let place = |i: usize| {
                    let Axis { events, back, edges } = &axes[i];
                    let event = events.iter().rev().filter(|&&event| event < bin).nth(back - 1);
                    let age = event.map_or(i64::MAX, |event| bin - event);
                    edges.len() + edges.iter().filter(|&&edge| edge <= age).count()
                };
                let cell = &mut cells[(0..4).map(|i| place(i) * grid.strides[i]).sum::<usize>()];
                *cell = [cell[0] + 1.0, cell[1] + f64::from(streams[1].contains(&bin))];
            }
            prop_assert!(cells == grid.cells);
        }
    }
}
