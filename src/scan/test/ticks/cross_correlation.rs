//! One pair's correlation against time, for people to look at.

use std::time::Duration;

use super::correlogram::{Correlogram, Shifts};
use super::stamps::Stamps;
use super::stream::TickStream;
use crate::error::ensure;
use crate::scan::align::panel::Panel;
use crate::scan::input::DAY;
use crate::{Result, Runner};

/// The shifts on each side of zero.
const SIDE: usize = 50;

/// The Hayashi–Yoshida correlation of two series, with the source shifted later in time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shifted {
    /// The shift, in microseconds. A peak at a positive one means that the source leads.
    pub shift: i64,
    /// The correlation of the moves whose windows then overlap.
    pub correlation: f64,
    /// Its standard error.
    pub error: f64,
}

pub fn cross_correlation(
    panel: &Panel,
    pair: (usize, usize),
    span: Duration,
    runner: &Runner,
) -> Result<Vec<Shifted>> {
    ensure!(panel.every.is_some(), "a cross-correlation needs times of day; use profile for rows");
    ensure!(
        (1..=366 * DAY as u128).contains(&span.as_micros()),
        "span must be from a microsecond to a year"
    );
    let (source, target) = match panel.is_sparse() {
        true => [pair.0, pair.1].map(|i| TickStream::of_ticks(panel, i, Stamps::default())).into(),
        false => (at_midpoints(&of_bars(panel, pair.0)), of_bars(panel, pair.1)),
    };
    let step = span.as_micros().div_ceil(SIDE as u128) as f64;
    let shifts = Shifts { first: -step * SIDE as f64, step, count: 2 * SIDE + 1 };
    let curves = Correlogram::new((&source, &target), shifts, runner)?;
    let squares = |own: &TickStream| own.moves.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>();
    let unit = (squares(&source) * squares(&target)).sqrt();
    let totals = Vec::from_iter((0..shifts.count).map(|place| curves.total(|curve| curve[place])));
    // The variances come from other windows than the covariance, so by chance they may fall short of
    // it. Raising them keeps the shape of the peak, which cutting it off at 1 would flatten.
    let unit = totals.iter().fold(unit, |unit, (sum, _)| unit.max(sum.abs()));
    let point = |place: usize| {
        let (sum, error) = totals[place];
        let shift = shifts.at(place as f64) as i64;
        Shifted { shift, correlation: sum / unit, error: error / unit }
    };
    Ok((0..shifts.count).map(point).collect())
}

fn of_bars(panel: &Panel, series: usize) -> TickStream {
    if !panel.is_tested(series) {
        return TickStream::default();
    }
    let moves = panel.series[series].moves.values.iter().map(|&x| x.into()).collect();
    TickStream::of_moves((panel.calendar(series).shared.opens.clone(), moves), Stamps::default())
}

/// Each move at the middle of its window. A shifted bar would overlap two, and mix their lags.
fn at_midpoints(bars: &TickStream) -> TickStream {
    let mut points = TickStream::default();
    for (window, &step) in bars.times.windows(2).zip(bars.moves.iter().skip(1)) {
        points.times.extend([window[0].midpoint(window[1]); 2]);
        points.moves.extend([0, step]);
    }
    points
}
