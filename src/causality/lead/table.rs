//! The table of stratum, source word and outcome, and its likelihood-ratio statistic G.

use std::array::from_fn;
use std::mem::take;
use std::ops::Range;

use super::tails::{NullLaw, mean_x_ln_x, x_ln_x};
use crate::causality::codes::Codes;

/// Sums are kept in fixed point, where they are quick and do not depend on their order.
const UNIT: f64 = (1u64 << 28) as f64;
/// A cell that expects fewer steps than this is thin.
const THIN: f64 = 5.0;

/// `k ln k` for every count that a table can hold.
#[derive(Debug)]
pub(super) struct Logs(Vec<i64>);

impl Logs {
    pub fn up_to(most: usize) -> Self {
        Self((0..=most).map(|k| (x_ln_x(k as f64) * UNIT).round() as i64).collect())
    }

    fn real(&self, count: usize) -> f64 {
        self.0[count] as f64 / UNIT
    }
}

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

/// The target's side of a table: its steps, sorted by stratum and then by outcome. Counting a
/// stratum at a time keeps memory in proportion to the data.
#[derive(Clone, Debug, Default)]
pub(super) struct Table {
    pub steps: Vec<u32>,
    /// The places in `steps` that share a stratum and an outcome.
    runs: Vec<Range<usize>>,
    /// The runs of each stratum. One with a single outcome says nothing, and is left out.
    strata: Vec<Range<usize>>,
}

impl Table {
    /// `by_outcome` lists the steps to use, in order of their outcomes.
    pub fn new(by_outcome: &[u32], strata: &Codes, outcomes: &Codes) -> Self {
        let mut table = Self { steps: Vec::with_capacity(by_outcome.len()), ..Self::default() };
        for stratum in strata.sort(by_outcome).chunk_by(|&a, &b| strata.at(a) == strata.at(b)) {
            let runs = stratum.chunk_by(|&a, &b| outcomes.at(a) == outcomes.at(b));
            table.push_stratum(runs.map(|run| run.iter().copied()));
        }
        table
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
        (words, word): (usize, impl Fn(u32) -> [u32; LANES]),
        logs: &Logs,
        tallies: &mut Tallies,
    ) -> [f64; LANES] {
        let ([cells, margins], logs) = (tallies.sized::<LANES>(words), &logs.0[..]);
        let mut sums = [self.own_part(logs); LANES];
        if words * self.runs.len() <= 2 * keys.len() {
            for (_, runs) in self.strata() {
                for run in runs {
                    for &key in &keys[run.clone()] {
                        let words = word(key);
                        (0..LANES).for_each(|lane| cells[words[lane] as usize][lane] += 1);
                    }
                    for (cell, margin) in cells.iter_mut().map(take_all).zip(&mut *margins) {
                        *margin = from_fn(|lane| margin[lane] + cell[lane]);
                        sums = from_fn(|lane| sums[lane] + logs[cell[lane] as usize]);
                    }
                }
                for margin in margins.iter_mut().map(take_all) {
                    sums = from_fn(|lane| sums[lane] - logs[margin[lane] as usize]);
                }
            }
        } else {
            // With few steps to a cell, add what each step changes. A count starts from its span's
            // first place, which no earlier count exceeds, so none has to be cleared on the way.
            let rise = |count: &mut u32, floor: usize| {
                let before = count.saturating_sub(floor as u32) as usize;
                *count = (floor + before + 1) as u32;
                logs[before + 1] - logs[before]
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
            }
            cells.fill([0; LANES]);
            margins.fill([0; LANES]);
        }
        sums.map(|sum| 2.0 * sum.max(0) as f64 / UNIT)
    }

    /// G for one source, whose word at `steps[i]` is `keys[i]`.
    pub fn statistic(&self, keys: &[u32], words: usize, logs: &Logs, tallies: &mut Tallies) -> f64 {
        self.statistics(keys, (words, |word| [word]), logs, tallies)[0]
    }

    /// The part of G / 2 that does not depend on the source.
    fn own_part(&self, logs: &[i64]) -> i64 {
        let strata: i64 = self.strata().map(|(span, _)| logs[span.len()]).sum();
        strata - self.runs.iter().map(|run| logs[run.len()]).sum::<i64>()
    }

    /// G for these words, and its law when they are dealt at random within each stratum.
    pub fn observe(&self, words: &Codes, logs: &Logs, tallies: &mut Tallies) -> (f64, NullLaw) {
        let keys: Vec<u32> = self.steps.iter().map(|&step| words.at(step)).collect();
        let statistic = self.statistic(&keys, words.count, logs, tallies);
        let [_, margins] = tallies.sized::<1>(words.count);
        let (margins, mut sizes) = (margins.as_flattened_mut(), Vec::new());
        let (mut mean, mut freedom, mut cells, mut thin) = (0.0, 0, 0, 0);
        for (span, runs) in self.strata() {
            let (total, keys) = (span.len(), &keys[span]);
            keys.iter().for_each(|&word| margins[word as usize] += 1);
            sizes.clear();
            let size = |word: usize| Some(take(&mut margins[word]) as usize).filter(|&n| n > 0);
            if words.count <= total {
                sizes.extend((0..words.count).filter_map(size));
            } else {
                sizes.extend(keys.iter().map(|&word| word as usize).filter_map(size));
            }
            if sizes.len() == 1 {
                continue;
            }
            freedom += (sizes.len() - 1) * (runs.len() - 1);
            cells += sizes.len() * runs.len();
            mean += logs.real(total) - runs.iter().map(|run| logs.real(run.len())).sum::<f64>();
            sizes.sort_unstable();
            for alike in sizes.chunk_by(|a, b| a == b) {
                let mut each = -logs.real(alike[0]);
                for run in runs {
                    each += mean_x_ln_x(alike[0], run.len(), total, |count| logs.real(count));
                    let is_thin = (alike[0] as f64 * run.len() as f64) < THIN * total as f64;
                    thin += if is_thin { alike.len() } else { 0 };
                }
                mean += each * alike.len() as f64;
            }
        }
        let thin_share = thin as f64 / cells.max(1) as f64;
        (statistic, NullLaw { mean: 2.0 * mean.max(0.0), freedom: freedom as f64, thin_share })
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

    fn build(rows: &[Row]) -> (Table, Codes, Logs) {
        let column = |i: usize| Codes::of(&rows.iter().map(|row| row[i]).collect::<Vec<_>>(), "");
        let [strata, words, outcomes] = [0, 1, 2].map(|i| column(i).unwrap());
        let steps: Vec<u32> = (0..rows.len() as u32).collect();
        (Table::new(&outcomes.sort(&steps), &strata, &outcomes), words, Logs::up_to(rows.len()))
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
            let even: Vec<Row> = rows.iter().copied().step_by(2).collect();
            let found = table.keeping(|step| step % 2 == 0).observe(&words, &logs, tallies).0;
            prop_assert!((found - plain_statistic(&even)).abs() < 1e-5);
        }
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
