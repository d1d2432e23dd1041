//! The table of stratum, source word and outcome, and its likelihood-ratio statistic G.

use std::array::from_fn;
use std::mem::take;
use std::ops::Range;
use std::sync::OnceLock;

use wide::u8x32;

use super::sums::{LISTED, LawSum, Logs, WordTerm, statistic};
use super::tails::NullLaw;
use crate::Runner;
use crate::causality::codes::{Codes, group};
use crate::error::Result;
use crate::symbols::BLOCK;

/// Up to this many words are counted in one vector.
const FEW: usize = 32;

/// A count for each word of each of several sources, which is zero between uses.
#[derive(Clone, Debug, Default)]
pub(super) struct Tallies {
    cells: Vec<u32>,
    margins: Vec<u32>,
}

impl Tallies {
    fn sized<const LANES: usize>(&mut self, words: usize) -> [&mut [[u32; LANES]]; 2] {
        [&mut self.cells, &mut self.margins].map(|counts| {
            counts.resize(counts.len().max(words * LANES), 0);
            &mut counts.as_chunks_mut().0[..words]
        })
    }
}

fn take_all<const LANES: usize>(counts: &mut [u32; LANES]) -> [u32; LANES] {
    std::mem::replace(counts, [0; LANES])
}

/// Adds each key's word, which is below [`FEW`], to `counts`. The sums stay in registers, as
/// bytes, since a count in memory would make each step wait for the one before.
#[inline(always)]
fn tally_few(keys: &[u32], word: impl Fn(u32) -> u32, counts: &mut [u32]) {
    static ONES: [[u8; FEW]; FEW] = {
        let (mut ones, mut word) = ([[0; FEW]; FEW], 0);
        while word < FEW {
            ones[word][word] = 1;
            word += 1;
        }
        ones
    };
    for keys in keys.chunks(u8::MAX.into()) {
        let mut sums = u8x32::ZERO;
        keys.iter().for_each(|&key| sums += u8x32::from(ONES[word(key) as usize % FEW]));
        counts.iter_mut().zip(sums.to_array()).for_each(|(count, sum)| *count += u32::from(sum));
    }
}

/// The target's side of a table: its steps, sorted by stratum and then by outcome. Counting a
/// stratum at a time keeps memory in proportion to the data.
#[derive(Clone, Debug, Default)]
pub(super) struct Strata {
    pub steps: Vec<u32>,
    /// The places in `steps` that share a stratum and an outcome.
    runs: Vec<Range<usize>>,
    /// The runs of each stratum. One with a single outcome says nothing, and is left out.
    strata: Vec<Range<usize>>,
    /// Terms that earlier sources needed, at their stratum's first place plus their size. It is
    /// empty for a long table, where they are a small part of the cost.
    terms: Vec<OnceLock<WordTerm>>,
}

impl Strata {
    /// The table of `steps`, none of which is missing.
    pub fn new(steps: &[u32], strata: &Codes, outcomes: &Codes, runner: &Runner) -> Result<Self> {
        let mut table = Self { steps: Vec::with_capacity(steps.len()), ..Self::default() };
        let m = outcomes.count;
        let stratum = |step| strata.at(step) as usize;
        let outcome = |step| outcomes.at(step) as usize;
        if strata.count * m <= steps.len() {
            // One sort reads each array in order, which a long series needs.
            let cell = |step| stratum(step) * m + outcome(step);
            let (sorted, starts) = group(steps, strata.count * m, cell, runner)?;
            let run = |cell: usize| &sorted[starts[cell] as usize..starts[cell + 1] as usize];
            for first in (0..strata.count).map(|stratum| stratum * m) {
                table.push_stratum((first..first + m).map(|cell| run(cell).iter().copied()));
            }
        } else {
            let (by_outcome, _) = group(steps, m, outcome, runner)?;
            let (sorted, starts) = group(&by_outcome, strata.count, stratum, runner)?;
            for (index, span) in starts.windows(2).enumerate() {
                let steps = &sorted[span[0] as usize..span[1] as usize];
                let runs = steps.chunk_by(|&a, &b| outcome(a) == outcome(b));
                table.push_stratum(runs.map(|run| run.iter().copied()));
                if index % BLOCK == 0 {
                    runner.advance(0)?;
                }
            }
        }
        if table.steps.len() <= LISTED {
            table.terms.resize(table.steps.len(), OnceLock::new());
        }
        Ok(table)
    }

    /// The same table over fewer steps.
    pub fn keeping(&self, keep: impl Fn(u32) -> bool) -> Self {
        let mut table = Self { steps: Vec::with_capacity(self.steps.len()), ..Self::default() };
        for (_, runs) in self.strata() {
            let kept = |run: &Range<usize>| self.steps[run.clone()].iter().copied();
            table.push_stratum(runs.iter().map(|run| kept(run).filter(|&step| keep(step))));
        }
        table
    }

