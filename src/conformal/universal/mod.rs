//! The universal nearest-neighbours measure.
//!
//! Each object is moved by an infinitesimal multiple of a random tie-breaker, so that no two
//! distances tie and arrival order never matters.

mod line;
mod space;
mod votes;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use line::Line;
use space::Space;
use votes::{CandidateEffect, TieBroken, Winner};

use crate::Runner;
use crate::error::{Result, ensure};
use crate::ocm::{
    Bag, CompressionModel, Inspect, Kernel, Listed, Outcome, Storable, Summary, Tail, check_symbol,
    reserve,
};
use crate::symbols::Symbol;

/// How many examples have each score, in each category.
#[derive(Clone, Debug, Default)]
struct ScoreCounts {
    /// The number of neighbours that the scores are for, or 0 if there are no scores yet.
    neighbours: usize,
    counts: Vec<Vec<usize>>,
}

impl ScoreCounts {
    fn place(&self, score: i64) -> usize {
        (score + self.neighbours as i64) as usize
    }

    fn count(&mut self, category: usize, score: i64) -> &mut usize {
        if category >= self.counts.len() {
            self.counts.resize(category + 1, Vec::new());
        }
        let place = self.place(score);
        self.counts[category].resize(2 * self.neighbours + 1, 0);
        &mut self.counts[category][place]
    }
}

/// Exchangeability, where an example is strange if its K nearest neighbours agree on another
/// label, and ordinary if they agree on its own (Vovk, 2004).
///
/// With K growing as the root of n, the share of uncertain predictions falls to the least that any
/// valid predictor can have, whatever the distribution. In one dimension a step costs
/// O(log n + K); in more it costs one pass over the examples, and memory is O(nK).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Universal {
    fixed: Option<usize>,
    label_conditional: bool,
    rng: Xoshiro256PlusPlus,
    next_breaker: i64,
    examples: TieBroken,
    #[serde(skip)]
    line: Line,
    #[serde(skip)]
    space: Space,
    #[serde(skip)]
    tally: ScoreCounts,
    #[serde(skip)]
    changes: CandidateEffect,
}

impl Universal {
    /// Takes this many `neighbours`, or else the root of the bag's size, rounded up. `seed` fixes
    /// the tie-breakers.
    pub fn new(neighbours: Option<usize>, seed: u64) -> Result<Self> {
        ensure!(neighbours != Some(0), "neighbours must be at least 1");
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed ^ u64::from_le_bytes(*b"breakers"));
        let next_breaker = (rng.next_u64() >> 2) as i64;
        let (examples, line, space, tally, changes) = Default::default();
        let (fixed, label_conditional) = (neighbours, false);
        Ok(Self {
            fixed,
            label_conditional,
            rng,
            next_breaker,
            examples,
            line,
            space,
            tally,
            changes,
        })
    }

    /// Ranks a candidate only among those with its label, so the error rate holds for each label.
    pub fn label_conditional(self) -> Self {
        Self { label_conditional: true, tally: ScoreCounts::default(), ..self }
    }

    /// The examples so far.
    pub fn bag(&self) -> &Bag<Symbol> {
        &self.examples.bag
    }

    fn category(&self, label: Symbol) -> usize {
        if self.label_conditional { label as usize } else { 0 }
    }

    /// The number of neighbours in a bag of `size`. A number past the size changes no score, so it is
    /// capped, at a value that seldom moves.
    fn neighbours(&self, size: usize) -> usize {
        self.fixed.unwrap_or((size - 1).isqrt() + 1).min(size.next_power_of_two())
    }

    fn is_on_a_line(&self) -> bool {
        self.examples.bag.width() == 1
    }

    fn survey(&mut self, object: &[f64]) -> Result<()> {
        if self.changes.object.as_deref() == Some(object) {
            return Ok(());
        }
        self.examples.bag.check(object)?;
        let neighbours = self.neighbours(self.examples.bag.len() + 1);
        if self.tally.neighbours != neighbours {
            self.recount(neighbours)?;
        }
        let (point, on_a_line) = ((object, self.next_breaker), self.is_on_a_line());
        let changes = &mut self.changes;
        changes.affected.clear();
        changes.votes.clear();
        changes.own.clear();
        changes.own.resize(self.examples.labels, 0);
        if on_a_line {
            self.line.survey(point, neighbours, changes);
        } else {
            self.space.survey(&self.examples, point, neighbours, changes);
        }
        changes.winner = Winner::of(&changes.own);
        changes.object = Some(object.to_vec());
        Ok(())
    }

    /// Scores every example afresh, for a new number of neighbours.
    fn recount(&mut self, neighbours: usize) -> Result<()> {
        let mut tally = ScoreCounts { neighbours, counts: Vec::new() };
        if self.is_on_a_line() {
            self.line.catch_up(&self.examples);
        } else {
            self.space.widen(&self.examples, neighbours, &Runner::default())?;
        }
        let count = |label, votes: &[u32]| {
            *tally.count(self.category(label), Winner::of(votes).score(label)) += 1;
        };
        if self.is_on_a_line() {
            self.line.for_each(neighbours, self.examples.labels, count);
        } else {
            self.space.for_each(&self.examples, neighbours, count);
        }
        self.tally = tally;
        Ok(())
    }
}

