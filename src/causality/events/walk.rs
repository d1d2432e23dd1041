//! A walk through time in runs of bins, within which the ages of the last events keep their classes.

use std::array::from_fn;

use crate::Runner;
use crate::error::Result;

/// The axes along which a bin is classed: whether the source fired last, then the source's past, then
/// the past that is known without it.
pub(super) const AXES: usize = 5;

const SOURCE: usize = 0;
const TARGET: usize = 1;
const GIVEN: usize = 2;
/// For each axis but the first: its stream, which event from the last, and its most classes.
const ALONE: [(usize, usize, usize); 4] =
    [(SOURCE, 1, 128), (SOURCE, 2, 2), (TARGET, 1, 32), (TARGET, 2, 4)];
const WITH_GIVEN: [(usize, usize, usize); 4] =
    [(SOURCE, 1, 64), (GIVEN, 2, 2), (TARGET, 1, 8), (GIVEN, 1, 64)];

/// One stretch of watching: the bins of the source's, the target's and the given events, and the
/// number of bins. Events in negative bins are history only.
pub(super) type WatchedStreams<'a> = ([&'a [i64]; 3], i64);

/// The age of one of a stream's last events, cut into classes.
struct AgeAxis {
    stream: usize,
    /// 1 for the last event, 2 for the one before.
    back: usize,
    /// The age at which each class but the last ends.
    edges: Vec<i64>,
}

impl AgeAxis {
    /// Classes that widen in proportion to age, up to an age that is seldom reached.
    fn new(watches: &[WatchedStreams], (stream, back, classes): (usize, usize, usize)) -> Self {
        let spans = watches.iter().flat_map(|(streams, _)| streams[stream].windows(back + 1));
        let mut spans: Vec<i64> = spans.map(|w| w[back] - w[0]).collect();
        if spans.is_empty() {
            spans.extend(watches.iter().map(|(_, bins)| bins / 2));
        }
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
        Self { stream, back, edges: edges.split_off(1) }
    }

    /// The class at `bin`, after the events `seen`, given that it is at least `class`; and the bin
    /// at which the class ends.
    #[inline(always)]
    fn locate(&self, seen: &[i64], bin: i64, mut class: usize) -> (usize, i64) {
        let Some(event) = seen.len().checked_sub(self.back).map(|place| seen[place]) else {
            return (self.edges.len(), i64::MAX);
        };
        while self.edges.get(class).is_some_and(|edge| event + edge <= bin) {
            class += 1;
        }
        (class, self.edges.get(class).map_or(i64::MAX, |edge| event + edge))
    }
}

pub(super) struct EventWalk<'a> {
    watches: &'a [WatchedStreams<'a>],
    axes: [AgeAxis; AXES - 1],
    /// The number of classes along each axis, a power of two.
    pub classes: [usize; AXES],
    /// The number of the target's events, history included.
    pub events: usize,
    pub has_given: bool,
}

impl<'a> EventWalk<'a> {
    pub fn new(watches: &'a [WatchedStreams<'a>]) -> Self {
        let count = |stream: usize| watches.iter().map(|w| w.0[stream].len()).sum::<usize>();
        let (events, layout) = (count(TARGET), if count(GIVEN) == 0 { ALONE } else { WITH_GIVEN });
        let most = (4 * events.isqrt()).next_power_of_two();
        let axes = layout.map(|(stream, back, classes)| {
            AgeAxis::new(watches, (stream, back, classes.min(most)))
        });
        let classes = from_fn(|i| if i == 0 { 2 } else { axes[i - 1].edges.len() + 1 });
        Self { watches, axes, classes, events, has_given: layout == WITH_GIVEN }
    }

    /// How many of the axes, from the first, depend on the source.
    pub fn source_axes(&self) -> usize {
        if self.has_given { 2 } else { 3 }
    }

    /// Shows `visit` each run in order: its classes, its length, and whether the target fires in
    /// its last bin. It advances `runner` by about one for each event.
    #[inline(always)]
    pub fn for_each_run(
        &self,
        runner: &Runner,
        mut visit: impl FnMut([usize; AXES], f64, bool),
    ) -> Result<()> {
        let mut passed = 0usize;
        for &(streams, bins) in self.watches {
            let mut seen = streams.map(|events| &events[..events.partition_point(|&bin| bin < 0)]);
            let mut at = self.axes.each_ref().map(|axis| axis.locate(seen[axis.stream], 0, 0));
            let mut bin = 0;
            while bin < bins {
                // An event changes the ages from the next bin on.
                let next: [i64; 3] =
                    from_fn(|i| streams[i].get(seen[i].len()).map_or(i64::MAX, |event| event + 1));
                let event = bins.min(next[SOURCE]).min(next[TARGET]).min(next[GIVEN]);
                let source_fired_last = usize::from(seen[SOURCE].last() > seen[TARGET].last());
                while bin < event {
                    let until = at.iter().fold(event, |end, at| end.min(at.1));
                    let classes = [source_fired_last, at[0].0, at[1].0, at[2].0, at[3].0];
                    visit(classes, (until - bin) as f64, until == next[TARGET]);
                    bin = until;
                    for (at, axis) in at.iter_mut().zip(&self.axes).filter(|(at, _)| at.1 == bin) {
                        *at = axis.locate(seen[axis.stream], bin, at.0);
                    }
                }
                for stream in (0..3).filter(|&stream| next[stream] == bin) {
                    seen[stream] = &streams[stream][..=seen[stream].len()];
                    for (at, axis) in
                        at.iter_mut().zip(&self.axes).filter(|(_, a)| a.stream == stream)
                    {
                        *at = axis.locate(seen[stream], bin, 0);
                    }
                    passed += 1;
                    if passed.is_multiple_of(4096) {
                        runner.advance(4096)?;
                    }
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::btree_set, prelude::*};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(12))]
        #[test]
        fn runs_equal_the_classes_of_each_bin(
            source in btree_set(-50i64..900, 10..200),
            target in btree_set(-50i64..900, 10..200),
            given in prop_oneof![Just(Default::default()), btree_set(-50i64..900, 1..50)],
        ) {
            let streams = [source, target, given].map(Vec::from_iter);
            let watches = [(streams.each_ref().map(Vec::as_slice), 900)];
            let (walk, mut found) = (EventWalk::new(&watches), Vec::new());
            walk.for_each_run(&Runner::default(), |classes, len, fires| {
                found.extend((1..=len as usize).map(|bin| (classes, fires && bin == len as usize)));
            }).unwrap();
            let plain = (0..900).map(|bin| {
                let before = |stream: usize| streams[stream].iter().rev().filter(move |&&event| event < bin);
                let class = |AgeAxis { stream, back, edges }: &AgeAxis| {
                    let age = before(*stream).nth(back - 1).map_or(i64::MAX, |event| bin - event);
                    edges.iter().filter(|&&edge| edge <= age).count()
                };
                let last = usize::from(before(SOURCE).next() > before(TARGET).next());
                let [a, b, c, d] = walk.axes.each_ref().map(class);
                ([last, a, b, c, d], streams[TARGET].contains(&bin))
            });
            prop_assert!(plain.eq(found));
        }
    }
}
