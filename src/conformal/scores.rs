//! Exchangeable scores that are their own strangeness.

use serde::{Deserialize, Serialize};

use super::calibration::upper_bound;
use super::ranks::Ranks;
use crate::Runner;
use crate::error::{Result, ensure};
use crate::ocm::{
    CompressionModel, DistinctExamples, Inspect, Interval, Kernel, Listed, Outcome, Significance,
    Storable, Summary, Tail, check_symbol,
};
use crate::symbols::Symbol;

/// Each label is a strangeness score, such as a fixed model's error. A step costs O(log n).
///
/// The object is empty, or one symbol: a category, within which alone the score is ranked.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scores {
    categories: Vec<Ranks>,
    last_category: Option<usize>,
}

fn category(object: &[f64]) -> Result<usize> {
    ensure!(object.len() <= 1, "scores take one category each, not {} features", object.len());
    let Some(&value) = object.first() else { return Ok(0) };
    let symbol = Symbol::from_real(value)?;
    check_symbol(symbol).map(|()| symbol as usize)
}

fn check_score(score: f64) -> Result<()> {
    ensure!(!score.is_nan(), "the score is NaN; drop it or fill it in");
    Ok(())
}

impl Scores {
    fn examples_of(&self, category: usize) -> impl Iterator<Item = (Vec<f64>, u64)> {
        let object = self.last_category.map(|_| category as f64);
        let counts = self.categories.get(category).into_iter().flat_map(Ranks::counts);
        counts.map(move |(score, n)| (object.into_iter().chain([score]).collect(), n.into()))
    }
}

impl Listed for Scores {
    fn count(&self) -> usize {
        self.categories.iter().map(Ranks::len).sum()
    }

    fn examples(&self, _: &Runner) -> Result<DistinctExamples<'_>> {
        Ok(Box::new((0..self.categories.len()).flat_map(|category| self.examples_of(category))))
    }
}

impl CompressionModel for Scores {
    type Label = f64;

    fn update(&mut self, object: &[f64], score: f64) -> Result<()> {
        check_score(score)?;
        let category = category(object)?;
        if category >= self.categories.len() {
            self.categories.resize_with(category + 1, Ranks::default);
        }
        let ranks = &mut self.categories[category];
        ensure!(ranks.len() < i32::MAX as usize, Limit, "a bag holds 2^31 examples at most");
        ranks.make_room()?;
        ranks.add(score, 1);
        self.last_category = object.first().map(|_| category);
        Ok(())
    }

    fn tail(&mut self, object: &[f64], score: f64) -> Result<Tail> {
        check_score(score)?;
        Ok(self.categories.get_mut(category(object)?).map_or(Tail::TIED, |ranks| {
            let (greater, equal) = ranks.rank(score);
            Tail::of_counts(greater, equal + 1, ranks.len() + 1)
        }))
    }

    fn interval(&mut self, object: &[f64], level: Significance, theta: f64) -> Result<Interval> {
        let ranks = self.categories.get(category(object)?);
        let held = ranks.map_or(0, Ranks::len);
        let upper = upper_bound(held, level, theta, |above| ranks?.descending(above));
        Ok(upper.map_or(Interval::EMPTY, |upper| Interval { upper, ..Interval::ALL }))
    }

    fn prefetch(&self, categories: &[f64], scores: &[impl Outcome]) {
        Ranks::prefetch(scores.iter().enumerate().filter_map(|(row, score)| {
            let category = categories.get(row).map_or(0, |&category| category as usize);
            Some((self.categories.get(category)?, score.to_real()))
        }));
    }
}

impl Inspect for Scores {
    fn summary(&self) -> Summary {
        self.listing()
    }

    fn kernel(&self, runner: &Runner) -> Result<Kernel> {
        Kernel::of_counts(self.examples_of(self.last_category.unwrap_or(0)), runner)
    }
}

impl Storable for Scores {
    /// Ranks are checked as they are read.
    fn is_sound(&self) -> bool {
        true
    }

    fn grown_bytes(&self) -> usize {
        self.categories.iter().map(Ranks::bytes).sum()
    }
}
