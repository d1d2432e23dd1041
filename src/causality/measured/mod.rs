//! The test of whether one series of real values leads another.
//!
//! Cutting values into a few levels loses most of what the target's past says, and a source that
//! the target drives gives it back, so the link seems to run both ways. Nothing is cut here. The
//! target is regressed on its trend, its seasons, its lags, and curves in them. What is left is
//! tested against lines and curves in the source's lags.

mod evidence;
mod growth;
mod offer;
mod own_past;
mod series;

use std::f64::consts::LN_2;
use std::fmt;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use self::evidence::{GroupEvidence, GroupTest};
use self::offer::Offer;
use self::own_past::TargetSurprises;
pub use self::series::Measured;
use super::codes::check_aligned;
use super::granger::check_lags;
use super::lead::{Lead, Method, check_draws};
use crate::Runner;
use crate::error::{Result, check_room, ensure, with_room};
use crate::information::Flow;
use crate::linear::kernels::dot;

/// From this curvature on, a target follows a nonlinear law, and its surprises may be errors of
/// measurement.
const LAWFUL: f64 = 0.15;
/// From this curvature on, they may be the model's misfit, which is taken to hold so many bits.
const MISFIT: (f64, f64) = (0.98, 0.05);
/// What a target with no noise leaves is misfit too, and comes in bursts. An unrelated flow explains
/// more of that than of noise, by up to this share.
const FLOW_MISFIT: f64 = 0.5;
/// Above this p-value, no closer look could matter.
const HOPELESS: f64 = 0.2;
/// The most columns that sources may offer.
const MOST_COLUMNS: usize = 2048;

/// The result of a test on real values.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MeasuredLead {
    /// The figures that a test on symbols gives too.
    pub lead: Lead,
    /// Whether a straight line shows the lead best.
    pub is_straight: bool,
    /// Whether the lead was discounted, as the source may only be a second reading of the target.
    pub is_echo: bool,
    /// The p-value and the bits per step of each lag alone.
    pub by_lag: Vec<(f64, f64)>,
}

impl fmt::Display for MeasuredLead {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lead.fmt(out)
    }
}

/// A target of real values, prepared once to be tested against many sources.
///
/// ```
/// use prequential::{Runner, causality::{Measured, MeasuredTarget}};
///
/// // One logistic map drives another.
/// let (mut x, mut y) = (vec![0.4], vec![0.2]);
/// for t in 0..1000 {
///     let [a, b] = [x[t], y[t]].map(|value: f64| 3.9 * value * (1.0 - value));
///     x.push(a);
///     y.push(0.9 * b + 0.1 * a);
/// }
/// let runner = Runner::default();
/// let [x, y] = [Measured::new(&x, &runner)?, Measured::new(&y, &runner)?];
/// let onward = MeasuredTarget::new(&y, &[], 1, &runner)?.test(&[x.clone()], &runner)?;
/// let back = MeasuredTarget::new(&x, &[], 1, &runner)?.test(&[y], &runner)?;
/// assert!(onward.lead.p < 1e-9 && back.lead.p > 0.05);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MeasuredTarget {
    target: Measured,
    given: Vec<Measured>,
    depth: usize,
    own: TargetSurprises,
}

impl MeasuredTarget {
    /// Prepares to test lags 1 to `depth`, beyond the target's past and that of each `given`
    /// series. Fails if too few steps have that much history.
    pub fn new(
        target: &Measured,
        given: &[Measured],
        depth: usize,
        runner: &Runner,
    ) -> Result<Self> {
        check_lags(depth, "depth")?;
        given.iter().try_for_each(|g| check_aligned("a given series", g.len(), target.len()))?;
        check_width(given, depth)?;
        let own = TargetSurprises::new((target, target.seasons()), given, depth, runner)?;
        Ok(Self { target: target.clone(), given: given.to_vec(), depth, own })
    }

    /// The target's own lags that are held fixed: all up to the first number, and the older ones.
    pub fn own_lags(&self) -> (usize, &[usize]) {
        (self.own.near_lags, &self.own.far_lags)
    }

    /// Tests whether the past of `sources`, taken together, helps to predict the target.
    pub fn test(&self, sources: &[Measured], runner: &Runner) -> Result<MeasuredLead> {
        Ok(self.judge(sources, runner)?.0)
    }

