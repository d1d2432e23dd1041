//! Granger's test, guarded against the things that make the textbook one find false leads.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use super::almanac::{Almanac, remove_shared_pattern};
use super::almanac_search::complete;
use super::cycles::{check_cycles, repeats};
use super::design::LaggedSeries;
use super::textbook::{Granger, RobustErrors, check_lags, f_tail, regress};
use crate::Runner;
use crate::causality::codes::check_aligned;
use crate::causality::fourier::Fourier;
use crate::causality::glance::{GLANCE, changes, lively_stretch};
use crate::causality::seasons::{Seasons, drift_columns, mean, moving_averages, wanders};
use crate::error::{Result, ensure};

/// An almanac is completed from at most so many steps, which keeps a long test quick.
const LONGEST_SEARCH: usize = 1 << 15;
/// Above this p-value there is no lead to explain away.
const HOPELESS: f64 = 0.1;
/// A p-value that a reader would take for a lead.
const SIGNIFICANT: f64 = 0.05;
/// A lead that keeps this p-value beside a faint season owes little to it, so the textbook's test stands.
const CLEAR: f64 = 0.01;
/// A late copy is sought this far back.
const LONGEST_DELAY: usize = 512;
/// The squared errors of correlation with which a source must repeat an old surprise of the target.
const COPIED: f64 = 50.0;
/// The p-value with which the target's old values must matter to it.
const REMEMBERED: f64 = 0.05;
/// Where the target's memory outlasts the lags, at most so many more are held fixed.
const FURTHER_LAGS: usize = 8;
/// The squared errors of correlation with which a source must follow its own or the target's past.
const FOLLOWS: f64 = 10.0;

/// What [`guarded_granger`] had to allow for. With none of it, the test is the textbook's.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Guards {
    /// A source wanders, as a price does, so one more lag of each series is a control (Toda and
    /// Yamamoto, 1995). If the target wanders too, so are a trend and its moving averages.
    pub is_augmented: bool,
    /// The length of each season that was taken out of every series.
    pub seasons: Vec<f64>,
    /// The series share a trend, so a line in time is a control.
    pub has_trend: bool,
    /// Older lags of the target that are controls, because a source repeats them.
    pub own_lags: Vec<usize>,
    /// So many more lags of the target are controls, with its moving averages, because its memory
    /// outlasts the lags and a source could stand in for it.
    pub further_lags: usize,
    /// The noise is larger where the sources are, as when they share their volatility. The classical
    /// test would overstate the lead, so its figures are the robust test's.
    pub is_uneven: bool,
}

/// Granger's measure and tests of the last `lags` values of several sources together, beyond those
/// of the target and of each given series. Unless `is_guarded`, it is the textbook's test.
pub fn guarded_granger(
    (sources, target, given): (&[&[f64]], &[f64], &[&[f64]]),
    lags: usize,
    errors: RobustErrors,
    is_guarded: bool,
    runner: &Runner,
) -> Result<(Granger, Guards)> {
    check_lags(lags, "lags")?;
    ensure!(!sources.is_empty(), "a test needs a source");
    sources
        .iter()
        .try_for_each(|source| check_aligned("the source", source.len(), target.len()))?;
    given
        .iter()
        .try_for_each(|given| check_aligned("a given series", given.len(), target.len()))?;
    let series = [target].into_iter().chain(sources.iter().chain(given).copied()).map(Cow::from);
    let mut test = Test {
        series: series.collect(),
        period: 1,
        glance: 0..0,
        sources: sources.len(),
        waves: Vec::new(),
        lags,
        errors,
    };
    let mut guards = Guards::default();
    let plain = test.run(&guards, runner)?;
    if !is_guarded || plain.freedom.0 == 0 {
        return Ok((plain, guards));
    }
    let is_long = plain.freedom.1 > 2 * test.series.len() + 8;
    guards.is_augmented = is_long && sources.iter().any(|source| wanders(source));
    let mut found = if guards.is_augmented { test.run(&guards, runner)? } else { plain };
    // A season may also drown a true lead, and series with a trend often have one.
    if found.p.min(found.robust_p) < HOPELESS || guards.is_augmented || repeats(target) {
        test.glance = test.lively_steps()?;
        let almanac = test.almanac(&found, runner)?;
        if almanac.size() > 0 {
            let held = test.with_almanac(&almanac, runner)?;
            let mut more = Guards {
                seasons: almanac.lengths(),
                has_trend: almanac.has_trend,
                ..guards.clone()
            };
            more.is_augmented |= is_long && held.sources().iter().any(|source| wanders(source));
            let left = held.run(&more, runner)?;
            if !almanac.is_faint || left.p > CLEAR {
                (test, guards, found) = (held, more, left);
            }
        }
        guards.own_lags = test.copied_lags(runner)?;
        if !guards.own_lags.is_empty() {
            found = test.run(&guards, runner)?;
        }
    }
    if found.p.min(found.robust_p) < HOPELESS && found.f.is_finite() {
        guards.further_lags = test.further_lags(runner)?;
        if guards.further_lags > 0 {
            found = test.run(&guards, runner)?;
        }
    }
    // With even noise, the ratio of the two statistics has a variance of about 8 / n.
    guards.is_uneven = found.f > found.robust_f * (1.0 + 2.0 * (8.0 / found.n as f64).sqrt());
    if guards.is_uneven {
        (found.f, found.p) = (found.robust_f, found.robust_p);
    }
    if found.p.min(found.robust_p) <= SIGNIFICANT && found.f.is_finite() {
        check_cycles(&test.series[0], test.period, test.room(&plain))?;
    }
    Ok((found, guards))
}

