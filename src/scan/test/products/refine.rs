//! A second look at a pair whose rough p-value is small.

use statrs::distribution::{ContinuousCDF, Normal};

use super::context::Context;
use super::guards;
use super::pair::Pair;
use super::rough::Rough;
use super::trial::Trial;
use crate::linear::products::weighted_product;
use crate::scan::test::verdicts::Verdict;

/// Every p-value under this, or under `fdr`, has an exact variance.
const EXACT_BELOW: f64 = 0.05;
/// Among more series than this, the guards are spared for an ordinary pair with a larger p-value
/// than these. Its test is still valid, and the flaws that they look for are faint in a wide market.
const WIDE: usize = 64;
const GUARDED_OWN: f64 = 0.002;
const GUARDED_SHARED: f64 = 0.01;
/// A pair is not ordinary if their news has this correlation.
const RELATED: f32 = 0.15;
/// Past this squared correlation, too little of the source is left to judge it roughly.
const COLLINEAR: f32 = 0.8;

pub struct Refiner<'a> {
    trials: &'a [Trial],
    level: f64,
    /// For each trial, the squared z whose p-value is `level`.
    needed: Vec<f32>,
}

impl<'a> Refiner<'a> {
    pub fn new(context: Context, trials: &'a [Trial]) -> Self {
        let level = EXACT_BELOW.max(context.panel.settings.fdr);
        let needed = |trial: &Trial| {
            Normal::standard().inverse_cdf((level * trial.share).min(1.0) / 2.0).powi(2) as f32
        };
        Self { trials, level, needed: trials.iter().map(needed).collect() }
    }

    /// Whether the rough verdict in this `lane` needs a second look.
    #[inline(always)]
    pub fn doubts(&self, rough: &Rough, lane: usize) -> bool {
        (rough.p[lane] <= self.level) | is_collinear(rough, lane)
    }

    /// Makes the best trial exact, until the best is one that is exact or that does not matter.
    pub fn refine(&self, pair: &Pair, rough: &mut Rough, lane: usize) -> Verdict {
        if is_collinear(rough, lane) {
            return guards::verdict(pair, self.trials);
        }
        let is_ordinary = pair.context.group(pair.target).members.len() > WIDE
            && pair.context.group(pair.source.series).factor_count > 0
            && rough.news[lane].abs() < RELATED
            && !pair.persists()
            && !pair.source.coded.has_no_news;
        // A bit for each trial that has been looked at, and one for each that has been guarded.
        let (mut seen, mut guarded) = ([0u64; 8], [0u64; 8]);
        let mut index = rough.best[lane] as usize;
        loop {
            let (trial, square) = (&self.trials[index], &mut rough.squares[index][lane]);
            let (word, bit) = (index / 64, 1 << (index % 64));
            if seen[word] & bit != 0 || *square < self.needed[index] {
                let through = if guarded[word] & bit != 0 {
                    guards::through(pair, trial)
                } else {
                    trial.through
                };
                let (bits, n, fired) = (rough.bits[lane], rough.n[lane], (trial.feature, through));
                return Verdict { lag: trial.lag, bits, p: trial.p(*square), n, fired };
            }
            seen[word] |= bit;
            match is_ordinary
                .then(|| unguarded(pair, index, trial, *square, rough.n[lane]))
                .flatten()
            {
                Some(exact) => *square = exact,
                None => {
                    guarded[word] |= bit;
                    *square = guards::guarded(pair, index, trial, None, 0.99 * self.needed[index]);
                }
            }
            let rank = |index: usize| rough.squares[index][lane] + self.trials[index].handicap;
            index = (1..self.trials.len())
                .fold(0, |best, i| if rank(i) > rank(best) { i } else { best });
        }
    }
}

#[inline(always)]
fn is_collinear(rough: &Rough, lane: usize) -> bool {
    (rough.moves[lane] * rough.moves[lane] > COLLINEAR)
        | (rough.news[lane] * rough.news[lane] > COLLINEAR)
}

/// The `rough` squared z with its exact variance, unless it is then large enough to need the guards.
fn unguarded(pair: &Pair, index: usize, trial: &Trial, rough: f32, steps: u32) -> Option<f32> {
    let (x, row) = (&pair.source.rows[index], (pair.source.outcomes[index], pair.source.sheet));
    let assumed =
        steps as f32 * pair.source.coded.variance(trial.feature) * pair.coded.variance(row);
    let square = rough * assumed
        / weighted_product(pair.context.backend, x, x, pair.coded.row(row)).max(1.0) as f32;
    match trial.is_shared_lead() {
        // With nothing in the reverse direction, it would be lopsided by this much.
        true => (trial.p(square) > GUARDED_SHARED).then_some(square / 2.0),
        false => (trial.p(square) > GUARDED_OWN).then_some(square),
    }
}
