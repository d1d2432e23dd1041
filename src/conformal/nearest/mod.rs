//! The nearest-neighbour ratio.
//!
//! A candidate changes the scores of only those examples that it is nearer to than their present
//! neighbours. Distances are known at first within bounds, and made exact when the bounds leave a
//! comparison open, so results do not depend on how the bounds were found.

mod distances;
mod screen;

use serde::{Deserialize, Serialize};

use distances::NearestDistances;
use screen::{Near, ReachScreen};

use super::distance::squared_distance;
use super::ranks::Ranks;
use crate::Runner;
use crate::error::Result;
use crate::ocm::{
    Bag, CompressionModel, Inspect, Kernel, Listed, Storable, Summary, Tail, check_symbol, reserve,
};
use crate::simd::Backend;
use crate::symbols::Symbol;

/// An example within reach of the candidate.
#[derive(Clone, Copy, Debug)]
struct Reached {
    near: Near,
    label: Symbol,
    score: f64,
    /// Its least score if it shares the candidate's label, and its greatest if it does not.
    extremes: [f64; 2],
}

/// What lies around one object.
#[derive(Clone, Debug, Default)]
struct Surroundings {
    object: Option<Vec<f64>>,
    /// Which of the screened objects it is.
    place: Option<usize>,
    /// The exact distance to the nearest example with each label.
    nearest: Vec<f64>,
    /// The two least of those.
    least: [f64; 2],
    listed: Vec<Near>,
    affected: Vec<Reached>,
}

impl Surroundings {
    fn gaps(&self, label: Symbol) -> NearestDistances {
        let same = self.nearest.get(label as usize).copied().unwrap_or(f64::INFINITY);
        NearestDistances { same, other: self.least[usize::from(same == self.least[0])] }
    }
}

/// Exchangeability, where strangeness is the Euclidean distance to the nearest example with the
/// same label over that to the nearest with another. With no such example a distance is infinite,
/// and so are 0 / 0 and ∞ / ∞.
///
/// A step costs one pass over the examples for all labels together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NearestNeighbours {
    bag: Bag<Symbol>,
    gaps: Vec<NearestDistances>,
    labels: usize,
    label_conditional: bool,
    /// All the scores, or those of each label.
    ranks: Vec<Ranks>,
    #[serde(skip)]
    screen: ReachScreen,
    #[serde(skip)]
    around: Surroundings,
    #[serde(skip)]
    backend: Backend,
}

impl NearestNeighbours {
    /// Ranks a candidate only among those with its label, so the error rate holds for each label.
    pub fn label_conditional() -> Self {
        Self { label_conditional: true, ..Self::default() }
    }

    /// The examples so far.
    pub fn bag(&self) -> &Bag<Symbol> {
        &self.bag
    }

    fn category(&self, label: Symbol) -> usize {
        if self.label_conditional { label as usize } else { 0 }
    }

    fn settle(&self, near: &mut Near, object: &[f64]) -> f64 {
        if near.least != near.most {
            let member = self.bag.object(near.row as usize);
            let exact = self.backend.run(
                #[inline(always)]
                || squared_distance(object, member),
            );
            *near = Near::exact(near.row, exact);
        }
        near.least
    }

    fn survey(&mut self, object: &[f64]) -> Result<()> {
        if self.around.object.as_deref() == Some(object) {
            return Ok(());
        }
        self.bag.check(object)?;
        let Surroundings { mut nearest, mut listed, mut affected, .. } =
            std::mem::take(&mut self.around);
        nearest.clear();
        nearest.resize(self.labels, f64::INFINITY);
        listed.clear();
        affected.clear();
        let place = self.screen.find(object);
        let covered = place.map_or(0, |place| self.screen.list(place, &mut listed));
        self.backend.run(
            #[inline(always)]
            || {
                for row in covered..self.bag.len() {
                    listed.push(Near::exact(
                        row as u32,
                        squared_distance(object, self.bag.object(row)),
                    ));
                }
            },
        );
        let labels = self.bag.labels();
        for near in &listed {
            let nearest = &mut nearest[labels[near.row as usize] as usize];
            *nearest = nearest.min(near.most);
        }
        for mut near in listed.iter().copied() {
            let (gaps, label) = (self.gaps[near.row as usize], labels[near.row as usize]);
            let nearest = &mut nearest[label as usize];
            if near.least < *nearest {
                *nearest = nearest.min(self.settle(&mut near, object));
            }
            if near.least < gaps.reach() {
                let extremes = [true, false].map(|same| gaps.meeting(same, near.least).score());
                affected.push(Reached { near, label, score: gaps.score(), extremes });
            }
        }
        let least = nearest.iter().fold([f64::INFINITY; 2], |[first, second], &distance| {
            [first.min(distance), second.min(first.max(distance))]
        });
        self.around =
            Surroundings { object: Some(object.to_vec()), place, nearest, least, listed, affected };
        Ok(())
    }
}

impl CompressionModel for NearestNeighbours {
    type Label = Symbol;

