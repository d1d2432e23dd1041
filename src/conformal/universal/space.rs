//! Neighbours in any dimension. Each example lists its nearest, with a few to spare.

use std::cmp::Ordering;

use super::votes::{CandidateEffect, Point, TieBroken};
use crate::Runner;
use crate::conformal::distance::squared_distance;
use crate::error::{Result, ensure};
use crate::simd::Backend;
use crate::symbols::Symbol;

/// Lists grow faster than K does as examples arrive, so with this many to spare few run short.
const SPARE: usize = 16;
const MAX_LISTED: usize = 1 << 25;

pub(super) fn check_size(examples: usize, neighbours: usize) -> Result<()> {
    ensure!(
        examples * neighbours.min(examples) <= MAX_LISTED,
        Limit,
        "{examples} examples with {neighbours} neighbours each are too many; take fewer neighbours"
    );
    Ok(())
}

#[derive(Clone, Copy, Debug)]
struct Neighbour {
    distance: f64,
    row: u32,
    label: Symbol,
}

/// What settles a tie between distances: how much the shift by the tie-breakers lengthens this one.
fn stretch(a: Point, b: Point) -> i64 {
    if a < b { b.1 - a.1 } else { a.1 - b.1 }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Space {
    lists: Vec<Vec<Neighbour>>,
    /// The distance to the end of each list, or infinity if it lists every other example.
    radii: Vec<f64>,
    /// The surveyed candidate's own list.
    own: Vec<Neighbour>,
    /// Where it would go in other lists: the row, the place and the distance.
    entries: Vec<(usize, usize, f64)>,
    all: Vec<Neighbour>,
}

impl Space {
    pub fn bytes(&self) -> usize {
        self.lists.iter().map(|list| size_of_val(&list[..])).sum()
    }

    fn measure(&mut self, examples: &TieBroken, object: &[f64]) {
        self.all.clear();
        Backend::default().run(
            #[inline(always)]
            || {
                for (&label, row) in examples.bag.labels().iter().zip(0..) {
                    let distance = squared_distance(object, examples.bag.object(row as usize));
                    self.all.push(Neighbour { distance, row, label });
                }
            },
        );
    }

    /// The nearest of those measured, in order.
    fn nearest(&mut self, examples: &TieBroken, point: Point, count: usize) -> Vec<Neighbour> {
        let order = |a: &Neighbour, b: &Neighbour| {
            let stretch = |other: &Neighbour| stretch(point, examples.point(other.row as usize));
            a.distance.total_cmp(&b.distance).then_with(|| stretch(a).cmp(&stretch(b)))
        };
        if count < self.all.len() {
            // Any `count` of them bound the rest, and a sample's nearest usually bound them tightly.
            let mut sample: Vec<f64> = self.all.iter().step_by(8).map(|n| n.distance).collect();
            if count / 4 < sample.len() {
                let limit = *sample.select_nth_unstable_by(count / 4, f64::total_cmp).1;
                if self.all.iter().filter(|near| near.distance <= limit).count() > count {
                    self.all.retain(|near| near.distance <= limit);
                }
            }
            self.all.select_nth_unstable_by(count, order);
            self.all.truncate(count);
        }
        self.all.sort_unstable_by(order);
        self.all.clone()
    }

    fn set_radius(&mut self, row: usize, examples: usize) {
        let last = self.lists[row].last().filter(|_| self.lists[row].len() + 1 < examples);
        self.radii[row] = last.map_or(f64::INFINITY, |last| last.distance);
    }

    /// Makes every list hold at least this many neighbours, or all there are.
    pub fn widen(
        &mut self,
        examples: &TieBroken,
        neighbours: usize,
        runner: &Runner,
    ) -> Result<()> {
        let size = examples.bag.len();
        self.lists.resize_with(size, Vec::new);
        self.radii.resize(size, f64::INFINITY);
        for row in 0..size {
            if self.lists[row].len() < neighbours.min(size - 1) {
                self.measure(examples, examples.bag.object(row));
                self.all.swap_remove(row);
                self.lists[row] = self.nearest(examples, examples.point(row), neighbours + SPARE);
                self.set_radius(row, size);
                runner.advance(0)?;
            }
        }
        Ok(())
    }

    /// Calls `visit` with each example's label and its neighbours' votes.
    pub fn for_each(
        &self,
        examples: &TieBroken,
        neighbours: usize,
        mut visit: impl FnMut(Symbol, &[u32]),
    ) {
        let mut votes = vec![0; examples.labels];
        for (list, &label) in self.lists.iter().zip(examples.bag.labels()) {
            count_votes(list, neighbours, &mut votes);
            visit(label, &votes);
        }
    }

    pub fn survey(
        &mut self,
        examples: &TieBroken,
        point: Point,
        neighbours: usize,
        changes: &mut CandidateEffect,
    ) {
        self.measure(examples, point.0);
        self.entries.clear();
        let mut votes = vec![0; examples.labels];
        for (near, _) in
            self.all.iter().zip(&self.radii).filter(|(near, radius)| near.distance <= **radius)
        {
            let row = near.row as usize;
            let (list, centre) = (&self.lists[row], examples.point(row));
            let place =
                list.partition_point(|listed| match listed.distance.total_cmp(&near.distance) {
                    Ordering::Equal => {
                        stretch(centre, examples.point(listed.row as usize))
                            < stretch(centre, point)
                    }
                    order => order.is_lt(),
                });
            if place < list.len() || self.radii[row].is_infinite() {
                self.entries.push((row, place, near.distance));
            }
            if place < neighbours {
                count_votes(list, neighbours, &mut votes);
                changes.note(near.label, &votes, list.get(neighbours - 1).map(|lost| lost.label));
            }
        }
        self.own = self.nearest(examples, point, neighbours + SPARE);
        count_votes(&self.own, neighbours, &mut changes.own);
    }

    /// Takes in the candidate last surveyed, which is now the last example.
    pub fn add_surveyed(&mut self, examples: &TieBroken, neighbours: usize) {
        let (last, size) = (self.lists.len(), examples.bag.len());
        let label = examples.bag.labels()[last];
        for (row, place, distance) in std::mem::take(&mut self.entries) {
            let list = &mut self.lists[row];
            if list.len() == list.capacity() {
                list.reserve_exact(SPARE);
            }
            list.insert(place, Neighbour { distance, row: last as u32, label });
            if list.len() > neighbours + SPARE {
                list.pop();
            }
            self.set_radius(row, size);
        }
        self.lists.push(std::mem::take(&mut self.own));
        self.radii.push(f64::INFINITY);
        self.set_radius(last, size);
    }
}

fn count_votes(list: &[Neighbour], neighbours: usize, votes: &mut [u32]) {
    votes.fill(0);
    list.iter().take(neighbours).for_each(|near| votes[near.label as usize] += 1);
}
