//! How long a target takes to follow: the shift at which the correlogram peaks.
//!
//! The highest point of a broad peak is mostly noise. So the peak is placed where the curve is
//! equally high some way to either side, and its interval ends where one side is clearly higher.

use super::correlogram::{Correlogram, Shifts};
use super::lead::best;
use super::stream::TickStream;
use crate::scan::test::link::Delay;
use crate::{Result, Runner};

const SHIFTS: usize = 49;
/// How many shifts to either side are compared, in turn.
const REACHES: [usize; 4] = [8, 4, 2, 1];
/// One side is clearly higher at so many errors, which allows for the several reaches tried.
const ERRORS: f64 = 2.8;
/// Each closer look has steps so many times finer.
const ZOOM: f64 = 4.0;
const MOST_ZOOMS: usize = 4;
/// Steps need be no finer than this share of the delay.
const FINE: f64 = 1.0 / 8.0;

/// A peak and its interval, in microseconds.
#[derive(Clone, Copy, Debug)]
struct Peak {
    centre: f64,
    low: f64,
    high: f64,
    /// How far to either side the curve was compared.
    reach: f64,
}

/// The delay of a lead of this `sign` that is clearest at `scale`.
pub fn measure(
    pair: (&TickStream, &TickStream),
    sign: f64,
    scale: i64,
    runner: &Runner,
) -> Result<Delay> {
    let (scale, blur) = (scale as f64, pair.0.stamps.blur.max(pair.1.stamps.blur) as f64);
    let whole = |shifts| Correlogram::new(pair, shifts, runner);
    let lopsided = |shifts: Shifts| {
        let mirror = Shifts { first: -shifts.at((shifts.count - 1) as f64), ..shifts };
        let (mut curves, mirrored) = (whole(shifts)?, whole(mirror)?);
        for (curve, mirrored) in curves.0.iter_mut().zip(&mirrored.0) {
            curve.iter_mut().zip(mirrored.iter().rev()).for_each(|(own, other)| *own -= other);
        }
        Ok(curves)
    };
    // Where most news reaches both at once, the peak is at zero, and the lead is what is left when
    // the curve's mirror image is taken off.
    let peak = match find(&whole, None, (scale, blur))?.filter(|peak| peak.low > 0.0) {
        Some(peak) => Some(peak),
        None => find(&lopsided, Some(sign), (scale, blur))?.filter(|peak| peak.centre > 0.0),
    };
    Ok(peak.map_or(Delay::of_micros([scale, 0.0, ZOOM * scale]), |peak| {
        Delay::of_micros([peak.centre, peak.low - blur / 2.0, peak.high + blur / 2.0])
    }))
}

/// Looks around `scale`, and then closer for as long as the peak is too sharp for the steps.
/// With no `sign`, the peak is the largest either way: a reverting price has troughs beside it.
fn find(
    correlogram: &dyn Fn(Shifts) -> Result<Correlogram>,
    mut sign: Option<f64>,
    (scale, blur): (f64, f64),
) -> Result<Option<Peak>> {
    let mut shifts = Shifts { first: -3.0 * scale, step: scale / ZOOM, count: SHIFTS };
    let mut found: Option<Peak> = None;
    for _ in 0..=MOST_ZOOMS {
        let curves = correlogram(shifts)?;
        let sign = *sign.get_or_insert_with(|| {
            let height = |place: usize| curves.total(|curve| curve[place]).0;
            height(best((0..SHIFTS).map(|place| height(place).abs()))).signum()
        });
        for reach in REACHES {
            // A shorter reach is nearer to the very top of a skewed peak, but may be less sure.
            let is_sure = |next: &Peak| {
                found.is_none_or(|last| {
                    next.reach < last.reach
                        && next.high - next.low <= (last.high - last.low).max(next.centre / 2.0)
                })
            };
            found = peak(&curves, shifts, (sign, reach), found).filter(is_sure).or(found);
        }
        let step = shifts.step / ZOOM;
        let is_unresolved = |peak: &Peak| {
            peak.reach <= 2.0 * shifts.step
                && shifts.step > FINE * peak.centre
                && step >= blur / 4.0
        };
        let Some(peak) = found.filter(is_unresolved) else { break };
        shifts = Shifts { first: peak.centre - (SHIFTS / 2) as f64 * step, step, count: SHIFTS };
    }
    Ok(found)
}

/// The highest peak within reach of `near`, if the curve clearly rises to it and falls from it.
fn peak(
    curves: &Correlogram,
    shifts: Shifts,
    (sign, reach): (f64, usize),
    near: Option<Peak>,
) -> Option<Peak> {
    let slope = |place| curves.total(|curve| sign * (curve[place + 2 * reach] - curve[place]));
    let slopes: Vec<(f64, f64)> = (0..shifts.count - 2 * reach).map(slope).collect();
    let shift = |place: f64| shifts.at(place + reach as f64);
    // The sum of the slopes so far is the height of the smoothed curve, between two shifts.
    let mut height = 0.0;
    let top = best(slopes.iter().enumerate().map(|(place, (slope, _))| {
        height += slope;
        let distance = |near: Peak| (shift(place as f64 + 0.5) - near.centre).abs() - near.reach;
        if near.is_none_or(|near| distance(near) <= shifts.step) { height } else { f64::MIN }
    }));
    // Where the slope, less so many errors, falls through zero after `place`.
    let crossing = |place: usize, errors: f64| {
        let [before, after] = [slopes.get(place)?, slopes.get(place + 1)?]
            .map(|(slope, error)| slope - errors * error);
        (before > 0.0 && after <= 0.0).then(|| shift(place as f64 + before / (before - after)))
    };
    // Thinning moves the peak by a part of a step.
    let margin = shifts.step / 2.0;
    Some(Peak {
        centre: crossing(top, 0.0)?,
        low: (0..=top).rev().find_map(|place| crossing(place, ERRORS))? - margin,
        high: (top..slopes.len()).find_map(|place| crossing(place, -ERRORS))? + margin,
        reach: reach as f64 * shifts.step,
    })
}
