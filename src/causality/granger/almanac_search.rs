//! Finds the seasons and the trend that could pass for a lead.
//!
//! A season can be too faint, or repeat too seldom, to be found in either series, and still make a
//! false lead. It does so by moving the target's surprises and the sources' forecast of them together,
//! so it shows best in the sum of those two. A true lead leaves no season in that sum. Parts are
//! added to the almanac one at a time, each being the one that explains the sum best.

use super::almanac::{Almanac, CUSTOMARY, Harmonics, line};
use super::textbook::f_tail;
use crate::Runner;
use crate::causality::columns::{change, late, standardise};
use crate::causality::fourier::Fourier;
use crate::causality::seasons::{is_as_smooth_as_a_walk, mean, wanders};
use crate::error::{Result, check_room};
use crate::linear::kernels::dot;
use crate::linear::weighted_fit::{Covariates, Regressor};

/// A season must repeat so often to be told from a drift.
const FEWEST_CYCLES: f64 = 1.6;
const MOST_PARTS: usize = 12;
const MOST_HARMONICS: usize = 32;
/// Of the seasons already held, so many of the longest may gain harmonics.
const MOST_REFINED: usize = 4;
/// The `-ln p` that a part needs if it only refines the seasons already held.
const REFINING_BAR: f64 = 3.5;
/// The same for a wave of any length, after allowing for the number of frequencies.
const SEARCHED_BAR: f64 = 5.0;
/// A part that passes its bar by less than this is faint.
const FAINT: f64 = 4.0;
/// In fewer steps, a smooth season cannot be told from a walk.
const SHORTEST_WALK: usize = 64;

/// The `-ln p` that a customary wave or a trend needs. In a longer series, it takes a plainer one to
/// pass for a lead.
fn customary_bar(steps: usize) -> f64 {
    4.5 + 0.15 * (steps as f64).sqrt()
}

/// The same for a pattern of any shape. It is low with few cycles, where one that matters is hard to see.
fn pattern_bar(period: usize, steps: usize) -> f64 {
    1.2 + 0.4 * steps as f64 / period as f64 + 0.25 * libm::log(period as f64)
}

/// The `almanac` with the further parts that show in the `series`, up to a size of `room`. The series
/// are the target, so many `sources`, and the given ones.
pub(super) fn complete(
    mut almanac: Almanac,
    room: usize,
    (series, sources): (&[&[f64]], usize),
    lags: usize,
    runner: &Runner,
) -> Result<Almanac> {
    // A pattern of few cycles takes many degrees of freedom, so it must beat a simple wave.
    let is_costly = almanac.period > 1 && 16 * almanac.period > series[0].len();
    let hint = is_costly.then(|| std::mem::replace(&mut almanac.period, 1) as f64);
    if almanac.size() >= room {
        return Ok(almanac);
    }
    let levels = AlmanacSearch::new(series, sources, lags, runner)?;
    // The swings of a random walk look like slow seasons, so seasons are sought in its changes.
    let changes = Vec::from_iter(series.iter().map(|values| changes_of_walk(values)));
    let almanac = if changes.iter().all(Option::is_none) {
        levels.add_seasons(almanac, hint, room)?
    } else {
        let steady = changes.iter().zip(series).map(|(new, old)| new.as_deref().unwrap_or(old));
        AlmanacSearch::new(&Vec::from_iter(steady), sources, lags, runner)?
            .add_seasons(almanac, hint, room)?
    };
    levels.settle_trend(almanac)
}

/// The change at each step, if the `values` wander even about a straight trend.
fn changes_of_walk(values: &[f64]) -> Option<Vec<f64>> {
    if values.len() < SHORTEST_WALK || !wanders(values) {
        return None;
    }
    let (len, centre) = (values.len(), mean(values.iter().copied()));
    let present = |(t, value): (f64, &f64)| if value.is_nan() { f64::NAN } else { t };
    let time = Vec::from_iter(line(len).into_iter().zip(values).map(present));
    let middle = mean(time.iter().copied());
    let each = || time.iter().zip(values).map(|(t, value)| (t - middle, value - centre));
    let slope = mean(each().map(|(t, x)| t * x)) / mean(each().map(|(t, _)| t * t));
    let rest = Vec::from_iter(each().map(|(t, x)| x - slope * t));
    is_as_smooth_as_a_walk(&rest).then(|| change(values, 0)[..len].to_vec())
}