    fn push_stratum(&mut self, runs: impl Iterator<Item: Iterator<Item = u32>>) {
        let (first_step, first_run) = (self.steps.len(), self.runs.len());
        for run in runs {
            let start = self.steps.len();
            self.steps.extend(run);
            self.runs.extend(Some(start..self.steps.len()).filter(|run| !run.is_empty()));
        }
        if self.runs.len() - first_run > 1 {
            self.strata.push(first_run..self.runs.len());
        } else {
            self.steps.truncate(first_step);
            self.runs.truncate(first_run);
        }
    }

    /// Each stratum's places in `steps`, and its runs.
    pub fn strata(&self) -> impl Iterator<Item = (Range<usize>, &[Range<usize>])> {
        let runs = self.strata.iter().map(|stratum| &self.runs[stratum.clone()]);
        runs.map(|runs| (runs[0].start..runs[runs.len() - 1].end, runs))
    }

    /// G for several sources side by side, whose words at `steps[i]` are `word(keys[i])`, each a
    /// number below `words`.
    #[inline(always)]
    pub fn statistics<const LANES: usize>(
        &self,
        keys: &[u32],
        words: (usize, impl Fn(u32) -> [u32; LANES]),
        logs: &Logs,
        tallies: &mut Tallies,
    ) -> [f64; LANES] {
        self.count(keys, words, logs, tallies, |_, _, _, _| ())
    }

    /// [`Strata::statistics`], which also shows `visit` each stratum's places, its runs and its
    /// words' counts, as their excess over a floor. It may clear them.
    #[inline(always)]
    fn count<const LANES: usize>(
        &self,
        keys: &[u32],
        (words, word): (usize, impl Fn(u32) -> [u32; LANES]),
        logs: &Logs,
        tallies: &mut Tallies,
        mut visit: impl FnMut(Range<usize>, &[Range<usize>], &mut [[u32; LANES]], usize),
    ) -> [f64; LANES] {
        let [cells, margins] = tallies.sized::<LANES>(words);
        let mut sums = [self.own_part(logs); LANES];
        if words * self.runs.len() <= 2 * keys.len() {
            for (span, runs) in self.strata() {
                for run in runs {
                    let keys = &keys[run.clone()];
                    if LANES == 1 && words <= FEW {
                        tally_few(keys, |key| word(key)[0], cells.as_flattened_mut());
                    } else {
                        for words in keys.iter().map(|&key| word(key)) {
                            (0..LANES).for_each(|lane| cells[words[lane] as usize][lane] += 1);
                        }
                    }
                    for (cell, margin) in cells.iter_mut().map(take_all).zip(&mut *margins) {
                        *margin = from_fn(|lane| margin[lane] + cell[lane]);
                        sums = from_fn(|lane| sums[lane] + logs.fixed(cell[lane] as usize));
                    }
                }
                for margin in &*margins {
                    sums = from_fn(|lane| sums[lane] - logs.fixed(margin[lane] as usize));
                }
                visit(span, runs, margins, 0);
                margins.fill([0; LANES]);
            }
        } else {
            // With few steps to a cell, add what each step changes. A count starts from its span's
            // first place, which no earlier count exceeds, so none has to be cleared on the way.
            let rise = |count: &mut u32, floor: usize| {
                let before = count.saturating_sub(floor as u32) as usize;
                *count = (floor + before + 1) as u32;
                logs.fixed(before + 1) - logs.fixed(before)
            };
            for (span, runs) in self.strata() {
                for run in runs {
                    for &key in &keys[run.clone()] {
                        let words = word(key);
                        for lane in 0..LANES {
                            let word = words[lane] as usize;
                            sums[lane] += rise(&mut cells[word][lane], run.start)
                                - rise(&mut margins[word][lane], span.start);
                        }
                    }
                }
                visit(span.clone(), runs, margins, span.start);
            }
            cells.fill([0; LANES]);
            margins.fill([0; LANES]);
        }
        sums.map(statistic)
    }

    /// G for one source, whose word at `steps[i]` is `keys[i]`.
    pub fn statistic(&self, keys: &[u32], words: usize, logs: &Logs, tallies: &mut Tallies) -> f64 {
        self.statistics(keys, (words, |word| [word]), logs, tallies)[0]
    }

    /// The part of G / 2 that does not depend on the source.
    fn own_part(&self, logs: &Logs) -> i64 {
        let strata: i64 = self.strata().map(|(span, _)| logs.fixed(span.len())).sum();
        strata - self.runs.iter().map(|run| logs.fixed(run.len())).sum::<i64>()
    }

