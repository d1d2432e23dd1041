//! The test of a long pair from counts alone, which takes two passes and no copy of the series.
//!
//! It gives what [`LeadTarget::test`](super::LeadTarget::test) does, wherever that draws nothing.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::background::{DRIFT_SURPRISE, glance, least_telling, shared_background, stretches};
use super::draws::Draws;
use super::judge::Tails;
use super::limits::MAX_STEPS;
use super::own_past::{self, OWN_DEPTH};
use super::readings::{Reach, SourceCoding};
use super::result::Lead;
use super::sums::{LawSum, Logs, statistic};
use super::table::Strata;
use super::tails::NullLaw;
use crate::Runner;
use crate::causality::codes::Codes;
use crate::error::{Error, Result};
use crate::symbols::{BLOCK, Gaps, Sequence, Symbol, count_windows, read_checked};
use crate::tree::ContextTree;

/// Shorter pairs gain little, and may need draws.
const FEWEST_STEPS: usize = 1 << 14;
const MOST_BITS: u32 = 20;

/// The last symbols of a series, as a number whose lowest digit is the most recent.
#[derive(Clone, Copy)]
struct RecentWord {
    digit_bits: u32,
    len: usize,
}

impl RecentWord {
    fn new(alphabet: usize, len: usize) -> Self {
        Self { digit_bits: alphabet.next_power_of_two().ilog2(), len }
    }

    fn bits(self) -> u32 {
        self.digit_bits * self.len as u32
    }

    fn digit(self, word: usize, place: usize) -> Symbol {
        (word >> (self.digit_bits * place as u32)) as Symbol % (1 << self.digit_bits)
    }

    /// The digits that `reach` takes of a past.
    fn reached(self, past: usize, Reach { lag, is_word }: Reach) -> usize {
        let skipped = if is_word { 0 } else { lag - 1 };
        (past % (1 << Self { len: lag, ..self }.bits())) >> Self { len: skipped, ..self }.bits()
    }
}

/// The test, or `None` if the pair is short, has gaps or many contexts, or needs draws or a background. Each series
/// comes with the number of symbols that it shows.
pub(crate) fn streamed_test(
    source: (&dyn Sequence, usize),
    target: (&dyn Sequence, usize),
    depth: usize,
    draws: Draws,
    runner: &Runner,
) -> Result<Option<Lead>> {
    let (len, theirs) = (target.0.len(), RecentWord::new(source.1, depth));
    let fits = |own: RecentWord| own.bits() + theirs.bits() <= MOST_BITS.min(len.ilog2());
    let is_usual = (FEWEST_STEPS..=MAX_STEPS).contains(&len) && source.0.len() == len;
    let is_usual =
        is_usual && (1..=OWN_DEPTH).contains(&depth) && !matches!(draws, Draws::Exactly(_));
    if !is_usual || !fits(RecentWord::new(target.1, depth + 1)) {
        return Ok(None);
    }
    let tree = own_past::best_tree_within(target, OWN_DEPTH, runner);
    let counted = tree.and_then(|tree| {
        let own = RecentWord::new(target.1, tree.height().max(depth) + 1);
        let counts = fits(own).then(|| count((source, theirs), (target, own), &tree, runner));
        Ok(counts.transpose()?.map(|counts| (tree, own, counts)))
    });
    let (tree, own, counts) = match counted {
        Ok(Some(counted)) => counted,
        Ok(None) | Err(Error::Input(_)) => return Ok(None),
        Err(error) => return Err(error),
    };

    let mut cells = Vec::new();
    for (cell, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
        let (word, own_word) = (cell % (1 << theirs.bits()), cell >> theirs.bits());
        let past: Vec<Symbol> = (1..own.len).map(|lag| own.digit(own_word, lag)).collect();
        cells.push((tree.leaf(past.iter()), own_word, word, count as usize));
    }
    let (steps, logs) = (cells.iter().map(|cell| cell.3).sum(), Logs::up_to(0));
    let mut readings = Vec::new();
    for reach in Reach::all(depth) {
        let mut strata = BTreeMap::<_, Stratum>::new();
        for &(leaf, own_word, word, count) in &cells {
            let stratum = (leaf, own.reached(own_word >> own.digit_bits, reach));
            let cell = (own.digit(own_word, 0) as usize, theirs.reached(word, reach));
            *strata.entry(stratum).or_default().entry(cell).or_default() += count;
        }
        let observed = observe(strata.into_values(), &logs);
        // Only draws would read the steps themselves.
        readings.push(SourceCoding::new(
            reach,
            observed,
            Cow::Owned(Strata::default()),
            Codes::empty(0),
        ));
        runner.advance(0)?;
    }
    SourceCoding::share_out(&mut readings);
    let verdict = Tails::new(&readings, steps).settled(draws);
    let lead = verdict.map(|verdict| Lead::new(&readings, steps, verdict));
    if let Some(Lead { lag, bits, .. }) =
        lead.as_ref().filter(|l| l.p <= draws.worth_a_closer_look())
    {
        let [theirs, own] = glance([source, target])?;
        if drifts(target, *bits, runner)? && drifts(source, *bits, runner)?
            || shared_background(&theirs, &own, (*lag, *bits), runner)?.is_some()
        {
            return Ok(None);
        }
    }
    Ok(lead)
}

