//! Directed information between streams of event times.
//!
//! Time is cut into narrow bins. The chance of a target event in a bin is modelled twice: from the
//! ages of the target's last two events, and then also from the source's and from which stream
//! fired last. Each model is the partition of those with the shortest description. Empty bins are
//! counted in bulk, so the cost follows the number of events and not the number of bins.

mod grid;

use std::array::from_fn;
use std::f64::consts::LN_2;

use self::grid::Grid;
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
    let mut sorted = with_room(times.len(), "a copy of the times")?;
    sorted.extend_from_slice(times);
    ensure!(sorted.iter().all(|t| t.is_finite()), "{name} has a missing or infinite time; drop it");
    if !sorted.is_sorted() {
        sort_by(&mut sorted, f64::total_cmp, runner)?;
    }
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
