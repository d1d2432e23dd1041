//! The model of a target from its own past, its seasons and the given series.

use super::series::Measured;
use crate::Runner;
use crate::causality::columns::{change, late, times};
use crate::causality::fourier::Fourier;
use crate::causality::seasons::{Seasons, drift_columns, mean};
use crate::error::{Result, check_room, ensure};
use crate::linear::kernels::dot;
use crate::linear::weighted_fit::{Covariates, Regressor};

/// Every lag up to here is a control, since memory that is missed can pass for a lead.
const NEAR_LAGS: usize = 8;
/// Older lags are sought up to here, in so many rounds, with so many found in each.
const FAR_LAGS: (usize, usize, usize) = (1024, 3, 6);
/// An older lag is plain if its squared score passes the bar by this much.
const PLAIN_EXCESS: f64 = 10.0;
/// The steps that the model needs for each control beyond the plain lags.
const STEPS_PER_CONTROL: usize = 8;
/// With less than this share of its variance left, a target is fixed by its past.
const FIXED: f64 = 1e-14;
/// With less than this share, it has no noise to speak of.
const NOISELESS: f64 = 1e-4;
/// Nor has one with less than these shares left, of its variance and of its changes, if it has this
/// much curvature.
const LAW_ALONE: (f64, f64, f64) = (1e-3, 0.02, 0.1);

/// A target's surprises, and the controls that they are orthogonal to.
#[derive(Clone, Debug)]
pub(super) struct TargetSurprises {
    pub controls: Covariates,
    /// Each in units of its expected size, with outliers drawn in. They are all zero if the past
    /// fixes the target.
    pub surprises: Regressor,
    pub steps: usize,
    /// Every lag up to this one is held fixed.
    pub near_lags: usize,
    pub far_lags: Vec<usize>,
    /// Of what straight lines in the target's lags leave, the share that its curves explain.
    pub curvature: f64,
    /// Whether so little is left that it may be the model's misfit, and not noise.
    pub is_noiseless: bool,
    /// Whether that is because it follows a nonlinear law, and not just because it has a large trend.
    pub is_misfit: bool,
}

impl TargetSurprises {
    pub fn new(
        (target, seasons): (&Measured, &Seasons),
        given: &[Measured],
        depth: usize,
        runner: &Runner,
    ) -> Result<Self> {
        let (own, len) = (&*target.0, target.len());
        let is_usable = |step: usize, lags: usize| {
            own.unbroken[step] as usize > lags && given.iter().all(|g| g.has_past(step, depth))
        };
        let usable = |lags: usize| (0..len).filter(|&step| is_usable(step, lags)).count();
        let most = usable(depth);
        let leaves_enough = |&lags: &usize| 4 * usable(lags) >= 3 * most && 12 * lags <= most;
        let near_lags = (depth..=NEAR_LAGS).rev().find(leaves_enough).unwrap_or(depth);
        let (mut steps, needed) = (usable(near_lags), (2 + given.len()) * depth + 6);
        ensure!(
            steps >= needed,
            "too few rows: {steps} steps have a whole history, and a test of real values needs at \
             least {needed}; bring more rows or lower the depth"
        );
        let widest = 104 + 8 * seasons.waves.len() + (2 + 5 * given.len()) * depth;
        check_room::<f64>(len.saturating_mul(widest), "this test")?;

        let mask = late(&Vec::from_iter((0..len).map(|t| f64::from(is_usable(t, near_lags)))), 0);
        let period = seasons.period.filter(|period| 9 * period <= 4 * steps).unwrap_or(1);
        let mut controls = Covariates::new(mask, period);
        // Changes span what the lags do, and keep their precision in a series that barely moves.
        let mut lines = vec![late(&own.values, 1)];
        lines.extend((1..near_lags).map(|lag| change(&own.values, lag)));
        lines.extend(given.iter().flat_map(|g| (1..=depth).map(|lag| late(&g.0.values, lag))));
        let mut room = (steps / STEPS_PER_CONTROL).saturating_sub(depth);
        let mut affordable = |columns: Vec<Regressor>| {
            let count = columns.len().min(room);
            room -= count;
            Vec::from_iter(columns.into_iter().take(count))
        };
        let drift = drift_columns(&own.values);
        let by_season = by_season(target, (seasons, period), &drift[4]);
        let mut drift = drift.into_iter().map(|column| late(&column, 0));
        let waves = seasons.wave_columns(len).map(|column| late(&column, 0));
        lines.extend(affordable(drift.next().into_iter().chain(waves).collect()));
        let curves = affordable(curves(target, depth, near_lags));
        lines.extend(affordable(given.iter().flat_map(|g| of_given(g, target, depth)).collect()));
        lines.extend(affordable(drift.chain(by_season).collect()));

        let outcome = change(&own.values, 0);
        controls.add(lines, runner)?;
        let unexplained = |controls: &Covariates, steps: usize| {
            let residual = controls.residual(&outcome, runner)?;
            let variance =
                dot(&residual, &residual) / steps.saturating_sub(controls.size()).max(1) as f64;
            Ok::<_, crate::Error>((residual, variance))
        };
        let straight = unexplained(&controls, steps)?.1;
        controls.add(curves, runner)?;
        let (mut surprises, mut variance) = unexplained(&controls, steps)?;
        let curvature = 1.0 - variance / straight;

        let mut far_lags = Vec::new();
        for _ in 0..FAR_LAGS.1 {
            if variance < FIXED {
                break;
            }
            let (found, strongest) =
                older_memory(target, &surprises, (near_lags, steps), &mut far_lags, runner)?;
            let found = affordable(found);
            if found.is_empty() {
                break;
            }
            controls.add(found, runner)?;
            if let Some(lag) = strongest {
                // Where that value is missing, a source that repeats it would have news of it.
                let is_known =
                    late(&Vec::from_iter(own.unbroken.iter().map(|&run| f64::from(run > 0))), lag);
                let left = dot(&is_known, &controls.weights) as usize;
                if 2 * left > most.max(2 * needed) {
                    (controls, steps) = (controls.reweighted(&is_known, runner)?, left);
                }
            }
            (surprises, variance) = unexplained(&controls, steps)?;
        }
        far_lags.sort_unstable();
        if variance < FIXED {
            surprises.fill(0.0);
        } else if let Some(factors) = evening_factors(&controls, &surprises, steps, runner)? {
            controls = controls.reweighted(&factors, runner)?;
            surprises = controls.residual(&outcome, runner)?;
        }
        let surprises = tamed(&surprises, steps);
        let changes = mean(outcome[..len].iter().map(|change| change * change));
        let is_misfit =
            variance < LAW_ALONE.0.min(LAW_ALONE.1 * changes) && curvature > LAW_ALONE.2;
        Ok(Self {
            controls,
            surprises,
            steps,
            near_lags,
            far_lags,
            curvature,
            is_noiseless: variance < NOISELESS || is_misfit,
            is_misfit,
        })
    }
}

