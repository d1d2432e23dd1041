//! Directed information between series of symbols, free of the bias that learning brings.
//!
//! Each rate is a conditional mutual information, counted over the lags that show an effect.
//! Counting finds information even in unrelated series, so each is adjusted for chance (Vinh, Epps
//! and Bailey, 2010): it averages zero with no link, and is exact for a perfect one.

mod windows;

use std::f64::consts::LN_2;
use std::fmt;

pub use self::windows::Alphabetic;
use self::windows::{Observed, Windows};
use super::codes::{Codes, check_aligned};
use super::glance::GLANCE;
use super::lead::background::{glance, shared_background};
use super::lead::check_enough;
use crate::Runner;
use crate::error::{Result, ensure};
use crate::information::Flow;
use crate::symbols::{Gaps, read_all};

/// The deepest history.
const MAX_DEPTH: usize = 1024;
/// The `-ln p` that a lag needs in order to be counted.
const SURPRISE: f64 = 5.0;
/// The lags of a source are also tried together, up to this many.
const LONGEST_WORD: usize = 8;

/// What [`adjusted_flow`] found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AdjustedFlow {
    /// The rates, in bits per step. Each averages zero, and may be negative, where nothing flows.
    pub rates: Flow,
    /// What counting would have found on average with no link, and was left out of `rates`.
    pub bias: Flow,
    /// The steps used.
    pub steps: usize,
    /// Whether a shared season, drift or late copy was held fixed.
    pub has_background: bool,
    /// Whether the two are one series that varies, perhaps under different labels.
    pub is_duplicate: bool,
}

impl fmt::Display for AdjustedFlow {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}, n = {}", self.rates, self.steps)
    }
}

/// Directed information over the last `depth` steps of `source` and `target`, beyond those of each
/// `given` series. Each comes with its number of symbols. A step that any lacks is left out, and no
/// history spans it.
///
/// ```
/// use prequential::{Runner, causality::adjusted_flow};
///
/// let toss = |i: u32| i.wrapping_pow(3).wrapping_mul(2_654_435_761) >> 31;
/// let coin: Vec<u32> = (0..2001).map(toss).collect();
/// let (source, target) = (&coin[1..], &coin[..2000]);
/// let flow = adjusted_flow((&source, 2), (&target, 2), &[], 3, &Runner::default())?.rates;
/// assert!((flow.lagged - 1.0).abs() < 0.01 && flow.reverse.abs() < 0.01);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn adjusted_flow(
    source: Alphabetic,
    target: Alphabetic,
    given: &[Alphabetic],
    depth: usize,
    runner: &Runner,
) -> Result<AdjustedFlow> {
    ensure!(depth <= MAX_DEPTH, Limit, "depth may be at most {MAX_DEPTH}, not {depth}");
    let (series, len) = ([&[source, target], given].concat(), target.0.len());
    check_aligned("the source", source.0.len(), len)?;
    given.iter().try_for_each(|given| check_aligned("a given series", given.0.len(), len))?;
    let read = |&(sequence, alphabet): &Alphabetic| {
        Codes::of(&read_all(sequence, alphabet, Gaps::Keep, runner)?, "a series")
    };
    let read = || series.iter().map(read).collect::<Result<Vec<_>>>();
    let windows = match Windows::tallied(&series, depth, runner)? {
        Some(windows) => windows,
        None => Windows::listed(&read()?, &[(); 2].map(|()| Codes::empty(len)), depth, runner)?,
    };
    let (flow, leads) = estimate(&windows, runner)?;
    drop(windows);

    let bits = [flow.rates.lagged, flow.rates.reverse];
    let backgrounds = |pair: &[Codes]| {
        let of = |from: usize| match leads[from] {
            Some(lag) => shared_background(&pair[from], &pair[1 - from], (lag, bits[from]), runner),
            None => Ok(None),
        };
        Ok::<_, crate::Error>(
            Some([of(0)?, of(1)?]).filter(|both| both.iter().any(Option::is_some)),
        )
    };
    if leads == [None; 2] || len > GLANCE && backgrounds(&glance([source, target])?)?.is_none() {
        return Ok(flow);
    }
    let series = read()?;
    let Some(backgrounds) = backgrounds(&series)? else { return Ok(flow) };
    let backgrounds = backgrounds.map(|strata| strata.unwrap_or_else(|| Codes::empty(len)));
    let windows = Windows::listed(&series, &backgrounds, depth, runner)?;
    Ok(AdjustedFlow { has_background: true, ..estimate(&windows, runner)?.0 })
}

/// The flow, and the strongest lag from the source and from the target, where one shows.
fn estimate(windows: &Windows, runner: &Runner) -> Result<(AdjustedFlow, [Option<usize>; 2])> {
    let steps = windows.steps();
    check_enough(steps)?;
    let (onward, back) =
        (RelevantLags::new(windows, 0, runner)?, RelevantLags::new(windows, 1, runner)?);
    let mut pasts = onward.strata.refined(&back.strata, 0, runner)?;
    for direction in [&onward, &back].into_iter().filter(|direction| direction.lag.is_some()) {
        pasts = pasts.refined(&direction.words, 0, runner)?;
    }
    let now = [&pasts, &windows.columns[0][0], &windows.columns[1][0]];
    let [lagged, reverse, now] =
        [onward.tables(), back.tables(), now].map(|t| windows.observe(t, runner));
    let [lagged, reverse, now] = [lagged?, reverse?, now?];
    let flow = |of: fn(&Observed) -> f64| {
        let bits = |observed: &Observed| of(observed) / (2.0 * LN_2 * steps as f64);
        Flow { forward: bits(&lagged) + bits(&now), reverse: bits(&reverse), lagged: bits(&lagged) }
    };
    let (rates, bias) = (flow(adjusted), flow(|observed| observed.law.mean));
    let [x, y] = [0, 1].map(|series| &windows.columns[series][0]);
    let pairs = x.refined(y, 0, runner)?.distinct();
    let is_duplicate = pairs > 1 && [x.distinct(), y.distinct()] == [pairs; 2];
    Ok((
        AdjustedFlow { rates, bias, steps, has_background: false, is_duplicate },
        [onward.lag, back.lag],
    ))
}

