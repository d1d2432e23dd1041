//! The ways of reading a source's past.

use std::borrow::Cow;

use super::table::Strata;
use super::tails::NullLaw;
use crate::Runner;
use crate::causality::codes::Codes;
use crate::error::Result;

/// Which of the source's symbols a reading takes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reach {
    pub lag: usize,
    /// All of them up to `lag`, rather than that one alone.
    pub is_word: bool,
}

impl Reach {
    /// Every reach up to `depth`, the fullest last.
    pub fn all(depth: usize) -> impl Iterator<Item = Self> {
        let both = |lag| [false, true].map(|is_word| Self { lag, is_word });
        (1..=depth).flat_map(both).skip(1)
    }

    /// `base`, refined by the symbols of `series` that each reach takes.
    pub fn refine<T>(
        depth: usize,
        (base, series): (&Codes, &Codes),
        runner: &Runner,
        mut finish: impl FnMut(Codes) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut word = Cow::Borrowed(base);
        let refined = Self::all(depth).map(|Self { lag, is_word }| {
            let codes = if is_word { &word } else { base }.refined(series, lag, runner)?;
            if is_word && lag < depth {
                word = Cow::Owned(codes.clone());
            }
            finish(codes)
        });
        refined.collect()
    }

    /// Its share of the error rate, before scaling. Recent and simple readings get more.
    pub fn weight(self) -> f64 {
        (if self.is_word && self.lag > 1 { 0.5 } else { 1.0 }) / self.lag as f64
    }
}

/// One way of reading the source, set against the target.
pub(super) struct SourceCoding<'a> {
    pub lag: usize,
    pub weight: f64,
    pub table: Cow<'a, Strata>,
    pub words: Codes,
    pub statistic: f64,
    pub law: NullLaw,
}

impl<'a> SourceCoding<'a> {
    pub fn new(
        reach: Reach,
        (statistic, law): (f64, NullLaw),
        table: Cow<'a, Strata>,
        words: Codes,
    ) -> Self {
        let weight = if law.freedom > 0.0 { reach.weight() } else { 0.0 };
        Self { lag: reach.lag, weight, table, words, statistic, law }
    }

    /// Scales the weights to shares of the error rate.
    pub fn share_out(readings: &mut [Self]) {
        let total = readings.iter().map(|reading| reading.weight).sum::<f64>().max(f64::EPSILON);
        readings.iter_mut().for_each(|reading| reading.weight /= total);
    }

    pub fn score(&self, statistic: f64) -> f64 {
        self.law.surprise(statistic) + libm::log(self.weight)
    }

    pub fn own_score(&self) -> f64 {
        self.score(self.statistic)
    }
}
