//! Finds values that were filled in along a line between two others.
//!
//! Such a value already holds part of the news at the end of its gap, so the series would seem to
//! lead. Three real values also fall on a line now and then, above all on a coarse tick. A series
//! is therefore taken to be interpolated only if it runs straight far more often than chance.
//! Splines are found likewise, by five values in a row that lie on one cubic.

use super::reading::Reading;
use crate::scan::input::{Times, weekday};

/// A series is looked at closely if its steps are often this alike, exactly or roughly.
const EXACTLY: f64 = 1e-5;
const ROUGHLY: f64 = 1.0 / 16.0;
/// Rounding may bend a line by this share of two steps, and no more.
const BENT: f64 = 1.0 / 5.0;
/// Straight points outnumber chance by this factor in an interpolated series.
const EXCESS: f64 = 2.5;
/// A day of the week is always filled if this share of its values are plainly so.
const ALWAYS: f64 = 0.7;
/// Steps this far apart are alike only if the series takes few different steps.
const FAR: usize = 67;
/// Bends are counted by their binary exponent, down to this many below the usual step's.
const SCALES: usize = 32;
/// A bend that is this many below is as good as none.
const EXACT: usize = 10;
/// Two third differences are equal if they differ by under this share.
const ON_A_CUBIC: f64 = 1e-5;
/// In a spline, at least this share of neighbouring ones are. On a coarse tick, fewer are by chance.
const SPLINED: f64 = 0.3;

/// What was filled in evenly.
#[derive(Clone, Copy)]
enum Filled<'a> {
    Level,
    Logarithm,
    /// The level, in calendar days and not in rows.
    LevelByDate(&'a [i32]),
}

impl Filled<'_> {
    /// The steps into and out of the second of three `rows`, which are equal on such a line.
    #[inline(always)]
    fn steps(self, column: &[f64], rows: &[usize], reading: Reading) -> [f64; 2] {
        let [a, b, c] = [0, 1, 2].map(|place| column[rows[place]]);
        let [into, out] = match (reading, self) {
            (_, Self::Logarithm) if reading.is_returns() => [b, c],
            _ if reading.is_returns() => [b, c * (1.0 + b * reading.share().unwrap_or(0.0))],
            (Reading::Relatives, Self::Logarithm) => [b - 1.0, c - 1.0],
            (Reading::Relatives, _) => [b - 1.0, (c - 1.0) * b],
            (_, Self::Logarithm) => [b / a - 1.0, c / b - 1.0],
            _ => [b - a, c - b],
        };
        let Self::LevelByDate(days) = self else { return [into, out] };
        let [before, after] = [0, 1].map(|from| f64::from(days[rows[from + 1]] - days[rows[from]]));
        [into / before, out / after].map(|step| step * before.min(after))
    }
}

/// Blanks the interpolated values of `column`, and counts them.
#[inline(always)]
pub fn blank(column: &mut [f64], reading: Reading, times: &Times) -> usize {
    let days = match times {
        Times::Dates { days, .. } => Some(&days[..]),
        Times::Instants(instants) if !are_bars(instants) => return 0,
        _ => None,
    };
    let origin = f64::from(reading == Reading::Relatives);
    let is_suspect = match reading.is_returns() || reading == Reading::Relatives {
        true => is_suspect(column, |_, a, b| [a - origin, b - origin]),
        false => is_suspect(column, |a, b, c| [b - a, c - b]),
    };
    if !is_suspect {
        return 0;
    }
    let curved = if reading.is_level() { blank_cubics(column, days) } else { 0 };
    curved + blank_lines(column, reading, days)
}

