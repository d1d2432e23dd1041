//! The contexts that occurred, sorted, for when the possible ones are many.

use std::cmp::Ordering;

use super::layout::{ContextOrder, Span};
use crate::Runner;
use crate::error::{Result, ensure};
use crate::predict::{TreePrior, grow};
use crate::sort::{PIECE, sort_in_pieces};
use crate::symbols::{MAX_ALPHABET, Symbol};

/// Longer data are merged as they are read, from this many entries on.
const FIRST_MERGE: usize = 1 << 17;

#[derive(Clone, Copy, Debug)]
struct SortedStep {
    /// As much of the context as fits, with the most recent symbol in the highest bits.
    key: u64,
    /// Where the context ends in the archive.
    end: u32,
    next: u16,
    /// A context and symbol that occur more often than this can hold take several entries.
    count: u16,
}

impl SortedStep {
    /// The context and the next symbol, where both fit.
    #[inline(always)]
    fn word(&self) -> u64 {
        self.key | u64::from(self.next)
    }
}

#[derive(Debug)]
pub(super) struct Sorted {
    entries: Vec<SortedStep>,
    contexts: ContextSpeller,
    key: u64,
    /// The number of entries at which repeats are next merged.
    compact_at: usize,
}

/// Spells the contexts of entries.
#[derive(Debug)]
struct ContextSpeller {
    depth: usize,
    bits: usize,
    /// The number of symbols in a key.
    keyed: usize,
    /// Every symbol, if keys are shorter than contexts.
    archive: Vec<u16>,
}

impl ContextSpeller {
    /// Longer contexts are slower to compare, so their pieces are smaller.
    fn piece(&self) -> usize {
        PIECE / self.depth.div_ceil(64).max(1)
    }

    #[inline(always)]
    fn symbol(&self, entry: &SortedStep, depth: usize) -> Symbol {
        if depth < self.keyed {
            (entry.key << (depth * self.bits) >> (64 - self.bits)) as Symbol
        } else {
            self.archive[entry.end as usize - 1 - depth].into()
        }
    }

    #[inline(always)]
    fn compare(&self, a: &SortedStep, b: &SortedStep) -> Ordering {
        if a.key != b.key || self.keyed == self.depth {
            return a.key.cmp(&b.key);
        }
        let rest = |entry: &SortedStep| {
            &self.archive[entry.end as usize - self.depth..][..self.depth - self.keyed]
        };
        let (a, b) = (rest(a), rest(b));
        if a == b { Ordering::Equal } else { a.iter().rev().cmp(b.iter().rev()) }
    }
}

impl Sorted {
    /// Empty, and ready for `len` symbols.
    pub fn new(prior: TreePrior, broken: bool, len: usize) -> Result<Self> {
        let letters = prior.alphabet() + usize::from(broken);
        let (depth, bits) = (prior.depth(), (letters.max(2) - 1).ilog2() as usize + 1);
        ensure!(
            letters <= MAX_ALPHABET || depth * bits <= 64,
            Limit,
            "with gaps or many sequences, {MAX_ALPHABET} symbols allow a depth of 3, not {depth}"
        );
        let contexts =
            ContextSpeller { depth, bits, keyed: depth.min(64 / bits), archive: Vec::new() };
        let compact_at = if len <= contexts.piece() { len } else { FIRST_MERGE };
        Ok(Self { entries: Vec::new(), contexts, key: 0, compact_at })
    }

    /// Counts a stretch whose first `skip` symbols are context only.
    pub fn add(&mut self, stretch: &[Symbol], skip: usize, runner: &Runner) -> Result<()> {
        if self.entries.len() >= self.compact_at && stretch.len() > skip {
            let before = self.entries.len();
            self.compact(runner)?;
            // Where contexts seldom repeat, merging often would only sort them again and again.
            let growth = if self.entries.len() > before / 8 * 7 { 8 } else { 2 };
            self.compact_at = FIRST_MERGE.max(self.entries.len() * growth);
        }
        let ContextSpeller { depth, bits, keyed, ref mut archive } = self.contexts;
        let start = archive.len();
        if keyed < depth {
            grow(archive, stretch.len())?;
            archive.extend(stretch.iter().map(|&symbol| symbol as u16));
        }
        grow(&mut self.entries, stretch.len())?;
        let mask = !u64::MAX.unbounded_shr((keyed * bits) as u32);
        for (step, &symbol) in stretch.iter().enumerate() {
            if step >= skip {
                let end = (start + step) as u32;
                self.entries.push(SortedStep { key: self.key, end, next: symbol as u16, count: 1 });
            }
            self.key = (self.key >> bits | u64::from(symbol) << (64 - bits)) & mask;
        }
        Ok(())
    }

    /// Sorts the entries, and merges repeats.
    pub fn compact(&mut self, runner: &Runner) -> Result<()> {
        let (contexts, piece) = (&self.contexts, self.contexts.piece());
        let order =
            |a: &SortedStep, b: &SortedStep| contexts.compare(a, b).then(a.next.cmp(&b.next));
        if (contexts.depth + 1) * contexts.bits <= 64 {
            // One comparison of words lets the sort run without branches.
            sort_in_pieces(
                &mut self.entries,
                #[inline(always)]
                |a, b| a.word().cmp(&b.word()),
                piece,
                runner,
            )?;
        } else {
            sort_in_pieces(&mut self.entries, order, piece, runner)?;
        }
        self.entries.dedup_by(|entry, kept| match kept.count.checked_add(entry.count) {
            Some(count) if order(entry, kept).is_eq() => {
                kept.count = count;
                true
            }
            _ => false,
        });
        Ok(())
    }
}

impl ContextOrder for Sorted {
    fn root(&self) -> Span {
        0..self.entries.len()
    }

    #[inline(always)]
    fn tally(&self, span: Span, mut add: impl FnMut(Symbol, u64)) {
        self.entries[span].iter().for_each(|entry| add(entry.next.into(), entry.count.into()));
    }

    #[inline(always)]
    fn next_child(&self, rest: &mut Span, depth: usize, _: usize) -> (Symbol, Span) {
        let (start, entries) = (rest.start, &self.entries[rest.clone()]);
        let symbol = self.contexts.symbol(&entries[0], depth);
        let is_in_child = |entry: &SortedStep| self.contexts.symbol(entry, depth) == symbol;
        let is_last = is_in_child(&entries[entries.len() - 1]);
        rest.start += if is_last { entries.len() } else { entries.partition_point(is_in_child) };
        (symbol, start..rest.start)
    }

    #[inline(always)]
    fn is_one_context(&self, span: &Span) -> bool {
        span.len() <= 1
            || self.contexts.compare(&self.entries[span.start], &self.entries[span.end - 1]).is_eq()
    }
}
