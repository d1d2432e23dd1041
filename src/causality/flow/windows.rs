//! The last symbols of several series, as rows of a table, with how often each row occurred.

use crate::Runner;
use crate::causality::codes::Codes;
use crate::causality::lead::sums::{LawSum, Logs};
use crate::causality::lead::tails::{NullLaw, x_ln_x};
use crate::error::{Result, check_room};
use crate::symbols::{BLOCK, Gaps, MISSING, Sequence, read_checked};

/// The most windows that are tallied in a list.
const MOST_TALLIED: usize = 1 << 20;

/// A series and its number of symbols.
pub type Alphabetic<'a> = (&'a dyn Sequence, usize);

pub(super) struct Windows {
    /// For each series and each lag from 0, the symbol in each row.
    pub columns: Vec<Vec<Codes>>,
    /// Strata that are held fixed, from the first series to the second and back.
    pub backgrounds: [Codes; 2],
    counts: Vec<usize>,
    logs: Logs,
}

/// What a table of strata, words and outcomes shows.
pub(super) struct Observed {
    /// The likelihood-ratio statistic G.
    pub statistic: f64,
    pub law: NullLaw,
    /// The entropy of the outcomes within strata as counted, on the scale of G.
    pub entropy: f64,
    /// The chances fitted for that entropy, each of which lowers it by 1 on average.
    pub fitted: f64,
}

impl Windows {
    /// A row for each window that occurs, from one pass with no copy of the series. `None` if more
    /// windows are possible than there are steps.
    pub fn tallied(series: &[Alphabetic], depth: usize, runner: &Runner) -> Result<Option<Self>> {
        let len = series[0].0.len();
        let width = |alphabet: usize| alphabet.next_power_of_two().ilog2() as usize;
        let step_bits: usize = series.iter().map(|(_, alphabet)| width(*alphabet)).sum();
        let bits = step_bits.saturating_mul(depth + 1);
        if bits > len.clamp(1, MOST_TALLIED).ilog2() as usize {
            return Ok(None);
        }
        let (mut tally, mut window, mut unbroken) = (vec![0usize; 1 << bits], 0, 0);
        let (mut symbols, mut joint) = ([0; BLOCK], [0; BLOCK]);
        runner.begin(len);
        for start in (0..len).step_by(BLOCK) {
            let steps = BLOCK.min(len - start);
            let mut shift = 0;
            joint.fill(0);
            for &(sequence, alphabet) in series {
                read_checked(sequence, start, &mut symbols[..steps], alphabet, Gaps::Keep)?;
                // A missing symbol sets the top bit, wherever it is shifted to.
                joint
                    .iter_mut()
                    .zip(&symbols)
                    .for_each(|(joint, symbol)| *joint |= symbol << shift);
                shift += width(alphabet);
            }
            for &joint in &joint[..steps] {
                unbroken = if joint >> 31 == 0 { unbroken + 1 } else { 0 };
                window = (window << step_bits | joint as usize) & ((1 << bits) - 1);
                tally[window] += usize::from(unbroken > depth);
            }
            runner.advance(steps)?;
        }
        let seen = Vec::from_iter((0..tally.len()).filter(|&window| tally[window] > 0));
        let (mut columns, mut first) = (Vec::new(), 0);
        for &(_, alphabet) in series {
            let column = |lag: usize| {
                let symbol =
                    |window| (window >> (first + lag * step_bits)) % (1 << width(alphabet));
                Codes {
                    ids: seen.iter().map(|window| symbol(window) as u32).collect(),
                    count: alphabet,
                }
            };
            columns.push((0..=depth).map(column).collect());
            first += width(alphabet);
        }
        let counts = seen.iter().map(|&window| tally[window]).collect();
        Ok(Some(Self::new(columns, [(); 2].map(|()| Codes::empty(seen.len())), counts)))
    }

    /// A row for each step that has a whole window.
    pub fn listed(
        series: &[Codes],
        backgrounds: &[Codes; 2],
        depth: usize,
        runner: &Runner,
    ) -> Result<Self> {
        let len = series[0].ids.len();
        check_room::<u32>(len.saturating_mul(series.len() * (depth + 1) + 24), "this estimate")?;
        let mut unbroken = 0;
        let steps = Vec::from_iter((0..len).filter(|&step| {
            let is_present = series.iter().all(|series| series.ids[step] != MISSING);
            unbroken = if is_present { unbroken + 1 } else { 0 };
            unbroken > depth && backgrounds.iter().all(|strata| strata.ids[step] != MISSING)
        }));
        let column = |series: &Codes, lag: usize| {
            let ids = steps.iter().map(|step| series.ids[step - lag]).collect();
            runner.advance(0).map(|()| Codes { ids, count: series.count })
        };
        let columns =
            series.iter().map(|series| (0..=depth).map(|lag| column(series, lag)).collect());
        Ok(Self::new(
            columns.collect::<Result<_>>()?,
            [column(&backgrounds[0], 0)?, column(&backgrounds[1], 0)?],
            vec![1; steps.len()],
        ))
    }

    fn new(columns: Vec<Vec<Codes>>, backgrounds: [Codes; 2], counts: Vec<usize>) -> Self {
        Self { columns, backgrounds, logs: Logs::up_to(counts.len()), counts }
    }

    pub fn rows(&self) -> usize {
        self.counts.len()
    }

    pub fn steps(&self) -> usize {
        self.counts.iter().sum()
    }

    /// What `words` say of `outcomes` within `strata`.
    pub fn observe(
        &self,
        [strata, words, outcomes]: [&Codes; 3],
        runner: &Runner,
    ) -> Result<Observed> {
        let by_word = strata.refined(words, 0, runner)?;
        let by_outcome = strata.refined(outcomes, 0, runner)?;
        let cells = by_word.refined(outcomes, 0, runner)?;
        // The stratum and the size of each class that occurs.
        let classes = |codes: &Codes| {
            let mut classes = vec![(0, 0); codes.count];
            for ((&id, &stratum), count) in codes.ids.iter().zip(&strata.ids).zip(&self.counts) {
                classes[id as usize] = (stratum, classes[id as usize].1 + count);
            }
            classes.retain(|class| class.1 > 0);
            classes
        };
        let [whole, mut by_word, mut by_outcome, cells] =
            [strata, &by_word, &by_outcome, &cells].map(classes);
        let spread = |classes: &[(u32, usize)]| {
            2.0 * classes
                .iter()
                .map(|&(_, size)| if size > 1 { x_ln_x(size as f64) } else { 0.0 })
                .sum::<f64>()
        };
        let entropy = spread(&whole) - spread(&by_outcome);
        let statistic = (entropy - (spread(&by_word) - spread(&cells))).max(0.0);

        let mut law = LawSum::default();
        by_word.sort_unstable();
        by_outcome.sort_unstable();
        let same_stratum = |a: &(u32, usize), b: &(u32, usize)| a.0 == b.0;
        for (words, outcomes) in
            by_word.chunk_by(same_stratum).zip(by_outcome.chunk_by(same_stratum))
        {
            if words.len() > 1 && outcomes.len() > 1 {
                let runs = Vec::from_iter(outcomes.iter().map(|&(_, size)| 0..size));
                law.add(
                    &runs,
                    &mut Vec::from_iter(words.iter().map(|word| word.1)),
                    None,
                    &self.logs,
                );
            }
        }
        let fitted = (by_outcome.len() - whole.len()) as f64;
        Ok(Observed { statistic, law: law.finish(), entropy, fitted })
    }
}
