//! Neighbours in one dimension, where each neighbourhood is a window of the sorted examples.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::votes::{CandidateEffect, Point, TieBroken};
use crate::symbols::Symbol;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Position {
    value: f64,
    breaker: i64,
}

impl Position {
    fn of((object, breaker): Point) -> Self {
        // Adding zero turns -0 into 0, which `total_cmp` would tell apart.
        Self { value: object[0] + 0.0, breaker }
    }

    /// The distance up to `later`, with its rounding error, so that distances compare exactly.
    fn up_to(self, later: Self) -> (f64, f64, i64) {
        let rounded = later.value - self.value;
        let taken = later.value - rounded;
        let error = (later.value - (rounded + taken)) + (taken - self.value);
        (rounded, error, later.breaker - self.breaker)
    }

    fn is_nearer_the_left(self, left: Self, right: Self) -> bool {
        left.up_to(self) < self.up_to(right)
    }
}

impl Eq for Position {}

impl Ord for Position {
    fn cmp(&self, other: &Self) -> Ordering {
        self.value.total_cmp(&other.value).then(self.breaker.cmp(&other.breaker))
    }
}

impl PartialOrd for Position {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

type LinePoint = (Position, Symbol);

#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    sorted: BTreeMap<Position, Symbol>,
    rows: usize,
    nearby: Vec<LinePoint>,
}

impl Line {
    pub fn catch_up(&mut self, examples: &TieBroken) {
        for (row, &label) in examples.bag.labels().iter().enumerate().skip(self.rows) {
            self.sorted.insert(Position::of(examples.point(row)), label);
        }
        self.rows = examples.bag.len();
    }

    /// Calls `visit` with each example's label and its neighbours' votes.
    pub fn for_each(
        &self,
        neighbours: usize,
        labels: usize,
        mut visit: impl FnMut(Symbol, &[u32]),
    ) {
        let members: Vec<LinePoint> = self.sorted.iter().map(|(&at, &label)| (at, label)).collect();
        slide(&members, 0..members.len(), neighbours, labels, |member, _, votes| {
            visit(member.1, votes)
        });
    }

    pub fn survey(&mut self, point: Point, neighbours: usize, changes: &mut CandidateEffect) {
        // It can affect those within K places, whose own neighbours lie within K more.
        let candidate = Position::of(point);
        let member = |(&at, &label): (&Position, &Symbol)| (at, label);
        self.nearby.clear();
        self.nearby.extend(self.sorted.range(..candidate).rev().take(2 * neighbours).map(member));
        self.nearby.reverse();
        let middle = self.nearby.len();
        self.nearby.extend(self.sorted.range(candidate..).take(2 * neighbours).map(member));
        let nearby = &self.nearby[..];

        let (mut left, mut right) = (middle, middle);
        for _ in 0..neighbours.min(nearby.len()) {
            if right == nearby.len()
                || (left > 0 && candidate.is_nearer_the_left(nearby[left - 1].0, nearby[right].0))
            {
                left -= 1;
            } else {
                right += 1;
            }
        }
        nearby[left..right].iter().for_each(|member| changes.own[member.1 as usize] += 1);

        let within = middle.saturating_sub(neighbours)..nearby.len().min(middle + neighbours);
        slide(nearby, within, neighbours, changes.own.len(), |(at, label), window, votes| {
            if window.len() <= neighbours {
                return changes.note(label, votes, None);
            }
            let (first, last) = (window[0], window[neighbours]);
            let distance = |other: Position| at.min(other).up_to(at.max(other));
            let first_is_furthest =
                last.0 == at || (first.0 != at && !at.is_nearer_the_left(first.0, last.0));
            let furthest = if first_is_furthest { first } else { last };
            if distance(candidate) < distance(furthest.0) {
                changes.note(label, votes, Some(furthest.1));
            }
        });
    }
}

/// Calls `visit` with each member in `within`, the window of it and its neighbours, and their votes.
fn slide(
    members: &[LinePoint],
    within: std::ops::Range<usize>,
    neighbours: usize,
    labels: usize,
    mut visit: impl FnMut(LinePoint, &[LinePoint], &[u32]),
) {
    let size = members.len().min(neighbours + 1);
    let mut start = within.start.saturating_sub(neighbours).min(members.len() - size);
    let mut votes = vec![0; labels];
    members[start..start + size].iter().for_each(|member| votes[member.1 as usize] += 1);
    for place in within {
        let (at, label) = members[place];
        while let Some(next) = members.get(start + size)
            && start < place
            && (start + size <= place || !at.is_nearer_the_left(members[start].0, next.0))
        {
            votes[members[start].1 as usize] -= 1;
            votes[next.1 as usize] += 1;
            start += 1;
        }
        votes[label as usize] -= 1;
        visit((at, label), &members[start..start + size], &votes);
        votes[label as usize] += 1;
    }
}
