//! Conformal p-values: for a query's fit among shuffled sequences, and for an error at each rank
//! among the answers to held-out ones.
//!
//! A short read is harder than a whole gene, so each band of lengths is calibrated by itself, on
//! windows cut from the training sequences.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Generator;
use serde::{Deserialize, Serialize};

use super::references::References;
use super::search::{FamilyIndex, Match, SearchScratch};
use super::sequences::{MIN_WORDS, SHALLOW};
use super::settings::Settings;
use crate::Runner;
use crate::conformal::Calibration;
use crate::error::Result;

/// Folds are held out in turn until this many sequences have been, or all.
const HELD_OUT: usize = 1000;
const FOLDS: usize = 5;
/// The number of shuffled sequences in each band.
const DECOYS: usize = 399;
/// Bands double in length. The last takes all greater lengths, with windows of this many bases.
const MOST_BANDS: usize = 10;
const LONGEST_WINDOW: usize = MIN_WORDS << MOST_BANDS;

/// The confidence of the answers whose margin is at least `margin`, up to the next step. The
/// first step takes all lower margins too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct ConfidenceStep {
    margin: f64,
    confidence: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Band {
    /// The fits of shuffled sequences.
    decoys: Calibration,
    /// Ascending steps for each rank.
    ranks: Vec<Vec<ConfidenceStep>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Confidence {
    bands: Vec<Band>,
}

/// A held-out answer's margin at one rank, and whether it was right there.
type HeldOutAnswer = (f64, bool);

fn band_of(words: usize, bands: usize) -> usize {
    ((words / MIN_WORDS).max(1).ilog2() as usize).min(bands - 1)
}

/// Cuts windows from the training sequences.
struct Cutter<'a> {
    references: &'a References,
    bands: usize,
    generator: Generator,
}

impl<'a> Cutter<'a> {
    /// The last band is the longest that a tenth of the sequences reach.
    fn new(references: &'a References, seed: u64) -> Self {
        let sequences = &references.sequences;
        let mut lengths: Vec<_> = (0..sequences.len()).map(|at| sequences.get(at).len()).collect();
        let long = *lengths.select_nth_unstable(sequences.len() * 9 / 10).1;
        let bands = band_of(long.saturating_sub(SHALLOW), MOST_BANDS) + 1;
        Self { references, bands, generator: Generator::seed_from_u64(seed) }
    }

    fn window(&mut self, place: usize, band: usize) -> Option<&'a [u8]> {
        let (codes, least) = (self.references.sequences.get(place), MIN_WORDS << band);
        if codes.len() < least + SHALLOW {
            return None;
        }
        let is_last = band + 1 == self.bands;
        let words =
            if is_last { LONGEST_WINDOW } else { self.generator.random_range(least..2 * least) };
        let len = codes.len().min(words + SHALLOW);
        Some(&codes[self.generator.random_range(0..=codes.len() - len)..][..len])
    }

    /// The outcomes of held-out windows, by band and rank.
    fn hold_out(
        &mut self,
        settings: Settings,
        runner: &Runner,
    ) -> Result<Vec<Vec<Vec<HeldOutAnswer>>>> {
        let references @ References { taxonomy, family_of, .. } = self.references;
        let mut outcomes = vec![vec![Vec::new(); taxonomy.greatest_depth()]; self.bands];
        let mut order: Vec<usize> = (0..family_of.len()).collect();
        order.shuffle(&mut self.generator);
        let fold_size = order.len().div_ceil(FOLDS).min(HELD_OUT);
        for fold in order.chunks_mut(fold_size).take(HELD_OUT.div_ceil(fold_size)) {
            fold.sort_unstable();
            let members = references.members(|place| fold.binary_search(&place).is_err());
            let index = FamilyIndex::new(references, members, settings, runner)?;
            let mut windows = Vec::new();
            for (turn, &place) in fold.iter().enumerate() {
                // Half of a full fold is enough for scraps under a tenth of the usual length.
                let is_spare = fold_size == HELD_OUT && turn % 2 == 1;
                let first = if is_spare { self.bands.saturating_sub(4) } else { 0 };
                let cut = (first..self.bands).filter_map(|band| self.window(place, band));
                windows.extend(cut.map(|window| (family_of[place] as usize, window)));
            }
            let queries: Vec<_> = windows.iter().map(|(_, window)| window).collect();
            let matches = search_all(&index, references, &queries, runner)?;
            for (found, &(truth, _)) in matches.iter().zip(&windows) {
                let Some(found) = found else { continue };
                let right = taxonomy.agreement(found.family, truth);
                let ranks = &mut outcomes[band_of(found.words, self.bands)];
                for (rank, &margin) in found.margins.iter().enumerate() {
                    ranks[rank].push((margin, rank < right));
                }
            }
        }
        Ok(outcomes)
    }

    /// The fits of shuffled windows.
    fn decoys(&mut self, index: &FamilyIndex, band: usize, runner: &Runner) -> Result<Calibration> {
        let mut decoys = Vec::new();
        // A tenth of the draws or more are long enough, unless all the sequences are tiny.
        for _ in 0..100 * DECOYS {
            let place = self.generator.random_range(0..self.references.sequences.len());
            if let Some(window) = self.window(place, band) {
                let mut decoy = window.to_vec();
                decoy.shuffle(&mut self.generator);
                decoys.push(decoy);
            }
            if decoys.len() == DECOYS {
                break;
            }
        }
        let matches = search_all(index, self.references, &decoys, runner)?;
        Calibration::new(matches.iter().flatten().map(|found| found.fit).collect())
    }
}

