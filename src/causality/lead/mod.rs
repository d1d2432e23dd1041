//! The test of whether one series of symbols leads another.
//!
//! The source is read in several ways: its symbol at each lag, and its last 2, 3, ... symbols as
//! one word. Each reading is tested against the target's next symbol, in strata that hold the leaf
//! of the target's best context tree and the target's own symbols at the same lags. Those keep the
//! target's memory from leaking through a source that moves with it. A pair that seems linked is
//! then searched for a shared season, drift or late copy, and tested again with those in the strata.

pub(super) mod background;
mod draws;
mod judge;
mod limits;
mod own_past;
mod readings;
mod result;
mod streamed;
pub(super) mod sums;
mod surrogates;
mod table;
pub(super) mod tails;

use std::borrow::Cow;
use std::sync::Arc;

use self::background::shared_background;
pub use self::draws::{Draws, Method};
use self::limits::MAX_STEPS;
pub(super) use self::limits::{check_draws, check_enough};
use self::readings::{Reach, SourceCoding};
pub use self::result::Lead;
pub(crate) use self::streamed::streamed_test;
use self::sums::Logs;
use self::table::{Strata, Tallies};
use super::codes::{Codes, check_aligned};
use super::granger::check_lags;
use crate::Runner;
use crate::error::{Result, check_room, ensure, with_room};
use crate::symbols::{MISSING, Symbol};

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
        let pair = judge::SymbolPair {
            depth: self.depth,
            logs: &self.logs,
            has_given: self.has_given,
            source,
            readings: &readings,
            steps: &steps,
        };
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