    fn update(&mut self, object: &[f64], label: Symbol) -> Result<()> {
        check_symbol(label)?;
        self.survey(object)?;
        reserve(&mut self.gaps, 1)?;
        self.bag.push(object, label)?;
        self.labels = self.labels.max(label as usize + 1);
        let category = self.category(label);
        self.ranks.resize_with(self.ranks.len().max(category + 1), Ranks::default);
        for place in 0..self.around.affected.len() {
            let Reached { mut near, label: other, score, .. } = self.around.affected[place];
            let (row, same) = (near.row as usize, other == label);
            if near.least < if same { self.gaps[row].same } else { self.gaps[row].other } {
                self.gaps[row] = self.gaps[row].meeting(same, self.settle(&mut near, object));
                let category = self.category(other);
                self.ranks[category].remove(score);
                self.ranks[category].add(self.gaps[row].score(), 1);
            }
        }
        let own = self.around.gaps(label);
        self.gaps.push(own);
        self.screen.join(self.around.place);
        self.ranks[category].add(own.score(), 1);
        self.around.object = None;
        Ok(())
    }

    fn tail(&mut self, object: &[f64], label: Symbol) -> Result<Tail> {
        check_symbol(label)?;
        self.survey(object)?;
        let category = self.category(label);
        let Some(ranks) = self.ranks.get_mut(category) else { return Ok(Tail::TIED) };
        let own = self.around.gaps(label).score();
        let ((mut greater, mut equal), size) = (ranks.rank(own), ranks.len() + 1);
        let mut affected = std::mem::take(&mut self.around.affected);
        for member in &mut affected {
            // Most scores cannot move as far as the candidate's.
            if (own < member.extremes[0]) | (own > member.extremes[1]) {
                continue;
            }
            let same = member.label == label;
            if self.label_conditional && !same {
                continue;
            }
            let gaps = self.gaps[member.near.row as usize];
            let standing = |distance| gaps.meeting(same, distance).score().total_cmp(&own);
            let mut new = standing(member.near.least);
            if new != standing(member.near.most) {
                new = standing(self.settle(&mut member.near, object));
            }
            greater = greater + usize::from(new.is_gt()) - usize::from(member.score > own);
            equal = equal + usize::from(new.is_eq()) - usize::from(member.score == own);
        }
        self.around.affected = affected;
        Ok(Tail::of_counts(greater, equal + 1, size))
    }

    fn look_ahead(&mut self, objects: &[&[f64]], runner: &Runner) -> Result<()> {
        self.around.object = None;
        self.screen.prepare(objects, &self.bag, &self.gaps, self.labels, runner)
    }
}

impl Inspect for NearestNeighbours {
    fn summary(&self) -> Summary {
        self.bag.listing()
    }

    fn kernel(&self, runner: &Runner) -> Result<Kernel> {
        self.bag.kernel(self.label_conditional, runner)
    }
}

impl Storable for NearestNeighbours {
    fn is_sound(&self) -> bool {
        let is_distance = |distance: f64| distance.is_sign_positive() && !distance.is_nan();
        if !self.bag.is_sound_over(self.labels)
            || self.gaps.len() != self.bag.len()
            || !self.gaps.iter().all(|gaps| is_distance(gaps.same) && is_distance(gaps.other))
        {
            return false;
        }
        let mut ranks = vec![
            Ranks::default();
            if self.label_conditional { self.labels } else { self.labels.min(1) }
        ];
        for (gaps, &label) in self.gaps.iter().zip(self.bag.labels()) {
            ranks[self.category(label)].add(gaps.score(), 1);
        }
        ranks.len() == self.ranks.len()
            && ranks.iter().zip(&self.ranks).all(|(ours, stored)| ours.counts().eq(stored.counts()))
    }

    fn grown_bytes(&self) -> usize {
        let each = size_of::<(NearestDistances, Near, Reached)>();
        let ranks: usize = self.ranks.iter().map(Ranks::bytes).sum();
        self.bag.bytes()
            + 8 * self.bag.width()
            + each * self.bag.len()
            + ranks
            + self.screen.bytes()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::conformal::{Predictor, Request, Rows, Stream};

    #[test]
    fn screening_threads_and_instruction_sets_change_no_bit() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let (steps, width) = (1500, 19);
        let labels: Vec<Symbol> = (0..steps).map(|_| rng.random_range(0..4)).collect();
        let mut draw = |value: fn(f64, usize) -> f64| -> Vec<f64> {
            (0..steps * width).map(|at| value(rng.random(), at / width)).collect()
        };
        let hard_for_single_precision = [
            draw(|u, _| u),
            draw(|u, _| (u * 1.1).floor()),
            draw(|u, row| u + 1e9 * (row % 2) as f64),
            draw(|u, row| u * if row % 300 == 299 { 1e140 } else { 1e-30 }),
            draw(|u, _| u * 1e-160),
        ];
        for values in hard_for_single_precision {
            let mut plain = Predictor::new(NearestNeighbours::default(), 0);
            let mut expected = Vec::new();
            for (object, &label) in values.chunks(width).zip(&labels) {
                expected.extend(plain.p_values(object, 5).unwrap());
                plain.observe(object, label).unwrap();
            }
            for (backend, threads) in Backend::available().zip([1, 3, 2]) {
                let model = NearestNeighbours { backend, ..Default::default() };
                let rows = Rows::new(&values, width).unwrap();
                let runner = Runner::with_threads(threads).unwrap();
                let run = Predictor::new(model, 0).run(
                    &Stream::new(&rows, &labels),
                    Request::labels(5),
                    &runner,
                );
                assert!(run.unwrap().label_p_values == expected);
            }
        }
    }
}