/// Blanks the middle three of any five values that lie on a cubic, by row or by date, if many do.
fn blank_cubics(column: &mut [f64], days: Option<&[i32]>) -> usize {
    let rows: Vec<usize> = (0..column.len()).filter(|&row| !column[row].is_nan()).collect();
    let middles = |time: &dyn Fn(usize) -> f64| {
        // Newton's divided differences. The third is the same all along a cubic.
        let mut slopes = Vec::from_iter(rows.iter().map(|&row| column[row]));
        for order in 1..=3 {
            let each = slopes.windows(2).zip(rows.windows(order + 1));
            slopes =
                each.map(|(two, at)| (two[1] - two[0]) / (time(at[order]) - time(at[0]))).collect();
        }
        let fives = slopes.windows(2).zip(rows.windows(5));
        let is_curved = |third: f64, row: usize| third.abs() > 1e-12 * column[row].abs();
        let on_one = fives.filter(|(two, at)| {
            is_curved(two[0], at[0]) && (two[1] - two[0]).abs() < ON_A_CUBIC * two[0].abs()
        });
        Vec::from_iter(on_one.map(|(_, at)| [at[1], at[2], at[3]]))
    };
    let by_date = days.map_or(Vec::new(), |days| middles(&|row| days[row].into()));
    let found = std::cmp::max_by_key(middles(&|row| row as f64), by_date, Vec::len);
    let is_splined = found.len() > 20 && found.len() as f64 > SPLINED * rows.len() as f64;
    if is_splined { erase(column, found.as_flattened()) } else { 0 }
}

/// Ticks are never filled in.
fn are_bars(instants: &[i64]) -> bool {
    let sample = instants.windows(3).step_by(1 + instants.len() / 100);
    2 * sample.clone().filter(|times| times[1] - times[0] == times[2] - times[1]).count()
        > sample.count()
}

/// Whether steps repeat more often than they reverse. `steps` makes two of three values.
#[inline(always)]
fn is_suspect(column: &[f64], steps: impl Fn(f64, f64, f64) -> [f64; 2]) -> bool {
    let Some(len) = column.len().checked_sub(2) else { return false };
    let (first, second, third) = (&column[..len], &column[1..=len], &column[2..]);
    let [mut exact, mut exact_mirrored, mut rough, mut rough_mirrored] = [0u64; 4];
    for row in 0..len {
        let [a, b] = steps(first[row], second[row], third[row]);
        let (bend, run) = ((b - a).abs(), (b + a).abs());
        exact += u64::from(bend < EXACTLY * run);
        exact_mirrored += u64::from(run < EXACTLY * bend);
        rough += u64::from(bend < ROUGHLY * run);
        rough_mirrored += u64::from(run < ROUGHLY * bend);
    }
    let exceeds = |count: u64, chance: u64| {
        count as f64 > chance as f64 + 3.0 * ((count + chance) as f64).sqrt()
    };
    exact > 2 * exact_mirrored + 1 || exceeds(rough, rough_mirrored)
}

fn blank_lines(column: &mut [f64], reading: Reading, days: Option<&[i32]>) -> usize {
    let rows: Vec<usize> = (0..column.len()).filter(|&row| !column[row].is_nan()).collect();
    let mut best = (0.0, 0.0, Vec::new());
    for line in [Filled::Level, Filled::Logarithm].into_iter().chain(days.map(Filled::LevelByDate))
    {
        let steps: Vec<_> = rows.windows(3).map(|rows| line.steps(column, rows, reading)).collect();
        let (excess, tolerance) = tolerance(&steps);
        if excess > best.0 {
            best = (excess, tolerance, steps);
        }
    }
    let (_, tolerance, steps) = best;
    let is_straight = |[into, out]: &[f64; 2]| (out - into).abs() < tolerance && into * out > 0.0;
    let straight = steps.iter().zip(rows.windows(3)).filter(|(steps, _)| is_straight(steps));
    // Returns do not tell where their gap began, so its last one goes too.
    let lost = if reading.is_returns() || reading == Reading::Relatives { 2 } else { 1 };
    let filled: Vec<usize> = straight.flat_map(|(_, rows)| &rows[1..=lost]).copied().collect();
    // Rounding hides some filled values, but none on a day of the week that is always filled.
    let weekly = days.filter(|_| lost == 1).map(|days| on_filled_weekdays(&rows, &filled, days));
    match weekly.filter(|weekly| !weekly.is_empty()) {
        Some(weekly) => erase(column, &weekly) + blank_lines(column, reading, days),
        None => erase(column, &filled),
    }
}

