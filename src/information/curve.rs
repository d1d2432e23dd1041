//! Running values in bounded memory.

use serde::{Deserialize, Serialize};

use crate::error::{Result, ensure, make_room};

const MOST_POINTS: usize = 1024;

/// Which running values to keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Running {
    /// At most 1,024, evenly spaced: enough for a plot.
    #[default]
    Thinned,
    /// One for every scored step.
    All,
}

/// Running totals, noted at evenly spaced steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Curve<T> {
    running: Running,
    /// A power of two.
    every: u64,
    steps: u64,
    last: T,
    totals: Vec<T>,
}

impl<T: Copy + Default + std::ops::Add<Output = T>> Curve<T> {
    pub(super) fn new(running: Running) -> Self {
        Self { running, every: 1, steps: 0, last: T::default(), totals: Vec::new() }
    }

    pub(super) fn extend(&mut self, terms: &[T]) -> Result<()> {
        let refusal = "a running value for every step needs more memory than is available";
        make_room(&mut self.totals, terms.len(), refusal)?;
        let (mut steps, mut total) = (self.steps, self.last);
        for &term in terms {
            (steps, total) = (steps + 1, total + term);
            if steps & (self.every - 1) == 0 {
                self.note(total);
            }
        }
        (self.steps, self.last) = (steps, total);
        Ok(())
    }

    fn note(&mut self, total: T) {
        self.totals.push(total);
        if self.running == Running::Thinned && self.totals.len() == MOST_POINTS {
            self.totals = self.totals.iter().copied().skip(1).step_by(2).collect();
            self.every *= 2;
        }
    }

    /// The number of scored steps.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The total over all of them.
    pub fn total(&self) -> T {
        self.last
    }

    /// The number of steps and their total, at each point kept and at the end.
    pub fn points(&self) -> impl Iterator<Item = (u64, T)> {
        let noted = self.totals.iter().zip(1..).map(|(&total, index)| (index * self.every, total));
        noted.chain((self.steps & (self.every - 1) != 0).then_some((self.steps, self.last)))
    }

    pub(super) fn validate(&self) -> Result<()> {
        let noted = self.steps.checked_div(self.every) == Some(self.totals.len() as u64);
        ensure!(noted && self.every.is_power_of_two(), Format, "wrong running values");
        Ok(())
    }
}