struct Test<'a> {
    /// The target, then the sources, then the given series.
    series: Vec<Cow<'a, [f64]>>,
    sources: usize,
    /// The steps in which the guards look first, once there is a lead to explain.
    glance: Range<usize>,
    /// The period whose pattern has been taken out of them.
    period: usize,
    /// Controls for the rest of the almanac.
    waves: Vec<Vec<f64>>,
    lags: usize,
    errors: RobustErrors,
}

impl Test<'_> {
    fn sources(&self) -> &[Cow<'_, [f64]>] {
        &self.series[1..=self.sources]
    }

    fn glance_at<'v>(&self, values: &'v [f64]) -> &'v [f64] {
        &values[self.glance.clone()]
    }

    fn run(&self, guards: &Guards, runner: &Runner) -> Result<Granger> {
        let series = self.series.iter().map(|values| LaggedSeries::new(values));
        let (series, lags) = (series.collect::<Result<Vec<_>>>()?, self.lags);
        let (sources, given) = series[1..].split_at(self.sources);
        let mut controls = Vec::from_iter(given.iter().flat_map(|given| given.at_lags(lags)));
        controls.extend(series.iter().filter(|_| guards.is_augmented).map(|s| s.at_lag(lags + 1)));
        controls.extend(guards.own_lags.iter().map(|&lag| series[0].at_lag(lag)));
        let has_room = self.series[0].len() > 50 + 4 * (lags + 1) * series.len();
        let drifts = guards.is_augmented && has_room && wanders(&self.series[0]);
        let drift = drifts.then(|| drift_columns(&self.series[0]));
        for column in drift.iter().flatten().chain(&self.waves) {
            controls.push(LaggedSeries::new(column)?);
        }
        let older = (guards.further_lags > 0).then(|| OlderPast::of(&self.series[0]));
        if let Some(older) = &older {
            controls.extend(older.columns(lags, guards.further_lags)?);
        }
        let tested = sources.iter().flat_map(|source| source.at_lags(lags)).collect();
        let found = regress((series[0], lags), controls, tested, self.errors, runner)?;
        // Each mean of the pattern costs a degree of freedom, as the constant does.
        let freedom = (found.freedom.0, found.freedom.1.saturating_sub(self.period - 1).max(1));
        let share = freedom.1 as f64 / found.freedom.1 as f64;
        let (f, robust_f) = (found.f * share, found.robust_f * share);
        let (p, robust_p) = (f_tail(f, freedom), f_tail(robust_f, freedom));
        let (lag, null_bits) = ((found.lag - 1) % lags + 1, found.null_bits / share);
        Ok(Granger { f, p, robust_f, robust_p, freedom, lag, null_bits, ..found })
    }

    fn lively_steps(&self) -> Result<Range<usize>> {
        lively_stretch(self.series[0].len(), |steps| {
            let each = self.series[..=self.sources].iter();
            let counts = each.map(|values| changes(&values[steps.clone()], |x| !x.is_nan()));
            Ok(counts.min().unwrap_or(0))
        })
    }

    /// The degrees of freedom that an almanac may take. The test and the other guards need the rest.
    fn room(&self, found: &Granger) -> usize {
        (3 * found.freedom.1 / 4).min(found.freedom.1.saturating_sub(self.series.len() + 3))
    }

    /// The almanac that the target and a source may share, where the test has `found` so much.
    fn almanac(&self, found: &Granger, runner: &Runner) -> Result<Almanac> {
        let len = self.series[0].len();
        let almanac = Almanac::of(&self.plain_seasons(runner)?, len);
        if !found.f.is_finite() {
            return Ok(almanac);
        }
        let start = self.glance.start.min(len.saturating_sub(LONGEST_SEARCH));
        let steps = start..len.min(start + LONGEST_SEARCH);
        let series = Vec::from_iter(self.series.iter().map(|values| &values[steps.clone()]));
        complete(almanac, self.room(found), (&series, self.sources), self.lags, runner)
    }

    /// The same test, with the `almanac` held fixed.
    fn with_almanac(&self, almanac: &Almanac, runner: &Runner) -> Result<Self> {
        let (period, mut series) = (almanac.period, self.series.clone());
        let mut waves = almanac.columns(&series[0], runner)?;
        if period > 1 {
            let is_shared = |step: usize| self.series.iter().all(|values| !values[step].is_nan());
            let shared = Vec::from_iter((0..series[0].len()).map(is_shared));
            let all = series.iter_mut().map(Cow::to_mut).chain(&mut waves);
            all.for_each(|values| remove_shared_pattern(values, period, &shared));
        }
        Ok(Self { series, period, waves, glance: self.glance.clone(), ..*self })
    }

    /// The seasons that show in each series alone.
    fn plain_seasons(&self, runner: &Runner) -> Result<Seasons> {
        let find = |steps: Range<usize>| {
            let each = self.series[..=self.sources].iter();
            each.map(|values| Seasons::find(&values[steps.clone()], runner))
                .collect::<Result<Vec<_>>>()
        };
        let len = self.series[0].len();
        let mut found = find(self.glance.clone())?;
        let both_have_one = !found[0].is_empty() && !found[1..].iter().all(Seasons::is_empty);
        if !both_have_one && !found.iter().any(Seasons::is_plain) {
            return Ok(Seasons::default());
        }
        if len > GLANCE {
            found = find(0..len)?;
        }
        Ok(found.iter().fold(Seasons::default(), |all, more| all.joined(more, len)))
    }

    /// The target's older lags that a source's tested lags repeat, if the target remembers them.
    fn copied_lags(&self, runner: &Runner) -> Result<Vec<usize>> {
        let steps = self.glance.len();
        let (own, reach) = (news(self.glance_at(&self.series[0])), LONGEST_DELAY.min(steps / 4));
        let (fourier, mut lags) = (Fourier::new(steps + reach)?, Vec::new());
        for source in self.sources() {
            let [_, sums] = fourier.lagged_sums(&news(self.glance_at(source)), &own, runner)?;
            let delay = (0..reach).max_by(|&a, &b| sums[a].abs().total_cmp(&sums[b].abs()));
            let is_copy = |&delay: &usize| delay > 0 && sums[delay].powi(2) > COPIED * steps as f64;
            let repeated = delay.filter(is_copy).into_iter().flat_map(|d| d + 1..=d + self.lags);
            lags.extend(repeated.filter(|&lag| lag > self.lags));
        }
        lags.sort_unstable();
        lags.dedup();
        let target = LaggedSeries::new(&self.series[0])?;
        let old = Vec::from_iter(lags.iter().map(|&lag| target.at_lag(lag)));
        let is_remembered = !old.is_empty() && self.p_of_memory(old, runner)? < REMEMBERED;
        Ok(if is_remembered { lags } else { Vec::new() })
    }

    /// How many more of the target's lags must be held fixed. Memory that is left out does no harm
    /// beside a source that is pure news, so the textbook's test stands there.
    fn further_lags(&self, runner: &Runner) -> Result<usize> {
        let target = &self.series[0][..];
        let steps = target.iter().filter(|value| !value.is_nan()).count();
        let count = (steps.saturating_sub(self.lags * self.series.len()) / 30).min(FURTHER_LAGS);
        let follows_a_past = |source: &Cow<[f64]>| {
            let (source, target) = (self.glance_at(source), self.glance_at(target));
            follows(source, source, 1..=FURTHER_LAGS) || follows(source, target, 0..=FURTHER_LAGS)
        };
        if count == 0 || !self.sources().iter().any(follows_a_past) {
            return Ok(0);
        }
        let older = OlderPast::of(target);
        let all = older.columns(self.lags, count)?;
        // The next lag and the averages are also tried alone, as a short series loses them in a crowd.
        for columns in [all[..1].to_vec(), all[count..count + 2].to_vec(), all] {
            if self.p_of_memory(columns, runner)? < REMEMBERED / 2.0 {
                return Ok(count);
            }
        }
        Ok(0)
    }

    /// The p-value of `old` columns of the target's past, beyond its lags and the given series'.
    fn p_of_memory(&self, old: Vec<LaggedSeries>, runner: &Runner) -> Result<f64> {
        let target = LaggedSeries::new(&self.series[0])?;
        let mut controls = Vec::new();
        for given in &self.series[1 + self.sources..] {
            controls.extend(LaggedSeries::new(given)?.at_lags(self.lags));
        }
        for wave in &self.waves {
            controls.push(LaggedSeries::new(wave)?);
        }
        match regress((target, self.lags), controls, old, self.errors, runner) {
            Ok(memory) => Ok(memory.robust_p),
            Err(crate::Error::Input(_)) => Ok(1.0),
            Err(error) => Err(error),
        }
    }
}

