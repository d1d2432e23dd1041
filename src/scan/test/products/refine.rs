//! A second look at a pair whose rough p-value is small.

use statrs::distribution::{ContinuousCDF, Normal};

use super::context::TestInputs;
use super::guards;
use super::pair::ProductPair;
use super::rough::Rough;
use super::sums::SourceFeatures;
use super::trial::Trial;
use crate::scan::test::verdicts::Verdict;

/// Every p-value under this, or under `fdr`, is exact,
const EXACT_BELOW: f64 = 0.05;
/// but for an ordinary pair in a wide market only under these. There the rough variance is close,
/// and the flaws that the guards look for are faint.
const EXACT_OWN: f64 = 0.001;
const EXACT_SHARED: f64 = 0.003;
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
    pub fn new(context: TestInputs, trials: &'a [Trial]) -> Self {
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

    /// Whether a source's pairs with the targets beside `target` may be ordinary.
    pub fn is_ordinary(context: TestInputs, source: &SourceFeatures, target: usize) -> bool {
        context.group(target).is_wide()
            && context.group(source.series).factor_count > 0
            && !source.coded.persists()
            && !source.coded.has_no_news
    }

    /// Whether the rough verdict on an ordinary source stands after all.
    pub fn spares(&self, rough: &Rough, lane: usize) -> bool {
        let is_own = !self.trials[rough.best[lane] as usize].is_shared_lead();
        is_own
            & (rough.p[lane] > EXACT_OWN)
            & (rough.news[lane].abs() < RELATED)
            & !is_collinear(rough, lane)
    }

    /// Makes the best trial exact, until the best is one that is exact or that does not matter.
    pub fn refine(
        &self,
        pair: &ProductPair,
        is_ordinary: bool,
        rough: &mut Rough,
        lane: usize,
    ) -> Verdict {
        if is_collinear(rough, lane) {
            return guards::verdict(pair, self.trials);
        }
        let is_ordinary = is_ordinary && rough.news[lane].abs() < RELATED;
        // A bit for each trial that has been looked at.
        let (mut seen, mut index) = ([0u64; 8], rough.best[lane] as usize);
        loop {
            let (trial, square) = (&self.trials[index], &mut rough.squares[index].0[lane]);
            let (word, bit, p) = (index / 64, 1 << (index % 64), trial.p(*square));
            let is_spared =
                is_ordinary && p > if trial.is_shared_lead() { EXACT_SHARED } else { EXACT_OWN };
            if seen[word] & bit != 0 || p > self.level || (is_spared && !trial.is_shared_lead()) {
                let is_exact = seen[word] & bit != 0 && p <= self.level;
                let through = if is_exact { guards::through(pair, trial) } else { trial.through };
                let (bits, n, fired) = (rough.bits[lane], rough.n[lane], (trial.feature, through));
                return Verdict { lag: trial.lag, bits, p, n, fired };
            }
            seen[word] |= bit;
            *square = match is_spared {
                // With nothing in the reverse direction, it would be lopsided by this much.
                true => *square / 2.0,
                false => guards::guarded(pair, index, trial, None, 0.99 * self.needed[index]),
            };
            let rank =
                |index: usize| (rough.squares[index].0[lane] + self.trials[index].handicap, index);
            index = (1..self.trials.len())
                .map(rank)
                .fold(rank(0), |best, next| if next.0 > best.0 { next } else { best })
                .1;
        }
    }
}

#[inline(always)]
fn is_collinear(rough: &Rough, lane: usize) -> bool {
    (rough.moves[lane] * rough.moves[lane] > COLLINEAR)
        | (rough.news[lane] * rough.news[lane] > COLLINEAR)
}
