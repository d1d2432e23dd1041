//! Directed information between streams of event times.
//!
//! Time is cut into narrow bins. The chance of a target event in a bin is modelled twice: from the
//! ages of the target's last two events, and then also from the source's and from which stream
//! fired last. Each model is the partition of those with the shortest description. Empty bins are
//! counted in bulk, so the cost follows the number of events and not the number of bins. With given
//! events, their ages take the place of those of the streams' older events.

mod grid;
mod test;
mod walk;

use std::f64::consts::LN_2;
use std::fmt;

use self::grid::Grid;
use self::walk::{EventWalk, WatchedStreams};
use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::sort::sort_by;

const MIN_EVENTS: usize = 10;
/// The default width is the busier stream's median gap divided by this.
const BINS_PER_GAP: f64 = 500.0;
/// Bins are numbered exactly up to here.
const MAX_BINS: f64 = (1u64 << 52) as f64;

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

/// A trial, or any stretch for which the streams were watched. No history reaches into the next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Episode<'a> {
    /// The source's times, in any order. Several sources are pooled.
    pub source: &'a [f64],
    /// The target's times.
    pub target: &'a [f64],
    /// Events whose past counts as known, such as stimuli or the start of the trial.
    pub given: &'a [f64],
    /// When watching began. Earlier events are history only.
    pub start: f64,
    /// When it ended.
    pub end: f64,
}

/// Information passing between two event streams, in bits per unit of time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EventInformation {
    /// From the source's past to the target.
    pub forward: f64,
    /// From the target's past to the source.
    pub reverse: f64,
    /// The p-value of "given the known past, the target fires regardless of the source's last event".
    pub p: f64,
    /// The same with the roles swapped.
    pub reverse_p: f64,
    /// The width used, which is never finer than the clock that stamped the events.
    pub width: f64,
    /// The time watched.
    pub duration: f64,
    /// The bins with an event in that time, for the source and the target.
    pub events: [usize; 2],
}

impl fmt::Display for EventInformation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { forward, p, reverse, reverse_p, .. } = self;
        write!(
            out,
            "forward {forward:.4} (p = {p:.2e}), reverse {reverse:.4} (p = {reverse_p:.2e})"
        )?;
        write!(out, " bits per unit of time")
    }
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
/// assert!(flow.forward > 3.0 && flow.reverse < 0.3 && flow.p < 1e-9);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn event_information(
    source: &[f64],
    target: &[f64],
    settings: EventSettings,
    runner: &Runner,
) -> Result<EventInformation> {
    let range = |times: &[f64], name: &str| {
        check_finite(times, name)?;
        ensure!(
            times.len() >= MIN_EVENTS,
            "too few events: {name} has {} times, and needs {MIN_EVENTS}",
            times.len()
        );
        let widen = |(first, last): (f64, f64), &time: &f64| (first.min(time), last.max(time));
        Ok::<_, crate::Error>(times.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen))
    };
    let (x, y) = (range(source, "the source")?, range(target, "the target")?);
    let (start, end) =
        (settings.start.unwrap_or(x.0.max(y.0)), settings.end.unwrap_or(x.1.min(y.1)));
    episode_information(
        &[Episode { source, target, given: &[], start, end }],
        settings.width,
        runner,
    )
}

