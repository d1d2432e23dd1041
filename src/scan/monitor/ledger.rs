//! Which pairs are links now: e-BH (Wang and Ramdas, 2022) within each kind of link.

use serde::{Deserialize, Serialize};

use super::evidence::TrialLead;
use crate::scan::encode::statistic::Through;

/// A pair whose strongest lead has enough evidence to be a link, if enough others have too.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Contender {
    pub lead: TrialLead,
    /// The stamp at which it became a link.
    pub since: Option<i64>,
}

/// A link that was born or that faded.
pub struct LedgerEvent {
    pub target: usize,
    pub entry: Contender,
    pub is_born: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ledger {
    pub fdr: f64,
    pub pairs: usize,
    /// For each target, by its sources' places.
    pub entries: Vec<Vec<Contender>>,
}

impl Ledger {
    /// Each source's strongest of `leads`, by place, if it could be a link at this `fdr`.
    pub fn shortlist(leads: &[TrialLead], fdr: f64) -> Vec<TrialLead> {
        if leads.is_empty() {
            return Vec::new();
        }
        let least = -libm::log(fdr) as f32;
        let mut best: Vec<TrialLead> =
            leads.iter().filter(|own| own.evidence >= least).copied().collect();
        best.sort_by(|a, b| a.place.cmp(&b.place).then(b.evidence.total_cmp(&a.evidence)));
        best.dedup_by_key(|lead| lead.place);
        best
    }

    /// Takes a target's new shortlist. A link lasts for as long as it stays on it.
    pub fn replace(
        &mut self,
        target: usize,
        shortlist: &[TrialLead],
        report: &mut impl FnMut(LedgerEvent),
    ) {
        let entries = &mut self.entries[target];
        if entries.iter().map(|own| own.lead.place).eq(shortlist.iter().map(|own| own.place)) {
            return entries.iter_mut().zip(shortlist).for_each(|(entry, &lead)| entry.lead = lead);
        }
        let mut fresh: Vec<_> =
            shortlist.iter().map(|&lead| Contender { lead, since: None }).collect();
        for &entry in entries.iter().filter(|entry| entry.since.is_some()) {
            match fresh.binary_search_by_key(&entry.lead.place, |own| own.lead.place) {
                Ok(kept) => fresh[kept].since = entry.since,
                Err(_) => report(LedgerEvent { target, entry, is_born: false }),
            }
        }
        *entries = fresh;
    }

    /// Makes links of the entries that pass at this `stamp`.
    pub fn review(&mut self, stamp: i64, report: &mut impl FnMut(LedgerEvent)) {
        for kind in [Through::Own, Through::Shared] {
            let all = self.entries.iter().flatten().filter(|entry| entry.lead.through == kind);
            if all.clone().all(|entry| entry.since.is_some()) {
                continue;
            }
            let bar = bar(all.map(|entry| entry.lead.evidence), self.pairs as f64 / self.fdr);
            for (target, entries) in self.entries.iter_mut().enumerate() {
                for entry in entries.iter_mut().filter(|entry| entry.since.is_none()) {
                    if entry.lead.through == kind && entry.lead.evidence >= bar {
                        entry.since = Some(stamp);
                        report(LedgerEvent { target, entry: *entry, is_born: true });
                    }
                }
            }
        }
    }
}

/// The logarithm of `alone` over k, for the largest k such that k of the `evidence` reach it.
fn bar(evidence: impl Iterator<Item = f32> + Clone, alone: f64) -> f32 {
    let mut count = evidence.clone().count();
    loop {
        let bar = libm::log(alone / count as f64) as f32;
        match evidence.clone().filter(|&own| own >= bar).count() {
            passed if passed == count => return bar,
            passed => count = passed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_passes_those_that_a_sorted_search_does() {
        for spread in 1..40 {
            let mut all: Vec<f32> =
                (0..50).map(|i| (i * 37 % 50 * spread) as f32 / 150.0).collect();
            let bar = bar(all.iter().copied(), 2000.0);
            all.sort_by(|a, b| b.total_cmp(a));
            let passes = |&k: &usize| f64::from(all[k - 1]).exp() >= 2000.0 / k as f64;
            let expected = (1..=50).rev().find(passes).unwrap_or(0);
            assert_eq!(all.iter().filter(|&&own| own >= bar).count(), expected);
        }
    }
}
