//! Checksums of the rows that a monitor has read, in a fixed space, to notice when they are revised.

use serde::{Deserialize, Serialize};

use crate::scan::stamp::Stamp;

/// The stretches that are kept. The latest are single rows, and older ones grow with their age.
const STRETCHES: usize = 48;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct DigestStretch {
    /// Its first and last stamp.
    span: [i64; 2],
    rows: u64,
    /// For each series, the sum of its values' hashes. As bytes, they are stored at one size.
    sums: Vec<[u8; 4]>,
}

/// Values of a series that differ from those that the monitor read at the same times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Revision<S = usize> {
    /// The series.
    pub series: S,
    /// Nothing before this time is known to differ.
    pub from: Stamp,
    /// Nor after this one.
    pub to: Stamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Digest {
    stretches: Vec<DigestStretch>,
    /// The stamps of each series' first and last value.
    pub spans: Vec<Option<[i64; 2]>>,
}

impl Digest {
    pub fn new(series: usize) -> Self {
        Self { stretches: Vec::new(), spans: vec![None; series] }
    }

    /// The first and the last stamp.
    pub fn span(&self) -> Option<[i64; 2]> {
        Some([self.stretches.first()?.span[0], self.stretches.last()?.span[1]])
    }

    pub fn add(&mut self, stamp: i64, values: impl Iterator<Item = f64>) {
        let each = values.zip(&mut self.spans).map(|(value, span)| {
            if value.is_finite() {
                span.get_or_insert([stamp; 2])[1] = stamp;
            }
            hash(stamp, value).to_le_bytes()
        });
        self.stretches.push(DigestStretch { span: [stamp; 2], rows: 1, sums: each.collect() });
        if self.stretches.len() > STRETCHES {
            self.join_two();
        }
    }

    /// Joins the neighbours that are shortest for their age.
    fn join_two(&mut self) {
        let (mut age, mut best) = (1.0, (f64::INFINITY, 1));
        for later in (1..self.stretches.len()).rev() {
            let [a, b] = [later - 1, later].map(|place| self.stretches[place].rows as f64);
            if (a + b) / age < best.0 {
                best = ((a + b) / age, later);
            }
            age += b;
        }
        let later = self.stretches.remove(best.1);
        let earlier = &mut self.stretches[best.1 - 1];
        (earlier.span[1], earlier.rows) = (later.span[1], earlier.rows.saturating_add(later.rows));
        for (sum, other) in earlier.sums.iter_mut().zip(later.sums) {
            *sum = u32::from_le_bytes(*sum).wrapping_add(u32::from_le_bytes(other)).to_le_bytes();
        }
    }

    /// Compares a series' `values` at `stamps` with each stretch that they cover, and keeps them.
    /// Gives the stamps between which they differ, if they do.
    pub fn revise(&mut self, series: usize, stamps: &[i64], values: &[f64]) -> Option<[i64; 2]> {
        let first = stamps[values.iter().position(|value| value.is_finite())?];
        let last = stamps[values.iter().rposition(|value| value.is_finite())?];
        let [known_from, known_to] = self.spans[series].unwrap_or([i64::MAX, i64::MIN]);
        let mut found: Option<[i64; 2]> = None;
        let mut before = None;
        for DigestStretch { span: [from, to], sums, .. } in &mut self.stretches {
            // Rows that were not there at the time count with the stretch after them.
            let start = before.replace(*to).map_or(*from, |before| before.saturating_add(1));
            let rows =
                stamps.partition_point(|&at| at < start)..stamps.partition_point(|at| at <= to);
            let is_covered = first <= known_from.max(*from) && last >= known_to.min(*to);
            if last < start || first > *to || rows.start > rows.end {
                continue;
            }
            if !is_covered {
                // A part of a stretch cannot be compared, but a value at a skipped time is new.
                for row in rows.filter(|&row| stamps[row] < *from && values[row].is_finite()) {
                    found.get_or_insert([stamps[row]; 2])[1] = stamps[row];
                }
                continue;
            }
            let from = stamps[rows.clone()].first().map_or(*from, |&at| at.min(*from));
            let hashes =
                stamps[rows.clone()].iter().zip(&values[rows]).map(|(&at, &x)| hash(at, x));
            let sum = hashes.fold(0, u32::wrapping_add).to_le_bytes();
            if std::mem::replace(&mut sums[series], sum) != sum {
                found.get_or_insert([from, *to])[1] = *to;
            }
        }
        if let Some([from, to]) = found {
            self.spans[series] =
                Some([known_from.min(first.max(from)), known_to.max(last.min(to))]);
        }
        found
    }

    pub fn is_valid(&self, series: usize) -> bool {
        let fits = |own: &DigestStretch| own.sums.len() == series && own.span[0] <= own.span[1];
        self.spans.len() == series && self.stretches.iter().all(fits)
    }
}

/// Zero for a missing value. Single precision passes over the last digit, which saving a file again
/// may change.
fn hash(stamp: i64, value: f64) -> u32 {
    let bits = u64::from((value as f32 + 0.0).to_bits()) ^ (stamp as u64).wrapping_mul(GOLDEN);
    let mixed = (bits ^ bits >> 29).wrapping_mul(GOLDEN);
    if value.is_finite() { ((mixed ^ mixed >> 32).wrapping_mul(GOLDEN) >> 32) as u32 } else { 0 }
}

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_value_is_placed_closely_and_a_part_of_the_history_is_no_revision() {
        let stamps: Vec<i64> = (0..3000).collect();
        let values: Vec<f64> = stamps.iter().map(|&at| 100.0 + at as f64).collect();
        let mut digest = Digest::new(1);
        stamps.iter().for_each(|&at| digest.add(at, [values[at as usize]].into_iter()));
        assert_eq!(digest.revise(0, &stamps[1234..2900], &values[1234..2900]), None);
        for at in [0, 1500, 2900, 2999] {
            let mut changed = values.clone();
            changed[at as usize] += 0.01;
            let [from, to] = digest.clone().revise(0, &stamps, &changed).unwrap();
            assert!((from..=to).contains(&at) && to - from <= (2999 - at) / 2, "{from} to {to}");
        }
    }
}
