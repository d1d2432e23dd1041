//! From the readings of a pair to one p-value.

use super::draws::{Draws, Method};
use super::own_past;
use super::readings::SourceCoding;
use super::sums::Logs;
use super::surrogates::{BATCH, Surrogates};
use super::table::Tallies;
use crate::Runner;
use crate::causality::codes::Codes;
use crate::error::{Result, with_room};
use crate::symbols::MISSING;

/// Chi-square tails are used from this many steps, with at most this share of thin cells.
const DENSE: (usize, f64) = (1000, 0.1);
/// Scores closer than this differ by rounding alone.
const TIE: f64 = 1e-6;
/// The `-ln p` past which a source counts as moving with the target in the same step.
const TIED_SURPRISE: f64 = 7.0;
/// Surrogates keep this much memory even if none is evident, since short data can hide it.
const LEAST_ORDER: usize = 3;
/// With more distinct contexts for each step than this, surrogates are too like the source.
const MOST_CONTEXTS: f64 = 0.6;
/// Batches handed to a thread at a time.
const CHUNK: usize = 8;

pub(super) struct SymbolPair<'a> {
    pub depth: usize,
    pub logs: &'a Logs,
    pub has_given: bool,
    pub source: &'a Codes,
    pub readings: &'a [SourceCoding<'a>],
    pub steps: &'a [u32],
}

pub(super) struct Judgement {
    pub p: f64,
    pub method: Method,
    pub draws: usize,
    pub surrogates: Vec<f64>,
}

impl Judgement {
    fn new(p: f64, method: Method) -> Self {
        Self { p, method, draws: 0, surrogates: Vec::new() }
    }

    fn or_smaller(self, other: Self) -> Self {
        let draws = self.draws + other.draws;
        Self { draws, ..if other.p < self.p { other } else { self } }
    }
}

fn best_score(readings: &[&SourceCoding]) -> f64 {
    readings.iter().map(|reading| reading.own_score()).fold(f64::NEG_INFINITY, f64::max)
}

/// What the readings' laws say with no draws. Dense readings each get their share of the error rate,
/// and the sparse ones pool theirs.
pub(super) struct Tails<'a> {
    known: f64,
    bound: f64,
    sparse: Vec<&'a SourceCoding<'a>>,
    share: f64,
}

impl<'a> Tails<'a> {
    pub fn new(readings: &'a [SourceCoding<'a>], steps: usize) -> Self {
        let is_dense = |r: &&SourceCoding| steps >= DENSE.0 && r.law.thin_share <= DENSE.1;
        let (dense, sparse): (Vec<_>, Vec<_>) = live(readings).partition(is_dense);
        let tails = dense.iter().map(|r| r.law.tail(r.statistic) / r.weight);
        let bounds = sparse.iter().map(|r| r.law.cautious_tail(r.statistic) / r.weight);
        Self {
            known: tails.fold(f64::INFINITY, f64::min),
            bound: bounds.fold(f64::INFINITY, f64::min),
            share: sparse.iter().map(|r| r.weight).sum(),
            sparse,
        }
    }

    /// The verdict, unless draws could change it.
    pub fn settled(&self, draws: Draws) -> Option<Judgement> {
        let (most, worth_drawing) = match draws {
            Draws::Exactly(_) => return None,
            Draws::AtMost(most) => (most, f64::INFINITY),
            Draws::Screening(most) => (most, 0.02),
        };
        let guess = libm::exp(-best_score(&self.sparse));
        let finest = 1.0 / (self.share * (most + 1) as f64);
        let known = Judgement::new(self.known, Method::ChiSquare);
        (guess >= worth_drawing.min(10.0 * self.known) || self.known.min(self.bound) <= finest)
            .then(|| known.or_smaller(Judgement::new(self.bound, Method::Bound)))
    }
}

fn live<'a>(readings: &'a [SourceCoding<'a>]) -> impl Iterator<Item = &'a SourceCoding<'a>> {
    readings.iter().filter(|reading| reading.weight > 0.0)
}