    /// The same, with the p-value from the rank of the real score among those of `draws`
    /// surrogates, in which each of the target's surprises takes a random sign.
    pub fn test_by_surrogates(
        &self,
        sources: &[Measured],
        (draws, seed): (usize, u64),
        runner: &Runner,
    ) -> Result<MeasuredLead> {
        check_draws(draws)?;
        let (mut found, GroupEvidence { trials, scores, .. }) = self.judge(sources, runner)?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut surrogates = with_room(draws, "the surrogates' scores")?;
        let mut signs = vec![0.0; self.own.surprises.len()];
        runner.begin(draws);
        for _ in 0..draws {
            signs.fill_with(|| if rng.random() { 1.0 } else { -1.0 });
            let sums = Vec::from_iter(scores.iter().map(|scores| dot(scores, &signs)));
            let drawn = trials.iter().map(|trial| trial.score(trial.statistic_of(&sums)));
            surrogates.push(drawn.fold(f64::NEG_INFINITY, f64::max));
            runner.advance(1)?;
        }
        let real = found.lead.scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let hits = surrogates.iter().filter(|&&drawn| drawn >= real).count();
        let p = (1 + hits) as f64 / (1 + draws) as f64;
        found.lead = Lead { p, method: Method::SignSurrogates, draws, surrogates, ..found.lead };
        Ok(found)
    }

    fn weigh(&self, sources: &[Measured], runner: &Runner) -> Result<(GroupEvidence, usize)> {
        ensure!(!sources.is_empty(), "a test needs a source");
        let (len, depth) = (self.target.len(), self.depth);
        sources.iter().try_for_each(|source| check_aligned("the source", source.len(), len))?;
        check_room::<f64>(len.saturating_mul(check_width(sources, depth)? + 8), "this test")?;
        // A season that is too faint to be found in the target still shows through a source.
        let seasons = self.target.seasons();
        let all =
            sources.iter().fold(seasons.clone(), |all, source| all.joined(source.seasons(), len));
        let refit = (all != *seasons)
            .then(|| TargetSurprises::new((&self.target, &all), &self.given, depth, runner));
        let refit = refit.transpose()?;
        let own = refit.as_ref().unwrap_or(&self.own);

        let mut present = Vec::from_iter(own.controls.weights.iter().map(|&w| f64::from(w > 0.0)));
        for source in sources {
            (0..len).filter(|&t| !source.has_past(t, depth)).for_each(|t| present[t] = 0.0);
        }
        let (steps, needed) = (dot(&present, &present) as usize, (1 + sources.len()) * depth + 6);
        ensure!(
            steps >= needed,
            "too few rows: {steps} steps have a whole history of both series, and a test of real \
             values needs at least {needed}; bring more rows or lower the depth"
        );
        let offer = Offer::new(sources, &self.target, depth, steps);
        let offer = offer.with_unweighted_lines(&own.controls.weights);
        Ok((GroupEvidence::new(offer, own, (&present, steps), runner)?, steps))
    }

    fn judge(
        &self,
        sources: &[Measured],
        runner: &Runner,
    ) -> Result<(MeasuredLead, GroupEvidence)> {
        let (evidence, steps) = self.weigh(sources, runner)?;
        let misfit = if self.own.is_misfit { FLOW_MISFIT * evidence.null_bits } else { 0.0 };
        let mut found = MeasuredLead { is_echo: false, ..self.summary(&evidence, steps, misfit) };
        if self.own.curvature > LAWFUL && found.lead.p < HOPELESS {
            let echo = self.echo(sources, (&evidence, steps), runner)?;
            if echo > misfit {
                found = self.summary(&evidence, steps, echo);
            }
        }
        Ok((found, evidence))
    }

