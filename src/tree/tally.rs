//! Adding up the counts of children, and the KT probability of the sum.

use std::f64::consts::LOG2_E;

use crate::symbols::Symbol;

/// Counts below this, which nearly all are, have their logarithms in a table.
const TABULATED: usize = 256;

/// `log2(start (start + 1) ... (start + n - 1))`.
struct Rising {
    start: f64,
    table: [f64; TABULATED],
}

impl Rising {
    fn new(start: f64) -> Self {
        let mut table = [0.0; TABULATED];
        for n in 1..TABULATED {
            table[n] = table[n - 1] + libm::log2(start + (n - 1) as f64);
        }
        Self { start, table }
    }

    #[inline(always)]
    fn log2(&self, n: u64) -> f64 {
        match self.table.get(n as usize) {
            Some(&log2) => log2,
            None => (libm::lgamma(self.start + n as f64) - libm::lgamma(self.start)) * LOG2_E,
        }
    }
}

/// The probability that the KT estimator gives to symbols with given counts.
pub(crate) struct Kt {
    symbol: Rising,
    total: Rising,
}

impl Kt {
    pub fn new(alphabet: usize) -> Self {
        Self { symbol: Rising::new(0.5), total: Rising::new(alphabet as f64 / 2.0) }
    }

    #[inline(always)]
    pub fn log2_prob(&self, counts: impl IntoIterator<Item = u64>) -> f64 {
        let add = |(log2, total), count| (log2 + self.symbol.log2(count), total + count);
        let (log2, total) = counts.into_iter().fold((0.0, 0), add);
        log2 - self.total.log2(total)
    }
}

/// Sums counts up a tree. Contexts are opened on the way down and closed on the way up.
pub(super) trait Tally {
    /// The counts of one open context.
    type Open;

    fn open(&mut self) -> Self::Open;
    fn add(&mut self, counts: &mut Self::Open, symbol: Symbol, count: u64);
    /// Opens a context with these counts, one for each symbol.
    #[inline(always)]
    fn open_with(&mut self, row: &[u32]) -> Self::Open {
        let mut counts = self.open();
        row.iter()
            .zip(0..)
            .for_each(|(&count, symbol)| self.add(&mut counts, symbol, count.into()));
        counts
    }
    /// Whether the innermost context has no counts.
    fn is_empty(&self, counts: &Self::Open) -> bool;
    /// Adds a closed child's counts to its parent's.
    fn absorb(&mut self, counts: &mut Self::Open, child: Self::Open);
    /// The log KT probability of the counts.
    fn close(&mut self, counts: &Self::Open, kt: &Kt) -> f64;
}

/// For alphabets of at most `M` symbols, whose counts fit in registers.
pub(super) struct Narrow<const M: usize>;

impl<const M: usize> Tally for Narrow<M> {
    type Open = [u64; M];

    #[inline(always)]
    fn open(&mut self) -> [u64; M] {
        [0; M]
    }

    #[inline(always)]
    fn add(&mut self, counts: &mut [u64; M], symbol: Symbol, count: u64) {
        for (place, sum) in counts.iter_mut().enumerate() {
            *sum += if place == symbol as usize { count } else { 0 };
        }
    }

    #[inline(always)]
    fn open_with(&mut self, row: &[u32]) -> [u64; M] {
        std::array::from_fn(|symbol| row.get(symbol).map_or(0, |&count| count.into()))
    }

    #[inline(always)]
    fn is_empty(&self, counts: &[u64; M]) -> bool {
        counts.iter().sum::<u64>() == 0
    }

    #[inline(always)]
    fn absorb(&mut self, counts: &mut [u64; M], child: [u64; M]) {
        counts.iter_mut().zip(child).for_each(|(sum, count)| *sum += count);
    }

    #[inline(always)]
    fn close(&mut self, counts: &[u64; M], kt: &Kt) -> f64 {
        kt.log2_prob(*counts)
    }
}

/// For any alphabet: a stack of the counts that are not zero.
pub(super) struct Wide {
    pub stack: Vec<(Symbol, u64)>,
    /// All zero between calls.
    sums: Vec<u64>,
}

impl Wide {
    pub fn new(alphabet: usize) -> Self {
        Self { stack: Vec::new(), sums: vec![0; alphabet] }
    }

    /// Leaves one item for each symbol from `start` on.
    fn merge(&mut self, start: usize) {
        let mut end = start;
        for place in start..self.stack.len() {
            let (symbol, count) = self.stack[place];
            self.stack[end].0 = symbol;
            end += usize::from(self.sums[symbol as usize] == 0);
            self.sums[symbol as usize] += count;
        }
        self.stack.truncate(end);
        for (symbol, count) in &mut self.stack[start..] {
            *count = std::mem::take(&mut self.sums[*symbol as usize]);
        }
    }

    /// Merges early where a context has many items, so that the stack stays short.
    #[inline(always)]
    fn trim(&mut self, start: usize) {
        if self.stack.len() - start > 2 * self.sums.len() + 64 {
            self.merge(start);
        }
    }
}

impl Tally for Wide {
    /// Where the context's items start.
    type Open = usize;

    #[inline(always)]
    fn open(&mut self) -> usize {
        self.stack.len()
    }

    #[inline(always)]
    fn add(&mut self, start: &mut usize, symbol: Symbol, count: u64) {
        if count > 0 {
            self.stack.push((symbol, count));
            self.trim(*start);
        }
    }

    #[inline(always)]
    fn is_empty(&self, start: &usize) -> bool {
        self.stack.len() == *start
    }

    #[inline(always)]
    fn absorb(&mut self, start: &mut usize, _: usize) {
        self.trim(*start);
    }

    #[inline(always)]
    fn close(&mut self, &start: &usize, kt: &Kt) -> f64 {
        if self.stack.len() - start > 1 {
            self.merge(start);
        }
        kt.log2_prob(self.stack[start..].iter().map(|&(_, count)| count))
    }
}
