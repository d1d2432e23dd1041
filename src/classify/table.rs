//! The first pass: every family's cost of every base after six others, so that scoring all the
//! families is a sum of rows.

use super::sequences::{CONTEXTS, SHALLOW, Word};
use crate::Runner;
use crate::error::{Result, zeroed};
use crate::simd::Backend;
use crate::stats::fast;

/// Costs are whole numbers of this fraction of a bit.
pub(super) const UNITS_PER_BIT: f32 = 20.0;
const ROWS: usize = 4 * CONTEXTS;
/// Rows are padded to whole vectors.
const VECTOR: usize = 32;
/// This many costs can be added up in 16 bits.
const ROWS_PER_SUM: usize = 256;

/// The cost of each base in each context, for one family.
pub(super) type BaseCosts = Vec<[u8; 4]>;

#[inline(always)]
pub(super) fn cost(chance: f32) -> u8 {
    (0.5 - fast::ln(chance) * (UNITS_PER_BIT * std::f32::consts::LOG2_E)) as u8
}

pub(super) struct ScoreTable {
    families: usize,
    width: usize,
    costs: Vec<u8>,
}

impl ScoreTable {
    /// A table of zeros, so that one too large is refused before any work.
    pub fn new(families: usize) -> Result<Self> {
        let width = families.next_multiple_of(VECTOR);
        let costs = zeroed(width * ROWS, &format!("a classifier of {families} labels"))?;
        Ok(Self { families, width, costs })
    }

    /// Sets the families from `first` on.
    pub fn fill(&mut self, first: usize, columns: &[BaseCosts], runner: &Runner) -> Result<()> {
        const BAND: usize = 64;
        let width = self.width;
        let bands = self.costs.chunks_mut(BAND * width).enumerate();
        let filled = runner.map(bands, |(band, rows)| {
            for (family, column) in (first..).zip(columns) {
                let costs = &column.as_flattened()[band * BAND..][..BAND];
                (0..BAND).for_each(|row| rows[row * width + family] = costs[row]);
            }
            Ok(())
        });
        filled.map(drop)
    }

    /// The bits that each family saves on `words`, against two bits a base.
    pub fn score(
        &self,
        words: &[Word],
        backend: Backend,
        runner: &Runner,
        scores: &mut [f64],
    ) -> Result<()> {
        scores[..self.families].fill(2.0 * words.len() as f64);
        let mut sums = vec![0u16; self.width];
        for (done, words) in words.chunks(ROWS_PER_SUM).enumerate() {
            backend.run(
                #[inline(always)]
                || {
                    self.sum_rows(words, &mut sums);
                    for (score, &sum) in scores.iter_mut().zip(&sums) {
                        *score -= f64::from(sum) * (1.0 / f64::from(UNITS_PER_BIT));
                    }
                },
            );
            if done % 16 == 15 {
                runner.advance(0)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn row(&self, word: Word) -> &[[u8; VECTOR]] {
        let row = 4 * word.context(SHALLOW) + word.base();
        self.costs[row * self.width..][..self.width].as_chunks().0
    }

    #[inline(always)]
    fn sum_rows(&self, words: &[Word], sums: &mut [u16]) {
        sums.fill(0);
        let sums = sums.as_chunks_mut().0;
        // Several rows at once keep more loads from memory in flight.
        let (groups, rest) = words.as_chunks::<8>();
        for group in groups {
            let mut rows = [&[][..]; 8];
            rows.iter_mut().zip(group).for_each(|(row, &word)| *row = self.row(word));
            add_rows(rows, sums);
        }
        for &word in rest {
            add_rows([self.row(word)], sums);
        }
    }
}

#[inline(always)]
fn add_rows<const N: usize>(rows: [&[[u8; VECTOR]]; N], sums: &mut [[u16; VECTOR]]) {
    for (place, stored) in sums.iter_mut().enumerate() {
        let mut sum = *stored;
        for row in rows {
            let costs = row[place];
            for lane in 0..VECTOR {
                sum[lane] += u16::from(costs[lane]);
            }
        }
        *stored = sum;
    }
}