/// The season at two phases, times the target's last value and times its `level`. With them, its
/// memory may vary with the season, and the season with its level. Otherwise the product of its last
/// value with any source that shares the season would seem to predict it.
fn by_season(
    target: &Measured,
    (seasons, period): (&Seasons, usize),
    level: &[f64],
) -> Vec<Regressor> {
    let phases = if period > 1 {
        // The pattern of its changes, which no trend sways.
        let changes = change(&target.0.values, 0);
        let at_place =
            |place| mean(changes[..target.len()].iter().copied().skip(place).step_by(period));
        let pattern = Vec::from_iter((0..period).map(at_place));
        let from = |place| pattern.iter().copied().cycle().skip(place).take(target.len()).collect();
        vec![from(0), from(period - 1)]
    } else {
        Vec::from_iter(seasons.wave_columns(target.len()).take(2))
    };
    let products = |phase: &Vec<f64>| {
        [times((phase, 0), (&target.0.curves[0], 1)), times((phase, 0), (level, 0))]
    };
    phases.iter().flat_map(products).collect()
}

/// Curves in the target's last values, and their products. The most useful come first.
fn curves(target: &Measured, depth: usize, near_lags: usize) -> Vec<Regressor> {
    let curves = &target.0.curves;
    let (line, parabola) = (&curves[0][..], &curves[1][..]);
    let bent = |lag: usize| curves[1..].iter().map(move |curve| late(curve, lag));
    let mut columns = Vec::from_iter(bent(1));
    if near_lags >= 2 {
        columns.push(times((line, 1), (line, 2)));
        columns.extend(bent(2));
        let products = [(parabola, line), (line, parabola), (parabola, parabola)];
        columns.extend(products.map(|(a, b)| times((a, 1), (b, 2))));
    }
    if near_lags >= 3 {
        columns.extend([1, 2].map(|lag| times((line, lag), (line, 3))));
    }
    columns.extend((3..=near_lags.min(depth.max(3))).flat_map(bent));
    for lag in 1..=near_lags.min(2) {
        // The line without its outliers, and corners, which no polynomial fits.
        columns.push(late(line, lag));
        for corner in [-0.8, 0.0, 0.8] {
            let mut column = late(line, lag);
            column.iter_mut().for_each(|value| *value = (*value - corner).abs());
            columns.push(column);
        }
    }
    columns.extend((depth.max(3) + 1..=near_lags).map(|lag| late(parabola, lag)));
    columns
}

/// Everything that would be tested of `given` as a source, and two more of its lags.
fn of_given(given: &Measured, target: &Measured, depth: usize) -> Vec<Regressor> {
    let (curves, own) = (&given.0.curves, &target.0.curves[0][..]);
    let mut columns = Vec::new();
    for lag in 1..=depth {
        columns.extend(curves[1..].iter().map(|curve| late(curve, lag)));
        columns.push(times((&curves[0], lag), (own, 1)));
        columns.extend((lag > 1).then(|| times((&curves[0], lag), (&curves[0], lag - 1))));
    }
    columns.extend([1, 2].map(|more| late(&given.0.values, depth + more)));
    columns
}