/// The share of the entropy that the words explain beyond chance, times that entropy without its
/// own bias.
fn adjusted(&Observed { statistic, law, entropy, fitted }: &Observed) -> f64 {
    let explicable = entropy - law.mean;
    if law.freedom == 0.0 || explicable <= 1e-9 * entropy {
        return 0.0;
    }
    (statistic - law.mean) / explicable * (entropy + fitted)
}

/// The lags that matter to one series' next symbol.
struct RelevantLags<'a> {
    windows: &'a Windows,
    outcomes: &'a Codes,
    /// Its own lags and those of the given series.
    strata: Codes,
    /// The other series' lags.
    words: Codes,
    /// The strongest of those, if any shows an effect.
    lag: Option<usize>,
}

impl<'a> RelevantLags<'a> {
    /// From the series `from`, which is 0 or 1, to the other.
    fn new(windows: &'a Windows, from: usize, runner: &Runner) -> Result<Self> {
        let (source, own) = (&windows.columns[from], &windows.columns[1 - from]);
        let known = Vec::from_iter([own].into_iter().chain(&windows.columns[2..]));
        let (strata, words) = (windows.backgrounds[from].clone(), Codes::empty(windows.rows()));
        let mut direction = Self { windows, outcomes: &own[0], strata, words, lag: None };
        direction.hold_fixed(&known, runner)?;

        // A source's lag comes with the known series' symbols at that lag. It may act only
        // together with them, and must not get the credit for repeating them.
        let joined =
            |base: &Codes, series: &[&Vec<Codes>], lags: &std::ops::RangeInclusive<usize>| {
                let mut columns = series.iter().flat_map(|series| &series[lags.clone()]);
                columns.try_fold(base.clone(), |codes, column| codes.refined(column, 0, runner))
            };
        let mut reaches = reaches(source.len() - 1);
        loop {
            let context = direction.strata.refined(&direction.words, 0, runner)?;
            let empty = Codes::empty(windows.rows());
            let best = direction.strongest(&reaches, runner, |lags| {
                Ok([joined(&context, &known, lags)?, joined(&empty, &[source], lags)?])
            })?;
            let Some(lags) = best.map(|best| reaches.remove(best)) else { break };
            direction.lag.get_or_insert(*lags.end());
            direction.words = joined(&direction.words, &[source], &lags)?;
            direction.strata = joined(&direction.strata, &known, &lags)?;
            reaches.retain(|other| !(lags.contains(other.start()) && lags.contains(other.end())));
        }
        if direction.lag.is_some() {
            direction.hold_fixed(&known, runner)?;
        } else if let Some(last) = source.get(1) {
            // With no lag that stands out, the last one speaks for all.
            direction.words = last.clone();
            direction.strata = joined(&direction.strata, &known, &(1..=1))?;
        }
        Ok(direction)
    }

    fn tables(&self) -> [&Codes; 3] {
        [&self.strata, &self.words, self.outcomes]
    }

    /// Adds to the strata, one at a time, the lags of the `known` series that show an effect.
    fn hold_fixed(&mut self, known: &[&Vec<Codes>], runner: &Runner) -> Result<()> {
        let depth = known[0].len() - 1;
        let each =
            known.iter().flat_map(|series| reaches(depth).into_iter().map(|lags| &series[lags]));
        let mut candidates = Vec::from_iter(each);
        let joined = |base: Codes, columns: &[Codes]| {
            columns.iter().try_fold(base, |codes, column| codes.refined(column, 0, runner))
        };
        loop {
            let context = self.strata.refined(&self.words, 0, runner)?;
            let best = self.strongest(&candidates, runner, |columns| {
                Ok([context.clone(), joined(columns[0].clone(), &columns[1..])?])
            })?;
            let Some(best) = best else { return Ok(()) };
            self.strata = joined(self.strata.clone(), candidates.remove(best))?;
        }
    }

    /// The place of the candidate whose strata and words say most of the outcome, if it says enough.
    fn strongest<T>(
        &self,
        candidates: &[T],
        runner: &Runner,
        table: impl Fn(&T) -> Result<[Codes; 2]>,
    ) -> Result<Option<usize>> {
        let mut best = (SURPRISE + libm::log(candidates.len() as f64), None);
        for (place, candidate) in candidates.iter().enumerate() {
            let [strata, words] = table(candidate)?;
            let Observed { statistic, law, .. } =
                self.windows.observe([&strata, &words, self.outcomes], runner)?;
            // As in the cautious tail, a sparse table is credited with less of its excess.
            let statistic = law.mean + (statistic - law.mean) / (1.0 + law.thin_share);
            if law.freedom > 0.0 && law.surprise(statistic) > best.0 {
                best = (law.surprise(statistic), Some(place));
            }
        }
        Ok(best.1)
    }
}

/// Each lag alone, and the last few together.
fn reaches(depth: usize) -> Vec<std::ops::RangeInclusive<usize>> {
    (1..=depth)
        .map(|lag| lag..=lag)
        .chain((2..=depth.min(LONGEST_WORD)).map(|lag| 1..=lag))
        .collect()
}
