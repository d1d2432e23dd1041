//! Sources that are like the real one but cannot lead.

use std::array::from_fn;

use rand::{SeedableRng, seq::SliceRandom};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::readings::SourceCoding;
use super::sums::Logs;
use super::table::Tallies;
use crate::Runner;
use crate::causality::codes::Codes;
use crate::error::Result;
use crate::ocm::Shuffler;
use crate::symbols::MISSING;

pub(super) const BATCH: usize = Shuffler::BATCH;

/// Draws surrogates, and scores each by the strongest of some readings.
#[derive(Clone)]
pub(super) struct Surrogates<'a> {
    readings: &'a [&'a SourceCoding<'a>],
    logs: &'a Logs,
    /// For each reading, in its table's order: the words, or else the places in the chain.
    keys: Vec<Vec<u32>>,
    chain: Option<WordWalk>,
    drawn: Vec<u32>,
    tallies: Tallies,
}

/// The source as a walk over its words, from which every reading can be looked up.
#[derive(Clone)]
struct WordWalk {
    shuffler: Shuffler,
    /// The state of each surrogate of a batch, step by step.
    walks: Vec<[u32; BATCH]>,
    /// For each reading, the word that it sees in each state.
    words: Vec<Vec<u32>>,
}

impl<'a> Surrogates<'a> {
    /// Deals the source's words at random within each stratum, which keeps whatever ties the
    /// source to the target's past and to the given series.
    pub fn within_strata(readings: &'a [&'a SourceCoding<'a>], logs: &'a Logs) -> Self {
        let words =
            |r: &&SourceCoding| r.table.steps.iter().map(|&step| r.words.at(step)).collect();
        let keys = readings.iter().map(words).collect();
        Self { readings, logs, keys, chain: None, drawn: Vec::new(), tallies: Tallies::default() }
    }

    /// Draws from the source's Markov backward kernel, which keeps its transition counts. `states`
    /// holds the source's context at each of `steps`, at least as long as any reading's word.
    pub fn markov(
        readings: &'a [&'a SourceCoding<'a>],
        logs: &'a Logs,
        (states, steps): (&Codes, &[u32]),
        runner: &Runner,
    ) -> Result<Self> {
        let walk: Vec<u32> = steps.iter().map(|&step| states.at(step)).collect();
        let mut places = vec![MISSING; states.ids.len()];
        steps.iter().zip(0..).for_each(|(&step, place)| places[step as usize] = place);
        let keys =
            |r: &&SourceCoding| r.table.steps.iter().map(|&step| places[step as usize]).collect();
        let words = |reading: &&SourceCoding| {
            let mut words = vec![0; states.count];
            steps.iter().for_each(|&step| words[states.at(step) as usize] = reading.words.at(step));
            words
        };
        let shuffler = Shuffler::new(&walk, states.count, 1, runner)?;
        let walks = vec![[0; BATCH]; walk.len()];
        let chain = Some(WordWalk { shuffler, walks, words: readings.iter().map(words).collect() });
        let (keys, drawn) = (readings.iter().map(keys).collect(), vec![0; BATCH * walk.len()]);
        Ok(Self { readings, logs, keys, chain, drawn, tallies: Tallies::default() })
    }

    /// The scores of one batch, which depend on `seed` and `batch` alone.
    pub fn scores(&mut self, seed: u64, batch: usize, runner: &Runner) -> Result<[f64; BATCH]> {
        let Self { readings, logs, keys, chain, drawn, tallies } = self;
        let stream = (batch as u64).wrapping_mul(0xD134_2543_DE82_EF95);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed.rotate_left(32) ^ stream);
        if let Some(WordWalk { shuffler, walks, .. }) = chain {
            shuffler.draw(&mut rng, drawn, runner)?;
            let drawn: [&[u32]; BATCH] =
                from_fn(|lane| &drawn[lane * walks.len()..][..walks.len()]);
            walks
                .iter_mut()
                .enumerate()
                .for_each(|(i, states)| *states = drawn.map(|walk| walk[i]));
        }
        let mut scores = [f64::NEG_INFINITY; BATCH];
        for (index, (reading, keys)) in readings.iter().zip(&*keys).enumerate() {
            let (table, count) = (&reading.table, reading.words.count);
            let statistics: [f64; BATCH] = if let Some(WordWalk { walks, words, .. }) = chain {
                let (walks, words) = (&walks[..], &words[index][..]);
                let word = |place: u32| from_fn(|lane| words[walks[place as usize][lane] as usize]);
                table.statistics(keys, (count, word), logs, tallies)
            } else {
                drawn.clone_from(keys);
                from_fn(|_| {
                    table.strata().for_each(|(span, _)| drawn[span].shuffle(&mut rng));
                    table.statistic(drawn, count, logs, tallies)
                })
            };
            scores = from_fn(|lane| scores[lane].max(reading.score(statistics[lane])));
            runner.advance(0)?;
        }
        Ok(scores)
    }
}