impl CompressionModel for Universal {
    type Label = Symbol;

    fn update(&mut self, object: &[f64], label: Symbol) -> Result<()> {
        check_symbol(label)?;
        self.survey(object)?;
        reserve(&mut self.examples.breakers, 1)?;
        let neighbours = self.tally.neighbours;
        if object.len() != 1 {
            space::check_size(self.examples.bag.len() + 1, neighbours)?;
        }
        self.examples.bag.push(object, label)?;
        self.examples.breakers.push(self.next_breaker);
        self.examples.labels = self.examples.labels.max(label as usize + 1);
        self.next_breaker = (self.rng.next_u64() >> 2) as i64;
        if self.is_on_a_line() {
            self.line.catch_up(&self.examples);
        } else {
            self.space.add_surveyed(&self.examples, neighbours);
        }
        for (member, before, after) in self.changes.scores(label) {
            let category = self.category(member);
            *self.tally.count(category, before) -= 1;
            *self.tally.count(category, after) += 1;
        }
        *self.tally.count(self.category(label), self.changes.winner.score(label)) += 1;
        self.changes.object = None;
        Ok(())
    }

    fn tail(&mut self, object: &[f64], label: Symbol) -> Result<Tail> {
        check_symbol(label)?;
        self.survey(object)?;
        let counts =
            self.tally.counts.get(self.category(label)).filter(|counts| !counts.is_empty());
        let Some(counts) = counts else { return Ok(Tail::TIED) };
        let own = self.changes.winner.score(label);
        let place = self.tally.place(own);
        let (mut greater, mut equal) = (counts[place + 1..].iter().sum::<usize>(), counts[place]);
        for (member, before, after) in self.changes.scores(label) {
            if self.category(member) == self.category(label) {
                greater = greater + usize::from(after > own) - usize::from(before > own);
                equal = equal + usize::from(after == own) - usize::from(before == own);
            }
        }
        Ok(Tail::of_counts(greater, equal + 1, counts.iter().sum::<usize>() + 1))
    }

    fn check_limits(
        &self,
        width: usize,
        labels: &[impl Outcome],
        delay: &dyn Fn(usize) -> Option<u64>,
        _: &Runner,
    ) -> Result<()> {
        let is_learnt = |&row: &usize| {
            !labels[row].to_real().is_nan()
                && delay(row).is_some_and(|delay| delay < (labels.len() - row) as u64)
        };
        let size = self.bag().len() + (0..labels.len()).filter(is_learnt).count();
        if width == 1 { Ok(()) } else { space::check_size(size, self.neighbours(size.max(1))) }
    }

    fn look_ahead(&mut self, objects: &[&[f64]], runner: &Runner) -> Result<()> {
        if self.is_on_a_line() {
            return Ok(());
        }
        self.changes.object = None;
        let neighbours = self.neighbours(self.examples.bag.len() + objects.len() + 1);
        self.space.widen(&self.examples, neighbours, runner)
    }
}