fn search_all(
    index: &FamilyIndex,
    references: &References,
    queries: &[impl AsRef<[u8]> + Sync],
    runner: &Runner,
) -> Result<Vec<Option<Match>>> {
    runner.begin(queries.len());
    runner.map_with(queries, SearchScratch::default, |scratch, query| {
        runner.advance(1)?;
        index.search(references, query.as_ref(), scratch, runner)
    })
}

impl Confidence {
    /// Calibrates, and returns the index of all the references too. It is built last, so that only
    /// one index is ever in memory.
    pub fn new(
        references: &References,
        settings: Settings,
        runner: &Runner,
    ) -> Result<(Self, FamilyIndex)> {
        let mut cutter = Cutter::new(references, settings.seed);
        let outcomes = cutter.hold_out(settings, runner)?;
        let index = FamilyIndex::new(references, references.members(|_| true), settings, runner)?;
        let bands = outcomes.into_iter().enumerate().map(|(band, ranks)| {
            let ranks = ranks.into_iter().map(steps).collect::<Result<_>>()?;
            Ok(Band { decoys: cutter.decoys(&index, band, runner)?, ranks })
        });
        Ok((Self { bands: bands.collect::<Result<_>>()? }, index))
    }

    /// The p-value of "the query is a shuffled sequence", and the confidence at each rank.
    pub fn judge(&self, found: &Match) -> (f64, Vec<f64>) {
        let band = &self.bands[band_of(found.words, self.bands.len())];
        let mut above = 1.0f64;
        let ranks = band.ranks.iter().zip(&found.margins).zip(&found.ceilings);
        let confidence = ranks.map(|((steps, &margin), &ceiling)| {
            let reached = steps.partition_point(|step| step.margin <= margin).saturating_sub(1);
            above = above.min(ceiling).min(steps.get(reached).map_or(0.0, |step| step.confidence));
            above
        });
        (band.decoys.p_value(found.fit), confidence.collect())
    }

    /// Whether restored state can judge labels of up to `depth` ranks.
    pub fn is_valid(&self, depth: usize) -> bool {
        let valid = |band: &Band| {
            band.ranks.len() == depth
                && band.decoys.scores().is_sorted()
                && band.ranks.iter().flatten().all(|step| (0.0..=1.0).contains(&step.confidence))
        };
        !self.bands.is_empty() && self.bands.iter().all(valid)
    }
}

/// Pools neighbouring outcomes until confidence rises with the margin. A pool's confidence is one
/// minus the p-value of an error among its outcomes.
fn steps(mut outcomes: Vec<HeldOutAnswer>) -> Result<Vec<ConfidenceStep>> {
    outcomes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ties = outcomes.chunk_by(|a, b| a.0 == b.0);
    let ties = ties.map(|tied| (tied.len(), tied.iter().filter(|outcome| outcome.1).count()));
    // First by the shares alone: an error added to each single outcome would blur the edges.
    let pools = rising(rising(ties, 0), 1);
    let mut rest = &outcomes[..];
    let step = |&(size, _): &(usize, usize)| {
        let pool;
        (pool, rest) = rest.split_at(size);
        let errors = Calibration::new(pool.iter().map(|outcome| f64::from(!outcome.1)).collect())?;
        Ok(ConfidenceStep { margin: pool[0].0, confidence: 1.0 - errors.p_value(1.0) })
    };
    pools.iter().map(step).collect()
}

/// Joins neighbouring pools, each a size and a number of right answers, until the share of right
/// answers rises even with `errors` more in each.
fn rising(pools: impl IntoIterator<Item = (usize, usize)>, errors: usize) -> Vec<(usize, usize)> {
    let mut joined: Vec<(usize, usize)> = Vec::new();
    for (mut size, mut right) in pools {
        while let Some(below) =
            joined.pop_if(|below| below.1 * (size + errors) >= right * (below.0 + errors))
        {
            (size, right) = (size + below.0, right + below.1);
        }
        joined.push((size, right));
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubtful_answers_do_not_borrow_confidence_from_clear_ones() {
        let outcomes = (0..119).map(|at| (f64::from(at), at >= 20 || at % 2 == 0));
        let found = steps(outcomes.collect()).unwrap();
        let found: Vec<_> = found.iter().map(|step| (step.margin, step.confidence)).collect();
        assert_eq!(found, [(0.0, 1.0 - 11.0 / 21.0), (20.0, 0.99)]);
    }
}