/// An almanac with one more part.
struct Extension {
    almanac: Almanac,
    /// If it only adds harmonics, their season and the number that it had.
    added: Option<(Harmonics, usize)>,
    /// The `-ln p` that it needs.
    bar: f64,
}

/// The series of a test, ready to be searched.
struct AlmanacSearch<'a, 'r> {
    raw_target: &'a [f64],
    /// One where a step has the target and every lag, and otherwise zero.
    present: Regressor,
    target: Regressor,
    /// The lags of the target, and then of the given series.
    known: Vec<Regressor>,
    tested: Vec<Regressor>,
    runner: &'a Runner<'r>,
}

impl<'a, 'r> AlmanacSearch<'a, 'r> {
    fn new(
        series: &[&'a [f64]],
        sources: usize,
        lags: usize,
        runner: &'a Runner<'r>,
    ) -> Result<Self> {
        let len = series[0].len();
        check_room::<f64>(2 * len * lags * series.len(), "the search for seasons")?;
        let (mut present, mut target) = (late(&vec![1.0; len], lags), Vec::new());
        let (mut known, mut tested) = (Vec::new(), Vec::new());
        for (place, values) in series.iter().enumerate() {
            let mut values = values.to_vec();
            standardise(&mut values);
            for (step, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
                *value = 0.0;
                present[step + usize::from(place > 0)..len.min(step + lags + 1)].fill(0.0);
            }
            let past = if (1..=sources).contains(&place) { &mut tested } else { &mut known };
            past.extend((1..=lags).map(|lag| late(&values, lag)));
            if place == 0 {
                target = late(&values, 0);
            }
        }
        present[len..].fill(0.0);
        Ok(Self { raw_target: series[0], present, target, known, tested, runner })
    }

    /// The `hint` is a period that one series showed alone.
    fn add_seasons(&self, mut almanac: Almanac, hint: Option<f64>, room: usize) -> Result<Almanac> {
        let len = self.raw_target.len();
        // A trend would hide the seasons, so it is held fixed while they are sought.
        almanac.has_trend = true;
        for _ in 0..MOST_PARTS {
            let (probe, mut best) = (self.probe(&almanac)?, (0.0, None));
            let strongest = probe.fit.strongest_length(len, self.runner)?;
            for extension in extensions(&almanac, (hint, strongest), len) {
                if extension.almanac.size() <= room {
                    let excess = self.excess(&probe, &extension)?;
                    if excess > best.0 {
                        best = (excess, Some(extension.almanac));
                    }
                }
            }
            let (excess, Some(wider)) = best else { break };
            almanac = Almanac { is_faint: almanac.is_faint && excess < FAINT, ..wider };
        }
        Ok(almanac)
    }

    /// Drops the `almanac`'s trend unless it shows.
    fn settle_trend(&self, almanac: Almanac) -> Result<Almanac> {
        let len = self.raw_target.len();
        let level = Almanac { has_trend: false, ..almanac.clone() };
        let bar = if level.size() == 0 { customary_bar(len) } else { REFINING_BAR };
        let trend = Extension { almanac, added: None, bar };
        let excess = self.excess(&self.probe(&level)?, &trend)?;
        Ok(Almanac { has_trend: excess > 0.0, is_faint: level.is_faint && excess < FAINT, ..level })
    }

    fn controls(&self, almanac: &Almanac, more: &[Regressor]) -> Result<Covariates> {
        let mut controls = Covariates::new(self.present.clone(), almanac.period);
        let columns = almanac.columns(self.raw_target, self.runner)?;
        let columns = columns.iter().map(|column| late(column, 0)).chain(more.iter().cloned());
        controls.add(columns.collect(), self.runner).map(|()| controls)
    }

    fn probe(&self, almanac: &Almanac) -> Result<Probe> {
        let mut controls = self.controls(almanac, &self.known)?;
        let surprises = controls.residual(&self.target, self.runner)?;
        controls.add(self.tested.clone(), self.runner)?;
        let left = controls.residual(&self.target, self.runner)?;
        let forecast = Vec::from_iter(surprises.iter().zip(&left).map(|(all, left)| all - left));
        let [a, b] = [&surprises, &forecast].map(|part| 1.0 / dot(part, part).sqrt().max(1e-9));
        let sum = Vec::from_iter(surprises.iter().zip(&forecast).map(|(x, y)| a * x + b * y));
        let past = [self.known[0].clone(), late(&sum, 1)];
        let fit = SumFit::new(self.controls(almanac, &past)?, &sum, self.runner)?;
        Ok(Probe { sum, past, fit })
    }

    /// By how much the `-ln p` of an `extension` passes its bar.
    fn excess(&self, probe: &Probe, extension: &Extension) -> Result<f64> {
        let controls = match extension.added {
            Some((season, skipped)) => {
                let mut controls = probe.fit.controls.clone();
                let columns = season.columns(skipped, self.raw_target.len());
                controls
                    .add(columns.iter().map(|column| late(column, 0)).collect(), self.runner)?;
                controls
            }
            None => self.controls(&extension.almanac, &probe.past)?,
        };
        let fit = SumFit::new(controls, &probe.sum, self.runner)?;
        Ok(fit.surprise_beyond(&probe.fit) - extension.bar)
    }
}

/// Each way to add a part to an `almanac`.
fn extensions(
    almanac: &Almanac,
    (hint, strongest): (Option<f64>, f64),
    steps: usize,
) -> Vec<Extension> {
    let mut held = Vec::from_iter(almanac.seasons.iter().map(|season| season.length));
    held.sort_by(|a, b| b.total_cmp(a));
    let likely = CUSTOMARY.into_iter().chain(hint.filter(|hint| !CUSTOMARY.contains(hint)));
    let is_new = |length: &f64| !held.contains(length) && almanac.period as f64 % length != 0.0;
    let is_near_one_held = |length: f64| {
        let cycles_apart = |own: &f64| (1.0 / own - 1.0 / length).abs() * steps as f64;
        almanac.lengths().iter().any(|own| cycles_apart(own) < 0.5)
    };

    let mut all = Vec::new();
    for length in likely.filter(|length| FEWEST_CYCLES * length < steps as f64).filter(is_new) {
        let bar = if is_near_one_held(length) { REFINING_BAR } else { customary_bar(steps) };
        all.extend(more_harmonics(almanac, length, bar));
        all.extend(pattern(almanac, length, bar, steps));
    }
    for &length in held.iter().take(MOST_REFINED) {
        all.extend(more_harmonics(almanac, length, REFINING_BAR));
        all.extend(pattern(almanac, length, REFINING_BAR, steps));
    }
    if is_new(&strongest) {
        let bar = (libm::log(steps as f64) + SEARCHED_BAR).max(customary_bar(steps));
        all.extend(more_harmonics(almanac, strongest, bar).into_iter().take(1));
    }
    if !almanac.swells && !almanac.lengths().is_empty() {
        let almanac = Almanac { swells: true, ..almanac.clone() };
        all.push(Extension { almanac, added: None, bar: REFINING_BAR });
    }
    all
}

/// A few more harmonics for the season of this `length`, and many more.
fn more_harmonics(almanac: &Almanac, length: f64, bar: f64) -> Vec<Extension> {
    let place = almanac.seasons.iter().position(|season| season.length == length);
    let new = Harmonics { length, count: 0, drifts: false };
    let old = place.map_or(new, |place| almanac.seasons[place]);
    // With a whole length, the pattern stands for any high number of harmonics.
    let most = if length.fract() == 0.0 { length / 4.0 } else { (length / 2.0).ceil() };
    let most = (most as usize).clamp(1, MOST_HARMONICS);
    let mut counts = vec![(2 * old.count).clamp(1, most)];
    counts.extend((most >= 6).then(|| (6 * old.count).clamp(6, most)));
    // Where a pattern of whole steps slips against the true length, only the sharp parts differ.
    let slips = almanac.period == length.round() as usize && old.count == 0;
    counts.extend(slips.then_some(most));
    counts.dedup();
    let extension = |count: usize| {
        let (mut almanac, season) = (almanac.clone(), Harmonics { count, ..old });
        match place {
            Some(place) => almanac.seasons[place] = season,
            None => almanac.seasons.push(season),
        }
        Extension { almanac, added: Some((season, old.count)), bar }
    };
    counts.into_iter().filter(|&count| count > old.count).map(extension).collect()
}

/// A mean for each place in the shortest period that holds both this `length` and the almanac's.
fn pattern(almanac: &Almanac, length: f64, bar: f64, steps: usize) -> Option<Extension> {
    let whole = length.round() as usize;
    let period = (whole..=steps / 2).step_by(whole).find(|common| common % almanac.period == 0);
    let period = period.filter(|&period| period > almanac.period)?;
    let bar = if period == whole { bar.min(pattern_bar(period, steps)) } else { bar };
    let mut almanac = Almanac { period, ..almanac.clone() };
    almanac.seasons.retain(|season| period as f64 % season.length != 0.0);
    Some(Extension { almanac, added: None, bar })
}

/// The sum in which a false lead shows, once an almanac is held fixed.
struct Probe {
    /// The target's surprises plus the sources' forecast of them, both of unit size.
    sum: Regressor,
    /// The last value of the target and of the sum. With them held fixed, memory is no season.
    past: [Regressor; 2],
    fit: SumFit,
}

struct SumFit {
    controls: Covariates,
    residuals: Regressor,
    /// The steps left over.
    freedom: usize,
}

impl SumFit {
    fn new(controls: Covariates, sum: &[f64], runner: &Runner) -> Result<Self> {
        let steps = dot(&controls.weights, &controls.weights) as usize;
        let freedom = steps.saturating_sub(controls.size());
        Ok(Self { residuals: controls.residual(sum, runner)?, controls, freedom })
    }