/// The same as [`event_information`], over several episodes and beyond given events.
pub fn episode_information(
    episodes: &[Episode],
    width: Option<f64>,
    runner: &Runner,
) -> Result<EventInformation> {
    let sorted = |episode: &Episode| {
        let source = ordered(episode.source, "the source", runner)?;
        let target = ordered(episode.target, "the target", runner)?;
        Ok([source, target, ordered(episode.given, "given", runner)?])
    };
    let times: Vec<[Vec<f64>; 3]> = episodes.iter().map(sorted).collect::<Result<_>>()?;
    let (width, tick) = choose_width(&times, width)?;
    let each = episodes.iter().zip(times);
    let binned = each.map(|(episode, times)| in_bins(times, episode, (width, tick)));
    let binned: Vec<([Vec<i64>; 3], i64)> = binned.collect::<Result<_>>()?;
    let events = [0, 1].map(|stream| {
        let watched = |events: &Vec<i64>| events.len() - events.partition_point(|&bin| bin < 0);
        binned.iter().map(|(streams, _)| watched(&streams[stream])).sum::<usize>()
    });
    ensure!(
        events[0].min(events[1]) >= MIN_EVENTS,
        "too few events: while both streams are watched, {} bins have one of the source and {} of \
         the target, and each needs {MIN_EVENTS}",
        events[0],
        events[1]
    );
    let duration = binned.iter().map(|(_, bins)| *bins as f64).sum::<f64>() * width;
    runner.begin(4 * (events[0] + events[1]));
    let found = runner.map([[0, 1, 2], [1, 0, 2]], |roles| {
        let watches = binned.iter().map(|(streams, bins)| (roles.map(|i| &streams[i][..]), *bins));
        let watches: Vec<WatchedStreams> = watches.collect();
        let walk = EventWalk::new(&watches);
        let grid = Grid::count(&walk, runner)?;
        let [informed, alone] = grid.best_fits(0.5 * libm::log(walk.events as f64) + 3.0);
        let nats = (informed.unbiased() - alone.unbiased()).max(0.0);
        Ok((nats / LN_2 / duration, test::p_value(&walk, &grid.known_past(), runner)?))
    })?;
    let ((forward, p), (reverse, reverse_p)) = (found[0], found[1]);
    Ok(EventInformation { forward, reverse, p, reverse_p, width, duration, events })
}

/// The bin of each of an episode's sorted `times`, and its number of bins.
fn in_bins(
    times: [Vec<f64>; 3],
    &Episode { start, end, .. }: &Episode,
    (width, tick): (f64, Option<f64>),
) -> Result<([Vec<i64>; 3], i64)> {
    ensure!(
        start < end && (end - start).is_finite(),
        "the streams must be watched together, but that time would run from {start} to {end}"
    );
    ensure!(
        (end - start) / width < MAX_BINS,
        "a width of {width:e} is finer than these times can resolve; pass a larger one"
    );
    // Half a tick keeps times on a clock away from the edges of bins, where rounding would decide.
    let on_clock = times[0].first().or(times[1].first()).zip(tick);
    let origin = on_clock
        .map_or(start, |(first, tick)| first + (((start - first) / tick).round() - 0.5) * tick);
    let bin = |time: f64| ((time - origin) / width).floor().clamp(-MAX_BINS, MAX_BINS) as i64;
    let bins = bin(end) + 1;
    let streams = times.map(|times| {
        let mut events: Vec<i64> = times.into_iter().map(bin).take_while(|&b| b < bins).collect();
        events.dedup();
        events
    });
    Ok((streams, bins))
}

fn check_finite(times: &[f64], name: &str) -> Result<()> {
    ensure!(times.iter().all(|t| t.is_finite()), "{name} has a missing or infinite time; drop it");
    Ok(())
}

fn ordered(times: &[f64], name: &str, runner: &Runner) -> Result<Vec<f64>> {
    let mut sorted = with_room(times.len(), "a copy of the times")?;
    sorted.extend_from_slice(times);
    check_finite(&sorted, name)?;
    if !sorted.is_sorted() {
        sort_by(&mut sorted, f64::total_cmp, runner)?;
    }
    sorted.dedup();
    runner.advance(0).map(|()| sorted)
}

/// The width, and the tick of the clock if the times lie on one. A bin holds whole ticks: with
/// finer bins, one stream would seem to predict the other by showing when the clock ticks.
fn choose_width(times: &[[Vec<f64>; 3]], asked: Option<f64>) -> Result<(f64, Option<f64>)> {
    let spacing = |stream: usize, name: &str| {
        let pairs = times.iter().flat_map(|streams| streams[stream].windows(2));
        let mut gaps = Vec::from_iter(pairs.map(|pair| pair[1] - pair[0]));
        let distinct: usize = times.iter().map(|streams| streams[stream].len()).sum();
        ensure!(
            distinct >= MIN_EVENTS,
            "too few events: {name} has {distinct} distinct times, and needs {MIN_EVENTS}"
        );
        if gaps.is_empty() {
            return Ok((f64::INFINITY, None));
        }
        let middle = gaps.len() / 2;
        Ok::<_, crate::Error>((
            *gaps.select_nth_unstable_by(middle, f64::total_cmp).1,
            tick_of(&gaps),
        ))
    };
    let ((x_gap, x_tick), (y_gap, y_tick)) = (spacing(0, "the source")?, spacing(1, "the target")?);
    ensure!(
        asked.is_some() || x_gap.min(y_gap).is_finite(),
        "no trial has two events of one stream to choose a width by; pass one"
    );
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
