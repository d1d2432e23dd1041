//! One series, reduced to what the test reads: a rank and an outcome for each step.

use std::iter::repeat;

use serde::{Deserialize, Serialize};

use super::holidays::FilledHolidays;
use super::ranks::{MISSING, RANKS, normal_score, ranks};
use super::schedule::NOWHERE;
use crate::stats::Regression;
use crate::symbols::Symbol;

/// A pair with fewer usable steps than this is not tested.
pub const MIN_STEPS: usize = 8;

/// A series that cannot be tested has no steps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Series {
    /// The rank of each step's scaled move.
    pub ranks: Vec<u8>,
    /// 1 for up, 0 for down, or [`MISSING`] for a step that is left out.
    pub outcomes: Vec<u8>,
    /// For ticks, the ranks offered as a source, and the next lag of each. Otherwise `ranks` are.
    pub news: Option<(Vec<u8>, Vec<u32>)>,
    /// The moves themselves, kept only for Granger's test.
    pub moves: Vec<f64>,
    /// For a series of symbols, which has nothing else.
    pub symbols: Vec<Symbol>,
    pub schedule: usize,
    pub filled: FilledHolidays,
}

impl Series {
    /// Whether a restored series has `steps` steps, with ranks and outcomes in range.
    pub fn is_valid(&self, steps: usize) -> bool {
        let under = |values: &[u8], bound: usize| {
            values.iter().all(|&value| usize::from(value) < bound || value == MISSING)
        };
        [self.ranks.len(), self.outcomes.len()] == [steps; 2]
            && under(&self.ranks, RANKS)
            && under(&self.outcomes, 2)
            && self.news.iter().all(|(ranks, _)| under(ranks, RANKS))
    }

    /// The source's rank `lag - 1` moves before each of `latest`. Lag 0 is the move after it.
    pub fn ranks_at(&self, latest: &[u32], lag: usize, out: &mut Vec<u8>) {
        out.clear();
        let at = |ranks: &[u8], place: usize| ranks.get(place).copied().unwrap_or(MISSING);
        match &self.news {
            Some((ranks, previous)) if lag > 0 => out.extend(latest.iter().map(|&place| {
                let back = |place: u32| previous.get(place as usize).copied().unwrap_or(NOWHERE);
                at(ranks, (1..lag).fold(place, |place, _| back(place)) as usize)
            })),
            news => {
                let ranks = news.as_ref().map_or(&self.ranks, |(ranks, _)| ranks);
                let back = |place: u32| (place as usize).saturating_add(1).wrapping_sub(lag);
                out.extend(latest.iter().map(|&place| at(ranks, back(place))));
            }
        }
    }

    /// Ranks to stratify by when the source keeps another clock, if `ranks` would not do.
    ///
    /// The source's move then overlaps the target's at this lag and at the next two, and could
    /// carry the target's memory of any of them. Ranking the forecast from all three blocks that.
    #[inline(always)]
    pub fn blended_ranks(&self, lag: usize) -> Option<Vec<u8>> {
        let score = |&rank: &u8| if rank == MISSING { 0.0 } else { normal_score(rank) };
        let scores: Vec<f64> = [0.0; 2].into_iter().chain(self.ranks.iter().map(score)).collect();
        let past = |step: usize| [1.0, scores[step + 2], scores[step + 1], scores[step]];
        let outcomes = self.outcomes.iter().skip(lag).enumerate();
        let usable = outcomes.filter(|(_, outcome)| **outcome != MISSING);
        let standard_error = 0.5 / (usable.clone().count() as f64).sqrt();
        let mut weights = Regression::fit(usable.map(|(step, &up)| (past(step), up.into())));
        weights[0] = 0.0;
        if weights[2..].iter().all(|weight| weight.abs() < 2.5 * standard_error) {
            return None;
        }
        let forecast = |step: usize| match self.ranks[step] {
            MISSING => f64::NAN,
            _ => Regression::apply(&weights, &past(step)),
        };
        let forecasts: Vec<f64> = (0..self.ranks.len()).map(forecast).collect();
        Some(ranks(&forecasts, repeat(Regression::apply(&weights, &weights).sqrt())))
    }
}

/// The sign of each move. A zero or missing move is left out, and so is the one after it, whose
/// window really opened earlier.
#[inline(always)]
pub(super) fn directions(moves: &[f64]) -> Vec<u8> {
    let mut outcomes = vec![MISSING; moves.len()];
    for (outcome, pair) in outcomes.iter_mut().skip(1).zip(moves.windows(2)) {
        let usable = (pair[0].abs() > 0.0) & (pair[1].abs() > 0.0);
        *outcome = if usable { u8::from(pair[1] > 0.0) } else { MISSING };
    }
    outcomes
}