impl Inspect for Universal {
    fn summary(&self) -> Summary {
        self.examples.bag.listing()
    }

    fn kernel(&self, runner: &Runner) -> Result<Kernel> {
        self.examples.bag.kernel(self.label_conditional, runner)
    }
}

impl Storable for Universal {
    fn is_sound(&self) -> bool {
        let TieBroken { bag, breakers, labels } = &self.examples;
        bag.is_sound_over(*labels)
            && self.fixed != Some(0)
            && breakers.len() == bag.len()
            && breakers.iter().chain([&self.next_breaker]).all(|it| (0..1 << 62).contains(it))
    }

    fn grown_bytes(&self) -> usize {
        // The tie-breakers, and each example's share of the line or the space.
        let each = 96 * self.bag().len();
        self.bag().bytes() + each + self.space.bytes() + size_of_val(&self.changes.votes[..])
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// The tail of the last example, straight from the definition.
    fn slow_tail(examples: &TieBroken, fixed: Option<usize>, label_conditional: bool) -> Tail {
        let (size, labels) = (examples.bag.len(), examples.bag.labels());
        let neighbours = fixed.unwrap_or((size as f64).sqrt().ceil() as usize);
        let score = |row: usize| {
            // An infinitesimal shift, with whole coordinates and integer arithmetic.
            let key = |&other: &usize| {
                let (a, b) = (examples.point(row), examples.point(other));
                let squares: f64 = a.0.iter().zip(b.0).map(|(a, b)| (a - b).powi(2)).sum();
                (squares as i64, if a < b { b.1 - a.1 } else { a.1 - b.1 })
            };
            let mut others: Vec<usize> = (0..size).filter(|&other| other != row).collect();
            others.sort_by_key(key);
            let mut votes = [0; 4];
            others.iter().take(neighbours).for_each(|&other| votes[labels[other] as usize] += 1);
            let most = *votes.iter().max().unwrap();
            if votes.iter().position(|&votes| votes == most) == Some(labels[row] as usize) {
                -most
            } else {
                most
            }
        };
        let peers = (0..size).filter(|&row| !label_conditional || labels[row] == labels[size - 1]);
        let (scores, own): (Vec<i32>, i32) = (peers.map(score).collect(), score(size - 1));
        let count = |keep: fn(&i32, &i32) -> bool| scores.iter().filter(|s| keep(s, &own)).count();
        Tail::of_counts(count(i32::gt), count(i32::eq), scores.len())
    }

    #[test]
    fn running_scores_equal_the_definition() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let cases =
            [(None, 5, 0), (Some(1), 1000, 0), (Some(4), 9, 0), (Some(500), 9, 0), (None, 9, 3)];
        for (width, label_conditional) in [(1, false), (1, true), (2, false), (2, true), (0, false)]
        {
            for (fixed, values, drift) in cases {
                let mut model =
                    Universal { label_conditional, ..Universal::new(fixed, 1).unwrap() };
                for step in 0..70 {
                    let mut coordinate = |_| f64::from(rng.random_range(0..values) + drift * step);
                    let object: Vec<f64> = (0..width).map(&mut coordinate).collect();
                    for label in [rng.random_range(0..3), 3] {
                        let mut with = model.examples.clone();
                        with.bag.push(&object, label).unwrap();
                        with.breakers.push(model.next_breaker);
                        let expected = slow_tail(&with, fixed, label_conditional);
                        assert_eq!(model.tail(&object, label).unwrap(), expected);
                    }
                    model.update(&object, rng.random_range(0..3)).unwrap();
                }
            }
        }
    }

    #[test]
    fn the_worked_example() {
        let mut model = Universal::new(Some(3), 0).unwrap();
        [0.0, 1.0, 3.0, 12.0].iter().for_each(|&x| model.update(&[x], 0).unwrap());
        assert_eq!(model.tail(&[7.0], 1).unwrap(), Tail::of_counts(0, 1, 5));
    }
}
