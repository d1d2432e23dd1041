//! Who leads and who follows, over all pairs.

use serde::{Deserialize, Serialize};

use crate::scan::test::pairs::Pairs;
use crate::scan::test::verdicts::Verdicts;
use crate::stats::fast::log2;

/// Bits are added as whole multiples of one over this, so that their order does not matter.
const UNITS_PER_BIT: f64 = (1u64 << 36) as f64;

/// A series' place among the leaders.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Leader<S = usize> {
    /// The series.
    pub series: S,
    /// The mean evidence that it leads its targets, less the mean evidence that its sources lead it.
    /// A pair's evidence is -log2(p) / n, in bits per step. Unlike `bits`, it leaves out prediction
    /// that is no lead.
    pub net_lead: f64,
}

/// For each series, the evidence that it leads, and that it follows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flows(Vec<[NetFlow; 2]>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct NetFlow {
    units: i64,
    pairs: u32,
}

impl NetFlow {
    fn add(&mut self, other: Self) {
        self.units = self.units.wrapping_add(other.units);
        self.pairs = self.pairs.wrapping_add(other.pairs);
    }

    fn mean(self) -> f64 {
        self.units as f64 / UNITS_PER_BIT / f64::from(self.pairs.max(1))
    }
}

impl Flows {
    /// From the `verdicts` on `pairs`, among so many `series`.
    #[inline(always)]
    pub fn new(series: usize, pairs: &Pairs, verdicts: &Verdicts) -> Self {
        // Adding this leaves the nearest whole number in the low bits. Unlike `as`, it vectorises.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let mut flows = vec![[NetFlow::default(); 2]; series];
        let (mut units, mut counts) = (vec![0; pairs.targets.len()], vec![0; pairs.targets.len()]);
        for (&source, rows) in pairs.sources.iter().zip(pairs.starts().windows(2)) {
            let split = rows[0] + pairs.own_place(source).unwrap_or(rows[1] - rows[0]);
            let (mut own_units, mut own_count) = (0i64, 0);
            for (rows, first) in
                [(rows[0]..split, 0), (split..rows[1], units.len() - (rows[1] - split))]
            {
                let each = verdicts.p[rows.clone()].iter().zip(&verdicts.n[rows]);
                for ((&p, &n), (units, count)) in
                    each.zip(units[first..].iter_mut().zip(&mut counts[first..]))
                {
                    let evidence = if p.is_nan() { 0.0 } else { -log2(p) / f64::from(n.max(1)) };
                    let more = ((evidence * UNITS_PER_BIT + ROUNDER).to_bits() as i64)
                        .wrapping_sub(ROUNDER.to_bits() as i64);
                    (*units, own_units) = (more.wrapping_add(*units), more.wrapping_add(own_units));
                    (*count, own_count) =
                        (*count + u32::from(!p.is_nan()), own_count + u32::from(!p.is_nan()));
                }
            }
            flows[source][0] = NetFlow { units: own_units, pairs: own_count };
        }
        let taken = units.into_iter().zip(counts).map(|(units, pairs)| NetFlow { units, pairs });
        pairs.targets.iter().zip(taken).for_each(|(&target, taken)| flows[target][1] = taken);
        Self(flows)
    }

    /// The pairs that were tested.
    pub fn tests(&self) -> usize {
        self.0.iter().map(|[given, _]| given.pairs as usize).sum()
    }

    pub fn series(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, other: &Self) {
        let theirs = other.0.as_flattened().iter();
        self.0.as_flattened_mut().iter_mut().zip(theirs).for_each(|(own, other)| own.add(*other));
    }

    /// The series of any tested pair, earliest first.
    pub fn leaders(&self) -> Vec<Leader> {
        let tested =
            self.0.iter().enumerate().filter(|(_, flows)| flows.iter().any(|flow| flow.pairs > 0));
        let mut leaders: Vec<_> = tested
            .map(|(series, [given, taken])| Leader {
                series,
                net_lead: given.mean() - taken.mean(),
            })
            .collect();
        leaders.sort_by(|a, b| b.net_lead.total_cmp(&a.net_lead));
        leaders
    }
}