    /// G for these words, and its law when they are dealt at random within each stratum.
    pub fn observe(&self, words: &Codes, logs: &Logs, tallies: &mut Tallies) -> (f64, NullLaw) {
        let mut law = LawSum::default();
        let mut sizes = vec![0; words.count];
        let visit = |span: Range<usize>, runs: &[Range<usize>], margins: &mut [[u32; 1]], floor| {
            let (total, mut shown) = (span.len(), 0);
            let mut note = |word: usize| {
                let size = (take(&mut margins[word][0]) as usize).saturating_sub(floor);
                // Writing first spares a branch that would be hard to predict.
                sizes[shown] = size;
                shown += usize::from(size > 0);
            };
            if words.count <= total {
                (0..words.count).for_each(note);
            } else {
                self.steps[span.clone()].iter().for_each(|&step| note(words.at(step) as usize));
            }
            law.add(runs, &mut sizes[..shown], self.terms.get(span), logs);
        };
        let word = |step| [words.at(step)];
        let [statistic] = self.count(&self.steps, (words.count, word), logs, tallies, visit);
        (statistic, law.finish())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::{collection::vec, prelude::*};
    use rand::{SeedableRng, seq::SliceRandom};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    type Row = [u32; 3];

    fn plain_statistic(rows: &[Row]) -> f64 {
        let spread = |mask: Row| {
            let mut counts = BTreeMap::new();
            for row in rows {
                *counts.entry([0, 1, 2].map(|i| row[i] * mask[i])).or_insert(0.0) += 1.0;
            }
            counts.values().map(|&count: &f64| count * count.ln()).sum::<f64>()
        };
        2.0 * (spread([1, 1, 1]) - spread([1, 1, 0]) - spread([1, 0, 1]) + spread([1, 0, 0]))
    }

    fn build(rows: &[Row]) -> (Strata, Codes, Logs) {
        let column = |i: usize| Codes::of(&rows.iter().map(|row| row[i]).collect::<Vec<_>>(), "");
        let [strata, words, outcomes] = [0, 1, 2].map(|i| column(i).unwrap());
        let steps: Vec<u32> = (0..rows.len() as u32).collect();
        let table = Strata::new(&steps, &strata, &outcomes, &Runner::default()).unwrap();
        (table, words, Logs::up_to(rows.len()))
    }

    proptest! {
        #[test]
        fn the_statistic_follows_its_definition(
            words in prop_oneof![1u32..4, 1u32..40],
            rows in vec([0u32..4, 0u32..120, 0u32..3], 0..200),
        ) {
            let rows: Vec<Row> = rows.iter().map(|row| [row[0], row[1] % words, row[2]]).collect();
            let (table, words, logs) = build(&rows);
            let tallies = &mut Tallies::default();
            prop_assert!((table.observe(&words, &logs, tallies).0 - plain_statistic(&rows)).abs() < 1e-5);
            // A table with no memory of terms is the slow twin.
            let [quick, slow] = [&table, &table.keeping(|_| true)].map(|t| t.observe(&words, &logs, tallies).1);
            prop_assert!((quick.mean - slow.mean).abs() < 1e-9 && quick.thin_share == slow.thin_share);
            let even: Vec<Row> = rows.iter().copied().step_by(2).collect();
            let found = table.keeping(|step| step % 2 == 0).observe(&words, &logs, tallies).0;
            prop_assert!((found - plain_statistic(&even)).abs() < 1e-5);
        }
    }

    #[test]
    fn long_runs_pass_a_byte_and_the_list_of_logs() {
        let rows: Vec<Row> = (0..90_000u32).map(|i| [0, i % 7 / 6, i % 21 / 19]).collect();
        let (table, words, logs) = build(&rows);
        let found = table.observe(&words, &logs, &mut Tallies::default()).0;
        assert!((found - plain_statistic(&rows)).abs() < 1e-5);
    }

    #[test]
    fn the_null_law_agrees_with_dealing_at_random() {
        const DEALS: usize = 20_000;
        // Strata, steps in each, and one step in how many has each further word and outcome.
        let shapes = [(30, 4, 2, 2), (20, 6, 2, 2), (4, 40, 13, 3), (2, 90, 3, 3), (3, 60, 30, 2)];
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for (strata, size, words, outcomes) in shapes {
            let row = |i: u32| [i / size, i % size % words, i % size * outcomes / size];
            let rows: Vec<Row> = (0..strata * size).map(row).collect();
            let (table, words, logs) = build(&rows);
            let tallies = &mut Tallies::default();
            let law = table.observe(&words, &logs, tallies).1;
            let mut keys: Vec<u32> = table.steps.iter().map(|&step| words.at(step)).collect();
            let mut deal = |_| {
                table.strata().for_each(|(span, _)| keys[span].shuffle(&mut rng));
                table.statistic(&keys, words.count, &logs, tallies)
            };
            let dealt: Vec<f64> = (0..DEALS).map(&mut deal).collect();
            let mean = dealt.iter().sum::<f64>() / DEALS as f64;
            assert!((mean - law.mean).abs() < 0.01 * law.mean, "{mean} against {law:?}");
            for level in [1e-2, 1e-3] {
                let below = dealt.iter().filter(|&&g| law.cautious_tail(g) <= level).count();
                assert!(below as f64 <= 1.3 * level * DEALS as f64, "{below} for {law:?}");
            }
        }
    }
}
