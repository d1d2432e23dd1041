//! What an engine found for each pair, stored as columns.

use serde::{Deserialize, Serialize};

use super::pairs::Pairs;
use crate::error::ensure;
use crate::scan::encode::statistic::{Feature, Through};
use crate::simd::prefetch;
use crate::{Result, Runner};

/// The most rows that a table may have: all pairs of 10,000 series.
pub const MAX_PAIRS: usize = 100_000_000;

/// The statistic that gave a pair its p-value.
pub type Fired = (Feature, Through);

/// What was found for one pair.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub lag: usize,
    pub bits: f64,
    pub p: f64,
    pub n: u32,
    pub fired: Fired,
}

impl Verdict {
    pub fn untested(n: u32) -> Self {
        Self { lag: 0, bits: f64::NAN, p: f64::NAN, n, fired: Fired::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdicts {
    pub lag: Vec<i16>,
    pub bits: Vec<f64>,
    pub p: Vec<f64>,
    pub n: Vec<u32>,
    pub fired: Vec<Fired>,
}

/// Some rows of each column of [`Verdicts`], in their order.
type Slices<'a> = (&'a [i16], &'a [f64], &'a [f64], &'a [u32], &'a [Fired]);

/// One source's rows.
pub struct SourceVerdicts<'a> {
    pub source: usize,
    /// The source's own place among the targets, or a place past them all.
    own_place: usize,
    lag: &'a mut [i16],
    bits: &'a mut [f64],
    p: &'a mut [f64],
    n: &'a mut [u32],
    fired: &'a mut [Fired],
}

impl SourceVerdicts<'_> {
    /// Asks for the memory of the rows at `places`, if they lie close together.
    #[inline(always)]
    pub fn prefetch(&self, places: &[usize]) {
        let (place, count) = (places[0], places[places.len() - 1].wrapping_sub(places[0]));
        if count > 4 * places.len() {
            return;
        }
        #[inline(always)]
        fn lines<T>(column: &[T], place: usize, count: usize) {
            let rows = (place..=place + count).step_by(64 / size_of::<T>());
            rows.for_each(|row| prefetch(column.as_ptr().wrapping_add(row)));
        }
        lines(self.lag, place, count);
        lines(self.bits, place, count);
        lines(self.p, place, count);
        lines(self.n, place, count);
        lines(self.fired, place, count);
    }

    /// Records a verdict on each target at `places`. A run of places is copied at once.
    #[inline(always)]
    pub fn set_all(&mut self, places: &[usize], (lag, bits, p, n, fired): Slices) {
        let (first, own) = (places.first().copied().unwrap_or(0), self.own_place);
        if !(first..).zip(places).fold(true, |is_run, (next, &place)| is_run & (next == place)) {
            for (lane, &place) in places.iter().enumerate() {
                let (lag, bits, p) = (lag[lane] as usize, bits[lane], p[lane]);
                self.set(place, Verdict { lag, bits, p, n: n[lane], fired: fired[lane] });
            }
            return;
        }
        // The targets before the source itself, and those after it.
        let end = first + places.len();
        for (places, skipped) in
            [(first..end.min(own), 0), (first.max(own.saturating_add(1))..end, 1)]
        {
            if !places.is_empty() {
                let rows = places.start - skipped..places.end - skipped;
                let lanes = places.start - first..places.end - first;
                self.lag[rows.clone()].copy_from_slice(&lag[lanes.clone()]);
                self.bits[rows.clone()].copy_from_slice(&bits[lanes.clone()]);
                self.p[rows.clone()].copy_from_slice(&p[lanes.clone()]);
                self.n[rows.clone()].copy_from_slice(&n[lanes.clone()]);
                self.fired[rows].copy_from_slice(&fired[lanes]);
            }
        }
    }

    /// Records the verdict on the target at `place` in the list, unless that is the source.
    #[inline(always)]
    pub fn set(&mut self, place: usize, verdict: Verdict) {
        if place != self.own_place {
            let row = place - usize::from(place > self.own_place);
            (self.lag[row], self.bits[row], self.p[row]) =
                (verdict.lag as i16, verdict.bits, verdict.p);
            (self.n[row], self.fired[row]) = (verdict.n, verdict.fired);
        }
    }
}

impl Verdicts {
    /// Refuses a table that is too large.
    pub fn check_size(len: usize) -> Result<()> {
        ensure!(
            len <= MAX_PAIRS,
            Limit,
            "there are {len} pairs, and a table holds at most {MAX_PAIRS}; keep only the links \
             (links_only), or name fewer sources or targets"
        );
        Ok(())
    }

    /// A row for each of `pairs`, every one of which must then be set.
    pub fn new(pairs: &Pairs, runner: &Runner) -> Result<Self> {
        let (len, what) = (pairs.count(), "the table of pairs");
        Self::check_size(len)?;
        Ok(Self {
            lag: runner.filled(0, len, what)?,
            bits: runner.filled(0.0, len, what)?,
            p: runner.filled(0.0, len, what)?,
            n: runner.filled(0, len, what)?,
            fired: runner.filled(Fired::default(), len, what)?,
        })
    }

    pub fn by_source(&mut self, pairs: &Pairs) -> Vec<SourceVerdicts<'_>> {
        fn take<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
            rest.split_off_mut(..len).unwrap_or_default()
        }
        let (mut lag, mut bits, mut p) = (&mut self.lag[..], &mut self.bits[..], &mut self.p[..]);
        let (mut n, mut fired) = (&mut self.n[..], &mut self.fired[..]);
        let rows = |&source: &usize| {
            let len = pairs.rows_of(source);
            SourceVerdicts {
                source,
                own_place: pairs.own_place(source).unwrap_or(usize::MAX),
                lag: take(&mut lag, len),
                bits: take(&mut bits, len),
                p: take(&mut p, len),
                n: take(&mut n, len),
                fired: take(&mut fired, len),
            }
        };
        pairs.sources.iter().map(rows).collect()
    }

    /// Drops all but some ascending `rows`, with no second copy of the rest.
    pub fn keep(&mut self, rows: &[usize]) {
        fn keep<T: Copy>(column: &mut Vec<T>, rows: &[usize]) {
            rows.iter().enumerate().for_each(|(place, &row)| column[place] = column[row]);
            column.truncate(rows.len());
            column.shrink_to_fit();
        }
        keep(&mut self.lag, rows);
        keep(&mut self.bits, rows);
        keep(&mut self.p, rows);
        keep(&mut self.n, rows);
        keep(&mut self.fired, rows);
    }

    pub fn append(&mut self, mut next: Self) -> Result<()> {
        ensure!(
            self.p.len() + next.p.len() <= MAX_PAIRS,
            Limit,
            "a table holds at most {MAX_PAIRS} pairs; keep only the links, or lower fdr"
        );
        self.lag.append(&mut next.lag);
        self.bits.append(&mut next.bits);
        self.p.append(&mut next.p);
        self.n.append(&mut next.n);
        self.fired.append(&mut next.fired);
        Ok(())
    }

    /// Whether restored columns have `len` rows each.
    pub fn has_rows(&self, len: usize) -> bool {
        [self.lag.len(), self.bits.len(), self.p.len(), self.n.len(), self.fired.len()] == [len; 5]
    }
}
