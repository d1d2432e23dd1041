//! The test of whether one series of symbols leads another.
//!
//! The source is read in several ways: its symbol at each lag, and its last 2, 3, ... symbols as
//! one word. Each reading is tested against the target's next symbol, in strata that hold the leaf
//! of the target's best context tree and the target's own symbols at the same lags. Those keep the
//! target's memory from leaking through a source that moves with it. A pair that seems linked is
//! then searched for a shared season, drift or late copy, and tested again with those in the strata.

pub(super) mod background;
mod judge;
mod own_past;
mod streamed;
pub(super) mod sums;
mod surrogates;
mod table;
pub(super) mod tails;

use std::borrow::Cow;
use std::f64::consts::LN_2;
use std::fmt;
use std::sync::Arc;

use self::background::{GLANCE, shared_background};
pub(crate) use self::streamed::streamed_test;
use self::sums::Logs;
use self::table::{Strata, Tallies};
use self::tails::NullLaw;
use super::codes::{Codes, check_aligned};
use super::granger::check_lags;
use crate::Runner;
use crate::error::{Result, check_room, ensure, with_room};
use crate::information::MIN_STEPS;
use crate::symbols::{Gaps, MISSING, Sequence, Symbol, read_checked};

/// The most surrogates that one test may draw.
pub(crate) const MAX_DRAWS: usize = 100_000_000;
const MAX_STEPS: usize = 1 << 26;
/// Below this p-value, choosing the strongest reading no longer biases its size.
const CLEAR: f64 = 1e-3;

/// How many surrogates a test draws.
///
/// With a cap of `n`, draws give no p-value below `1 / n`, divided by the sparse tables' share of
/// the error rate. A lead that shows in a well-filled table, or is strong, needs none to go lower.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Draws {
    /// For one pair: none where chi-square tails hold, and otherwise until the p-value is known to
    /// about 15%, or this many.
    AtMost(usize),
    /// For one of many pairs, where only small p-values matter: like `AtMost`, but it stops sooner,
    /// and a pair that is plainly null gets a cautious p-value with no draws.
    Screening(usize),
    /// This many, whatever the data, on the runner's threads.
    Exactly(usize),
}

impl Draws {
    /// The p-value up to which a pair is searched for a shared background.
    fn worth_a_closer_look(self) -> f64 {
        if matches!(self, Self::Screening(_)) { 0.005 } else { 0.1 }
    }
}

/// Where a p-value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The chi-square tail of a well-filled table.
    ChiSquare,
    /// A cautious tail for a sparse table, where draws would not change the conclusion.
    Bound,
    /// Surrogates of the source with the same transition counts.
    MarkovSurrogates,
    /// The source's past, dealt at random within strata.
    StratifiedSurrogates,
    /// For real values, the chi-square tail of a score test with robust errors.
    Regression,
    /// For real values, the target's surprises with random signs.
    SignSurrogates,
}

/// The result of a test for a lead.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lead {
    /// The p-value of "given the strata, the target is independent of the source's past".
    pub p: f64,
    /// The information carried, in bits per step, less `null_bits`. It averages zero with no lead.
    pub bits: f64,
    /// What counting would find on average with no lead: the small-sample bias.
    pub null_bits: f64,
    /// The lag with the strongest evidence, from 1.
    pub lag: usize,
    /// The steps used.
    pub n: usize,
    /// Whether the table behind `bits` has few steps for its size, so that `bits` is rough.
    pub is_sparse: bool,
    /// Where `p` came from.
    pub method: Method,
    /// The evidence at each lag: roughly `-ln p`, allowing for the number of readings.
    pub scores: Vec<f64>,
    /// The number of surrogates drawn.
    pub draws: usize,
    /// With [`Draws::Exactly`], each surrogate's largest score. `p` is the rank of the real one.
    pub surrogates: Vec<f64>,
}

impl fmt::Display for Lead {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bits, lag, p, n, .. } = self;
        write!(out, "{bits:.4} bits per step, strongest at lag {lag}, p = {p:.2e}, n = {n}")
    }
}