fn erase(column: &mut [f64], rows: &[usize]) -> usize {
    rows.iter().filter(|&&row| !std::mem::replace(&mut column[row], f64::NAN).is_nan()).count()
}

/// The `rows` on those days of the week that are nearly all `filled`, if another day seldom is.
fn on_filled_weekdays(rows: &[usize], filled: &[usize], days: &[i32]) -> Vec<usize> {
    let [all, filled] = [rows, filled].map(|rows| {
        let mut counts = [0.0; 7];
        rows.iter().for_each(|&row| counts[weekday(days[row])] += 1.0);
        counts
    });
    let has_real_day = (0..7).any(|day| filled[day] < (1.0 - ALWAYS) * all[day]);
    let is_filled = |day: usize| has_real_day && filled[day] > ALWAYS * all[day];
    rows.iter().copied().filter(|&row| is_filled(weekday(days[row]))).collect()
}

/// By how many straight points most outnumber chance, and the bend under which they do. That is
/// tiny, unless the values were rounded after they were filled in.
fn tolerance(steps: &[[f64; 2]]) -> (f64, f64) {
    let steps: Vec<_> =
        steps.iter().copied().filter(|both| both.iter().all(|x| x.is_normal())).collect();
    let mut sizes: Vec<f64> = steps.iter().map(|[into, _]| into.abs()).collect();
    if sizes.is_empty() {
        return (0.0, 0.0);
    }
    // The largest steps repeat where an exchange limits a day's move.
    let [usual, large] = [sizes.len() / 2, sizes.len() * 199 / 200]
        .map(|place| *sizes.select_nth_unstable_by(place, f64::total_cmp).1);
    let exponent = |size: f64| (size.to_bits() >> 52) as usize;
    let lowest = exponent(usual).saturating_sub(SCALES - 2);
    let scale = |bend: f64| exponent(bend).saturating_sub(lowest).min(SCALES - 1);

    // By the size of the bend: the straight points, and two kinds that chance makes as common.
    let (mut counts, mut bends) = ([[0.0; 3]; SCALES], [0.0; SCALES]);
    for (place, &[into, out]) in
        steps.iter().enumerate().filter(|(_, [into, _])| into.abs() < 0.95 * large)
    {
        bends[scale((out - into).abs())] += f64::from(into * out > 0.0);
        let far = steps[(place + FAR) % steps.len()][0];
        for (kind, other) in [out, -out, far].into_iter().enumerate() {
            let bend = (other - into).abs();
            counts[scale(bend)][kind] += f64::from(bend < BENT * (other + into).abs());
        }
    }
    let (mut best, mut totals, mut exact) = ((0.0, 0.0), [0.0; 3], 0.0);
    for (scale, counts) in counts.iter().enumerate().take(SCALES - 2) {
        totals = std::array::from_fn(|kind| totals[kind] + counts[kind]);
        // Among real values, a range of bends that is twice as wide holds twice as many.
        let wider = bends[scale + 1..SCALES - 1]
            .iter()
            .zip(0..)
            .map(|(count, k)| count / (1u64 << k) as f64);
        let chance = wider.fold(totals[1].max(totals[2]), f64::max);
        let excess = totals[0] - EXCESS * chance - 6.0 * chance.sqrt() - 1.0;
        // A rounded line is still straight at about half its points, and a smooth curve is not.
        exact = if scale + EXACT < SCALES { totals[0] } else { exact };
        if excess > best.0 && totals[0] < 4.0 * exact {
            best = (excess, f64::from_bits(((lowest + scale + 1).min(2046) as u64) << 52));
        }
    }
    best
}