/// Columns for the older lags that still predict `surprises`, which are added to `known`; and the
/// strongest of those lags, if it is plain.
fn older_memory(
    target: &Measured,
    surprises: &[f64],
    (near_lags, steps): (usize, usize),
    known: &mut Vec<usize>,
    runner: &Runner,
) -> Result<(Vec<Regressor>, Option<usize>)> {
    let (own, reach) = (&*target.0, FAR_LAGS.0.min(steps / 3));
    let surprises = tamed(&surprises[..target.len()], steps);
    // Its changes, as a persistent curve would show at every lag alike.
    let parabola = &own.curves[1];
    let bends = Vec::from_iter(change(parabola, 0).into_iter().take(target.len()));
    let bends = if dot(&bends, &bends) < dot(parabola, parabola) { &bends } else { parabola };
    let sums = Fourier::new(target.len() + reach)?.lagged_sums(&surprises, bends, runner)?;
    let sizes = [&surprises, bends].map(|x| dot(x, x) * dot(&surprises, &surprises) / steps as f64);

    let mut found = Vec::new();
    for (is_bent, (sums, size)) in [false, true].into_iter().zip(sums.iter().zip(sizes)) {
        // The bar rises with the lag. It is low, as a needless control costs almost nothing.
        let bar = |lag: usize| 2.0 * libm::log(lag as f64) + if is_bent { 10.0 } else { 4.0 };
        let excess = (near_lags + 1..reach).map(|lag| (sums[lag].powi(2) / size, lag));
        let excess = excess.filter(|(square, lag)| *square > 8.0 && !known.contains(lag));
        found.extend(excess.map(|(square, lag)| (square - bar(lag), lag, is_bent)));
    }
    found.retain(|(excess, ..)| *excess > 0.0);
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let strongest = found.first().filter(|best| best.0 > PLAIN_EXCESS).map(|best| best.1);
    let mut columns = Vec::new();
    for (excess, lag, is_bent) in found.into_iter().take(FAR_LAGS.2) {
        columns.push(late(&own.values, lag));
        if excess > PLAIN_EXCESS {
            columns.push(late(&own.values, lag + 1));
        }
        if is_bent {
            columns.extend(own.curves[1..].iter().map(|curve| late(curve, lag)));
        }
        if !known.contains(&lag) {
            known.push(lag);
        }
    }
    Ok((columns, strongest))
}

/// `surprises` with outliers drawn in, where `steps` of them are in use.
fn tamed(surprises: &[f64], steps: usize) -> Regressor {
    // Outliers inflate the bound, so it is found again without them.
    (0..2).fold(surprises.to_vec(), |mut tamed, _| {
        let bound = 4.0 * (dot(&tamed, &tamed) / steps as f64).sqrt();
        tamed.iter_mut().for_each(|surprise| *surprise = surprise.max(-bound).min(bound));
        tamed
    })
}

/// One over the expected size of each surprise, if the past says anything of it. Quiet steps then
/// count for more, which sharpens the test.
fn evening_factors(
    controls: &Covariates,
    surprises: &[f64],
    steps: usize,
    runner: &Runner,
) -> Result<Option<Regressor>> {
    if steps < 20 * controls.size() {
        return Ok(None);
    }
    let mask = &controls.weights;
    let mut sizes = tamed(surprises, steps);
    let usual = sizes.iter().map(|size| size.abs()).sum::<f64>() / steps as f64;
    sizes.iter_mut().for_each(|size| *size = size.abs() / usual);
    let (rest, mut expected) = (controls.residual(&sizes, runner)?, mask.clone());
    let (left, fitted) = (dot(&rest, &rest), controls.size() as f64);
    let explained = (dot(&sizes, &sizes) - steps as f64 - left) / left * steps as f64;
    let follows_state = explained > fitted + 6.0 * fitted.sqrt();
    if follows_state {
        let each = expected.iter_mut().zip(&sizes).zip(&rest);
        each.for_each(|((expected, size), rest)| *expected *= 0.2 + 0.8 * (size - rest).max(0.4));
    }

    // Then the recent sizes, beside what was expected of them.
    let (mut level, mut recent) = (1.0, vec![f64::NAN; mask.len()]);
    for step in (0..mask.len()).filter(|&step| mask[step] > 0.0) {
        sizes[step] /= expected[step];
        recent[step] = level - 1.0;
        level += 0.1 * (sizes[step] - level);
    }
    let spread = mean(recent.iter().map(|recent| recent * recent));
    let slope =
        mean(recent.iter().zip(&sizes).map(|(recent, size)| recent * (size - 1.0))) / spread;
    let is_clustered = slope > 0.0 && slope * slope * spread * steps as f64 > 10.0;
    let slope = if is_clustered { slope.min(0.8) } else { 0.0 };
    let factor = |(expected, recent): (&f64, &f64)| match recent.is_nan() {
        true => 0.0,
        false => 1.0 / (expected * (1.0 + slope * recent)),
    };
    Ok((follows_state || is_clustered).then(|| expected.iter().zip(&recent).map(factor).collect()))
}
