//! The votes of each example's neighbours, and how a candidate would change them.

use serde::{Deserialize, Serialize};

use crate::ocm::Bag;
use crate::symbols::Symbol;

/// The examples with their tie-breakers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct TieBroken {
    pub bag: Bag<Symbol>,
    pub breakers: Vec<i64>,
    pub labels: usize,
}

/// An object and its tie-breaker.
pub(super) type Point<'a> = (&'a [f64], i64);

impl TieBroken {
    pub fn point(&self, row: usize) -> Point<'_> {
        (self.bag.object(row), self.breakers[row])
    }
}

/// The commonest label among some neighbours, the least if several tie.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Winner {
    pub label: Symbol,
    pub votes: u32,
}

impl Winner {
    pub fn of(votes: &[u32]) -> Self {
        votes
            .iter()
            .zip(0..)
            .fold(Self::default(), |best, (&votes, label)| best.against(label, votes))
    }

    pub fn against(self, label: Symbol, votes: u32) -> Self {
        let wins = votes > self.votes || (votes == self.votes && label < self.label);
        if wins { Self { label, votes } } else { self }
    }

    pub fn score(self, label: Symbol) -> i64 {
        if label == self.label { -i64::from(self.votes) } else { self.votes.into() }
    }
}

/// An example that would count the candidate among its neighbours.
#[derive(Clone, Copy, Debug)]
pub(super) struct Affected {
    pub label: Symbol,
    pub score: i64,
    /// The winner among the neighbours that it keeps.
    pub winner: Winner,
}

/// What a candidate would change.
#[derive(Clone, Debug, Default)]
pub(super) struct CandidateEffect {
    pub object: Option<Vec<f64>>,
    /// The votes of the candidate's own neighbours.
    pub own: Vec<u32>,
    pub winner: Winner,
    pub affected: Vec<Affected>,
    /// For each affected example, the votes of the neighbours that it keeps.
    pub votes: Vec<u32>,
}

impl CandidateEffect {
    /// Notes an example, its present votes, and the label of the neighbour that it would lose.
    pub fn note(&mut self, label: Symbol, votes: &[u32], lost: Option<Symbol>) {
        let start = self.votes.len();
        self.votes.extend_from_slice(votes);
        if let Some(lost) = lost {
            self.votes[start + lost as usize] -= 1;
        }
        let (score, winner) = (Winner::of(votes).score(label), Winner::of(&self.votes[start..]));
        self.affected.push(Affected { label, score, winner });
    }

    /// Each affected example's label, present score, and score beside a candidate with `label`.
    pub fn scores(&self, label: Symbol) -> impl Iterator<Item = (Symbol, i64, i64)> {
        let votes = self.votes.chunks(self.own.len().max(1));
        self.affected.iter().zip(votes).map(move |(member, votes)| {
            let votes = votes.get(label as usize).map_or(1, |votes| votes + 1);
            (member.label, member.score, member.winner.against(label, votes).score(member.label))
        })
    }
}