/// A target's past beyond its lags. A missing value repeats the one before, so gaps cost no more steps.
struct OlderPast {
    values: Vec<f64>,
    averages: [Vec<f64>; 3],
}

impl OlderPast {
    fn of(target: &[f64]) -> Self {
        let mut last = mean(target.iter().copied());
        let carried = target.iter().map(|&value| {
            last = if value.is_nan() { last } else { value };
            last
        });
        Self { values: carried.collect(), averages: moving_averages(target) }
    }

    /// The `count` lags after the first `lags`, and then the averages.
    fn columns(&self, lags: usize, count: usize) -> Result<Vec<LaggedSeries<'_>>> {
        let older = LaggedSeries::new(&self.values)?.at_lags(lags + count).skip(lags).map(Ok);
        older.chain(self.averages.iter().map(|average| LaggedSeries::new(average))).collect()
    }
}

/// Whether `later` correlates with `earlier` at any of these `lags`.
fn follows(later: &[f64], earlier: &[f64], mut lags: RangeInclusive<usize>) -> bool {
    let [later, earlier] = [later, earlier].map(|values| {
        let centre = mean(values.iter().copied());
        let size = mean(values.iter().map(|value| (value - centre).abs()));
        let scaled = values.iter().map(|value| (value - centre) / size);
        Vec::from_iter(scaled.map(|value| if value.is_finite() { value } else { 0.0 }))
    });
    lags.any(|lag| {
        let products = later.iter().skip(lag).zip(&earlier).map(|(a, b)| a * b);
        let (sum, squares) = products.fold((0.0, 0.0), |(sum, sq), x| (sum + x, sq + x * x));
        sum * sum > FOLLOWS * squares
    })
}

/// What each value's predecessor leaves of it, in deviations, and zero where it is missing.
fn news(values: &[f64]) -> Vec<f64> {
    let centre = mean(values.iter().copied());
    let pairs = || values.windows(2).map(|pair| (pair[0] - centre, pair[1] - centre));
    let slope = mean(pairs().map(|(a, b)| a * b)) / mean(pairs().map(|(a, _)| a * a));
    let deviation = mean(pairs().map(|(a, b)| (b - slope * a).powi(2))).sqrt();
    let news = pairs().map(|(a, b)| (b - slope * a) / deviation);
    news.map(|news| if news.is_finite() { news } else { 0.0 }).collect()
}