    /// The bits that `sources` could seem to carry only because the target drives them.
    ///
    /// A driven series is a second reading of its driver's state. Where that state is measured
    /// with error, the second reading helps to predict the driver. The same error then ties the
    /// two series' surprises within a step, and by more, so that tie bounds the help.
    fn echo(
        &self,
        sources: &[Measured],
        (onward, steps): (&GroupEvidence, usize),
        runner: &Runner,
    ) -> Result<f64> {
        let mut echo = 0.0;
        for source in sources {
            let back = Self::new(source, &self.given, self.depth, runner)
                .and_then(|back| back.weigh(std::slice::from_ref(&self.target), runner));
            match back {
                Ok((back, _)) if back.bits > onward.bits => {
                    let misfit = if self.own.curvature > MISFIT.0 || self.own.is_misfit {
                        MISFIT.1
                    } else {
                        0.0
                    };
                    echo += onward.shared_with(&back, steps).max(0.0) + misfit;
                }
                Ok(_) | Err(crate::Error::Input(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(echo)
    }

    /// The figures, for what the evidence holds beyond `echo` bits.
    fn summary(&self, evidence: &GroupEvidence, n: usize, echo: f64) -> MeasuredLead {
        let kept = if echo > 0.0 { (1.0 - echo / evidence.bits.max(echo)).max(0.0) } else { 1.0 };
        let score = |trial: &GroupTest| trial.score(kept * trial.statistic);
        let tail = |trial: &GroupTest| trial.law().tail(kept * trial.statistic);
        let strongest = |trials: &mut dyn Iterator<Item = &'_ GroupTest>| {
            let best = trials.map(|trial| (score(trial), trial.group.lag, trial.group.is_straight));
            best.max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let trials = || evidence.trials.iter();
        let lag = strongest(&mut trials().filter(|trial| trial.group.lag.is_some()));
        let lag = lag.and_then(|best| best.1).unwrap_or(1);

        let (mut scores, mut by_lag) = (vec![f64::NEG_INFINITY; self.depth], Vec::new());
        for trial in trials() {
            let place = trial.group.lag.unwrap_or(lag) - 1;
            scores[place] = scores[place].max(score(trial));
        }
        for lag in 1..=self.depth {
            let alone = Vec::from_iter(trials().filter(|trial| trial.group.lag == Some(lag)));
            let p = alone.iter().map(|trial| tail(trial) * alone.len() as f64).fold(1.0, f64::min);
            let excess = alone.iter().map(|trial| kept * trial.statistic - trial.law().mean);
            let share = excess.fold(0.0, f64::max) / n as f64;
            by_lag.push((p.max(f64::MIN_POSITIVE), -0.5 * libm::log1p(-share) / LN_2));
        }
        let p = trials().map(|trial| tail(trial) / trial.group.weight).fold(1.0, f64::min);
        let lead = Lead {
            p: p.max(f64::MIN_POSITIVE),
            bits: kept * evidence.bits,
            null_bits: evidence.null_bits,
            lag,
            n,
            is_sparse: false,
            method: Method::Regression,
            scores,
            draws: 0,
            surrogates: Vec::new(),
        };
        let is_straight = strongest(&mut trials()).is_none_or(|best| best.2);
        MeasuredLead { lead, is_straight, is_echo: kept < 0.5, by_lag }
    }

    /// Directed information between `sources`, taken together, and the target, with the learning
    /// bias removed; then that bias, and the steps used. It is exact for Gaussian series.
    pub fn flow(&self, sources: &[Measured], runner: &Runner) -> Result<(Flow, Flow, usize)> {
        let (found, onward) = self.judge(sources, runner)?;
        let Lead { bits, null_bits, n, .. } = found.lead;
        let mut flow = Flow { forward: bits, reverse: 0.0, lagged: bits };
        let mut bias = Flow { forward: null_bits, reverse: 0.0, lagged: null_bits };
        for (place, source) in sources.iter().enumerate() {
            let given = [&self.given, &sources[..place], &sources[place + 1..]].concat();
            let back = Self::new(source, &given, self.depth, runner)?;
            let (found, back) = back.judge(std::slice::from_ref(&self.target), runner)?;
            flow.reverse += found.lead.bits;
            bias.reverse += found.lead.null_bits;
            flow.forward += onward.shared_with(&back, n);
        }
        Ok((flow, bias, n))
    }
}

/// The most columns that `series` need, unless they are too many.
fn check_width(series: &[Measured], depth: usize) -> Result<usize> {
    let columns = Offer::most_columns(series, depth);
    ensure!(
        columns <= MOST_COLUMNS,
        Limit,
        "{} series at depth {depth} need {columns} columns, and a test of real values takes at \
         most {MOST_COLUMNS}; lower the depth",
        series.len()
    );
    Ok(columns)
}