impl Lead {
    fn new(readings: &[SourceCoding], steps: usize, verdict: judge::Judgement) -> Self {
        let judge::Judgement { p, method, draws, surrogates } = verdict;
        let mut scores = vec![f64::NEG_INFINITY; readings[readings.len() - 1].lag];
        let mut strongest = &readings[0];
        for reading in readings {
            scores[reading.lag - 1] = scores[reading.lag - 1].max(reading.own_score());
            if reading.own_score() > strongest.own_score() {
                strongest = reading;
            }
        }
        let is_clear = p.min(libm::exp(-strongest.own_score())) < CLEAR;
        let measured = if is_clear { strongest } else { &readings[readings.len() - 1] };
        let to_bits = 0.5 / (LN_2 * steps as f64);
        Self {
            p: p.clamp(f64::MIN_POSITIVE, 1.0),
            bits: (measured.statistic - measured.law.mean) * to_bits,
            null_bits: measured.law.mean * to_bits,
            lag: strongest.lag,
            n: steps,
            is_sparse: 5.0 * measured.law.freedom > steps as f64,
            method,
            scores,
            draws,
            surrogates,
        }
    }
}

/// Which of the source's symbols a reading takes.
#[derive(Clone, Copy, Debug)]
struct Reach {
    lag: usize,
    /// All of them up to `lag`, rather than that one alone.
    is_word: bool,
}

impl Reach {
    /// Every reach up to `depth`, the fullest last.
    fn all(depth: usize) -> impl Iterator<Item = Self> {
        let both = |lag| [false, true].map(|is_word| Self { lag, is_word });
        (1..=depth).flat_map(both).skip(1)
    }

    /// `base`, refined by the symbols of `series` that each reach takes.
    fn refine<T>(
        depth: usize,
        (base, series): (&Codes, &Codes),
        runner: &Runner,
        mut finish: impl FnMut(Codes) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut word = Cow::Borrowed(base);
        let refined = Self::all(depth).map(|Self { lag, is_word }| {
            let codes = if is_word { &word } else { base }.refined(series, lag, runner)?;
            if is_word && lag < depth {
                word = Cow::Owned(codes.clone());
            }
            finish(codes)
        });
        refined.collect()
    }

    /// Its share of the error rate, before scaling. Recent and simple readings get more.
    fn weight(self) -> f64 {
        (if self.is_word && self.lag > 1 { 0.5 } else { 1.0 }) / self.lag as f64
    }
}

/// One way of reading the source, set against the target.
struct SourceCoding<'a> {
    lag: usize,
    weight: f64,
    table: Cow<'a, Strata>,
    words: Codes,
    statistic: f64,
    law: NullLaw,
}

impl<'a> SourceCoding<'a> {
    fn new(
        reach: Reach,
        (statistic, law): (f64, NullLaw),
        table: Cow<'a, Strata>,
        words: Codes,
    ) -> Self {
        let weight = if law.freedom > 0.0 { reach.weight() } else { 0.0 };
        Self { lag: reach.lag, weight, table, words, statistic, law }
    }

    /// Scales the weights to shares of the error rate.
    fn share_out(readings: &mut [Self]) {
        let total = readings.iter().map(|reading| reading.weight).sum::<f64>().max(f64::EPSILON);
        readings.iter_mut().for_each(|reading| reading.weight /= total);
    }

    fn score(&self, statistic: f64) -> f64 {
        self.law.surprise(statistic) + libm::log(self.weight)
    }

    fn own_score(&self) -> f64 {
        self.score(self.statistic)
    }
}

/// A target, prepared once to be tested against many sources.
///
/// Series are slices of symbols below [`MAX_ALPHABET`](crate::symbols::MAX_ALPHABET). A step that
/// is [`MISSING`] is left out, and no history spans it.
///
/// ```
/// use prequential::{Runner, causality::{Draws, LeadTarget}};
///
/// let coin: Vec<u32> = (0..502u32).map(|i| i.pow(3).wrapping_mul(2_654_435_761) >> 31).collect();
/// let runner = Runner::default();
/// let target = LeadTarget::new(&coin[..500], 3, &runner)?;
/// let lead = target.test(&coin[2..], &[], 0, Draws::Screening(100_000), &runner)?;
/// assert!(lead.lag == 2 && lead.p < 1e-9);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LeadTarget {
    depth: usize,
    outcomes: Arc<Codes>,
    logs: Arc<Logs>,
    /// The strata that every reading shares.
    base: Codes,
    has_given: bool,
    /// The steps whose outcome and strata are known.
    steps: Vec<u32>,
    /// One for each [`Reach`].
    tables: Vec<Strata>,
}