    /// The `-ln p` of the F test of what this fit adds to a `narrower` one.
    fn surprise_beyond(&self, narrower: &Self) -> f64 {
        let (added, left) = (narrower.freedom.saturating_sub(self.freedom), self.freedom);
        if added == 0 || left < 3 {
            return 0.0;
        }
        let squares = |fit: &Self| dot(&fit.residuals, &fit.residuals) + 1e-12;
        let ratio = squares(narrower) / squares(self);
        let p = f_tail((ratio - 1.0) * left as f64 / added as f64, (added, left));
        // Where the tail underflows, the likelihood ratio still ranks the fits.
        let beyond = if p > 0.0 { 0.0 } else { left as f64 * libm::log(ratio) / 2.0 };
        beyond - libm::log(p.max(f64::MIN_POSITIVE))
    }

    /// The length of the wave that is strongest in the residuals of so many `steps`.
    fn strongest_length(&self, steps: usize, runner: &Runner) -> Result<f64> {
        let fourier = Fourier::new(2 * steps)?;
        let [re, im] = fourier.transform([&self.residuals[..steps], &[]], runner)?;
        let power = |place: usize| re[place] * re[place] + im[place] * im[place];
        let slowest = (FEWEST_CYCLES * fourier.len() as f64 / steps as f64) as usize;
        let quickest = fourier.len() / 2;
        let best = (slowest..=quickest).max_by(|&a, &b| power(a).total_cmp(&power(b)));
        Ok(fourier.len() as f64 / best.unwrap_or(quickest) as f64)
    }
}
