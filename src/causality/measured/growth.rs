//! Puts a series that grows by factors on a scale where it grows by sums.
//!
//! The model of a target adds its trend to its seasons. Where they multiply, it leaves a season of
//! changing size, and any other series that grows in the same way seems to predict that.

use std::f64::consts::PI;

use crate::causality::seasons::{roughness, variance};

/// A series is cut into so many parts, of at least so many steps. A stretch spans two of them.
const PARTS: (usize, usize) = (32, 12);
const FEWEST_STRETCHES: usize = 6;
/// The F statistic with which the level must explain the spread.
const PLAIN: f64 = 30.0;
/// With less variance than this in the logarithm of the level, the logarithm is as good as a line.
const LEAST_GROWTH: f64 = 1e-3;

/// The mean of the values in a stretch, and the mean size of their changes.
struct StretchMeans {
    level: f64,
    spread: f64,
}

/// The logarithm of each value's distance from a floor, if the level moves slowly and the spread
/// keeps in proportion to that distance. The floor is fitted, so an offset or a sign changes nothing.
pub(super) fn logarithms(values: &[f64]) -> Option<Vec<f64>> {
    let stretches = stretches(values);
    if stretches.len() < FEWEST_STRETCHES {
        return None;
    }
    let floor = floor(&stretches);
    let heights = Vec::from_iter(stretches.iter().map(|s| libm::log((s.level - floor).abs())));
    let spreads = Vec::from_iter(stretches.iter().map(|s| libm::log(s.spread)));
    let ratios = Vec::from_iter(spreads.iter().zip(&heights).map(|(s, height)| s - height));
    let explained = (variance(&spreads) / variance(&ratios) - 1.0) * (stretches.len() - 2) as f64;
    let grows = explained > PLAIN && variance(&heights) > LEAST_GROWTH && roughness(&heights) < 1.0;
    // Unlike the logarithm that it soon becomes, `asinh` takes a stray value at or below the floor.
    let unit = stretches.iter().map(|s| s.spread).fold(f64::INFINITY, f64::min);
    grows.then(|| values.iter().map(|value| libm::asinh((value - floor) / unit)).collect())
}

/// Those in which the series moves.
fn stretches(values: &[f64]) -> Vec<StretchMeans> {
    let part = (values.len() / PARTS.0).max(PARTS.1);
    // Tapered ends keep an unfinished season from swaying the means.
    let angle = |step: usize| PI * (step as f64 + 0.5) / (2 * part) as f64;
    let taper = Vec::from_iter((0..2 * part).map(|step| libm::sin(angle(step)).powi(2)));
    let stretch = |values: &[f64]| {
        let (mut total, mut level, mut spread) = (0.0, 0.0, 0.0);
        for (pair, weight) in values.windows(2).zip(&taper) {
            let change = (pair[1] - pair[0]).abs();
            if !change.is_nan() {
                total += weight;
                level += weight * pair[0];
                spread += weight * change;
            }
        }
        // A few steps between gaps say little of the spread.
        (spread > 0.0 && total >= 4.0)
            .then(|| StretchMeans { level: level / total, spread: spread / total })
    };
    values.windows(2 * part + 1).step_by(part).filter_map(stretch).collect()
}

/// The level at which the spread would vanish, by the line with the least relative errors.
fn floor(stretches: &[StretchMeans]) -> f64 {
    let sum = |term: &dyn Fn(&StretchMeans) -> f64| {
        stretches.iter().map(|s| term(s) / s.spread.powi(2)).sum::<f64>()
    };
    let total = sum(&|_| 1.0);
    let (level, spread) = (sum(&|s| s.level) / total, sum(&|s| s.spread) / total);
    let slope =
        sum(&|s| (s.level - level) * (s.spread - spread)) / sum(&|s| (s.level - level).powi(2));
    level - spread / slope
}