impl LeadTarget {
    /// Prepares to test lags 1 to `depth`. Fails if too few steps have that much history.
    pub fn new(target: &[Symbol], depth: usize, runner: &Runner) -> Result<Self> {
        check_lags(depth, "depth")?;
        let len = target.len();
        ensure!(len <= MAX_STEPS, Limit, "a test takes at most {MAX_STEPS} steps, not {len}");
        check_room::<u32>(len * (8 * depth + 16), "this test")?;
        let stretches = target.split(|&symbol| symbol == MISSING);
        check_enough(stretches.map(|stretch| stretch.len().saturating_sub(depth)).sum())?;
        let outcomes = Codes::of(target, "the target")?;
        let tree = own_past::best_tree(&outcomes, depth, runner)?;
        let base = own_past::leaves(&outcomes, &tree, runner)?;
        Self::stratified(depth, (outcomes.into(), Logs::up_to(len).into()), base, false, runner)
    }

    /// The same target, with the last `depth` symbols of each `given` series added to the strata.
    /// Use it to prepare once for many sources.
    pub fn given(&self, given: &[&[Symbol]], runner: &Runner) -> Result<Self> {
        let mut base = self.base.clone();
        for series in given {
            check_aligned("a given series", series.len(), base.ids.len())?;
            base = base.with_past(&Codes::of(series, "a given series")?, self.depth, runner)?;
        }
        let shared = (self.outcomes.clone(), self.logs.clone());
        Self::stratified(self.depth, shared, base, self.has_given || !given.is_empty(), runner)
    }

    fn stratified(
        depth: usize,
        (outcomes, logs): (Arc<Codes>, Arc<Logs>),
        base: Codes,
        has_given: bool,
        runner: &Runner,
    ) -> Result<Self> {
        let (mut steps, mut unbroken) = (with_room(base.ids.len(), "the steps")?, 0);
        for (step, (&outcome, &stratum)) in (0..).zip(outcomes.ids.iter().zip(&base.ids)) {
            unbroken = if outcome == MISSING { 0 } else { unbroken + 1 };
            if unbroken > depth && stratum != MISSING {
                steps.push(step);
            }
        }
        let table = |strata: Codes| Strata::new(&steps, &strata, &outcomes, runner);
        let tables = Reach::refine(depth, (&base, &outcomes), runner, table)?;
        Ok(Self { depth, outcomes, logs, base, has_given, steps, tables })
    }

    /// Tests whether the past of `source` helps to predict the target, beyond its own past and that
    /// of each `given` series. The result depends only on the series and `seed`.
    ///
    /// Fails with [`Error::Input`](crate::Error::Input) if the series share too few steps.
    pub fn test(
        &self,
        source: &[Symbol],
        given: &[&[Symbol]],
        seed: u64,
        draws: Draws,
        runner: &Runner,
    ) -> Result<Lead> {
        if !given.is_empty() {
            return self.given(given, runner)?.test(source, &[], seed, draws, runner);
        }
        let (Draws::AtMost(most) | Draws::Screening(most) | Draws::Exactly(most)) = draws;
        check_draws(most)?;
        check_aligned("the source", source.len(), self.base.ids.len())?;
        let source = Codes::of(source, "the source")?;
        let lead = self.judge(&source, seed, draws, runner)?;
        if lead.p > draws.worth_a_closer_look() {
            return Ok(lead);
        }
        let Some(background) =
            shared_background(&source, &self.outcomes, (lead.lag, lead.bits), runner)?
        else {
            return Ok(lead);
        };
        let base = self.base.refined(&background, 0, runner)?;
        let shared = (self.outcomes.clone(), self.logs.clone());
        Self::stratified(self.depth, shared, base, true, runner)?
            .judge(&source, seed, draws, runner)
    }

