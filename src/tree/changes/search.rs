//! The search for the most probable changes.
//!
//! Windows of many widths each propose their best change, so that short segments are seen as well
//! as long ones (seeded binary segmentation). The proposals are then added to, thinned and moved
//! until none of that raises the posterior.

use std::collections::BTreeSet;
use std::ops::Range;

use hashbrown::HashMap;

use super::evidence::{Learner, StepCells};
use crate::Runner;
use crate::error::Result;

/// The prior odds against one more change, wherever it falls, in bits.
const ODDS_AGAINST: f64 = 1.0;
/// The further odds against the first. Without them, short sequences show too many false ones.
const ODDS_AGAINST_ANY: f64 = 3.0;
/// A window sees only part of the evidence, so it may propose a change that is this many bits short.
const SLACK: f64 = 5.0;
/// Widths fall by a fixed ratio from the whole length towards `NARROWEST` steps. There are always
/// as many, which keeps the time linear.
const WIDTHS: u32 = 8;
const NARROWEST: f64 = 24.0;
const GREATEST_RATIO: f64 = 3.0;
/// How many neighbouring changes can be dropped together.
const MOST_DROPPED: usize = 2;
const MOST_ROUNDS: usize = 12;

/// The best place for one change within a stretch.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub step: usize,
    /// The bits that it saves.
    pub gain: f64,
    /// The log of the number of places that are about as good.
    pub spread: f64,
}

impl Split {
    /// From the gains of a stretch of at least two steps, which begins at `start`.
    pub fn best(start: usize, gains: &[f64]) -> Self {
        let best =
            (0..gains.len()).fold(0, |best, i| if gains[i] > gains[best] { i } else { best });
        let near = gains.iter().map(|gain| gain - gains[best]).filter(|&loss| loss > -40.0);
        let spread = libm::log2(near.map(libm::exp2).sum());
        Self { step: start + 1 + best, gain: gains[best], spread }
    }

    /// The log of its Bayes factor summed over places.
    fn support(&self) -> f64 {
        self.gain + self.spread
    }
}

pub(super) struct Search<'a, 'r> {
    steps: &'a StepCells,
    learner: Learner<'a>,
    runner: &'a Runner<'r>,
    /// Minus the log prior odds of a change at a given step.
    cost: f64,
    /// In ascending order.
    changes: Vec<Split>,
    /// Most stretches stay the same from round to round.
    splits: HashMap<Range<usize>, Split>,
    evidence: HashMap<Range<usize>, f64>,
}

impl<'a, 'r> Search<'a, 'r> {
    /// The steps at which segments begin, and then the number of steps.
    pub fn run(steps: &'a StepCells, runner: &'a Runner<'r>) -> Result<Vec<usize>> {
        let (learner, cost) = (steps.learner(), libm::log2(steps.len() as f64) + ODDS_AGAINST);
        let (changes, splits, evidence) = Default::default();
        let mut search = Self { steps, learner, runner, cost, changes, splits, evidence };
        search.propose()?;
        for _ in 0..MOST_ROUNDS {
            let before = search.bounds();
            search.add()?;
            search.settle()?;
            if search.bounds() == before {
                break;
            }
        }
        if search.log2_odds()? <= 0.0 {
            search.changes.clear();
        }
        Ok(search.bounds())
    }

    /// The log posterior odds of all the changes against none.
    fn log2_odds(&mut self) -> Result<f64> {
        let priors: f64 = self.changes.iter().map(|change| change.spread - self.cost).sum();
        let mut odds = priors - ODDS_AGAINST_ANY - self.evidence(0, &[self.steps.len()])?[0];
        for segment in self.bounds().windows(2) {
            odds += self.evidence(segment[0], &segment[1..])?[0];
        }
        Ok(odds)
    }

    fn bounds(&self) -> Vec<usize> {
        let inner = self.changes.iter().map(|change| change.step);
        [0].into_iter().chain(inner).chain([self.steps.len()]).collect()
    }