impl<'a> SymbolPair<'a> {
    pub fn judge(&self, seed: u64, draws: Draws, runner: &Runner) -> Result<Judgement> {
        let (most, enough_hits) = match draws {
            Draws::Exactly(draws) => {
                return self.rank(&Vec::from_iter(live(self.readings)), seed, draws, runner);
            }
            Draws::AtMost(most) => (most, 50),
            Draws::Screening(most) => (most, 5),
        };
        let tails = Tails::new(self.readings, self.steps.len());
        if let Some(verdict) = tails.settled(draws) {
            return Ok(verdict);
        }
        let Tails { known, sparse, share, .. } = tails;
        let (known, score) = (Judgement::new(known, Method::ChiSquare), best_score(&sparse));
        // Stopping at a fixed number of hits keeps the p-value exact (Besag and Clifford, 1991).
        let (mut surrogates, method) = self.surrogates(&sparse, runner)?;
        let (mut hits, mut draws) = (0, 0);
        while hits < enough_hits && draws < most {
            for drawn in surrogates.scores(seed, draws / BATCH, runner)? {
                if hits < enough_hits && draws < most {
                    hits += usize::from(drawn >= score - TIE);
                    draws += 1;
                }
            }
        }
        let real = usize::from(hits < enough_hits);
        let p = (hits + real) as f64 / (draws + real) as f64 / share;
        Ok(known.or_smaller(Judgement { draws, ..Judgement::new(p, method) }))
    }

    /// The rank of the real score among a fixed number of surrogates.
    fn rank(
        &self,
        live: &[&SourceCoding],
        seed: u64,
        draws: usize,
        runner: &Runner,
    ) -> Result<Judgement> {
        let (template, method) = self.surrogates(live, runner)?;
        let (score, batches) = (best_score(live), draws.div_ceil(BATCH));
        let mut scores = with_room(batches, "the surrogates' scores")?;
        scores.resize(batches, [0.0; BATCH]);
        runner.begin(batches);
        let chunks = scores.chunks_mut(CHUNK).enumerate();
        runner.map_with(
            chunks,
            || template.clone(),
            |surrogates, (chunk, scores)| {
                for (batch, scores) in (chunk * CHUNK..).zip(&mut *scores) {
                    *scores = surrogates.scores(seed, batch, runner)?;
                }
                runner.advance(scores.len())
            },
        )?;
        let mut surrogates = scores.into_flattened();
        surrogates.truncate(draws);
        surrogates.iter_mut().filter(|s| (**s - score).abs() <= TIE).for_each(|s| *s = score);
        let hits = surrogates.iter().filter(|&&drawn| drawn >= score).count();
        Ok(Judgement { p: (1 + hits) as f64 / (1 + draws) as f64, method, draws, surrogates })
    }

    /// Markov surrogates are exact for an unrelated source, but would cut a source's ties to the
    /// strata, and cannot move one whose contexts seldom recur. Those are dealt within strata.
    fn surrogates(
        &self,
        readings: &'a [&'a SourceCoding<'a>],
        runner: &Runner,
    ) -> Result<(Surrogates<'a>, Method)> {
        let logs = self.logs;
        let is_free = !readings.is_empty() && !self.has_given && self.recur(self.tested());
        if !is_free || self.moves_with_target() {
            return Ok((Surrogates::within_strata(readings, logs), Method::StratifiedSurrogates));
        }
        let surrogates =
            Surrogates::markov(readings, logs, (&self.source_states(runner)?, self.steps), runner)?;
        Ok((surrogates, Method::MarkovSurrogates))
    }

    /// The source's whole word at each step.
    fn tested(&self) -> &Codes {
        &self.readings[self.readings.len() - 1].words
    }

    fn recur(&self, contexts: &Codes) -> bool {
        contexts.distinct() as f64 <= MOST_CONTEXTS * self.steps.len() as f64
    }

    fn moves_with_target(&self) -> bool {
        let table = self.readings[0].table.keeping(|step| self.source.at(step) != MISSING);
        let (statistic, law) = table.observe(self.source, self.logs, &mut Tallies::default());
        law.freedom > 0.0 && law.surprise(statistic) > TIED_SURPRISE
    }

    /// The source's context at each step, as far back as the test or its own memory reaches.
    fn source_states(&self, runner: &Runner) -> Result<Codes> {
        let (depth, tested) = (self.depth, self.tested());
        // A source with a gap after every history has no symbol to fit a tree to.
        let can_fit = self.steps.iter().any(|&step| self.source.at(step) != MISSING);
        let height =
            if can_fit { own_past::best_tree(self.source, depth, runner)?.height() } else { 0 };
        let mut states = tested.clone();
        for lag in depth + 1..=height.max(LEAST_ORDER) {
            let longer = states.refined(self.source, lag, runner)?;
            if !self.recur(&longer) {
                break;
            }
            states = longer;
        }
        // Just after a gap, the shorter context stands in.
        for (state, &word) in states.ids.iter_mut().zip(&tested.ids) {
            if *state == MISSING && word != MISSING {
                *state = states.count as u32 + word;
            }
        }
        states.count += tested.count;
        Ok(states)
    }
}