    fn judge(&self, source: &Codes, seed: u64, draws: Draws, runner: &Runner) -> Result<Lead> {
        let (readings, steps) = self.read(source, runner)?;
        let pair = judge::SymbolPair { target: self, source, readings: &readings, steps: &steps };
        Ok(Lead::new(&readings, steps.len(), pair.judge(seed, draws, runner)?))
    }

    /// Every reading of the source, and the steps that they use.
    fn read(
        &self,
        source: &Codes,
        runner: &Runner,
    ) -> Result<(Vec<SourceCoding<'_>>, Cow<'_, [u32]>)> {
        let empty = Codes::empty(source.ids.len());
        let words = Reach::refine(self.depth, (&empty, source), runner, Ok)?;
        let is_known = |step: u32| words[words.len() - 1].at(step) != MISSING;
        let steps: Cow<[u32]> = if source.ids.contains(&MISSING) {
            self.steps.iter().copied().filter(|&step| is_known(step)).collect()
        } else {
            Cow::Borrowed(&self.steps)
        };
        check_enough(steps.len())?;
        let tables = self.tables.iter().map(|table| match steps.len() == self.steps.len() {
            true => Cow::Borrowed(table),
            false => Cow::Owned(table.keeping(is_known)),
        });
        let tables = tables.map(|table| runner.advance(0).map(|()| table));
        let tables: Vec<_> = tables.collect::<Result<_>>()?;
        let (mut readings, mut tallies) = (Vec::new(), Tallies::default());
        for ((reach, table), words) in Reach::all(self.depth).zip(tables).zip(words) {
            let observed = table.observe(&words, &self.logs, &mut tallies);
            readings.push(SourceCoding::new(reach, observed, table, words));
            runner.advance(0)?;
        }
        SourceCoding::share_out(&mut readings);
        Ok((readings, steps))
    }
}

/// The first steps of a series, in which to look for a background.
pub(super) fn glance((series, alphabet): (&dyn Sequence, usize)) -> Result<Codes> {
    let mut symbols = vec![0; series.len().min(GLANCE)];
    read_checked(series, 0, &mut symbols, alphabet, Gaps::Keep)?;
    Codes::of(&symbols, "a series")
}

pub(super) fn check_draws(draws: usize) -> Result<()> {
    ensure!(draws > 0, "a test needs at least one surrogate");
    ensure!(draws <= MAX_DRAWS, Limit, "at most {MAX_DRAWS} surrogates can be drawn, not {draws}");
    Ok(())
}

pub(super) fn check_enough(steps: usize) -> Result<()> {
    ensure!(
        steps as u64 >= MIN_STEPS,
        "too few rows: {steps} steps have a whole history, and a test needs at least {MIN_STEPS}; \
         bring more rows or lower the depth"
    );
    Ok(())
}

/// Tests whether the last `depth` symbols of `source` help to predict `target`. See [`LeadTarget`].
pub fn lead_test(
    source: &[Symbol],
    target: &[Symbol],
    depth: usize,
    seed: u64,
    runner: &Runner,
) -> Result<Lead> {
    let draws = Draws::AtMost(9_999);
    if let (Some(x), Some(y)) = (symbols_shown(source), symbols_shown(target))
        && let Some(lead) = streamed_test((&source, x), (&target, y), depth, draws, runner)?
    {
        return Ok(lead);
    }
    LeadTarget::new(target, depth, runner)?.test(source, &[], seed, draws, runner)
}

/// The number of symbols, if they are few and run from 0 with none unused or missing.
fn symbols_shown(symbols: &[Symbol]) -> Option<usize> {
    let shown = symbols.iter().fold(0u32, |shown, &symbol| shown | 1 << symbol.min(31));
    (shown < 1 << 31 && (shown + 1).is_power_of_two()).then_some(shown.count_ones() as usize)
}

#[cfg(test)]
mod tests;