/// Whether a series differs between stretches of time by enough to explain a lead of so many
/// `bits`. Unlike a season, a drift need not show in one stretch.
fn drifts((series, alphabet): (&dyn Sequence, usize), bits: f64, runner: &Runner) -> Result<bool> {
    let (len, mut cells) = (series.len(), Stratum::new());
    let (mut block, mut counts) = ([0; BLOCK], vec![0; alphabet]);
    for stretch in 0..stretches(len) {
        let [first, end] =
            [stretch, stretch + 1].map(|i| (i * len as u64).div_ceil(stretches(len)) as usize);
        for start in (first..end).step_by(BLOCK) {
            let block = &mut block[..BLOCK.min(end - start)];
            read_checked(series, start, block, alphabet, Gaps::Refuse)?;
            block.iter().for_each(|&symbol| counts[symbol as usize] += 1);
        }
        let shown =
            counts.iter_mut().map(std::mem::take).enumerate().filter(|(_, count)| *count > 0);
        cells.extend(shown.map(|(symbol, count)| ((symbol, stretch as usize), count)));
        runner.advance(0)?;
    }
    let (statistic, law) = observe([cells].into_iter(), &Logs::up_to(0));
    Ok(statistic - law.mean > least_telling(bits, len)
        && law.freedom > 0.0
        && law.surprise(statistic) > DRIFT_SURPRISE)
}

/// The count of each outcome and word.
type Stratum = BTreeMap<(usize, usize), usize>;

/// G and its null law.
fn observe(strata: impl Iterator<Item = Stratum>, logs: &Logs) -> (f64, NullLaw) {
    let (mut half, mut law) = (0, LawSum::default());
    let spread = |counts: &[usize]| counts.iter().map(|&count| logs.fixed(count)).sum::<i64>();
    for cells in strata {
        let mut margins = [BTreeMap::new(), BTreeMap::new()];
        for (&(outcome, word), &count) in &cells {
            *margins[0].entry(outcome).or_insert(0) += count;
            *margins[1].entry(word).or_insert(0) += count;
            half += logs.fixed(count);
        }
        let [outcomes, mut words] = margins.map(|margin| Vec::from_iter(margin.into_values()));
        half += logs.fixed(words.iter().sum()) - spread(&outcomes) - spread(&words);
        law.add(&Vec::from_iter(outcomes.iter().map(|&len| 0..len)), &mut words, None, logs);
    }
    (statistic(half), law.finish())
}

type Windowed<'a> = ((&'a dyn Sequence, usize), RecentWord);

/// How often each window of the target, up to a step, came with each of the source, before it.
fn count(
    ((source, source_alphabet), theirs): Windowed,
    ((target, target_alphabet), own): Windowed,
    tree: &ContextTree,
    runner: &Runner,
) -> Result<Vec<u32>> {
    let (mut counts, past) = (vec![0; 1 << (own.bits() + theirs.bits())], own.len - 1);
    // Counts the steps that follow the first `past` of `x` and `y`.
    let mut add = |x: &[Symbol], y: &[Symbol]| {
        let own_weight = |lag| 1 << (theirs.bits() + own.digit_bits * lag as u32);
        let own_digits = (0..=past).map(|lag| (&y[past - lag..], own_weight(lag)));
        let their_weight = |lag| 1 << (theirs.digit_bits * (lag as u32 - 1));
        let their_digits = (1..=theirs.len).map(|lag| (&x[past - lag..], their_weight(lag)));
        count_windows(&Vec::from_iter(own_digits.chain(their_digits)), y.len() - past, &mut counts);
    };
    let (mut x, mut y) = ([0; BLOCK + OWN_DEPTH], [0; BLOCK + OWN_DEPTH]);

    // An early step counts once its past reaches the depth and a leaf. Zeros fill its window.
    read_checked(source, 0, &mut x[past..2 * past], source_alphabet, Gaps::Refuse)?;
    read_checked(target, 0, &mut y[past..2 * past], target_alphabet, Gaps::Refuse)?;
    for step in theirs.len..past {
        if tree.leaf(y[past..past + step].iter().rev()).is_some() {
            add(&x[step..=step + past], &y[step..=step + past]);
        }
    }
    for start in (0..target.len() - past).step_by(BLOCK) {
        let len = (BLOCK + past).min(target.len() - start);
        read_checked(source, start, &mut x[..len], source_alphabet, Gaps::Refuse)?;
        read_checked(target, start, &mut y[..len], target_alphabet, Gaps::Refuse)?;
        add(&x[..len], &y[..len]);
        runner.advance(0)?;
    }
    Ok(counts)
}
