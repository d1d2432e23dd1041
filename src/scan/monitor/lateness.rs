//! Whether series with unknown clocks close at different hours. A late close goes with the others'
//! next move, and an early one with their last.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunningLateness {
    /// For each series: its last move, how far it has been ahead of the rest, and the variance of that.
    series: Vec<[f32; 3]>,
    last_total: f32,
}

impl RunningLateness {
    pub fn new(series: usize) -> Self {
        Self { series: vec![[0.0; 3]; series], last_total: 0.0 }
    }

    /// `side` is -1 for a series that moves against the rest.
    pub fn learn(&mut self, moves: &[f32], side: impl Fn(usize) -> f32) {
        let moves = moves.iter().enumerate().map(|(series, x)| side(series) * x);
        let total: f32 = moves.clone().sum();
        for ([last, ahead, variance], now) in self.series.iter_mut().zip(moves) {
            // Its own part in the total cancels.
            let term = *last * total - now * self.last_total;
            (*last, *ahead, *variance) = (now, *ahead + term, *variance + term * term);
        }
        self.last_total = total;
    }

    /// Whether the series are further ahead or behind than chance and a few true links explain.
    pub fn differs(&self) -> bool {
        let squares =
            self.series.iter().map(|[_, ahead, variance]| ahead * ahead / variance.max(1.0));
        let count = self.series.len() as f32;
        squares.sum::<f32>() > 1.5 * count + 3.0 * (2.0 * count).sqrt()
    }

    pub fn is_valid(&self, series: usize) -> bool {
        self.series.len() == series
    }
}
