//! The latest scores, in order of size.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::conformal::calibration::upper_bound;
use crate::ocm::Significance;

/// The scores that are ranked. A small error rate takes more, so that ten lie past the bound.
pub(super) const WINDOW: usize = 750;

/// Single precision halves the state, and a quantile of a few hundred scores is far less exact.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "VecDeque<f32>", into = "VecDeque<f32>")]
pub(super) struct ScoreWindow {
    oldest_first: VecDeque<f32>,
    sorted: Vec<f32>,
}

fn single(score: f64) -> f32 {
    (score as f32).min(f32::MAX)
}

impl ScoreWindow {
    /// The conformal bound on the next score. It is infinite if there are too few.
    pub fn bound(&self, level: Significance) -> f64 {
        let descending = |above| self.sorted.iter().nth_back(above).map(|&score| score.into());
        upper_bound(self.sorted.len(), level, 1.0, descending).unwrap_or(0.0)
    }

    /// Adds a score, and drops the oldest if there would be more than `most`.
    pub fn push(&mut self, score: f64, most: usize) {
        let score = single(score);
        let place = self.sorted.partition_point(|&held| held < score);
        let oldest = if self.sorted.len() < most { None } else { self.oldest_first.pop_front() };
        self.oldest_first.push_back(score);
        // Only the scores between the two places need to move.
        match oldest.map(|oldest| self.sorted.partition_point(|&held| held < oldest)) {
            None => self.sorted.insert(place, score),
            Some(gap) if gap < place => {
                self.sorted.copy_within(gap + 1..place, gap);
                self.sorted[place - 1] = score;
            }
            Some(gap) => {
                self.sorted.copy_within(place..gap, place + 1);
                self.sorted[place] = score;
            }
        }
    }

    /// The median of the scores that are not 0, if there are three or more.
    pub fn typical(&self) -> Option<f64> {
        let positive = &self.sorted[self.sorted.partition_point(|&score| score == 0.0)..];
        (positive.len() >= 3).then(|| positive[positive.len() / 2].into())
    }

    pub fn multiply(&mut self, factor: f64) {
        let scores = self.oldest_first.iter_mut().chain(&mut self.sorted);
        scores.for_each(|score| *score = single(f64::from(*score) * factor));
    }

    pub fn is_sound(&self) -> bool {
        self.sorted.iter().all(|score| (0.0..f32::INFINITY).contains(score))
    }
}

impl From<VecDeque<f32>> for ScoreWindow {
    fn from(mut oldest_first: VecDeque<f32>) -> Self {
        oldest_first.retain(|score| !score.is_nan());
        let mut sorted = Vec::from(oldest_first.clone());
        sorted.sort_unstable_by(f32::total_cmp);
        Self { oldest_first, sorted }
    }
}

impl From<ScoreWindow> for VecDeque<f32> {
    /// Places that are still empty hold NaN, so that stored state has one size from the start.
    fn from(ScoreWindow { mut oldest_first, .. }: ScoreWindow) -> Self {
        oldest_first.resize(WINDOW.max(oldest_first.len()), f32::NAN);
        oldest_first
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conformal::Calibration;

    #[test]
    fn the_bound_is_that_of_the_latest_scores() {
        let scores: Vec<f64> = (0..400).map(|at| f64::from(at * at % 47)).collect();
        let mut window = ScoreWindow::default();
        for (at, &score) in scores.iter().enumerate() {
            let latest = Calibration::new(scores[at.saturating_sub(30)..at].to_vec()).unwrap();
            for level in [0.05, 0.3, 0.9].map(|rate| Significance::new(rate).unwrap()) {
                assert_eq!(window.bound(level), latest.bound(level));
            }
            window.push(score, 30);
        }
    }
}