    /// Takes each window's best change, the strongest first, unless the window already has one.
    fn propose(&mut self) -> Result<()> {
        let (len, runner) = (self.steps.len(), self.runner);
        let ratio = libm::pow(len as f64 / NARROWEST, 1.0 / f64::from(WIDTHS - 1));
        let ratio = ratio.clamp(1.0, GREATEST_RATIO);
        let widths =
            (0..WIDTHS).map(|level| (len as f64 / libm::pow(ratio, level.into())) as usize);
        let windows: Vec<Range<usize>> = widths
            .filter(|&width| width > 1)
            .flat_map(|width| {
                let moves = (2 * (len - width)).div_ceil(width);
                let starts = (0..=moves).map(move |i| (len - width) * i / moves.max(1));
                starts.map(move |start| start..start + width)
            })
            .collect();
        runner.begin(windows.iter().map(Range::len).sum());
        let best = |learner: &mut Learner, window: Range<usize>| {
            let split = Split::best(window.start, &learner.gains(window.clone(), runner)?);
            runner.advance(window.len()).map(|()| (window, split))
        };
        let mut found = runner.map_with(windows, || self.steps.learner(), best)?;
        self.splits.extend(found.first().cloned());
        found.retain(|(_, split)| split.support() > self.cost - SLACK);
        found.sort_by(|a, b| b.1.support().total_cmp(&a.1.support()));
        let mut taken = BTreeSet::new();
        for (window, split) in found {
            if taken.range(window).next().is_none() {
                taken.insert(split.step);
                self.changes.push(split);
            }
        }
        self.changes.sort_by_key(|change| change.step);
        Ok(())
    }

    fn split(&mut self, stretch: Range<usize>) -> Result<Split> {
        if let Some(&split) = self.splits.get(&stretch) {
            return Ok(split);
        }
        let split = Split::best(stretch.start, &self.learner.gains(stretch.clone(), self.runner)?);
        self.splits.insert(stretch, split);
        Ok(split)
    }

    /// Adds a change to each segment that is more probable with one.
    fn add(&mut self) -> Result<()> {
        for ends in self.bounds().windows(2).filter(|ends| ends[1] - ends[0] > 1) {
            let split = self.split(ends[0]..ends[1])?;
            self.changes.extend((split.support() > self.cost).then_some(split));
        }
        self.changes.sort_by_key(|change| change.step);
        Ok(())
    }

    /// Thins the changes and moves each to the best place between its neighbours, until they rest.
    fn settle(&mut self) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            let mut bounds = self.bounds();
            for index in 0..self.changes.len() {
                self.changes[index] = self.split(bounds[index]..bounds[index + 2])?;
                bounds[index + 1] = self.changes[index].step;
            }
            let before = self.changes.len();
            self.thin()?;
            if self.changes.len() == before {
                break;
            }
        }
        Ok(())
    }

    /// The log evidence of the segments from `start` to each of the ascending `ends`.
    fn evidence(&mut self, start: usize, ends: &[usize]) -> Result<Vec<f64>> {
        let known = ends.iter().map(|&end| self.evidence.get(&(start..end)).copied());
        if let Some(logs) = known.collect() {
            return Ok(logs);
        }
        let logs = self.learner.evidence(start, ends, self.runner)?;
        self.evidence.extend(ends.iter().zip(&logs).map(|(&end, &log)| (start..end, log)));
        Ok(logs)
    }

    /// Keeps the most probable subset of the changes, by dynamic programming. The two ends of a
    /// short segment may each be needed while the other stays, and yet be better dropped together.
    fn thin(&mut self) -> Result<()> {
        if self.changes.is_empty() {
            return Ok(());
        }
        let bounds = self.bounds();
        let last = bounds.len() - 1;
        // For each bound: the best log posterior of what precedes it, and the bound before it.
        let mut best = vec![(f64::NEG_INFINITY, 0); last + 1];
        for from in 0..last {
            let so_far = match from.checked_sub(1) {
                Some(change) => best[from].0 + self.changes[change].spread - self.cost,
                None => 0.0,
            };
            let reach = last.min(from + 1 + MOST_DROPPED);
            for (to, log) in
                (from + 1..).zip(self.evidence(bounds[from], &bounds[from + 1..=reach])?)
            {
                if so_far + log > best[to].0 {
                    best[to] = (so_far + log, from);
                }
            }
        }
        let kept = std::iter::successors(Some(best[last].1), |&bound| Some(best[bound].1));
        self.changes = kept.take_while(|&bound| bound > 0).map(|b| self.changes[b - 1]).collect();
        self.changes.reverse();
        Ok(())
    }
}
