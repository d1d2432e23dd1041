//! Where a sequence changes from one context-tree source to another.
//!
//! Each segment has its own tree and laws, and its evidence is their Bayesian mixture (Lungu,
//! Papageorgiou and Kontoyiannis, 2022). Contexts reach back across a change.

mod disjoint;
mod evidence;
mod search;

use std::fmt;
use std::ops::{Range, RangeInclusive};

use hashbrown::HashMap;

use self::evidence::StepCells;
use self::search::{Search, Split};
use super::counts::check_steps;
use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::predict::TreePrior;
use crate::symbols::{Gaps, MISSING, Sequence, is_broken, read_all};

/// The share of a place's posterior that its interval leaves out on each side.
const TAIL: f64 = 0.025;
/// The most points of a curve over the whole sequence.
const CURVE_POINTS: usize = 1024;

/// One change. Places count from 0 in the sequence as given, missing steps included.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change {
    /// The most probable place of the first symbol after the change.
    pub place: usize,
    /// Holds the place with probability 95%, given the other changes.
    pub interval: RangeInclusive<usize>,
    /// The bits that the change saves, given the others.
    pub bits: f64,
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, last) = (self.interval.start(), self.interval.end());
        write!(
            out,
            "a change at {} (95%: {first} to {last}) saves {:.1} bits",
            self.place, self.bits
        )
    }
}

/// What [`change_points`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ChangePoints {
    /// In ascending order.
    pub changes: Vec<Change>,
    /// The number of symbols scored.
    pub steps: usize,
    /// The log probability of those symbols, given the changes.
    pub log2_evidence: f64,
    /// For each change, the bits that it would save at places between its neighbours, thinned for
    /// a plot. With no change, there is one curve over the whole sequence.
    pub curves: Vec<Vec<(usize, f64)>>,
}

/// The number and places of the changes in a sequence, in time proportional to its length.
///
/// A change is kept if it is more probable than not. All places are equally likely, and the prior
/// odds are 1 to 16 for the first change and 1 to 2 for each further one. A jump between long
/// stretches with no word in common is a change too. The symbols scored are those that
/// [`Counts`](super::Counts) would count, and trees are made of the 8,192 most frequent contexts.
/// On more than four symbols, the pseudo-count of their leaves is fitted to the whole sequence.
///
/// ```
/// use prequential::{Runner, predict::TreePrior, tree::change_points};
///
/// let symbols = [[0u8, 1].repeat(300), [0, 0, 1, 1].repeat(100)].concat();
/// let found = change_points(&symbols, TreePrior::new(2, 10, None)?, &Runner::default())?;
/// assert!(found.changes.len() == 1 && found.changes[0].place.abs_diff(600) < 3);
/// # Ok::<(), prequential::Error>(())
/// ```
pub fn change_points(
    symbols: &(impl Sequence + ?Sized),
    prior: TreePrior,
    runner: &Runner,
) -> Result<ChangePoints> {
    let len = symbols.len();
    ensure!(len < u32::MAX as usize, Limit, "changes are sought in under 2^32 symbols, not {len}");
    let symbols = read_all(symbols, prior.alphabet(), Gaps::Keep, runner)?;
    let unscored =
        if is_broken(&[&symbols], prior.alphabet(), runner)? { 0 } else { prior.depth() };
    let mut places: Vec<u32> = with_room(len, "the search for changes")?;
    places
        .extend((0..len as u32).filter(|&place| symbols[place as usize] != MISSING).skip(unscored));
    check_steps(places.len() as u64, prior)?;
    let steps = StepCells::new(&symbols, &places, prior, runner)?;
    drop(symbols);

    let mut bounds = Search::run(&steps, runner)?;
    let jumps: HashMap<_, _> = disjoint::jumps(&steps, &bounds, runner)?.into_iter().collect();
    bounds.extend(jumps.keys());
    bounds.sort_unstable();
    let (mut learner, place) = (steps.learner(), |step: usize| places[step] as usize);
    let (changes, curves) = Default::default();
    let mut found = ChangePoints { changes, steps: steps.len(), log2_evidence: 0.0, curves };
    for segment in bounds.windows(2) {
        found.log2_evidence += learner.evidence(segment[0], &segment[1..], runner)?[0];
    }
    for around in bounds.windows(bounds.len().min(3)) {
        let stretch = around[0]..around[around.len() - 1];
        let (first, gains) = (stretch.start + 1, learner.gains(stretch.clone(), runner)?);
        let points = (CURVE_POINTS * stretch.len() / steps.len()).max(16);
        found.curves.push(peaks(&gains, points).map(|i| (place(first + i), gains[i])).collect());
        if let [_, step, _] = *around {
            let (low, high) = match jumps.get(&step) {
                Some(earlier) => (step - earlier, step),
                None => {
                    let likely = central(&gains);
                    (step.min(first + likely.start), step.max(first + likely.end - 1))
                }
            };
            let interval = place(low)..=place(high);
            found.changes.push(Change { place: place(step), interval, bits: gains[step - first] });
        }
    }
    Ok(found)
}

/// The index of the highest gain in each of up to `most` equal parts.
fn peaks(gains: &[f64], most: usize) -> impl Iterator<Item = usize> {
    let width = gains.len().div_ceil(most).max(1);
    (0..gains.len()).step_by(width).filter_map(move |start| {
        (start..gains.len().min(start + width)).max_by(|&a, &b| gains[a].total_cmp(&gains[b]))
    })
}

/// The indices that are left when a [`TAIL`] of the posterior is cut from each end.
fn central(gains: &[f64]) -> Range<usize> {
    let best = Split::best(0, gains);
    let in_tail = |sum: &mut f64, gain: &f64| {
        *sum += libm::exp2(gain - best.gain - best.spread);
        (*sum < TAIL).then_some(())
    };
    gains.iter().scan(0.0, in_tail).count()
        ..gains.len() - gains.iter().rev().scan(0.0, in_tail).count()
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;
    use crate::symbols::Symbol;
    use crate::tree::Counts;

    proptest! {
        #[test]
        fn gains_are_those_of_counting_each_part(
            m in 1usize..5,
            depth in 0usize..6,
            draws in vec(prop_oneof![Just(0u32), 0u32..60], 8..60),
        ) {
            let symbols: Vec<Symbol> = draws.iter().map(|draw| draw % m as u32).collect();
            let (prior, runner) = (TreePrior::new(m, depth, None).unwrap(), &Runner::default());
            let counted = |part: &[Symbol]| {
                Counts::new(&[part], prior, runner).unwrap().log2_evidence(runner).unwrap()
            };
            let scored: Vec<u32> = (depth as u32..symbols.len() as u32).collect();
            let steps = StepCells::new(&symbols, &scored, prior, runner).unwrap();
            let mut learner = steps.learner();
            // A short pass first, which is forgotten step by step.
            learner.gains(0..2, runner).unwrap();
            let gains = learner.gains(0..steps.len(), runner).unwrap();
            prop_assert_eq!(gains.len(), steps.len() - 1);
            for (place, gain) in (depth + 1..).zip(gains) {
                let parts = counted(&symbols[..place]) + counted(&symbols[place - depth..]);
                prop_assert!((gain - (parts - counted(&symbols))).abs() < 1e-9);
            }
        }
    }
}
