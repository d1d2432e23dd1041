//! A count for every possible context, for when there are few of them.

use super::layout::{ContextOrder, Span};
use crate::Runner;
use crate::error::{Result, zeroed};
use crate::predict::TreePrior;
use crate::symbols::{Symbol, WINDOWS, count_windows};

/// Up to this many cells a symbol, a table is faster than sorting, and about as small.
const CELLS_PER_SYMBOL: usize = 8;

/// Cells are numbered by the context, most recent symbol first, then by what followed.
#[derive(Debug)]
pub(super) struct DenseCounts {
    alphabet: usize,
    /// The symbols that a context may hold: the alphabet, and in broken data the start.
    letters: usize,
    cells: Vec<u32>,
    /// The number of cells that a context of each length spans.
    widths: Vec<usize>,
    context: u64,
}

impl DenseCounts {
    /// An empty table, if it suits `len` symbols.
    pub fn new(prior: TreePrior, broken: bool, len: usize) -> Result<Option<Self>> {
        let (alphabet, depth) = (prior.alphabet(), prior.depth() as u32);
        let letters = alphabet + usize::from(broken);
        let most = len.saturating_mul(CELLS_PER_SYMBOL).clamp(256, u32::MAX as usize);
        let size = letters.checked_pow(depth).and_then(|contexts| contexts.checked_mul(alphabet));
        let size = size.filter(|&size| size <= most && u32::try_from(len).is_ok());
        let Some(size) = size else { return Ok(None) };
        let cells = zeroed(size, "the table of counts")?;
        let widths = (0..=depth).rev().map(|digits| letters.pow(digits) * alphabet).collect();
        Ok(Some(Self { alphabet, letters, cells, widths, context: 0 }))
    }

    /// Counts a stretch whose first `skip` symbols are context only.
    pub fn add(&mut self, stretch: &[Symbol], skip: usize, _: &Runner) -> Result<()> {
        let (m, letters) = (self.alphabet as u64, self.letters as u64);
        let newest = self.cells.len() as u64 / (m * letters);
        // Multiplying by this and keeping the high word divides any 32-bit number by `letters`.
        let reciprocal = u128::from((u64::MAX / letters).wrapping_add(1));
        let advance = |context: u64, symbol: Symbol| {
            ((u128::from(context) * reciprocal) >> 64) as u64 + u64::from(symbol) * newest
        };
        // In a long stretch, the steps whose whole context lies within it are counted in bulk.
        let depth = self.widths.len() - 1;
        let bulk = if stretch.len() >= depth + WINDOWS { skip.max(depth) } else { stretch.len() };
        let mut context = stretch[..skip].iter().copied().fold(self.context, advance);
        for &symbol in &stretch[skip..bulk] {
            self.cells[(context * m + u64::from(symbol)) as usize] += 1;
            context = advance(context, symbol);
        }
        if bulk < stretch.len() {
            self.add_windows(&stretch[bulk - depth..]);
            context = stretch[stretch.len() - depth..].iter().copied().fold(0, advance);
        }
        self.context = context;
        Ok(())
    }

    /// Counts each symbol that has a whole context before it in `stretch`.
    fn add_windows(&mut self, stretch: &[Symbol]) {
        let depth = self.widths.len() - 1;
        let weight = |lag| if lag == 0 { 1 } else { self.widths[lag] as u32 };
        let digits = Vec::from_iter((0..=depth).map(|lag| (&stretch[depth - lag..], weight(lag))));
        count_windows(&digits, stretch.len() - depth, &mut self.cells);
    }
}

impl ContextOrder for DenseCounts {
    fn root(&self) -> Span {
        0..self.cells.len()
    }

    fn tally(&self, span: Span, mut add: impl FnMut(Symbol, u64)) {
        // Summing many rows side by side lets the loop vectorise, however short a row is.
        let mut sums = vec![0; span.len().min(64usize.next_multiple_of(self.alphabet))];
        for rows in self.cells[span].chunks(sums.len().max(1)) {
            sums.iter_mut().zip(rows).for_each(|(sum, count)| *sum += count);
        }
        let symbols = (0..self.alphabet as Symbol).cycle();
        sums.into_iter()
            .zip(symbols)
            .for_each(|(count, symbol): (u32, _)| add(symbol, count.into()));
    }

    #[inline(always)]
    fn row(&self, span: &Span) -> Option<&[u32]> {
        Some(&self.cells[span.clone()])
    }

    #[inline(always)]
    fn next_child(&self, rest: &mut Span, depth: usize, index: usize) -> (Symbol, Span) {
        let start = rest.start;
        rest.start += self.widths[depth + 1];
        (index as Symbol, start..rest.start)
    }

    #[inline(always)]
    fn is_one_context(&self, span: &Span) -> bool {
        span.len() <= self.alphabet
    }
}
